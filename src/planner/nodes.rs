//! The nodes, and the pools that roots make of them.
//!
//! A loss counts at once, and so does a first return. A node that keeps coming and going must stay
//! for a little longer each time before it counts again, so that it causes no storm of writes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::WatchEvent;
use crate::{
    api::Selector,
    engine::{MINUTE, Name, Node, NodeFilter, NodeLoads, NodePool, Resources, Seconds, Time},
    model::{Labels, Namespaces, NodeInfo, OtherPods, calendar::PoolNode},
};

/// Shorter than a shortage must last before anything is revoked.
const LONGEST_PROBATION: Seconds = MINUTE;
const FORGIVEN_AFTER: Seconds = 10 * MINUTE;

/// The nodes of one root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Pool {
    /// What each has room for, less its DaemonSet and static pods.
    pub nodes: Arc<BTreeMap<Name, Resources>>,
    shapes: BTreeSet<Resources>,
    /// If the root names nodes: each with the room that foreign pods leave.
    floor: Option<Arc<[Node]>>,
    /// Of each node of `floor`, by its index.
    labels: Arc<Vec<Arc<Labels>>>,
}

impl Pool {
    /// Without pod slots, which are no resource that a queue could be given.
    pub fn total(&self) -> Resources {
        let amounts = self.nodes.values().flat_map(Resources::iter);
        amounts.filter(|(name, _)| ***name != *"pods").map(|(name, n)| (name.clone(), n)).collect()
    }

    /// Whether it has any room that `old` did not.
    pub fn outgrows(&self, old: &Self) -> bool {
        let is_within =
            |room: &Resources, old: Option<&Resources>| old.is_some_and(|old| room.fits_in(old));
        let (floor, old_floor) = (self.floor(), old.floor());
        let is_known = |node: &Node| {
            let known = old_floor.as_ref().and_then(|floor| floor.node(&node.name));
            let known = known.filter(|known| old.labels(known) == self.labels(node));
            is_within(&node.room, known.map(|known| &known.room))
        };
        !(self.nodes.iter().all(|(name, room)| is_within(room, old.nodes.get(name)))
            && floor.is_none_or(|floor| floor.nodes.iter().all(is_known)))
    }

    pub fn floor(&self) -> Option<NodePool> {
        Some(NodePool { nodes: self.floor.clone()?, ..NodePool::default() })
    }

    pub fn labels(&self, node: &Node) -> &Labels {
        &self.labels[node.index]
    }

    /// Admits the nodes that have all of `wanted`.
    pub fn filter(&self, wanted: &Arc<Labels>) -> NodeFilter {
        let (labels, wanted) = (self.labels.clone(), wanted.clone());
        NodeFilter::new(move |node| {
            wanted.iter().all(|(key, value)| labels[node.index].get(key) == Some(value))
        })
    }

    pub fn holds(&self, pod: &Resources) -> bool {
        self.shapes.iter().any(|node| pod.fits_in(node))
    }
}

#[derive(Default)]
pub(super) struct Nodes {
    usable: BTreeMap<Name, Arc<NodeInfo>>,
    other_pods: OtherPods,
    /// The pools as last drawn, in the form that every calendar shares.
    pub by_root: BTreeMap<Name, Arc<BTreeMap<Name, PoolNode>>>,
    /// Whether any pool has a floor, and so cares about foreign pods.
    has_floors: bool,
    flaps: BTreeMap<Name, Flaps>,
    /// Nodes that are back, and from when they count.
    probation: BTreeMap<Name, Time>,
    changed: bool,
}

#[derive(Default)]
struct Flaps {
    losses: u32,
    last: Time,
}

impl Nodes {
    pub fn observe(&mut self, change: WatchEvent<NodeInfo>, now: Time) {
        match change {
            WatchEvent::Applied(node) if node.usable => self.gain(node, now),
            WatchEvent::Applied(NodeInfo { name, .. }) | WatchEvent::Deleted(name) => {
                self.lose(&name, now)
            }
            WatchEvent::Listed(names) => {
                let gone = self.usable.keys().filter(|name| !names.contains(*name)).cloned();
                gone.collect::<Vec<_>>().iter().for_each(|name| self.lose(name, now));
            }
        }
    }

    pub fn set_other_pods(&mut self, pods: OtherPods) {
        self.changed |= !self.other_pods.has_same_daemons(&pods);
        self.changed |= self.has_floors && self.other_pods != pods;
        self.other_pods = pods;
    }

    /// For when a namespace's pods begin or cease to be node agents.
    pub const fn mark_changed(&mut self) {
        self.changed = true;
    }

    fn gain(&mut self, node: NodeInfo, now: Time) {
        let known = self.usable.get(&node.name);
        self.changed |= known.map(Arc::as_ref) != Some(&node);
        let flaps = self.flaps.get(&node.name).filter(|flaps| flaps.losses > 1 && known.is_none());
        if let Some(flaps) = flaps.filter(|flaps| now < flaps.last + FORGIVEN_AFTER) {
            let wait = LONGEST_PROBATION.min(1 << flaps.losses.min(16));
            self.probation.insert(node.name.clone(), now + wait);
        }
        self.usable.insert(node.name.clone(), Arc::new(node));
    }

    fn lose(&mut self, name: &Name, now: Time) {
        if self.usable.remove(name).is_some() {
            self.changed |= self.probation.remove(name).is_none();
            self.flaps.retain(|_, flaps| now < flaps.last + FORGIVEN_AFTER);
            let flaps = self.flaps.entry(name.clone()).or_default();
            *flaps = Flaps { losses: flaps.losses.saturating_add(1), last: now };
        }
    }

    /// When the pools next differ from those last drawn.
    pub fn changes_at(&self) -> Option<Time> {
        if self.changed { Some(0) } else { self.probation.values().min().copied() }
    }

    /// Gives each node to the first of `roots` that selects it. Each root says if it names nodes.
    pub fn draw_pools(
        &mut self,
        roots: &[(&Name, Selector, bool)],
        namespaces: &Namespaces,
        loads: &mut NodeLoads,
        now: Time,
    ) -> BTreeMap<Name, Pool> {
        self.changed = false;
        self.has_floors = roots.iter().any(|(.., names_nodes)| *names_nodes);
        self.probation.retain(|_, until| now < *until);
        self.by_root.clear();
        loads.retain(|name| self.usable.contains_key(name));
        let mut pools = vec![(Pool::default(), Vec::new()); roots.len()];
        for (name, node) in
            self.usable.iter().filter(|(name, _)| !self.probation.contains_key(*name))
        {
            let Some(index) =
                roots.iter().position(|(_, selector, _)| selector.matches(&node.labels))
            else {
                continue;
            };
            let (pool, floor) = &mut pools[index];
            let taken = self.other_pods.taken_from(name, namespaces);
            let room = node.allocatable.less(&taken.agents);
            let shared = Arc::make_mut(self.by_root.entry(roots[index].0.clone()).or_default());
            shared.insert(name.clone(), PoolNode { info: node.clone(), room: room.clone() });
            if roots[index].2 {
                let left = room.less(&taken.unmanaged);
                floor.push(loads.register(name, floor.len(), left));
                Arc::make_mut(&mut pool.labels).push(node.labels.clone());
            }
            pool.shapes.insert(room.clone());
            Arc::make_mut(&mut pool.nodes).insert(name.clone(), room);
        }
        let pools = roots.iter().zip(pools).map(|((name, _, names_nodes), (pool, floor))| {
            (Name::clone(name), Pool { floor: names_nodes.then(|| floor.into()), ..pool })
        });
        pools.collect()
    }
}
