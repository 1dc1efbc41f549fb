//! Finding moves of other pods, to other nodes at the same times, that make room for some waves.
//!
//! A pod that finds no room goes to the node where least is in its way. Each pod that it displaces
//! does the same, a few times over. A pod keeps its old node until it has a new one, so the moves
//! can be made one by one, in order, with no node overbooked in between. That rules out swaps.

use std::collections::{BTreeMap, BTreeSet};

use super::{Node, NodeFilter, NodeLoads, loads::Needs};
use crate::engine::{Allocation, HOUR, NodeName, Resources, Span, Time};

/// For one request. Each is a write that the request must wait for.
const MAX_MOVES: usize = 64;
const MAX_DEPTH: u8 = 5;
/// How many nodes are tried for one pod. Many short chains find more than a few long ones.
const BREADTH: usize = 64;
/// In a larger pool, pods move among this many of the nodes with the most room.
const MAX_CANDIDATES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// From about 30 ms down to 1. The more nodes there are, the more there is to choose from, and
    /// the less a long search adds.
    Full,
    /// About 1 ms, for a request that has been refused before.
    Brief,
}

impl Effort {
    fn max_steps(self, nodes: usize) -> u64 {
        const FEWEST: u64 = 8000;
        const MOST: u64 = 300_000;
        match self {
            Self::Full => (MOST * MAX_CANDIDATES.pow(2) as u64 / nodes.max(1).pow(2) as u64)
                .clamp(FEWEST, MOST),
            Self::Brief => FEWEST,
        }
    }
}

/// The pods of one wave on one node, which may be moved.
pub struct Occupant<K> {
    pub key: K,
    pub span: Span,
    pub pod: Resources,
    pub pods: u32,
    pub selector: Option<NodeFilter>,
}

/// One pod's change of node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move<K> {
    pub key: K,
    pub from: NodeName,
    pub to: NodeName,
}

struct Pod<K> {
    /// None for those that room is being made for.
    key: Option<K>,
    span: Span,
    needs: Needs,
    selector: Option<NodeFilter>,
    /// An index into the pool.
    node: Option<usize>,
    /// A guess at how hard it is to place.
    size: i128,
    /// It found no node when it could displace others to this depth, less one.
    failed: u8,
}

/// The pods on one node that may move.
#[derive(Default)]
struct MovablePods {
    pods: Vec<usize>,
    /// All that were there at first and overlap this are listed.
    known: Option<Span>,
}

/// A move that was made, by indexes of pods and of nodes.
struct LoggedMove {
    pod: usize,
    from: Option<usize>,
    to: usize,
}

/// By how much a node is short of one resource at one instant.
struct Shortage {
    column: usize,
    time: Time,
    amount: i128,
}

/// One search for moves. They are made in `loads` until [`Defrag::finish`] undoes them.
pub(super) struct Defrag<'a, K, F> {
    nodes: &'a [Node],
    pub loads: &'a mut NodeLoads,
    occupants: F,
    /// The nodes that pods may move to.
    candidates: Vec<usize>,
    pods: Vec<Pod<K>>,
    /// By node.
    movable: BTreeMap<usize, MovablePods>,
    log: Vec<LoggedMove>,
    steps: u64,
    max_steps: u64,
}

impl<'a, K: Clone, F: FnMut(&NodeName, Span) -> Vec<Occupant<K>>> Defrag<'a, K, F> {
    pub fn new(nodes: &'a [Node], loads: &'a mut NodeLoads, occupants: F, effort: Effort) -> Self {
        Self {
            nodes,
            loads,
            occupants,
            candidates: Vec::new(),
            pods: Vec::new(),
            movable: BTreeMap::new(),
            log: Vec::new(),
            steps: 0,
            max_steps: effort.max_steps(nodes.len()),
        }
    }

    /// Finds a node for each pod of `wave` that has none, and says whether all got one.
    pub fn place_unassigned(&mut self, wave: &Allocation, selector: Option<&NodeFilter>) -> bool {
        let needs = self.loads.needs(&wave.pod);
        self.choose_candidates(wave, &needs, selector);
        (wave.pods_with_nodes()..wave.count).all(|_| {
            let pod = self.add(None, wave.span, needs.clone(), selector.cloned(), None);
            // The shortest chains first: they cost the fewest writes.
            (1..=MAX_DEPTH).any(|depth| self.place(pod, depth))
        })
    }

    /// Undoes every move, and gives those of the occupants, unless they are too many.
    pub fn finish(mut self, steps: &mut u64) -> Option<Vec<Move<K>>> {
        let name = |node: usize| self.nodes[node].name.clone();
        let moves = self.log.iter().filter_map(|logged| {
            let key = self.pods[logged.pod].key.clone()?;
            Some(Move { key, from: name(logged.from?), to: name(logged.to) })
        });
        let moves: Vec<_> = moves.collect();
        self.undo(0);
        *steps += self.steps;
        (moves.len() <= MAX_MOVES).then_some(moves)
    }

    /// Takes the emptiest of the nodes that `wave` may use, and the emptiest of the rest, to which
    /// the pods in its way may move.
    fn choose_candidates(
        &mut self,
        wave: &Allocation,
        needs: &Needs,
        selector: Option<&NodeFilter>,
    ) {
        let nodes = self.nodes;
        self.candidates = (0..nodes.len()).collect();
        if nodes.len() <= MAX_CANDIDATES {
            return;
        }
        self.steps += nodes.len() as u64 / 2;
        // Room for smaller pods counts too: those in the way need it.
        let busy_by_size =
            [0, 1, 2, 3].map(|halvings| self.loads.busy_bits(needs, halvings, wave.span.start));
        let (until, (column, each)) = (wave.span.end.max(wave.span.start + HOUR), needs.leading());
        let mut groups = [Vec::new(), Vec::new()];
        for (index, node) in nodes.iter().enumerate() {
            let is_usable = selector.is_none_or(|filter| filter.admits(node))
                && i128::from(self.loads.cell(node, column).room) >= each;
            let busy_count: u32 =
                busy_by_size.iter().map(|busy| busy.busy_count(node.row, until)).sum();
            groups[usize::from(is_usable)].push((busy_count, index));
        }
        for group in groups.iter_mut().filter(|group| group.len() > MAX_CANDIDATES) {
            group.select_nth_unstable(MAX_CANDIDATES);
            group.truncate(MAX_CANDIDATES);
        }
        self.candidates = groups.into_iter().flatten().map(|(_, index)| index).collect();
        self.candidates.sort_unstable();
    }

    fn add(
        &mut self,
        key: Option<K>,
        span: Span,
        needs: Needs,
        selector: Option<NodeFilter>,
        node: Option<usize>,
    ) -> usize {
        let size = needs.leading().1 * i128::from(span.length());
        self.pods.push(Pod { key, span, needs, selector, node, size, failed: 0 });
        self.pods.len() - 1
    }

    /// Puts `pod` on another node, displacing others to `depth` if it must.
    fn place(&mut self, pod: usize, depth: u8) -> bool {
        let mut found = if self.pods[pod].failed == 0 { self.node_with_room(pod) } else { None };
        // While it is being placed, nothing may displace it.
        self.pods[pod].failed = u8::MAX;
        if found.is_none() && depth > 0 && self.spend(0).is_some() {
            let nodes = self.nodes_to_clear(pod, depth);
            found = nodes.into_iter().find(|node| self.clear(*node, pod, depth));
        }
        self.pods[pod].failed = if found.is_some() { 0 } else { depth + 1 };
        if let Some(node) = found {
            self.log.push(LoggedMove { pod, from: self.pods[pod].node, to: node });
            self.move_pod(pod, Some(node));
        }
        found.is_some()
    }

    fn other_nodes(&self, pod: usize) -> impl Iterator<Item = usize> {
        let Pod { node: own, selector, .. } = &self.pods[pod];
        self.candidates.iter().copied().filter(move |node| {
            Some(*node) != *own
                && selector.as_ref().is_none_or(|filter| filter.admits(&self.nodes[*node]))
        })
    }

    fn node_with_room(&mut self, pod: usize) -> Option<usize> {
        let (Pod { needs, span, .. }, nodes) = (&self.pods[pod], &self.nodes);
        let busy = self.loads.busy_bits(needs, 0, span.start);
        self.steps += self.candidates.len() as u64 / if busy.rules_out_any() { 8 } else { 1 };
        let may_be_free = busy.free_until(span.end);
        self.other_nodes(pod)
            .filter(|node| may_be_free(nodes[*node].row))
            .filter(|node| self.loads.has_room(&nodes[*node], needs, *span))
            .min_by_key(|node| self.loads.free_area_around(&nodes[*node], needs, *span))
    }

    /// The nodes that are worth clearing for `pod`, the easiest first.
    fn nodes_to_clear(&mut self, pod: usize, depth: u8) -> Vec<usize> {
        self.steps += 2 * self.candidates.len() as u64;
        let Pod { needs, span, .. } = &self.pods[pod];
        let overflows = self.other_nodes(pod).filter_map(|node| {
            let (column, each) = needs.leading();
            let cell = self.loads.cell(&self.nodes[node], column);
            let limit = i128::from(cell.room) - each;
            (limit >= 0).then(|| (cell.load().area_above(*span, limit), node))
        });
        let mut overflows: Vec<_> = overflows.collect();
        overflows.sort_unstable();
        let costs = overflows.into_iter().take(2 * BREADTH).filter_map(|(_, node)| {
            let blockers = self.blockers(node, pod, 1, depth)?;
            Some((blockers.iter().map(|blocker| self.pods[*blocker].size).sum::<i128>(), node))
        });
        let mut costs: Vec<_> = costs.take(BREADTH).collect();
        costs.sort_unstable();
        costs.into_iter().map(|(_, node)| node).collect()
    }

    /// Moves pods off `node` until it has room for `pod`. If that fails, nothing has moved.
    fn clear(&mut self, node: usize, pod: usize, depth: u8) -> bool {
        let mark = self.log.len();
        // The room is taken first, so that nothing is moved into it.
        self.charge(pod, node, 1);
        let cleared = loop {
            match self.blockers(node, pod, 0, depth).as_deref() {
                None => break false,
                Some([]) => break true,
                // If the hardest cannot move, the others need not.
                Some([.., hardest]) => {
                    self.place(*hardest, depth - 1);
                }
            }
        };
        self.charge(pod, node, -1);
        if !cleared {
            self.undo(mark);
        }
        cleared
    }

    /// Some pods without which `node` would hold `more` of `pod`, as small as may be and the
    /// smallest first. It leaves out those that have failed to move at this depth, and finds none once
    /// the steps are spent.
    fn blockers(&mut self, node: usize, pod: usize, more: i128, depth: u8) -> Option<Vec<usize>> {
        self.spend(8)?;
        let span = self.pods[pod].span;
        self.load_occupants(node, span);
        let on_node = self.movable.get(&node).into_iter().flat_map(|on_node| &on_node.pods);
        let mut movable: Vec<_> = on_node
            .filter(|other| {
                self.pods[**other].failed < depth && self.pods[**other].span.overlaps(span)
            })
            .copied()
            .collect();
        movable.sort_unstable_by_key(|other| (self.pods[*other].size, *other));

        // One for each resource and each instant at which its shortage can change.
        let mut shortages = Vec::new();
        for (column, each) in &*self.pods[pod].needs.0 {
            let cell = self.loads.cell(&self.nodes[node], *column);
            let limit = i128::from(cell.room) - more * each;
            if cell.load().first_above(span, limit).is_some() {
                let ends: BTreeSet<_> =
                    movable.iter().map(|other| self.pods[*other].span.end).collect();
                let ends = ends.range(..span.end).map(|end| (*end, cell.load().at(*end)));
                let levels = cell.load().steps(span).into_iter().chain(ends);
                let over = levels.filter(|(_, level)| *level > limit);
                shortages.extend(over.map(|(time, level)| Shortage {
                    column: *column,
                    time,
                    amount: level - limit,
                }));
            }
        }
        self.spend(movable.len() * shortages.len() / 4)?;
        let freed_by = |other: usize, shortage: &Shortage| {
            let Pod { needs, span, .. } = &self.pods[other];
            if !span.contains(shortage.time) {
                return 0;
            }
            let need = needs.0.iter().find(|(column, _)| *column == shortage.column);
            need.map_or(0, |(_, each)| *each)
        };
        // All go at first. Then each stays that can, the largest first.
        for shortage in &mut shortages {
            shortage.amount -= movable.iter().map(|other| freed_by(*other, shortage)).sum::<i128>();
            if shortage.amount > 0 {
                return None;
            }
        }
        let mut blockers = Vec::new();
        for other in movable.into_iter().rev() {
            if shortages.iter().any(|shortage| shortage.amount + freed_by(other, shortage) > 0) {
                blockers.push(other);
            } else {
                for shortage in &mut shortages {
                    shortage.amount += freed_by(other, shortage);
                }
            }
        }
        blockers.reverse();
        Some(blockers)
    }

    /// Fails if that is more steps than are left, and from then on.
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = (self.steps + steps as u64).min(self.max_steps);
        (self.steps < self.max_steps).then_some(())
    }

    /// Learns of the pods on `node` that overlap `span`.
    fn load_occupants(&mut self, node: usize, span: Span) {
        let known = self.movable.entry(node).or_default().known;
        let wider = known.map_or(span, |known| known.hull(span));
        if known == Some(wider) {
            return;
        }
        let mut loaded = Vec::new();
        for occupant in (self.occupants)(&self.nodes[node].name, wider) {
            self.steps += 8;
            let Occupant { key, span, pod, pods, selector } = occupant;
            if known.is_none_or(|known| !known.overlaps(span)) {
                let needs = self.loads.needs(&pod);
                loaded.extend((0..pods.min(MAX_MOVES as u32)).map(|_| {
                    self.add(Some(key.clone()), span, needs.clone(), selector.clone(), Some(node))
                }));
            }
        }
        let on_node = self.movable.entry(node).or_default();
        on_node.pods.extend(loaded);
        on_node.known = Some(wider);
    }

    fn charge(&mut self, pod: usize, node: usize, sign: i64) {
        self.steps += 4;
        let Pod { needs, span, .. } = &self.pods[pod];
        self.loads.add_pods(&self.nodes[node], needs, *span, sign);
    }

    fn move_pod(&mut self, pod: usize, to: Option<usize>) {
        if let Some(from) = std::mem::replace(&mut self.pods[pod].node, to) {
            self.charge(pod, from, -1);
            self.movable.entry(from).or_default().pods.retain(|other| *other != pod);
        }
        if let Some(to) = to {
            self.charge(pod, to, 1);
            self.movable.entry(to).or_default().pods.push(pod);
        }
    }

    fn undo(&mut self, mark: usize) {
        for LoggedMove { pod, from, .. } in self.log.split_off(mark).into_iter().rev() {
            self.move_pod(pod, from);
        }
    }
}
