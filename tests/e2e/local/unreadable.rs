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
    store(&cluster, reservation("never-valid", json!(["not", "a", "spec"]))).await;
    store(&cluster, queue("nonsense", json!({"capacity": 7}))).await;

    let garbled = cluster.wait_for_condition(RESERVATION, "garbled", "Ready", "False").await;
    let ready = condition(&garbled, "Ready");
    assert_eq!(ready["reason"], "InvalidSpec");
    assert!(ready["message"].to_string().contains("requests"), "{ready}");
    cluster.wait_for_phase("never-valid", "Rejected").await;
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

#[tokio::test]
async fn a_booking_that_cannot_be_read_is_named_and_not_sold_again() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    let start = tomorrow();
    for name in ["newer", "broken"] {
        cluster.apply(gpu_queue(&format!("{name}-pool"), 8)).await;
        cluster.apply(gpu_reservation(name, &format!("{name}-pool"), 6, start, "1h")).await;
        cluster.wait_for_phase(name, "Admitted").await;
    }
    operator.terminate().await;

    // As after a rollback, and after an edit by hand.
    let newer = json!({"booking": {"spec": {"requestPolicy": "FromANewerVersion"}}});
    cluster.patch_status(RESERVATION, "newer", newer).await;
    let mut waves =
        cluster.get(RESERVATION, "broken").await["status"]["booking"]["allocations"].take();
    waves[0]["repeatAfter"] = json!("daily");
    cluster.patch_status(RESERVATION, "broken", json!({"booking": {"allocations": waves}})).await;
    let mut damaged = cluster.list(RESERVATION).await;
    let operator = cluster.start_operator(&[]).await;

    for before in &mut damaged {
        let booking = before["status"]["booking"].take();
        let name = name_of(before);
        let after = cluster.wait_for_condition(RESERVATION, name, "AtRisk", "True").await;
        assert_eq!(condition(&after, "Ready")["reason"], "UnreadableBooking");
        assert_eq!(after["status"]["booking"], booking);
        cluster
            .wait_for_event(RESERVATION, name, |event| event["reason"] == "UnreadableBooking")
            .await;
        assert_eq!(
            operator.metric("laycan_unreadable_bookings", &[("name", name)]).await,
            Some(1.0)
        );
        let log = operator.log();
        assert!(
            log.lines().any(|line| line.contains("cannot read a booking") && line.contains(name))
        );
    }
    for (name, queue, gpus, reason) in [
        ("too-big", "newer-pool", 3, json!("Overcommit")),
        ("the-rest", "newer-pool", 2, Value::Null),
        ("held-up", "broken-pool", 2, json!("PoolUnreadable")),
    ] {
        cluster.apply(gpu_reservation(name, queue, gpus, start, "1h")).await;
        let phase = if reason.is_null() { "Admitted" } else { "Waitlisted" };
        assert_eq!(cluster.wait_for_phase(name, phase).await["status"]["reason"], reason);
    }
    cluster.delete(RESERVATION, "broken").await;
    cluster.wait_for_phase("held-up", "Admitted").await;
}
