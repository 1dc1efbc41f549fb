//! What laycan needs to know of a Node.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::{Node, Taint, Toleration};

use crate::engine::{NodeName, Resources, Rounding, Unit};

pub type Labels = BTreeMap<String, String>;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
/// The taint that released pods tolerate.
pub const POOL_TAINT: &str = "laycan.dev/pool";

pub fn pool_toleration() -> Toleration {
    Toleration {
        key: Some(POOL_TAINT.into()),
        operator: Some("Exists".into()),
        ..Toleration::default()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeInfo {
    pub name: NodeName,
    pub labels: Arc<Labels>,
    /// Those that keep a released pod off unless it tolerates them itself.
    pub taints: Vec<Taint>,
    /// With `pods`, the number of pods that it can hold.
    pub allocatable: Resources,
    pub is_ready: bool,
    /// It is `Ready`, and neither cordoned nor tainted to the same effect.
    pub usable: bool,
}

impl NodeInfo {
    /// `None` if it lacks one of the labels.
    pub fn values_of(&self, labels: &[String]) -> Option<Vec<&String>> {
        labels.iter().map(|key| self.labels.get(key)).collect()
    }
}

impl From<Node> for NodeInfo {
    fn from(node: Node) -> Self {
        let status = node.status.unwrap_or_default();
        let conditions = status.conditions.unwrap_or_default();
        let ready = conditions.iter().any(|c| c.type_ == "Ready" && c.status == "True");
        let spec = node.spec.unwrap_or_default();
        let taints = spec.taints.into_iter().flatten().filter(keeps_pods_off);
        let taints = taints.map(|taint| Taint { time_added: None, ..taint });
        let (cordons, taints): (Vec<_>, Vec<_>) = taints.partition(is_a_cordon);
        let cordoned = spec.unschedulable == Some(true) || !cordons.is_empty();
        // The API server defaults allocatable to capacity; a file may not have.
        let quantities = status.allocatable.or(status.capacity).unwrap_or_default();
        // An amount that cannot be read is one that cannot be promised.
        let amounts = quantities.into_iter().filter_map(|(name, quantity)| {
            let amount = Unit::of(&name).parse(&quantity.0, Rounding::Down).ok()?;
            (amount > 0).then_some((name, amount))
        });
        Self {
            name: node.metadata.name.unwrap_or_default().into(),
            labels: node.metadata.labels.unwrap_or_default().into(),
            taints,
            allocatable: amounts.collect(),
            is_ready: ready,
            usable: ready && !cordoned,
        }
    }
}

/// These two only follow the condition `Ready`, a moment later.
const READINESS_TAINTS: [&str; 2] =
    ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
/// Of Kubernetes' own conditions, and of those who are about to remove a node.
const CORDON_PREFIXES: [&str; 6] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "cloud.google.com/impending-node-termination",
];

fn keeps_pods_off(taint: &Taint) -> bool {
    taint.effect != "PreferNoSchedule"
        && taint.key != POOL_TAINT
        && !READINESS_TAINTS.contains(&&*taint.key)
}

fn is_a_cordon(taint: &Taint) -> bool {
    CORDON_PREFIXES.iter().any(|prefix| taint.key.starts_with(prefix))
}
