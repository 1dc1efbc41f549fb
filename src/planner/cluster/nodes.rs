//! The usable nodes, and what other pods take from them.
//!
//! A loss counts at once, and so does a first return. A node that keeps coming and going must stay
//! for a little longer each time before it counts again, so that it causes no storm of writes.

use std::{collections::BTreeMap, sync::Arc};

use super::pool::Pool;
use crate::{
    api::Selector,
    engine::{MINUTE, Node, NodeName, QueueName, Resources, Seconds, Time},
    model::{Namespaces, NodeInfo, OtherPods, calendar::PoolNode},
    planner::messages::WatchEvent,
};

/// Shorter than a shortage must last before anything is revoked.
const LONGEST_BACKOFF: Seconds = MINUTE;
const LOSSES_FORGOTTEN_AFTER: Seconds = 10 * MINUTE;

#[derive(Default)]
pub struct Nodes {
    usable: BTreeMap<NodeName, Arc<NodeInfo>>,
    other_pods: OtherPods,
    /// Whether any root has `placement: Nodes`. Only those take unmanaged pods into account.
    are_named: bool,
    losses: BTreeMap<NodeName, Losses>,
    /// Nodes that are back, and from when they count.
    backoff: BTreeMap<NodeName, Time>,
    has_changed: bool,
}

#[derive(Default)]
struct Losses {
    count: u32,
    last: Time,
}

/// A root that takes its capacity from nodes.
pub struct NodeRoot<'a> {
    pub name: &'a QueueName,
    pub selector: &'a Selector,
    pub names_nodes: bool,
}

/// Tells the ledger of a node, with its index in its pool and its room.
pub type RegisterNode<'a> = &'a mut dyn FnMut(&NodeName, usize, Resources) -> Node;

impl Nodes {
    pub fn observe(&mut self, event: WatchEvent<NodeInfo, NodeName>, now: Time) {
        match event {
            WatchEvent::Applied(node) if node.usable => self.gain(node, now),
            WatchEvent::Applied(node) => self.lose(&node.name, now),
            WatchEvent::Deleted(name) => self.lose(&name, now),
            WatchEvent::Listed(names) => {
                let gone = self.usable.keys().filter(|name| !names.contains(*name));
                for name in gone.cloned().collect::<Vec<_>>() {
                    self.lose(&name, now);
                }
            }
        }
    }

    pub fn set_other_pods(&mut self, pods: OtherPods) {
        self.has_changed |= !self.other_pods.has_same_daemons(&pods);
        self.has_changed |= self.are_named && self.other_pods != pods;
        self.other_pods = pods;
    }

    /// For when a namespace's pods begin or cease to be node agents.
    pub const fn mark_changed(&mut self) {
        self.has_changed = true;
    }

    pub fn is_usable(&self, name: &NodeName) -> bool {
        self.usable.contains_key(name)
    }

    /// When the pools next differ from those that were last made.
    pub fn changes_at(&self) -> Option<Time> {
        if self.has_changed { Some(0) } else { self.backoff.values().min().copied() }
    }

    /// Gives each node to the first of `roots` that selects it.
    pub fn make_pools(
        &mut self,
        roots: &[NodeRoot<'_>],
        namespaces: &Namespaces,
        register: RegisterNode<'_>,
        now: Time,
    ) -> BTreeMap<QueueName, Pool> {
        self.has_changed = false;
        self.are_named = roots.iter().any(|root| root.names_nodes);
        self.backoff.retain(|_, until| now < *until);
        let empty = |root: &NodeRoot<'_>| (BTreeMap::new(), root.names_nodes.then(Vec::new));
        let mut members: Vec<_> = roots.iter().map(empty).collect();
        for (name, info) in self.usable.iter().filter(|(name, _)| !self.backoff.contains_key(*name))
        {
            let Some(index) = roots.iter().position(|root| root.selector.matches(&info.labels))
            else {
                continue;
            };
            let (nodes, named) = &mut members[index];
            let taken = self.other_pods.taken_from(name, namespaces);
            let room = info.allocatable.less(&taken.agents);
            if let Some(named) = named {
                named.push(register(name, named.len(), room.less(&taken.unmanaged)));
            }
            nodes.insert(name.clone(), PoolNode { info: info.clone(), room });
        }
        let pools = roots.iter().zip(members);
        pools.map(|(root, (nodes, named))| (root.name.clone(), Pool::new(nodes, named))).collect()
    }

    fn gain(&mut self, node: NodeInfo, now: Time) {
        let known = self.usable.get(&node.name);
        self.has_changed |= known.map(Arc::as_ref) != Some(&node);
        if known.is_none()
            && let Some(losses) = self.losses.get(&node.name)
            && losses.count > 1
            && now < losses.last + LOSSES_FORGOTTEN_AFTER
        {
            let wait = LONGEST_BACKOFF.min(1 << losses.count.min(16));
            self.backoff.insert(node.name.clone(), now + wait);
        }
        self.usable.insert(node.name.clone(), Arc::new(node));
    }

    fn lose(&mut self, name: &NodeName, now: Time) {
        if self.usable.remove(name).is_none() {
            return;
        }
        let did_count = self.backoff.remove(name).is_none();
        self.has_changed |= did_count;
        self.losses.retain(|_, losses| now < losses.last + LOSSES_FORGOTTEN_AFTER);
        let losses = self.losses.entry(name.clone()).or_default();
        *losses = Losses { count: losses.count.saturating_add(1), last: now };
    }
}
