//! Which Reservation to look at next.
//!
//! Each root has a lane, in which those that may take its capacity stand in order. One more lane
//! holds those under no root. Lanes take turns, so a flood under one root delays no other. Upkeep,
//! for those that are not expected to take capacity, has every other turn. Nothing is here without
//! cause: it was changed, its timer ran out, or capacity that it waits for came free.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Bound,
    sync::Arc,
};

use super::{entry::Identity, rota::Rota, timers::Timers, waitlist::Waitlist};
use crate::engine::{Name, Time};

/// A root's name, or `None` for all that is under no root.
pub(super) type Lane = Option<Name>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Errand {
    Extend,
    Repair,
    Admit,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    pub errand: Errand,
    pub priority: Reverse<i32>,
    pub who: Arc<Identity>,
}

#[derive(Default)]
pub(super) struct Agenda {
    /// Woken, but not yet given a place: that needs an up-to-date tree.
    inbox: BTreeSet<Name>,
    lanes: BTreeMap<Lane, BTreeSet<Ticket>>,
    tickets: HashMap<Name, (Lane, Ticket)>,
    last_served: Lane,
    /// By UID.
    upkeep: Rota,
    is_upkeeps_turn: bool,
    pub timers: Timers,
    pub waitlist: Waitlist,
}

impl Agenda {
    pub fn wake(&mut self, uid: &Name) {
        self.inbox.insert(uid.clone());
    }

    /// Wakes its waiters, and gives those in its lane their places anew.
    pub fn wake_root(&mut self, root: Option<&Name>) {
        let lane = root.cloned();
        self.inbox.extend(self.waitlist.in_lane(&lane));
        self.inbox.extend(
            self.lanes.get(&lane).into_iter().flatten().map(|ticket| ticket.who.uid.clone()),
        );
    }

    pub fn wake_namespace(&mut self, namespace: &Name) {
        self.inbox.extend(self.waitlist.in_namespace(namespace));
    }

    /// All that has been woken, by a change, by a timer or by capacity coming free.
    pub fn take_woken(&mut self, now: Time) -> BTreeSet<Name> {
        let mut woken = std::mem::take(&mut self.inbox);
        woken.extend(std::iter::from_fn(|| self.timers.pop_due(now)));
        woken.extend(self.waitlist.take_hopeful());
        woken
    }

    pub fn enqueue(&mut self, lane: Lane, ticket: Ticket) {
        self.dequeue(&ticket.who.uid);
        self.upkeep.remove(&ticket.who.uid);
        self.lanes.entry(lane.clone()).or_default().insert(ticket.clone());
        self.tickets.insert(ticket.who.uid.clone(), (lane, ticket));
    }

    fn dequeue(&mut self, uid: &Name) {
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

    pub fn keep_up(&mut self, uids: Vec<Name>) {
        uids.iter().for_each(|uid| self.dequeue(uid));
        self.upkeep.extend(uids);
    }

    /// Takes `head` off its lane, or else the next for upkeep.
    pub fn serve(&mut self, head: Option<(Lane, Name)>) -> Option<Name> {
        self.is_upkeeps_turn ^= true;
        let head = head.filter(|_| !self.is_upkeeps_turn || self.upkeep.is_empty());
        let Some((lane, uid)) = head else { return self.upkeep.next() };
        self.dequeue(&uid);
        self.last_served = lane;
        Some(uid)
    }

    /// The head of the next lane in turn that is not `held_up`.
    pub fn head(&self, held_up: impl Fn(&Name) -> bool) -> Option<(Lane, Name)> {
        let after = self.lanes.range((Bound::Excluded(&self.last_served), Bound::Unbounded));
        after.chain(self.lanes.range(..=&self.last_served)).find_map(|(lane, tickets)| {
            let uid = &tickets.first()?.who.uid;
            (lane.is_none() || !held_up(uid)).then(|| (lane.clone(), uid.clone()))
        })
    }

    pub fn forget(&mut self, uid: &Name) {
        self.inbox.remove(uid);
        self.upkeep.remove(uid);
        self.dequeue(uid);
        self.timers.set(uid, None);
        self.waitlist.forget(uid);
    }

    pub fn is_idle(&self) -> bool {
        self.lanes.is_empty() && self.upkeep.is_empty()
    }

    pub fn wake_time(&self, now: Time, held_up: impl Fn(&Name) -> bool) -> Option<Time> {
        if !self.inbox.is_empty()
            || self.waitlist.has_hopeful()
            || !self.upkeep.is_empty()
            || self.head(held_up).is_some()
        {
            return Some(now);
        }
        self.timers.first().into_iter().chain((!self.is_idle()).then_some(now + 1)).min()
    }
}
