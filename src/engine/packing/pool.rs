//! The nodes of a pool, and the choice among them.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use super::{Move, Node, NodeFilter, NodeLoads, Occupant, defrag::Defrag, leading};
use crate::engine::{Allocation, Name, NodeName, PodsPerNode, Span, Unit};

/// The nodes for a wave are chosen from the first this many, by name, that have room; or from as
/// many more as it needs.
const CHOICES: usize = 64;

/// The nodes of a pool, as one Reservation may use them.
#[derive(Clone, Debug, Default)]
pub struct NodePool {
    /// In order of name, each at its [`Node::index`].
    pub nodes: Arc<[Node]>,
    /// The nodes that each request may use. A request that is not listed may use all.
    pub selectors: BTreeMap<Name, NodeFilter>,
}

impl NodePool {
    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(self.nodes.binary_search_by(|node| (*node.name).cmp(name)).ok()?)
    }

    pub fn admits(&self, request: &Name, node: &Node) -> bool {
        self.selectors.get(request).is_none_or(|filter| filter.admits(node))
    }

    pub fn eligible(&self, request: &Name) -> impl Iterator<Item = &Node> {
        let selector = self.selectors.get(request);
        self.nodes.iter().filter(move |node| selector.is_none_or(|filter| filter.admits(node)))
    }

    /// Names nodes for every pod of `waves`, beside `loads`, which is left as it was. A wave keeps
    /// the nodes that it comes with; the rest go where `preferred` says, if there is room. Fails
    /// with a wave that found too few.
    pub(in crate::engine) fn assign_all(
        &self,
        loads: &mut NodeLoads,
        mut waves: Vec<Allocation>,
        preferred: &BTreeMap<Name, PodsPerNode>,
        steps: &mut u64,
    ) -> Result<Vec<Allocation>, Allocation> {
        let size = |wave: &Allocation| {
            let (resource, each) = leading(&wave.pod);
            (
                !wave.nodes.is_empty(),
                self.selectors.contains_key(&wave.request),
                Unit::of(resource) == Unit::Devices,
                each,
            )
        };
        waves.sort_by_key(|wave| Reverse(size(wave)));
        let mut stuck = None;
        // Whichever finds no room goes first in the next round.
        for _ in 0..waves.len() {
            let mut assigned = self.assign_in_order(loads, &waves, preferred, steps);
            if assigned.last().is_none_or(Allocation::has_all_nodes) {
                return Ok(assigned);
            }
            stuck = assigned.pop();
            if assigned.is_empty() {
                break;
            }
            waves[..=assigned.len()].rotate_right(1);
        }
        stuck.map_or(Ok(waves), Err)
    }

    /// `waves` with their nodes, up to and including the first that finds too few.
    fn assign_in_order(
        &self,
        loads: &mut NodeLoads,
        waves: &[Allocation],
        preferred: &BTreeMap<Name, PodsPerNode>,
        steps: &mut u64,
    ) -> Vec<Allocation> {
        let mut assigned = Vec::<Allocation>::new();
        for wave in waves {
            // A wave is charged only for the sake of the next, so the last never is.
            if let Some(previous) = assigned.last() {
                if !previous.has_all_nodes() {
                    break;
                }
                self.charge(loads, previous, 1);
            }
            let preferred = preferred.get(&wave.request).map(Vec::as_slice).unwrap_or_default();
            assigned.push(self.assign_nodes(loads, wave, preferred, steps));
        }
        for wave in assigned.iter().rev().skip(1) {
            self.charge(loads, wave, -1);
        }
        assigned
    }

    /// `wave`, with nodes for as many of its pods as can have one. Nothing is charged.
    pub fn assign_nodes(
        &self,
        loads: &mut NodeLoads,
        wave: &Allocation,
        preferred: &[(NodeName, u32)],
        steps: &mut u64,
    ) -> Allocation {
        let needs = loads.needs(&wave.pod);

        let (mut assigned, mut left) = (BTreeMap::<NodeName, u32>::new(), wave.count);
        let free = |loads: &NodeLoads, node: &Node, assigned: &BTreeMap<NodeName, u32>| {
            let slots = loads.free_slots(node, &needs, wave.span);
            if slots == 0 { 0 } else { slots - assigned.get(&node.name).unwrap_or(&0) }
        };
        for (index, (name, pods)) in wave.nodes.iter().chain(preferred).enumerate() {
            let Some(node) = self.node(name).filter(|node| self.admits(&wave.request, node)) else {
                continue;
            };
            let wanted = left.min(*pods);
            let granted = wanted.min(free(loads, node, &assigned));
            *assigned.entry(node.name.clone()).or_default() += granted;
            left -= granted;
            // Pods that are running cannot be moved, so no other node will do.
            if index < wave.nodes.len() && granted < wanted {
                return wave.with_nodes(assigned);
            }
        }

        if left == 0 {
            return wave.with_nodes(assigned);
        }
        *steps += self.nodes.len() as u64 / 16;
        let (mut choices, mut offered) = (Vec::new(), 0_u32);
        let busy = loads.busy_bits(&needs, 0, wave.span.start);
        let candidates =
            self.nodes.iter().filter(|node| busy.busy_count(node.row, wave.span.end) == 0);
        for node in candidates.filter(|node| self.admits(&wave.request, node)) {
            if choices.len() >= CHOICES && offered >= left {
                break;
            }
            *steps += 1;
            let free = free(loads, node, &assigned);
            if free > 0 {
                choices.push((loads.free_area_around(node, &needs, wave.span), &node.name, free));
                offered = offered.saturating_add(free);
            }
        }
        choices.sort_by_key(|(room, ..)| *room);
        for (_, name, free) in choices {
            if left == 0 {
                break;
            }
            *assigned.entry(name.clone()).or_default() += free.min(left);
            left -= free.min(left);
        }
        wave.with_nodes(assigned)
    }

    /// The moves, in order, after which there are nodes for `waves`. `occupants` gives the pods
    /// on a node that overlap a span and may move. `loads` is left as it was.
    pub fn make_room<K: Clone>(
        &self,
        loads: &mut NodeLoads,
        waves: &[Allocation],
        occupants: impl FnMut(&NodeName, Span) -> Vec<Occupant<K>>,
        steps: &mut u64,
    ) -> Option<Vec<Move<K>>> {
        let mut defrag = Defrag::new(&self.nodes, loads, occupants);
        let mut preferred = BTreeMap::<&Name, PodsPerNode>::new();
        let (mut charged, mut fits) = (Vec::new(), true);
        for wave in waves {
            let preferred = preferred.entry(&wave.request).or_default();
            let wave = self.assign_nodes(defrag.loads, wave, preferred, steps);
            self.charge(defrag.loads, &wave, 1);
            preferred.clone_from(&wave.nodes);
            fits = wave.has_all_nodes()
                || defrag.place_unassigned(&wave, self.selectors.get(&wave.request));
            charged.push(wave);
            if !fits {
                break;
            }
        }
        let moves = defrag.finish(steps);
        for wave in &charged {
            self.charge(loads, wave, -1);
        }
        if fits { moves } else { None }
    }

    /// Charges `wave` to its nodes, or with a `sign` of -1 releases it.
    fn charge(&self, loads: &mut NodeLoads, wave: &Allocation, sign: i64) {
        let needs = loads.needs(&wave.pod);
        for (node, pods) in wave.nodes.iter().filter_map(|(name, n)| Some((self.node(name)?, n))) {
            loads.add_pods(node, &needs, wave.span, sign * i64::from(*pods));
        }
    }
}
