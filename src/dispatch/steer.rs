//! The patch that releases a pod. It lifts the gate, stamps the pod and steers it, all at once:
//! node affinity can be narrowed only while a pod is gated.

use k8s_openapi::api::core::v1::{
    NodeSelectorRequirement, NodeSelectorTerm, PreferredSchedulingTerm, Toleration,
};
use serde_json::{Value, json};

use super::{
    Rulings,
    lend::Berth,
    scene::{Pod, Scene},
};
use crate::{
    engine::Name,
    model::{
        NodeInfo, POOL_TAINT, RELEASE_ANNOTATION, ReleaseRecord, SchedulingConstraints,
        is_empty_term,
    },
};

const HOSTNAME: &str = "kubernetes.io/hostname";

fn requirement(key: &str, operator: &str, values: Vec<String>) -> NodeSelectorRequirement {
    NodeSelectorRequirement { key: key.into(), operator: operator.into(), values: Some(values) }
}

/// A field takes one value only.
fn named(node: &Name) -> Vec<NodeSelectorRequirement> {
    vec![requirement("metadata.name", "In", vec![node.to_string()])]
}

fn hostname(node: &NodeInfo) -> Option<String> {
    node.labels.get(HOSTNAME).cloned()
}

fn append(list: &mut Option<Vec<NodeSelectorRequirement>>, more: &[NodeSelectorRequirement]) {
    if !more.is_empty() {
        list.get_or_insert_default().extend_from_slice(more);
    }
}

impl Scene<'_> {
    pub fn release(&self, pod: &Pod<'_>, berth: &Berth, rulings: &mut Rulings) {
        let line = self.queues[pod.queue].line.iter().rev();
        let stamp = ReleaseRecord {
            queues: line.map(|queue| self.queues[*queue].level.name.clone()).collect(),
            reservation_uid: pod.reservation.clone(),
            booked: pod.shelter.contains(self.now),
            node: berth.nodes.first().map(|node| self.nodes[*node].name.clone()),
        };
        let patch = self.patch(pod, berth, &stamp);
        rulings.releases.push((pod.uid(), stamp, patch));
    }

    fn patch(&self, pod: &Pod<'_>, berth: &Berth, stamp: &ReleaseRecord) -> Value {
        let facts = &pod.tracked.facts;
        let mut constraints = facts.constraints.as_deref().cloned().unwrap_or_default();
        if !constraints.tolerations.iter().any(|t| t.key.as_deref() == Some(POOL_TAINT)) {
            constraints.tolerations.push(Toleration {
                key: Some(POOL_TAINT.into()),
                operator: Some("Exists".into()),
                ..Toleration::default()
            });
        }
        let mut patch = json!({
            "metadata": {
                "uid": facts.id.uid,
                "resourceVersion": facts.version.to_string(),
                "annotations": {RELEASE_ANNOTATION: json!(stamp).to_string()},
            },
            "spec": {"schedulingGates": null, "tolerations": constraints.tolerations},
        });
        let (labels, fields) = self.confinement(berth);
        if labels.is_empty() && fields.is_empty() {
            return patch;
        }
        let is_free = constraints.required.is_empty();
        if is_free {
            constraints.required.push(NodeSelectorTerm::default());
        }
        for term in constraints.required.iter_mut().filter(|term| is_free || !is_empty_term(term)) {
            append(&mut term.match_expressions, &labels);
            append(&mut term.match_fields, &fields);
        }
        let mut affinity = json!({
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": constraints.required},
        });
        if let Some(best) = stamp.node.as_ref().filter(|_| berth.binding && fields.is_empty()) {
            let preference =
                NodeSelectorTerm { match_fields: Some(named(best)), ..Default::default() };
            constraints.preferred.push(PreferredSchedulingTerm { weight: 100, preference });
            affinity["preferredDuringSchedulingIgnoredDuringExecution"] =
                json!(constraints.preferred);
        }
        patch["spec"]["affinity"] = json!({"nodeAffinity": affinity});
        patch
    }

    /// What the node's labels and its fields must meet.
    fn confinement(
        &self,
        berth: &Berth,
    ) -> (Vec<NodeSelectorRequirement>, Vec<NodeSelectorRequirement>) {
        let mut labels = self.root.selector.clone().unwrap_or_default();
        let Some(best) = berth.nodes.first().filter(|_| berth.binding) else {
            let ceded = self.ceded.get_or_init(|| self.ceded_hostnames());
            if !ceded.is_empty() {
                labels.push(requirement(HOSTNAME, "NotIn", ceded.clone()));
            }
            return (labels, Vec::new());
        };
        let hostnames = berth.nodes.iter().map(|node| hostname(self.nodes[*node].traits));
        match hostnames.collect::<Option<Vec<_>>>().filter(|all| all.len() > 1) {
            Some(hostnames) => {
                labels.push(requirement(HOSTNAME, "In", hostnames));
                (labels, Vec::new())
            }
            None => (labels, named(self.nodes[*best].name)),
        }
    }

    /// Of the nodes that this root selects but an older one has.
    fn ceded_hostnames(&self) -> Vec<String> {
        let Some(selector) = &self.root.selector else {
            return Vec::new();
        };
        let nodes = self.outlook.roots.values().flat_map(|root| root.nodes.iter());
        let others = nodes.filter(|(name, _)| self.node(name).is_none());
        let others = others.map(|(_, node)| &*node.info);
        let selector = SchedulingConstraints::for_requirements(selector.clone());
        others.filter(|node| selector.allows(node)).filter_map(hostname).collect()
    }
}
