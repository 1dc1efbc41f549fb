//! Charging a booking with the pods that Kueue has started in it without the gate.
//!
//! A gate can be given to a pod only as it is created, and Kueue admits a plain pod after that.

use std::collections::HashMap;

use serde_json::json;

use super::{
    action::{ActionKind, PodAction},
    decisions::Release,
    term::TermState,
};
use crate::{
    engine::{Name, Time},
    model::{Calendar, PodInfo, RELEASE_ANNOTATION, ReleaseRecord, Role, workload::WorkloadInfo},
};

/// The workloads that may have such pods, by the namespace and name of their Reservations.
pub(super) struct Adopters<'a>(HashMap<(&'a Name, &'a Name), &'a WorkloadInfo>);

impl<'a> Adopters<'a> {
    pub fn of(term: &'a TermState) -> Self {
        let workloads = term.workloads.values().map(|workload| &workload.info);
        let adopters = workloads.filter(|workload| workload.may_have_ungated_pods);
        Self(adopters.map(|it| ((&it.namespace, &it.reservation_name), it)).collect())
    }

    pub fn adopter_of(&self, pod: &PodInfo) -> Option<&'a WorkloadInfo> {
        let Role::Unmanaged { reservation: Some(name), .. } = &pod.role else { return None };
        self.0.get(&(&pod.id.namespace, name)).copied()
    }
}

/// For each such pod, a release that only writes its record.
pub(super) fn adoptions<'a>(
    pods: impl Iterator<Item = &'a PodInfo>,
    term: &TermState,
    calendar: &Calendar,
    now: Time,
) -> Vec<Release> {
    let adopters = Adopters::of(term);
    let adopt = |pod: &PodInfo| {
        let workload = adopters.adopter_of(pod)?;
        if !term.history(&pod.id.uid).is_ready_for_action(now) {
            return None;
        }
        let record = ReleaseRecord {
            queues: calendar.tree.path(&workload.queue)?.names(),
            reservation_uid: Some(workload.reservation_uid.clone()),
            booked: true,
            at: Some(now),
            ..ReleaseRecord::default()
        };
        // For any version of the pod, since the scheduler is about to bind it.
        let annotations = json!({RELEASE_ANNOTATION: json!(record).to_string()});
        let patch = json!({"metadata": {"uid": pod.id.uid, "annotations": annotations}});
        let kind = ActionKind::Release { patch, booked: true };
        Some(Release { action: PodAction { pod: pod.id.clone(), kind }, record, is_pinned: false })
    };
    if adopters.0.is_empty() { Vec::new() } else { pods.filter_map(adopt).collect() }
}
