//! What is measured: laycan or Kueue, each under a service account, with two unrelated queues.

use std::process::Stdio;

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::harness::{
    Cluster, GPU, Kind, Operator, RESERVATION, eventually, gpu_queue, reservation, tomorrow,
};

/// As many as laycan keeps in flight.
pub const IN_FLIGHT: usize = 8;
const KUEUE_API: &str = "kueue.x-k8s.io/v1beta2";
const QUEUES: [&str; 2] = ["busy", "quiet"];
const GPUS: u32 = 1_000_000;

#[derive(Clone)]
pub enum Subject {
    Laycan,
    Kueue { binary: String, crds: String },
}

pub enum Process {
    Laycan(Operator),
    Kueue(Child),
}

impl Process {
    pub fn pid(&self) -> u32 {
        match self {
            Self::Laycan(operator) => operator.pid(),
            Self::Kueue(child) => child.id().unwrap(),
        }
    }

    pub async fn stop(self) {
        match self {
            Self::Laycan(operator) => assert!(operator.terminate().await.success()),
            Self::Kueue(mut child) => child.kill().await.unwrap(),
        }
    }
}

fn kueue(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": KUEUE_API, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

impl Subject {
    pub fn kueue() -> Option<Self> {
        Some(Self::Kueue {
            binary: std::env::var("KUEUE").ok()?,
            crds: std::env::var("KUEUE_CRDS").ok()?,
        })
    }

    /// Creates so many requests in the queue `busy`.
    pub async fn flood(&self, cluster: &Cluster, prefix: &str, size: usize) {
        let create =
            |index| cluster.create(self.kind(), self.request(&format!("{prefix}-{index}"), "busy"));
        stream::iter(0..size).for_each_concurrent(IN_FLIGHT, create).await;
    }

    pub const fn kind(&self) -> Kind {
        match self {
            Self::Laycan => RESERVATION,
            Self::Kueue { .. } => Kind::namespaced(KUEUE_API, "workloads"),
        }
    }

    /// For one pod with one GPU.
    pub fn request(&self, name: &str, queue: &str) -> Value {
        let gpu = json!({GPU: 1});
        match self {
            Self::Laycan => {
                let requests = json!([{"name": "main", "resources": gpu, "duration": "1h"}]);
                reservation(
                    name,
                    json!({"queueName": queue, "start": tomorrow(), "requests": requests}),
                )
            }
            Self::Kueue { .. } => {
                let pod = json!({"spec": {"containers": [{"name": "main", "resources": {"requests": gpu}}]}});
                kueue(
                    "Workload",
                    name,
                    json!({"queueName": queue, "podSets": [{"name": "main", "count": 1, "template": pod}]}),
                )
            }
        }
    }

    pub async fn install(&self, cluster: &Cluster) -> Process {
        let Self::Kueue { crds, .. } = self else {
            for queue in QUEUES {
                cluster.apply(gpu_queue(queue, GPUS)).await;
            }
            return self.start(cluster).await;
        };
        cluster.kubectl(&["apply", "--server-side", "-f", crds]).await;
        cluster.kubectl(&["create", "serviceaccount", "kueue"]).await;
        let account = format!("--serviceaccount={}:kueue", cluster.namespace);
        cluster
            .kubectl(&[
                "create",
                "clusterrolebinding",
                "kueue",
                "--clusterrole=cluster-admin",
                &account,
            ])
            .await;
        let flavors = json!([{"name": "any", "resources": [{"name": GPU, "nominalQuota": GPUS}]}]);
        let quota = json!({"namespaceSelector": {}, "resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}]});
        let mut items = vec![kueue("ResourceFlavor", "any", json!({}))];
        for queue in QUEUES {
            items.extend([
                kueue("ClusterQueue", queue, quota.clone()),
                kueue("LocalQueue", queue, json!({"clusterQueue": queue})),
            ]);
        }
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        eventually("Kueue's CRDs", async || cluster.try_apply(&list).await).await;
        self.start(cluster).await
    }

    pub async fn start(&self, cluster: &Cluster) -> Process {
        let Self::Kueue { binary, .. } = self else {
            return Process::Laycan(cluster.start_operator(&[]).await);
        };
        let kubeconfig = cluster.kubeconfig_for(&cluster.namespace, "kueue").await;
        let mut command = Command::new(binary);
        command.arg("--kubeconfig").arg(kubeconfig).stderr(Stdio::null()).kill_on_drop(true);
        Process::Kueue(command.spawn().unwrap())
    }
}
