//! Every reason that laycan gives in a condition or an Event.
//!
//! A variant's name is what is stored, so none may be renamed. `docs/reasons.md` says what to do
//! about each.

use strum::{Display, EnumIter, EnumString};

use super::Phase;

/// Why a Reservation, or an edit of one, was not booked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString)]
pub enum RefusalReason {
    Overcommit,
    SharingLimit,
    OverBudget,
    Fragmented,
    NodesAway,
    QueueNotFound,
    QueueNotReady,
    QueueClosed,
    PoolUnreadable,
    BeyondHorizon,
    Revoked,
    SearchLimit,
    WaveLimit,
    ExceedsCapacity,
    ExceedsSharingLimit,
    ExceedsMaxDuration,
    NoNodeFits,
    NotALeaf,
    NamespaceNotAllowed,
    InvalidSpec,
    AlreadyFinished,
    Expired,
}

impl RefusalReason {
    /// The phase of a Reservation that holds no booking for this reason.
    pub const fn phase(self) -> Phase {
        match self {
            Self::Overcommit
            | Self::SharingLimit
            | Self::OverBudget
            | Self::Fragmented
            | Self::NodesAway
            | Self::QueueNotFound
            | Self::QueueNotReady
            | Self::QueueClosed
            | Self::PoolUnreadable
            | Self::BeyondHorizon
            | Self::Revoked
            | Self::SearchLimit
            | Self::WaveLimit => Phase::Waitlisted,
            Self::ExceedsCapacity
            | Self::ExceedsSharingLimit
            | Self::ExceedsMaxDuration
            | Self::NoNodeFits
            | Self::NotALeaf
            | Self::NamespaceNotAllowed
            | Self::InvalidSpec
            | Self::AlreadyFinished => Phase::Rejected,
            Self::Expired => Phase::Expired,
        }
    }
}

/// Why a booking is `AtRisk`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString)]
pub enum RiskReason {
    CapacityLost,
    NodeLost,
    QueueNotFound,
    Fragmented,
    Maintenance,
    Tainted,
    Unschedulable,
    PodsLate,
    QuotaExceeded,
    ForeignPods,
    StuckPods,
    DisruptionBudget,
    EvictionRefused,
    UnreadableBooking,
}

/// What else a Reservation's conditions and Events say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString)]
pub enum ReservationReason {
    Admitted,
    NoShortage,
    SuspiciousQuantity,
    DiffersFromCronJob,
    OccurrenceSkipped,
    Moved,
    MovedToOtherNodes,
    ReleaseAhead,
    Released,
    ReleasedIdle,
    ReleasedUnused,
    StartsSoon,
    EndsSoon,
    AtRisk,
    NoLongerAtRisk,
    Started,
    StartedEarly,
    Completed,
}

/// Of a Queue's conditions and Events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString)]
pub enum QueueReason {
    Open,
    Closed,
    ParentNotFound,
    Cycle,
    TooDeep,
    InvalidCapacity,
    InvalidSpec,
    WithinCapacity,
    ChildrenExceedCapacity,
    ScaledDown,
    BookingsExceedCapacity,
}

/// Of the Events on a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString)]
pub enum PodReason {
    WaitingForOtherGates,
    NoQueue,
    ReservationNotFound,
    ReservationNotAdmitted,
    BookingUnreadable,
    WaitingForStart,
    BookingEnding,
    BookingOver,
    WaitingForGang,
    InvalidGang,
    UncountableClaim,
    QueueNotFound,
    NotALeaf,
    NamespaceNotAllowed,
    QueueClosed,
    OverBudget,
    ExceedsMaximum,
    NoNodeFits,
    WaitingForRoom,
    LendingSuspended,
    WouldNotEndInTime,
    YieldingToLargerPod,
    ReleaseRefused,
    NotGated,
    Borrowing,
    EvictionAhead,
    EvictionRefused,
    Evicted,
    DeletedPastBudget,
}

/// Of the Events on a workload, besides the refusals of its Reservation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString)]
pub enum WorkloadReason {
    Promised,
    Started,
    Extended,
    Shortened,
    Borrowing,
    Preempted,
    TimeLimit,
    SuspendedByUser,
    SuspendedAgain,
    BookingLost,
    NoDuration,
    NotSuspended,
    InvalidWorkload,
    UncountableClaim,
    WriteRefused,
}

/// Of a YarnCluster's conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString)]
pub enum YarnClusterReason {
    Active,
    InvalidSpec,
    ReferenceUnavailable,
    NoActiveResourceManager,
    AuthenticationRequired,
}

/// The reason of an Event, whatever it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
pub enum Reason {
    #[strum(to_string = "{0}")]
    Refusal(RefusalReason),
    #[strum(to_string = "{0}")]
    Risk(RiskReason),
    #[strum(to_string = "{0}")]
    Reservation(ReservationReason),
    #[strum(to_string = "{0}")]
    Queue(QueueReason),
    #[strum(to_string = "{0}")]
    Pod(PodReason),
    #[strum(to_string = "{0}")]
    Workload(WorkloadReason),
}

impl From<WorkloadReason> for Reason {
    fn from(reason: WorkloadReason) -> Self {
        Self::Workload(reason)
    }
}

impl From<RefusalReason> for Reason {
    fn from(reason: RefusalReason) -> Self {
        Self::Refusal(reason)
    }
}

impl From<RiskReason> for Reason {
    fn from(reason: RiskReason) -> Self {
        Self::Risk(reason)
    }
}

impl From<ReservationReason> for Reason {
    fn from(reason: ReservationReason) -> Self {
        Self::Reservation(reason)
    }
}

impl From<QueueReason> for Reason {
    fn from(reason: QueueReason) -> Self {
        Self::Queue(reason)
    }
}

impl From<PodReason> for Reason {
    fn from(reason: PodReason) -> Self {
        Self::Pod(reason)
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    const PAGE: &str = include_str!("../../docs/reasons.md");

    fn assert_each_has_a_row<R: IntoEnumIterator + std::fmt::Display>(heading: &str) {
        let section = PAGE.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
        for reason in R::iter() {
            let row = format!("| `{reason}` |");
            let has_row = section.lines().any(|line| line.starts_with(&row));
            assert!(has_row, "docs/reasons.md has no row {row} under {heading:?}");
        }
    }

    #[test]
    fn the_docs_say_what_to_do_about_every_reason() {
        assert_each_has_a_row::<RefusalReason>("A Reservation is not booked");
        assert_each_has_a_row::<RiskReason>("A booking is at risk");
        assert_each_has_a_row::<ReservationReason>("Other news of a Reservation");
        assert_each_has_a_row::<QueueReason>("On a Queue");
        assert_each_has_a_row::<WorkloadReason>("On a workload");
        assert_each_has_a_row::<PodReason>("On a pod");
        assert_each_has_a_row::<YarnClusterReason>("On a YarnCluster");
    }
}
