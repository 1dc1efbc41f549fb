//! The nodes, their devices, and what other pods take from them.
//!
//! A loss counts at once, and so does a first return. A node that keeps coming and going must stay
//! for a little longer each time before it counts again, so that it causes no storm of writes.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    members::{Selected, members},
    named_nodes::RegisterNode,
    pool::Pool,
};
use crate::{
    api::{ParsedPool, Selector},
    engine::{MINUTE, Name, NodeName, QueueName, Seconds, Time},
    model::{
        Namespaces, NodeInfo, OtherPods,
        devices::{SliceInfo, devices_by_node},
    },
    planner::messages::WatchEvent,
};

/// Shorter than a shortage must last before anything is revoked.
const LONGEST_BACKOFF: Seconds = MINUTE;
const LOSSES_FORGOTTEN_AFTER: Seconds = 10 * MINUTE;

#[derive(Default)]
pub struct Nodes {
    known: BTreeMap<NodeName, Arc<NodeInfo>>,
    slices: BTreeMap<Name, SliceInfo>,
    other_pods: OtherPods,
    /// Whether any root has `placement: Nodes`. Only those take unmanaged pods into account.
    are_named: bool,
    losses: BTreeMap<NodeName, Losses>,
    /// Nodes that are back, and from when they count.
    backoff: BTreeMap<NodeName, Time>,
    /// When some maintenance next starts or ends.
    next_maintenance_edge: Option<Time>,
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
    pub spec: &'a ParsedPool,
    pub names_nodes: bool,
}

impl Nodes {
    pub fn observe(&mut self, event: WatchEvent<NodeInfo, NodeName>, now: Time) {
        match event {
            WatchEvent::Applied(node) => self.replace(node.name.clone(), Some(node), now),
            WatchEvent::Deleted(name) => self.replace(name, None, now),
            WatchEvent::Listed(names) => {
                let gone = self.known.keys().filter(|name| !names.contains(*name));
                for name in gone.cloned().collect::<Vec<_>>() {
                    self.replace(name, None, now);
                }
            }
        }
    }

    pub fn observe_slice(&mut self, event: WatchEvent<SliceInfo, Name>) {
        self.has_changed |= event.apply_to(&mut self.slices, |slice| slice.name.clone());
    }

    pub const fn other_pods(&self) -> &OtherPods {
        &self.other_pods
    }

    pub fn set_other_pods(&mut self, pods: OtherPods) {
        self.has_changed |= !self.other_pods.has_same_daemons(&pods);
        self.has_changed |= self.are_named && !self.other_pods.has_same_unmanaged(&pods);
        self.other_pods = pods;
    }

    /// For when a namespace's pods begin or cease to be node agents.
    pub const fn mark_changed(&mut self) {
        self.has_changed = true;
    }

    pub fn is_usable(&self, name: &NodeName) -> bool {
        self.known.get(name).is_some_and(|node| node.usable)
    }

    /// When the pools next differ from those that were last made.
    pub fn changes_at(&self) -> Option<Time> {
        if self.has_changed {
            return Some(0);
        }
        self.backoff.values().copied().chain(self.next_maintenance_edge).min()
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
        let devices =
            roots.iter().map(|root| devices_by_node(self.slices.values(), &root.spec.devices));
        let mut selected: Vec<_> = devices.map(|devices| (devices, Vec::new())).collect();
        for (name, info) in &self.known {
            let Some(index) = roots.iter().position(|root| root.selector.matches(&info.labels))
            else {
                continue;
            };
            let (devices, nodes) = &mut selected[index];
            nodes.push(Selected {
                info,
                is_up: info.usable && !self.backoff.contains_key(name),
                devices: devices.remove(name).unwrap_or_default(),
                taken: self.other_pods.taken_from(name, namespaces),
            });
        }
        let pools = roots.iter().zip(selected).map(|(root, (_, nodes))| {
            (
                root.name.clone(),
                Pool::new(root.spec, root.names_nodes, members(root.spec, &nodes, now), register),
            )
        });
        let pools: BTreeMap<_, _> = pools.collect();
        let maintenance = pools.values().flat_map(Pool::absent).flat_map(|node| &node.maintenance);
        let edges = maintenance.flat_map(|span| [span.start, span.end]);
        self.next_maintenance_edge = edges.filter(|time| *time > now).min();
        pools
    }

    /// With no `node`, it has been deleted.
    fn replace(&mut self, name: NodeName, node: Option<NodeInfo>, now: Time) {
        let old = self.known.remove(&name);
        self.has_changed |= old.as_deref() != node.as_ref();
        match (old.is_some_and(|old| old.usable), node.as_ref().is_some_and(|node| node.usable)) {
            (false, true) => self.note_return(&name, now),
            (true, false) => self.note_loss(&name, now),
            _ => {}
        }
        self.known.extend(node.map(|node| (name, Arc::new(node))));
    }

    fn note_return(&mut self, name: &NodeName, now: Time) {
        if let Some(losses) = self.losses.get(name)
            && losses.count > 1
            && now < losses.last + LOSSES_FORGOTTEN_AFTER
        {
            let wait = LONGEST_BACKOFF.min(1 << losses.count.min(16));
            self.backoff.insert(name.clone(), now + wait);
        }
    }

    fn note_loss(&mut self, name: &NodeName, now: Time) {
        self.backoff.remove(name);
        self.losses.retain(|_, losses| now < losses.last + LOSSES_FORGOTTEN_AFTER);
        let losses = self.losses.entry(name.clone()).or_default();
        *losses = Losses { count: losses.count.saturating_add(1), last: now };
    }
}
