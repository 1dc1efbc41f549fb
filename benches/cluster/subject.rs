//! What is measured: laycan or Kueue, each under a service account, with two unrelated queues.

use futures::{StreamExt, stream};
use kube::api::ListParams;
use serde_json::{Value, json};
use tokio::process::Child;

use crate::{
    harness::{Cluster, GPU, Kind, Operator, RESERVATION, gpu_queue, reservation, tomorrow},
    kueue::{self, Kueue},
};

/// As many as laycan keeps in flight.
pub const IN_FLIGHT: usize = 8;
pub const BUSY: &str = "laycan-bench-busy";
pub const QUIET: &str = "laycan-bench-quiet";
/// Of each queue.
pub const GPUS: u32 = 1_000_000;

#[derive(Clone)]
pub enum Subject {
    Laycan,
    Kueue(Kueue),
}

pub enum Process {
    Laycan(Operator),
    Kueue(Child),
    /// A Kueue that is not ours to stop.
    Foreign,
}

impl Process {
    pub fn pid(&self) -> Option<u32> {
        match self {
            Self::Laycan(operator) => Some(operator.pid()),
            Self::Kueue(child) => child.id(),
            Self::Foreign => None,
        }
    }

    /// Nothing more is admitted to [`BUSY`] until the subject is started again.
    pub async fn stop(self, cluster: &Cluster) {
        match self {
            Self::Laycan(operator) => assert!(operator.terminate().await.success()),
            Self::Kueue(mut child) => child.kill().await.unwrap(),
            Self::Foreign => kueue::hold(cluster).await,
        }
    }
}

impl Subject {
    /// Creates so many requests in [`BUSY`].
    pub async fn flood(&self, cluster: &Cluster, size: usize) {
        let create =
            |index| cluster.create(self.kind(), self.request(&format!("job-{index}"), BUSY));
        stream::iter(0..size).for_each_concurrent(IN_FLIGHT, create).await;
    }

    pub const fn kind(&self) -> Kind {
        match self {
            Self::Laycan => RESERVATION,
            Self::Kueue(_) => kueue::WORKLOAD,
        }
    }

    /// For one pod with one GPU.
    pub fn request(&self, name: &str, queue: &str) -> Value {
        if let Self::Kueue(_) = self {
            return kueue::workload(name, queue);
        }
        let requests = json!([{"name": "main", "resources": {GPU: 1}, "duration": "1h"}]);
        reservation(name, json!({"queueName": queue, "start": tomorrow(), "requests": requests}))
    }

    pub async fn install(&self, cluster: &Cluster) -> Process {
        // What a failed run left.
        self.remove(cluster).await;
        match self {
            Self::Laycan => {
                for queue in [BUSY, QUIET] {
                    cluster.apply(gpu_queue(queue, GPUS)).await;
                }
            }
            Self::Kueue(kueue) => kueue.install(cluster, GPUS).await,
        }
        self.start(cluster).await
    }

    pub async fn start(&self, cluster: &Cluster) -> Process {
        match self {
            Self::Laycan => Process::Laycan(cluster.start_operator(&[]).await),
            Self::Kueue(kueue) => kueue.start(cluster).await,
        }
    }

    /// Clears up on a cluster that outlives the run.
    pub async fn remove(&self, cluster: &Cluster) {
        if cluster.is_own() {
            return;
        }
        let (requests, one) = (cluster.api(self.kind()), ListParams::default().limit(1));
        while !requests.list(&one).await.unwrap().items.is_empty() {
            // The API server gives up after a minute, however many are left.
            match requests.delete_collection(&Default::default(), &Default::default()).await {
                Err(kube::Error::Api(status)) if status.code == 504 => {}
                other => drop(other.unwrap()),
            }
        }
        if let Self::Kueue(_) = self {
            kueue::remove_queues(cluster).await;
        }
    }
}
