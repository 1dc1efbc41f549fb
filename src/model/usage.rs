//! What the dispatcher tells the planner.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{constraints::SchedulingConstraints, uid::Uid};
use crate::{
    api::reason::RiskReason,
    engine::{NodeName, QueueName, Resources, Time, UnbookedUse},
};

/// What pods make of the bookings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// What the released pods of each queue, and of those below it, take.
    pub queues: BTreeMap<QueueName, Resources>,
    /// How much of that is outside any booking.
    pub borrowed: BTreeMap<QueueName, Resources>,
    /// What pods use of each booking.
    pub reservations: BTreeMap<Uid, Resources>,
    pub risks: BTreeMap<Uid, PodRisk>,
    /// The bookings that are under way and may be released for being idle.
    pub idle: BTreeMap<Uid, Idleness>,
    /// How much of each booking is offered to borrowers.
    pub lent: BTreeMap<Uid, Resources>,
    /// The Reservations, deleted or not, against which a pod was released that has not yet gone.
    pub with_pods: BTreeSet<Uid>,
    /// Of upcoming bookings that name their nodes.
    pub pods: BTreeMap<Uid, BookingPods>,
    /// On the nodes of roots that name them.
    pub unbooked: Arc<BTreeMap<NodeName, Vec<UnbookedUse>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Idleness {
    /// Of the wave that is under way.
    pub origin: Time,
    /// Since when it has had no pod, once that is for as long as its `idleTimeout`.
    pub timed_out_from: Option<Time>,
    /// Since when its pods have held none of its devices, if it has a `releaseAfter`.
    pub without_devices_since: Option<Time>,
    /// It has been seen with a pod.
    pub was_used: bool,
}

/// Where a booking's pods are, and what those that have no node yet need.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BookingPods {
    /// How many of each size are on each node, or are about to be bound to it.
    pub placed: BTreeMap<NodeName, BTreeMap<Resources, u32>>,
    pub waiting: Vec<WaitingPods>,
}

/// Alike pods.
#[derive(Clone, Debug, PartialEq)]
pub struct WaitingPods {
    /// Of one, with what its booking does not name.
    pub cost: Resources,
    pub constraints: Arc<SchedulingConstraints>,
    /// Where they cannot go, or the scheduler would not bind them, although there is room.
    pub excluded_nodes: BTreeSet<NodeName>,
    pub one_per_node: bool,
    pub count: u32,
}

/// Pods are in a booking's way and cannot be moved. It is never revoked for that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodRisk {
    pub reason: RiskReason,
    pub cause: String,
}
