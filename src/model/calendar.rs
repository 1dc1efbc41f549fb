//! What the calendar tells those who dispatch pods, and what they tell it back.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::NodeSelectorRequirement;

use crate::{
    api::{Phase, limits::LONGEST_LEAD},
    engine::{Allocation, MINUTE, Name, QueueCapacity, QueueTree, Resources, Seconds, Time},
};

/// How far an [`Outlook`] reaches: far enough to warn a pod well before any lead time begins.
pub const LOOKAHEAD: Seconds = LONGEST_LEAD + 15 * MINUTE;

/// The queues, and the stored bookings that are under way or soon will be.
#[derive(Clone, Debug, Default)]
pub struct Outlook {
    pub tree: QueueTree,
    pub roots: BTreeMap<Name, Root>,
    pub bookings: Vec<Booked>,
}

#[derive(Clone, Debug, Default)]
pub struct Root {
    /// While its spec is invalid it is not in the tree, and this stands in for it: its bookings are
    /// still honoured, but nothing is lent.
    pub stand_in: Option<QueueCapacity>,
    pub lead_time: Seconds,
    pub overrides_budgets: bool,
    pub names_nodes: bool,
    /// `None` if its capacity is declared.
    pub selector: Option<Vec<NodeSelectorRequirement>>,
    /// What each has room for, less its DaemonSet and static pods. In order of name.
    pub nodes: Arc<BTreeMap<Name, Resources>>,
}

#[derive(Clone, Debug, Default)]
pub struct Booked {
    pub uid: Name,
    pub namespace: Name,
    pub name: Name,
    pub created: Time,
    /// From the root down. Some may have been deleted.
    pub queues: Vec<Name>,
    /// The resources that any of its requests names.
    pub named: Arc<[Name]>,
    /// Those within the lookahead.
    pub waves: Vec<Allocation>,
    pub idle_timeout: Option<Seconds>,
}

/// How a Reservation stands, for a pod that names it.
#[derive(Clone, Debug)]
pub struct Standing {
    pub uid: Name,
    pub phase: Option<Phase>,
    /// From the root down. Empty unless it has, or had, a booking.
    pub queues: Vec<Name>,
    /// The start of its first wave that is not over.
    pub next_start: Option<Time>,
}

/// What pods make of the bookings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// By name.
    pub queues: BTreeMap<Name, Resources>,
    /// By UID, like the rest.
    pub reservations: BTreeMap<Name, Resources>,
    pub obstacles: BTreeMap<Name, Obstacle>,
    /// Bookings that have had no pod for their `idleTimeout`, with the origin of the unused wave.
    pub idle: BTreeMap<Name, Time>,
}

/// Pods that are in a booking's way and cannot be moved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub reason: &'static str,
    pub cause: String,
}
