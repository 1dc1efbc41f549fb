//! What a pod needs by way of other objects: devices through ResourceClaims, and volumes.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::{
    core::v1::{NodeSelectorTerm, PersistentVolume, PersistentVolumeClaim, Pod},
    resource::v1::{ResourceClaim, ResourceClaimSpec, ResourceClaimTemplate},
};

use super::{
    constraints::SchedulingConstraints,
    devices::{class_resource, is_class, unlisted_class},
};
use crate::{
    api::Devices,
    engine::{Name, Resources},
};

/// The objects that one pod, or one template, names.
#[derive(Clone, Debug, PartialEq)]
pub struct PodClaims {
    devices: Vec<ClaimRef>,
    volumes: Vec<String>,
    /// Why the first claim that cannot be counted cannot.
    uncountable: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
struct ClaimRef {
    claim: Option<String>,
    template: Option<String>,
}

impl PodClaims {
    /// `None` if it names none.
    pub fn of(pod: &Pod) -> Option<Box<Self>> {
        let spec = pod.spec.as_ref()?;
        let made =
            || pod.status.iter().flat_map(|status| &status.resource_claim_statuses).flatten();
        let devices = spec.resource_claims.iter().flatten().map(|claim| ClaimRef {
            claim: (claim.resource_claim_name.clone())
                .or_else(|| made().find(|it| it.name == claim.name)?.resource_claim_name.clone()),
            template: claim.resource_claim_template_name.clone(),
        });
        let volumes = spec.volumes.iter().flatten();
        let volumes =
            volumes.filter_map(|it| Some(it.persistent_volume_claim.as_ref()?.claim_name.clone()));
        let claims =
            Self { devices: devices.collect(), volumes: volumes.collect(), uncountable: None };
        (!claims.devices.is_empty() || !claims.volumes.is_empty()).then(|| Box::new(claims))
    }

    /// Why a root that has these `devices` cannot count it. `cost` is that of its pod.
    pub fn why_uncountable(&self, cost: &Resources, devices: &[Devices]) -> Option<String> {
        self.uncountable.clone().or_else(|| {
            let class = unlisted_class(cost, devices)?;
            Some(format!(
                "its DeviceClass {class:?} is not among the `devices` of its pool's Queue"
            ))
        })
    }
}

/// What one ResourceClaim, or one template of them, asks for.
#[derive(Debug, Default, PartialEq)]
pub struct DeviceRequests {
    /// By class.
    counts: Resources,
    uncountable: Option<String>,
}

impl From<ResourceClaimTemplate> for DeviceRequests {
    fn from(template: ResourceClaimTemplate) -> Self {
        Self::asked(&template.spec.unwrap_or_default().spec.unwrap_or_default())
    }
}

impl From<ResourceClaim> for DeviceRequests {
    fn from(claim: ResourceClaim) -> Self {
        let spec = claim.spec.unwrap_or_default();
        let allocation = claim.status.and_then(|status| status.allocation?.devices?.results);
        let Some(results) = allocation else { return Self::asked(&spec) };
        let mut classes = BTreeMap::new();
        for request in spec.devices.iter().flat_map(|it| &it.requests).flatten() {
            classes.extend(
                request.exactly.iter().map(|it| (request.name.clone(), &it.device_class_name)),
            );
            for option in request.first_available.iter().flatten() {
                classes
                    .insert(format!("{}/{}", request.name, option.name), &option.device_class_name);
            }
        }
        let taken = results.iter().filter(|result| result.admin_access != Some(true));
        let taken =
            taken.filter_map(|result| Some((class_resource(classes.get(&result.request)?), 1)));
        Self { counts: taken.collect(), uncountable: None }
    }
}

impl DeviceRequests {
    fn asked(spec: &ResourceClaimSpec) -> Self {
        let (mut counts, mut uncountable) = (Vec::new(), None);
        for request in spec.devices.iter().flat_map(|it| &it.requests).flatten() {
            let mut refuse = |what: &str| {
                uncountable = Some(format!(
                    "its device request {:?} uses {what}, and not an exact count",
                    request.name
                ));
            };
            if request.first_available.is_some() {
                refuse("firstAvailable");
            }
            // Admin access takes nothing from other pods.
            let Some(exactly) = request.exactly.as_ref().filter(|it| it.admin_access != Some(true))
            else {
                continue;
            };
            match exactly.allocation_mode.as_deref() {
                None | Some("" | "ExactCount") => {
                    counts.push((
                        class_resource(&exactly.device_class_name),
                        exactly.count.unwrap_or(1),
                    ));
                }
                Some(mode) => refuse(&format!("allocationMode {mode}")),
            }
        }
        Self { counts: counts.into_iter().collect(), uncountable }
    }
}

/// The volume that a PersistentVolumeClaim is bound to.
#[derive(Debug, PartialEq)]
pub struct BoundVolume(Option<String>);

impl From<PersistentVolumeClaim> for BoundVolume {
    fn from(claim: PersistentVolumeClaim) -> Self {
        Self(claim.spec.and_then(|spec| spec.volume_name))
    }
}

/// The nodes that can reach a PersistentVolume. With no terms, all can.
#[derive(Debug, PartialEq)]
pub struct VolumeNodes(Vec<NodeSelectorTerm>);

impl From<PersistentVolume> for VolumeNodes {
    fn from(volume: PersistentVolume) -> Self {
        let required = volume.spec.and_then(|spec| spec.node_affinity?.required);
        Self(required.map(|it| it.node_selector_terms).unwrap_or_default())
    }
}

/// How the tables here know an object. One that is in no namespace has the empty one.
pub fn object_key(namespace: &str, name: &str) -> Name {
    format!("{namespace}/{name}").into()
}

/// The objects that pods may name, each by its [`object_key`].
#[derive(Debug, Default)]
pub struct ClaimTable {
    pub claims: BTreeMap<Name, DeviceRequests>,
    pub templates: BTreeMap<Name, DeviceRequests>,
    pub volume_claims: BTreeMap<Name, BoundVolume>,
    pub volumes: BTreeMap<Name, VolumeNodes>,
}

impl ClaimTable {
    /// Brings the devices in a pod's `cost`, and the volumes in its `constraints`, up to date.
    pub fn resolve(
        &self,
        namespace: &str,
        claims: &mut PodClaims,
        cost: &mut Resources,
        constraints: Option<&mut Arc<SchedulingConstraints>>,
    ) {
        let key = |name: &String| object_key(namespace, name);
        let own = cost.iter().filter(|(name, _)| !is_class(name));
        let mut all: Resources = own.map(|(name, amount)| (name.clone(), amount)).collect();
        claims.uncountable = None;
        for ClaimRef { claim, template } in &claims.devices {
            let made = claim.as_ref().and_then(|name| self.claims.get(&key(name)));
            if let Some(found) = made.or_else(|| self.templates.get(&key(template.as_ref()?))) {
                all = [&all, &found.counts].into_iter().sum();
                claims.uncountable =
                    claims.uncountable.take().or_else(|| found.uncountable.clone());
                continue;
            }
            let why = match template {
                Some(name) => format!("there is no ResourceClaimTemplate named {name:?}"),
                None => format!(
                    "there is no ResourceClaim named {:?}",
                    claim.as_deref().unwrap_or_default()
                ),
            };
            claims.uncountable.get_or_insert(why);
        }
        *cost = all;

        let volumes = claims.volumes.iter().filter_map(|name| {
            let volume = self.volume_claims.get(&key(name))?.0.as_ref()?;
            Some(self.volumes.get(&object_key("", volume))?.0.clone())
                .filter(|terms| !terms.is_empty())
        });
        let volumes: Vec<_> = volumes.collect();
        if let Some(constraints) = constraints.filter(|it| it.volumes != volumes) {
            Arc::make_mut(constraints).volumes = volumes;
        }
    }
}
