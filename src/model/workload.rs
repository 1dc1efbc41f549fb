//! What the dispatcher is told of the workloads that book themselves, and what it asks of them.
//!
//! The dispatcher never changes a workload. It gives [`WorkloadOrders`], the workload's controller
//! resumes or suspends it, and the dispatcher then sees that in a new [`WorkloadInfo`].

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{claims::PodClaims, constraints::SchedulingConstraints, uid::Uid};
use crate::engine::{Name, QueueName, Resources, Seconds, Time};

/// A workload that has a Reservation, and has neither finished nor been deleted.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkloadInfo {
    pub reservation_uid: Uid,
    /// Which its pods give in their label.
    pub reservation_name: Name,
    pub namespace: Name,
    pub created: Time,
    pub queue: QueueName,
    pub pod_groups: Arc<[PodGroup]>,
    pub activity: Activity,
    /// Kueue starts it, and cannot add the gate. Pods that name its Reservation are charged to it even so.
    pub may_have_ungated_pods: bool,
}

/// The pods of one template.
#[derive(Clone, Debug, PartialEq)]
pub struct PodGroup {
    pub name: Name,
    pub count: u32,
    /// Of one pod, with its slot.
    pub cost: Resources,
    pub grace: Seconds,
    pub constraints: Arc<SchedulingConstraints>,
    pub claims: Option<Box<PodClaims>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Any pods that it still has are on their way out.
    Suspended,
    /// Suspended and restartable, with a booking that has not started.
    MayBorrow(BorrowRequest),
    /// laycan has resumed it: to borrow, in its booking, or past the end of that.
    Running { since: Time, is_restartable: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BorrowRequest {
    /// Without the time to shut down.
    pub duration: Seconds,
    /// The longest that it has run before it was stopped, or 0.
    pub longest_run: Seconds,
    /// When its booking starts.
    pub start: Time,
}

/// What one cycle of the dispatcher asks for. An order stands for as long as cycles repeat it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkloadOrders {
    /// By the UID of the workload's Reservation.
    pub orders: BTreeMap<Uid, WorkloadOrder>,
    /// The Reservations, deleted or not, against which a pod was released that has not yet gone.
    pub with_pods: BTreeSet<Uid>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadOrder {
    /// Resume it: there is unbooked room for all its pods.
    Borrow,
    /// Suspend it: its room is needed.
    Stop,
}
