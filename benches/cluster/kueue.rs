//! Driving Kueue: one that already runs on a named cluster, or a binary that is started here.

use std::{env, fs::File};

use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    harness::{Cluster, GPU, Kind, condition, eventually},
    subject::{BUSY, GPUS, Process, QUIET},
};

const API: &str = "kueue.x-k8s.io/v1beta2";
pub const WORKLOAD: Kind = Kind::namespaced(API, "workloads");
const CLUSTER_QUEUE: Kind = Kind::cluster(API, "clusterqueues");
const FLAVOR: &str = "laycan-bench";

#[derive(Clone)]
pub enum Kueue {
    Running,
    Binary { path: String, crds: String },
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

fn queues() -> String {
    let flavors = json!([{"name": FLAVOR, "resources": [{"name": GPU, "nominalQuota": GPUS}]}]);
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
    cluster.try_kubectl(&["delete", "--ignore-not-found", "-f", "-"], &queues()).await.unwrap();
}

pub async fn hold(cluster: &Cluster) {
    cluster.patch(CLUSTER_QUEUE, BUSY, json!({"spec": {"stopPolicy": "Hold"}})).await;
    let is_held = |queue: &Value| condition(queue, "Active")["status"] == "False";
    cluster.wait_for(CLUSTER_QUEUE, BUSY, "on hold", is_held).await;
}

impl Kueue {
    pub async fn find(cluster: &Cluster) -> Option<Self> {
        let (found, lack) = if cluster.is_own() {
            let named = env::var("KUEUE").ok().zip(env::var("KUEUE_CRDS").ok());
            let binary = named.map(|(path, crds)| Self::Binary { path, crds });
            (binary, "KUEUE and KUEUE_CRDS are not set".to_owned())
        } else {
            let served = cluster.client.list_api_group_resources(API).await;
            (served.ok().map(|_| Self::Running), format!("the cluster does not serve {API}"))
        };
        if found.is_none() {
            eprintln!("Kueue is not measured: {lack}");
        }
        found
    }

    pub async fn install(&self, cluster: &Cluster) {
        if let Self::Binary { crds, .. } = self {
            cluster.kubectl(&["apply", "--server-side", "-f", crds]).await;
            cluster.kubectl(&["create", "serviceaccount", "kueue"]).await;
            let account = format!("--serviceaccount={}:kueue", cluster.namespace);
            let role = "--clusterrole=cluster-admin";
            cluster.kubectl(&["create", "clusterrolebinding", "kueue", role, &account]).await;
        }
        eventually("Kueue's CRDs", async || cluster.try_apply(queues()).await).await;
    }

    pub async fn start(&self, cluster: &Cluster) -> Process {
        let Self::Binary { path, .. } = self else {
            cluster.patch(CLUSTER_QUEUE, BUSY, json!({"spec": {"stopPolicy": "None"}})).await;
            return Process::Foreign;
        };
        let kubeconfig = cluster.kubeconfig_for(&cluster.namespace, "kueue").await;
        // With the control plane's logs, which are kept if the run fails.
        let log = File::create(kubeconfig.with_extension("kueue.log")).unwrap();
        let mut command = Command::new(path);
        command.arg("--kubeconfig").arg(kubeconfig).stderr(log).kill_on_drop(true);
        Process::Kueue(command.spawn().unwrap())
    }
}
