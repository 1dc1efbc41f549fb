//! Gangs and `atEnd: Stop`, with the real Job controller.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::*;

/// Of `count` pods that each take a whole node.
fn job(name: &str, label: (&str, &str), count: u32, annotations: Value) -> Value {
    let mut pod = gated_pod("", label, 8);
    pod["spec"]["restartPolicy"] = json!("Never");
    let metadata = json!({"labels": pod["metadata"]["labels"], "annotations": annotations});
    let template = json!({"metadata": metadata, "spec": pod["spec"]});
    let spec = json!({"parallelism": count, "completions": count, "template": template});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
}

/// Waits until the Job has `count` pods that are not terminating, and all are as `wanted`.
async fn pods_of(
    cluster: &Cluster,
    job: &str,
    count: usize,
    wanted: fn(&Value) -> bool,
) -> Vec<Value> {
    eventually(&format!("{count} pods of {job}"), async || {
        let mut pods = cluster.list(POD).await;
        pods.retain(|pod| {
            pod["metadata"]["labels"]["job-name"] == job
                && pod["metadata"]["deletionTimestamp"].is_null()
        });
        if pods.len() == count && pods.iter().all(wanted) {
            Ok(pods)
        } else {
            Err(format!("{:#}", json!(pods)))
        }
    })
    .await
}

fn is_bound(pod: &Value) -> bool {
    pod["spec"]["nodeName"].is_string()
}

#[tokio::test]
async fn two_jobs_take_turns_on_four_nodes_and_are_evicted_whole() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("gangs", 4, json!({"leadTime": "5s"})).await;
    let of_four = json!({"laycan.dev/gang-size": "4"});
    // Each has two pods before either has four, as a slow controller would have it.
    for name in ["gangs-x", "gangs-y"] {
        let mut job = job(name, ("queue", "gangs"), 4, of_four.clone());
        job["spec"]["parallelism"] = json!(2);
        cluster.create(JOB, job).await;
        let pods = pods_of(cluster, name, 2, is_gated).await;
        cluster.wait_for_pod_event(name_of(&pods[0]), "WaitingForGang").await;
    }
    let all_four = json!({"spec": {"parallelism": 4}});
    cluster.patch(JOB, "gangs-x", all_four.clone()).await;
    let first = pods_of(cluster, "gangs-x", 4, is_bound).await;
    let nodes: BTreeSet<_> = first.iter().map(|pod| pod["spec"]["nodeName"].as_str()).collect();
    assert_eq!(nodes.len(), 4);
    cluster.patch(JOB, "gangs-y", all_four).await;
    let second = pods_of(cluster, "gangs-y", 4, is_gated).await;
    let note = cluster.wait_for_pod_event(name_of(&second[0]), "WaitingForRoom").await;
    assert!(note.contains("4 pods that start together"), "{note}");

    for pod in &first {
        cluster.patch_status(POD, name_of(pod), json!({"phase": "Succeeded"})).await;
    }
    let second = pods_of(cluster, "gangs-y", 4, is_bound).await;
    cluster.create(RESERVATION, gpu_reservation("one-node", "gangs", 8, in_seconds(4), "1h")).await;
    for pod in &second {
        assert!(cluster.wait_for_pod_event(name_of(pod), "Evicted").await.contains("gang of 4"));
    }
}

#[tokio::test]
async fn a_booking_that_stops_at_its_end_evicts_its_pod_and_holds_the_replacement() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("stops", 1, json!({"leadTime": "3s"})).await;
    cluster.create(JOB, job("stops-job", ("reservation", "stops"), 1, json!({}))).await;
    pods_of(cluster, "stops-job", 1, is_gated).await;
    let start = in_seconds(2);
    let mut booking = gpu_reservation("stops", "stops", 8, start, "10s");
    booking["spec"]["atEnd"] = json!("Stop");
    cluster.create(RESERVATION, booking).await;
    let pod = pods_of(cluster, "stops-job", 1, is_bound).await.remove(0);
    cluster.run_pod(name_of(&pod)).await;

    let note = cluster.wait_for_pod_event(name_of(&pod), "Evicted").await;
    assert!(note.contains("atEnd: Stop"), "{note}");
    assert!(Timestamp::now().as_second() >= start.as_second() + 10);
    let replacement = pods_of(cluster, "stops-job", 1, is_gated).await.remove(0);
    cluster.wait_for_pod_event(name_of(&replacement), "BookingOver").await;
}
