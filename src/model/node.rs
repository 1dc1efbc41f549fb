//! What laycan needs to know of a Node.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::{Node, Taint};

use crate::engine::{NodeName, Resources, Rounding, Unit};

pub type Labels = BTreeMap<String, String>;

/// The taint that released pods tolerate.
pub const POOL_TAINT: &str = "laycan.dev/pool";

#[derive(Clone, Debug, PartialEq)]
pub struct NodeInfo {
    pub name: NodeName,
    pub labels: Arc<Labels>,
    /// Those that keep a released pod off unless it tolerates them itself.
    pub taints: Vec<Taint>,
    /// With `pods`, the number of pods that it can hold.
    pub allocatable: Resources,
    /// It is `Ready`, and not cordoned.
    pub usable: bool,
}

impl From<Node> for NodeInfo {
    fn from(node: Node) -> Self {
        let status = node.status.unwrap_or_default();
        let conditions = status.conditions.unwrap_or_default();
        let ready = conditions.iter().any(|c| c.type_ == "Ready" && c.status == "True");
        let spec = node.spec.unwrap_or_default();
        let cordoned = spec.unschedulable.unwrap_or(false);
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
            taints: spec.taints.into_iter().flatten().filter(keeps_pods_off).collect(),
            allocatable: amounts.collect(),
            usable: ready && !cordoned,
        }
    }
}

/// Kubernetes' own taints come and go with the node's conditions, and the scheduler waits them out.
fn keeps_pods_off(taint: &Taint) -> bool {
    taint.effect != "PreferNoSchedule"
        && taint.key != POOL_TAINT
        && !taint.key.starts_with("node.kubernetes.io/")
}
