//! Who may use a queue, and whether anyone may.
//!
//! YARN's ACLs name users and groups, which say nothing about namespaces. So a restricted queue
//! comes out closed to all of them. Only leaves are closed, since a parent's selector would also
//! bind a child that YARN left open.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{settings::Settings, tree::YarnQueue};
use crate::api::QueueState;

const SUBMIT: &str = "acl_submit_applications";
const RESERVE: &str = "acl_submit_reservations";

pub(super) fn state(settings: &mut Settings, queue: &YarnQueue) -> Option<QueueState> {
    let key = queue.key(None, "state");
    match &*settings.take(&key)?.to_uppercase() {
        "RUNNING" => None,
        "STOPPED" | "DRAINING" => Some(QueueState::Closed),
        other => settings.refuse(&key, format!("is {other:?}, not RUNNING or STOPPED")),
    }
}

/// A selector for the Queue called `name` that no namespace matches yet, if YARN restricted it.
pub(super) fn namespaces(
    settings: &mut Settings,
    queue: &YarnQueue,
    name: &str,
) -> Option<LabelSelector> {
    let mut submit = Vec::new();
    for path in queue.path_and_ancestors() {
        submit.extend(Acl::read(settings, format!("{path}.{SUBMIT}")));
    }
    if !queue.is_leaf {
        return None;
    }
    let reserve = Acl::read(settings, queue.key(None, RESERVE));
    // The nearest ACL shows what was meant, even where a grant further up made it void in YARN.
    let nearest = submit.first().filter(|acl| !acl.is_open);
    let restriction = nearest.or(reserve.as_ref().filter(|acl| !acl.is_open))?;
    let root_is_closed = submit.iter().any(|acl| acl.key == format!("root.{SUBMIT}"));
    let was_void = nearest.is_some() && (!root_is_closed || submit.iter().any(|acl| acl.is_open));

    let label = format!("queue.laycan.dev/{name}");
    let caveat = if was_void { " (though in YARN an ancestor let everyone in)" } else { "" };
    let note = format!(
        "closed to all namespaces, because of {}{caveat}. \
         Let one in with: kubectl label namespace NAME {label}=allowed",
        restriction.key
    );
    settings.note(name, note);
    Some(LabelSelector {
        match_labels: Some([(label, "allowed".into())].into()),
        match_expressions: None,
    })
}

struct Acl {
    key: String,
    is_open: bool,
}

impl Acl {
    /// A blank ACL means nobody, and one that cannot be expanded is taken as restricted.
    fn read(settings: &mut Settings, key: String) -> Option<Self> {
        let value = settings.peek(&key).transpose()?;
        let names = value.as_deref().unwrap_or_default();
        let is_open = names.split([',', ' ']).any(|name| name.trim() == "*");
        if is_open {
            settings.mark_imported(&key);
        } else {
            settings.skip::<()>(&key, "laycan admits namespaces, not users and groups");
        }
        Some(Self { key, is_open })
    }
}
