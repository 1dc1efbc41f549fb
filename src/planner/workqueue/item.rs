//! A Reservation that may take capacity, and its place among the others under its root.

use std::{cmp::Reverse, sync::Arc};

use crate::{
    engine::{Name, Seconds, Span},
    planner::state::ObjectId,
};

/// Sorts in the order in which they get capacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WorkKind {
    Extend,
    /// Its pods run already, and its root has just begun to name nodes. It can have only theirs.
    NameNodesInUse,
    Repair,
    Admit,
}

/// In whose turns an item is served.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// Those that cannot wait for a round. Their work is not counted, so they are never passed.
    UrgentRepairs,
    /// Of all namespaces together, so that they keep their order unless a request needs some first.
    Repairs,
    /// Of all namespaces together, so that they stay in order of age.
    Extensions,
    Namespace(Name),
}

/// Within one priority, bookings that can start early go before other requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    EarlyStart { length: Seconds },
    Other,
}

/// Sorts by its fields, of which `id` is its age.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkItem {
    pub kind: WorkKind,
    pub priority: Reverse<i32>,
    pub precedence: Precedence,
    pub id: Arc<ObjectId>,
    pub owner: Owner,
    /// For an extension or a repair: the time in which no request may take room before it.
    pub claim: Span,
    /// It asks for something new, and must heed those claims.
    pub is_request: bool,
}

impl WorkItem {
    pub fn request(id: Arc<ObjectId>, priority: i32, precedence: Precedence) -> Self {
        Self {
            kind: WorkKind::Admit,
            priority: Reverse(priority),
            precedence,
            owner: Owner::Namespace(id.namespace.clone()),
            id,
            claim: Span::new(0, 0),
            is_request: true,
        }
    }
}
