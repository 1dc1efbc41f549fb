//! The operator as `deploy/install.yaml` runs it.

use serde_json::{Value, json};

use crate::harness::*;

async fn in_its_namespace(cluster: &Cluster, args: &[&str]) -> String {
    cluster.kubectl(&[args, &["-n", OPERATOR_NAMESPACE]].concat()).await
}

/// Waits until two replicas are ready, and no other is left.
pub async fn replicas(cluster: &Cluster) -> Vec<Value> {
    eventually("two ready replicas", async || {
        let pods = cluster.api_in(POD, OPERATOR_NAMESPACE).list(&Default::default()).await.unwrap();
        let pods: Vec<_> = pods.items.iter().map(|pod| json!(pod)).collect();
        let is_ready = |pod: &Value| {
            condition(pod, "Ready")["status"] == "True"
                && pod["metadata"]["deletionTimestamp"].is_null()
        };
        if pods.len() == 2 && pods.iter().all(is_ready) {
            Ok(pods)
        } else {
            Err(format!("{:#}", json!(pods)))
        }
    })
    .await
}

async fn metrics(cluster: &Cluster, pod: &Value) -> String {
    let path =
        format!("/api/v1/namespaces/{OPERATOR_NAMESPACE}/pods/{}:8080/proxy/metrics", name_of(pod));
    cluster.kubectl(&["get", "--raw", &path]).await
}

/// The leader, then its standby.
async fn leader_and_standby(cluster: &Cluster) -> Vec<Value> {
    eventually("one leader", async || {
        let mut pods = replicas(cluster).await;
        let mut leads = Vec::new();
        for pod in &pods {
            leads.push(metrics(cluster, pod).await.contains("\nlaycan_leader 1\n"));
        }
        match leads[..] {
            [true, false] => {}
            [false, true] => pods.reverse(),
            _ => return Err(format!("{leads:?}")),
        }
        Ok(pods)
    })
    .await
}

#[tokio::test]
async fn two_replicas_run_restricted_and_one_leads() {
    let cluster = Cluster::installed().await;
    let namespace = cluster.get(Kind::cluster("v1", "namespaces"), OPERATOR_NAMESPACE).await;
    assert_eq!(namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "restricted");
    for pod in leader_and_standby(&cluster).await {
        assert_eq!(pod["spec"]["serviceAccountName"], "laycan");
        assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
    }
}

#[tokio::test]
async fn a_drain_may_take_the_leader_and_loses_no_booking() {
    let cluster = Cluster::installed().await;
    let start = tomorrow();
    cluster.apply(gpu_queue("pool", 8)).await;
    cluster.apply(gpu_reservation("first", "pool", 8, start, "1h")).await;
    let first = cluster.wait_for_phase("first", "Admitted").await;

    let pods = leader_and_standby(&cluster).await;
    let allows_one =
        ["wait", "pdb/laycan", "--for=jsonpath={.status.disruptionsAllowed}=1", "--timeout=2m"];
    in_its_namespace(&cluster, &allows_one).await;
    let name = name_of(&pods[0]);
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
    let path = format!("/api/v1/namespaces/{OPERATOR_NAMESPACE}/pods/{name}/eviction");
    cluster
        .try_kubectl(&["create", "--raw", &path, "-f", "-"], &eviction.to_string())
        .await
        .unwrap();

    assert_ne!(name_of(&leader_and_standby(&cluster).await[0]), name);
    cluster.apply(gpu_reservation("second", "pool", 1, start, "1h")).await;
    cluster.wait_for_phase("second", "Waitlisted").await;
    assert_eq!(cluster.get(RESERVATION, "first").await, first);
}

#[tokio::test]
async fn admissions_can_be_held_and_let_go() {
    let cluster = Cluster::installed().await;
    let roll_out = async |setting| {
        in_its_namespace(&cluster, &["set", "env", "deployment/laycan", setting]).await;
        cluster.wait_for_rollout().await;
        replicas(&cluster).await
    };
    let held = roll_out("LAYCAN_HOLD=true").await;
    cluster.apply(gpu_queue("pool", 8)).await;
    cluster.apply(gpu_reservation("patient", "pool", 8, tomorrow(), "1h")).await;
    let pages = [metrics(&cluster, &held[0]).await, metrics(&cluster, &held[1]).await];
    let while_held = cluster.get(RESERVATION, "patient").await;

    // Let go before asserting, so that a failure here does not hold up the other tests.
    roll_out("LAYCAN_HOLD-").await;
    assert!(pages.iter().all(|page| page.contains("\nlaycan_leader 0\n")));
    assert!(is_unjudged(&while_held));
    cluster.wait_for_phase("patient", "Admitted").await;
}
