//! Taints, and the tolerations of roots and of requests.

use serde_json::{Value, json};

use super::story::*;
use crate::harness::JOB;

#[tokio::test]
async fn a_booking_leaves_a_node_that_is_tainted() {
    let story = Story::new("tainted", 3, json!({})).await;
    assert_eq!(story.book(story.request("train", 1, 8, 600)).await, [story.node(0)]);
    story.taint(0, Some("node.kubernetes.io/disk-pressure")).await;
    story.wait_for_nodes("train", &[1]).await;
    story.taint(1, Some("example.com/broken")).await;
    story.wait_for_nodes("train", &[2]).await;

    // With no other node it is used last, and an upgrade takes nothing away.
    assert_eq!(story.book(story.request("last", 1, 8, 600)).await, [story.node(1)]);
    assert!(story.wait_for_risk("last", "Tainted").await.contains("example.com/broken"));
    story.taint(0, None).await;
    story.wait_for_nodes("last", &[0]).await;
    story.wait_for_risk("last", "NoShortage").await;
}

#[tokio::test]
async fn a_roots_tolerations_go_to_its_pods_and_other_taints_are_cordons() {
    let story = Story::new(
        "tolerant",
        2,
        json!({"tolerations": [{"key": "example.com/gpu", "operator": "Exists"}]}),
    )
    .await;
    story.taint(1, Some("example.com/gpu")).await;
    story.taint(0, Some("example.com/broken")).await;
    story.wait_for_gpus(8).await;
    story.book(story.request("train", 1, 8, 0)).await;
    assert_eq!(story.start_pod(booked_pod("worker", "train", 8)).await, story.node(1));
}

#[tokio::test]
async fn a_job_is_booked_only_on_nodes_whose_taints_it_tolerates() {
    let story = Story::new("job-taints", 2, json!({})).await;
    story.taint(0, Some("example.com/spot")).await;
    story.wait_for_node_changes().await;
    story.create(JOB, booking_job("plain", story.name, 1, 8)).await;
    assert_eq!(story.run_pod(&story.pod_of("plain", "").await).await, story.node(1));

    story.create(JOB, booking_job("waits", story.name, 1, 8)).await;
    let is_promised =
        |job: &Value| job["metadata"]["annotations"]["laycan.dev/promised-start"].is_string();
    assert_eq!(
        story.wait_for(JOB, "waits", "promised", is_promised).await["spec"]["suspend"],
        true
    );
    let mut job = booking_job("spot", story.name, 1, 8);
    job["spec"]["template"]["spec"]["tolerations"] =
        json!([{"key": "example.com/spot", "operator": "Exists"}]);
    story.create(JOB, job).await;
    assert_eq!(story.run_pod(&story.pod_of("spot", "").await).await, story.node(0));
    assert_eq!(story.get(JOB, "waits").await["spec"]["suspend"], true);
}
