//! The parts of a root's spec that are about its nodes.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Timestamp, limits};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(
    validation = Rule::new("self.start < self.end").message("end must be after start"),
    validation = Rule::new("has(self.nodeNames) != has(self.nodeSelector)")
        .message("exactly one of nodeNames and nodeSelector is needed")
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Maintenance {
    /// Unique within the queue.
    #[schemars(length(min = 1, max = limits::NAME))]
    pub name: String,

    /// The nodes, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = limits::MAINTENANCE_NODES))]
    pub node_names: Vec<String>,

    /// The nodes, by their labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<LabelSelector>,

    /// From then on they hold nothing.
    pub start: Timestamp,

    /// When they are back.
    pub end: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Devices {
    /// The name under which they are booked, such as nvidia.com/gpu.
    #[schemars(length(min = 1, max = 317))]
    pub resource: String,

    /// A pod's claims on this DeviceClass count as that resource.
    #[schemars(length(min = 1, max = 253))]
    pub device_class_name: String,

    /// The driver whose ResourceSlices list them, such as gpu.nvidia.com.
    #[schemars(length(min = 1, max = limits::NAME))]
    pub driver: String,

    /// Only the devices that have these attribute values, such as `type: gpu`. Write a number or a
    /// boolean in quotes. They should pick the same devices as the class's selectors do.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 16))]
    pub attributes: BTreeMap<String, String>,
}
