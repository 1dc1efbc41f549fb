//! A yes, a no, and the waitlist.

use jiff::SignedDuration;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_no_says_why_and_when() {
    let cluster = Cluster::any().await;
    let start = tomorrow();
    cluster.apply(gpu_queue("pool", 8)).await;
    cluster.apply(gpu_reservation("first", "pool", 6, start, "2h")).await;
    let first = cluster.wait_for_phase("first", "Admitted").await;
    let end = start + SignedDuration::from_hours(2);
    assert_eq!(first["status"]["start"], json!(start));
    assert_eq!(first["status"]["end"], json!(end));

    cluster.apply(gpu_reservation("second", "pool", 4, start, "1h")).await;
    let second = cluster.wait_for_phase("second", "Waitlisted").await;
    assert_eq!(condition(&second, "Admitted")["reason"], "Overcommit");
    assert_eq!(
        second["status"]["shortfall"],
        json!({"queue": "pool", "resource": GPU, "at": start, "wanted": "4", "free": "2"})
    );
    assert_eq!(second["status"]["earliestFit"], json!(end));

    // The start that it names is one that can be had.
    cluster.apply(gpu_reservation("second", "pool", 4, end, "1h")).await;
    cluster.wait_for_phase("second", "Admitted").await;
}

#[tokio::test]
async fn freed_capacity_goes_to_the_highest_priority_waiter_and_events_tell_of_it() {
    let cluster = Cluster::any().await;
    let start = tomorrow();
    cluster.apply(queue("pool", json!({"capacity": {GPU: 8}, "maxPriority": 10}))).await;
    for (name, priority, phase) in
        [("holder", 0, "Admitted"), ("older", 0, "Waitlisted"), ("urgent", 5, "Waitlisted")]
    {
        let mut rival = gpu_reservation(name, "pool", 8, start, "1h");
        rival["spec"]["priority"] = json!(priority);
        cluster.create(RESERVATION, rival).await;
        cluster.wait_for_phase(name, phase).await;
    }
    let names_the_resource = |event: &serde_json::Value| event["note"].to_string().contains(GPU);
    cluster.wait_for_event(RESERVATION, "urgent", names_the_resource).await;

    cluster.delete(RESERVATION, "holder").await;
    cluster.wait_for_phase("urgent", "Admitted").await;
    cluster.wait_for_event(RESERVATION, "urgent", |event| event["reason"] == "Admitted").await;
    assert_eq!(cluster.get(RESERVATION, "older").await["status"]["phase"], "Waitlisted");

    cluster.patch(QUEUE, "pool", json!({"spec": {"capacity": {GPU: 16}}})).await;
    cluster.wait_for_phase("older", "Admitted").await;
}

#[tokio::test]
async fn amounts_are_exact_and_do_not_wrap() {
    let cluster = Cluster::any().await;
    let start = tomorrow();
    let ask = |name, count: u32, resources| {
        let request =
            json!({"name": "pods", "count": count, "resources": resources, "duration": "1h"});
        reservation(name, json!({"queueName": "pool", "start": start, "requests": [request]}))
    };
    cluster.apply(queue("pool", json!({"capacity": {"cpu": 300, GPU: 8}}))).await;

    cluster.apply(ask("thousand", 1000, json!({"cpu": "300m"}))).await;
    cluster.wait_for_phase("thousand", "Admitted").await;
    cluster.apply(ask("one-more", 1, json!({"cpu": "1m"}))).await;
    cluster.wait_for_phase("one-more", "Waitlisted").await;
    cluster.apply(ask("decimal", 1, json!({"cpu": 0.5}))).await;
    let decimal = cluster.wait_for_phase("decimal", "Waitlisted").await;
    assert_eq!(decimal["status"]["shortfall"]["wanted"], "500m");

    cluster.apply(ask("huge", 2, json!({GPU: i64::MAX.to_string()}))).await;
    cluster.wait_for_phase("huge", "Rejected").await;
}

#[tokio::test]
async fn a_series_past_the_limit_on_waves_waits_until_an_admin_raises_it() {
    let cluster = Cluster::any().await;
    cluster.apply(queue("pool", json!({"capacity": {GPU: 8}, "maxWavesPerNamespace": 100}))).await;
    cluster.wait_for_condition(QUEUE, "pool", "Ready", "True").await;
    let requests = json!([{"name": "main", "resources": {GPU: 1}, "duration": "10m"}]);
    let spec =
        json!({"queueName": "pool", "recurrence": {"schedule": "0 * * * *"}, "requests": requests});
    cluster.create(RESERVATION, reservation("hourly", spec)).await;
    let refused = cluster.wait_for_phase("hourly", "Waitlisted").await;
    assert_eq!(condition(&refused, "Admitted")["reason"], "WaveLimit");

    let child = queue("child", json!({"parentName": "pool", "maxWavesPerNamespace": 5000}));
    assert!(cluster.try_apply(child).await.unwrap_err().contains("for roots only"));
    cluster.patch(QUEUE, "pool", json!({"spec": {"maxWavesPerNamespace": 5000}})).await;
    cluster.wait_for_condition(RESERVATION, "hourly", "Admitted", "True").await;
}
