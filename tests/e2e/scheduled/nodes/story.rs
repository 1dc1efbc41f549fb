//! One story's pool, and the steps that the stories share.

use std::ops::Deref;

use serde_json::{Value, json};

use crate::harness::*;

pub struct Story {
    cluster: Cluster,
    /// Of its namespace and of its root.
    pub name: &'static str,
}

impl Deref for Story {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Story {
    /// Under `placement: Nodes`, unless `spec` says otherwise.
    pub async fn new(name: &'static str, nodes: usize, spec: Value) -> Self {
        let mut cluster = Cluster::shared().await;
        cluster
            .apply(format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}"))
            .await;
        cluster.namespace = name.into();
        let mut whole = json!({"placement": "Nodes", "leadTime": "5s"});
        json_patch::merge(&mut whole, &spec);
        cluster.add_pool(name, nodes, whole).await;
        Self { cluster, name }
    }

    pub fn node(&self, index: usize) -> String {
        format!("{}-{index}", self.name)
    }

    /// For an hour. It is not created yet.
    pub fn request(&self, name: &str, count: u32, gpus: u32, starts_in: i64) -> Value {
        let mut request = gpu_reservation(name, self.name, gpus, in_seconds(starts_in), "1h");
        request["spec"]["requests"][0]["count"] = json!(count);
        request
    }

    /// Gives it as it is first answered.
    pub async fn ask(&self, request: Value) -> Value {
        let name = name_of(&request).to_owned();
        self.create(RESERVATION, request).await;
        self.wait_for(RESERVATION, &name, "decided", is_current).await
    }

    /// Gives its nodes.
    pub async fn book(&self, request: Value) -> Vec<String> {
        let answer = self.ask(request).await;
        assert_eq!(condition(&answer, "Admitted")["status"], "True", "{answer:#}");
        nodes_of(&answer)
    }

    pub async fn wait_for_nodes(&self, reservation: &str, nodes: &[usize]) {
        let wanted: Vec<_> = nodes.iter().map(|index| self.node(*index)).collect();
        self.wait_for(RESERVATION, reservation, &format!("on {wanted:?}"), |it| {
            nodes_of(it) == wanted
        })
        .await;
    }

    pub async fn taint(&self, node: usize, key: Option<&str>) {
        let taints = key.map(|key| [json!({"key": key, "effect": "NoSchedule"})]);
        self.patch(NODE, &self.node(node), json!({"spec": {"taints": taints}})).await;
    }

    pub async fn label(&self, node: usize, labels: Value) {
        self.patch(NODE, &self.node(node), json!({"metadata": {"labels": labels}})).await;
    }

    pub async fn wait_for_gpus(&self, gpus: u32) {
        let has = |queue: &Value| {
            queue["status"]["maximum"][GPU].to_string().trim_matches('"') == gpus.to_string()
        };
        self.wait_for(QUEUE, self.name, &format!("{gpus} GPUs"), has).await;
    }

    /// Returns once the operator has seen every change of nodes so far, by adding one and removing it.
    pub async fn wait_for_node_changes(&self) {
        let name = format!("{}-marker", self.name);
        let has_marker =
            |queue: &Value| !queue["status"]["maximum"]["example.com/marker"].is_null();
        self.add_node(&name, json!({"pool": self.name}), json!({"example.com/marker": "1"})).await;
        self.wait_for(QUEUE, self.name, "the marker", has_marker).await;
        self.delete(NODE, &name).await;
        self.wait_for(QUEUE, self.name, "no marker", |queue| !has_marker(queue)).await;
    }

    /// A pod of the Job that is not terminating, other than `except`.
    pub async fn pod_of(&self, job: &str, except: &str) -> String {
        eventually(&format!("a pod of {job}"), async || {
            let pods = self.list(POD).await;
            let is_own = |pod: &&Value| {
                pod["metadata"]["labels"]["job-name"] == job
                    && pod["metadata"]["deletionTimestamp"].is_null()
                    && name_of(pod) != except
            };
            pods.iter().find(is_own).map(|pod| name_of(pod).to_owned()).ok_or("none".into())
        })
        .await
    }
}

/// Of its last wave.
pub fn nodes_of(reservation: &Value) -> Vec<String> {
    let last =
        reservation["status"]["booking"]["allocations"].as_array().and_then(|all| all.last());
    let nodes = last.and_then(|wave| wave["nodes"].as_array()).into_iter().flatten();
    nodes.map(|node| node["name"].as_str().unwrap().to_owned()).collect()
}

pub fn booked_pod(name: &str, reservation: &str, gpus: u32) -> Value {
    gated_pod(name, ("reservation", reservation), gpus)
}

/// A Job of one such pod, which fails if that does.
pub fn job_of(name: &str, mut pod: Value) -> Value {
    pod["spec"]["restartPolicy"] = json!("Never");
    let template = json!({"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]});
    let spec = json!({"backoffLimit": 0, "template": template});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
}

/// A Job of `count` such pods that books itself in `queue` for an hour.
pub fn booking_job(name: &str, queue: &str, count: u32, gpus: u32) -> Value {
    let mut job = job_of(name, labelled_pod("", ("queue", ""), gpus));
    job["metadata"]["labels"] = json!({"laycan.dev/book": queue});
    job["metadata"]["annotations"] = json!({"laycan.dev/duration": "1h"});
    job["spec"]["template"]["metadata"] = json!({});
    (job["spec"]["suspend"], job["spec"]["parallelism"]) = (json!(true), json!(count));
    job
}

pub fn with_host_port(mut pod: Value) -> Value {
    pod["spec"]["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 8080}]);
    pod
}
