//! A small object of each kind, which says nothing of laycan until a test adds it.

use serde_json::{Value, json};

use crate::harness::GPU;

pub const PROJECTS: &[&str] = &["jobset", "training-operator", "mpi-operator", "kuberay"];

/// Its pods need no kubelet to be deleted.
pub fn pod_template(gpus: u32) -> Value {
    let container = json!({"name": "main", "image": "none", "resources": {"limits": {GPU: gpus}}});
    json!({"spec": {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "containers": [container],
    }})
}

fn object(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "train"}, "spec": spec})
}

pub fn pod() -> Value {
    object("v1", "Pod", pod_template(1)["spec"].take())
}

pub fn job() -> Value {
    object("batch/v1", "Job", json!({"template": pod_template(1)}))
}

pub fn cron_job() -> Value {
    let job = json!({"spec": {"template": pod_template(1)}});
    object("batch/v1", "CronJob", json!({"schedule": "0 0 1 1 *", "jobTemplate": job}))
}

/// A Deployment or a StatefulSet.
pub fn server(kind: &str) -> Value {
    let mut template = pod_template(1);
    template["spec"]["restartPolicy"] = json!("Always");
    template["metadata"] = json!({"labels": {"app": "web"}});
    object(
        "apps/v1",
        kind,
        json!({"selector": {"matchLabels": {"app": "web"}}, "template": template}),
    )
}

/// One pod of 1 GPU, and 2 × 2 of 2.
pub fn job_set() -> Value {
    let jobs = |name, replicas, pods, gpus| {
        let job = json!({"parallelism": pods, "completions": pods, "template": pod_template(gpus)});
        json!({"name": name, "replicas": replicas, "template": {"spec": job}})
    };
    let spec = json!({"replicatedJobs": [jobs("driver", 1, 1, 1), jobs("workers", 2, 2, 2)]});
    object("jobset.x-k8s.io/v1alpha2", "JobSet", spec)
}

/// One pod of 1 GPU, and 3 of 2.
pub fn pytorch_job() -> Value {
    let replicas = json!({
        "Master": {"template": pod_template(1)},
        "Worker": {"replicas": 3, "template": pod_template(2)},
    });
    object("kubeflow.org/v1", "PyTorchJob", json!({"pytorchReplicaSpecs": replicas}))
}

/// One pod of 1 GPU, and 3 of 2.
pub fn mpi_job() -> Value {
    let replicas = json!({
        "Launcher": {"template": pod_template(1)},
        "Worker": {"replicas": 3, "template": pod_template(2)},
    });
    object("kubeflow.org/v2beta1", "MPIJob", json!({"mpiReplicaSpecs": replicas}))
}

/// One pod of 1 GPU, and 2 × 2 of 2.
pub fn ray_job() -> Value {
    let group =
        json!({"groupName": "gpu", "replicas": 2, "numOfHosts": 2, "template": pod_template(2)});
    let cluster =
        json!({"headGroupSpec": {"template": pod_template(1)}, "workerGroupSpecs": [group]});
    let spec = json!({"shutdownAfterJobFinishes": true, "rayClusterSpec": cluster});
    object("ray.io/v1", "RayJob", spec)
}

/// A made-up kind, whose row is in `tests/deploy/more-kinds.yaml`. Its schema takes anything.
pub const RENDER_CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: renders.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Render, plural: renders}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
";

/// 3 pods of 2 GPUs.
pub fn render() -> Value {
    let stage = json!({"name": "frames", "copies": 3, "pod": pod_template(2)});
    object("example.com/v1", "Render", json!({"stages": [stage]}))
}

pub trait Edit {
    /// Sets `laycan.dev/KEY` among the labels of what `pointer` names; "" is the whole object.
    fn label(self, pointer: &str, key: &str, value: &str) -> Self;
    fn annotate(self, pointer: &str, key: &str, value: &str) -> Self;
    fn named(self, name: &str) -> Self;
    /// Gives it a controlling owner.
    fn owned_by(self, api_version: &str, kind: &str) -> Self;
}

impl Edit for Value {
    fn label(mut self, pointer: &str, key: &str, value: &str) -> Self {
        self.pointer_mut(pointer).unwrap()["metadata"]["labels"][format!("laycan.dev/{key}")] =
            json!(value);
        self
    }

    fn annotate(mut self, pointer: &str, key: &str, value: &str) -> Self {
        self.pointer_mut(pointer).unwrap()["metadata"]["annotations"]
            [format!("laycan.dev/{key}")] = json!(value);
        self
    }

    fn named(mut self, name: &str) -> Self {
        self["metadata"]["name"] = json!(name);
        self
    }

    fn owned_by(mut self, api_version: &str, kind: &str) -> Self {
        self["metadata"]["ownerReferences"] = json!([
            {"apiVersion": api_version, "kind": kind, "name": "owner", "uid": "1", "controller": true}
        ]);
        self
    }
}
