//! What may keep two pods off one node although it has room for both.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use k8s_openapi::api::core::v1::{Pod, PodAffinityTerm};
use kube::ResourceExt;
use serde_json::json;

use super::node::HOSTNAME;
use crate::api::Selector;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conflicts {
    /// No two pods with the same key share a node. It stands for the pod's first host port, or else
    /// for an anti-affinity to its own kind.
    pub key: Option<u64>,
    /// It has a host port, a required anti-affinity or a spread constraint, so any pod may be in its way.
    pub are_possible: bool,
}

impl Conflicts {
    pub fn of(pod: &Pod) -> Self {
        let Some(spec) = &pod.spec else { return Self::default() };
        let mut ports = spec.containers.iter().flat_map(|container| &container.ports).flatten();
        let port = ports.find_map(|it| {
            Some(json!([it.host_port.filter(|port| *port > 0)?, it.protocol, it.host_ip]))
        });
        let anti_affinity = spec.affinity.iter().flat_map(|all| &all.pod_anti_affinity);
        let terms: Vec<_> = anti_affinity
            .flat_map(|it| &it.required_during_scheduling_ignored_during_execution)
            .flatten()
            .collect();
        let own_kind = || {
            terms
                .iter()
                .find(|term| is_against_own_kind(term, pod))
                .map(|term| json!([pod.namespace(), term]))
        };
        let is_spread = spec
            .topology_spread_constraints
            .iter()
            .flatten()
            .any(|it| it.when_unsatisfiable == "DoNotSchedule");
        Self {
            are_possible: port.is_some() || !terms.is_empty() || is_spread,
            key: port
                .or_else(own_kind)
                .map(|it| BuildHasherDefault::<DefaultHasher>::new().hash_one(it.to_string())),
        }
    }
}

fn is_against_own_kind(term: &PodAffinityTerm, pod: &Pod) -> bool {
    let selector = Selector::parse("", term.label_selector.as_ref()).ok().flatten();
    term.topology_key == HOSTNAME
        && term.namespaces.is_none()
        && term.namespace_selector.is_none()
        && selector.is_some_and(|it| it.matches(pod.labels()))
}
