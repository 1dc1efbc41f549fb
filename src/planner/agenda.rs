//! Which Reservation to look at next.
//!
//! Each root has a lane, in which those that may take its capacity stand in order. One more lane
//! holds everything else. Lanes take turns, so a flood under one root delays no other. Nothing is
//! in a lane without cause: it was changed, its timer ran out, or capacity that it waits for came free.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Bound,
    sync::Arc,
};

use super::entry::Identity;
use crate::engine::{Name, Span, Time};

/// A root's name, or `None` for all that is under no root or takes no capacity.
pub(super) type Lane = Option<Name>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Errand {
    Extend,
    Repair,
    Admit,
    Upkeep,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    pub errand: Errand,
    pub priority: Reverse<i32>,
    pub who: Arc<Identity>,
}

/// What a Reservation is waiting on. Any change to its root's queues or nodes wakes it too.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Interest {
    /// Capacity freed here may let it in.
    pub fits: Option<Span>,
    /// Capacity freed or taken here may change what it was told.
    pub told: Option<Span>,
}

/// One instant for each key.
#[derive(Default)]
pub(super) struct Timers {
    by_time: BTreeSet<(Time, Name)>,
    by_key: HashMap<Name, Time>,
}

impl Timers {
    pub fn set(&mut self, key: &Name, time: Option<Time>) {
        let old = match time {
            Some(time) => self.by_key.insert(key.clone(), time),
            None => self.by_key.remove(key),
        };
        if let Some(old) = old {
            self.by_time.remove(&(old, key.clone()));
        }
        self.by_time.extend(time.map(|time| (time, key.clone())));
    }

    pub fn first(&self) -> Option<Time> {
        self.by_time.first().map(|(time, _)| *time)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<Name> {
        let key = self.by_time.first().filter(|(time, _)| *time <= now)?.1.clone();
        self.set(&key, None);
        Some(key)
    }
}

#[derive(Default)]
pub(super) struct Agenda {
    /// Woken, but not yet given a place: that needs an up-to-date tree.
    inbox: BTreeSet<Name>,
    lanes: BTreeMap<Lane, BTreeSet<Ticket>>,
    tickets: HashMap<Name, (Lane, Ticket)>,
    last_served: Lane,
    pub timers: Timers,
    waiters: BTreeMap<Lane, BTreeMap<Name, (Name, Interest)>>,
    waiting_in: HashMap<Name, Lane>,
    /// For each root, since its waiters were last gone through.
    freed: BTreeMap<Name, Span>,
    changed: BTreeMap<Name, Span>,
    /// Waiters whose shortfall or earliest fit may be out of date. They are served round and round.
    stale: BTreeSet<Name>,
    last_refreshed: Option<Name>,
}

impl Agenda {
    pub fn wake(&mut self, uid: &Name) {
        self.inbox.insert(uid.clone());
    }

    /// Wakes its waiters, and gives those in its lane their places anew.
    pub fn wake_root(&mut self, root: Option<&Name>) {
        let lane = root.cloned();
        self.inbox.extend(self.waiters.get(&lane).into_iter().flat_map(BTreeMap::keys).cloned());
        self.inbox.extend(
            self.lanes.get(&lane).into_iter().flatten().map(|ticket| ticket.who.uid.clone()),
        );
    }

    pub fn wake_namespace(&mut self, namespace: &Name) {
        let waiters = self.waiters.values().flatten().filter(|(_, (own, _))| own == namespace);
        self.inbox.extend(waiters.map(|(uid, _)| uid.clone()));
    }

    pub fn note_freed(&mut self, root: &Name, span: Span) {
        widen(&mut self.freed, root, span);
        widen(&mut self.changed, root, span);
    }

    pub fn note_taken(&mut self, root: &Name, span: Span) {
        widen(&mut self.changed, root, span);
    }

    /// All that has been woken, by a change, by a timer or by capacity coming free.
    pub fn take_woken(&mut self, now: Time) -> BTreeSet<Name> {
        let mut woken = std::mem::take(&mut self.inbox);
        woken.extend(std::iter::from_fn(|| self.timers.pop_due(now)));
        for (root, span) in std::mem::take(&mut self.freed) {
            woken.extend(self.waiters_on(root, span, |interest| interest.fits));
        }
        woken
    }

    pub fn mark_overtaken_waiters(&mut self) {
        for (root, span) in std::mem::take(&mut self.changed) {
            let overtaken: Vec<_> = self.waiters_on(root, span, |interest| interest.told).collect();
            self.stale.extend(overtaken);
        }
    }

    fn waiters_on(
        &self,
        root: Name,
        span: Span,
        of: fn(&Interest) -> Option<Span>,
    ) -> impl Iterator<Item = Name> {
        let waiters = self.waiters.get(&Some(root)).into_iter().flatten();
        let concerned = waiters
            .filter(move |(_, (_, interest))| of(interest).is_some_and(|own| own.overlaps(span)));
        concerned.map(|(uid, _)| uid.clone())
    }

    pub fn enqueue(&mut self, lane: Lane, ticket: Ticket) {
        self.dequeue(&ticket.who.uid);
        self.lanes.entry(lane.clone()).or_default().insert(ticket.clone());
        self.tickets.insert(ticket.who.uid.clone(), (lane, ticket));
    }

    pub fn dequeue(&mut self, uid: &Name) {
        let Some((lane, ticket)) = self.tickets.remove(uid) else {
            return;
        };
        if let Some(tickets) = self.lanes.get_mut(&lane) {
            tickets.remove(&ticket);
            if tickets.is_empty() {
                self.lanes.remove(&lane);
            }
        }
    }

    /// The head of the next lane in turn that is not `held_up`.
    pub fn peek(&self, held_up: impl Fn(&Name) -> bool) -> Option<(Lane, Name)> {
        let after = self.lanes.range((Bound::Excluded(&self.last_served), Bound::Unbounded));
        after.chain(self.lanes.range(..=&self.last_served)).find_map(|(lane, tickets)| {
            let uid = &tickets.first()?.who.uid;
            (lane.is_none() || !held_up(uid)).then(|| (lane.clone(), uid.clone()))
        })
    }

    pub fn serve(&mut self, lane: Lane, uid: &Name) {
        self.dequeue(uid);
        self.last_served = lane;
    }

    pub fn wait(&mut self, who: &Identity, on: Option<(Lane, Interest)>) {
        self.stop_waiting(&who.uid);
        if let Some((lane, interest)) = on {
            self.waiting_in.insert(who.uid.clone(), lane.clone());
            self.waiters
                .entry(lane)
                .or_default()
                .insert(who.uid.clone(), (who.namespace.clone(), interest));
        }
    }

    fn stop_waiting(&mut self, uid: &Name) {
        self.stale.remove(uid);
        if let Some(waiters) =
            self.waiting_in.remove(uid).and_then(|lane| self.waiters.get_mut(&lane))
        {
            waiters.remove(uid);
        }
    }

    pub fn mark_stale(&mut self, uid: &Name) {
        self.stale.insert(uid.clone());
    }

    pub fn next_stale(&mut self) -> Option<Name> {
        let after = self.last_refreshed.as_ref().map_or(Bound::Unbounded, Bound::Excluded);
        let next =
            self.stale.range::<Name, _>((after, Bound::Unbounded)).next().or(self.stale.first());
        self.last_refreshed = next.cloned();
        self.stale.take(self.last_refreshed.as_ref()?)
    }

    pub fn forget(&mut self, uid: &Name) {
        self.inbox.remove(uid);
        self.dequeue(uid);
        self.timers.set(uid, None);
        self.stop_waiting(uid);
    }

    pub fn is_idle(&self) -> bool {
        self.lanes.is_empty()
    }

    pub fn is_untidy(&self) -> bool {
        !self.stale.is_empty() || !self.changed.is_empty()
    }

    pub fn wake_time(&self, now: Time, held_up: impl Fn(&Name) -> bool) -> Option<Time> {
        if !self.inbox.is_empty() || !self.freed.is_empty() || self.peek(held_up).is_some() {
            return Some(now);
        }
        self.timers.first().into_iter().chain((!self.is_idle()).then_some(now + 1)).min()
    }
}

fn widen(spans: &mut BTreeMap<Name, Span>, root: &Name, span: Span) {
    let known = spans.entry(root.clone()).or_insert(span);
    *known = known.hull(span);
}
