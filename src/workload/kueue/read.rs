//! Reading one of Kueue's Workloads as a workload of laycan's.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use kube::{ResourceExt, core::DynamicObject};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    job_kinds::JobKind,
    setup::{API_VERSION, Flavor, Setup},
};
use crate::{
    api::FieldError,
    engine::Name,
    model::pod::RESERVATION_LABEL,
    workload::{
        admission::{Admission, CheckState},
        end::{End, true_condition},
        kinds::Kind,
        object::Workload,
        options::Options,
        pointer::set,
        record::{Phase, Record},
    },
};

const TIME_LIMIT: &str = "/spec/maximumExecutionTimeSeconds";

/// It has no `suspend`, and [`read`] tells its end.
pub(crate) fn workload_kind() -> &'static Arc<Kind> {
    #[expect(clippy::expect_used, reason = "the row is a constant, which the tests use")]
    static KIND: LazyLock<Arc<Kind>> = LazyLock::new(|| {
        let pods = json!({
            "each": "/spec/podSets", "nameField": "/name", "template": "/template",
            "count": [{"field": "/count"}],
        });
        let row = json!({
            "apiVersion": API_VERSION, "kind": "Workload", "resource": "workloads",
            "timeLimit": TIME_LIMIT, "pods": [pods], "succeeded": [],
        });
        Arc::new(Kind::deserialize(row).expect("the row is valid"))
    });
    &KIND
}

/// `None` if it is not for laycan to answer. Its options are those of its own annotations.
pub(crate) fn read(mut object: DynamicObject, setup: &Setup) -> Option<Workload> {
    let admission = admission(&object, setup)?;
    let status = &object.data["status"];
    let end = end(status, admission.state);
    let is_admitted = true_condition(status, "Admitted").is_some();
    let check = status["admissionChecks"][admission.checks[0]]["name"].as_str()?;
    let cluster_queue = status["admission"]["clusterQueue"].as_str().unwrap_or_default();
    let queue = setup.checks.get(check)?.queue.clone().unwrap_or_else(|| cluster_queue.into());

    apply_admission(&mut object.data, setup);

    let workload = Workload::read(workload_kind(), &object);
    let record = record_in(&admission, &workload);
    // It was running when the check was added to its ClusterQueue.
    if end.is_none()
        && is_admitted
        && admission.state == CheckState::Pending
        && record.phase != Phase::Running
    {
        return None;
    }
    let mut workload = Workload {
        queue,
        // Nothing checks who a Workload says has booked.
        booked_by: Name::default(),
        is_suspended: record.phase != Phase::Running,
        record: Some(record),
        end: end.or(workload.end),
        admission: Some(Box::new(admission)),
        ..workload
    };
    if workload.end.is_some() {
        workload.json = Arc::default();
    }
    workload.options = options(&object.data, object.annotations());
    Some(workload)
}

/// Kueue does not copy a job's annotations to its Workload.
pub(crate) fn options_with_job(
    workload: &Workload,
    annotations: &BTreeMap<String, String>,
) -> Result<Options, FieldError> {
    options(&workload.value(), annotations)
}

fn options(object: &Value, annotations: &BTreeMap<String, String>) -> Result<Options, FieldError> {
    let options = Options::of(workload_kind(), object, annotations)?;
    let own_priority = object["spec"]["priority"].as_i64().and_then(|it| i32::try_from(it).ok());
    Ok(Options { priority: options.priority.or(own_priority.filter(|it| *it != 0)), ..options })
}

fn admission(object: &DynamicObject, setup: &Setup) -> Option<Admission> {
    let status = &object.data["status"];
    let is_ours =
        |entry: &Value| entry["name"].as_str().is_some_and(|it| setup.checks.contains_key(it));
    let entries: Vec<_> =
        items(&status["admissionChecks"]).enumerate().filter(|(_, entry)| is_ours(entry)).collect();
    let state_of = |entry: &Value| CheckState::deserialize(&entry["state"]).ok();
    let state = entries.iter().filter_map(|(_, entry)| state_of(entry)).min()?;

    let reserved = items(&status["conditions"]).find(|it| it["type"] == "QuotaReserved");
    let reserved_at = reserved.and_then(|it| it["lastTransitionTime"].as_str());
    // The time alone would miss an eviction and a return within one second.
    let evictions = items(&status["schedulingStats"]["evictions"])
        .filter_map(|cause| cause["count"].as_u64())
        .fold(0, u64::saturating_add);

    let mut jobs = object.owner_references().to_vec();
    jobs.retain(|owner| JobKind::of(owner).is_some());
    // A StatefulSet says more than its pods, which own the Workload too.
    jobs.sort_by_key(|owner| owner.kind == "Pod");
    Some(Admission {
        id: format!("{}/{evictions}", reserved_at.unwrap_or_default()),
        checks: entries.iter().map(|(index, _)| *index).collect(),
        state,
        message: entries.first()?.1["message"].as_str().unwrap_or_default().into(),
        jobs,
        names_reservations: names_reservations(&object.data),
    })
}

/// One that has no quota, or is about to lose it, cannot run, and so gives its booking up.
fn end(status: &Value, state: CheckState) -> Option<End> {
    if let Some(finished) = true_condition(status, "Finished") {
        return Some(match finished["reason"].as_str() {
            Some("Succeeded") => End::Succeeded,
            Some("Failed" | "FailedToStart") => End::Failed,
            _ => End::Killed,
        });
    }
    let may_run = true_condition(status, "QuotaReserved").is_some()
        && true_condition(status, "Evicted").is_none()
        && matches!(state, CheckState::Pending | CheckState::Ready);
    (!may_run).then_some(End::Killed)
}

fn names_reservations(object: &Value) -> bool {
    let names_one =
        |set: &Value| set["template"]["metadata"]["labels"][RESERVATION_LABEL].is_string();
    items(&object["spec"]["podSets"]).all(names_one)
}

/// A record of an earlier admission says only which Reservation its pods ran in.
fn record_in(admission: &Admission, workload: &Workload) -> Record {
    let stored = workload.record.clone().unwrap_or_else(|| Record::new(&workload.uid));
    if stored.admission.as_ref() == Some(&admission.id) {
        return stored;
    }
    Record {
        admission: Some(admission.id.clone()),
        used_up: stored.reservation.clone(),
        reservation: stored.reservation,
        ..Record::new(&workload.uid)
    }
}

/// Makes the spec say what Kueue will start: how many pods, on which flavors, and for how long.
fn apply_admission(object: &mut Value, setup: &Setup) {
    let status = object["status"].clone();
    if let Some(limit) = object.pointer(TIME_LIMIT).and_then(Value::as_u64) {
        let spent = status["accumulatedPastExecutionTimeSeconds"].as_u64().unwrap_or(0);
        set(object, TIME_LIMIT, limit.saturating_sub(spent).max(1).into());
    }
    let pod_sets = object.pointer_mut("/spec/podSets").and_then(Value::as_array_mut);
    for pod_set in pod_sets.into_iter().flatten() {
        let mut assignments = items(&status["admission"]["podSetAssignments"]);
        let Some(assignment) = assignments.find(|it| it["name"] == pod_set["name"]) else {
            continue;
        };
        if !assignment["count"].is_null() {
            set(pod_set, "/count", assignment["count"].clone());
        }
        let by_resource = assignment["flavors"].as_object().into_iter().flatten();
        for flavor in by_resource.filter_map(|(_, name)| setup.flavors.get(name.as_str()?)) {
            apply_flavor(pod_set, flavor);
        }
    }
}

fn apply_flavor(pod_set: &mut Value, flavor: &Flavor) {
    let mut tolerations: Vec<_> = items(&pod_set["template"]["spec"]["tolerations"]).collect();
    for toleration in &flavor.tolerations {
        if !tolerations.contains(&toleration) {
            tolerations.push(toleration);
        }
    }
    let spec = json!({"nodeSelector": flavor.node_labels, "tolerations": tolerations});
    json_patch::merge(pod_set, &json!({"template": {"spec": spec}}));
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
