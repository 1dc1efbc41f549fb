//! The few things that laycan keeps of a Pod, and the names by which pods opt in.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::{
    Node, NodeSelectorRequirement, NodeSelectorTerm, Pod, PreferredSchedulingTerm, Taint,
    Toleration,
};
use serde::{Deserialize, Serialize};

use super::pod_cost::{cost_with_slot, is_finished, is_fixture};
use crate::engine::{DAY, Name, Resources, Seconds, Time};

pub const GATE: &str = "laycan.dev/admission";
pub const RESERVATION_LABEL: &str = "laycan.dev/reservation";
/// On a pod, or on its namespace.
pub const QUEUE_LABEL: &str = "laycan.dev/queue";
/// Holds a [`ReleaseRecord`].
pub const RELEASE_ANNOTATION: &str = "laycan.dev/released";
/// The taint that released pods tolerate.
pub const POOL_TAINT: &str = "laycan.dev/pool";

/// Pods may state any 64-bit number of seconds. This is past every horizon, and safe to add.
const LONGEST: Seconds = 3650 * DAY;

#[derive(Clone, Debug, PartialEq)]
pub struct PodInfo {
    pub id: PodId,
    pub version: u64,
    pub created: Time,
    /// With its slot, as one of `pods`.
    pub cost: Resources,
    pub node: Option<Name>,
    pub role: Role,
    pub grace: Seconds,
    /// `activeDeadlineSeconds`, which counts from `started`.
    pub run_time: Option<Seconds>,
    pub started: Option<Time>,
    /// It is terminating, and this is when its grace ends.
    pub deleted_by: Option<Time>,
    /// Only of laycan's pods, and only until they are bound.
    pub constraints: Option<Arc<SchedulingConstraints>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodId {
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// A DaemonSet or static pod.
    Fixture,
    /// It never passed the gate, though it may bear a label as if it should have.
    Foreign {
        labelled: bool,
    },
    Held {
        reservation: Option<Name>,
        queue: Option<Name>,
        other_gates: bool,
    },
    Released(ReleaseRecord),
}

/// What a pod was released against. It is written with the lifting of the gate, and is all that a
/// new leader needs to charge the pod as its predecessor did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseRecord {
    /// From the root down.
    pub queues: Vec<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation_uid: Option<Name>,
    /// It was inside the booking then, and so keeps its place ahead of any that were not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub booked: bool,
    /// Where it is counted until it is bound.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<Name>,
}

/// Where a pod itself wants to run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SchedulingConstraints {
    pub node_selector: BTreeMap<String, String>,
    pub required: Vec<NodeSelectorTerm>,
    pub preferred: Vec<PreferredSchedulingTerm>,
    pub tolerations: Vec<Toleration>,
}

/// What [`SchedulingConstraints`] are judged by.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeTraits {
    pub labels: BTreeMap<String, String>,
    /// Those that keep pods off, but for laycan's own.
    pub taints: Vec<Taint>,
}

impl From<Node> for NodeTraits {
    fn from(node: Node) -> Self {
        let mut taints = node.spec.and_then(|spec| spec.taints).unwrap_or_default();
        // Kubernetes' own come and go with the node's conditions, and the scheduler waits them out.
        taints.retain(|taint| {
            taint.effect != "PreferNoSchedule"
                && taint.key != POOL_TAINT
                && !taint.key.starts_with("node.kubernetes.io/")
        });
        Self { labels: node.metadata.labels.unwrap_or_default(), taints }
    }
}

impl PodInfo {
    /// `None` once the pod has finished.
    pub fn of(pod: Pod) -> Option<Self> {
        if is_finished(&pod) {
            return None;
        }
        let (cost, role) = (cost_with_slot(&pod), Role::of(&pod));
        let (metadata, spec) = (pod.metadata, pod.spec?);
        let ours = matches!(role, Role::Held { .. } | Role::Released(_));
        let constraints = (ours && spec.node_name.is_none()).then(|| {
            let affinity = spec.affinity.and_then(|all| all.node_affinity);
            let affinity = affinity.unwrap_or_default();
            Arc::new(SchedulingConstraints {
                node_selector: spec.node_selector.unwrap_or_default(),
                required: affinity
                    .required_during_scheduling_ignored_during_execution
                    .map(|required| required.node_selector_terms)
                    .unwrap_or_default(),
                preferred: affinity
                    .preferred_during_scheduling_ignored_during_execution
                    .unwrap_or_default(),
                tolerations: spec.tolerations.unwrap_or_default(),
            })
        });
        let started = pod.status.and_then(|status| status.start_time);
        let version = metadata.resource_version.and_then(|text| text.parse().ok());
        let bounded = |seconds: Seconds| seconds.clamp(0, LONGEST);
        Some(Self {
            id: PodId {
                namespace: metadata.namespace.unwrap_or_default().into(),
                name: metadata.name.unwrap_or_default().into(),
                uid: metadata.uid.unwrap_or_default().into(),
            },
            version: version.unwrap_or(0),
            created: metadata.creation_timestamp.map_or(0, |t| t.0.as_second()),
            node: spec.node_name.map(Name::from),
            grace: spec.termination_grace_period_seconds.map_or(30, bounded),
            run_time: spec.active_deadline_seconds.map(bounded),
            started: started.map(|time| time.0.as_second()),
            deleted_by: metadata.deletion_timestamp.map(|time| time.0.as_second()),
            cost,
            role,
            constraints,
        })
    }
}

impl Role {
    fn of(pod: &Pod) -> Self {
        let label = |key| Some(Name::from(&**pod.metadata.labels.as_ref()?.get(key)?));
        let (reservation, queue) = (label(RESERVATION_LABEL), label(QUEUE_LABEL));
        let gates = pod.spec.as_ref().and_then(|s| s.scheduling_gates.as_ref());
        if let Some(gates) = gates.filter(|gates| gates.iter().any(|gate| gate.name == GATE)) {
            return Self::Held { reservation, queue, other_gates: gates.len() > 1 };
        }
        let annotations = pod.metadata.annotations.as_ref();
        let stamp = annotations.and_then(|all| all.get(RELEASE_ANNOTATION));
        match stamp.and_then(|text| serde_json::from_str(text).ok()) {
            Some(stamp) => Self::Released(stamp),
            None if is_fixture(pod) => Self::Fixture,
            None => Self::Foreign { labelled: reservation.is_some() || queue.is_some() },
        }
    }
}

impl SchedulingConstraints {
    /// Whether the pod's selector, required affinity and tolerations allow the node.
    pub fn allow(&self, name: &str, node: &NodeTraits) -> bool {
        let holds = |term: &NodeSelectorTerm| {
            let labels = term.match_expressions.as_deref().unwrap_or_default();
            let mut fields = term.match_fields.iter().flatten();
            node.meets(labels) && fields.all(|field| meets(field, Some(name)))
        };
        let tolerated = |taint: &Taint| self.tolerations.iter().any(|t| tolerates(t, taint));
        let mut selector = self.node_selector.iter();
        selector.all(|(key, value)| node.labels.get(key) == Some(value))
            && (self.required.is_empty() || self.required.iter().any(holds))
            && node.taints.iter().all(tolerated)
    }
}

impl NodeTraits {
    pub fn meets(&self, requirements: &[NodeSelectorRequirement]) -> bool {
        let label = |key: &str| self.labels.get(key).map(String::as_str);
        requirements.iter().all(|one| meets(one, label(&one.key)))
    }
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
        "Gt" => numbers().is_some_and(|(own, bound)| own > bound),
        "Lt" => numbers().is_some_and(|(own, bound)| own < bound),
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
