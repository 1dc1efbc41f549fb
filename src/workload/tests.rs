//! Reading workloads. Their life is tested in `tests/simulation/job_stories.rs`.

use serde_json::{Value, json};

use super::{
    Completion, End, Kinds, Workload,
    derive::{Derived, reservation_name},
    patch::Marks,
    record::{Phase, Record},
};
use crate::{api::names::is_label_value, model::Calendar};

fn template(gpus: u32) -> Value {
    let resources = json!({"limits": {"nvidia.com/gpu": gpus}});
    json!({"spec": {"containers": [{"name": "main", "resources": resources}]}})
}

fn object(api_version: &str, kind: &str, spec: Value) -> Value {
    let metadata = json!({
        "name": "train", "namespace": "team", "uid": "1", "resourceVersion": "7",
        "labels": {"laycan.dev/book": "research"}, "annotations": {"laycan.dev/duration": "1h"},
    });
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn job(patch: Value) -> Value {
    let mut job = object("batch/v1", "Job", json!({"suspend": true, "template": template(1)}));
    json_patch::merge(&mut job, &patch);
    job
}

fn annotated(key: &str, value: &str) -> Value {
    job(json!({"metadata": {"annotations": {format!("laycan.dev/{key}"): value}}}))
}

fn read(object: &Value) -> Workload {
    let (kinds, text) = (Kinds::default(), |field: &str| object[field].as_str().unwrap());
    let kind = kinds.find(text("apiVersion"), text("kind")).unwrap();
    Workload::read(kind, &serde_json::from_value(object.clone()).unwrap())
}

fn groups(object: &Value) -> Vec<String> {
    let groups = read(object).pod_groups.unwrap();
    groups
        .iter()
        .map(|it| format!("{} {}x{}", it.name, it.count, it.cost.get("nvidia.com/gpu")))
        .collect()
}

fn problem(object: &Value) -> String {
    let workload = read(object);
    Derived::of(&workload, &Record::default(), None, &Calendar::default(), 0).unwrap_err().message
}

#[test]
fn a_job_books_the_pods_that_run_at_once() {
    for (spec, expected) in [
        (json!({}), "pods 1x1"),
        (json!({"parallelism": 4}), "pods 4x1"),
        (json!({"parallelism": 4, "completions": 100}), "pods 4x1"),
        (json!({"parallelism": 4, "completions": 2}), "pods 2x1"),
    ] {
        assert_eq!(groups(&job(json!({"spec": spec}))), [expected]);
    }
}

#[test]
fn a_ray_job_books_as_many_workers_as_kuberay_makes() {
    let workers = [
        json!({"groupName": "hosts", "replicas": 2, "numOfHosts": 2, "template": template(8)}),
        json!({"groupName": "least", "replicas": 0, "minReplicas": 3, "template": template(1)}),
        json!({"groupName": "most", "replicas": 9, "maxReplicas": 5, "template": template(1)}),
        json!({"groupName": "none", "replicas": 0, "template": template(1)}),
    ];
    let cluster = json!({"headGroupSpec": {"template": template(0)}, "workerGroupSpecs": workers});
    let ray_job = object("ray.io/v1", "RayJob", json!({"rayClusterSpec": cluster}));
    assert_eq!(groups(&ray_job), ["head 1x0", "hosts 4x8", "least 3x1", "most 5x1"]);
}

#[test]
fn requests_get_distinct_valid_names_whatever_the_templates_are_called() {
    let jobs = ["Same", "same", "not a name", "pods-3", ""]
        .map(|name| json!({"name": name, "template": {"spec": {"template": template(1)}}}));
    let job_set = object("jobset.x-k8s.io/v1alpha2", "JobSet", json!({"replicatedJobs": jobs}));
    assert_eq!(
        groups(&job_set),
        ["same", "pods-1", "pods-2", "pods-3", "pods-4"].map(|it| format!("{it} 1x1"))
    );
}

#[test]
fn a_mistake_names_its_field_and_its_cause() {
    let in_template = |spec| job(json!({"spec": {"template": {"spec": spec}}}));
    for (object, expected) in [
        (annotated("duration", "12 hours"), "laycan.dev/duration"),
        (annotated("duration", "0s"), "laycan.dev/duration"),
        (annotated("start", "monday"), "laycan.dev/start"),
        (annotated("priority", "2147483648"), "is not a whole number"),
        (annotated("at-end", "stop"), "is not Borrow or Stop"),
        (annotated("restartable", "yes"), "is not true or false"),
        (job(json!({"metadata": {"labels": {"laycan.dev/book": ""}}})), "must name a queue"),
        (job(json!({"spec": {"parallelism": -1}})), "spec.parallelism"),
        (job(json!({"spec": {"parallelism": u64::MAX}})), "more than the limit"),
        (job(json!({"spec": {"parallelism": 0}})), "nothing to book"),
        (in_template(json!({"nodeName": "a"})), "spec.template.spec.nodeName"),
        (in_template(json!({"containers": "main"})), "spec.template.spec.containers"),
        (in_template(json!({"containers": [{"name": "main"}]})), "nothing to book"),
    ] {
        let found = problem(&object);
        assert!(found.contains(expected), "{found:?} lacks {expected:?}");
    }
}

#[test]
fn the_annotation_outranks_the_workloads_own_time_limit() {
    let mut limited = job(json!({"spec": {"activeDeadlineSeconds": 600}}));
    assert_eq!(read(&limited).options.unwrap().duration, Some(3600));
    limited["metadata"]["annotations"] = json!({});
    assert_eq!(read(&limited).options.unwrap().duration, Some(600));
    // Its controller fails it before laycan would suspend it.
    let derived = Derived::of(&read(&limited), &Record::default(), None, &Calendar::default(), 0);
    assert_eq!(derived.unwrap().spec.requests[0].duration, "12m10s");
}

#[test]
fn only_a_true_condition_or_a_deletion_is_an_end() {
    let end = |type_, status| {
        read(&job(json!({"status": {"conditions": [{"type": type_, "status": status}]}}))).end
    };
    assert_eq!(end("Complete", "True"), Some(End::Succeeded));
    assert_eq!(end("Failed", "True"), Some(End::Failed));
    assert_eq!((end("Failed", "False"), end("FailureTarget", "True")), (None, None));
    let deleting = job(json!({"metadata": {"deletionTimestamp": "2027-01-04T00:00:00Z"}}));
    assert_eq!(read(&deleting).end, Some(End::Killed));
}

#[test]
fn a_pod_counts_as_a_success_once_for_its_index_and_not_if_it_was_stopped() {
    let counts_as = |patch: Value| {
        let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "a", "uid": "1", "controller": true});
        let mut pod = json!({"metadata": {"uid": "pod", "ownerReferences": [owner]}, "status": {"phase": "Succeeded"}});
        json_patch::merge(&mut pod, &patch);
        Completion::of(&serde_json::from_value(pod).unwrap()).map(|it| it.index_or_uid.to_string())
    };
    assert_eq!(counts_as(json!({})).unwrap(), "pod");
    let index = json!({"annotations": {"batch.kubernetes.io/job-completion-index": "3"}});
    assert_eq!(counts_as(json!({"metadata": index})).unwrap(), "3");
    assert_eq!(counts_as(json!({"status": {"phase": "Failed"}})), None);
    assert_eq!(counts_as(json!({"metadata": {"deletionTimestamp": "2027-01-04T00:00:00Z"}})), None);
}

#[test]
fn a_reservations_name_is_a_label_value_and_the_same_in_every_version() {
    assert_eq!(&*reservation_name("Job", "train", "1"), "job-train-0d98caed");
    let long = "a.".repeat(120);
    let [first, second] = ["1", "2"].map(|uid| reservation_name("PyTorchJob", &long, uid));
    assert!(is_label_value(&first) && first != second, "{first}, {second}");
}

#[test]
fn a_patch_keeps_other_gates_and_labels_and_holds_for_one_version() {
    let own = json!({"metadata": {"labels": {"app": "a"}}, "spec": {"schedulingGates": [{"name": "other"}]}});
    let mut object = job(json!({"spec": {"template": own}}));
    let record = Record::new(&"1".into()).with_phase(Phase::Running);
    let marks = Marks {
        record,
        is_suspended: false,
        promised_start: None,
        gate_for: Some("booking".into()),
    };
    let patch = marks.patch(&read(&object));
    object["metadata"]["resourceVersion"] = json!("8");
    json_patch::patch(&mut object, &patch).unwrap();

    assert_eq!(object["metadata"]["resourceVersion"], "7");
    let template = &object["spec"]["template"];
    assert_eq!(
        template["metadata"]["labels"],
        json!({"app": "a", "laycan.dev/reservation": "booking"})
    );
    assert_eq!(
        template["spec"]["schedulingGates"],
        json!([{"name": "other"}, {"name": "laycan.dev/admission"}])
    );
    let after = read(&object);
    assert_eq!(
        (after.is_suspended, after.gated_for, after.record),
        (false, marks.gate_for, Some(marks.record))
    );

    // A copy of the manifest is another workload.
    object["metadata"]["uid"] = json!("2");
    assert_eq!(read(&object).record, None);
}

#[test]
fn a_row_replaces_its_namesake_and_a_wrong_one_is_refused() {
    let row = "- {apiVersion: batch/v2, kind: Job, resource: jobs, suspend: /spec/paused,
   pods: [{template: /spec/pod}], succeeded: [{condition: Done}]}";
    let kinds = Kinds::default().with_rows(row).unwrap();
    assert_eq!(kinds.iter().count(), Kinds::default().iter().count());
    assert_eq!(kinds.find("batch/v1", "Job").unwrap().suspend.as_deref(), Some("/spec/paused"));
    for (old, new, expected) in [
        ("/spec/paused", "spec.paused", "is not a JSON Pointer"),
        ("resource:", "plural:", "plural"),
        ("suspend: /spec/paused,", "", "nothing in `suspend`"),
        ("[{condition: Done}]", "[]", "nothing in `succeeded`"),
        ("{condition: Done}", "{field: /a}", "a `field` and its `values`"),
    ] {
        let error = kinds.with_rows(&row.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
