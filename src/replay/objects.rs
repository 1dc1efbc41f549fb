//! The objects that a log's machine and jobs would be in a cluster.

use std::{sync::Arc, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::log::{Job, Machine, Resource};
use crate::{
    api::{
        ApplicationRef, Queue, QueueSpec, Request, Reservation, ReservationSpec, Stored, Timestamp,
        WorkloadRef,
        limits::{DEFAULT_LEAD, DURATION},
        quantities,
    },
    engine::{Name, Resources, Seconds, Time, format_duration},
    model::{
        POD_SLOTS, PodId, PodInfo, Role, Uid,
        workload::{Activity, PodGroup, WorkloadInfo},
    },
};

pub(super) const NAMESPACE: &str = "replay";
pub(super) const QUEUE: &str = "machine";
const REQUEST: &str = "job";
/// Kubernetes' default. A pod of a replay goes at once, as one does that heeds its signal.
const GRACE: Seconds = 30;

/// A root whose capacity is declared, with the longest horizon that there is.
pub(super) fn queue(machine: Machine) -> Stored<Queue> {
    let spec = QueueSpec {
        capacity: quantities(&amount(machine.resource, machine.capacity)),
        horizon: Some(format_duration(DURATION)),
        ..QueueSpec::default()
    };
    Stored { metadata: metadata(QUEUE), spec: Ok(spec), status: Ok(Default::default()) }
}

fn amount(resource: Resource, count: u32) -> Resources {
    Resources::from_iter([match resource {
        Resource::Cpu => ("cpu", i64::from(count) * 1000),
        Resource::Gpu => ("nvidia.com/gpu", i64::from(count)),
    }])
}

fn metadata(name: &str) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.into()),
        uid: Some(name.into()),
        resource_version: Some("1".into()),
        generation: Some(1),
        ..ObjectMeta::default()
    }
}

/// Which job of the log has the Reservation or the pod with this UID.
pub(super) fn job_index(uid: &Uid) -> Option<usize> {
    uid.parse().ok()
}

/// A job of the log as a Job of one pod. Its Reservation and its pod have its name, as their UID too.
pub(super) struct Workload {
    index: usize,
    name: Name,
    created: Time,
    duration: Seconds,
    requests: Resources,
    pod: Arc<[PodGroup; 1]>,
}

impl Workload {
    pub fn new(index: usize, job: &Job, resource: Resource) -> Self {
        let requests = amount(resource, job.size);
        let pod = PodGroup {
            name: REQUEST.into(),
            count: 1,
            cost: [&requests, &Resources::from_iter([(POD_SLOTS, 1)])].into_iter().sum(),
            grace: GRACE,
            constraints: Arc::default(),
            claims: None,
        };
        // Padded, so that names sort as the log does.
        let name = format!("{index:09}").into();
        Self {
            index,
            name,
            created: job.submit,
            duration: job.duration,
            requests,
            pod: [pod].into(),
        }
    }

    pub fn uid(&self) -> Uid {
        (*self.name).into()
    }

    pub fn application(&self) -> ApplicationRef {
        let (api_version, kind) = ("batch/v1".into(), "Job".into());
        let workload = WorkloadRef { api_version, kind, name: self.name.to_string() };
        ApplicationRef { workload: Some(workload), ..ApplicationRef::default() }
    }

    pub fn reservation(&self) -> anyhow::Result<Stored<Reservation>> {
        let request = Request {
            name: REQUEST.into(),
            resources: quantities(&self.requests),
            duration: format_duration(self.duration + DEFAULT_LEAD),
            ..Request::default()
        };
        let spec = ReservationSpec {
            queue_name: QUEUE.into(),
            requests: vec![request],
            start_early: Some(true),
            application: Some(self.application()),
            ..ReservationSpec::default()
        };
        // A nanosecond apart, so that jobs of one second keep their order.
        let delay = Duration::from_nanos(self.index as u64);
        let metadata = ObjectMeta {
            namespace: Some(NAMESPACE.into()),
            creation_timestamp: Some(
                Timestamp(self.created).to_jiff().saturating_add(delay)?.into(),
            ),
            ..metadata(&self.name)
        };
        Ok(Stored { metadata, spec: Ok(spec), status: Ok(Default::default()) })
    }

    pub fn info(&self, activity: Activity) -> WorkloadInfo {
        WorkloadInfo {
            reservation_uid: self.uid(),
            reservation_name: self.name.clone(),
            namespace: NAMESPACE.into(),
            created: self.created,
            queue: QUEUE.into(),
            pod_groups: self.pod.clone(),
            activity,
            may_have_ungated_pods: false,
        }
    }

    pub fn gated_pod(&self, now: Time) -> PodInfo {
        let [pod] = &*self.pod;
        PodInfo {
            id: PodId { namespace: NAMESPACE.into(), name: self.name.clone(), uid: self.uid() },
            version: 1,
            created: now,
            cost: pod.cost.clone(),
            node: None,
            gang: Ok(None),
            role: Role::Gated {
                reservation: Some(self.name.clone()),
                queue: None,
                other_gates: false,
            },
            grace: pod.grace,
            run_time: None,
            started: None,
            deleted_by: None,
            constraints: Some(pod.constraints.clone()),
            claims: None,
            conflicts: Default::default(),
            priority: 0,
            may_preempt: false,
            has_controller: true,
            has_job_finalizer: false,
            obstacle: None,
        }
    }
}
