//! A control plane with the real Kueue and laycan, and the webhooks and policies of both.

use serde_json::{Value, json};
use tokio::process::Child;

use super::super::{
    chart::{self, POLICIES},
    manifests::{Edit, job, pod_template},
};
use crate::harness::*;

const API: &str = "kueue.x-k8s.io/v1beta2";
pub const WORKLOAD: Kind = Kind::namespaced(API, "workloads");
pub const CLUSTER_QUEUE: Kind = Kind::cluster(API, "clusterqueues");
pub const QUEUE_NAME: &str = "kueue.x-k8s.io/queue-name";
const FRAMEWORKS: &[&str] = &["batch/job", "pod"];

pub struct Site {
    // These drop in order.
    kueue: Option<Child>,
    pub operator: Option<Operator>,
    webhooks: WebhookServer,
    pub cluster: Cluster,
}

impl Site {
    /// With laycan, and no Kueue yet.
    pub async fn new() -> Self {
        // Built now, if need be, and not while the operator runs.
        drop(tool("kueue"));
        let cluster = Cluster::scheduled().await;
        chart::apply(&cluster, chart::render(&[], POLICIES).await).await;
        let webhooks = WebhookServer::new(&cluster, "kueue");
        let mut site = Self { kueue: None, operator: None, webhooks, cluster };
        site.start_operator().await;
        site
    }

    pub async fn start_operator(&mut self) {
        let flags = ["--webhook-listen=127.0.0.1:0", "--lease-duration=5s"];
        let operator = self.cluster.start_operator(&flags).await;
        chart::install_webhooks(&self.cluster, &operator).await;
        self.operator = Some(operator);
        self.cluster.wait_for_service_account().await;
        let pod = labelled_pod("probe", ("queue", "any"), 1);
        self.wait_until_mutated(pod, GATE).await;
    }

    pub async fn install_kueue(&mut self) {
        self.cluster.install_for_kueue().await;
        // Not an admin, who may do all that laycan's policies keep others from.
        let groups = [
            "",
            "admissionregistration.k8s.io",
            "apiextensions.k8s.io",
            "apps",
            "batch",
            "events.k8s.io",
            "kueue.x-k8s.io",
            "node.k8s.io",
            "resource.k8s.io",
            "scheduling.k8s.io",
        ];
        let role = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "kueue"},
            "rules": [{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}],
        });
        self.cluster.apply(role).await;
        self.cluster.kubectl(&["create", "serviceaccount", "kueue"]).await;
        let bind =
            "create clusterrolebinding kueue --clusterrole=kueue --serviceaccount=default:kueue";
        self.cluster.kubectl(&bind.split(' ').collect::<Vec<_>>()).await;
        let resources = ["jobs", "pods", "workloads", "clusterqueues", "resourceflavors"];
        self.webhooks.register(&self.cluster, "kueue", &resources).await;
        self.start_kueue().await;
    }

    pub async fn start_kueue(&mut self) {
        let kubeconfig = self.cluster.kubeconfig_for("default", "kueue").await;
        self.kueue = Some(spawn_kueue(&kubeconfig, &self.webhooks, FRAMEWORKS));
        self.wait_until_mutated(queued_job("probe", "any", 1, 60), r#""suspend": true"#).await;
    }

    pub async fn kill_kueue(&mut self) {
        self.kueue.take().unwrap().kill().await.unwrap();
    }

    async fn wait_until_mutated(&self, object: Value, mark: &str) {
        eventually("a webhook", async || {
            let stored = self.cluster.dry_run(&object).await?;
            stored.contains(mark).then_some(()).ok_or(stored)
        })
        .await;
    }

    /// A pool, and a ClusterQueue and a LocalQueue of its name behind the AdmissionCheck `booking`.
    pub async fn add_queues(&self, name: &str, nodes: usize, pool: Value, node_labels: Value) {
        self.cluster.add_pool(name, nodes, pool).await;
        let object = |kind, name: &str, spec| json!({"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec});
        let flavor = json!({"name": name, "resources": [{"name": GPU, "nominalQuota": 1000}]});
        let quota = json!({
            "namespaceSelector": {},
            "resourceGroups": [{"coveredResources": [GPU], "flavors": [flavor]}],
            "admissionChecksStrategy": {"admissionChecks": [{"name": "booking"}]},
        });
        let items = [
            object("AdmissionCheck", "booking", json!({"controllerName": "laycan.dev/booking"})),
            object("ResourceFlavor", name, json!({"nodeLabels": node_labels})),
            object("ClusterQueue", name, quota),
            object("LocalQueue", name, json!({"clusterQueue": name})),
        ];
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        eventually("Kueue's queues", async || self.cluster.try_apply(&list).await).await;
    }

    /// Waits until the Workload of a job or a pod is as `holds` tests.
    pub async fn workload(&self, job: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("the Workload of {job}: {what}"), async || {
            let mut all = self.cluster.list(WORKLOAD).await;
            all.retain(|it| it["metadata"]["ownerReferences"][0]["name"] == job);
            all.iter().find(|it| holds(it)).cloned().ok_or_else(|| format!("{:#}", json!(all)))
        })
        .await
    }

    /// The Reservation of a job, once that has a promise.
    pub async fn booking(&self, job: &str) -> Value {
        let is_promised =
            |it: &Value| it["metadata"]["annotations"]["laycan.dev/promised-start"].is_string();
        let workload = self.workload(job, "promised", is_promised).await;
        eventually(&format!("the Reservation of {job}"), async || {
            let mut all = self.cluster.list(RESERVATION).await;
            all.retain(|it| it["spec"]["application"]["workload"]["name"] == name_of(&workload));
            all.pop().ok_or("none".to_owned())
        })
        .await
    }

    /// Waits until the booking is charged with so many GPUs, and takes none of them for foreign.
    pub async fn wait_until_used(&self, booking: &Value, gpus: u32) {
        let is_used = |it: &Value| {
            it["status"]["used"][GPU].to_string().trim_matches('"') == gpus.to_string()
                && condition(it, "AtRisk")["status"] == "False"
        };
        self.cluster.wait_for(RESERVATION, name_of(booking), "used", is_used).await;
    }
}

/// A Job as a user of Kueue writes it, with pods that each take a whole node.
pub fn queued_job(name: &str, queue: &str, pods: u32, seconds: u32) -> Value {
    let mut job = job().named(name);
    job["metadata"]["labels"] =
        json!({QUEUE_NAME: queue, "kueue.x-k8s.io/max-exec-time-seconds": seconds.to_string()});
    job["spec"] = json!({"parallelism": pods, "completions": pods, "template": pod_template(8)});
    job
}

pub fn check(workload: &Value) -> &Value {
    &workload["status"]["admissionChecks"][0]
}
