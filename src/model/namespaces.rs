//! The namespaces, and what their labels mean to laycan.

use std::{collections::HashMap, sync::Arc};

use super::{node::Labels, pod::QUEUE_LABEL};
use crate::engine::{Name, QueueName};

/// `true` or `false`: whether a namespace's DaemonSet and static pods are node agents.
const NODE_AGENTS_LABEL: &str = "laycan.dev/node-agents";
const POD_SECURITY_LABEL: &str = "pod-security.kubernetes.io/enforce";
/// Where Kubernetes and its distributions run their own pods.
const SYSTEM_PREFIXES: [&str; 3] = ["kube-", "gke-", "openshift-"];
/// Where the add-ons of managed clusters, and NVIDIA's operator, are installed by default.
const ADD_ON_NAMESPACES: [&str; 6] = [
    "amazon-cloudwatch",
    "amazon-guardduty",
    "calico-system",
    "gmp-system",
    "gpu-operator",
    "nvidia-gpu-operator",
];

/// The labels of every namespace. A clone shares them until either side changes.
#[derive(Clone, Debug, Default)]
pub struct Namespaces(Arc<HashMap<Name, Arc<Labels>>>);

impl Namespaces {
    pub fn insert(&mut self, namespace: Name, labels: Labels) {
        Arc::make_mut(&mut self.0).insert(namespace, Arc::new(labels));
    }

    pub fn remove(&mut self, namespace: &str) {
        Arc::make_mut(&mut self.0).remove(namespace);
    }

    pub fn retain(&mut self, keep: impl Fn(&Name) -> bool) {
        Arc::make_mut(&mut self.0).retain(|namespace, _| keep(namespace));
    }

    pub fn labels(&self, namespace: &str) -> Option<&Labels> {
        self.0.get(namespace).map(Arc::as_ref)
    }

    /// The queue in which the namespace's pods borrow if they name none.
    pub fn default_queue(&self, namespace: &str) -> Option<QueueName> {
        self.label(namespace, QUEUE_LABEL).map(QueueName::from)
    }

    /// Whether the namespace's DaemonSet and static pods are node agents, which make a pool smaller.
    ///
    /// Nothing on a pod can prove that: a tenant may write any owner, and may even create a real
    /// DaemonSet. The name and labels of its namespace are beyond a tenant's reach.
    pub fn runs_node_agents(&self, namespace: &str) -> bool {
        if let Some(value) = self.label(namespace, NODE_AGENTS_LABEL) {
            return value == "true";
        }
        SYSTEM_PREFIXES.iter().any(|prefix| namespace.starts_with(prefix))
            || ADD_ON_NAMESPACES.contains(&namespace)
            // Whoever has been granted privileged pods is trusted with the nodes already.
            || self.label(namespace, POD_SECURITY_LABEL) == Some("privileged")
    }

    fn label(&self, namespace: &str, key: &str) -> Option<&str> {
        self.labels(namespace)?.get(key).map(String::as_str)
    }
}
