//! Questions that can be put to the planner without changing what it holds.

use std::collections::BTreeMap;

use super::{Kind, ObjectVersion, Planner};
use crate::{
    api::{
        ApplicationRef, ApplicationStatus, Phase, QueueStatus, Reservation, ReservationStatus,
        Stored,
        condition::{self, AT_RISK},
    },
    engine::{Account, Name, Resources, Time},
};

/// A booking, and the application that uses it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApplicationLink {
    pub uid: Name,
    pub namespace: Name,
    pub created: Time,
    pub application: ApplicationRef,
    /// As stored.
    pub status: Option<ApplicationStatus>,
    /// Of a series, the current or next occurrence.
    pub occurrence_start: Option<Time>,
}

/// Counts for metrics.
#[derive(Debug, Default)]
pub struct Counts {
    pub phases: BTreeMap<Phase, usize>,
    pub at_risk: usize,
    /// Each sound queue, with what it has booked now and what it is guaranteed.
    pub queues: Vec<(Name, Resources, Resources)>,
}

impl Planner {
    /// Whether the write proposed for `target` is still outstanding.
    pub fn is_write_pending(&self, target: &ObjectVersion) -> bool {
        match target.kind {
            Kind::Reservation => {
                let entry = self.entries.get(&target.uid);
                entry
                    .is_some_and(|entry| entry.version == target.version && entry.pending.is_some())
            }
            Kind::Queue => self.catalog.queues.get(&target.name).is_some_and(|queue| {
                queue.who.uid == target.uid
                    && queue.version == target.version
                    && queue.pending.is_some()
            }),
        }
    }

    /// As stored.
    pub fn queue_status(&self, name: &str) -> Option<&QueueStatus> {
        self.catalog.queues.get(name).map(|queue| &queue.status)
    }

    /// As stored.
    pub fn reservation_status(&self, uid: &str) -> Option<ReservationStatus> {
        let entry = self.entries.get(uid)?;
        Some(entry.status.encode(entry.booking().map(|booking| booking.encode())))
    }

    /// The bookings that link to an application and are not over.
    pub fn links(&self) -> Vec<ApplicationLink> {
        let linked = self.index.linked.iter().filter_map(|uid| self.entries.get(uid));
        let live = linked.filter(|entry| entry.status.phase != Some(Phase::Completed));
        let links = live.filter_map(|entry| {
            let booking = entry.booking()?;
            Some(ApplicationLink {
                application: *booking.spec.application.clone()?,
                uid: entry.who.uid.clone(),
                namespace: entry.who.namespace.clone(),
                created: entry.who.created.as_second(),
                status: entry.status.application.as_deref().cloned(),
                occurrence_start: booking
                    .series
                    .as_ref()
                    .and(entry.status.start)
                    .map(|start| start.0),
            })
        });
        links.collect()
    }

    pub fn counts(&self, now: Time) -> Counts {
        let mut counts = Counts::default();
        for status in self.entries.values().map(|entry| &entry.status) {
            status.phase.inspect(|phase| *counts.phases.entry(*phase).or_default() += 1);
            counts.at_risk += usize::from(status.risk().is_some());
        }
        for queue in self.catalog.tree.paths().map(|path| &path.queue) {
            let booked = self.ledger.load(&Account::Queue(queue.name.clone())).at(now);
            counts.queues.push((
                queue.name.clone(),
                booked,
                queue.allotment.at(now).guaranteed.clone(),
            ));
        }
        counts
    }
}

/// Whether any planner that saw this version could have proposed that it take more capacity.
pub fn could_take_capacity(reservation: &Stored<Reservation>) -> bool {
    let Ok(status) = &reservation.status else {
        return false;
    };
    let Some(booking) = &status.booking else {
        return status.phase != Some(Phase::Expired)
            || status.observed_generation != reservation.metadata.generation;
    };
    let edited = reservation.spec.as_ref().is_ok_and(|spec| !booking.spec.books_the_same_as(spec));
    let has_nodes = booking.allocations.iter().any(|wave| !wave.nodes.is_empty());
    let movable = has_nodes || condition::holding(&status.conditions, AT_RISK).is_some();
    status.phase != Some(Phase::Completed)
        && (edited || movable || booking.spec.recurrence.is_some())
}
