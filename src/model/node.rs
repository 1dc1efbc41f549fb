//! What laycan needs to know of a Node.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::Node;

use crate::engine::{Name, Resources, Rounding, Unit};

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeInfo {
    pub name: Name,
    pub labels: Arc<Labels>,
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
        let cordoned = node.spec.and_then(|spec| spec.unschedulable).unwrap_or(false);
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
            allocatable: amounts.collect(),
            usable: ready && !cordoned,
        }
    }
}
