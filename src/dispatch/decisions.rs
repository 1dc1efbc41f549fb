//! What the steps of a cycle return. Nothing is under way until the dispatcher records it.

use std::collections::BTreeMap;

use super::action::PodAction;
use crate::model::{CalendarRequest, Event, PodId, PodRisk, ReleaseRecord, Uid};

#[derive(Default)]
pub(super) struct Decisions {
    pub releases: Vec<Release>,
    pub evictions: Vec<PodAction>,
    pub events: Vec<(PodId, Event)>,
    /// By booking.
    pub risks: BTreeMap<Uid, PodRisk>,
    /// Borrowers that found no room while a later, smaller one did.
    pub overtaken: Vec<Uid>,
    pub request: CalendarRequest,
}

pub(super) struct Release {
    pub action: PodAction,
    /// What the action's patch writes on the pod.
    pub record: ReleaseRecord,
}

impl Decisions {
    /// A booking keeps the first risk that is found for it, which is the soonest.
    pub fn add_risk(&mut self, booking: Uid, risk: PodRisk) {
        self.risks.entry(booking).or_insert(risk);
    }

    pub fn extend(&mut self, later: Self) {
        self.releases.extend(later.releases);
        self.evictions.extend(later.evictions);
        self.events.extend(later.events);
        for (booking, risk) in later.risks {
            self.add_risk(booking, risk);
        }
        self.overtaken.extend(later.overtaken);
        self.request.reservations.extend(later.request.reservations);
        self.request.booked_load.extend(later.request.booked_load);
    }
}
