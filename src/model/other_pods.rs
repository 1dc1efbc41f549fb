//! What the pods that laycan does not manage take from each node, and where booked pods run.

use std::collections::BTreeMap;

use super::{
    namespaces::Namespaces,
    pod::{PodInfo, Role},
    release_record::ReleaseRecord,
    uid::Uid,
};
use crate::engine::{Name, NodeName, Resources};

/// Sums of the bound pods that never passed the gate. Collect it from [`PodInfo`]s, or `add` them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OtherPods {
    /// By node, then by namespace, for the namespace decides whether they are node agents.
    daemons: BTreeMap<NodeName, BTreeMap<Name, Resources>>,
    unmanaged: BTreeMap<NodeName, Resources>,
    /// By Reservation. A planner goes by these until a dispatcher tells it more.
    booked: BTreeMap<Uid, BTreeMap<NodeName, Resources>>,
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
    /// Counts the pod, if it is bound and no borrower.
    pub fn add(&mut self, pod: &PodInfo) {
        let Some(node) = &pod.node else { return };
        let sum = match &pod.role {
            Role::Daemon => {
                let by_namespace = self.daemons.entry(node.clone()).or_default();
                by_namespace.entry(pod.id.namespace.clone()).or_default()
            }
            Role::Unmanaged { .. } => self.unmanaged.entry(node.clone()).or_default(),
            Role::Released(ReleaseRecord { reservation_uid: Some(uid), .. })
                if pod.deleted_by.is_none() =>
            {
                self.booked.entry(uid.clone()).or_default().entry(node.clone()).or_default()
            }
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

    /// What the pods that were released against `reservation` take from each node.
    pub fn of_reservation(&self, reservation: &Uid) -> Option<&BTreeMap<NodeName, Resources>> {
        self.booked.get(reservation)
    }

    pub fn has_same_unmanaged(&self, other: &Self) -> bool {
        self.unmanaged == other.unmanaged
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
