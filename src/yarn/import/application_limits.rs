//! Leaves in which YARN starts no application, whatever their state and their maximum say.

use super::{
    settings::{PREFIX, Settings, float},
    tree::YarnQueue,
};

const APPLICATIONS: &str = "maximum-applications";
const PARALLEL: &str = "max-parallel-apps";

/// Notes the cause, if so. `has_capacity` is whether the queue has any, on any label.
pub(super) fn allow_none(settings: &mut Settings, queue: &YarnQueue, has_capacity: bool) -> bool {
    if !queue.is_leaf {
        return false;
    }
    let is_leaf_in_yarn = !creates_children(settings, queue);
    let mut zeros = keys_of_any_queue(settings, queue);
    if is_leaf_in_yarn {
        zeros.extend(keys_of_leaf(settings, queue));
    }
    zeros.retain(|key| number(settings, key) == Some(0.0));
    for key in &zeros {
        settings.mark_imported(key);
        settings.note(key, "is 0, so YARN starts no application. The leaves under it are Closed");
    }
    if !zeros.is_empty() {
        return true;
    }
    let allows_none = is_leaf_in_yarn && !has_capacity && limit_follows_capacity(settings, queue);
    if allows_none {
        let note = format!(
            "it or a queue above it has no capacity, and no {APPLICATIONS} was found, \
             so YARN takes no application. It is Closed"
        );
        settings.note(&queue.path, note);
    }
    allows_none
}

fn creates_children(settings: &Settings, queue: &YarnQueue) -> bool {
    ["auto-create-child-queue.enabled", "auto-queue-creation-v2.enabled"].iter().any(|setting| {
        let value = settings.peek(&queue.key(None, setting)).ok().flatten();
        value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
    })
}

fn keys_of_any_queue(settings: &Settings, queue: &YarnQueue) -> Vec<String> {
    let mut keys = vec![APPLICATIONS.to_owned()];
    keys.extend(queue.path_and_ancestors().map(|path| own_or_default(settings, path, PARALLEL)));
    let of_every_user = format!("user.{PARALLEL}");
    if number(settings, &of_every_user) == Some(0.0) && !allows_some_user(settings) {
        keys.push(of_every_user);
    }
    keys
}

fn allows_some_user(settings: &Settings) -> bool {
    let properties = settings.configuration.properties().iter();
    let mut keys = properties.filter_map(|property| property.name.strip_prefix(PREFIX));
    keys.any(|key| {
        key.starts_with("user.") && key.ends_with(PARALLEL) && is_positive(settings, key)
    })
}

fn keys_of_leaf(settings: &Settings, queue: &YarnQueue) -> Vec<String> {
    let mut keys = vec![queue.key(None, APPLICATIONS)];
    let factor = own_or_default(settings, &queue.path, "user-limit-factor");
    // -1 lifts all limits on single users.
    if number(settings, &factor) != Some(-1.0) {
        keys.extend([factor, own_or_default(settings, &queue.path, "minimum-user-limit-percent")]);
    }
    keys
}

fn own_or_default(settings: &Settings, path: &str, setting: &str) -> String {
    let own = format!("{path}.{setting}");
    if number(settings, &own).is_some() { own } else { setting.to_owned() }
}

/// Without a limit of its own, a leaf may have the share of all applications that it has of the nodes.
fn limit_follows_capacity(settings: &Settings, queue: &YarnQueue) -> bool {
    let capacity = settings.peek(&queue.key(None, "capacity")).ok().flatten();
    let is_absolute = capacity.is_some_and(|text| text.starts_with('[') && !text.contains('%'));
    !is_positive(settings, &queue.key(None, APPLICATIONS))
        && (is_absolute || !is_positive(settings, "global-queue-max-application"))
}

fn is_positive(settings: &Settings, key: &str) -> bool {
    number(settings, key).is_some_and(|limit| limit > 0.0)
}

fn number(settings: &Settings, key: &str) -> Option<f64> {
    float(&settings.peek(key).ok()??)
}
