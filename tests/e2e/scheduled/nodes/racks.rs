//! `colocateBy`.

use serde_json::{Value, json};

use super::story::*;
use crate::harness::{JOB, POD};

#[tokio::test]
async fn pods_keep_to_one_rack_and_move_together() {
    let story = Story::new("racks", 4, json!({})).await;
    for node in 0..4 {
        story.label(node, json!({"rack": format!("r{}", node % 2)})).await;
    }
    story.wait_for_node_changes().await;
    let in_one_rack = |name, count| -> Value {
        let mut request = story.request(name, count, 8, 7200);
        request["spec"]["colocateBy"] = json!(["rack"]);
        request
    };
    assert_eq!(story.ask(in_one_rack("too-wide", 3)).await["status"]["reason"], "NoNodeFits");
    assert_eq!(story.book(in_one_rack("train", 2)).await, [story.node(0), story.node(2)]);
    story.kubectl(&["cordon", &story.node(2)]).await;
    story.wait_for_nodes("train", &[1, 3]).await;

    let mut job = booking_job("job", story.name, 2, 8);
    job["metadata"]["annotations"]["laycan.dev/colocate-by"] = json!("rack");
    story.create(JOB, job).await;
    let first = story.pod_of("job", "").await;
    let mut nodes =
        [story.run_pod(&first).await, story.run_pod(&story.pod_of("job", &first).await).await];
    nodes.sort();
    assert_eq!(nodes, [story.node(1), story.node(3)]);
}

/// Nodes 0 and 1 are in one rack, and 2 and 3 in another. Every booking keeps to one.
async fn two_racks(name: &'static str) -> Story {
    let story = Story::new(name, 4, json!({"colocateBy": ["rack"]})).await;
    for node in 0..4 {
        story.label(node, json!({"rack": format!("r{}", node / 2)})).await;
    }
    story.wait_for_node_changes().await;
    story
}

#[tokio::test]
async fn a_booking_leaves_its_rack_for_maintenance() {
    let story = two_racks("rack-works").await;
    assert_eq!(
        story.book(story.request("train", 2, 8, 7200)).await,
        [story.node(0), story.node(1)]
    );
    let command = "maintenance m -q rack-works --nodes rack-works-0 --at now --for 6h";
    story
        .admin()
        .run(command)
        .await
        .expect(0, &["to rack-works-2, rack-works-3", "no booking at risk"]);
    story.wait_for_nodes("train", &[2, 3]).await;
}

#[tokio::test]
async fn the_next_booking_goes_to_another_rack_for_an_extension() {
    let story = two_racks("rack-longer").await;
    let own = story.book(story.request("first", 2, 8, 0)).await;
    assert_eq!(story.book(story.request("next", 2, 8, 3700)).await, own);
    story.admin().run("extend first 1h -n rack-longer").await.expect(0, &["Extended"]);
    story.wait_for_nodes("next", &[2, 3]).await;
}

#[tokio::test]
async fn a_replacement_waits_for_the_rack_that_the_others_are_in() {
    let story = two_racks("rack-away").await;
    story.book(story.request("train", 2, 8, 0)).await;
    for pod in ["a", "b"] {
        let node = story.start_pod(booked_pod(pod, "train", 8)).await;
        story.kubectl(&["cordon", &node]).await;
    }
    story.wait_for_gpus(16).await;
    story.delete(POD, "b").await;
    story.create(POD, booked_pod("c", "train", 8)).await;
    story.wait_for_risk("train", "NodeLost").await;
    assert!(story.wait_for_pod_event("c", "WaitingForRoom").await.contains("colocateBy"));
    story.kubectl(&["uncordon", &story.node(1)]).await;
    assert_eq!(story.run_pod("c").await, story.node(1));
}
