//! Pods that opt in to laycan.

use serde_json::{Value, json};

use super::{Cluster, GPU, Kind, POD, QUEUE, eventually, name_of, queue};

pub const GATE: &str = "laycan.dev/admission";

/// A pod of so many GPUs that needs no kubelet to be deleted. `label` is `queue` or `reservation`.
pub fn labelled_pod(name: &str, (label, value): (&str, &str), gpus: u32) -> Value {
    let resources = json!({"limits": {GPU: gpus.to_string()}});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {format!("laycan.dev/{label}"): value}},
        "spec": {
            "terminationGracePeriodSeconds": 0,
            "containers": [{"name": "app", "image": "none", "resources": resources}],
        },
    })
}

/// The same with the gate, so that it needs no webhook.
pub fn gated_pod(name: &str, label: (&str, &str), gpus: u32) -> Value {
    let mut pod = labelled_pod(name, label, gpus);
    pod["spec"]["schedulingGates"] = json!([{"name": GATE}]);
    pod
}

pub fn is_gated(pod: &Value) -> bool {
    pod["spec"]["schedulingGates"].to_string().contains(GATE)
}

impl Cluster {
    /// A root queue, `spec` on top of its selector, with nodes `NAME-0`... of 8 GPUs.
    pub async fn add_pool(&self, name: &str, nodes: usize, mut spec: Value) {
        for node in 0..nodes {
            self.add_node(&format!("{name}-{node}"), json!({"pool": name}), json!({GPU: "8"}))
                .await;
        }
        spec["nodeSelector"] = json!({"matchLabels": {"pool": name}});
        self.create(QUEUE, queue(name, spec)).await;
        let total = (nodes * 8).to_string();
        self.wait_for(QUEUE, name, "its nodes", |queue| {
            queue["status"]["maximum"][GPU].to_string().trim_matches('"') == total
        })
        .await;
        self.wait_for_service_account().await;
    }

    /// No pod can be created before it.
    pub async fn wait_for_service_account(&self) {
        let accounts = Kind::namespaced("v1", "serviceaccounts");
        self.wait_for(accounts, "default", "there", |_| true).await;
    }

    /// Gives the Event's text.
    pub async fn wait_for_pod_event(&self, pod: &str, reason: &str) -> String {
        eventually(&format!("{reason} about {pod}"), async || {
            let mut events = self.list(super::EVENT).await;
            events.retain(|event| event["regarding"]["name"] == pod);
            let found = events.iter().find(|event| event["reason"] == reason);
            let note = found.and_then(|event| event["note"].as_str());
            note.map(str::to_owned).ok_or_else(|| format!("{:#}", json!(events)))
        })
        .await
    }

    /// The names of the pods that begin with `prefix`.
    pub async fn pods_named(&self, prefix: &str) -> Vec<String> {
        let pods = self.list(POD).await;
        let names = pods.iter().map(|pod| name_of(pod).to_owned());
        names.filter(|name| name.starts_with(prefix)).collect()
    }
}
