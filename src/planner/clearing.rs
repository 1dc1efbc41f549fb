//! Making room on nodes for a request that fits in sum, by moving others to other nodes.
//!
//! It takes two steps. First the others are moved, each to seats that are free beside everything
//! stored. The request, which holds up its lane meanwhile, is judged again once they have gone.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Body, Planner, Write,
    admit::{Venue, fits_a_status},
    entry::{Booking, Entry},
    seating::pods_on,
};
use crate::{
    api::ReservationStatus,
    engine::{Allocation, Floor, Load, Name, Needs, Node, Seats, Seconds, Time, on_nodes},
};

/// For one request. Each is a write that the request must wait for.
const MAX_MOVED: usize = 64;
/// How many nodes may turn out not to be worth clearing before the attempt is given up.
const MAX_DEAD_ENDS: usize = 8;
/// So that two requests that both fail do not push the same bookings to and fro.
const BETWEEN_ATTEMPTS: Seconds = 10;

/// The moves that a request is waiting on.
pub(super) struct Clearing {
    pub moved: Vec<Name>,
    pub since: Time,
}

impl Planner {
    /// For a spec that fits in sum but not on nodes: moves bookings that have not started out of its
    /// way, if that would seat it. It is judged again once those writes have settled.
    pub(super) fn clear_nodes_for(&mut self, entry: &mut Entry) -> Option<()> {
        let rested =
            entry.clearing.as_ref().is_none_or(|last| self.now >= last.since + BETWEEN_ATTEMPTS);
        let spec = entry.spec.clone().ok().filter(|_| rested)?;
        let floor = self.floor(&spec)?;
        let unseated = |venue: Venue| Venue { floor: None, ..venue };
        let waves = self
            .judge_at(&entry.who.namespace, &spec, entry.holding.as_ref(), unseated)
            .ok()?
            .waves;

        let (mut trial, now) = (Trial::default(), self.now);
        trial.too_near = now + self.lead_time(&spec.queue_name);
        let cleared = waves
            .iter()
            .filter(|wave| wave.span.start >= now)
            .all(|wave| self.clear(&floor, wave, &mut trial));
        self.ledger.release(on_nodes(&trial.charged));
        if !cleared || trial.moved.is_empty() || !trial.moved.values().all(fits_a_status) {
            return None;
        }
        entry.clearing =
            Some(Box::new(Clearing { moved: trial.moved.keys().cloned().collect(), since: now }));
        for (uid, booking) in trial.moved {
            let Some(mut other) = self.entries.remove(&uid) else {
                continue;
            };
            let (target, status) = (other.target(), other.status.clone());
            let body = Body::ReservationStatus(Box::new(ReservationStatus {
                booking: Some(booking.encode()),
                ..status.clone()
            }));
            let takes_capacity = self.propose(&mut other, status, Some(Arc::new(booking)));
            self.moves.push(Write {
                target,
                body,
                takes_capacity,
                notices: Vec::new(),
                decision: None,
            });
            self.entries.insert(uid, other);
        }
        self.agenda.wake(&entry.who.uid);
        Some(())
    }

    /// Seats `wave` in `trial`, clearing the least used nodes for what does not fit as things are.
    fn clear(&mut self, floor: &Floor, wave: &Allocation, trial: &mut Trial) -> bool {
        let liked = trial.liked.get(&wave.request).cloned().unwrap_or_default();
        let seated = floor.seat_one(&self.ledger, wave, &liked, &mut self.work);
        let mut missing = wave.count - seated.seats();
        trial.liked.insert(wave.request.clone(), seated.nodes.clone());
        trial.charge(self, seated);
        if missing == 0 {
            return true;
        }
        let needs = Needs::of(&wave.pod);
        let (leading, _) = needs.leading();
        let used = |node: &Node| {
            self.ledger.load(&node.account()).get(&leading).map_or(0, |line| line.peak(wave.span))
        };
        let roomy = floor.eligible(&wave.request).filter(|node| wave.pod.fits_in(&node.room));
        let mut nodes: Vec<_> =
            roomy.map(|node| (used(node) - i128::from(node.room.get(&leading)), node)).collect();
        nodes.sort_by_key(|(used, _)| *used);
        let mut dead_ends = 0;
        for (_, node) in nodes {
            if missing == 0 || dead_ends == MAX_DEAD_ENDS || trial.moved.len() > MAX_MOVED {
                break;
            }
            let before = missing;
            while missing > 0 && self.clear_one_seat(floor, node, wave, trial).is_some() {
                missing -= 1;
            }
            dead_ends += usize::from(missing == before);
        }
        missing == 0
    }

    /// Moves pods off `node`, smallest first, until one more pod of `wave` fits there.
    fn clear_one_seat(
        &mut self,
        floor: &Floor,
        node: &Node,
        wave: &Allocation,
        trial: &mut Trial,
    ) -> Option<()> {
        let (needs, earliest) = (Needs::of(&wave.pod), trial.too_near);
        let mut load = self.ledger.load(&node.account()).clone();
        let unload = |load: &mut Load, gone: &Allocation, pods: u32| {
            gone.amounts_on_node(pods)
                .for_each(|(resource, amount)| load.add(resource, gone.span, -amount));
        };
        trial.vacated.iter().for_each(|gone| unload(&mut load, gone, pods_on(gone, &node.name)));

        let mut occupants = Vec::new();
        for uid in self.residents.of(&node.name) {
            let still =
                self.entries.get(uid).filter(|entry| entry.pending.is_none() && !entry.frozen);
            let Some(stored) = still.and_then(|entry| entry.booking()) else {
                continue;
            };
            let booking = trial.moved.get(uid).unwrap_or(stored);
            let in_the_way = |(index, other): &(usize, &Allocation)| {
                let was_there = stored
                    .waves
                    .get(*index)
                    .is_some_and(|old| pods_on(old, &node.name) >= pods_on(other, &node.name));
                was_there
                    && other.span.start > earliest
                    && other.span.overlaps(wave.span)
                    && pods_on(other, &node.name) > 0
            };
            let waves = booking.waves.iter().enumerate().filter(in_the_way);
            occupants.extend(waves.map(|(index, other)| {
                (Needs::of(&other.pod).leading().1, uid.clone(), index, other.clone())
            }));
        }
        occupants.sort();

        // The seat is taken first, so that nothing is moved into it.
        let mark = trial.charged.len();
        trial.charge(self, Allocation { count: 1, ..wave.seated([(node.name.clone(), 1)]) });
        let mut moves = Vec::new();
        for (_, uid, index, other) in occupants {
            if node.slots(&load, &needs, wave.span) > 0 {
                break;
            }
            let spec = self
                .entries
                .get(&uid)
                .and_then(|entry| entry.booking())
                .map(|booking| booking.spec.clone());
            let Some(theirs) = spec
                .and_then(|spec| self.floor(&spec))
                .filter(|theirs| Arc::ptr_eq(&theirs.nodes, &floor.nodes))
            else {
                continue;
            };
            let mut found = theirs.seat_one(
                &self.ledger,
                &Allocation { count: pods_on(&other, &node.name), ..other.seated([]) },
                &[],
                &mut self.work,
            );
            found.nodes.retain(|(name, _)| *name != node.name);
            if found.seats() > 0 {
                unload(&mut load, &other, found.seats());
                trial.charge(self, found.clone());
                moves.push((uid, index, found));
            }
        }
        if node.slots(&load, &needs, wave.span) == 0 {
            self.ledger.release(on_nodes(&trial.charged.split_off(mark)));
            return None;
        }
        for (uid, index, found) in moves {
            let stored = self.entries.get(&uid)?.booking()?;
            let other = trial
                .moved
                .entry(uid)
                .or_insert_with(|| Booking::clone(stored))
                .waves
                .get_mut(index)?;
            let stay = other.nodes.iter().map(|(name, pods)| {
                (name.clone(), if *name == node.name { pods - found.seats() } else { *pods })
            });
            *other = other.seated(stay.chain(found.nodes.clone()));
            trial.vacated.push(found.seated([(node.name.clone(), found.seats())]));
        }
        Some(())
    }
}

/// Moves that are being tried out.
#[derive(Default)]
struct Trial {
    /// A booking that starts by then is not moved for another's sake: its nodes are being cleared.
    too_near: Time,
    /// In the ledger for now: the request's seats, and those that others would move to.
    charged: Vec<Allocation>,
    /// Still in the ledger, but free once the moves are stored.
    vacated: Vec<Allocation>,
    moved: BTreeMap<Name, Booking>,
    liked: BTreeMap<Name, Seats>,
}

impl Trial {
    fn charge(&mut self, planner: &mut Planner, wave: Allocation) {
        planner.ledger.charge(on_nodes(std::slice::from_ref(&wave)));
        self.charged.push(wave);
    }
}
