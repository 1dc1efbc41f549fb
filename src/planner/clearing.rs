//! Making room on nodes for a request that fits in sum, by moving others to other nodes.
//!
//! A move is written only once its new seat is free beside everything stored, so a chain of moves
//! takes several rounds. The request holds up its lane meanwhile, and is judged again at the end.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use super::{
    Planner,
    admit::{Venue, fits_a_status},
    entry::{Booking, Entry},
    residents::WaveId,
};
use crate::engine::{Allocation, Move, Name, Occupant, Seconds, Span, Time, on_nodes};

/// So that two requests that both fail do not push the same bookings to and fro.
const BETWEEN_ATTEMPTS: Seconds = 10;

/// The moves that a request is waiting on.
pub(super) struct Clearing {
    /// The Reservations that were written in the last round.
    pub moving: Vec<Name>,
    to_come: VecDeque<Move<WaveId>>,
    /// Of the request.
    generation: i64,
    since: Time,
    /// A move could not be made, so another plan may do better.
    was_cut_short: bool,
}

impl Clearing {
    /// When to try again, though nothing else has changed.
    pub fn retry_at(&self) -> Option<Time> {
        self.was_cut_short.then_some(self.since + BETWEEN_ATTEMPTS)
    }
}

impl Entry {
    /// Its booking, unless that is being written or cannot be.
    fn settled_booking(&self) -> Option<&Arc<Booking>> {
        self.booking().filter(|_| self.pending.is_none() && !self.frozen)
    }
}

impl Planner {
    /// For a spec that fits in sum but not on nodes: begins to move bookings that have not started
    /// out of its way, if that would seat it. Says whether it did.
    pub(super) fn begin_clearing(&mut self, entry: &mut Entry) -> bool {
        if entry.clearing.as_ref().is_some_and(|last| self.now < last.since + BETWEEN_ATTEMPTS) {
            return false;
        }
        entry.clearing = self.plan_moves(entry).filter(|moves| !moves.is_empty()).map(|moves| {
            Box::new(Clearing {
                moving: Vec::new(),
                to_come: moves.into(),
                generation: entry.generation,
                since: self.now,
                was_cut_short: false,
            })
        });
        self.go_on_clearing(entry)
    }

    /// Proposes the next moves that `entry` waits on, as far as they can be made. If not even one
    /// can, things have changed, and it gives up the rest. Says whether there were any.
    pub(super) fn go_on_clearing(&mut self, entry: &mut Entry) -> bool {
        let Some(clearing) = &mut entry.clearing else {
            return false;
        };
        let (mut moved, mut seats) = (BTreeMap::new(), Vec::new());
        while clearing.generation == entry.generation && !entry.deleting {
            let next = clearing.to_come.front().and_then(|next| self.try_move(next, &mut moved));
            let Some(seat) = next else { break };
            self.ledger.charge(on_nodes(std::slice::from_ref(&seat)));
            seats.push(seat);
            clearing.to_come.pop_front();
        }
        self.ledger.release(on_nodes(&seats));
        if moved.is_empty() || !moved.values().all(fits_a_status) {
            clearing.was_cut_short |= !clearing.to_come.is_empty();
            (clearing.moving, clearing.to_come) = Default::default();
            return false;
        }
        clearing.moving = moved.keys().cloned().collect();
        for (uid, booking) in moved {
            if let Some(mut other) = self.entries.remove(&uid) {
                let status = other.status.clone();
                let write = self.write_status(&mut other, status, Some(Arc::new(booking)));
                other.pending.iter_mut().for_each(|pending| pending.makes_way = true);
                self.moves.push(write);
                self.entries.insert(uid, other);
            }
        }
        self.agenda.wake(&entry.who.uid);
        true
    }

    fn plan_moves(&mut self, entry: &Entry) -> Option<Vec<Move<WaveId>>> {
        let spec = entry.spec.as_ref().ok()?;
        let floor = self.floor(spec)?;
        let unseated = |venue: Venue| Venue { floor: None, ..venue };
        let booking = self.judge_at(&entry.who.namespace, spec, entry.holding.as_ref(), unseated);
        let mut waves = booking.ok()?.waves;
        waves.retain(|wave| wave.span.start >= self.now);

        let (root, too_near) = (self.lane(&spec.queue_name), self.too_near(&spec.queue_name));
        let Self { catalog, entries, residents, ledger, work, .. } = self;
        let pool = catalog.pools.get(root.as_ref()?)?;
        let occupants = |node: &Name, span: Span| {
            let movable = residents.within(node, span).filter_map(|id| {
                let other = entries.get(&id.uid)?;
                let booking = other.settled_booking()?;
                let wave = booking.waves.get(id.index).filter(|wave| wave.span.start > too_near)?;

                (other.root() == root.as_ref()).then(|| Occupant {
                    key: id.clone(),
                    span: wave.span,
                    pod: wave.pod.clone(),
                    pods: wave.pods_on(node),
                    selector: booking
                        .spec
                        .node_selectors
                        .get(&wave.request)
                        .map(|wanted| pool.filter(wanted)),
                })
            });
            movable.collect()
        };
        floor.make_room(&mut ledger.nodes, &waves, occupants, work)
    }

    /// A booking that starts by then is not moved for another's sake: its nodes are being cleared.
    fn too_near(&self, queue: &str) -> Time {
        self.now + self.lead_time(queue)
    }

    /// Makes the move in `moved`, if its seat is free now. Gives that seat.
    fn try_move(
        &mut self,
        Move { key, from, to }: &Move<WaveId>,
        moved: &mut BTreeMap<Name, Booking>,
    ) -> Option<Allocation> {
        let stored = self.entries.get(&key.uid)?.settled_booking()?;
        let wave = moved.get(&key.uid).unwrap_or(stored).waves.get(key.index)?;
        if wave.pods_on(from) == 0 || wave.span.start <= self.too_near(&stored.spec.queue_name) {
            return None;
        }
        // A pod that comes with its seat goes nowhere else.
        let (floor, seat) = (
            self.floor(&stored.spec)?,
            Allocation { count: 1, ..wave.with_nodes([(to.clone(), 1)]) },
        );
        if floor.assign_nodes(&mut self.ledger.nodes, &seat, &[], &mut self.work) != seat {
            return None;
        }
        let stay =
            wave.nodes.iter().map(|(node, pods)| (node.clone(), pods - u32::from(node == from)));
        let wave = wave.with_nodes(stay.chain([(to.clone(), 1)]));
        let booking = moved.entry(key.uid.clone()).or_insert_with(|| Booking::clone(stored));
        *booking.waves.get_mut(key.index)? = wave;
        Some(seat)
    }
}
