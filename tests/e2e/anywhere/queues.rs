//! The queue tree, in whatever order and shape it arrives, and the Nodes under it.

use serde_json::{Value, json};

use crate::harness::*;

async fn wait_for_gpus(cluster: &Cluster, name: &str, gpus: &str) {
    let holds = |queue: &Value| queue["status"]["guaranteed"][GPU] == gpus;
    cluster.wait_for(QUEUE, name, &format!("{gpus} GPUs guaranteed"), holds).await;
}

async fn wait_for_reason(cluster: &Cluster, kind: Kind, name: &str, reason: &str) {
    let holds = |object: &Value| condition(object, "Ready")["reason"] == reason;
    cluster.wait_for(kind, name, reason, holds).await;
}

fn child(name: &str, parent: &str, gpus: &str) -> Value {
    queue(name, json!({"parentName": parent, "capacity": {GPU: gpus}}))
}

#[tokio::test]
async fn a_reservation_may_come_before_its_queue_and_a_child_before_its_parent() {
    let cluster = Cluster::any().await;
    cluster.apply(gpu_reservation("early", "team", 4, tomorrow(), "1h")).await;
    wait_for_reason(&cluster, RESERVATION, "early", "QueueNotFound").await;

    cluster.apply(child("team", "pool", "50%")).await;
    wait_for_reason(&cluster, QUEUE, "team", "ParentNotFound").await;
    wait_for_reason(&cluster, RESERVATION, "early", "QueueNotReady").await;

    cluster.apply(gpu_queue("pool", 8)).await;
    wait_for_gpus(&cluster, "team", "4").await;
    cluster.wait_for_phase("early", "Admitted").await;
}

#[tokio::test]
async fn a_cycle_of_queues_stops_no_other_queue() {
    let cluster = Cluster::any().await;
    cluster.apply(child("chicken", "egg", "50%")).await;
    cluster.apply(child("egg", "chicken", "50%")).await;
    cluster.apply(gpu_reservation("caught", "egg", 1, tomorrow(), "1h")).await;
    wait_for_reason(&cluster, QUEUE, "chicken", "Cycle").await;
    wait_for_reason(&cluster, QUEUE, "egg", "Cycle").await;
    wait_for_reason(&cluster, RESERVATION, "caught", "QueueNotReady").await;

    cluster.apply(gpu_queue("pool", 8)).await;
    cluster.apply(gpu_reservation("free", "pool", 8, tomorrow(), "1h")).await;
    cluster.wait_for_phase("free", "Admitted").await;
}

#[tokio::test]
async fn a_node_that_leaves_and_returns_gives_its_capacity_back() {
    let cluster = Cluster::any().await;
    let start = tomorrow();
    let add_node = async |name| {
        cluster.add_node(name, json!({"e2e.laycan.dev/pool": "gpu"}), json!({GPU: "8"})).await
    };
    add_node("laycan-e2e-a").await;
    add_node("laycan-e2e-b").await;
    let selector = json!({"matchLabels": {"e2e.laycan.dev/pool": "gpu"}});
    cluster.apply(queue("pool", json!({"nodeSelector": selector}))).await;
    wait_for_gpus(&cluster, "pool", "16").await;

    cluster.apply(gpu_reservation("too-wide", "pool", 9, start, "1h")).await;
    wait_for_reason(&cluster, RESERVATION, "too-wide", "NoNodeFits").await;
    let mut both = gpu_reservation("both", "pool", 8, start, "1h");
    both["spec"]["requests"][0]["count"] = json!(2);
    cluster.apply(both).await;
    let booking = cluster.wait_for_phase("both", "Admitted").await["status"]["booking"].take();

    let expect = async |gpus, at_risk| {
        wait_for_gpus(&cluster, "pool", gpus).await;
        let holds = |both: &Value| (condition(both, "AtRisk")["status"] == "True") == at_risk;
        let both = cluster.wait_for(RESERVATION, "both", &format!("AtRisk={at_risk}"), holds).await;
        assert_eq!(both["status"]["booking"], booking);
    };
    cluster.set_node_ready("laycan-e2e-a", false).await;
    expect("8", true).await;
    cluster.set_node_ready("laycan-e2e-a", true).await;
    expect("16", false).await;
    cluster.delete(NODE, "laycan-e2e-b").await;
    expect("8", true).await;
    add_node("laycan-e2e-b").await;
    expect("16", false).await;
}

#[tokio::test]
async fn nodes_not_yet_listed_after_a_restart_are_not_taken_for_none() {
    let mut cluster = Cluster::any().await;
    cluster
        .add_node("laycan-e2e-a", json!({"e2e.laycan.dev/pool": "gpu"}), json!({GPU: "8"}))
        .await;
    let selector = json!({"matchLabels": {"e2e.laycan.dev/pool": "gpu"}});
    cluster.apply(queue("pool", json!({"nodeSelector": selector}))).await;
    cluster.apply(gpu_reservation("held", "pool", 4, tomorrow(), "1h")).await;
    let held = cluster.wait_for_phase("held", "Admitted").await;

    let (api, history) = (cluster.api(RESERVATION), History::of(&cluster, RESERVATION).await);
    let newcomer =
        serde_json::from_value(gpu_reservation("newcomer", "pool", 4, tomorrow(), "1h")).unwrap();
    let create = async { api.create(&Default::default(), &newcomer).await.unwrap() };
    tokio::join!(cluster.restart_operator(), create);

    cluster.wait_for_phase("newcomer", "Admitted").await;
    let phases = eventually("its history", async || {
        Some(history.phases("newcomer")).filter(|phases| !phases.is_empty()).ok_or("none".into())
    });
    assert_eq!(phases.await[0].0, "Admitted");
    assert_eq!(cluster.get(RESERVATION, "held").await, held);
}
