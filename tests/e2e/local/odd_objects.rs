//! What the API server stores and k8s-openapi cannot read: times past the year 9999, and
//! `managedFields` of any depth. The harness cannot read them either, so these tests use kubectl.

use serde_json::{Value, json};

use crate::harness::*;

/// In UTC, as the API server serves them, these are in the years 10000 and -1.
const FARTHER: &str = "9999-12-31T23:59:59-23:00";
const EARLY: &str = "0000-01-01T00:00:00+23:00";

async fn patch(cluster: &Cluster, object: &str, patch: Value) {
    let patch = patch.to_string();
    let mut args = vec!["patch", "--type=merge", "-p", &patch];
    args.extend(object.split(' '));
    cluster.kubectl(&args).await;
}

async fn wait_until(cluster: &Cluster, object: &str, path: &str, expected: &str) {
    eventually(&format!("{path} of {object} to be {expected:?}"), async || {
        let found = cluster.kubectl(&["get", object, &format!("-o=jsonpath={{{path}}}")]).await;
        if found == expected { Ok(()) } else { Err(found) }
    })
    .await;
}

#[tokio::test]
async fn odd_objects_of_every_kind_are_counted_and_stop_nothing() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    cluster.kubectl(&["create", "serviceaccount", "default"]).await;
    cluster.add_pool("pool", 2, json!({"placement": "Nodes"})).await;
    let start = tomorrow();
    cluster.create(RESERVATION, gpu_reservation("first", "pool", 8, start, "1h")).await;
    let first = cluster.wait_for_phase("first", "Admitted").await;
    let booked_node = &first["status"]["booking"]["allocations"][0]["nodes"][0]["name"];
    let mut foreign = labelled_pod("foreign", ("other", "x"), 6);
    foreign["spec"]["nodeName"] = json!(if booked_node == "pool-0" { "pool-1" } else { "pool-0" });
    cluster.create(POD, foreign).await;
    cluster.create(POD, gated_pod("waiter", ("reservation", "none"), 1)).await;
    assert!(operator.terminate().await.success());
    cluster.create(POD, gated_pod("borrower", ("queue", "pool"), 1)).await;
    let yarn = json!({
        "apiVersion": QUEUE.api_version,
        "kind": "YarnCluster",
        "metadata": {"name": "prod"},
        "spec": {"yarnSite": {"configMapName": "absent"}},
    });
    cluster.apply(yarn).await;

    for object in [
        "pod/foreign",
        "pod/waiter",
        "pod/borrower",
        "node/pool-0",
        "namespace/default",
        "queue/pool",
        "reservation/first",
        "yarncluster/prod",
        "lease/laycan -n laycan-system",
    ] {
        cluster.give_odd_managed_fields(object).await;
    }
    // Last, for the API server cannot patch an object again once it has a time in those years.
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": FARTHER});
    let status = json!({"status": {"startTime": EARLY, "conditions": [ready]}});
    patch(&cluster, "pod/foreign --subresource=status", status).await;
    patch(&cluster, "node/pool-0 --subresource=status", json!({"status": {"conditions": [ready]}}))
        .await;
    let taint = json!({"key": "old", "effect": "PreferNoSchedule", "timeAdded": PAST_JIFF});
    patch(&cluster, "node/pool-1", json!({"spec": {"taints": [taint]}})).await;
    let renewed = json!({"spec": {"renewTime": "9999-12-31T00:00:00.000000Z"}});
    patch(&cluster, "lease/laycan -n laycan-system", renewed).await;
    cluster.kubectl(&["delete", "pod/foreign", "--wait=false", "--grace-period=9000000000"]).await;

    // One node is booked, and the foreign pod leaves two GPUs of the other.
    let admin = cluster.admin();
    let fit = |gpus| format!("fit -q pool --gpus {gpus} --for 1h --at {start}");
    admin.run(&fit(2)).await.expect(0, &[]);
    admin.run(&fit(3)).await.expect(3, &[]);
    let operator = cluster.start_operator(&[]).await;
    cluster.create(RESERVATION, gpu_reservation("too-big", "pool", 3, start, "1h")).await;
    cluster.wait_for_phase("too-big", "Waitlisted").await;
    cluster.create(RESERVATION, gpu_reservation("the-rest", "pool", 2, start, "1h")).await;
    cluster.wait_for_phase("the-rest", "Admitted").await;
    wait_until(&cluster, "pod/borrower", ".spec.schedulingGates", "").await;
    wait_until(
        &cluster,
        "yarncluster/prod",
        ".status.conditions[0].reason",
        "ReferenceUnavailable",
    )
    .await;

    // Now they come in a watch, where before they came in a list.
    cluster.create(POD, gated_pod("late", ("reservation", "soon"), 1)).await;
    cluster.give_odd_managed_fields("pod/late").await;
    cluster.create(RESERVATION, gpu_reservation("soon", "pool", 1, in_seconds(0), "1h")).await;
    wait_until(&cluster, "pod/late", ".spec.schedulingGates", "").await;

    admin.run("queues").await.expect(0, &["pool"]);
    admin.run("timeline --node pool-0").await.expect(0, &[]);
    admin.run("extend first 1h").await.expect(0, &["Extended"]);
    admin.run("ungate").await.expect(0, &["default/waiter ungated"]);
    assert_eq!(operator.metric("laycan_unreadable_objects", &[]).await, None);
    assert_eq!(operator.metric("laycan_watch_errors_total", &[]).await, Some(0.0));
}

#[tokio::test]
async fn a_spark_driver_with_odd_fields_is_found() {
    let cluster = Cluster::local().await;
    cluster.kubectl(&["create", "serviceaccount", "default"]).await;
    let mut driver = labelled_pod("driver", ("other", "x"), 0);
    driver["metadata"]["labels"] =
        json!({"spark-role": "driver", "spark-app-name": "etl", "spark-app-selector": "spark-1"});
    cluster.create(POD, driver).await;
    let running = json!({"status": {"phase": "Running", "startTime": PAST_JIFF}});
    patch(&cluster, "pod/driver --subresource=status", running).await;
    cluster.give_odd_managed_fields("pod/driver").await;

    let _operator = cluster.start_operator(&[]).await;
    cluster.create(QUEUE, gpu_queue("pool", 8)).await;
    let mut linked = gpu_reservation("linked", "pool", 1, in_seconds(0), "1h");
    linked["spec"]["application"] = json!({"spark": {"name": "etl"}});
    cluster.create(RESERVATION, linked).await;
    wait_until(&cluster, "reservation/linked", ".status.application.state", "RUNNING").await;
}

#[tokio::test]
async fn a_list_that_keeps_failing_shows_in_readiness_and_in_the_metrics() {
    let cluster = Cluster::local().await;
    let args = ["--lease-duration=5s", "--webhook-listen=127.0.0.1:0"];
    let mut with_webhook = cluster.start_operator(&args).await;
    cluster.create(QUEUE, gpu_queue("first", 8)).await;
    cluster.wait_for_condition(QUEUE, "first", "Ready", "True").await;
    let plain = cluster.start_operator(&[]).await;
    let rule = r#"{"op": "test", "path": "/rules/0/resources/1", "value": "reservations"}"#;
    let set_verbs = async |verbs: &str| {
        let patch =
            format!(r#"[{rule}, {{"op": "replace", "path": "/rules/0/verbs", "value": {verbs}}}]"#);
        cluster.kubectl(&["patch", "clusterrole/laycan", "--type=json", "-p", &patch]).await;
    };
    set_verbs(r#"["get", "watch"]"#).await;

    // One lists afresh as it takes the Lease, and the other as it loses it.
    with_webhook.signal("STOP");
    leader_of(std::slice::from_ref(&plain)).await;
    with_webhook.signal("CONT");
    let failing_for = async |replica: &Operator, seconds: f64| {
        eventually("the list to have kept failing", async || {
            let labels = [("resource", "reservations")];
            let failing = replica.metric("laycan_list_failing_seconds", &labels).await;
            if failing > Some(seconds) { Ok(()) } else { Err(format!("{failing:?}")) }
        })
        .await;
        assert_eq!(replica.metric("laycan_planner_ready", &[]).await, Some(0.0));
        let (code, text) = replica.get("/readyz").await;
        assert!(text.contains("cannot list reservations"), "{text}");
        code
    };
    assert_eq!(failing_for(&with_webhook, 31.0).await, 200);
    assert_eq!(failing_for(&plain, 31.0).await, 503);
    assert!(plain.is_leader().await);
    with_webhook.kill();

    set_verbs(r#"["get", "list", "watch"]"#).await;
    cluster.create(QUEUE, gpu_queue("pool", 8)).await;
    cluster.wait_for_condition(QUEUE, "pool", "Ready", "True").await;
    plain.wait_until_ready().await;
    assert_eq!(plain.metric("laycan_planner_ready", &[]).await, Some(1.0));
}
