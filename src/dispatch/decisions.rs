//! What the steps of a cycle return. Nothing is under way until the dispatcher records it.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    action::PodAction,
    term::{StopCause, Suspicion, WorkloadDecision},
};
use crate::{
    engine::{NodeName, Time},
    model::{CalendarRequest, Event, PodId, PodRisk, ReleaseRecord, Uid},
};

#[derive(Default)]
pub(super) struct Decisions {
    pub releases: Vec<Release>,
    pub evictions: Vec<PodAction>,
    /// The members of each gang that is among `evictions`.
    pub evicted_gangs: Vec<Arc<[Uid]>>,
    /// By the UIDs of their Reservations.
    pub workloads: BTreeMap<Uid, WorkloadDecision>,
    pub events: Vec<(PodId, Event)>,
    /// By booking.
    pub risks: BTreeMap<Uid, PodRisk>,
    /// Risks that count only if they last. By booking.
    pub suspicions: BTreeMap<Uid, Suspicion>,
    /// Bookings, each with a node on which the scheduler would not bind its pod.
    pub refused_nodes: Vec<(Uid, NodeName)>,
    /// Borrowers that found no room while a later, smaller one did.
    pub overtaken: Vec<Uid>,
    /// Booked pods that have just been found late at the gate.
    pub late: Vec<Uid>,
    pub request: CalendarRequest,
    /// The soonest time for which something has been put off.
    pub next_change: Option<Time>,
}

pub(super) struct Release {
    pub action: PodAction,
    /// What the action's patch writes on the pod.
    pub record: ReleaseRecord,
    /// The scheduler is left only one node.
    pub is_pinned: bool,
}

impl Decisions {
    /// A booking keeps the first risk that is found for it, which is the soonest.
    pub fn add_risk(&mut self, booking: Uid, risk: PodRisk) {
        self.risks.entry(booking).or_insert(risk);
    }

    pub fn workload(&mut self, reservation: &Uid) -> &mut WorkloadDecision {
        self.workloads.entry(reservation.clone()).or_default()
    }

    pub fn stop(&mut self, reservation: &Uid, cause: StopCause) {
        self.workload(reservation).stop.get_or_insert(cause);
    }

    pub fn is_stopping(&self, reservation: &Uid) -> bool {
        self.workloads.get(reservation).is_some_and(|workload| workload.stop.is_some())
    }

    pub fn look_again_at(&mut self, time: Time) {
        self.next_change = Some(self.next_change.map_or(time, |sooner| sooner.min(time)));
    }

    pub fn extend(&mut self, later: Self) {
        self.releases.extend(later.releases);
        self.evictions.extend(later.evictions);
        self.evicted_gangs.extend(later.evicted_gangs);
        for (reservation, later) in later.workloads {
            let workload = self.workloads.entry(reservation).or_default();
            workload.stop = workload.stop.or(later.stop);
            workload.kept = workload.kept.take().or(later.kept);
            workload.is_short_of_pods |= later.is_short_of_pods;
        }
        self.events.extend(later.events);
        for (booking, risk) in later.risks {
            self.add_risk(booking, risk);
        }
        self.suspicions.extend(later.suspicions);
        self.refused_nodes.extend(later.refused_nodes);
        self.overtaken.extend(later.overtaken);
        self.late.extend(later.late);
        self.request.reservations.extend(later.request.reservations);
        self.request.distant.extend(later.request.distant);
        self.request.booked_load.extend(later.request.booked_load);
        if let Some(time) = later.next_change {
            self.look_again_at(time);
        }
    }
}
