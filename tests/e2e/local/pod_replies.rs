//! What the API server says to an Event or an eviction, and what laycan makes of it.

use serde_json::{Value, json};

use crate::harness::*;

async fn pool_of_one_node() -> (Cluster, Operator) {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    cluster.kubectl(&["create", "serviceaccount", "default"]).await;
    cluster.add_pool("pool", 1, json!({"leadTime": "3s"})).await;
    (cluster, operator)
}

#[tokio::test]
async fn objects_with_the_longest_names_get_their_events() {
    let (cluster, _operator) = pool_of_one_node().await;
    // Wherever the second is cut, it ends in a dot or next to one.
    for name in ["a".repeat(253), "b.".repeat(126) + "b"] {
        cluster.create(POD, gated_pod(&name, ("reservation", "none"), 1)).await;
        cluster.wait_for_pod_event(&name, "ReservationNotFound").await;
    }
}

#[tokio::test]
async fn an_eviction_that_is_forbidden_is_not_blamed_on_a_disruption_budget() {
    let (cluster, _operator) = pool_of_one_node().await;
    let roles = Kind::cluster("rbac.authorization.k8s.io/v1", "clusterroles");
    let mut rules = cluster.get(roles, "laycan-pods").await["rules"].take();
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["pods/eviction"]));
    cluster.patch(roles, "laycan-pods", json!({"rules": rules})).await;
    cluster.create(POD, gated_pod("borrower", ("queue", "pool"), 8)).await;
    cluster.wait_for(POD, "borrower", "released", |pod| !is_gated(pod)).await;

    cluster.create(RESERVATION, gpu_reservation("train", "pool", 8, in_seconds(2), "1h")).await;
    let is_at_risk = |train: &Value| condition(train, "AtRisk")["status"] == "True";
    let train = cluster.wait_for(RESERVATION, "train", "at risk", is_at_risk).await;
    assert_eq!(condition(&train, "AtRisk")["reason"], "EvictionRefused");
    let note = cluster.wait_for_pod_event("borrower", "EvictionRefused").await;
    assert!(note.contains("pods/eviction"), "{note}");
}
