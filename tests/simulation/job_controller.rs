//! A model Job controller and garbage collector. They take nothing from laycan.
//!
//! All of a Job's pods run at once, and one that fails makes the Job fail.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    promises::{
        stored::{has_finished, has_job_finished, text},
        timestamp,
        workload::{EXITS_AT, GPU, STOPPED_BY_OWNER},
    },
    store::Key,
    world::World,
};

/// On a Job: for how many seconds each of its pods runs.
const RUNS_FOR: &str = "example.com/runs-for";

/// A suspended Job that books `duration` seconds in the queue `rack`.
pub fn job(name: &str, pods: u32, gpus: u32, duration: i64, runs_for: i64) -> Value {
    let container = json!({"name": "main", "resources": {"requests": {GPU: gpus.to_string()}}});
    json!({
        "apiVersion": "batch/v1", "kind": "Job",
        "metadata": {
            "namespace": "red", "name": name,
            "labels": {"laycan.dev/book": "rack"},
            "annotations": {"laycan.dev/duration": format!("{duration}s"), RUNS_FOR: runs_for.to_string()},
        },
        "spec": {
            "suspend": true,
            "parallelism": pods,
            "template": {"spec": {"terminationGracePeriodSeconds": 10, "containers": [container]}},
        },
    })
}

pub fn run(world: &mut World) {
    let jobs = world.store.snapshot("jobs", |_| true);
    collect_garbage(world, &jobs);
    for job in jobs.iter().filter(|job| !has_job_finished(job)) {
        sync(world, job);
    }
}

fn collect_garbage(world: &mut World, jobs: &[Arc<Value>]) {
    let uids: Vec<_> = jobs.iter().map(|job| &job["metadata"]["uid"]).collect();
    let is_orphan = |object: &Value| {
        let owner = &object["metadata"]["ownerReferences"][0];
        owner["kind"] == "Job" && !uids.contains(&&owner["uid"])
    };
    for reservation in world.store.snapshot("reservations", is_orphan) {
        world.store.request_deletion(&Key::of(&reservation));
    }
    let pods = world.store.snapshot("pods", is_orphan);
    stop(world, &pods);
}

fn sync(world: &mut World, job: &Value) {
    let uid = &job["metadata"]["uid"];
    let own =
        world.store.snapshot("pods", |pod| pod["metadata"]["ownerReferences"][0]["uid"] == *uid);
    let (finished, unfinished): (Vec<_>, Vec<_>) =
        own.into_iter().partition(|pod| has_finished(pod));
    let wanted = job["spec"]["parallelism"].as_u64().unwrap() as usize;
    let has_failed = finished.iter().any(|pod| pod["status"]["phase"] == "Failed");
    if has_failed || finished.len() >= wanted {
        stop(world, &unfinished);
        if unfinished.is_empty() {
            finish(world, job, if has_failed { "Failed" } else { "Complete" });
        }
    } else if job["spec"]["suspend"] == true {
        stop(world, &unfinished);
    } else {
        if job["status"]["startTime"].is_null() {
            let now = world.in_seconds(0);
            world.store.update(&Key::of(job), |job| job["status"]["startTime"] = now);
        }
        // As by default in Kubernetes, a pod is replaced while it is still terminating.
        let active = unfinished.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        for _ in finished.len() + active.count()..wanted {
            create_pod(world, job);
        }
    }
}

fn finish(world: &mut World, job: &Value, type_: &str) {
    let condition =
        json!({"type": type_, "status": "True", "lastTransitionTime": world.in_seconds(0)});
    world.store.update(&Key::of(job), |job| job["status"]["conditions"] = json!([condition]));
}

fn create_pod(world: &mut World, job: &Value) {
    let (metadata, template) = (&job["metadata"], &job["spec"]["template"]);
    let runs_for: i64 = text(&metadata["annotations"][RUNS_FOR]).parse().unwrap();
    let owner = json!({
        "apiVersion": "batch/v1", "kind": "Job", "controller": true,
        "name": metadata["name"], "uid": metadata["uid"],
    });
    world.store.apply(json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {
            "namespace": metadata["namespace"],
            "name": format!("{}-{}", text(&metadata["name"]), world.store.log.len()),
            "labels": template["metadata"]["labels"],
            "annotations": {EXITS_AT: timestamp(world.time.now() + runs_for)},
            "ownerReferences": [owner],
        },
        "spec": template["spec"],
        "status": {"phase": "Pending"},
    }));
}

fn stop(world: &mut World, pods: &[Arc<Value>]) {
    for pod in pods.iter().filter(|pod| pod["metadata"]["annotations"][STOPPED_BY_OWNER].is_null())
    {
        let key = Key::of(pod);
        world
            .store
            .update(&key, |pod| pod["metadata"]["annotations"][STOPPED_BY_OWNER] = json!("true"));
        world.store.terminate(&key, &Value::Null);
    }
}
