//! The figures for metrics. Their cost grows with the queues, and not with the Reservations.

use std::collections::BTreeMap;

use crate::{
    api::Phase,
    engine::{Account, Name, QueueName, Resources, Time},
    model::Usage,
    planner::{cluster::Queues, state::ReservationState, store::Store},
};

#[derive(Debug, Default)]
pub struct Counts {
    pub phases: BTreeMap<Phase, usize>,
    pub at_risk: usize,
    /// Those that are ready.
    pub queues: Vec<QueueCounts>,
    pub unreadable: Vec<UnreadableBooking>,
}

/// As it is now.
#[derive(Debug)]
pub struct QueueCounts {
    pub name: QueueName,
    pub guaranteed: Resources,
    pub booked: Resources,
    /// What pods hold of the bookings, and beyond them. Only the leader knows.
    pub used_and_borrowed: Option<(Resources, Resources)>,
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

pub fn counts(queues: &Queues, store: &Store, usage: Option<&Usage>, now: Time) -> Counts {
    let statuses = store.reservations().counts();
    let queues = queues.tree().paths().map(|path| {
        let name = &path.queue.name;
        let own = |by_queue: &BTreeMap<QueueName, Resources>| {
            by_queue.get(name).cloned().unwrap_or_default()
        };
        QueueCounts {
            name: name.clone(),
            guaranteed: path.queue.allotment.at(now).guaranteed.clone(),
            booked: store.ledger().load(&Account::Queue(name.clone())).at(now),
            used_and_borrowed: usage.map(|usage| {
                (own(&usage.queues).less(&own(&usage.borrowed)), own(&usage.borrowed))
            }),
        }
    });
    let unreadable = store.reservations().unreadable().filter_map(UnreadableBooking::of);
    Counts {
        phases: statuses.phases.clone(),
        at_risk: statuses.at_risk,
        queues: queues.collect(),
        unreadable: unreadable.collect(),
    }
}
