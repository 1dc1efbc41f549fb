//! Devices of Dynamic Resource Allocation (DRA), and how they count as a resource of their node.
//!
//! A pod's cost has its claims under the name of their DeviceClass. Each root says which resource
//! that is, if any.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::resource::v1::{DeviceAttribute, ResourceSlice};

use crate::{
    api::Devices,
    engine::{Amount, Name, NodeName, Resources},
};

/// As Kubernetes itself spells a class as a resource.
const CLASS_PREFIX: &str = "deviceclass.resource.kubernetes.io/";

pub fn class_resource(class: &str) -> Name {
    format!("{CLASS_PREFIX}{class}").into()
}

pub fn is_class(resource: &str) -> bool {
    resource.starts_with(CLASS_PREFIX)
}

/// A class that `cost` has claims on, and that is none of `devices`.
pub(super) fn unlisted_class<'a>(cost: &'a Resources, devices: &[Devices]) -> Option<&'a str> {
    let mut classes = cost.iter().filter_map(|(name, _)| name.strip_prefix(CLASS_PREFIX));
    classes.find(|class| devices.iter().all(|it| it.device_class_name != *class))
}

/// `cost` in the resources of a root. A class that is none of its `devices` is left out.
pub fn count_claims(cost: &Resources, devices: &[Devices]) -> Resources {
    if !cost.iter().any(|(name, _)| is_class(name)) {
        return cost.clone();
    }
    let counted = cost.iter().filter_map(|(name, amount)| {
        let Some(class) = name.strip_prefix(CLASS_PREFIX) else {
            return Some((name.clone(), amount));
        };
        let mapped = devices.iter().find(|devices| devices.device_class_name == class)?;
        Some((mapped.resource.as_str().into(), amount))
    });
    counted.collect()
}

/// What laycan needs to know of a ResourceSlice.
#[derive(Clone, Debug, PartialEq)]
pub struct SliceInfo {
    pub name: Name,
    driver: String,
    pool: String,
    generation: i64,
    /// Only those that belong to one node, and that no taint keeps pods off.
    devices: Vec<Device>,
}

#[derive(Clone, Debug, PartialEq)]
struct Device {
    node: NodeName,
    attributes: BTreeMap<String, String>,
}

impl From<ResourceSlice> for SliceInfo {
    fn from(ResourceSlice { metadata, spec }: ResourceSlice) -> Self {
        let devices = spec.devices.into_iter().flatten().filter_map(|device| {
            let mut taints = device.taints.iter().flatten();
            if taints.any(|taint| ["NoSchedule", "NoExecute"].contains(&&*taint.effect)) {
                return None;
            }
            let attributes = device.attributes.into_iter().flatten();
            let attributes = attributes.filter_map(|(name, value)| {
                Some((unqualified(&name, &spec.driver).into(), text(value)?))
            });
            let node = device.node_name.as_deref().or(spec.node_name.as_deref())?.into();
            Some(Device { node, attributes: attributes.collect() })
        });
        Self {
            name: metadata.name.unwrap_or_default().into(),
            devices: devices.collect(),
            driver: spec.driver,
            pool: spec.pool.name,
            generation: spec.pool.generation,
        }
    }
}

/// A driver's own attributes may be named with its domain or without.
fn unqualified<'a>(attribute: &'a str, driver: &str) -> &'a str {
    attribute.strip_prefix(driver).and_then(|rest| rest.strip_prefix('/')).unwrap_or(attribute)
}

fn text(value: DeviceAttribute) -> Option<String> {
    let number = value.int.map(|it| it.to_string()).or(value.bool.map(|it| it.to_string()));
    value.string.or(value.version).or(number)
}

/// What each node has of the resources that `wanted` defines.
pub fn devices_by_node<'a>(
    slices: impl Iterator<Item = &'a SliceInfo> + Clone,
    wanted: &[Devices],
) -> HashMap<&'a NodeName, Resources> {
    let slices = slices.filter(|slice| wanted.iter().any(|it| it.driver == slice.driver));
    // While a driver replaces a pool's slices, both generations exist.
    let mut newest = HashMap::new();
    for slice in slices.clone() {
        let known = newest.entry((&slice.driver, &slice.pool)).or_insert(slice.generation);
        *known = slice.generation.max(*known);
    }
    let mut counts = HashMap::<&NodeName, BTreeMap<&str, Amount>>::new();
    for slice in slices.filter(|slice| newest[&(&slice.driver, &slice.pool)] == slice.generation) {
        for device in &slice.devices {
            let has = |(name, value): (&String, &String)| {
                device.attributes.get(unqualified(name, &slice.driver)) == Some(value)
            };
            // Classes may overlap, and a device counts only once.
            let first =
                wanted.iter().find(|it| it.driver == slice.driver && it.attributes.iter().all(has));
            if let Some(devices) = first {
                *counts.entry(&device.node).or_default().entry(&devices.resource).or_default() += 1;
            }
        }
    }
    counts.into_iter().map(|(node, counts)| (node, counts.into_iter().collect())).collect()
}
