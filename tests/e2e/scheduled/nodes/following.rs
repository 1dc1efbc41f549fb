//! A booking steps around running pods and other bookings, and is where its own pods are.

use serde_json::{Value, json};

use super::story::*;
use crate::harness::*;

#[tokio::test]
async fn a_booking_takes_empty_nodes_and_evicts_nobody() {
    let story = Story::new("around", 8, json!({})).await;
    // It has the first nodes before the borrowers come, and they can use no others.
    let first = story.book(story.request("train", 4, 8, 25)).await;
    for (index, node) in first.iter().enumerate() {
        let mut pod = gated_pod(&format!("borrower-{index}"), ("queue", story.name), 8);
        pod["spec"]["nodeSelector"] = json!({"kubernetes.io/hostname": node});
        story.start_pod(pod).await;
    }
    for index in 0..4 {
        let node = story.start_pod(booked_pod(&format!("worker-{index}"), "train", 8)).await;
        assert!(!first.contains(&node), "{node}");
    }
    assert_eq!(story.pods_named("borrower").await.len(), 4);
}

#[tokio::test]
async fn a_booking_that_starts_at_once_takes_empty_nodes() {
    let story = Story::new("at-once", 3, json!({})).await;
    let lent = story.start_pod(gated_pod("borrower", ("queue", story.name), 8)).await;
    story.wait_for(QUEUE, story.name, "use", |it| !it["status"]["used"][GPU].is_null()).await;
    assert!(!story.book(story.request("train", 2, 8, 0)).await.contains(&lent));
    story.start_pod(booked_pod("worker", "train", 8)).await;
    assert_eq!(story.pods_named("borrower").await.len(), 1);
}

#[tokio::test]
async fn the_next_booking_makes_way_for_an_extension() {
    let story = Story::new("extended", 2, json!({})).await;
    let own = story.book(story.request("first", 1, 8, 0)).await;
    assert_eq!(story.book(story.request("next", 1, 8, 3700)).await, own);
    story.start_pod(booked_pod("worker", "first", 8)).await;
    story.admin().run("extend first 1h -n extended").await.expect(0, &["Extended"]);
    story.wait_for_nodes("first", &[0]).await;
    story.wait_for_nodes("next", &[1]).await;
}

#[tokio::test]
async fn a_booking_stays_with_its_pod_while_the_node_is_away() {
    let story = Story::new("flap", 2, json!({})).await;
    story.book(story.request("first", 1, 8, 0)).await;
    let node = story.start_pod(booked_pod("worker", "first", 8)).await;
    story.set_node_ready(&node, false).await;
    assert!(story.wait_for_risk("first", "NodeLost").await.contains("is not ready"));
    story.set_node_ready(&node, true).await;
    story.wait_for_risk("first", "NoShortage").await;
    story.book(story.request("second", 1, 8, 0)).await;
    assert_ne!(story.start_pod(booked_pod("other", "second", 8)).await, node);
    story.wait_for_nodes("first", &[0]).await;

    story.kubectl(&["cordon", &node]).await;
    story.wait_for_gpus(8).await;
    let phrases = ["flap/first", "flap/worker: of Reservation first, 8 nvidia.com/gpu"];
    story.admin().run(&format!("timeline --node {node}")).await.expect(0, &phrases);
}

#[tokio::test]
async fn a_replacement_takes_over_from_a_pod_that_is_still_terminating() {
    let story = Story::new("replaced", 2, json!({})).await;
    story.book(story.request("train", 1, 8, 0)).await;
    let mut pod = booked_pod("", "train", 8);
    pod["spec"]["terminationGracePeriodSeconds"] = json!(600);
    let mut job = job_of("job", pod);
    job["spec"]["backoffLimit"] = json!(3);
    story.create(JOB, job).await;
    let old = story.pod_of("job", "").await;
    story.run_pod(&old).await;
    story.delete(POD, &old).await;

    let new = story.pod_of("job", &old).await;
    assert_eq!(story.run_pod(&new).await, story.node(1));
    let record =
        story.get(POD, &new).await["metadata"]["annotations"]["laycan.dev/released"].take();
    assert_eq!(serde_json::from_str::<Value>(record.as_str().unwrap()).unwrap()["booked"], true);
    story.wait_for_nodes("train", &[1]).await;
}

#[tokio::test]
async fn a_full_share_waits_for_a_node_that_is_away() {
    let story = Story::new("away", 2, json!({})).await;
    story.set_node_ready(&story.node(1), false).await;
    story.wait_for_gpus(8).await;
    let answer = story.ask(story.request("all", 2, 8, 30 * 86_400)).await;
    assert_eq!(
        [&answer["status"]["phase"], &answer["status"]["reason"]],
        ["Waitlisted", "NodesAway"]
    );
    assert!(
        condition(&answer, "Ready")["message"].as_str().unwrap().contains("node away-1 is away")
    );
    story.set_node_ready(&story.node(1), true).await;
    story.wait_for_phase("all", "Admitted").await;
}

#[tokio::test]
async fn a_booking_on_a_cordoned_node_stays_there_when_it_is_extended_and_the_rest_is_lent() {
    let story = Story::new("cordoned", 2, json!({})).await;
    story.book(story.request("train", 1, 8, 0)).await;
    let node = story.start_pod(booked_pod("worker", "train", 8)).await;
    story.kubectl(&["cordon", &node]).await;
    story.wait_for_gpus(8).await;
    story.start_pod(gated_pod("borrower", ("queue", story.name), 8)).await;
    story.admin().run("extend train 1h -n cordoned").await.expect(0, &["Extended"]);
    story.wait_for_nodes("train", &[0]).await;
    assert_eq!(story.pods_named("borrower").await, ["borrower"]);
}

#[tokio::test]
async fn a_small_pod_holds_its_own_place_and_not_a_larger_ones() {
    let story = Story::new("mixed", 4, json!({})).await;
    let mut request = story.request("train", 1, 8, 0);
    let small = json!({"name": "z-small", "resources": {GPU: 2}, "duration": "1h"});
    request["spec"]["requests"].as_array_mut().unwrap().push(small);
    let own = story.book(request).await;
    assert_eq!([story.start_pod(booked_pod("small", "train", 2)).await], *own);
    story.kubectl(&["cordon", &own[0]]).await;
    story.wait_for_gpus(24).await;
    story.start_pod(booked_pod("large", "train", 8)).await;
    assert_eq!(nodes_of(&story.get(RESERVATION, "train").await), own);
}
