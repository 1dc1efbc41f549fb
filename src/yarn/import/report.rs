//! What the user is told: what deserves a look, and every key that was not carried over.

use std::collections::HashSet;

use super::settings::{KeyOutcome, PREFIX, Settings};
use crate::yarn::hadoop_xml::Property;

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

/// Something to say about one property of the file.
#[derive(Debug)]
pub(crate) struct KeyNote {
    /// Such as `line 12` or `teams.xml, line 12`.
    pub place: String,
    pub key: String,
    pub note: String,
}

impl KeyNote {
    fn new(property: &Property, note: String) -> Self {
        Self { place: property.place.clone(), key: property.name.clone(), note }
    }
}

/// The values that make the import fail.
pub(super) fn refused(settings: &Settings) -> Vec<KeyNote> {
    let refusals = properties(settings).filter_map(|(property, effective)| {
        let key = property.name.strip_prefix(PREFIX)?;
        match settings.outcomes.get(key)? {
            KeyOutcome::Refused(why) if std::ptr::eq(effective?, property) => {
                Some(KeyNote::new(property, why.clone()))
            }
            _ => None,
        }
    });
    refusals.collect()
}

pub(super) fn skipped(settings: &Settings) -> Vec<KeyNote> {
    let skipped = properties(settings).filter_map(|(property, effective)| {
        Some(KeyNote::new(property, why_skipped(settings, property, effective)?))
    });
    skipped.collect()
}

/// Each note once, in the order in which they were made.
pub(super) fn notes(settings: &Settings) -> Vec<String> {
    let mut seen = HashSet::new();
    settings.notes.iter().filter(|note| seen.insert(*note)).cloned().collect()
}

/// Each property, and the one that gives its name a value.
fn properties(settings: &Settings) -> impl Iterator<Item = (&Property, Option<&Property>)> {
    let all = settings.configuration.properties().iter();
    all.map(|property| (property, settings.configuration.effective(&property.name)))
}

fn why_skipped(
    settings: &Settings,
    property: &Property,
    effective: Option<&Property>,
) -> Option<String> {
    let (Some(effective), Some(_)) = (effective, &property.value) else {
        return Some("empty".into());
    };
    if !std::ptr::eq(effective, property) {
        return Some(format!("overridden by {}", effective.place));
    }
    let Some(key) = property.name.strip_prefix(PREFIX) else {
        return Some("not a key of the capacity scheduler".into());
    };
    match settings.outcomes.get(key) {
        Some(KeyOutcome::Imported) => None,
        Some(KeyOutcome::Skipped(why) | KeyOutcome::Refused(why)) => Some(why.clone()),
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
