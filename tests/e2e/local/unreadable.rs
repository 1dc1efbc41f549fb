//! Objects that a looser schema, older or newer than ours, let into the store.

use serde_json::{Value, json};

use crate::harness::*;

async fn drop_schema(cluster: &Cluster, plural: &str) {
    let patch = json!([
        {"op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema",
         "value": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        {"op": "add", "path": "/spec/versions/0/selectableFields", "value": []},
    ]);
    let name = format!("{plural}.laycan.dev");
    cluster.kubectl(&["patch", "crd", &name, "--type=json", "-p", &patch.to_string()]).await;
}

/// Retries until the API server has picked up the change of schema.
async fn store(cluster: &Cluster, object: Value) {
    eventually("the schema to go", async || cluster.try_apply(&object).await).await;
}

#[tokio::test]
async fn an_unreadable_object_keeps_its_booking_and_stops_nothing_else() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    let start = tomorrow();
    cluster.apply(gpu_queue("pool", 8)).await;
    cluster.apply(gpu_reservation("garbled", "pool", 6, start, "1h")).await;
    let booking = cluster.wait_for_phase("garbled", "Admitted").await["status"]["booking"].take();

    drop_schema(&cluster, "reservations").await;
    drop_schema(&cluster, "queues").await;
    store(&cluster, reservation("garbled", json!({"queueName": "pool", "requests": "many"}))).await;
    store(&cluster, reservation("stillborn", json!(["not", "a", "spec"]))).await;
    store(&cluster, queue("nonsense", json!({"capacity": 7}))).await;

    let garbled = cluster.wait_for_condition(RESERVATION, "garbled", "Ready", "False").await;
    let ready = condition(&garbled, "Ready");
    assert_eq!(ready["reason"], "InvalidSpec");
    assert!(ready["message"].to_string().contains("requests"), "{ready}");
    cluster.wait_for_phase("stillborn", "Rejected").await;
    cluster.wait_for_condition(QUEUE, "nonsense", "Ready", "False").await;

    // Now they come in a list, where before they came in a watch.
    operator.terminate().await;
    let _operator = cluster.start_operator(&[]).await;
    cluster.apply(gpu_reservation("too-big", "pool", 3, start, "1h")).await;
    cluster.wait_for_phase("too-big", "Waitlisted").await;
    cluster.apply(gpu_reservation("the-rest", "pool", 2, start, "1h")).await;
    cluster.wait_for_phase("the-rest", "Admitted").await;
    assert_eq!(cluster.get(RESERVATION, "garbled").await["status"]["booking"], booking);
}
