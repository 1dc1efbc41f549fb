//! Why a pod is held, in words that say what to do. None names another namespace's objects.

use crate::{
    api::{Phase, Timestamp, reason::PodReason},
    engine::{Name, Time},
    model::{
        Event,
        pod::{GATE, QUEUE_LABEL, RESERVATION_LABEL},
    },
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Hold {
    OtherGates,
    NoQueue,
    ReservationNotFound(Name),
    NotAdmitted(Name, Option<Phase>),
    NotStarted(Name, Time),
    /// Its booking ends then, and the room is needed at once.
    Ending(Time),
    QueueNotReady(Name),
    NotALeaf(Name),
    NamespaceNotAllowed(Name),
    ExceedsMaximum {
        queue: Name,
        resource: Name,
    },
    NoNodeFits,
    NoRoom {
        queue: Name,
        resource: Name,
    },
    NoRoomOnNodes,
    WouldNotEndInTime(Time),
    Yielding,
    Unanswered,
    Refused(String),
}

impl Hold {
    /// Whether borrowers that end would let the pod in.
    pub const fn is_for_room(&self) -> bool {
        matches!(self, Self::NoRoom { .. } | Self::NoRoomOnNodes)
    }

    pub fn note(&self) -> Event {
        const BOOK: &str = "it is released when there is room; to be sure of a time, book one";
        let (waiting, stuck) = (Event::normal, Event::warning);
        match self {
            Self::OtherGates => waiting(PodReason::WaitingForOtherGates, "held until its other scheduling gates are lifted".into()),
            Self::NoQueue => stuck(PodReason::NoQueue, format!(
                "it has the gate {GATE} but names nothing to run in; create it again with the label \
                 {RESERVATION_LABEL} or {QUEUE_LABEL}, or put {QUEUE_LABEL} on its namespace"
            )),
            Self::ReservationNotFound(name) => stuck(PodReason::ReservationNotFound, format!(
                "its namespace has no Reservation named {name:?}; create one, or correct the label \
                 {RESERVATION_LABEL} in its template; `kubectl get reservations.laycan.dev` lists them"
            )),
            Self::NotAdmitted(name, None) => waiting(PodReason::ReservationNotAdmitted, format!("held until Reservation {name} is decided")),
            Self::NotAdmitted(name, Some(phase)) => stuck(PodReason::ReservationNotAdmitted, format!(
                "Reservation {name} is {phase} and holds no booking; `kubectl describe lcr {name}` says why"
            )),
            Self::NotStarted(name, start) => waiting(PodReason::WaitingForStart, format!("held until {}, when Reservation {name} starts", Timestamp(*start))),
            Self::Ending(end) => stuck(PodReason::BookingEnding, format!(
                "its booking ends at {} and another follows at once, so this is the time to shut \
                 down; {BOOK}", Timestamp(*end)
            )),
            Self::QueueNotReady(queue) => stuck(PodReason::QueueNotFound, format!(
                "there is no ready queue named {queue:?}; `kubectl get queues.laycan.dev` lists them"
            )),
            Self::NotALeaf(queue) => stuck(PodReason::NotALeaf, format!("queue {queue} has children; name one of them in the label {QUEUE_LABEL}")),
            Self::NamespaceNotAllowed(queue) => stuck(PodReason::NamespaceNotAllowed, format!(
                "the namespaceSelector of queue {queue}, or of one above it, leaves this namespace \
                 out; name another queue, or ask an admin"
            )),
            Self::ExceedsMaximum { queue, resource } => stuck(PodReason::ExceedsMaximum, format!(
                "it asks for more {resource} than the maximum of queue {queue}; ask for less, or use another queue"
            )),
            Self::NoNodeFits => stuck(PodReason::NoNodeFits,
                "no node of the pool could hold it even if empty; check its requests, nodeSelector, affinity and tolerations".into()),
            Self::NoRoom { queue, resource } => waiting(PodReason::WaitingForRoom, format!(
                "queue {queue} has too little {resource} that is neither in use nor booked; {BOOK}"
            )),
            Self::NoRoomOnNodes => waiting(PodReason::WaitingForRoom, format!("no single node has room for it that is neither in use nor booked; {BOOK}")),
            Self::WouldNotEndInTime(time) => waiting(PodReason::WouldNotEndInTime, format!(
                "the room is booked from {}, before its activeDeadlineSeconds and its grace period \
                 would be over; shorten those, or wait", Timestamp(*time)
            )),
            Self::Unanswered | Self::Yielding => waiting(PodReason::YieldingToLargerPod, format!("the free room is being saved up for a larger pod that came first; {BOOK}")),
            Self::Refused(cause) => stuck(PodReason::ReleaseRefused, format!("the API server refused to lift its gate, which will be tried again: {cause}")),
        }
    }
}
