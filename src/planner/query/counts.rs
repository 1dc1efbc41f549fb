//! The figures for metrics. Their cost grows with the queues, and not with the Reservations.

use std::collections::BTreeMap;

use crate::{
    api::Phase,
    engine::{Account, Name, QueueName, Resources, Time},
    planner::{cluster::Queues, state::ReservationState, store::Store},
};

#[derive(Debug, Default)]
pub struct Counts {
    pub phases: BTreeMap<Phase, usize>,
    pub at_risk: usize,
    /// Each ready queue, with what it has booked now and what it is guaranteed.
    pub queues: Vec<(QueueName, Resources, Resources)>,
    pub unreadable: Vec<UnreadableBooking>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnreadableBooking {
    pub namespace: Name,
    pub name: Name,
    pub problem: String,
    /// Otherwise its pool admits nothing.
    pub keeps_its_room: bool,
}

impl UnreadableBooking {
    pub(in crate::planner) fn of(reservation: &ReservationState) -> Option<Self> {
        let unreadable = reservation.unreadable.as_ref()?;
        Some(Self {
            namespace: reservation.id.namespace.clone(),
            name: reservation.id.name.clone(),
            problem: unreadable.problem.to_string(),
            keeps_its_room: unreadable.unknown_room.is_none(),
        })
    }
}

pub fn counts(queues: &Queues, store: &Store, now: Time) -> Counts {
    let statuses = store.reservations().counts();
    let queues = queues.tree().paths().map(|path| {
        let booked = store.ledger().load(&Account::Queue(path.queue.name.clone())).at(now);
        (path.queue.name.clone(), booked, path.queue.allotment.at(now).guaranteed.clone())
    });
    let unreadable = store.reservations().unreadable().filter_map(UnreadableBooking::of);
    Counts {
        phases: statuses.phases.clone(),
        at_risk: statuses.at_risk,
        queues: queues.collect(),
        unreadable: unreadable.collect(),
    }
}
