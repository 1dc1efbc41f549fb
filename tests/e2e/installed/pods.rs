//! The whole story on a real kubelet: the webhook, a Job, an eviction, and a container that starts.

use serde_json::{Value, json};

use crate::harness::*;

/// Any node can be given this, so the pool is full with one pod whatever the machine.
const DEVICE: &str = "e2e.laycan.dev/device";

/// With no gate of its own. It runs the operator's image, the one that every test cluster has.
fn job(name: &str, label: (&str, &str), image: &Value, args: &[&str]) -> Value {
    let container = json!({"name": "app", "image": image, "args": args, "resources": {"limits": {DEVICE: "1"}}});
    let template = json!({
        "metadata": {"labels": {format!("laycan.dev/{}", label.0): label.1}},
        "spec": {"restartPolicy": "Never", "containers": [container]},
    });
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": template}})
}

async fn pod_of(cluster: &Cluster, job: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually(&format!("a pod of {job} that is {what}"), async || {
        let mut pods = cluster.list(POD).await;
        pods.retain(|pod| name_of(pod).starts_with(job));
        pods.iter().find(|pod| holds(pod)).cloned().ok_or_else(|| format!("{:#}", json!(pods)))
    })
    .await
}

#[tokio::test]
async fn a_job_starts_in_its_booking_where_a_borrower_ran() {
    let cluster = Cluster::installed().await;
    let operators = cluster.api_in(POD, OPERATOR_NAMESPACE).list(&Default::default()).await;
    let operator = operators.unwrap().items.remove(0).data["spec"].take();
    let (node, image) =
        (operator["nodeName"].as_str().unwrap(), &operator["containers"][0]["image"]);
    cluster
        .patch_status(NODE, node, json!({"capacity": {DEVICE: "1"}, "allocatable": {DEVICE: "1"}}))
        .await;
    let selector = json!({"matchLabels": {"kubernetes.io/hostname": node}});
    cluster.create(QUEUE, queue("pool", json!({"nodeSelector": selector, "leadTime": "6s"}))).await;

    let idler = ["run", "--hold", "--calendar-only"];
    let mut borrowing_job = job("borrower", ("queue", "pool"), image, &idler);
    // It exits with 0 on SIGTERM, which the Job may count as a completion rather than replace.
    borrowing_job["spec"]["completions"] = json!(100);
    cluster.create(JOB, borrowing_job).await;
    let borrower =
        pod_of(&cluster, "borrower", "running", |pod| pod["status"]["phase"] == "Running").await;

    let start = in_seconds(10);
    let request = json!({"name": "worker", "resources": {DEVICE: 1}, "duration": "1h"});
    cluster
        .create(
            RESERVATION,
            reservation(
                "train",
                json!({"queueName": "pool", "start": start, "requests": [request]}),
            ),
        )
        .await;
    cluster.wait_for(RESERVATION, "train", "booked", |o| o["status"]["booking"].is_object()).await;
    cluster.create(JOB, job("train", ("reservation", "train"), image, &["--version"])).await;

    let worker =
        pod_of(&cluster, "train", "done", |pod| pod["status"]["phase"] == "Succeeded").await;
    let started = &worker["status"]["containerStatuses"][0]["state"]["terminated"]["startedAt"];
    let late = time(started).as_second() - start.as_second();
    println!("the container started {late} s after the booking");
    assert!(late >= 0);
    cluster.wait_for_pod_event(name_of(&borrower), "Evicted").await;
    let replacement = pod_of(&cluster, "borrower", "held", is_gated).await;
    cluster.wait_for_pod_event(name_of(&replacement), "WaitingForRoom").await;

    cluster.kubectl(&["delete", "jobs", "borrower", "train"]).await;
    cluster
        .patch_status(
            NODE,
            node,
            json!({"capacity": {DEVICE: null}, "allocatable": {DEVICE: null}}),
        )
        .await;
}
