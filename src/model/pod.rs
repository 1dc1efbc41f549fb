//! The few things that laycan keeps of a Pod, and the names by which pods opt in.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;

use super::{
    constraints::SchedulingConstraints,
    gang::{GangError, GangRequest},
    pod_cost::cost_with_slot,
    release_record::{RELEASE_ANNOTATION, ReleaseRecord},
    uid::Uid,
};
use crate::engine::{DAY, Name, NodeName, QueueName, Resources, Seconds, Time};

pub const GATE: &str = "laycan.dev/admission";
pub const RESERVATION_LABEL: &str = "laycan.dev/reservation";
/// On a pod, or on its namespace.
pub const QUEUE_LABEL: &str = "laycan.dev/queue";

/// Pods may state any 64-bit number of seconds. This is past every horizon, and safe to add.
const LONGEST: Seconds = 3650 * DAY;

#[derive(Clone, Debug, PartialEq)]
pub struct PodInfo {
    pub id: PodId,
    pub version: u64,
    pub created: Time,
    /// With its slot, as one of `pods`.
    pub cost: Resources,
    pub node: Option<NodeName>,
    pub role: Role,
    pub grace: Seconds,
    /// `activeDeadlineSeconds`, which counts from `started`.
    pub run_time: Option<Seconds>,
    pub started: Option<Time>,
    /// It is terminating, and this is when its grace ends.
    pub deleted_by: Option<Time>,
    /// Only of laycan's pods, and only until they are bound.
    pub constraints: Option<Arc<SchedulingConstraints>>,
    pub gang: Result<Option<GangRequest>, GangError>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodId {
    pub namespace: Name,
    pub name: Name,
    pub uid: Uid,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// It says that it is a DaemonSet or static pod. Its namespace decides whether that makes it a
    /// node agent: see [`Namespaces::runs_node_agents`](super::Namespaces::runs_node_agents).
    Daemon,
    /// It never passed the gate, though it may bear a label as if it should have.
    Unmanaged {
        labelled: bool,
    },
    Gated {
        reservation: Option<Name>,
        queue: Option<QueueName>,
        other_gates: bool,
    },
    Released(ReleaseRecord),
}

impl PodInfo {
    /// `None` once the pod has finished.
    pub fn of(pod: Pod) -> Option<Self> {
        if is_finished(&pod) {
            return None;
        }
        let (cost, role) = (cost_with_slot(&pod), Role::of(&pod));
        let (metadata, spec) = (pod.metadata, pod.spec?);
        let is_managed = matches!(role, Role::Gated { .. } | Role::Released(_));
        let gang = GangRequest::of(&metadata);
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
            node: spec.node_name.as_deref().map(NodeName::from),
            grace: spec.termination_grace_period_seconds.map_or(30, bounded),
            run_time: spec.active_deadline_seconds.map(bounded),
            started: started.map(|time| time.0.as_second()),
            deleted_by: metadata.deletion_timestamp.map(|time| time.0.as_second()),
            cost,
            role,
            gang,
            constraints: (is_managed && spec.node_name.is_none())
                .then(|| Arc::new(SchedulingConstraints::for_pod(spec))),
        })
    }
}

impl Role {
    fn of(pod: &Pod) -> Self {
        let label = |key| Some(pod.metadata.labels.as_ref()?.get(key)?.as_str());
        let reservation = label(RESERVATION_LABEL).map(Name::from);
        let queue = label(QUEUE_LABEL).map(QueueName::from);
        let gates = pod.spec.as_ref().and_then(|s| s.scheduling_gates.as_ref());
        if let Some(gates) = gates.filter(|gates| gates.iter().any(|gate| gate.name == GATE)) {
            return Self::Gated { reservation, queue, other_gates: gates.len() > 1 };
        }
        let annotations = pod.metadata.annotations.as_ref();
        let record = annotations.and_then(|all| all.get(RELEASE_ANNOTATION));
        match record.and_then(|text| serde_json::from_str(text).ok()) {
            Some(record) => Self::Released(record),
            None if is_daemon(pod) => Self::Daemon,
            None => Self::Unmanaged { labelled: reservation.is_some() || queue.is_some() },
        }
    }
}

fn is_daemon(pod: &Pod) -> bool {
    let mut owners = pod.metadata.owner_references.iter().flatten();
    let annotations = pod.metadata.annotations.as_ref();
    owners.any(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node"))
        || annotations.is_some_and(|all| all.contains_key("kubernetes.io/config.mirror"))
}

fn is_finished(pod: &Pod) -> bool {
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    matches!(phase, Some("Succeeded" | "Failed"))
}
