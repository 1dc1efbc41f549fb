//! What pods need that their booking does not name.

use serde_json::{Value, json};

use super::story::*;
use crate::harness::*;

fn with_cpus(mut pod: Value, cpus: u32) -> Value {
    pod["spec"]["containers"][0]["resources"]["requests"] = json!({"cpu": cpus.to_string()});
    pod
}

#[tokio::test]
async fn pods_that_each_want_all_of_a_nodes_cpus_both_run() {
    let story = Story::new("cpus", 2, json!({})).await;
    for name in ["a", "b"] {
        assert_eq!(story.book(story.request(name, 1, 4, 5)).await, [story.node(0)]);
        story.create(POD, with_cpus(booked_pod(name, name, 4), 64)).await;
    }
    assert_ne!(story.run_pod("a").await, story.run_pod("b").await);
}

#[tokio::test]
async fn booked_cpus_come_before_those_that_a_pod_only_asks_for() {
    let story = Story::new("booked-cpus", 2, json!({})).await;
    let mut named = story.request("named", 1, 4, 0);
    named["spec"]["requests"][0]["resources"]["cpu"] = json!(32);
    assert_eq!(story.book(named).await, story.book(story.request("unnamed", 1, 4, 0)).await);
    assert_eq!(
        story.start_pod(with_cpus(booked_pod("greedy", "unnamed", 4), 64)).await,
        story.node(1)
    );
    assert_eq!(
        story.start_pod(with_cpus(booked_pod("modest", "named", 4), 32)).await,
        story.node(0)
    );
}

#[tokio::test]
async fn a_launcher_runs_beside_workers_that_fill_their_nodes() {
    let story = Story::new("launcher", 2, json!({})).await;
    story.book(story.request("train", 1, 8, 0)).await;
    let node = story.start_pod(with_cpus(booked_pod("worker", "train", 8), 64)).await;
    assert_ne!(story.start_pod(with_cpus(booked_pod("launcher", "train", 0), 4)).await, node);
}

async fn local_volume(story: &Story, claim: &str, node: usize) -> Value {
    let (name, namespace, node) = (format!("{}-{claim}", story.name), story.name, story.node(node));
    story
        .apply(format!(
            "apiVersion: v1
kind: PersistentVolume
metadata: {{name: {name}}}
spec:
  capacity: {{storage: 1Gi}}
  accessModes: [ReadWriteOnce]
  local: {{path: /data}}
  nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: kubernetes.io/hostname, operator: In, values: [{node}]}}]}}]}}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: {claim}, namespace: {namespace}}}
spec: {{volumeName: {name}, storageClassName: '', accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}"
        ))
        .await;
    let claims = Kind::namespaced("v1", "persistentvolumeclaims");
    story.wait_for(claims, claim, "bound", |it| it["status"]["phase"] == "Bound").await;
    json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}])
}

#[tokio::test]
async fn a_booking_goes_to_its_pods_volume_or_says_why_not() {
    let story = Story::new("volume", 3, json!({})).await;
    let volumes = local_volume(&story, "data", 2).await;
    let with_volume = |mut pod: Value| {
        pod["spec"]["volumes"] = volumes.clone();
        pod
    };
    assert_eq!(story.book(story.request("first", 1, 8, 0)).await, [story.node(0)]);
    assert_eq!(story.start_pod(with_volume(booked_pod("a", "first", 8))).await, story.node(2));
    story.wait_for_nodes("first", &[2]).await;

    story.book(story.request("second", 1, 8, 0)).await;
    story.create(POD, with_volume(booked_pod("b", "second", 8))).await;
    assert!(story.wait_for_risk("second", "PodsLate").await.contains("on a node that it can use"));
}

#[tokio::test]
async fn a_job_is_booked_where_its_volume_is() {
    let story = Story::new("job-volume", 2, json!({})).await;
    let mut job = booking_job("job", story.name, 1, 8);
    job["spec"]["template"]["spec"]["volumes"] = local_volume(&story, "data", 1).await;
    story.create(JOB, job).await;
    assert_eq!(story.run_pod(&story.pod_of("job", "").await).await, story.node(1));
    assert_eq!(
        story.list(RESERVATION).await[0]["status"]["booking"]["allocations"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test]
async fn a_pod_that_the_scheduler_refuses_moves_and_its_job_does_not_fail() {
    let story = Story::new("refused", 2, json!({})).await;
    let apart = |mut pod: Value| {
        let term = json!({"labelSelector": {"matchLabels": {"laycan.dev/other": "x"}}, "topologyKey": "kubernetes.io/hostname"});
        pod["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
            json!([term]);
        pod
    };
    let mut foreign = labelled_pod("foreign", ("other", "x"), 0);
    foreign["spec"]["nodeName"] = json!(story.node(0));
    story.create(POD, foreign).await;
    assert_eq!(story.book(story.request("train", 1, 8, 0)).await, [story.node(0)]);
    story.create(JOB, job_of("job", apart(booked_pod("", "train", 8)))).await;
    let first = story.pod_of("job", "").await;
    assert_eq!(story.run_pod(&story.pod_of("job", &first).await).await, story.node(1));
    assert!(story.get(JOB, "job").await["status"]["failed"].is_null());
    story.wait_for_risk("train", "NoShortage").await;

    // Nobody would make this one again, so it stays.
    story.book(story.request("bare", 1, 8, 0)).await;
    story.create(POD, apart(booked_pod("bare", "bare", 8))).await;
    assert!(story.wait_for_risk("bare", "Unschedulable").await.contains("anti-affinity"));
}

#[tokio::test]
async fn a_quota_that_keeps_pods_from_being_made_is_named() {
    let story = Story::new("quota", 1, json!({"placement": "Pool"})).await;
    let quotas = Kind::namespaced("v1", "resourcequotas");
    let spec = json!({"hard": {format!("requests.{GPU}"): "16"}});
    story.create(quotas, json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "gpus"}, "spec": spec})).await;
    story.wait_for(quotas, "gpus", "counted", |it| it["status"]["used"].is_object()).await;
    story.book(story.request("train", 1, 8, 0)).await;
    for name in ["held-0", "held-1"] {
        story.create(POD, gated_pod(name, ("queue", story.name), 8)).await;
    }
    story.create(JOB, job_of("job", booked_pod("", "train", 8))).await;
    assert!(story.wait_for_risk("train", "QuotaExceeded").await.contains("ResourceQuota gpus"));
    story.delete(POD, "held-0").await;
    story.run_pod(&story.pod_of("job", "").await).await;
    story.wait_for_risk("train", "NoShortage").await;
}

#[tokio::test]
async fn pod_slots_count_in_sum_where_no_nodes_are_named() {
    let story = Story::new("slots", 1, json!({"placement": "Pool"})).await;
    story.patch_status(NODE, &story.node(0), json!({"allocatable": {"pods": "18"}})).await;
    story.wait_for_node_changes().await;
    let small = |name, count| {
        let mut request = story.request(name, count, 0, 600);
        request["spec"]["requests"][0]["resources"] = json!({"cpu": "100m"});
        request
    };
    let answer = story.ask(small("many", 30)).await;
    assert!(
        condition(&answer, "Ready")["message"].as_str().unwrap().contains("only 18 of the 30 pods"),
        "{answer:#}"
    );
    story.book(small("few", 18)).await;
}

#[tokio::test]
async fn a_queue_that_shares_only_gpus_warns() {
    let story = Story::new("only-gpus", 1, json!({})).await;
    story
        .create(
            QUEUE,
            queue("only-gpus-team", json!({"parentName": story.name, "capacity": {GPU: "100%"}})),
        )
        .await;
    let team = story.wait_for_condition(QUEUE, "only-gpus-team", "Ready", "True").await;
    assert!(
        condition(&team, "Ready")["message"]
            .as_str()
            .unwrap()
            .contains("no cpu or memory can be booked")
    );
}

#[tokio::test]
async fn small_pods_that_have_one_host_port_each_get_a_node() {
    let story = Story::new("ports", 5, json!({})).await;
    assert_eq!(story.book(story.request("train", 5, 1, 0)).await, [story.node(0)]);
    for index in 0..5 {
        story.create(POD, with_host_port(booked_pod(&format!("worker-{index}"), "train", 1))).await;
    }
    for index in 0..5 {
        story.run_pod(&format!("worker-{index}")).await;
    }
    story.wait_for_nodes("train", &[0, 1, 2, 3, 4]).await;
}

#[tokio::test]
async fn a_booked_pod_behind_another_gate_is_reported() {
    let story = Story::new("gates", 1, json!({})).await;
    story.book(story.request("train", 1, 8, 0)).await;
    let mut pod = booked_pod("worker", "train", 8);
    pod["spec"]["schedulingGates"] = json!([{"name": "example.com/other"}, {"name": GATE}]);
    story.create(POD, pod).await;
    assert!(story.wait_for_risk("train", "PodsLate").await.contains("another scheduling gate"));
}
