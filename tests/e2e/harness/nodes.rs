//! Nodes that have no kubelet, and the kubelet's part in the life of their pods.

use kube::api::DeleteParams;
use serde_json::{Value, json};

use super::{Cluster, NODE, POD, name_of};

/// A label on every Node that a test made.
pub(super) const TEST_NODE: &str = "e2e.laycan.dev/node";

impl Cluster {
    /// Adds a ready Node. `allocatable` is on top of 64 CPUs, 512Gi and 110 pods.
    pub async fn add_node(&self, name: &str, mut labels: Value, allocatable: Value) {
        let mut resources = json!({"cpu": "64", "memory": "512Gi", "pods": "110"});
        for (resource, amount) in allocatable.as_object().unwrap() {
            resources[resource] = amount.clone();
        }
        labels[TEST_NODE] = json!("true");
        labels["kubernetes.io/hostname"] = json!(name);
        let node = json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": [{"key": TEST_NODE, "effect": "NoSchedule"}]},
            "status": {
                "capacity": resources,
                "allocatable": resources,
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        });
        self.create(NODE, node).await;
        // Admission adds a not-ready taint. Ours stays on a named cluster, to keep its pods off.
        if self.is_own() {
            self.patch(NODE, name, json!({"spec": {"taints": null}})).await;
        }
    }

    pub async fn set_node_ready(&self, name: &str, ready: bool) {
        let status = if ready { "True" } else { "False" };
        self.patch_status(NODE, name, json!({"conditions": [{"type": "Ready", "status": status}]}))
            .await;
    }

    /// Waits for the scheduler to bind a pod, reports it running, and gives its node.
    pub async fn run_pod(&self, name: &str) -> String {
        let pod =
            self.wait_for(POD, name, "bound", |pod| pod["spec"]["nodeName"].is_string()).await;
        let status = json!({
            "phase": "Running",
            "startTime": super::in_seconds(0),
            "conditions": [{"type": "Ready", "status": "True"}],
        });
        self.patch_status(POD, name, status).await;
        pod["spec"]["nodeName"].as_str().unwrap().to_owned()
    }

    /// Creates the pod, and gives the node that it comes to run on.
    pub async fn start_pod(&self, pod: Value) -> String {
        let name = name_of(&pod).to_owned();
        self.create(POD, pod).await;
        self.run_pod(&name).await
    }

    /// Removes a pod at once, as its kubelet does when the containers have stopped.
    pub async fn reap_pod(&self, name: &str) {
        self.api(POD).delete(name, &DeleteParams::default().grace_period(0)).await.unwrap();
    }
}
