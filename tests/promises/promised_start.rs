//! Promise 2, for starts: never later than promised, and sooner only for a booking that asked.

use serde_json::Value;

use super::{
    history::Reservation,
    stored::{Time, Wave, time},
};

/// `may_change` if its owner has edited it, or it has given way in a shortage.
pub fn check(old: Option<&Reservation>, new: &Reservation, may_change: bool) -> Result<(), String> {
    let promise = |it: &Reservation| it.object["status"].get("promisedStart").map(time);
    let Some(span) = new.span() else { return Ok(()) };
    let earlier = old.and_then(promise).filter(|_| !may_change);
    if earlier.is_some() && promise(new) != earlier {
        return Err("its promised start has changed".into());
    }
    if promise(new).is_some_and(|promised| span.start > promised) {
        return Err("it starts later than promised".into());
    }
    Ok(())
}

/// Whether `new` is the whole of `old`, moved to a time that had come, as its spec allows.
pub fn is_early_start(old: &Reservation, new: &Reservation, latest: Time) -> bool {
    let Some((before, after)) = old.span().zip(new.span()) else { return false };
    let spec: &Value = &old.booking["spec"];
    let not_before = spec.get("earliestStart").map_or(0, time).max(old.stored_since);
    spec["startEarly"] == true
        && (not_before..before.start.min(latest + 1)).contains(&after.start)
        && shape(&old.waves, before.start) == shape(&new.waves, after.start)
}

/// The waves as they lie from `start` on, whatever their nodes. One that has moved is stored in parts.
fn shape(waves: &[Wave], start: Time) -> Vec<(&str, Time, Time, i64)> {
    let is_continued = |part: &Wave| {
        let continues = |it: &Wave| it.start == part.end && it.began == part.began;
        waves.iter().any(|it| it.request == part.request && it.count == part.count && continues(it))
    };
    let mut shape: Vec<_> = waves
        .iter()
        .filter(|part| !is_continued(part))
        .map(|last| (&*last.request, last.began - start, last.end - start, last.count))
        .collect();
    shape.sort_unstable();
    shape
}
