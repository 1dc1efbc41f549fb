//! The bookings that wait to start early, and whose turn it is when room comes free.
//!
//! A root's are gone through together, and one is chosen at a time: the highest priority that fits
//! now, then the shortest, then the oldest. Those that do not fit cost no reconcile and no write.
//! Where they are too many for one check, that order holds among those that the check reaches.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    ops::Bound,
    sync::Arc,
};

use crate::{
    engine::{NEVER, QueueName, Seconds, Time},
    model::{Timers, Uid},
    planner::{
        context::Context,
        early_start::{EarlyStart, try_now},
        state::ObjectId,
    },
};

/// For going through one root's. What that leaves waits for the next second.
const STEPS_PER_CHECK: u64 = if cfg!(test) { 50_000 } else { 500_000 };

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct EarlyStarter {
    pub length: Seconds,
    pub id: Arc<ObjectId>,
}

#[derive(Default)]
pub struct EarlyStarts {
    by_root: BTreeMap<QueueName, BTreeSet<EarlyStarter>>,
    places: HashMap<Uid, (QueueName, EarlyStarter)>,
    /// When one under each root may next fit.
    checks: Timers<QueueName>,
    /// Checks that are put off, so that a backlog of new bookings costs one a second.
    delayed_checks: Timers<QueueName>,
    /// Taken out of their root's order, until they have been reconciled.
    chosen: HashSet<Uid>,
    unfinished: HashMap<QueueName, UnfinishedCheck>,
}

/// A check that ran out of steps.
struct UnfinishedCheck {
    /// The first that it did not get to.
    next: EarlyStarter,
    /// When one of those before may fit.
    next_check: Time,
}

impl EarlyStarts {
    pub fn insert(&mut self, root: QueueName, starter: EarlyStarter, now: Time) {
        self.remove(&starter.id.uid);
        self.delayed_checks.set_by(&root, now + 1);
        if let Some(unfinished) = self.unfinished.get_mut(&root) {
            unfinished.next_check = now;
        }
        self.by_root.entry(root.clone()).or_default().insert(starter.clone());
        self.places.insert(starter.id.uid.clone(), (root, starter));
    }

    pub fn remove(&mut self, uid: &Uid) {
        self.chosen.remove(uid);
        let Some((root, starter)) = self.places.remove(uid) else { return };
        if let Some(starters) = self.by_root.get_mut(&root) {
            starters.remove(&starter);
            if starters.is_empty() {
                self.by_root.remove(&root);
                self.unfinished.remove(&root);
            }
        }
    }

    /// Room under `root` may have come free.
    pub fn check(&mut self, root: &QueueName, now: Time) {
        if self.by_root.contains_key(root) {
            // The first in the order have the first claim on it.
            self.unfinished.remove(root);
            self.checks.set_by(root, now);
        }
    }

    pub fn check_all(&mut self, now: Time) {
        for root in Vec::from_iter(self.by_root.keys().cloned()) {
            self.check(&root, now);
        }
    }

    pub fn skip_delays(&mut self) {
        self.delayed_checks.set_all_by(0);
    }

    pub fn next_check(&self) -> Option<Time> {
        self.checks.first().into_iter().chain(self.delayed_checks.first()).min()
    }

    pub fn is_chosen(&self, uid: &Uid) -> bool {
        self.chosen.contains(uid)
    }

    /// Says whether it was chosen.
    pub fn take_chosen(&mut self, uid: &Uid) -> bool {
        self.chosen.remove(uid)
    }

    /// For one that was taken, and must wait a little longer.
    pub fn choose_again(&mut self, uid: &Uid) {
        self.chosen.insert(uid.clone());
    }

    /// Chooses one under each root whose check is due, if any fits there.
    pub fn choose(&mut self, cx: &mut Context<'_>) -> Vec<Uid> {
        let now = cx.now;
        let mut roots = BTreeSet::from_iter(std::iter::from_fn(|| self.checks.pop_due(now)));
        roots.extend(std::iter::from_fn(|| self.delayed_checks.pop_due(now)));
        let chosen: Vec<_> = roots.iter().filter_map(|root| self.choose_under(root, cx)).collect();
        for uid in &chosen {
            self.remove(uid);
            self.chosen.insert(uid.clone());
        }
        chosen
    }

    fn choose_under(&mut self, root: &QueueName, cx: &mut Context<'_>) -> Option<Uid> {
        let mut best = None::<(i32, &Uid)>;
        let (from, mut next_check) = match self.unfinished.remove(root) {
            Some(check) => (Bound::Included(check.next), check.next_check),
            None => (Bound::Unbounded, NEVER),
        };
        let (began, mut has_pending) = (cx.trial.steps(), false);
        for starter in self.by_root.get(root)?.range((from, Bound::Unbounded)) {
            let id = &starter.id;
            if cx.trial.steps() > began + STEPS_PER_CHECK {
                let next_check_before = if has_pending { cx.now } else { next_check };
                let check =
                    UnfinishedCheck { next: starter.clone(), next_check: next_check_before };
                self.unfinished.insert(root.clone(), check);
                next_check = cx.now;
                break;
            }
            let Some(reservation) = cx.reservations.get(&id.uid) else { continue };
            if reservation.pending.is_some() {
                self.delayed_checks.set_by(root, cx.now + 1);
                has_pending = true;
                continue;
            }
            if cx.now < reservation.backoff_until() {
                next_check = next_check.min(reservation.backoff_until());
                continue;
            }
            let Some(booking) = reservation.writable_booking() else { continue };
            let priority = || cx.queues.priority(&booking.spec);
            if best.is_some_and(|(highest, _)| priority() <= highest) {
                continue;
            }
            match try_now(cx, reservation) {
                EarlyStart::Now(_) => best = Some((cx.queues.priority(&booking.spec), &id.uid)),
                EarlyStart::NotBefore(time) => next_check = next_check.min(time),
            }
        }
        self.checks.set(root, (next_check < NEVER / 2).then_some(next_check.max(cx.now + 1)));
        best.map(|(_, uid)| uid.clone())
    }
}
