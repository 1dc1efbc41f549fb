//! The patch that releases a pod. It lifts the gate, writes the release record and steers the pod,
//! all at once: node affinity can be narrowed only while a pod is gated.

use std::cell::LazyCell;

use k8s_openapi::api::core::v1::{
    NodeSelectorRequirement, NodeSelectorTerm, PreferredSchedulingTerm, Toleration,
};
use serde_json::{Value, json};

use super::{
    action::{ActionKind, PodAction},
    context::Context,
    decisions::Release,
    ids::{NodeIx, PodIx},
    snapshot::RootSnapshot,
};
use crate::{
    api::Selector,
    engine::{Span, Time},
    model::{
        HOSTNAME, NodeInfo, PodInfo, RELEASE_ANNOTATION, ReleaseRecord, Uid, is_empty_term,
        pool_toleration,
    },
};

/// Where a pod that is released should go.
#[derive(Default)]
pub(super) struct NodeChoice {
    /// The best first, which is where the pod is counted until it is bound.
    pub nodes: Vec<NodeIx>,
    /// Other nodes may look free to the scheduler, but are not.
    pub required: bool,
}

impl NodeChoice {
    pub fn only(node: NodeIx) -> Self {
        Self { nodes: vec![node], required: true }
    }

    pub const fn is_pinned(&self) -> bool {
        self.required && self.nodes.len() == 1
    }
}

/// A pod that is to be released.
pub(super) struct Admitted {
    pub pod: PodIx,
    pub choice: NodeChoice,
    pub gang: Option<Uid>,
}

/// What is added to a pod's node affinity.
#[derive(Default)]
struct Steering {
    labels: Vec<NodeSelectorRequirement>,
    fields: Vec<NodeSelectorRequirement>,
    preferred: Option<NodeSelectorTerm>,
}

pub(super) fn release_patches(cx: Context<'_>, pods: Vec<Admitted>) -> Vec<Release> {
    let root = cx.root;
    let excluded = LazyCell::new(|| {
        [hosts_of_other_roots(root), hosts_with_maintenance(root, root.now + 1)].concat()
    });
    let mut releases = Vec::new();
    for Admitted { pod: index, choice, gang } in pods {
        let pod = &root.pods[index];
        let path = root.path_of(index).iter().rev();
        let record = ReleaseRecord {
            queues: path.map(|queue| root.queues[*queue].name.clone()).collect(),
            reservation_uid: pod.reservation.cloned(),
            booked: cx.is_covered_at(index, root.now),
            node: choice.nodes.first().map(|node| root.nodes[*node].info.name.clone()),
            gang,
            at: pod.reservation.map(|_| root.now),
        };
        let steering = match choice.nodes.first() {
            Some(&best) if choice.required => to_nodes(root, best, &choice.nodes),
            _ => clear_of_maintenance(to_pool(root, &excluded), cx, index),
        };
        let patch = patch(pod.info, &record, &steering, &root.spec.tolerations);
        let kind = ActionKind::Release { patch, booked: record.booked };
        releases.push(Release {
            action: PodAction { pod: pod.info.id.clone(), kind },
            record,
            is_pinned: choice.is_pinned(),
        });
    }
    releases
}

fn to_pool(root: &RootSnapshot<'_>, excluded_hosts: &[String]) -> Steering {
    let mut labels = root.spec.selector.as_ref().map(Selector::for_nodes).unwrap_or_default();
    if !excluded_hosts.is_empty() {
        labels.push(requirement(HOSTNAME, "NotIn", excluded_hosts.to_vec()));
    }
    Steering { labels, ..Steering::default() }
}

fn to_nodes(root: &RootSnapshot<'_>, best: NodeIx, nodes: &[NodeIx]) -> Steering {
    let mut steering = to_pool(root, &[]);
    let best = requirement("metadata.name", "In", vec![root.nodes[best].info.name.to_string()]);
    // A field takes one value only, so a choice of nodes has to go by their labels.
    let hosts: Option<Vec<_>> = nodes.iter().map(|node| hostname(root.nodes[*node].info)).collect();
    match hosts {
        Some(hosts) if hosts.len() > 1 => {
            steering.labels.push(requirement(HOSTNAME, "In", hosts));
            steering.preferred =
                Some(NodeSelectorTerm { match_fields: Some(vec![best]), match_expressions: None });
        }
        _ => steering.fields.push(best),
    }
    steering
}

/// Only a preference, for the nodes that will stay may not be free yet.
fn clear_of_maintenance(mut steering: Steering, cx: Context<'_>, pod: PodIx) -> Steering {
    let hosts = cx.covered_until(pod).map(|end| hosts_with_maintenance(cx.root, end));
    steering.preferred = hosts.filter(|hosts| !hosts.is_empty()).map(|hosts| NodeSelectorTerm {
        match_expressions: Some(vec![requirement(HOSTNAME, "NotIn", hosts)]),
        match_fields: None,
    });
    steering
}

fn hosts_with_maintenance(root: &RootSnapshot<'_>, before: Time) -> Vec<String> {
    let nodes = root
        .spec
        .nodes
        .values()
        .filter(|node| node.has_maintenance_in(Span::new(root.now, before)));
    nodes.filter_map(|node| hostname(&node.info)).collect()
}

/// The hostnames of the nodes that this root selects but an older one has.
fn hosts_of_other_roots(root: &RootSnapshot<'_>) -> Vec<String> {
    let Some(selector) = &root.spec.selector else { return Vec::new() };
    let others = root.calendar.roots.iter().filter(|(name, _)| *name != root.name());
    others
        .flat_map(|(_, other)| other.nodes.values())
        .filter(|node| selector.matches(&node.info.labels))
        .filter_map(|node| hostname(&node.info))
        .collect()
}

fn patch(
    pod: &PodInfo,
    record: &ReleaseRecord,
    steering: &Steering,
    of_root: &[Toleration],
) -> Value {
    let constraints = pod.constraints.as_deref().cloned().unwrap_or_default();
    let mut patch = json!({
        "metadata": {
            "uid": pod.id.uid,
            "resourceVersion": pod.version.to_string(),
            "annotations": {RELEASE_ANNOTATION: json!(record).to_string()},
        },
        "spec": {"schedulingGates": null, "tolerations": with_pool_tolerations(constraints.tolerations, of_root)},
    });
    let mut affinity = Value::Null;
    if !(steering.labels.is_empty() && steering.fields.is_empty()) {
        let terms = narrow(constraints.required, steering);
        affinity["requiredDuringSchedulingIgnoredDuringExecution"] =
            json!({"nodeSelectorTerms": terms});
    }
    if let Some(preference) = steering.preferred.clone() {
        let mut preferred = constraints.preferred;
        preferred.push(PreferredSchedulingTerm { weight: 100, preference });
        affinity["preferredDuringSchedulingIgnoredDuringExecution"] = json!(preferred);
    }
    if !affinity.is_null() {
        patch["spec"]["affinity"] = json!({"nodeAffinity": affinity});
    }
    patch
}

/// The pod's own toleration of the taint may be for another value or effect than the pool's.
fn with_pool_tolerations(
    mut tolerations: Vec<Toleration>,
    of_root: &[Toleration],
) -> Vec<Toleration> {
    for more in [pool_toleration()].iter().chain(of_root) {
        if !tolerations.contains(more) {
            tolerations.push(more.clone());
        }
    }
    tolerations
}

/// A node must match only one term, so the steering goes into each.
fn narrow(mut terms: Vec<NodeSelectorTerm>, steering: &Steering) -> Vec<NodeSelectorTerm> {
    let steer = |term: &mut NodeSelectorTerm| {
        append(&mut term.match_expressions, &steering.labels);
        append(&mut term.match_fields, &steering.fields);
    };
    if terms.is_empty() {
        let mut term = NodeSelectorTerm::default();
        steer(&mut term);
        return vec![term];
    }
    for term in terms.iter_mut().filter(|term| !is_empty_term(term)) {
        steer(term);
    }
    terms
}

fn append(list: &mut Option<Vec<NodeSelectorRequirement>>, more: &[NodeSelectorRequirement]) {
    if !more.is_empty() {
        list.get_or_insert_default().extend_from_slice(more);
    }
}

fn requirement(key: &str, operator: &str, values: Vec<String>) -> NodeSelectorRequirement {
    NodeSelectorRequirement { key: key.into(), operator: operator.into(), values: Some(values) }
}

fn hostname(node: &NodeInfo) -> Option<String> {
    node.labels.get(HOSTNAME).cloned()
}
