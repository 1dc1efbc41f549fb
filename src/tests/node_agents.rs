//! Only the cluster's own DaemonSet and static pods make a pool smaller.

use serde_json::{Value, json};

use super::cluster::{Cluster, GPU, asking_for};
use crate::{
    api::{
        Phase,
        condition::{self, AT_RISK},
        reason::RiskReason,
    },
    engine::MINUTE,
};

fn owned_by(kind: &str) -> Value {
    json!({"ownerReferences": [{"apiVersion": "v1", "kind": kind, "name": "x", "uid": "x"}]})
}

/// All 8 GPUs are booked, and then a pod takes one of them.
fn full_cluster_with(namespace: &str, mut metadata: Value) -> Cluster {
    let mut cluster = Cluster::new();
    cluster.namespace(namespace, json!({}));
    cluster.book("train", 10 * MINUTE, "1h", json!({GPU: 8}));
    cluster.wait(0);
    let mut spec = asking_for(1);
    spec["nodeName"] = json!("n0");
    metadata["namespace"] = json!(namespace);
    cluster.pod("agent", metadata, spec);
    cluster.wait(10);
    cluster
}

fn gpus_in_pool(cluster: &Cluster) -> Value {
    json!(cluster.planner.queue_status("pool"))["guaranteed"][GPU].clone()
}

#[test]
fn a_tenant_cannot_get_a_booking_revoked_by_posing_as_a_node_agent() {
    let mirror = json!({"annotations": {"kubernetes.io/config.mirror": "x"}});
    for disguise in [owned_by("DaemonSet"), owned_by("Node"), mirror] {
        let mut cluster = full_cluster_with("tenant", disguise);
        for _ in 0..10 {
            cluster.wait(MINUTE);
        }
        let status = cluster.status("train");
        assert_eq!(status.phase, Some(Phase::Active));
        let risk = condition::holding(&status.conditions, AT_RISK).unwrap();
        assert_eq!(risk.reason, RiskReason::ForeignPods.to_string());
        assert_eq!(gpus_in_pool(&cluster), "8");
    }
}

#[test]
fn the_name_and_labels_of_a_namespace_say_whether_it_runs_node_agents() {
    let privileged = json!({"pod-security.kubernetes.io/enforce": "privileged"});
    for (namespace, labels, expected) in [
        ("kube-system", json!({}), "7"),
        ("gke-managed-system", json!({}), "7"),
        ("gpu-operator", json!({}), "7"),
        ("monitoring", json!({}), "8"),
        ("monitoring", privileged, "7"),
        ("monitoring", json!({"laycan.dev/node-agents": "true"}), "7"),
        ("kube-tenant", json!({"laycan.dev/node-agents": "false"}), "8"),
    ] {
        let mut cluster = full_cluster_with(namespace, owned_by("DaemonSet"));
        cluster.namespace(namespace, labels.clone());
        cluster.wait(10);
        assert_eq!(gpus_in_pool(&cluster), expected, "{namespace} with {labels}");
    }
}
