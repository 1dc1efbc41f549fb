//! A control plane with one pool, the subject that queues Jobs for it, and a count of its writes.

use std::{ops::Range, time::Instant};

use futures::{StreamExt, stream};
use kube::{ResourceExt, api::DynamicObject};
use serde_json::{Value, json};

use crate::{
    harness::{Cluster, GPU, JOB, Kind, OPERATOR_NAMESPACE, RESERVATION},
    kueue,
    meters::{Milestones, writes_once_ended},
    subject::{BUSY, IN_FLIGHT, Process, Subject},
};

/// And so the pods of each Job, which take a node each.
pub const NODES: usize = 2;
const GPUS_OF_A_NODE: u32 = 8;
const FLOW_SCHEMA: &str = "subject-writes";

pub struct Pool {
    subject: Subject,
    /// Of Reservations and Jobs, or of Workloads.
    recorded: Milestones<()>,
    answered: Milestones<()>,
    // It drops before the control plane.
    _process: Process,
    pub cluster: Cluster,
}

impl Pool {
    pub async fn start(subject: &Subject) -> Self {
        let cluster = Cluster::scheduled().await;
        let (process, record, answered) = match subject {
            Subject::Laycan => {
                count_writes_of(&cluster, OPERATOR_NAMESPACE, "laycan").await;
                let process = subject.start(&cluster).await;
                cluster.add_pool(BUSY, NODES, json!({})).await;
                let is_promised = |job: &DynamicObject| {
                    job.annotations().contains_key("laycan.dev/promised-start")
                };
                (process, RESERVATION, watch_for(&cluster, JOB, is_promised))
            }
            Subject::Kueue(kueue) => {
                count_writes_of(&cluster, &cluster.namespace, kueue::ACCOUNT).await;
                kueue.install(&cluster, NODES as u32 * GPUS_OF_A_NODE).await;
                for node in 0..NODES {
                    let gpus = json!({GPU: GPUS_OF_A_NODE.to_string()});
                    cluster.add_node(&format!("node-{node}"), json!({}), gpus).await;
                }
                let has_status =
                    |workload: &DynamicObject| workload.data["status"]["conditions"][0].is_object();
                let process = subject.start(&cluster).await;
                (process, kueue::WORKLOAD, watch_for(&cluster, kueue::WORKLOAD, has_status))
            }
        };
        let recorded = watch_for(&cluster, record, |_| true);
        Self { subject: subject.clone(), recorded, answered, _process: process, cluster }
    }

    /// Suspended, as either subject's webhook would leave it.
    fn job(&self, index: usize) -> Value {
        let label = match self.subject {
            Subject::Laycan => "laycan.dev/book",
            Subject::Kueue(_) => "kueue.x-k8s.io/queue-name",
        };
        let container = json!({"name": "main", "image": "none", "resources": {"limits": {GPU: GPUS_OF_A_NODE}}});
        json!({
            "apiVersion": JOB.api_version,
            "kind": "Job",
            "metadata": {
                "name": format!("job-{index}"),
                "labels": {label: BUSY},
                "annotations": {"laycan.dev/duration": "30m"},
            },
            "spec": {
                "suspend": true,
                "parallelism": NODES,
                "completions": NODES,
                "template": {"spec": {"restartPolicy": "Never", "containers": [container]}},
            },
        })
    }

    pub async fn submit(&self, indexes: Range<usize>) {
        let create = |index| self.cluster.create(JOB, self.job(index));
        stream::iter(indexes).for_each_concurrent(IN_FLIGHT, create).await;
    }

    /// Gives when the last of so many Jobs had a Reservation, or a Workload.
    pub async fn wait_until_recorded(&mut self, count: usize) -> Instant {
        self.recorded.nth(count, ()).await.1
    }

    /// Gives when the last of so many Jobs had its promise, or its Workload a status.
    pub async fn wait_until_answered(&mut self, count: usize) -> Instant {
        self.answered.nth(count, ()).await.1
    }

    /// All that the subject has written, once it has stopped. Its Lease is left out.
    pub async fn settled_writes(&self) -> f64 {
        writes_once_ended(async || self.writes().await).await
    }

    async fn writes(&self) -> f64 {
        let metrics = self.cluster.kubectl(&["get", "--raw", "/metrics"]).await;
        let series = format!(
            "apiserver_flowcontrol_dispatched_requests_total{{flow_schema=\"{FLOW_SCHEMA}\""
        );
        let line = metrics.lines().find(|line| line.starts_with(&series)).expect("some writes");
        line.rsplit(' ').next().unwrap().parse().unwrap()
    }
}

fn watch_for(cluster: &Cluster, kind: Kind, holds: fn(&DynamicObject) -> bool) -> Milestones<()> {
    Milestones::watch(cluster, kind, move |object| Vec::from_iter(holds(object).then_some(())))
}

/// The API server counts requests by FlowSchema, and not by user. This one has the priority
/// that service accounts have anyway.
async fn count_writes_of(cluster: &Cluster, namespace: &str, account: &str) {
    let writes = json!({
        "verbs": ["create", "update", "patch", "delete"],
        "apiGroups": ["", "batch", "events.k8s.io", "laycan.dev", "kueue.x-k8s.io"],
        "resources": ["*"],
        "namespaces": ["*"],
        "clusterScope": true,
    });
    let subject = json!({"kind": "ServiceAccount", "serviceAccount": {"namespace": namespace, "name": account}});
    cluster
        .apply(json!({
            "apiVersion": "flowcontrol.apiserver.k8s.io/v1",
            "kind": "FlowSchema",
            "metadata": {"name": FLOW_SCHEMA},
            "spec": {
                "matchingPrecedence": 8000,
                "priorityLevelConfiguration": {"name": "workload-low"},
                "distinguisherMethod": {"type": "ByUser"},
                "rules": [{"subjects": [subject], "resourceRules": [writes]}],
            },
        }))
        .await;
}
