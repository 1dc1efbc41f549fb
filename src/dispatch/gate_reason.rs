//! Why a pod stays gated, in words that say what to do. None names another namespace's objects.

use crate::{
    api::{Phase, Timestamp, reason::PodReason},
    engine::{Name, QueueName, Time},
    model::{
        Event,
        gang::{GANG_LABEL, GANG_SIZE_ANNOTATION, GangError, MAX_GANG_SIZE},
        pod::{GATE, QUEUE_LABEL, RESERVATION_LABEL},
    },
};

const ADVICE_TO_BOOK: &str = "it is released when there is room; to be sure of a time, book one";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum GateReason {
    /// What it needs to know has been asked for, and comes with a later calendar.
    AwaitingCalendar,
    /// The pods that were released before it are about to be bound.
    AwaitingScheduler,
    /// Its booking is about to move to a node that suits it, if there is one.
    AwaitingMove,
    /// The room that has come free may be about to be booked.
    AwaitingPlanner,
    OtherGates,
    /// With why.
    UncountableClaim(String),
    NoQueue,
    ReservationNotFound(Name),
    NotAdmitted(Name, Option<Phase>),
    /// Of the Reservation that it names.
    BookingUnreadable(Name),
    /// A booking under this root cannot be read.
    UnknownRoom(QueueName),
    NotStarted(Name, Time),
    /// It is booked, but others are still shutting down in its room.
    RoomNotYetClear,
    /// It is booked, but what it asks for beyond that is promised to others.
    NoRoomForUnbooked,
    /// Its booking has no node for it, and others have booked all that suit it.
    NoNodeBooked,
    /// It is booked, but no node has room for it as long as other booked pods stay.
    WouldPreempt,
    /// It is booked, but a pod on its node has its host port, or the two must keep apart.
    ConflictsOnNode,
    /// It would have to borrow, and its booking has a `colocateBy`.
    MustBeColocated,
    /// Its booking ends then, and the room is needed at once.
    BookingEnding(Time),
    /// Its wave ends then, and the next is on other nodes.
    NextWave(Time),
    /// And has `atEnd: Stop`.
    BookingOver,
    InvalidGang(GangError),
    GangIncomplete {
        waiting: usize,
        size: u32,
    },
    QueueNotReady(QueueName),
    NotALeaf(QueueName),
    NamespaceNotAllowed(QueueName),
    QueueClosed(QueueName),
    OverBudget {
        queue: QueueName,
        resource: Name,
        renews: Time,
    },
    ExceedsMaximum {
        queue: QueueName,
        resource: Name,
    },
    NoNodeFits,
    /// Each of its pods would fit a node, but not all of them together.
    TooFewNodes,
    NoRoom {
        queue: QueueName,
        resource: Name,
    },
    NoRoomOnNodes,
    NoRoomOnNodesForAll,
    /// Its room is booked from then.
    WouldNotEndInTime(Time),
    YieldingToLargerPod,
    /// With the API server's words.
    ReleaseRefused(String),
}

impl GateReason {
    /// Whether borrowers that end would let the pod in.
    pub const fn is_lack_of_room(&self) -> bool {
        matches!(self, Self::NoRoom { .. } | Self::NoRoomOnNodes | Self::NoRoomOnNodesForAll)
    }

    /// Whether the pod would not fit even if nothing ran and nothing were booked.
    pub const fn is_too_large(&self) -> bool {
        matches!(self, Self::ExceedsMaximum { .. } | Self::NoNodeFits | Self::TooFewNodes)
    }

    /// A warning if waiting will not help. `None` if the wait is too short to tell of.
    pub fn event(&self) -> Option<Event> {
        Some(match self {
            Self::AwaitingCalendar
            | Self::AwaitingScheduler
            | Self::AwaitingPlanner
            | Self::AwaitingMove => return None,
            Self::UncountableClaim(why) => Event::warning(
                PodReason::UncountableClaim,
                format!("its devices cannot be counted, so it is not released: {why}"),
            ),
            Self::NoRoomForUnbooked => Event::normal(
                PodReason::WaitingForRoom,
                "it asks for resources that its Reservation does not name, and on its node others have \
                 booked or taken those; name them in the Reservation, or ask for less",
            ),
            Self::NoNodeBooked => Event::normal(
                PodReason::WaitingForRoom,
                "its booking has no node for it, and others have booked or taken those that suit it",
            ),
            Self::ConflictsOnNode => Event::normal(
                PodReason::WaitingForRoom,
                "a host port or an anti-affinity keeps it from a pod that is on its booking's node",
            ),
            Self::MustBeColocated => Event::normal(
                PodReason::WaitingForRoom,
                "it does not borrow, for that could take it to nodes that break the booking's colocateBy",
            ),
            Self::WouldPreempt => Event::normal(
                PodReason::WaitingForRoom,
                "no node has room for it yet, and if it were released now the scheduler might \
                 preempt a booked pod",
            ),
            Self::OtherGates => Event::normal(
                PodReason::WaitingForOtherGates,
                "held until its other scheduling gates are lifted",
            ),
            Self::NoQueue => Event::warning(
                PodReason::NoQueue,
                format!(
                    "it has the gate {GATE} but names nothing to run in; create it again with the \
                     label {RESERVATION_LABEL} or {QUEUE_LABEL}, or put {QUEUE_LABEL} on its \
                     namespace"
                ),
            ),
            Self::ReservationNotFound(name) => Event::warning(
                PodReason::ReservationNotFound,
                format!(
                    "its namespace has no Reservation named {name:?}; create one, or correct the \
                     label {RESERVATION_LABEL} in its template; \
                     `kubectl get reservations.laycan.dev` lists them"
                ),
            ),
            Self::NotAdmitted(name, None) => Event::normal(
                PodReason::ReservationNotAdmitted,
                format!("held until Reservation {name} is decided"),
            ),
            Self::NotAdmitted(name, Some(phase)) => Event::warning(
                PodReason::ReservationNotAdmitted,
                format!(
                    "Reservation {name} is {phase} and holds no booking; \
                     `kubectl describe lcr {name}` says why"
                ),
            ),
            Self::BookingUnreadable(name) => Event::warning(
                PodReason::BookingUnreadable,
                format!(
                    "the booking in the status of Reservation {name} cannot be read, so its times \
                     are not known; ask an admin, who finds the cause in laycan's log"
                ),
            ),
            Self::UnknownRoom(root) => Event::warning(
                PodReason::LendingSuspended,
                format!(
                    "a booking that cannot be read may hold any of the room of queue {root}, so \
                     none is lent; ask an admin, who finds the Reservation in laycan's log"
                ),
            ),
            Self::NotStarted(name, start) => Event::normal(
                PodReason::WaitingForStart,
                format!("held until {}, when Reservation {name} starts", Timestamp(*start)),
            ),
            Self::RoomNotYetClear => Event::normal(
                PodReason::WaitingForRoom,
                "its booking has started, and it is released once the pods that had its room have \
                 shut down",
            ),
            Self::NextWave(start) => Event::normal(
                PodReason::BookingEnding,
                format!(
                    "its wave is about to end, so it waits for the next, which starts on other nodes at {}",
                    Timestamp(*start)
                ),
            ),
            Self::BookingEnding(end) => Event::warning(
                PodReason::BookingEnding,
                format!(
                    "its booking ends at {} and another follows at once, so this is the time to \
                     shut down; {ADVICE_TO_BOOK}",
                    Timestamp(*end)
                ),
            ),
            Self::BookingOver => Event::warning(
                PodReason::BookingOver,
                "its booking is over and has atEnd: Stop, so it is not released as a borrower; \
                 delete its workload, or book again",
            ),
            Self::InvalidGang(GangError::InvalidSize) => Event::warning(
                PodReason::InvalidGang,
                format!(
                    "its annotation {GANG_SIZE_ANNOTATION} is not a whole number from 1 to \
                     {MAX_GANG_SIZE}; correct that in its template"
                ),
            ),
            Self::InvalidGang(GangError::NoKey) => Event::warning(
                PodReason::InvalidGang,
                format!(
                    "it has the annotation {GANG_SIZE_ANNOTATION}, but no controller to say which \
                     pods it goes with; give them all one label {GANG_LABEL}"
                ),
            ),
            Self::GangIncomplete { waiting, size } => Event::normal(
                PodReason::WaitingForGang,
                format!(
                    "held until its gang is complete: {GANG_SIZE_ANNOTATION} is {size}, and only \
                     {waiting} can be released so far; all must have the same size, queue, and \
                     controller or label {GANG_LABEL}"
                ),
            ),
            Self::QueueNotReady(queue) => Event::warning(
                PodReason::QueueNotFound,
                format!(
                    "there is no ready queue named {queue:?}; \
                     `kubectl get queues.laycan.dev` lists them"
                ),
            ),
            Self::NotALeaf(queue) => Event::warning(
                PodReason::NotALeaf,
                format!("queue {queue} has children; name one of them in the label {QUEUE_LABEL}"),
            ),
            Self::NamespaceNotAllowed(queue) => Event::warning(
                PodReason::NamespaceNotAllowed,
                format!(
                    "the namespaceSelector of queue {queue}, or of one above it, leaves this \
                     namespace out; name another queue, or ask an admin"
                ),
            ),
            Self::QueueClosed(queue) => Event::warning(
                PodReason::QueueClosed,
                format!(
                    "queue {queue} is closed, so no borrower starts in it or below it; name \
                     another queue, or ask an admin"
                ),
            ),
            Self::OverBudget { queue, resource, renews } => Event::warning(
                PodReason::OverBudget,
                format!(
                    "the budget of queue {queue} has no {resource} hours left until it renews at {}",
                    Timestamp(*renews)
                ),
            ),
            Self::ExceedsMaximum { queue, resource } => Event::warning(
                PodReason::ExceedsMaximum,
                format!(
                    "it asks for more {resource} than the maximum of queue {queue}; ask for less, \
                     or use another queue"
                ),
            ),
            Self::NoNodeFits => Event::warning(
                PodReason::NoNodeFits,
                "no node of the pool could hold it even if empty; check its requests, \
                 nodeSelector, affinity and tolerations",
            ),
            Self::TooFewNodes => Event::warning(
                PodReason::NoNodeFits,
                "the nodes of the pool could not hold them all even if empty; check their number, \
                 requests, nodeSelector, affinity and tolerations",
            ),
            Self::NoRoomOnNodesForAll => Event::normal(
                PodReason::WaitingForRoom,
                format!(
                    "the nodes have too little room for them all that is neither in use nor \
                     booked; {ADVICE_TO_BOOK}"
                ),
            ),
            Self::NoRoom { queue, resource } => Event::normal(
                PodReason::WaitingForRoom,
                format!(
                    "queue {queue} has too little {resource} that is neither in use nor booked; \
                     {ADVICE_TO_BOOK}"
                ),
            ),
            Self::NoRoomOnNodes => Event::normal(
                PodReason::WaitingForRoom,
                format!(
                    "no single node has room for it that is neither in use nor booked; \
                     {ADVICE_TO_BOOK}"
                ),
            ),
            Self::WouldNotEndInTime(time) => Event::normal(
                PodReason::WouldNotEndInTime,
                format!(
                    "the room is booked from {}, before its activeDeadlineSeconds and its grace \
                     period would be over; shorten those, or wait",
                    Timestamp(*time)
                ),
            ),
            Self::YieldingToLargerPod => Event::normal(
                PodReason::YieldingToLargerPod,
                format!(
                    "the free room is being saved up for a larger pod that came first; \
                     {ADVICE_TO_BOOK}"
                ),
            ),
            Self::ReleaseRefused(cause) => Event::warning(
                PodReason::ReleaseRefused,
                format!(
                    "the API server refused to lift its gate, which will be tried again: {cause}"
                ),
            ),
        })
    }
}
