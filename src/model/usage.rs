//! What the dispatcher tells the planner.

use std::collections::{BTreeMap, BTreeSet};

use super::uid::Uid;
use crate::{
    api::reason::RiskReason,
    engine::{QueueName, Resources, Time},
};

/// What pods make of the bookings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// What the released pods of each queue, and of those below it, take.
    pub queues: BTreeMap<QueueName, Resources>,
    /// What pods use of each booking.
    pub reservations: BTreeMap<Uid, Resources>,
    pub risks: BTreeMap<Uid, PodRisk>,
    /// Bookings that have had no pod for their `idleTimeout`, with the origin of the unused wave.
    pub idle: BTreeMap<Uid, Time>,
    /// The Reservations, deleted or not, against which a pod was released that has not yet gone.
    pub with_pods: BTreeSet<Uid>,
}

/// Pods are in a booking's way and cannot be moved. It is never revoked for that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodRisk {
    pub reason: RiskReason,
    pub cause: String,
}
