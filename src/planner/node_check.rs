//! Whether the nodes that a booking names can still hold its pods.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use super::{
    allowance::STEPS_PER_PASS,
    context::Context,
    state::{Rank, ReservationState},
};
use crate::engine::{ALWAYS, Allocation, Ledger, Name, Node, NodeName, NodePool, Span, on_nodes};

/// To rank one wave on one node, and to see whether it has room there.
const STEPS_PER_RANKED: u64 = 40;

/// For the waves of one Reservation, while the ledger is overbooked in the same places.
pub struct NodeCheck<'a> {
    reservation: &'a ReservationState,
    nodes: &'a NodePool,
    /// By request and list of nodes, those that are not good at all times. The occurrences of a
    /// series share their lists, and most nodes are good for them all.
    doubtful: HashMap<(&'a Name, *const (NodeName, u32)), Vec<&'a NodeName>>,
    steps: u64,
}

impl<'a> NodeCheck<'a> {
    pub fn new(reservation: &'a ReservationState, nodes: &'a NodePool) -> Self {
        Self { reservation, nodes, doubtful: HashMap::new(), steps: 0 }
    }

    /// The work done since this was last called.
    pub fn take_steps(&mut self) -> u64 {
        std::mem::take(&mut self.steps)
    }

    /// Whether a pod of one of `waves` has no node that can hold it. In all its calls it looks only as
    /// far as one pass can.
    pub fn lacks_nodes(&mut self, cx: &Context<'_>, waves: &'a [Allocation]) -> bool {
        waves.iter().filter(|wave| wave.span.end > cx.now).any(|wave| {
            self.steps <= STEPS_PER_PASS
                && (!wave.has_all_nodes() || !self.invalid_nodes(cx, wave).is_empty())
        })
    }

    /// Those of the nodes of `wave` that cannot hold its pods from now on, in order.
    pub fn invalid_nodes(&mut self, cx: &Context<'_>, wave: &'a Allocation) -> Vec<&'a NodeName> {
        let Self { reservation, nodes, doubtful, steps } = self;
        let is_good = |node: &Node, span| {
            nodes.selects(&wave.request, node) && !cx.ledger().nodes.is_overbooked(node, span)
        };
        let doubtful =
            doubtful.entry((&wave.request, wave.nodes.identity())).or_insert_with(|| {
                let (names, mut node) = (wave.nodes.iter().map(|(name, _)| name), nodes.in_order());
                names
                    .filter(|name| !node(name).is_some_and(|it| is_good(it, Span::since(cx.now))))
                    .collect()
            });

        *steps += 4 * doubtful.len() as u64;
        let rest = wave.span.intersection(Span::since(cx.now));
        let mut is_valid = |node: &Node| {
            is_good(node, rest)
                || (nodes.selects(&wave.request, node)
                    && !has_maintenance(cx, reservation, &node.name, rest)
                    && !gives_way(cx, reservation, node, wave, steps))
        };
        doubtful
            .iter()
            .copied()
            .filter(|name| !nodes.node(name).is_some_and(&mut is_valid))
            .collect()
    }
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
