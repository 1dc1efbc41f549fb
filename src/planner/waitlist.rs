//! The Reservations that wait, and which of them a change concerns.
//!
//! One that freed or gained capacity may let in is *hopeful*, and is judged again at once, in its
//! turn. After any other change that concerns it, such as pods moving between nodes, it is *stale*,
//! and is judged again when there is nothing else to do.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use super::{agenda::Lane, entry::Identity, rota::Rota, timers::Timers};
use crate::engine::{Account, Amount, Ledger, Name, QueuePath, QueueTree, Seconds, Span, Time};

/// How long figures wait after a change of nodes, in case it is undone.
const SETTLING: Seconds = 5;

/// What a Reservation is waiting on, besides an edit of a queue under its root.
#[derive(Clone, Debug, Default)]
pub(super) struct Interest {
    /// Capacity freed here may let it in.
    pub fits: Option<Span>,
    /// Capacity freed or taken here may change what it was told.
    pub told: Option<Span>,
    pub obstacle: Option<Arc<Obstacle>>,
}

/// A lack of capacity that a Reservation has no way round.
#[derive(Debug)]
pub(super) struct Obstacle {
    /// As it was then.
    pub path: Arc<QueuePath>,
    pub queue: Name,
    pub resource: Name,
    pub at: Time,
    pub wanted: Amount,
}

impl Obstacle {
    pub fn stands(&self, tree: &QueueTree, ledger: &Ledger, now: Time) -> bool {
        let Self { path, queue, resource, at, wanted } = self;
        let path = tree.path(&path.queue.name).filter(|_| *at >= now);
        path.and_then(|path| path.queues().find(|level| level.name == *queue)).is_some_and(
            |level| {
                let room = level.bookable(level.allotment.at(*at)).get(resource);
                let booked = ledger.timeline(&Account::Queue(queue.clone()), resource);
                booked.map_or(0, |timeline| timeline.at(*at)) + i128::from(*wanted) > room.into()
            },
        )
    }
}

struct Waiter {
    namespace: Name,
    interest: Interest,
}

#[derive(Default)]
pub(super) struct Waitlist {
    /// By UID.
    lanes: BTreeMap<Lane, HashMap<Name, Waiter>>,
    lane_of: HashMap<Name, Lane>,
    /// For each root, since its waiters were last gone through.
    freed: BTreeMap<Name, Span>,
    changed: BTreeMap<Name, Span>,
    /// For each root whose nodes have changed, when to see whether that has lasted.
    settling: Timers,
    hopeful: BTreeSet<Name>,
    stale: Rota,
}

impl Waitlist {
    pub fn wait(&mut self, who: &Identity, on: Option<(Lane, Interest)>) {
        self.forget(&who.uid);
        if let Some((lane, interest)) = on {
            self.lane_of.insert(who.uid.clone(), lane.clone());
            let waiter = Waiter { namespace: who.namespace.clone(), interest };
            self.lanes.entry(lane).or_default().insert(who.uid.clone(), waiter);
        }
    }

    pub fn forget(&mut self, uid: &Name) {
        self.stale.remove(uid);
        if let Some(waiters) = self.lane_of.remove(uid).and_then(|lane| self.lanes.get_mut(&lane)) {
            waiters.remove(uid);
        }
    }

    pub fn in_lane(&self, lane: &Lane) -> impl Iterator<Item = Name> {
        self.lanes.get(lane).into_iter().flat_map(HashMap::keys).cloned()
    }

    pub fn in_namespace(&self, namespace: &Name) -> impl Iterator<Item = Name> {
        let waiters = self.lanes.values().flatten();
        waiters.filter(|(_, waiter)| waiter.namespace == *namespace).map(|(uid, _)| uid.clone())
    }

    pub fn note_freed(&mut self, root: &Name, span: Span) {
        if self.has_waiters(root) {
            widen(&mut self.freed, root, span);
            widen(&mut self.changed, root, span);
        }
    }

    pub fn note_changed(&mut self, root: &Name, span: Span) {
        if self.has_waiters(root) {
            widen(&mut self.changed, root, span);
        }
    }

    /// One that comes later is judged as things are then.
    fn has_waiters(&self, root: &Name) -> bool {
        self.lanes.get(&Some(root.clone())).is_some_and(|waiters| !waiters.is_empty())
    }

    pub fn note_nodes_changed(
        &mut self,
        root: &Name,
        has_gained: bool,
        stands: impl Fn(&Obstacle) -> bool,
        now: Time,
    ) {
        for (uid, waiter) in self.lanes.get(&Some(root.clone())).into_iter().flatten() {
            match &waiter.interest.obstacle {
                Some(obstacle) if stands(obstacle) => {}
                None if !has_gained => self.stale.extend([uid.clone()]),
                _ => drop(self.hopeful.insert(uid.clone())),
            }
        }
        self.settling.set_by(root, now + SETTLING);
    }

    pub fn has_hopeful(&self) -> bool {
        !self.hopeful.is_empty() || !self.freed.is_empty()
    }

    pub fn take_hopeful(&mut self) -> BTreeSet<Name> {
        let mut hopeful = std::mem::take(&mut self.hopeful);
        for (root, span) in std::mem::take(&mut self.freed) {
            hopeful.extend(self.select(root, |interest| overlaps(interest.fits, span)));
        }
        hopeful
    }

    pub fn mark_stale(&mut self, uid: &Name) {
        self.stale.extend([uid.clone()]);
    }

    pub fn mark_overtaken_waiters(&mut self, tree: &QueueTree, now: Time) {
        let mut overtaken = Vec::new();
        for (root, span) in std::mem::take(&mut self.changed) {
            overtaken.extend(self.select(root, |interest| overlaps(interest.told, span)));
        }
        while let Some(root) = self.settling.pop_due(now) {
            let is_outdated =
                |Obstacle { path, .. }: &Obstacle| tree.path(&path.queue.name) != Some(path);
            overtaken.extend(
                self.select(root, |interest| interest.obstacle.as_deref().is_some_and(is_outdated)),
            );
        }
        self.stale.extend(overtaken);
    }

    pub fn next_stale(&mut self) -> Option<Name> {
        self.stale.next()
    }

    /// When some figures may next need bringing up to date.
    pub fn wake_time(&self) -> Option<Time> {
        if self.stale.is_empty() && self.changed.is_empty() {
            self.settling.first()
        } else {
            Some(0)
        }
    }

    fn select(&self, root: Name, test: impl Fn(&Interest) -> bool) -> impl Iterator<Item = Name> {
        let waiters = self.lanes.get(&Some(root)).into_iter().flatten();
        waiters.filter(move |(_, waiter)| test(&waiter.interest)).map(|(uid, _)| uid.clone())
    }
}

fn overlaps(own: Option<Span>, span: Span) -> bool {
    own.is_some_and(|own| own.overlaps(span))
}

fn widen(spans: &mut BTreeMap<Name, Span>, root: &Name, span: Span) {
    let known = spans.entry(root.clone()).or_insert(span);
    *known = known.hull(span);
}
