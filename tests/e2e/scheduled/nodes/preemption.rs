//! PriorityClasses, and evictions that must not fail a Job.

use serde_json::{Value, json};

use super::story::*;
use crate::harness::*;

async fn urgent(story: &Story) -> impl Fn(Value) -> Value {
    let name = story.name;
    story.apply(format!("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: {name}}}, value: 1000}}")).await;
    move |mut pod| {
        pod["spec"]["priorityClassName"] = json!(name);
        pod
    }
}

#[tokio::test]
async fn urgent_borrowers_do_not_displace_a_booked_pod() {
    let story = Story::new("urgent", 2, json!({"placement": "Pool"})).await;
    let urgent = urgent(&story).await;
    story.book(story.request("train", 1, 4, 0)).await;
    story.start_pod(booked_pod("worker", "train", 4)).await;
    // They wait for their queue, and so are released together.
    story.patch(QUEUE, story.name, json!({"spec": {"state": "Closed"}})).await;
    story
        .wait_for(QUEUE, story.name, "closed", |it| condition(it, "Ready")["reason"] == "Closed")
        .await;
    for (name, gpus) in [("half", 4), ("whole", 8)] {
        story.create(POD, urgent(gated_pod(name, ("queue", story.name), gpus))).await;
        story.wait_for_pod_event(name, "QueueClosed").await;
    }
    story.patch(QUEUE, story.name, json!({"spec": {"state": "Open"}})).await;
    assert_ne!(story.run_pod("half").await, story.run_pod("whole").await);
    assert_eq!(story.pods_named("worker").await, ["worker"]);
}

#[tokio::test]
async fn an_urgent_booked_pod_does_not_displace_another_bookings() {
    let story = Story::new("rivals", 2, json!({"placement": "Pool"})).await;
    let urgent = urgent(&story).await;
    story.book(story.request("spread", 2, 4, 0)).await;
    for index in 0..2 {
        let mut pod = booked_pod(&format!("spread-{index}"), "spread", 4);
        pod["spec"]["nodeSelector"] = json!({"kubernetes.io/hostname": story.node(index)});
        story.start_pod(pod).await;
    }
    story.book(story.request("whole", 1, 8, 0)).await;
    story.create(POD, urgent(booked_pod("whole", "whole", 8))).await;
    assert!(story.wait_for_risk("whole", "PodsLate").await.contains("might preempt"));
    assert_eq!(story.pods_named("spread").await.len(), 2);
    story.delete(POD, "spread-1").await;
    assert_eq!(story.run_pod("whole").await, story.node(1));
}

#[tokio::test]
async fn a_pod_that_is_deleted_past_its_budget_is_marked_as_disrupted() {
    let story = Story::new("override", 1, json!({"disruptionBudgets": "Override"})).await;
    let mut pod = gated_pod("borrower", ("queue", story.name), 8);
    pod["spec"]["terminationGracePeriodSeconds"] = json!(1);
    story.start_pod(pod).await;
    let spec = json!({"minAvailable": 1, "selector": {}});
    let budget = json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "keep"}, "spec": spec});
    story.create(Kind::namespaced("policy/v1", "poddisruptionbudgets"), budget).await;
    story.book(story.request("train", 1, 8, 2)).await;
    let pod = story
        .wait_for(POD, "borrower", "deleted", |it| it["metadata"]["deletionTimestamp"].is_string())
        .await;
    assert_eq!(condition(&pod, "DisruptionTarget")["reason"], "DeletedPastBudget");
}

#[tokio::test]
async fn an_urgent_borrower_keeps_off_a_booked_pod_that_it_may_conflict_with() {
    let story = Story::new("conflict", 3, json!({})).await;
    let urgent = urgent(&story).await;
    story.book(story.request("train", 1, 4, 0)).await;
    let node = story.start_pod(with_host_port(booked_pod("worker", "train", 4))).await;
    assert_ne!(
        story.start_pod(urgent(with_host_port(gated_pod("port", ("queue", story.name), 2)))).await,
        node
    );
    let mut apart = urgent(gated_pod("apart", ("queue", story.name), 4));
    let term = json!({"labelSelector": {"matchLabels": {"laycan.dev/reservation": "train"}}, "topologyKey": "kubernetes.io/hostname"});
    apart["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
        json!([term]);
    assert_ne!(story.start_pod(apart).await, node);
    assert_eq!(story.pods_named("worker").await, ["worker"]);
}
