//! The pods as last seen, and what has been done to them that the watch does not show yet.

use std::{
    collections::HashSet,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
};

use super::{ActionKind, Dispatcher, Outcome, Plan, PodAction, Refusal, Rulings};
use crate::{
    api::reason::Reason,
    engine::{MINUTE, Name, Seconds, Time},
    model::{Event, OtherPods, PodInfo, ReleaseRecord, Role},
};

const RETRY_AFTER: Seconds = 2;
const REST_AFTER_REFUSAL: Seconds = 5;
/// After this a pod is as good a victim as any again.
const REFUSAL_FORGOTTEN_AFTER: Seconds = 5 * MINUTE;
/// The API server keeps an Event for an hour.
const RETELL_AFTER: Seconds = 50 * MINUTE;
const REWORD_AFTER: Seconds = 30;

pub(super) struct Tracked {
    pub facts: PodInfo,
    attempt: Option<Box<Attempt>>,
    /// When and why the API server last refused an action.
    refusal: Option<Box<(Time, Refusal)>>,
    told: Option<Told>,
    pub overtaken: Option<Time>,
}

/// An action that may have been carried out, or may yet be.
struct Attempt {
    kind: ActionKind,
    stamp: Option<ReleaseRecord>,
    retry_at: Option<Time>,
    /// A try had no answer, so no later refusal proves that it did not land.
    in_doubt: bool,
}

struct Told {
    reason: Reason,
    digest: u64,
    at: Time,
}

impl Tracked {
    /// From the moment that its release is decided.
    pub fn stamp(&self) -> Option<&ReleaseRecord> {
        match &self.facts.role {
            Role::Released(stamp) => Some(stamp),
            _ => self.attempt.as_ref()?.stamp.as_ref(),
        }
    }

    /// An eviction is under way that nothing speaks against.
    pub fn is_being_evicted(&self) -> bool {
        let kind = self.attempt.as_ref().map(|attempt| &attempt.kind);
        matches!(kind, Some(ActionKind::Evict { ignore_pdb, .. }) if *ignore_pdb || self.refusal.is_none())
    }

    pub fn refusal(&self, now: Time) -> Option<&Refusal> {
        let (at, cause) = self.refusal.as_deref()?;
        (now < at + REFUSAL_FORGOTTEN_AFTER).then_some(cause)
    }

    pub const fn is_busy(&self) -> bool {
        self.attempt.is_some()
    }

    /// Nothing is outstanding, and nothing was refused just now.
    pub fn is_at_rest(&self, now: Time) -> bool {
        let rested = |(at, _): &(Time, Refusal)| now >= at + REST_AFTER_REFUSAL;
        !self.is_busy() && self.refusal.as_deref().is_none_or(rested)
    }

    fn begin(&mut self, kind: ActionKind, stamp: Option<ReleaseRecord>) -> PodAction {
        self.attempt =
            Some(Box::new(Attempt { kind: kind.clone(), stamp, retry_at: None, in_doubt: false }));
        let pod = self.facts.id.clone();
        PodAction { pod, kind }
    }

    /// Whether `note` is news. If so, it counts as told.
    fn hears(&mut self, note: &Event, now: Time) -> bool {
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(note);
        let is_news = self.told.as_ref().is_none_or(|told| {
            let wait = match told.digest == digest {
                true => RETELL_AFTER,
                false if told.reason == note.reason => REWORD_AFTER,
                false => 0,
            };
            now >= told.at + wait
        });
        if is_news {
            self.told = Some(Told { reason: note.reason, digest, at: now });
        }
        is_news
    }
}

impl Dispatcher {
    /// Says whether anything changed that a pass would look at.
    pub fn observe(&mut self, mut facts: PodInfo) -> bool {
        self.commons.share(&mut facts);
        let Some(known) = self.pods.get_mut(&facts.id.uid) else {
            let tracked =
                Tracked { facts, attempt: None, refusal: None, told: None, overtaken: None };
            self.pods.insert(tracked.facts.id.uid.clone(), Box::new(tracked));
            return true;
        };
        if facts.version <= known.facts.version {
            return false;
        }
        // A release is conditional on its version, so any newer one shows how it ended.
        let settled = known.attempt.take_if(|attempt| {
            matches!(attempt.kind, ActionKind::Release { .. }) || facts.deleted_by.is_some()
        });
        if known.facts.role != facts.role {
            known.refusal = None;
        }
        // The map's key shares this UID.
        facts.id = known.facts.id.clone();
        known.facts.version = facts.version;
        let changed = settled.is_some() || known.facts != facts;
        known.facts = facts;
        changed
    }

    pub fn forget(&mut self, uid: &str) -> bool {
        self.pods.remove(uid).is_some()
    }

    pub fn retain(&mut self, uids: &HashSet<Name>) {
        self.pods.retain(|uid, _| uids.contains(uid));
    }

    /// For a new leader: what it meant to do in an earlier term is void.
    pub fn begin_term(&mut self) {
        self.pods.values_mut().for_each(|pod| pod.attempt = None);
        self.unused_since.clear();
    }

    pub fn record_outcome(&mut self, action: &PodAction, outcome: Outcome, now: Time) {
        let Some(pod) = self.pods.get_mut(&action.pod.uid) else {
            return;
        };
        let Some(attempt) = pod.attempt.as_mut().filter(|a| a.kind == action.kind) else {
            return;
        };
        match outcome {
            Outcome::Done => pod.refusal = None,
            Outcome::Refused(cause) if !attempt.in_doubt || attempt.stamp.is_none() => {
                (pod.attempt, pod.refusal) = (None, Some(Box::new((now, cause))));
            }
            _ => (attempt.in_doubt, attempt.retry_at) = (true, Some(now + RETRY_AFTER)),
        }
    }

    pub fn other_pods(&self) -> OtherPods {
        self.pods.values().map(|pod| &pod.facts).collect()
    }

    /// Records the rulings as under way, and adds the attempts that are due for another try.
    pub(super) fn enact(&mut self, rulings: Rulings, now: Time, max_notes: usize) -> Plan {
        let mut plan = Plan { usage: rulings.usage, request: rulings.request, ..Plan::default() };
        let releases = rulings.releases.into_iter();
        let releases = releases.map(|(uid, stamp, patch)| {
            (uid, ActionKind::Release { patch, booked: stamp.booked }, Some(stamp))
        });
        let evictions = rulings.evictions.into_iter().map(|(uid, kind)| (uid, kind, None));
        for (uid, kind, stamp) in releases.chain(evictions) {
            let pod = self.pods.get_mut(&uid);
            plan.actions.extend(pod.map(|pod| pod.begin(kind, stamp)));
        }
        for uid in rulings.overtaken {
            if let Some(pod) = self.pods.get_mut(&uid) {
                pod.overtaken.get_or_insert(now);
            }
        }
        for (uid, note) in rulings.notes {
            let pod = self.pods.get_mut(&uid);
            if let Some(pod) = pod.filter(|_| plan.events.len() < max_notes)
                && pod.hears(&note, now)
            {
                plan.events.push((pod.facts.id.clone(), note));
            }
        }
        for pod in self.pods.values_mut() {
            plan.gated += usize::from(matches!(pod.facts.role, Role::Gated { .. }));
            if let Some(attempt) = &mut pod.attempt
                && attempt.retry_at.take_if(|time| *time <= now).is_some()
            {
                plan.actions
                    .push(PodAction { pod: pod.facts.id.clone(), kind: attempt.kind.clone() });
            }
        }
        plan
    }
}
