//! Naming a node for every pod.
//!
//! Each node has its own timelines. Identical pods over one span are packed exactly: a node holds as
//! many as its scarcest resource allows, whatever the others do. They go to the nodes that are
//! fullest around that time, so that whole nodes stay free, and for long, for large pods. Pods of
//! different shapes are packed largest first, which is a heuristic.

mod loads;
mod openings;
mod shuffle;
mod sieve;
#[cfg(test)]
mod tests;

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

pub use loads::NodeLoads;
use loads::POD_SLOTS;
pub(super) use loads::leading;
pub(super) use openings::Openings;
pub use shuffle::{Move, Occupant};

use super::{Allocation, Charge, Name, Resources, Span, Unit};

/// The nodes for a wave are chosen from the first this many, by name, that have room; or from as
/// many more as it needs.
const CHOICES: usize = 64;

pub type Labels = BTreeMap<String, String>;
/// How many pods on each node, by name.
pub type PodsPerNode = Vec<(Name, u32)>;

/// Made by [`NodeLoads::register`], and of use only with those loads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub name: Name,
    pub room: Resources,
    pub labels: Arc<Labels>,
    row: usize,
}

impl Node {
    fn matches(&self, selector: Option<&Labels>) -> bool {
        selector.into_iter().flatten().all(|(key, value)| self.labels.get(key) == Some(value))
    }
}

/// The nodes of a pool, as one Reservation may use them.
#[derive(Clone, Debug, Default)]
pub struct NodePool {
    /// By name.
    pub nodes: Arc<[Node]>,
    /// The labels that the nodes of each request must have.
    pub selectors: BTreeMap<Name, Arc<Labels>>,
}

/// The time over which a node's room counts when choosing one. It reaches past both ends, so that
/// a pod goes where it leaves no short gap.
fn around(span: Span) -> Span {
    Span::new(span.start - span.length() / 2, span.end + span.length() / 2)
}

impl NodePool {
    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(self.nodes.binary_search_by(|node| (*node.name).cmp(name)).ok()?)
    }

    pub fn admits(&self, request: &Name, node: &Node) -> bool {
        node.matches(self.selectors.get(request).map(Arc::as_ref))
    }

    pub fn eligible(&self, request: &Name) -> impl Iterator<Item = &Node> {
        let selector = self.selectors.get(request).map(Arc::as_ref);
        self.nodes.iter().filter(move |node| node.matches(selector))
    }

    /// Names nodes for every pod of `waves`, beside `loads`, which is left as it was. A wave keeps
    /// the seats that it comes with; the rest go where `preferred` says, if there is room. Fails
    /// with a wave that found too few.
    pub(super) fn seat(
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
            let mut seated = Vec::<Allocation>::new();
            let failure = waves.iter().position(|wave| {
                seated.last().inspect(|last| self.post(loads, last, 1));
                let preferred = preferred.get(&wave.request).map(Vec::as_slice).unwrap_or_default();
                seated.push(self.assign_nodes(loads, wave, preferred, steps));
                seated.last().is_some_and(|wave| !wave.has_all_nodes())
            });
            seated.iter().rev().skip(1).for_each(|wave| self.post(loads, wave, -1));
            let Some(index) = failure else {
                return Ok(seated);
            };
            stuck = seated.pop();
            if index == 0 {
                break;
            }
            waves[..=index].rotate_right(1);
        }
        stuck.map_or(Ok(waves), Err)
    }

    /// `wave`, with as many of its pods seated as can be. Nothing is charged.
    pub fn assign_nodes(
        &self,
        loads: &mut NodeLoads,
        wave: &Allocation,
        preferred: &[(Name, u32)],
        steps: &mut u64,
    ) -> Allocation {
        let needs = loads.needs(&wave.pod);

        let (mut seats, mut left) = (BTreeMap::<Name, u32>::new(), wave.count);
        let free = |loads: &NodeLoads, node: &Node, seats: &BTreeMap<Name, u32>| match loads
            .seats(node, &needs, wave.span)
        {
            0 => 0,
            all => all - seats.get(&node.name).unwrap_or(&0),
        };
        for (index, (name, pods)) in wave.nodes.iter().chain(preferred).enumerate() {
            let Some(node) = self.node(name).filter(|node| self.admits(&wave.request, node)) else {
                continue;
            };
            let wanted = left.min(*pods);
            let granted = wanted.min(free(loads, node, &seats));
            *seats.entry(node.name.clone()).or_default() += granted;
            left -= granted;
            // Pods that are running cannot be moved, so no other node will do.
            if index < wave.nodes.len() && granted < wanted {
                return wave.with_nodes(seats);
            }
        }

        if left == 0 {
            return wave.with_nodes(seats);
        }
        *steps += self.nodes.len() as u64 / 16;
        let (mut choices, mut offered) = (Vec::new(), 0_u32);
        let mesh = loads.mesh(&needs, 0, wave.span.start);
        let sifted = self.nodes.iter().filter(|node| mesh.misses(node.row, wave.span.end) == 0);
        for node in sifted.filter(|node| self.admits(&wave.request, node)) {
            if choices.len() >= CHOICES && offered >= left {
                break;
            }
            *steps += 1;
            let free = free(loads, node, &seats);
            if free > 0 {
                choices.push((loads.free_area(node, &needs, around(wave.span)), &node.name, free));
                offered = offered.saturating_add(free);
            }
        }
        choices.sort_by_key(|(room, ..)| *room);
        for (_, name, free) in choices {
            if left == 0 {
                break;
            }
            *seats.entry(name.clone()).or_default() += free.min(left);
            left -= free.min(left);
        }
        wave.with_nodes(seats)
    }

    /// Charges the seats of `wave`, or with a `sign` of -1 releases them.
    fn post(&self, loads: &mut NodeLoads, wave: &Allocation, sign: i64) {
        let needs = loads.needs(&wave.pod);
        for (node, pods) in wave.nodes.iter().filter_map(|(name, n)| Some((self.node(name)?, n))) {
            loads.add_pods(node, &needs, wave.span, sign * i64::from(*pods));
        }
    }
}

/// What `waves` take from their nodes, and from no queue.
pub const fn on_nodes(waves: &[Allocation]) -> Charge<'_> {
    Charge { accounts: &[], allocations: waves }
}

impl Allocation {
    /// How many of its pods have a node.
    pub fn pods_with_nodes(&self) -> u32 {
        self.nodes.iter().fold(0, |sum, (_, pods)| sum.saturating_add(*pods))
    }

    pub fn pods_on(&self, node: &str) -> u32 {
        self.nodes.iter().find(|(name, _)| **name == *node).map_or(0, |(_, pods)| *pods)
    }

    pub fn has_all_nodes(&self) -> bool {
        self.pods_with_nodes() >= self.count
    }

    #[must_use]
    pub fn with_nodes(&self, seats: impl IntoIterator<Item = (Name, u32)>) -> Self {
        let mut nodes = BTreeMap::<Name, u32>::new();
        for (node, pods) in seats.into_iter().filter(|(_, pods)| *pods > 0) {
            let sum = nodes.entry(node).or_default();
            *sum = sum.saturating_add(pods);
        }
        Self { nodes: nodes.into_iter().collect(), ..self.clone() }
    }

    /// The amount of each resource that it holds on a node with `pods` of its pods.
    pub fn amounts_on_node(&self, pods: u32) -> impl Iterator<Item = (&Name, i128)> {
        let held = self.pod.iter().filter(|(_, each)| *each > 0).chain([(&*POD_SLOTS, 1)]);
        held.map(move |(resource, each)| (resource, i128::from(each) * i128::from(pods)))
    }
}
