//! A Reservation that may take capacity, and its place among the others under its root.

use std::{cmp::Reverse, sync::Arc};

use crate::{
    engine::{Seconds, Time},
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
    /// For an extension: how far its series is booked.
    pub booked_through: Time,
}
