//! What a ResourceQuota leaves for more pods.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceQuota;

use super::{claims::object_key, pod_cost::POD_SLOTS};
use crate::engine::{Amount, Name, Resources, Rounding, Unit};

#[derive(Debug, PartialEq)]
pub struct QuotaInfo {
    name: Name,
    left: Vec<(Name, Amount)>,
}

impl From<ResourceQuota> for QuotaInfo {
    fn from(quota: ResourceQuota) -> Self {
        // Whether a pod that does not exist would be in its scope cannot be told.
        let has_scope =
            quota.spec.is_some_and(|it| it.scopes.is_some() || it.scope_selector.is_some());
        let status = quota.status.filter(|_| !has_scope).unwrap_or_default();
        let left = status.hard.iter().flatten().filter_map(|(key, hard)| {
            // A limit is never below its request.
            let prefixes = ["requests.", "limits.", "count/"];
            let resource = prefixes.iter().find_map(|it| key.strip_prefix(it)).unwrap_or(key);
            let amount = |text: &str| Unit::of(resource).parse(text, Rounding::Down).ok();
            let used = amount(&status.used.as_ref()?.get(key)?.0)?;
            Some((resource.into(), amount(&hard.0)?.saturating_sub(used).max(0)))
        });
        Self { left: left.collect(), name: quota.metadata.name.unwrap_or_default().into() }
    }
}

/// Each by its [`object_key`].
#[derive(Debug, Default)]
pub struct Quotas(pub BTreeMap<Name, QuotaInfo>);

impl Quotas {
    pub fn has_any_in(&self, namespace: &str) -> bool {
        self.of(namespace).next().is_some()
    }

    /// A quota that leaves too little for one more such pod, and of which resource.
    pub fn short_of(&self, namespace: &str, pod: &Resources) -> Option<(&Name, &Name)> {
        let need = |resource: &str| if resource == POD_SLOTS { 1 } else { pod.get(resource) };
        self.of(namespace).find_map(|quota| {
            let (resource, _) =
                quota.left.iter().find(|(resource, left)| need(resource) > *left)?;
            Some((&quota.name, resource))
        })
    }

    fn of(&self, namespace: &str) -> impl Iterator<Item = &QuotaInfo> + use<'_> {
        let prefix = object_key(namespace, "");
        let own =
            self.0.range(prefix.clone()..).take_while(move |(key, _)| key.starts_with(&*prefix));
        own.map(|(_, quota)| quota)
    }
}
