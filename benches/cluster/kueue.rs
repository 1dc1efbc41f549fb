//! Driving Kueue: one that already runs on a named cluster, or a binary that is started here.

use std::{env, fs::File};

use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    harness::{Cluster, GPU, Kind, WebhookServer, condition, eventually, spawn_kueue},
    subject::{BUSY, GPUS, Process, QUIET},
};

const API: &str = "kueue.x-k8s.io/v1beta2";
pub const WORKLOAD: Kind = Kind::namespaced(API, "workloads");
const CLUSTER_QUEUE: Kind = Kind::cluster(API, "clusterqueues");
pub const ACCOUNT: &str = "kueue";
const FLAVOR: &str = "laycan-bench";

#[derive(Clone)]
pub enum Kueue {
    Running,
    /// The release that `hack/tools.sh` builds, with its Job integration.
    Released,
    /// One that takes no configuration, such as `minimalkueue`.
    Binary {
        path: String,
        crds: String,
    },
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn workload(name: &str, queue: &str) -> Value {
    let container = json!({"name": "main", "resources": {"requests": {GPU: 1}}});
    let pods =
        json!({"name": "main", "count": 1, "template": {"spec": {"containers": [container]}}});
    object("Workload", name, json!({"queueName": queue, "podSets": [pods]}))
}

fn queues(gpus: u32) -> String {
    let flavors = json!([{"name": FLAVOR, "resources": [{"name": GPU, "nominalQuota": gpus}]}]);
    let groups = json!([{"coveredResources": [GPU], "flavors": flavors}]);
    let quota = json!({"namespaceSelector": {}, "resourceGroups": groups});
    let mut items = vec![object("ResourceFlavor", FLAVOR, json!({}))];
    for queue in [BUSY, QUIET] {
        items.push(object("ClusterQueue", queue, quota.clone()));
        items.push(object("LocalQueue", queue, json!({"clusterQueue": queue})));
    }
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

pub async fn remove_queues(cluster: &Cluster) {
    cluster.try_kubectl(&["delete", "--ignore-not-found", "-f", "-"], &queues(GPUS)).await.unwrap();
}

pub async fn hold(cluster: &Cluster) {
    cluster.patch(CLUSTER_QUEUE, BUSY, json!({"spec": {"stopPolicy": "Hold"}})).await;
    let is_held = |queue: &Value| condition(queue, "Active")["status"] == "False";
    cluster.wait_for(CLUSTER_QUEUE, BUSY, "on hold", is_held).await;
}

impl Kueue {
    pub async fn find(cluster: &Cluster) -> Option<Self> {
        if cluster.is_own() {
            return Some(env::var("KUEUE").map_or(Self::Released, |path| Self::Binary {
                path,
                crds: env::var("KUEUE_CRDS").expect("KUEUE needs KUEUE_CRDS"),
            }));
        }
        if cluster.client.list_api_group_resources(API).await.is_err() {
            eprintln!("Kueue is not measured: the cluster does not serve {API}");
            return None;
        }
        Some(Self::Running)
    }

    /// With queues of so many GPUs.
    pub async fn install(&self, cluster: &Cluster, gpus: u32) {
        match self {
            Self::Running => {}
            Self::Released => {
                add_account(cluster).await;
                cluster.install_for_kueue().await;
            }
            Self::Binary { crds, .. } => {
                add_account(cluster).await;
                cluster.kubectl(&["apply", "--server-side", "-f", crds]).await;
            }
        }
        eventually("Kueue's CRDs", async || cluster.try_apply(queues(gpus)).await).await;
    }

    pub async fn start(&self, cluster: &Cluster) -> Process {
        let kubeconfig = || cluster.kubeconfig_for(&cluster.namespace, ACCOUNT);
        match self {
            Self::Running => {
                cluster.patch(CLUSTER_QUEUE, BUSY, json!({"spec": {"stopPolicy": "None"}})).await;
                Process::Foreign
            }
            Self::Released => {
                // They are not registered, so the API server never calls it.
                let webhooks = WebhookServer::new(cluster, "kueue");
                Process::Kueue(spawn_kueue(&kubeconfig().await, &webhooks, &["batch/job"]))
            }
            Self::Binary { path, .. } => {
                let kubeconfig = kubeconfig().await;
                // With the control plane's logs, which are kept if the run fails.
                let log = File::create(kubeconfig.with_extension("kueue.log")).unwrap();
                let mut command = Command::new(path);
                command.arg("--kubeconfig").arg(kubeconfig).stderr(log).kill_on_drop(true);
                Process::Kueue(command.spawn().unwrap())
            }
        }
    }
}

async fn add_account(cluster: &Cluster) {
    cluster.kubectl(&["create", "serviceaccount", ACCOUNT]).await;
    let account = format!("--serviceaccount={}:{ACCOUNT}", cluster.namespace);
    let role = "--clusterrole=cluster-admin";
    cluster.kubectl(&["create", "clusterrolebinding", "kueue", role, &account]).await;
}
