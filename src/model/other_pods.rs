//! What the pods that laycan does not manage take from each node.

use std::collections::BTreeMap;

use super::{
    namespaces::Namespaces,
    pod::{PodInfo, Role},
};
use crate::engine::{Name, NodeName, Resources};

/// Sums of the bound pods that never passed the gate. Collect it from [`PodInfo`]s, or `add` them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OtherPods {
    /// By node, then by namespace, for the namespace decides whether they are node agents.
    daemons: BTreeMap<NodeName, BTreeMap<Name, Resources>>,
    unmanaged: BTreeMap<NodeName, Resources>,
}

/// What other pods take from one node, their pod slots included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TakenFromNode {
    /// By node agents. It is no part of the pool.
    pub agents: Resources,
    /// By all the rest. It is in the way of bookings, but never a reason to revoke one.
    pub unmanaged: Resources,
}

impl OtherPods {
    /// Counts the pod, unless it is laycan's or is not bound.
    pub fn add(&mut self, pod: &PodInfo) {
        let Some(node) = &pod.node else { return };
        let sum = match pod.role {
            Role::Daemon => {
                let by_namespace = self.daemons.entry(node.clone()).or_default();
                by_namespace.entry(pod.id.namespace.clone()).or_default()
            }
            Role::Unmanaged { .. } => self.unmanaged.entry(node.clone()).or_default(),
            Role::Gated { .. } | Role::Released(_) => return,
        };
        add_to(sum, &pod.cost);
    }

    pub fn taken_from(&self, node: &NodeName, namespaces: &Namespaces) -> TakenFromNode {
        let mut taken = TakenFromNode::default();
        if let Some(unmanaged) = self.unmanaged.get(node) {
            taken.unmanaged = unmanaged.clone();
        }
        for (namespace, cost) in self.daemons.get(node).into_iter().flatten() {
            if namespaces.runs_node_agents(namespace) {
                add_to(&mut taken.agents, cost);
            } else {
                add_to(&mut taken.unmanaged, cost);
            }
        }
        taken
    }

    /// If so, node agents take the same from every node in both.
    pub fn has_same_daemons(&self, other: &Self) -> bool {
        self.daemons == other.daemons
    }
}

impl<'a> FromIterator<&'a PodInfo> for OtherPods {
    fn from_iter<I: IntoIterator<Item = &'a PodInfo>>(pods: I) -> Self {
        let mut sums = Self::default();
        for pod in pods {
            sums.add(pod);
        }
        sums
    }
}

fn add_to(sum: &mut Resources, cost: &Resources) {
    *sum = [&*sum, cost].into_iter().sum();
}
