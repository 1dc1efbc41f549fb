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
    /// For each of its volumes that only some nodes can reach, the terms of which one must match.
    pub volumes: Vec<Vec<NodeSelectorTerm>>,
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
            volumes: Vec::new(),
        }
    }

    /// For the pods of a Reservation's request.
    pub fn for_request(request: &Request) -> Self {
        Self {
            node_selector: request.node_selector.clone(),
            required: request.node_selector_terms.clone(),
            tolerations: request.tolerations.clone(),
            ..Self::default()
        }
    }

    pub fn allows(&self, node: &NodeInfo) -> bool {
        self.selects(node) && tolerate_all(&self.tolerations, &node.taints)
    }

    /// Whatever its taints.
    pub fn selects(&self, node: &NodeInfo) -> bool {
        let any_matches =
            |terms: &Vec<_>| terms.is_empty() || terms.iter().any(|term| matches(term, node));
        self.node_selector.iter().all(|(key, value)| node.labels.get(key) == Some(value))
            && any_matches(&self.required)
            && self.volumes.iter().all(any_matches)
    }

    /// Terms that a node matches if it suits both the affinity and the volumes, unless that takes
    /// more than `most`.
    pub fn required_with_volumes(&self, most: usize) -> Option<Vec<NodeSelectorTerm>> {
        let join = |a: &Option<Vec<_>>, b: &Option<Vec<_>>| {
            Some(a.iter().chain(b).flatten().cloned().collect::<Vec<_>>())
                .filter(|all| !all.is_empty())
        };
        let both = |a: &NodeSelectorTerm, b: &NodeSelectorTerm| NodeSelectorTerm {
            match_expressions: join(&a.match_expressions, &b.match_expressions),
            match_fields: join(&a.match_fields, &b.match_fields),
        };
        self.volumes.iter().try_fold(self.required.clone(), |terms, volume| {
            let all: Vec<_> = if terms.is_empty() {
                volume.clone()
            } else {
                terms.iter().flat_map(|term| volume.iter().map(|own| both(term, own))).collect()
            };
            (all.len() <= most).then_some(all)
        })
    }

    /// Whether each of `terms` implies all the requirements of some term of the required affinity. No terms
    /// stand for every node.
    pub fn has_affinity_implied_by(&self, terms: &[NodeSelectorTerm]) -> bool {
        let has_all = |all: &Option<Vec<NodeSelectorRequirement>>, own: &Option<Vec<_>>| {
            own.iter().flatten().all(|wanted| all.iter().flatten().any(|it| implies(it, wanted)))
        };
        let implies_one = |term: &NodeSelectorTerm| {
            self.required.iter().any(|own| {
                has_all(&term.match_expressions, &own.match_expressions)
                    && has_all(&term.match_fields, &own.match_fields)
            })
        };
        self.required.is_empty() || (!terms.is_empty() && terms.iter().all(implies_one))
    }

    /// Whether one of its tolerations matches every taint that `other` does.
    pub fn tolerates_all_of(&self, other: &Toleration) -> bool {
        let has_any_value = |it: &Toleration| text(&it.operator) == "Exists";
        self.tolerations.iter().any(|own| {
            ["", text(&other.effect)].contains(&text(&own.effect))
                && ["", text(&other.key)].contains(&text(&own.key))
                && (has_any_value(own)
                    || (!has_any_value(other) && text(&own.value) == text(&other.value)))
        })
    }

    /// As they were before the pod was pinned to `node`.
    #[must_use]
    pub fn unpinned(&self, node: &str) -> Self {
        let is_pin = |it: &NodeSelectorRequirement| {
            it.operator == "In" && it.values.iter().flatten().eq([node])
        };
        let mut own = self.clone();
        for fields in own.required.iter_mut().filter_map(|term| term.match_fields.as_mut()) {
            fields.pop_if(|last| is_pin(last));
        }
        own.required.retain(|term| !is_empty_term(term));
        own
    }

    pub fn selects_every_node(&self) -> bool {
        self.node_selector.is_empty() && self.required.is_empty() && self.volumes.is_empty()
    }
}

pub(crate) fn tolerate_all(tolerations: &[Toleration], taints: &[Taint]) -> bool {
    taints.iter().all(|taint| tolerations.iter().any(|toleration| tolerates(toleration, taint)))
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

/// Whether every node that meets `narrow` meets `wide`, as far as their values show.
fn implies(narrow: &NodeSelectorRequirement, wide: &NodeSelectorRequirement) -> bool {
    let is_subset = |some: &NodeSelectorRequirement, all: &NodeSelectorRequirement| {
        some.values.iter().flatten().all(|value| all.values.iter().flatten().any(|it| it == value))
    };
    narrow.key == wide.key
        && match (&*narrow.operator, &*wide.operator) {
            ("In", _) => narrow.values.iter().flatten().all(|value| meets(wide, Some(value))),
            ("NotIn", "NotIn") => is_subset(wide, narrow),
            _ => narrow == wide,
        }
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    ["", &*taint.effect].contains(&text(&toleration.effect))
        && ["", &*taint.key].contains(&text(&toleration.key))
        && (text(&toleration.operator) == "Exists" || text(&toleration.value) == text(&taint.value))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn of(spec: Value) -> SchedulingConstraints {
        SchedulingConstraints::for_pod(serde_json::from_value(spec).unwrap())
    }

    #[test]
    fn a_wider_toleration_tolerates_all_of_a_narrower_one() {
        let widening = [
            json!({"key": "spot", "value": "yes", "effect": "NoSchedule"}),
            json!({"key": "spot", "value": "yes"}),
            json!({"key": "spot", "operator": "Exists"}),
            json!({"operator": "Exists"}),
        ]
        .map(|toleration| of(json!({"tolerations": [toleration]})));
        for (width, own) in widening.iter().enumerate() {
            for (other_width, other) in widening.iter().enumerate() {
                assert_eq!(own.tolerates_all_of(&other.tolerations[0]), width >= other_width);
            }
        }
    }

    #[test]
    fn a_requirement_implies_one_that_more_values_meet() {
        let gpu = |operator: &str, values: &[&str]| {
            serde_json::from_value(json!({"key": "gpu", "operator": operator, "values": values}))
                .unwrap()
        };
        for (narrow, wide) in [
            (gpu("In", &["a100"]), gpu("In", &["h100", "a100"])),
            (gpu("In", &["a100"]), gpu("Exists", &[])),
            (gpu("NotIn", &["t4", "l4"]), gpu("NotIn", &["l4"])),
        ] {
            assert_eq!((implies(&narrow, &wide), implies(&wide, &narrow)), (true, false));
        }
    }

    #[test]
    fn an_affinity_is_implied_by_its_terms_with_those_of_a_volume() {
        let term = |key: &str| json!({"matchExpressions": [{"key": key, "operator": "Exists"}]});
        let requiring = |keys: &[&str]| {
            let terms =
                json!({"nodeSelectorTerms": Value::from_iter(keys.iter().map(|key| term(key)))});
            of(
                json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}),
            )
        };
        let mut booked = requiring(&["a", "b"]);
        booked.volumes.push(requiring(&["zone"]).required);
        let terms = booked.required_with_volumes(8).unwrap();
        for (keys, is_implied) in
            [(&["a", "b"][..], true), (&["a", "b", "c"], true), (&[], true), (&["a"], false)]
        {
            assert_eq!(requiring(keys).has_affinity_implied_by(&terms), is_implied, "{keys:?}");
        }
        assert!(!booked.has_affinity_implied_by(&[]));
    }
}
