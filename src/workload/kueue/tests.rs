//! Reading Kueue's Workloads. Their life is tested with Kueue, in `tests/e2e`.

use serde_json::{Value, json};

use super::{Check, Flavor, Setup, read};
use crate::workload::{End, Workload, record::Phase};

fn workload(patch: Value) -> Option<Workload> {
    let container = json!({"name": "main", "resources": {"limits": {"nvidia.com/gpu": 1}}});
    let pod_set =
        json!({"name": "main", "count": 8, "template": {"spec": {"containers": [container]}}});
    let assignment = json!({"name": "main", "count": 6, "flavors": {"nvidia.com/gpu": "new"}});
    let mut object = json!({
        "metadata": {"name": "job-train", "namespace": "team", "uid": "1"},
        "spec": {"podSets": [pod_set], "maximumExecutionTimeSeconds": 600, "priority": 7},
        "status": {
            "admission": {"clusterQueue": "research", "podSetAssignments": [assignment]},
            "admissionChecks": [{"name": "other", "state": "Ready"}, {"name": "ours", "state": "Pending"}],
            "conditions": [condition("QuotaReserved")],
        },
    });
    json_patch::merge(&mut object, &patch);
    let node_labels = [("model".into(), "new".into())].into_iter().collect();
    let setup = Setup {
        checks: [("ours".into(), Check { queue: None, is_active: true })].into(),
        flavors: [("new".into(), Flavor { node_labels, tolerations: Vec::new() })].into(),
    };
    read(serde_json::from_value(object).unwrap(), &setup)
}

fn condition(type_: &str) -> Value {
    json!({"type": type_, "status": "True", "lastTransitionTime": "2027-01-04T00:00:00Z"})
}

fn with_conditions(types: &[&str]) -> Option<Workload> {
    let conditions: Vec<_> = types.iter().map(|type_| condition(type_)).collect();
    workload(json!({"status": {"conditions": conditions}}))
}

#[test]
fn it_asks_for_what_kueue_will_start() {
    let read = workload(json!({"status": {"accumulatedPastExecutionTimeSeconds": 100}})).unwrap();
    let (options, groups) = (read.options.unwrap(), read.pod_groups.unwrap());
    assert_eq!(
        (&*read.queue, options.duration, options.priority),
        ("research", Some(500), Some(7))
    );
    assert_eq!((groups[0].count, &*groups[0].constraints.node_selector["model"]), (6, "new"));
}

#[test]
fn it_has_a_booking_only_while_it_holds_quota() {
    assert_eq!(with_conditions(&["QuotaReserved"]).unwrap().end, None);
    assert_eq!(with_conditions(&[]).unwrap().end, Some(End::Killed));
    assert_eq!(with_conditions(&["QuotaReserved", "Evicted"]).unwrap().end, Some(End::Killed));
}

#[test]
fn one_that_does_not_wait_for_laycan_is_left_alone() {
    assert!(with_conditions(&["QuotaReserved", "Admitted"]).is_none());
    for checks in [json!([{"name": "other", "state": "Pending"}]), json!(null), json!("odd")] {
        assert!(workload(json!({"status": {"admissionChecks": checks}})).is_none());
    }
}

#[test]
fn it_does_not_run_on_the_record_of_an_earlier_admission() {
    let record = json!({"phase": "Running", "reservation": "old", "uid": "1", "admission": "2027-01-04T00:00:00Z/0"});
    let after = |evictions: u32| {
        let metadata = json!({"annotations": {"laycan.dev/state": record.to_string()}});
        let status = json!({"schedulingStats": {"evictions": [{"count": evictions}]}});
        let record =
            workload(json!({"metadata": metadata, "status": status})).unwrap().record.unwrap();
        (record.phase, record.used_up)
    };
    assert_eq!(after(0), (Phase::Running, None));
    assert_eq!(after(1), (Phase::Waiting, Some("old".into())));
}

#[test]
fn one_that_runs_in_its_booking_keeps_it_when_a_check_is_added() {
    let record = json!({"phase": "Running", "uid": "1", "admission": "2027-01-04T00:00:00Z/0"});
    let metadata = json!({"annotations": {"laycan.dev/state": record.to_string()}});
    let status = json!({"conditions": [condition("QuotaReserved"), condition("Admitted")]});
    assert_eq!(workload(json!({"metadata": metadata, "status": status})).unwrap().end, None);
}
