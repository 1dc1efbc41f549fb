//! The kinds of other projects: JobSet with its real controller, and the rest with their real CRDs.

use std::fs;

use serde_json::{Value, json};
use tokio::process::Child;

use super::{
    chart::{self, MORE_KINDS, POLICIES},
    manifests::*,
};
use crate::harness::*;

const JOB_SET: Kind = Kind::namespaced("jobset.x-k8s.io/v1alpha2", "jobsets");
const PYTORCH_JOB: Kind = Kind::namespaced("kubeflow.org/v1", "pytorchjobs");
const MPI_JOB: Kind = Kind::namespaced("kubeflow.org/v2beta1", "mpijobs");
const RAY_JOB: Kind = Kind::namespaced("ray.io/v1", "rayjobs");
const RENDER: Kind = Kind::namespaced("example.com/v1", "renders");

/// 16 GPUs. Each booking of a workload is a minute longer than its duration.
async fn add_pool(cluster: &Cluster) {
    cluster.add_pool("pool", 2, json!({"leadTime": "1m"})).await;
}

/// Takes the whole pool for an hour from now, so that a workload has to wait.
async fn fill_pool(cluster: &Cluster) -> Value {
    let request = json!({"name": "all", "count": 2, "resources": {GPU: 8}, "duration": "1h"});
    let spec = json!({"queueName": "pool", "requests": [request]});
    cluster.create(RESERVATION, reservation("filler", spec)).await;
    cluster.wait_for_phase("filler", "Active").await
}

/// Waits for the workload's promise, which must be the end of `filler`, and gives its Reservation.
async fn wait_for_promise(cluster: &Cluster, kind: Kind, filler: &Value) -> (Value, Value) {
    let promise = |it: &Value| it["metadata"]["annotations"]["laycan.dev/promised-start"].clone();
    let workload = cluster.wait_for(kind, "train", "a promise", |it| promise(it).is_string()).await;
    assert_eq!(promise(&workload), filler["status"]["end"]);
    let mut reservations = cluster.list(RESERVATION).await;
    reservations.retain(|it| {
        it["metadata"]["labels"]["laycan.dev/workload"] == workload["metadata"]["uid"]
    });
    assert_eq!(reservations.len(), 1, "{reservations:?}");
    (workload, reservations.remove(0))
}

/// Each as `NAME: COUNT x GPUS for DURATION`.
fn requests_of(reservation: &Value) -> Vec<String> {
    let describe = |request: &Value| {
        let (name, count) = (&request["name"], request["count"].as_u64().unwrap_or(1));
        let text =
            format!("{name}: {count} x {} for {}", request["resources"][GPU], request["duration"]);
        text.replace('"', "")
    };
    reservation["spec"]["requests"].as_array().unwrap().iter().map(describe).collect()
}

/// It ends now, and not an hour on. One that is freed in its first second has no times left.
async fn wait_until_freed(cluster: &Cluster, name: &str) {
    let ended = cluster.wait_for_phase(name, "Completed").await;
    let end: Option<jiff::Timestamp> =
        serde_json::from_value(ended["status"]["end"].clone()).unwrap();
    assert!(end <= Some(in_seconds(1)), "{:#}", ended["status"]);
}

/// With the webhooks that default and validate JobSets, so that they judge laycan's patches.
async fn start_job_set_controller(cluster: &Cluster) -> Child {
    cluster.install_crds_of(&["jobset"]).await;
    let webhooks = WebhookServer::new(cluster, "jobset");
    let mut config =
        json!({"apiVersion": "config.jobset.x-k8s.io/v1alpha1", "kind": "Configuration"});
    webhooks.configure(&mut config);
    let controller = spawn_controller("jobset", &cluster.kubeconfig, &config);
    // Those for pods are for exclusive placement.
    webhooks.register(cluster, "jobset", &["jobsets"]).await;
    eventually("JobSet's webhooks", async || {
        let stored = cluster.dry_run(&job_set()).await?;
        stored.contains("successPolicy").then_some(()).ok_or(stored)
    })
    .await;
    controller
}

#[tokio::test]
async fn a_jobset_whose_crd_comes_later_waits_starts_whole_and_frees_the_rest() {
    // Built now, if need be, and not while the operator runs.
    drop(tool("jobset"));
    let cluster = Cluster::scheduled().await;
    let _operator = cluster.start_operator(&[]).await;
    chart::apply(&cluster, chart::render(&[], POLICIES).await).await;
    add_pool(&cluster).await;
    let filler = fill_pool(&cluster).await;
    let _controller = start_job_set_controller(&cluster).await;

    // The workers' Jobs have the label too, as when a tool puts the same labels on everything.
    let mut job_set = job_set().label("/spec/replicatedJobs/1/template", "book", "pool");
    job_set["spec"]["suspend"] = json!(true);
    cluster.create(JOB_SET, job_set.label("", "book", "pool").annotate("", "duration", "1h")).await;
    let (waiting, booking) = wait_for_promise(&cluster, JOB_SET, &filler).await;
    assert_eq!(waiting["spec"]["suspend"], true);
    assert_eq!(requests_of(&booking), ["driver: 1 x 1 for 1h1m", "workers: 4 x 2 for 1h1m"]);
    eventually("its Jobs", async || {
        let jobs = cluster.list(JOB).await;
        (jobs.len() == 3).then_some(()).ok_or(format!("{} of them", jobs.len()))
    })
    .await;
    assert!(cluster.list(POD).await.is_empty());

    cluster.delete(RESERVATION, "filler").await;
    let pods = eventually("its pods", async || {
        let pods = cluster.pods_named("train-").await;
        if pods.len() == 5 { Ok(pods) } else { Err(format!("{pods:?}")) }
    })
    .await;
    for name in &pods {
        cluster.run_pod(name).await;
        let metadata = &cluster.get(POD, name).await["metadata"];
        assert_eq!(metadata["labels"]["laycan.dev/reservation"], name_of(&booking));
        // Only a pod that had the gate gets it.
        assert!(metadata["annotations"]["laycan.dev/released"].is_string(), "{metadata:#}");
    }
    let is_used = |it: &Value| it["status"]["used"][GPU].to_string().trim_matches('"') == "9";
    cluster.wait_for(RESERVATION, name_of(&booking), "used by all the pods", is_used).await;

    for name in &pods {
        cluster.patch_status(POD, name, json!({"phase": "Succeeded"})).await;
    }
    let is_complete = |it: &Value| condition(it, "Completed")["status"] == "True";
    cluster.wait_for(JOB_SET, "train", "completed", is_complete).await;
    wait_until_freed(&cluster, name_of(&booking)).await;

    assert_eq!(cluster.list(RESERVATION).await.len(), 1);
    for job in cluster.list(JOB).await {
        assert!(is_gated(&job["spec"]["template"]), "{job:#}");
        assert!(job["metadata"]["annotations"]["laycan.dev/state"].is_null(), "{job:#}");
    }
}

/// A workload whose controller does not run here, so that the test writes its status.
struct Case {
    kind: Kind,
    /// Suspended, with a time limit of an hour.
    workload: Value,
    suspend: &'static str,
    templates: &'static [&'static str],
    requests: &'static [&'static str],
    final_status: Value,
}

async fn waits_starts_and_ends(cluster: &Cluster, case: Case) {
    let Case { kind, suspend, .. } = case;
    let filler = fill_pool(cluster).await;
    cluster.create(kind, case.workload.label("", "book", "pool")).await;
    let (waiting, booking) = wait_for_promise(cluster, kind, &filler).await;
    assert_eq!(waiting.pointer(suspend), Some(&json!(true)));
    assert_eq!(requests_of(&booking), case.requests);

    cluster.delete(RESERVATION, "filler").await;
    let is_resumed = |it: &Value| it.pointer(suspend) != Some(&json!(true));
    let running = cluster.wait_for(kind, "train", "resumed", is_resumed).await;
    for pointer in case.templates {
        let template = running.pointer(pointer).unwrap();
        assert_eq!(template["metadata"]["labels"]["laycan.dev/reservation"], name_of(&booking));
        assert!(is_gated(template), "{template:#}");
    }
    cluster.wait_for_phase(name_of(&booking), "Active").await;

    cluster.patch_status(kind, "train", case.final_status).await;
    wait_until_freed(cluster, name_of(&booking)).await;
    cluster.delete(kind, "train").await;
}

#[tokio::test]
async fn pytorch_mpi_and_ray_jobs_are_read_and_written_as_their_crds_have_them() {
    let cluster = Cluster::scheduled().await;
    cluster.install_crds_of(&["training-operator", "mpi-operator", "kuberay"]).await;
    let _operator = cluster.start_operator(&[]).await;
    add_pool(&cluster).await;
    let with_run_policy = |mut workload: Value| {
        workload["spec"]["runPolicy"] = json!({"suspend": true, "activeDeadlineSeconds": 3600});
        workload
    };
    let mut ray_job = ray_job();
    ray_job["spec"]["suspend"] = json!(true);
    ray_job["spec"]["activeDeadlineSeconds"] = json!(3600);
    ray_job["spec"]["submitterPodTemplate"] = pod_template(1);
    // KubeRay raises `replicas`, which is 0 unless given, to `minReplicas`.
    let group = json!({"groupName": "least", "minReplicas": 3, "template": pod_template(1)});
    ray_job["spec"]["rayClusterSpec"]["workerGroupSpecs"].as_array_mut().unwrap().push(group);

    for case in [
        Case {
            kind: PYTORCH_JOB,
            workload: with_run_policy(pytorch_job()),
            suspend: "/spec/runPolicy/suspend",
            templates: &[
                "/spec/pytorchReplicaSpecs/Master/template",
                "/spec/pytorchReplicaSpecs/Worker/template",
            ],
            requests: &["master: 1 x 1 for 1h1m10s", "worker: 3 x 2 for 1h1m10s"],
            final_status: json!({"conditions": [{"type": "Succeeded", "status": "True"}]}),
        },
        Case {
            kind: MPI_JOB,
            workload: with_run_policy(mpi_job()),
            suspend: "/spec/runPolicy/suspend",
            templates: &[
                "/spec/mpiReplicaSpecs/Launcher/template",
                "/spec/mpiReplicaSpecs/Worker/template",
            ],
            requests: &["launcher: 1 x 1 for 1h1m10s", "worker: 3 x 2 for 1h1m10s"],
            final_status: json!({"conditions": [{"type": "Failed", "status": "True"}]}),
        },
        Case {
            kind: RAY_JOB,
            workload: ray_job,
            suspend: "/spec/suspend",
            templates: &[
                "/spec/rayClusterSpec/headGroupSpec/template",
                "/spec/rayClusterSpec/workerGroupSpecs/0/template",
                "/spec/rayClusterSpec/workerGroupSpecs/1/template",
                "/spec/submitterPodTemplate",
            ],
            requests: &[
                "head: 1 x 1 for 1h1m10s",
                "gpu: 4 x 2 for 1h1m10s",
                "least: 3 x 1 for 1h1m10s",
                "submitter: 1 x 1 for 1h1m10s",
            ],
            final_status: json!({"jobDeploymentStatus": "Complete"}),
        },
    ] {
        waits_starts_and_ends(&cluster, case).await;
    }
}

#[tokio::test]
async fn a_kind_that_the_chart_adds_books_itself() {
    let cluster = Cluster::scheduled().await;
    cluster.apply(RENDER_CRD).await;
    cluster.wait_for_crds().await;
    chart::apply(&cluster, chart::render(&[MORE_KINDS], &["ClusterRole"]).await).await;
    let config_map = chart::render(&[MORE_KINDS], &["ConfigMap"]).await.remove(0);
    let file = cluster.kubeconfig.with_file_name("kinds.yaml");
    fs::write(&file, config_map["data"]["kinds.yaml"].as_str().unwrap()).unwrap();
    let _operator = cluster.start_operator(&["--workload-kinds", file.to_str().unwrap()]).await;
    add_pool(&cluster).await;

    let mut workload = render();
    workload["spec"]["paused"] = json!(true);
    workload["spec"]["seconds"] = json!(3600);
    let case = Case {
        kind: RENDER,
        workload,
        suspend: "/spec/paused",
        templates: &["/spec/stages/0/pod"],
        requests: &["frames: 3 x 2 for 1h1m10s"],
        final_status: json!({"state": "Done"}),
    };
    waits_starts_and_ends(&cluster, case).await;
}

#[tokio::test]
async fn the_chart_mounts_added_kinds_and_restarts_the_pods_when_they_change() {
    let pods = async |flags: &[&str]| {
        chart::render(flags, &["Deployment"]).await.remove(0)["spec"]["template"].take()
    };
    assert!(!pods(&[]).await.to_string().contains("workload-kinds"));

    let (added, changed) = (
        pods(&[MORE_KINDS]).await,
        pods(&[MORE_KINDS, "--set=workloads.kinds[0].kind=Other"]).await,
    );
    assert_ne!(added["metadata"]["annotations"], changed["metadata"]["annotations"]);
    let container = &added["spec"]["containers"][0];
    let directory = container["volumeMounts"][0]["mountPath"].as_str().unwrap();
    let flag = json!(format!("--workload-kinds={directory}/kinds.yaml"));
    assert!(container["args"].as_array().unwrap().contains(&flag), "{container:#}");
    let config_map = chart::render(&[MORE_KINDS], &["ConfigMap"]).await.remove(0);
    assert_eq!(added["spec"]["volumes"][0]["configMap"]["name"], name_of(&config_map));
}
