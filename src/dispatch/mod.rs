//! Which pods to release, and which to evict. No I/O and no clock.
//!
//! The caller reports pods and the outcomes of actions, and asks for a [`Dispatcher::pass`]. A pass
//! works everything out afresh from the pods and the stored bookings, one root at a time:
//!
//! 1. *Seat* each pod that names a booking in it, for as long as the booking has room for it. Outside
//!    that time, its *shelter*, a pod is a borrower like any other.
//! 2. Draw a *frame* of the root for now and for each coming start, and *reclaim* what is short in it.
//! 3. *Lend* to held pods that fit every frame within the lead time.
//!
//! Only a booking's need evicts, and a replacement pod is lent nothing that a frame has set aside,
//! so evictions cannot loop. A pod is charged from the decision to release it until it is gone.

mod amounts;
mod cast;
mod commons;
mod fit;
mod frame;
mod hold;
mod lend;
mod reclaim;
mod roster;
mod scene;
mod seats;
mod starvation;
mod steer;
#[cfg(test)]
mod tests;
mod victims;

use std::collections::BTreeMap;

use cast::Cast;
use commons::Commons;
use roster::Tracked;
use scene::Scene;

use crate::{
    engine::{Name, Seconds, Time},
    model::{Calendar, CalendarRequest, Event, PodId, PodRisk, ReleaseRecord, Usage},
};

/// Frames beyond the lead time only give warnings, and are most of a pass's work.
const LOOK_FAR_EVERY: Seconds = 5;

#[derive(Default)]
pub(crate) struct Dispatcher {
    /// By UID.
    pods: BTreeMap<Name, Box<Tracked>>,
    commons: Commons,
    /// For each booking with an `idleTimeout` that is under way and has no pod: since when.
    unused_since: BTreeMap<Name, Time>,
    /// When a pass last looked beyond the lead time, and what it found in the way there.
    far_sight: Option<(Time, BTreeMap<Name, PodRisk>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PodAction {
    pub pod: PodId,
    pub kind: ActionKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ActionKind {
    /// A merge patch that holds only for the version that it was decided on.
    Release { patch: serde_json::Value, booked: bool },
    Evict {
        grace: Seconds,
        /// Delete it, whatever its disruption budget says.
        ignore_pdb: bool,
        /// For its Event, once it is done.
        why: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Done,
    /// The API server looked at it and said no.
    Refused(Refusal),
    /// The pod has changed or gone, or there was no answer. The watch, or another try, will tell.
    Unsettled,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    pub by: RefusedBy,
    /// The API server's words.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefusedBy {
    DisruptionBudget,
    /// Such as a missing permission, or an admission webhook.
    Other,
}

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub actions: Vec<PodAction>,
    pub events: Vec<(PodId, Event)>,
    pub usage: Usage,
    pub gated: usize,
    pub request: CalendarRequest,
}

/// What a pass over the scenes wants done, by the pods' UIDs.
#[derive(Default)]
struct Rulings {
    releases: Vec<(Name, ReleaseRecord, serde_json::Value)>,
    evictions: Vec<(Name, ActionKind)>,
    notes: Vec<(Name, Event)>,
    /// Borrowers that found no room while a later, smaller one did.
    overtaken: Vec<Name>,
    usage: Usage,
    request: CalendarRequest,
    /// `None` if this pass does not look beyond the lead time.
    far_obstacles: Option<BTreeMap<Name, PodRisk>>,
    /// Bookings that are under way and have no pod: their timeouts and the origins of their waves.
    unused: Vec<(Name, Seconds, Time)>,
}

impl Dispatcher {
    /// Gives at most `max_notes` notes; the rest come with later passes.
    pub fn pass(&mut self, outlook: &Calendar, now: Time, max_notes: usize) -> Plan {
        self.far_sight.take_if(|(at, _)| now >= *at + LOOK_FAR_EVERY);
        let mut rulings = Rulings {
            far_obstacles: self.far_sight.is_none().then(BTreeMap::new),
            ..Rulings::default()
        };
        let casts = Cast::by_root(self, outlook, now, &mut rulings);
        for (name, cast) in casts {
            if let Some(scene) = Scene::new(name, outlook, cast, now) {
                scene.play(&mut rulings);
            }
        }
        let found = rulings.far_obstacles.take().unwrap_or_default();
        for (uid, obstacle) in &self.far_sight.get_or_insert((now, found)).1 {
            let obstacles = &mut rulings.usage.risks;
            obstacles.entry(uid.clone()).or_insert_with(|| obstacle.clone());
        }
        let mut since = BTreeMap::new();
        for (uid, timeout, origin) in std::mem::take(&mut rulings.unused) {
            let began = self.unused_since.get(&uid).map_or(now, |t| origin.max(*t));
            if now - began >= timeout {
                rulings.usage.idle.insert(uid.clone(), origin);
            }
            since.insert(uid, began);
        }
        self.unused_since = since;
        self.enact(rulings, now, max_notes)
    }
}
