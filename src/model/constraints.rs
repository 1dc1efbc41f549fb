//! Where a pod may go: the one rule for the pods that exist and for those that are only booked.

use k8s_openapi::api::core::v1::{
    NodeSelectorRequirement, NodeSelectorTerm, PodSpec, PreferredSchedulingTerm, Taint, Toleration,
};

use super::node::{Labels, NodeInfo};
use crate::api::Request;

/// What a pod asks of its node, besides room.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SchedulingConstraints {
    pub node_selector: Labels,
    /// Its required node affinity. If there are any terms, a node must match one.
    pub required: Vec<NodeSelectorTerm>,
    pub preferred: Vec<PreferredSchedulingTerm>,
    pub tolerations: Vec<Toleration>,
}

impl SchedulingConstraints {
    pub fn for_pod(spec: PodSpec) -> Self {
        let affinity = spec.affinity.and_then(|all| all.node_affinity).unwrap_or_default();
        let required = affinity.required_during_scheduling_ignored_during_execution;
        let preferred = affinity.preferred_during_scheduling_ignored_during_execution;
        Self {
            node_selector: spec.node_selector.unwrap_or_default(),
            required: required.map(|required| required.node_selector_terms).unwrap_or_default(),
            preferred: preferred.unwrap_or_default(),
            tolerations: spec.tolerations.unwrap_or_default(),
        }
    }

    /// For the pods of a Reservation's request. It states no tolerations, so taints do not count.
    pub fn for_request(request: &Request) -> Self {
        let every_taint = Toleration { operator: Some("Exists".into()), ..Toleration::default() };
        Self {
            node_selector: request.node_selector.clone(),
            required: request.node_selector_terms.clone(),
            preferred: Vec::new(),
            tolerations: vec![every_taint],
        }
    }

    /// Whether the selector, the required affinity and the tolerations all allow the node.
    pub fn allows(&self, node: &NodeInfo) -> bool {
        let is_tolerated =
            |taint| self.tolerations.iter().any(|toleration| tolerates(toleration, taint));
        self.node_selector.iter().all(|(key, value)| node.labels.get(key) == Some(value))
            && (self.required.is_empty() || self.required.iter().any(|term| matches(term, node)))
            && node.taints.iter().all(is_tolerated)
    }
}

/// Kubernetes takes such a term to match no node, and lets nothing be added to it.
pub(crate) fn is_empty_term(term: &NodeSelectorTerm) -> bool {
    term.match_expressions.iter().chain(&term.match_fields).all(Vec::is_empty)
}

fn matches(term: &NodeSelectorTerm, node: &NodeInfo) -> bool {
    let label = |key: &str| node.labels.get(key).map(String::as_str);
    !is_empty_term(term)
        && term.match_expressions.iter().flatten().all(|one| meets(one, label(&one.key)))
        // The only field that a term may name is `metadata.name`.
        && term.match_fields.iter().flatten().all(|one| meets(one, Some(&node.name)))
}

fn meets(requirement: &NodeSelectorRequirement, value: Option<&str>) -> bool {
    let values = requirement.values.as_deref().unwrap_or_default();
    let listed = values.iter().any(|listed| Some(&**listed) == value);
    let numbers = || Some((value?.parse::<i64>().ok()?, values.first()?.parse().ok()?));
    match requirement.operator.as_str() {
        "In" => listed,
        "NotIn" => !listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => numbers().is_some_and(|(label, bound)| label > bound),
        "Lt" => numbers().is_some_and(|(label, bound)| label < bound),
        _ => false,
    }
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    fn text(field: &Option<String>) -> &str {
        field.as_deref().unwrap_or_default()
    }
    ["", &*taint.effect].contains(&text(&toleration.effect))
        && ["", &*taint.key].contains(&text(&toleration.key))
        && (text(&toleration.operator) == "Exists" || text(&toleration.value) == text(&taint.value))
}
