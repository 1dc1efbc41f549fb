//! The limits that `CapacityOverTimePolicy` puts on each user of a reservable queue.

use super::{
    settings::{Settings, float},
    tree::YarnQueue,
};
use crate::{
    api::{Sharing, limits},
    engine::format_duration,
};

const WINDOW: &str = "reservation-window";
const AVERAGE: &str = "average-capacity";
const PEAK: &str = "instantaneous-max-capacity";

pub(super) fn sharing(settings: &mut Settings, queue: &YarnQueue, name: &str) -> Option<Sharing> {
    let key = |setting| queue.key(None, setting);
    if let Some(why) = why_no_limits(settings, queue) {
        for setting in [WINDOW, AVERAGE, PEAK] {
            settings.skip::<()>(&key(setting), why);
        }
        return None;
    }
    let sharing = Sharing {
        window: window(settings, &key(WINDOW)),
        average: percentage(settings, &key(AVERAGE)),
        peak: percentage(settings, &key(PEAK)),
    };
    if sharing.average.is_some() || sharing.peak.is_some() {
        settings.note(name, "its limits for each user now hold for each namespace");
    }
    (sharing != Sharing::default()).then_some(sharing)
}

/// Why the queue's limits do not apply, if they do not.
fn why_no_limits(settings: &mut Settings, queue: &YarnQueue) -> Option<&'static str> {
    let key = queue.key(None, "reservable");
    let reservable = settings.take(&key).unwrap_or_default();
    if !(queue.is_leaf && reservable.eq_ignore_ascii_case("true")) {
        settings.skip::<()>(&key, "every leaf can be booked, and nothing else");
        return Some("YARN ignores it, as the queue is not reservable");
    }
    let key = queue.key(None, "reservation-policy");
    let class = settings.take(&key);
    match class.as_deref().and_then(|class| class.rsplit('.').next()) {
        None | Some("CapacityOverTimePolicy") => None,
        Some("NoOverCommitPolicy") => Some("YARN ignores it under NoOverCommitPolicy"),
        Some(_) => {
            let why = "laycan cannot know what this site's own policy does";
            settings.skip::<()>(&key, why);
            Some(why)
        }
    }
}

fn window(settings: &mut Settings, key: &str) -> Option<String> {
    let text = settings.take(key)?;
    let Ok(milliseconds @ 1..) = text.parse::<i64>() else {
        return settings.refuse(key, format!("is {text:?}, not a number of milliseconds"));
    };
    let seconds = ((milliseconds - 1) / 1000 + 1).min(limits::DURATION);
    let window = format_duration(seconds);
    if seconds * 1000 != milliseconds {
        let note = format!("became {window}: a window is whole seconds, up to a year");
        settings.note(key, note);
    }
    Some(window)
}

fn percentage(settings: &mut Settings, key: &str) -> Option<String> {
    let text = settings.take(key)?;
    let Some(percent) = float(&text).filter(|percent| *percent >= 0.0) else {
        return settings.refuse(key, format!("is {text:?}, not a percentage"));
    };
    if 0.0 < percent && percent <= 1.0 {
        let note = format!("means {percent}%, as in YARN, whose manual suggests that 1 is 100%");
        settings.note(key, note);
    }
    let rounded = (percent.abs().min(100.0) * 1e6).round() / 1e6;
    Some(format!("{rounded}%"))
}
