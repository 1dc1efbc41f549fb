//! The nodes of one root.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    engine::{Name, Node, NodeFilter, NodeName, NodePool, Resources},
    model::{NodeInfo, POD_SLOTS, SchedulingConstraints, calendar::PoolNode},
};

#[derive(Default)]
pub struct Pool {
    nodes: Arc<BTreeMap<NodeName, PoolNode>>,
    /// The different sizes of its nodes.
    sizes: BTreeSet<Resources>,
    named: Option<NamedNodes>,
}

/// The nodes of a root with `placement: Nodes`, in order of name.
struct NamedNodes {
    /// Each with the room that unmanaged pods leave.
    nodes: Arc<[Node]>,
    infos: Arc<[Arc<NodeInfo>]>,
}

impl Pool {
    /// `named` has the same nodes as the ledger knows them, under `placement: Nodes`.
    pub fn new(nodes: BTreeMap<NodeName, PoolNode>, named: Option<Vec<Node>>) -> Self {
        Self {
            sizes: nodes.values().map(|node| node.room.clone()).collect(),
            named: named.map(|named| NamedNodes {
                nodes: named.into(),
                infos: nodes.values().map(|node| node.info.clone()).collect(),
            }),
            nodes: Arc::new(nodes),
        }
    }

    pub const fn nodes(&self) -> &Arc<BTreeMap<NodeName, PoolNode>> {
        &self.nodes
    }

    pub const fn names_nodes(&self) -> bool {
        self.named.is_some()
    }

    /// Without pod slots, which are no resource that a queue could be given.
    pub fn total(&self) -> Resources {
        let amounts = self.nodes.values().flat_map(|node| node.room.iter());
        let amounts = amounts.filter(|(resource, _)| ***resource != *POD_SLOTS);
        amounts.map(|(resource, amount)| (resource.clone(), amount)).collect()
    }

    /// What `node` has when only its node agents run there.
    pub fn room_of(&self, node: &NodeName) -> Option<&Resources> {
        Some(&self.nodes.get(node)?.room)
    }

    pub fn has_node_for(&self, pod: &Resources) -> bool {
        self.sizes.iter().any(|size| pod.fits_in(size))
    }

    /// Under `placement: Nodes`, the nodes as requests with these constraints may use them.
    pub fn nodes_for(
        &self,
        constraints: &BTreeMap<Name, Arc<SchedulingConstraints>>,
    ) -> Option<NodePool> {
        let nodes = self.named.as_ref()?.nodes.clone();
        let selectors = constraints.iter().filter_map(|(request, constraints)| {
            Some((request.clone(), self.filter(constraints)?))
        });
        Some(NodePool { nodes, selectors: selectors.collect() })
    }

    /// Under `placement: Nodes`, admits the nodes that `constraints` allow.
    pub fn filter(&self, constraints: &Arc<SchedulingConstraints>) -> Option<NodeFilter> {
        let (infos, constraints) = (self.named.as_ref()?.infos.clone(), constraints.clone());
        Some(NodeFilter::new(move |node| constraints.allows(&infos[node.index])))
    }

    /// Whether it has any room, or any labels on a named node, that `old` did not.
    pub fn has_gained_on(&self, old: &Self) -> bool {
        let is_within_old = |(name, node): (&NodeName, &PoolNode)| {
            old.room_of(name).is_some_and(|room| node.room.fits_in(room))
        };
        let named_is_within_old = |(node, info): (&Node, &NodeInfo)| {
            old.named_node(&node.name).is_some_and(|(before, its)| {
                node.room.fits_in(&before.room) && info.labels == its.labels
            })
        };
        !(self.nodes.iter().all(is_within_old) && self.named_nodes().all(named_is_within_old))
    }

    /// Whether a booking could tell the two apart.
    pub fn differs_from(&self, old: &Self) -> bool {
        self.names_nodes() != old.names_nodes()
            || self.has_gained_on(old)
            || old.has_gained_on(self)
    }

    /// The named nodes of `old` that have gone, or whose room or labels have changed.
    pub fn changed_nodes(&self, old: &Self) -> Vec<NodeName> {
        let changed = old.named_nodes().filter(|(before, its)| {
            self.named_node(&before.name)
                .is_none_or(|(node, info)| node.room != before.room || info.labels != its.labels)
        });
        changed.map(|(node, _)| node.name.clone()).collect()
    }

    fn named_nodes(&self) -> impl Iterator<Item = (&Node, &NodeInfo)> {
        self.named.iter().flat_map(|all| all.nodes.iter().zip(all.infos.iter().map(Arc::as_ref)))
    }

    fn named_node(&self, name: &NodeName) -> Option<(&Node, &NodeInfo)> {
        let NamedNodes { nodes, infos } = self.named.as_ref()?;
        let index = nodes.binary_search_by(|node| node.name.cmp(name)).ok()?;
        Some((&nodes[index], &infos[index]))
    }
}
