//! Finding moves of other pods, to other nodes at the same times, that make room for some waves.
//!
//! A pod with no seat takes one on the node where least is in its way. Each pod that it displaces
//! does the same, a few levels deep. A pod keeps its old seat until it has a new one, so the moves
//! can be made one by one, in order, with no node overbooked in between. That rules out swaps.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Labels, NodeLoads, NodePool, PodsPerNode, loads::Needs};
use crate::engine::{Allocation, HOUR, Name, Resources, Span, Time};

/// For one request. Each is a write that the request must wait for.
const MAX_MOVES: usize = 64;
const MAX_DEPTH: u8 = 5;
/// How many nodes are tried for one pod.
const BREADTH: usize = 16;
/// In a larger pool, pods move among this many of the nodes with the most room.
const ARENA: usize = 128;

/// For one request, from about 8 ms down to 1. The more nodes there are, the more there is to choose
/// from, and the less a long search adds.
fn max_steps(nodes: usize) -> u64 {
    (4_000_000 / nodes.max(1) as u64).clamp(8000, 125_000)
}

/// The pods of one wave on one node, which may be moved.
pub struct Occupant<K> {
    pub key: K,
    pub span: Span,
    pub pod: Resources,
    pub pods: u32,
    pub selector: Option<Arc<Labels>>,
}

/// Of one pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move<K> {
    pub key: K,
    pub from: Name,
    pub to: Name,
}

struct Pod<K> {
    /// None for those that room is being made for.
    key: Option<K>,
    span: Span,
    needs: Needs,
    selector: Option<Arc<Labels>>,
    /// An index into the floor.
    node: Option<usize>,
    /// A guess at how hard it is to place.
    bulk: i128,
    /// It found no seat when it could displace others to this depth, less one.
    failed: u8,
}

/// The pods on one node that may move.
#[derive(Default)]
struct Crowd {
    pods: Vec<usize>,
    /// All that were there at first and overlap this are listed.
    known: Option<Span>,
}

struct Shuffle<'a, K, F> {
    pool: &'a NodePool,
    loads: &'a mut NodeLoads,
    occupants: F,
    arena: Vec<usize>,
    pods: Vec<Pod<K>>,
    crowds: BTreeMap<usize, Crowd>,
    /// Each pod that has moved, and where it was.
    log: Vec<(usize, Option<usize>, usize)>,
    steps: u64,
}

impl NodePool {
    /// The moves, in order, after which there are seats for `waves`. `occupants` gives the pods
    /// on a node that overlap a span and may move. `loads` is left as it was.
    pub fn make_room<K: Clone>(
        &self,
        loads: &mut NodeLoads,
        waves: &[Allocation],
        occupants: impl FnMut(&Name, Span) -> Vec<Occupant<K>>,
        steps: &mut u64,
    ) -> Option<Vec<Move<K>>> {
        let mut shuffle = Shuffle {
            pool: self,
            loads,
            occupants,
            arena: Vec::new(),
            pods: Vec::new(),
            crowds: BTreeMap::new(),
            log: Vec::new(),
            steps: 0,
        };
        let (mut seated, mut preferred) = (Vec::new(), BTreeMap::<&Name, PodsPerNode>::new());
        let fits = waves.iter().all(|wave| {
            let preferred = preferred.entry(&wave.request).or_default();
            let wave = self.assign_nodes(shuffle.loads, wave, preferred, steps);
            self.post(shuffle.loads, &wave, 1);
            preferred.clone_from(&wave.nodes);
            let fits = wave.has_all_nodes() || shuffle.seat_the_rest(&wave);
            seated.push(wave);
            fits
        });
        let name = |node: usize| self.nodes[node].name.clone();
        let moves = shuffle.log.iter().filter_map(|(pod, from, to)| {
            Some(Move { key: shuffle.pods[*pod].key.clone()?, from: name((*from)?), to: name(*to) })
        });
        let moves: Vec<_> = moves.collect();
        shuffle.undo(0);
        seated.iter().for_each(|wave| self.post(shuffle.loads, wave, -1));
        *steps += shuffle.steps;
        (fits && moves.len() <= MAX_MOVES).then_some(moves)
    }
}

impl<K: Clone, F: FnMut(&Name, Span) -> Vec<Occupant<K>>> Shuffle<'_, K, F> {
    fn seat_the_rest(&mut self, wave: &Allocation) -> bool {
        let needs = self.loads.needs(&wave.pod);
        self.choose_arena(wave, &needs);
        let selector = self.pool.selectors.get(&wave.request).cloned();
        (wave.pods_with_nodes()..wave.count).all(|_| {
            let pod = self.add(None, wave.span, needs.clone(), selector.clone(), None);
            // The shortest chains first: they cost the fewest writes.
            (1..=MAX_DEPTH).any(|depth| self.place(pod, depth))
        })
    }

    /// Among the nodes that `wave` may use, and also among the others, which others may move to.
    fn choose_arena(&mut self, wave: &Allocation, needs: &Needs) {
        let NodePool { nodes, .. } = self.pool;
        self.arena = (0..nodes.len()).collect();
        if nodes.len() <= ARENA {
            return;
        }
        self.steps += nodes.len() as u64 / 2;
        // Room for smaller pods counts too: those in the way need it.
        let meshes = [0, 1, 2, 3].map(|halvings| self.loads.mesh(needs, halvings, wave.span.start));
        let (until, (column, each)) = (wave.span.end.max(wave.span.start + HOUR), needs.leading());
        let mut groups = [Vec::new(), Vec::new()];
        for (index, node) in nodes.iter().enumerate() {
            let is_usable = self.pool.admits(&wave.request, node)
                && i128::from(self.loads.cell(node, column).room) >= each;
            let misses: u32 = meshes.iter().map(|mesh| mesh.misses(node.row, until)).sum();
            groups[usize::from(is_usable)].push((misses, index));
        }
        for group in groups.iter_mut().filter(|group| group.len() > ARENA) {
            group.select_nth_unstable(ARENA);
            group.truncate(ARENA);
        }
        self.arena = groups.into_iter().flatten().map(|(_, index)| index).collect();
        self.arena.sort_unstable();
    }

    fn add(
        &mut self,
        key: Option<K>,
        span: Span,
        needs: Needs,
        selector: Option<Arc<Labels>>,
        node: Option<usize>,
    ) -> usize {
        let bulk = needs.leading().1 * i128::from(span.length());
        self.pods.push(Pod { key, span, needs, selector, node, bulk, failed: 0 });
        self.pods.len() - 1
    }

    /// Gives `pod` a seat on another node, displacing others to `depth` if it must.
    fn place(&mut self, pod: usize, depth: u8) -> bool {
        let vacancy = (self.pods[pod].failed == 0).then(|| self.vacancy(pod)).flatten();
        // While it is being placed, nothing may displace it.
        self.pods[pod].failed = u8::MAX;
        let found = vacancy.or_else(|| {
            let options = if depth == 0 || self.spend(0).is_none() {
                Vec::new()
            } else {
                self.options(pod, depth)
            };
            options.into_iter().find(|node| self.clear(*node, pod, depth))
        });
        self.pods[pod].failed = if found.is_some() { 0 } else { depth + 1 };
        if let Some(node) = found {
            self.log.push((pod, self.pods[pod].node, node));
            self.shift(pod, Some(node));
        }
        found.is_some()
    }

    fn other_nodes(&self, pod: usize) -> impl Iterator<Item = usize> {
        let Pod { node: own, selector, .. } = &self.pods[pod];
        self.arena.iter().copied().filter(move |node| {
            Some(*node) != *own && self.pool.nodes[*node].matches(selector.as_deref())
        })
    }

    fn vacancy(&mut self, pod: usize) -> Option<usize> {
        self.steps += self.arena.len() as u64;
        let (Pod { needs, span, .. }, nodes) = (&self.pods[pod], &self.pool.nodes);
        self.other_nodes(pod)
            .filter(|node| self.loads.has_seat(&nodes[*node], needs, *span))
            .min_by_key(|node| self.loads.free_area(&nodes[*node], needs, super::around(*span)))
    }

    /// The nodes that are worth clearing for `pod`, the easiest first.
    fn options(&mut self, pod: usize, depth: u8) -> Vec<usize> {
        self.steps += 2 * self.arena.len() as u64;
        let Pod { needs, span, .. } = &self.pods[pod];
        let overflows = self.other_nodes(pod).filter_map(|node| {
            let (column, each) = needs.leading();
            let cell = self.loads.cell(&self.pool.nodes[node], column);
            let limit = i128::from(cell.room) - each;
            (limit >= 0).then(|| (cell.load.area_above(*span, limit), node))
        });
        let mut overflows: Vec<_> = overflows.collect();
        overflows.sort_unstable();
        let costs = overflows.into_iter().take(2 * BREADTH).filter_map(|(_, node)| {
            let blockers = self.blockers(node, pod, 1, depth)?;
            Some((blockers.iter().map(|blocker| self.pods[*blocker].bulk).sum::<i128>(), node))
        });
        let mut costs: Vec<_> = costs.take(BREADTH).collect();
        costs.sort_unstable();
        costs.into_iter().map(|(_, node)| node).collect()
    }

    /// Moves pods off `node` until it has a seat for `pod`. If that fails, nothing has moved.
    fn clear(&mut self, node: usize, pod: usize, depth: u8) -> bool {
        let mark = self.log.len();
        // The seat is taken first, so that nothing is moved into it.
        self.post(pod, node, 1);
        let cleared = loop {
            match self.blockers(node, pod, 0, depth).as_deref() {
                None => break false,
                Some([]) => break true,
                // If the hardest cannot move, the others need not.
                Some([.., hardest]) => drop(self.place(*hardest, depth - 1)),
            }
        };
        self.post(pod, node, -1);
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
        self.meet(node, span);
        let crowd = self.crowds.get(&node).into_iter().flat_map(|crowd| &crowd.pods);
        let mut movable: Vec<_> = crowd
            .filter(|other| {
                self.pods[**other].failed < depth && self.pods[**other].span.overlaps(span)
            })
            .copied()
            .collect();
        movable.sort_unstable_by_key(|other| (self.pods[*other].bulk, *other));

        // By how much each resource is short, at each instant at which that can change.
        let mut shorts = Vec::<(usize, Time, i128)>::new();
        for (column, each) in &*self.pods[pod].needs.0 {
            let cell = self.loads.cell(&self.pool.nodes[node], *column);
            let limit = i128::from(cell.room) - more * each;
            if cell.load.first_above(span, limit).is_some() {
                let ends: BTreeSet<_> =
                    movable.iter().map(|other| self.pods[*other].span.end).collect();
                let ends = ends.range(..span.end).map(|end| (*end, cell.load.at(*end)));
                let levels = cell.load.steps(span).into_iter().chain(ends);
                let over = levels.filter(|(_, level)| *level > limit);
                shorts.extend(over.map(|(time, level)| (*column, time, level - limit)));
            }
        }
        self.spend(movable.len() * shorts.len() / 4)?;
        let relief = |other: usize, column: usize, time: Time| {
            let Pod { needs, span, .. } = &self.pods[other];
            let need = needs.0.iter().find(|(own, _)| *own == column && span.contains(time));
            need.map_or(0, |(_, each)| *each)
        };
        // All go at first. Then each stays that can, the largest first.
        for (column, time, short) in &mut shorts {
            *short -= movable.iter().map(|other| relief(*other, *column, *time)).sum::<i128>();
            if *short > 0 {
                return None;
            }
        }
        movable.reverse();
        movable.retain(|other| {
            let must_go =
                shorts.iter().any(|(c, time, short)| short + relief(*other, *c, *time) > 0);
            if !must_go {
                shorts.iter_mut().for_each(|(c, time, short)| *short += relief(*other, *c, *time));
            }
            must_go
        });
        movable.reverse();
        Some(movable)
    }

    /// Fails if that is more steps than are left, and from then on.
    fn spend(&mut self, steps: usize) -> Option<()> {
        let most = max_steps(self.pool.nodes.len());
        self.steps = (self.steps + steps as u64).min(most);
        (self.steps < most).then_some(())
    }

    /// Learns of the pods on `node` that overlap `span`.
    fn meet(&mut self, node: usize, span: Span) {
        let known = self.crowds.entry(node).or_default().known;
        let wider = known.map_or(span, |known| known.hull(span));
        if known == Some(wider) {
            return;
        }
        let mut met = Vec::new();
        for occupant in (self.occupants)(&self.pool.nodes[node].name, wider) {
            self.steps += 8;
            let Occupant { key, span, pod, pods, selector } = occupant;
            if known.is_none_or(|known| !known.overlaps(span)) {
                let needs = self.loads.needs(&pod);
                met.extend((0..pods.min(MAX_MOVES as u32)).map(|_| {
                    self.add(Some(key.clone()), span, needs.clone(), selector.clone(), Some(node))
                }));
            }
        }
        let crowd = self.crowds.entry(node).or_default();
        crowd.pods.extend(met);
        crowd.known = Some(wider);
    }

    fn post(&mut self, pod: usize, node: usize, sign: i64) {
        self.steps += 4;
        let Pod { needs, span, .. } = &self.pods[pod];
        self.loads.add_pods(&self.pool.nodes[node], needs, *span, sign);
    }

    fn shift(&mut self, pod: usize, to: Option<usize>) {
        if let Some(from) = std::mem::replace(&mut self.pods[pod].node, to) {
            self.post(pod, from, -1);
            self.crowds.entry(from).or_default().pods.retain(|other| *other != pod);
        }
        if let Some(to) = to {
            self.post(pod, to, 1);
            self.crowds.entry(to).or_default().pods.push(pod);
        }
    }

    fn undo(&mut self, mark: usize) {
        for (pod, from, _) in self.log.split_off(mark).into_iter().rev() {
            self.shift(pod, from);
        }
    }
}
