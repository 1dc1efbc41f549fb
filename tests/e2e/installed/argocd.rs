//! Argo CD's health check, run by Lua on statuses that the operator wrote.

use serde_json::{Value, json};

use crate::harness::*;

fn as_lua(value: &Value) -> String {
    let table = |fields: Vec<String>| format!("{{{}}}", fields.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::Array(items) => table(items.iter().map(as_lua).collect()),
        Value::Object(fields) => table(
            fields
                .iter()
                .map(|(key, value)| format!("[ {} ]={}", json!(key), as_lua(value)))
                .collect(),
        ),
        scalar => scalar.to_string(),
    }
}

async fn health(object: &Value) -> String {
    let patch = std::fs::read_to_string(repo("deploy/argocd/argocd-cm.yaml")).unwrap();
    let patch: Value = serde_saphyr::from_str(&patch).unwrap();
    let key =
        format!("resource.customizations.health.laycan.dev_{}", object["kind"].as_str().unwrap());
    let script = patch["data"][key].as_str().unwrap();
    // Argo CD gives a script none of Lua's libraries but the basic one.
    let program = format!(
        "local write = io.write; io, os, math, string = nil; obj = {}\nwrite((function() {script} end)().status)",
        as_lua(object)
    );
    printed(tool("lua").args(["-e", &program]).output().await).unwrap()
}

#[tokio::test]
async fn health_follows_the_verdict() {
    let cluster = Cluster::installed().await;
    let start = tomorrow();
    cluster.apply(gpu_queue("pool", 8)).await;
    assert_eq!(health(&gpu_queue("pool", 8)).await, "Progressing");
    let unjudged = json!({"kind": "Reservation", "metadata": {"generation": 1}, "status": {"observedGeneration": -1}});
    assert_eq!(health(&unjudged).await, "Progressing");
    let mut pool = cluster.wait_for_condition(QUEUE, "pool", "Ready", "True").await;
    assert_eq!(health(&pool).await, "Healthy");
    pool["metadata"]["generation"] = json!(2);
    assert_eq!(health(&pool).await, "Progressing");

    for (name, gpus, phase, expected) in [
        ("yes", 8, "Admitted", "Healthy"),
        ("not-now", 8, "Waitlisted", "Suspended"),
        ("never", 9, "Rejected", "Degraded"),
    ] {
        cluster.create(RESERVATION, gpu_reservation(name, "pool", gpus, start, "1h")).await;
        assert_eq!(health(&cluster.wait_for_phase(name, phase).await).await, expected, "{name}");
    }

    cluster.delete(QUEUE, "pool").await;
    let at_risk = cluster.wait_for_condition(RESERVATION, "yes", "AtRisk", "True").await;
    assert_eq!(health(&at_risk).await, "Degraded");
}
