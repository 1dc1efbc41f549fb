//! Mistakes that people make are refused at apply, or by a condition, with the cause.

use serde_json::{Value, json};

use crate::harness::*;

/// Applies `object`, and gives what its author is told is wrong with it.
async fn complaint(cluster: &Cluster, kind: Kind, object: &Value) -> String {
    if let Err(refusal) = cluster.try_apply(object).await {
        return refusal;
    }
    let judged = cluster.wait_for(kind, name_of(object), "a verdict", is_current).await;
    let ready = condition(&judged, "Ready");
    assert_eq!(ready["status"], "False", "{} was accepted", object["spec"]);
    assert!(judged["status"]["booking"].is_null());
    format!("{}: {}", ready["reason"], ready["message"].as_str().unwrap())
}

fn request(resources: Value) -> Value {
    json!({"requests": [{"name": "workers", "resources": resources, "duration": "1h"}]})
}

fn booking_with(name: &str, fields: &Value) -> Value {
    let mut spec = request(json!({"cpu": 1}));
    spec["queueName"] = json!("research");
    for (field, value) in fields.as_object().unwrap() {
        spec[field] = value.clone();
    }
    reservation(name, spec)
}

fn research() -> Value {
    queue("research", json!({"capacity": {"cpu": 64, "memory": "1Ti", GPU: 8}}))
}

#[tokio::test]
async fn in_a_reservation() {
    let cluster = Cluster::any().await;
    cluster.apply(research()).await;
    cluster.wait_for_condition(QUEUE, "research", "Ready", "True").await;
    let lasting = |duration| json!({"requests": [{"name": "a", "resources": {"cpu": 1}, "duration": duration}]});
    let cases: &[(Value, &[&str])] = &[
        (request(json!({"memory": "10GB"})), &["memory", "10GB"]),
        (request(json!({GPU: 0.5})), &[GPU, "whole"]),
        (request(json!({GPU: "500m"})), &[GPU, "whole"]),
        (request(json!({GPU: -8})), &[GPU, "-8"]),
        (request(json!({"cpu": "-1"})), &["cpu", "-1"]),
        (request(json!({"cpu": "50%"})), &["cpu", "50%"]),
        (request(json!({"nvidia.com/gpus": 1})), &["nvidia.com/gpus", "research"]),
        (lasting("2 hours"), &["duration", "2 hours"]),
        (lasting("0s"), &["duration"]),
        (
            json!({"earliestStart": in_seconds(7200), "deadline": in_seconds(3600)}),
            &["deadline", "earliestStart"],
        ),
        (json!({"start": tomorrow(), "deadline": in_seconds(200_000)}), &["start", "deadline"]),
        (json!({"start": "2031-01-11 08:00"}), &["start", "2031-01-11 08:00"]),
        (json!({"deadlin": tomorrow()}), &["unknown field", "deadlin"]),
        (json!({"queueName": "reserch"}), &["QueueNotFound", "reserch"]),
    ];
    for (number, (fields, words)) in cases.iter().enumerate() {
        let object = booking_with(&format!("mistake-{number}"), fields);
        let told = complaint(&cluster, RESERVATION, &object).await;
        println!("{fields}\n  {told}");
        assert!(words.iter().all(|word| told.contains(word)), "{fields} gave: {told}");
    }
}

#[tokio::test]
async fn in_a_queue() {
    let cluster = Cluster::any().await;
    cluster.apply(research()).await;
    cluster.wait_for_condition(QUEUE, "research", "Ready", "True").await;
    let child = |capacity| json!({"parentName": "research", "capacity": capacity});
    let cases: &[(Value, &[&str])] = &[
        (child(json!({"cpu": "50 %"})), &["cpu", "50 %"]),
        (child(json!({"memory": "10GB"})), &["memory", "10GB"]),
        (child(json!({GPU: -1})), &[GPU, "-1"]),
        (json!({"capacity": {"cpu": "50%"}}), &["cpu", "root"]),
        (json!({"capacity": {"cpu": "1E"}}), &["cpu", "1E"]),
        (json!({"parent": "research", "capacity": {"cpu": 1}}), &["unknown field", "parent"]),
        (json!({"parentName": "reserch", "capacity": {"cpu": 1}}), &["ParentNotFound", "reserch"]),
    ];
    for (number, (spec, words)) in cases.iter().enumerate() {
        let object = queue(&format!("mistake-{number}"), spec.clone());
        let told = complaint(&cluster, QUEUE, &object).await;
        println!("{spec}\n  {told}");
        assert!(words.iter().all(|word| told.contains(word)), "{spec} gave: {told}");
    }

    let reparent = queue("research", json!({"parentName": "other", "capacity": {"cpu": 1}}));
    let told = cluster.try_apply(reparent).await.unwrap_err();
    assert!(told.contains("parentName"), "{told}");
}

#[tokio::test]
async fn memory_that_looks_like_mebibytes_is_booked_as_bytes_with_a_warning() {
    let cluster = Cluster::any().await;
    cluster.apply(research()).await;
    cluster.apply(booking_with("bytes", &request(json!({"memory": 4096})))).await;
    cluster.wait_for_phase("bytes", "Active").await;
    let warns =
        |event: &Value| event["type"] == "Warning" && event["note"].to_string().contains("4096Mi");
    cluster.wait_for_event(RESERVATION, "bytes", warns).await;
}
