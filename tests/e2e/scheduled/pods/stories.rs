//! Lending and reclaiming, with the gate in the pods' templates and no webhook.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::*;

fn used(object: &Value, resource: &str) -> String {
    object["status"]["used"][resource].to_string().replace('"', "")
}

async fn wait_for_use(cluster: &Cluster, kind: Kind, name: &str, resource: &str, amount: &str) {
    cluster
        .wait_for(kind, name, &format!("{amount} {resource} used"), |o| used(o, resource) == amount)
        .await;
}

#[tokio::test]
async fn a_full_pool_makes_way() {
    let cluster = &Cluster::shared().await;
    cluster.add_node("elsewhere", json!({}), json!({GPU: "64"})).await;
    cluster.add_pool("full", 2, json!({"leadTime": "5s"})).await;
    let taint = json!({"spec": {"taints": [{"key": "laycan.dev/pool", "effect": "NoSchedule"}]}});
    cluster.patch(NODE, "full-0", taint).await;
    for n in 0..4 {
        let node = cluster.start_pod(gated_pod(&format!("full-b{n}"), ("queue", "full"), 4)).await;
        assert!(node.starts_with("full-"), "{node}");
    }
    wait_for_use(cluster, QUEUE, "full", GPU, "16").await;
    cluster.create(POD, gated_pod("full-typo", ("reservation", "trian"), 1)).await;
    assert!(
        cluster.wait_for_pod_event("full-typo", "ReservationNotFound").await.contains("\"trian\"")
    );

    let begins = in_seconds(12);
    cluster.create(RESERVATION, gpu_reservation("train", "full", 8, begins, "1h")).await;
    let mut pod = gated_pod("", ("reservation", "train"), 8);
    pod["spec"]["restartPolicy"] = json!("Never");
    let template = json!({"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "full-job"}, "spec": {"template": template}});
    cluster.create(JOB, job).await;
    let worker = eventually("the Job's pod", async || {
        cluster.pods_named("full-job").await.pop().ok_or(String::new())
    })
    .await;

    cluster.run_pod(&worker).await;
    assert!(Timestamp::now() >= begins);
    let left = cluster.pods_named("full-b").await;
    assert_eq!(left.len(), 2, "one node's worth is evicted");
    let gone = (0..4).map(|n| format!("full-b{n}")).find(|name| !left.contains(name));
    cluster.wait_for_pod_event(&gone.unwrap(), "Evicted").await;
    cluster.create(POD, gated_pod("full-extra", ("reservation", "train"), 1)).await;
    assert!(
        cluster.wait_for_pod_event("full-extra", "WaitingForRoom").await.contains("no room left")
    );
    wait_for_use(cluster, RESERVATION, "train", GPU, "8").await;
}

#[tokio::test]
async fn pods_are_steered_to_their_nodes() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("named", 3, json!({"leadTime": "5s", "placement": "Nodes"})).await;
    let mut homes = Vec::new();
    for n in 0..6 {
        homes.push(
            cluster.start_pod(gated_pod(&format!("named-b{n}"), ("queue", "named"), 4)).await,
        );
    }
    assert!(homes.chunks(2).all(|pair| pair[0] == pair[1]), "borrowers are packed: {homes:?}");
    cluster.create(RESERVATION, gpu_reservation("exact", "named", 8, in_seconds(6), "1h")).await;
    let mut pod = gated_pod("named-worker", ("reservation", "exact"), 8);
    let own = json!({"matchExpressions": [{"key": "pool", "operator": "Exists"}]});
    pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
        json!({"nodeSelectorTerms": [own]});
    let node = cluster.start_pod(pod).await;
    let booking = cluster.get(RESERVATION, "exact").await;
    assert_eq!(booking["status"]["booking"]["allocations"][0]["nodes"][0]["name"], node);
    let spared = (0..6).filter(|n| homes[*n] != node).map(|n| format!("named-b{n}"));
    assert_eq!(cluster.pods_named("named-b").await, spared.collect::<Vec<_>>());
}

#[tokio::test]
async fn budgets_and_stuck_pods_put_a_booking_at_risk() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("guarded", 1, json!({"leadTime": "3s"})).await;
    let mut pod = gated_pod("guarded-b", ("queue", "guarded"), 8);
    pod["spec"]["terminationGracePeriodSeconds"] = json!(1);
    cluster.start_pod(pod).await;
    let spec =
        json!({"minAvailable": 1, "selector": {"matchLabels": {"laycan.dev/queue": "guarded"}}});
    let budget = json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "keep"}, "spec": spec});
    cluster.create(Kind::namespaced("policy/v1", "poddisruptionbudgets"), budget).await;
    cluster
        .create(RESERVATION, gpu_reservation("blocked", "guarded", 8, in_seconds(2), "1h"))
        .await;
    cluster.wait_for_risk("blocked", "DisruptionBudget").await;
    cluster.wait_for_pod_event("guarded-b", "EvictionRefused").await;

    cluster.patch(QUEUE, "guarded", json!({"spec": {"disruptionBudgets": "Override"}})).await;
    cluster.wait_for_pod_event("guarded-b", "DeletedPastBudget").await;
    // No kubelet ends it.
    cluster.wait_for_risk("blocked", "StuckPods").await;
    cluster.reap_pod("guarded-b").await;
    cluster.wait_for_risk("blocked", "NoShortage").await;
}

#[tokio::test]
async fn foreign_pods_put_a_booking_at_risk_and_an_unused_booking_releases_itself() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("shared", 1, json!({})).await;
    let mut foreign = labelled_pod("shared-foreign", ("other", "x"), 1);
    foreign["spec"]["nodeName"] = json!("shared-0");
    cluster.create(POD, foreign).await;
    cluster
        .create(RESERVATION, gpu_reservation("crowded", "shared", 8, in_seconds(1800), "1h"))
        .await;
    cluster.wait_for_risk("crowded", "ForeignPods").await;

    let mut unused = gpu_reservation("no-show", "shared", 7, in_seconds(0), "20m");
    unused["spec"]["idleTimeout"] = json!("3s");
    cluster.create(RESERVATION, unused).await;
    cluster.wait_for_phase("no-show", "Completed").await;
    cluster
        .wait_for_event(RESERVATION, "no-show", |event| event["reason"] == "ReleasedUnused")
        .await;
    assert!(cluster.get(POD, "shared-foreign").await["metadata"]["deletionTimestamp"].is_null());
}

#[tokio::test]
async fn a_mistake_in_a_root_keeps_no_booked_pod_waiting() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("broken", 1, json!({})).await;
    let patch =
        ["patch", "queue", "broken", "--type=merge", "-p", r#"{"spec": {"leadTime": "2h"}}"#];
    assert!(cluster.try_kubectl(&patch, "").await.unwrap_err().contains("from 1s to 1h"));
    cluster.create(RESERVATION, gpu_reservation("kept", "broken", 4, in_seconds(0), "1h")).await;
    cluster.wait_for_phase("kept", "Active").await;
    cluster.patch(QUEUE, "broken", json!({"spec": {"capacity": {"cpu": "2w"}}})).await;
    cluster.wait_for_condition(QUEUE, "broken", "Ready", "False").await;
    cluster.create(POD, gated_pod("broken-b", ("queue", "broken"), 1)).await;
    cluster.wait_for_pod_event("broken-b", "QueueNotFound").await;
    assert_eq!(
        cluster.start_pod(gated_pod("broken-worker", ("reservation", "kept"), 4)).await,
        "broken-0"
    );
}

#[tokio::test]
async fn real_pods_are_charged_for_their_whole_life() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("costs", 1, json!({})).await;
    cluster
        .create(
            QUEUE,
            queue("team", json!({"parentName": "costs", "capacity": {"default": "100%"}})),
        )
        .await;
    let cpus = |count: &str| json!({"requests": {"cpu": count}});
    let mut pod = gated_pod("costs-a", ("queue", "team"), 0);
    pod["spec"]["containers"][0]["resources"] = cpus("1");
    pod["spec"]["initContainers"] =
        json!([{"name": "init", "image": "none", "resources": cpus("6")}]);
    cluster.start_pod(pod).await;
    wait_for_use(cluster, QUEUE, "team", "cpu", "6").await;

    let running = json!({"name": "app", "image": "none", "imageID": "", "ready": true, "restartCount": 0, "resources": cpus("1")});
    cluster.patch_status(POD, "costs-a", json!({"containerStatuses": [running]})).await;
    let resize =
        json!({"spec": {"containers": [{"name": "app", "resources": cpus("9")}]}}).to_string();
    cluster.kubectl(&["patch", "pod", "costs-a", "--subresource=resize", "-p", &resize]).await;
    wait_for_use(cluster, QUEUE, "team", "cpu", "9").await;

    cluster.delete(QUEUE, "team").await;
    let mut pod = gated_pod("costs-b", ("queue", "costs"), 0);
    pod["spec"]["containers"][0]["resources"] = json!({});
    pod["spec"]["resources"] = cpus("56");
    cluster.create(POD, pod).await;
    cluster.wait_for_pod_event("costs-b", "WaitingForRoom").await;
    cluster.reap_pod("costs-a").await;
    wait_for_use(cluster, QUEUE, "costs", "cpu", "56").await;
}

#[tokio::test]
async fn a_new_leader_releases_no_more_than_is_booked() {
    let cluster = Cluster::scheduled().await;
    let args = ["--lease-duration=5s"];
    let leader = cluster.start_operator(&args).await;
    cluster.add_pool("pool", 1, json!({})).await;
    let _standby = cluster.start_operator(&args).await;
    cluster.create(RESERVATION, gpu_reservation("train", "pool", 8, in_seconds(0), "1h")).await;
    cluster.start_pod(gated_pod("first", ("reservation", "train"), 6)).await;
    wait_for_use(&cluster, RESERVATION, "train", GPU, "6").await;
    let before = cluster.get(RESERVATION, "train").await;

    leader.kill();
    cluster.create(POD, gated_pod("beyond", ("reservation", "train"), 4)).await;
    cluster.wait_for_pod_event("beyond", "WaitingForRoom").await;
    assert!(is_gated(&cluster.get(POD, "beyond").await));
    assert_eq!(cluster.get(RESERVATION, "train").await["status"]["used"], before["status"]["used"]);
    cluster.reap_pod("first").await;
    cluster.run_pod("beyond").await;
}
