//! What standard error is told: what deserves a look, and every key that was not carried over.

use std::collections::HashSet;

use super::settings::{Fate, PREFIX, Settings};
use crate::{cli::support::output::printable, yarn::Property};

/// By a part of the setting's name; the first that matches.
const REASONS: [(&[&str], &str); 15] = [
    (&["acl_"], "rights come from Kubernetes RBAC"),
    (&["default-node-label"], "work chooses a label by naming that label's Queue"),
    (&["auto-create", "auto-queue", "-template"], "Queues are never created automatically"),
    (&["mapping"], "work names its Queue, or takes it from its namespace"),
    (&["user-limit", "user-settings"], "the nearest is spec.sharing, for each namespace"),
    (&["applications", "parallel-apps", "am-resource"], "applications are not counted"),
    (&["-lifetime"], "each Reservation states its own duration"),
    (&["maximum-allocation"], "a LimitRange bounds the size of a pod"),
    (&["ordering-policy"], "requests go by priority and then by age"),
    (&["priority"], "the nearest is spec.maxPriority"),
    (&["preemption"], "only borrowers are evicted, and only for a booking"),
    (&["locality", "heartbeat", "multi-node", "asynchronous"], "kube-scheduler places pods"),
    (&["resource-calculator"], "every resource always counts"),
    (&["show-reservations"], "Reservations are objects of their own"),
    (&["reservation"], "laycan has one planner, and its own repair"),
];

/// Why the import fails, if it does.
pub(super) fn errors(settings: &Settings) -> Option<String> {
    let refusals = properties(settings).filter_map(|(property, winner)| {
        let key = property.name.strip_prefix(PREFIX)?;
        match settings.fates.get(key)? {
            Fate::Refused(why) if winner.is_some_and(|w| std::ptr::eq(w, property)) => {
                Some(format!("{}: {} {why}", property.place, property.name))
            }
            _ => None,
        }
    });
    Some(indented(refusals).trim_end().to_owned()).filter(|text| !text.is_empty())
}

pub(super) fn summary(settings: &Settings, queues: usize) -> String {
    let mut text = format!("Imported {queues} Queue{}.\n", if queues == 1 { "" } else { "s" });
    let mut seen = HashSet::new();
    let notes = settings.notes.iter().filter(|note| seen.insert(*note));
    let left = properties(settings).filter_map(|(property, winner)| {
        let why = why_left(settings, property, winner)?;
        Some(format!("{}: {}: {why}", property.place, property.name))
    });
    for (heading, lines) in
        [("Check these", indented(notes.cloned())), ("Not carried over", indented(left))]
    {
        if !lines.is_empty() {
            text += &format!("\n{heading}:\n{lines}");
        }
    }
    text
}

/// Each property, and the one that gives its name a value.
fn properties(settings: &Settings) -> impl Iterator<Item = (&Property, Option<&Property>)> {
    let all = settings.configuration.properties().iter();
    all.map(|property| (property, settings.configuration.winner(&property.name)))
}

fn why_left(settings: &Settings, property: &Property, winner: Option<&Property>) -> Option<String> {
    let Some(winner) = winner.filter(|_| property.value.is_some()) else {
        return Some("empty".into());
    };
    if !std::ptr::eq(winner, property) {
        return Some(format!("overridden by {}", winner.place));
    }
    let Some(key) = property.name.strip_prefix(PREFIX) else {
        return Some("not a key of the capacity scheduler".into());
    };
    match settings.fates.get(key) {
        Some(Fate::Carried) => None,
        Some(Fate::Left(why) | Fate::Refused(why)) => Some(why.clone()),
        None => Some(why_unread(settings, key).into()),
    }
}

fn why_unread(settings: &Settings, key: &str) -> &'static str {
    let splits = key.match_indices('.').map(|(at, _)| key.split_at(at));
    let declared = splits.take_while(|(path, _)| settings.paths.contains(*path));
    let queue = declared.last();
    let setting = queue.map_or(key, |(_, rest)| &rest[1..]);
    let (first, rest) = setting.split_once('.').unwrap_or((setting, ""));
    let reason = REASONS.iter().find_map(|(parts, reason)| {
        // A queue may be called `priority`, but only settings have dashes and then go on.
        let is_setting = rest.is_empty() || first.contains('-');
        (is_setting && parts.iter().any(|part| first.contains(part))).then_some(*reason)
    });
    match (reason, queue) {
        (Some(reason), _) => reason,
        _ if first == "accessible-node-labels" => "this queue has no part in this label",
        (None, Some(_)) if !rest.is_empty() => "no list of queues declares this queue",
        (None, None) if settings.paths.contains(&format!("root.{first}")) => {
            "YARN ignores it, as the path does not begin with root"
        }
        _ => "laycan has no such setting",
    }
}

fn indented(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("  {}\n", printable(&line))).collect()
}
