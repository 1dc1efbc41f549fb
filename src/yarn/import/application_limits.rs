//! Leaves in which YARN starts no application, whatever their state and their maximum say.

use super::{
    settings::{Settings, float},
    tree::YarnQueue,
};

const APPLICATIONS: &str = "maximum-applications";
const PARALLEL: &str = "max-parallel-apps";

/// Notes the cause, if so. `has_capacity` is whether the queue has any, on any label.
pub(super) fn allow_none(settings: &mut Settings, queue: &YarnQueue, has_capacity: bool) -> bool {
    if !queue.is_leaf {
        return false;
    }
    let zeros = keys(settings, queue).into_iter().filter(|key| number(settings, key) == Some(0.0));
    let zeros: Vec<_> = zeros.collect();
    for key in &zeros {
        settings.mark_imported(key);
        settings.note(key, "is 0, so YARN starts no application. The leaves under it are Closed");
    }
    if !zeros.is_empty() {
        return true;
    }
    let allows_none = !has_capacity && limit_follows_capacity(settings, queue);
    if allows_none {
        let note = format!(
            "has no capacity and no {APPLICATIONS}, so YARN takes no application. It is Closed"
        );
        settings.note(&queue.path, note);
    }
    allows_none
}

/// The keys that limit the applications of this leaf.
fn keys(settings: &Settings, queue: &YarnQueue) -> Vec<String> {
    let own_or_default = |path: &str, setting: &str| {
        let own = format!("{path}.{setting}");
        if number(settings, &own).is_some() { own } else { setting.to_owned() }
    };
    let mut keys =
        vec![APPLICATIONS.to_owned(), format!("user.{PARALLEL}"), queue.key(None, APPLICATIONS)];
    for setting in ["user-limit-factor", "minimum-user-limit-percent"] {
        keys.push(own_or_default(&queue.path, setting));
    }
    keys.extend(queue.path_and_ancestors().map(|path| own_or_default(path, PARALLEL)));
    keys
}

/// Without a limit of its own, a leaf may have the share of all applications that it has of the nodes.
fn limit_follows_capacity(settings: &Settings, queue: &YarnQueue) -> bool {
    let is_positive = |key: &str| number(settings, key).is_some_and(|limit| limit > 0.0);
    let capacity = settings.peek(&queue.key(None, "capacity")).ok().flatten();
    let is_absolute = capacity.is_some_and(|text| text.starts_with('[') && !text.contains('%'));
    !is_positive(&queue.key(None, APPLICATIONS))
        && (is_absolute || !is_positive("global-queue-max-application"))
}

fn number(settings: &Settings, key: &str) -> Option<f64> {
    float(&settings.peek(key).ok()??)
}
