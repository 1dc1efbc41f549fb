//! Whether the nodes that a booking names can still hold its pods.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    rc::Rc,
    sync::Arc,
};

use super::{
    allowance::STEPS_PER_PASS,
    context::Context,
    state::{Booking, Rank, ReservationState},
};
use crate::{
    engine::{
        ALWAYS, Allocation, Ledger, NEVER, Name, Node, NodeName, NodePool, Span, Time, on_nodes,
    },
    model::Uid,
};

/// To rank one wave on one node, and to see whether it has room there.
const STEPS_PER_RANKED: u64 = 40;

/// For the waves of one Reservation, in order, while the ledger is overbooked in the same places.
///
/// Its work is added to `steps`. Once those are more than a pass has, it no longer works out who
/// keeps the room on a node that has shrunk.
pub struct NodeCheck<'a> {
    reservation: &'a ReservationState,
    nodes: &'a NodePool,
    /// By request and list of nodes, as the occurrences of a series share their lists.
    faults: HashMap<(&'a Name, *const (NodeName, u32)), Faults<'a>>,
}

struct Faults<'a> {
    /// Those that are gone, not selected, or overbooked at some time.
    nodes: Rc<[&'a NodeName]>,
    /// From the last wave that was checked, none of them has a fault before this.
    none_until: Time,
}

impl<'a> NodeCheck<'a> {
    pub fn new(reservation: &'a ReservationState, nodes: &'a NodePool) -> Self {
        Self { reservation, nodes, faults: HashMap::new() }
    }

    /// Whether a pod of one of `waves` has no node that can hold it. `None` if it ran out of steps.
    pub fn lacks_nodes(
        &mut self,
        cx: &Context<'_>,
        waves: &'a [Allocation],
        steps: &mut u64,
    ) -> Option<bool> {
        for wave in waves.iter().filter(|wave| wave.span.end > cx.now) {
            if !wave.has_all_nodes() {
                return Some(true);
            }
            for node in self.doubtful_nodes(cx, wave).iter().flat_map(|nodes| nodes.iter()) {
                if !self.holds(cx, node, wave, steps)? {
                    return Some(true);
                }
            }
        }
        Some(false)
    }

    /// The nodes of `wave` that are known not to hold its pods from now on, in order.
    pub fn invalid_nodes(
        &mut self,
        cx: &Context<'_>,
        wave: &'a Allocation,
        steps: &mut u64,
    ) -> Vec<&'a NodeName> {
        let Some(doubtful) = self.doubtful_nodes(cx, wave) else { return Vec::new() };
        *steps += 4 * doubtful.len() as u64;
        doubtful
            .iter()
            .copied()
            .filter(|node| self.holds(cx, node, wave, steps) == Some(false))
            .collect()
    }

    /// `None` if no node has a fault during `wave`.
    fn doubtful_nodes(
        &mut self,
        cx: &Context<'_>,
        wave: &'a Allocation,
    ) -> Option<Rc<[&'a NodeName]>> {
        let (from, mut node) = (wave.span.start.max(cx.now), self.nodes.in_order());
        let mut next_fault = |name: &NodeName| match node(name)
            .filter(|node| self.nodes.selects(&wave.request, node))
        {
            Some(node) => cx.ledger().nodes.first_overbooked(node, Span::since(from)),
            None => Some(from),
        };
        let faults =
            self.faults.entry((&wave.request, wave.nodes.identity())).or_insert_with(|| {
                let names = wave.nodes.iter().map(|(name, _)| name);
                Faults {
                    nodes: names.filter(|name| next_fault(name).is_some()).collect(),
                    none_until: from,
                }
            });
        if wave.span.end <= faults.none_until {
            return None;
        }
        let mut soonest = NEVER;
        for time in faults.nodes.iter().filter_map(|name| next_fault(name)) {
            if time < wave.span.end {
                return Some(faults.nodes.clone());
            }
            soonest = soonest.min(time);
        }
        faults.none_until = soonest;
        None
    }

    /// `None` if it ran out of steps.
    fn holds(
        &self,
        cx: &Context<'_>,
        node: &NodeName,
        wave: &Allocation,
        steps: &mut u64,
    ) -> Option<bool> {
        let Some(node) =
            self.nodes.node(node).filter(|node| self.nodes.selects(&wave.request, node))
        else {
            return Some(false);
        };
        let rest = wave.span.intersection(Span::since(cx.now));
        if !cx.ledger().nodes.is_overbooked(node, rest) {
            Some(true)
        } else if has_maintenance(cx, self.reservation, &node.name, rest) {
            Some(false)
        } else {
            (*steps <= STEPS_PER_PASS).then(|| !gives_way(cx, self.reservation, node, wave, steps))
        }
    }
}

/// The Reservations with waves during `span` on those nodes of `booking` that are overbooked then.
pub fn on_overbooked_nodes<'a>(
    cx: &Context<'a>,
    booking: &Booking,
    span: Span,
) -> BTreeSet<&'a Uid> {
    let Some(nodes) = cx.nodes_for(&booking.spec) else { return BTreeSet::new() };
    let mut lists = HashSet::new();
    let waves = booking
        .waves
        .iter()
        .filter(|wave| wave.span.overlaps(span) && lists.insert(wave.nodes.identity()));
    let own = waves.flat_map(|wave| &wave.nodes).filter_map(|(name, _)| nodes.node(name));
    let overbooked: BTreeSet<_> = own
        .filter(|node| cx.ledger().nodes.is_overbooked(node, span))
        .map(|node| &node.name)
        .collect();
    let by_node = cx.reservations.by_node();
    overbooked.into_iter().flat_map(|node| by_node.reservations_within(node, span)).collect()
}

pub fn has_maintenance(
    cx: &Context<'_>,
    reservation: &ReservationState,
    node: &NodeName,
    span: Span,
) -> bool {
    let pool = reservation.root().and_then(|root| cx.queues.pool(root));
    pool.and_then(|pool| pool.nodes().get(node)).is_some_and(|node| node.has_maintenance_in(span))
}

/// They are ordered by their fields, and the first keeps its room the longest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankedWave<'a> {
    rank: Rank<'a>,
    wave: &'a Allocation,
    /// In its booking, which tells equal waves apart.
    index: usize,
}

impl<'a> RankedWave<'a> {
    fn new(cx: &Context<'_>, of: &'a ReservationState, wave: &'a Allocation, index: usize) -> Self {
        let priority =
            of.charged_after_write().map_or(0, |it| cx.queues.priority(&it.booking.spec));
        Self { rank: Rank::new(of, wave.span.start <= cx.now, priority), wave, index }
    }
}

/// On a node that has shrunk: whether `wave` finds no room once those ahead of it have theirs.
fn gives_way(
    cx: &Context<'_>,
    reservation: &ReservationState,
    node: &Node,
    wave: &Allocation,
    steps: &mut u64,
) -> bool {
    // Only a wave that is ahead of another and overlaps it can take its room.
    let mut unseen = BTreeSet::from([RankedWave::new(cx, reservation, wave, 0)]);
    let mut last_first = Vec::new();
    while let Some(last) = unseen.pop_last() {
        let span = last.wave.span.intersection(Span::since(cx.now));
        unseen.extend(waves_on(cx, &node.name, span, steps).into_iter().filter(|it| *it < last));
        last_first.push(last.wave);
    }

    let mut kept = Ledger::default();
    let empty_node = kept.nodes.register(&node.name, 0, node.room.clone());
    let mut overflows = false;
    for other in last_first.into_iter().rev() {
        *steps += STEPS_PER_RANKED;
        let here = other.with_nodes([(node.name.clone(), other.pods_on(&node.name))]);
        let here = Vec::from_iter(here.within(Span::since(cx.now)));
        kept.charge(on_nodes(&here));
        overflows = kept.nodes.is_overbooked(&empty_node, ALWAYS);
        if overflows {
            kept.release(on_nodes(&here));
        }
    }
    overflows
}

/// Those that are on `node` during `span`, once the pending writes have landed.
fn waves_on<'a>(
    cx: &Context<'a>,
    node: &NodeName,
    span: Span,
    steps: &mut u64,
) -> Vec<RankedWave<'a>> {
    let (mut found, mut changing) = (Vec::new(), BTreeSet::new());
    for id in cx.reservations.by_node().within(node, span) {
        let Some(other) = cx.reservations.get(&id.uid) else { continue };
        let Some(booking) = other.charged_after_write().map(|it| &it.booking) else { continue };
        let positions = if other.booking().is_some_and(|stored| Arc::ptr_eq(stored, booking)) {
            id.index..id.index + 1
        } else if changing.insert(&id.uid) {
            0..booking.waves.len()
        } else {
            continue;
        };
        *steps += 4 + positions.len() as u64 / 32;
        let waves = positions.filter_map(|index| Some((index, booking.waves.get(index)?)));
        let here = waves.filter(|(_, wave)| wave.span.overlaps(span) && wave.pods_on(node) > 0);
        found.extend(here.map(|(index, wave)| RankedWave::new(cx, other, wave, index)));
    }
    found
}
