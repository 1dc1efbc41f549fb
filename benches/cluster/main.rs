//! laycan on a real API server, beside bare status writes and, if there is one to hand, Kueue.
//!
//! `KUEUE` names a `minimalkueue` binary and `KUEUE_CRDS` the directory of its CRDs. `BACKLOGS`
//! lists the sizes to run. Each run has a control plane of its own. Linux only.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code, unused_imports)]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
mod meters;
mod subject;

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use harness::{Cluster, OPERATOR_NAMESPACE, RESERVATION};
use kube::{
    Api, Client, Config,
    api::DynamicObject,
    config::{KubeConfigOptions, Kubeconfig},
};
use meters::{Admissions, Usage, api_writes};
use serde_json::{Value, json};
use subject::Subject;

const IN_FLIGHT: usize = 8;
const ONE_AT_A_TIME: usize = 200;
/// Kueue takes minutes over more.
const LARGEST_FOR_KUEUE: usize = 2000;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let sizes = std::env::var("BACKLOGS").unwrap_or_else(|_| "2000 20000".into());
    let kueue = Subject::kueue();
    if kueue.is_none() {
        eprintln!("KUEUE and KUEUE_CRDS are not set, so Kueue is not measured");
    }
    for size in sizes.split_whitespace().map(|size| size.parse().unwrap()) {
        let status = backlog(&Subject::Laycan, size).await;
        bare_writes(size, &status).await;
        if let Some(kueue) = kueue.as_ref().filter(|_| size <= LARGEST_FOR_KUEUE) {
            backlog(kueue, size).await;
        }
    }
}

async fn create_all(cluster: &Cluster, subject: &Subject, size: usize) {
    let create =
        |index| cluster.create(subject.kind(), subject.request(&format!("job-{index}"), "busy"));
    stream::iter(0..size).for_each_concurrent(IN_FLIGHT, create).await;
}

/// From the create to seeing it admitted.
async fn admit_one(
    cluster: &Cluster,
    subject: &Subject,
    seen: &mut Admissions,
    name: &str,
    queue: &str,
) -> Duration {
    let started = Instant::now();
    cluster.create(subject.kind(), subject.request(name, queue)).await;
    seen.of(name).await - started
}

/// Gives the status of one that was admitted.
async fn backlog(subject: &Subject, size: usize) -> Value {
    let cluster = Cluster::local().await;
    let (first_run, name) = (subject.install(&cluster).await, subject.name());
    let mut seen = Admissions::watch(&cluster, subject);
    let mut times = Vec::new();
    for index in 0..=ONE_AT_A_TIME {
        times.push(
            admit_one(&cluster, subject, &mut seen, &format!("single-{index}"), "quiet").await,
        );
    }
    times.remove(0);
    times.sort();
    let (median, p99) = (times[ONE_AT_A_TIME / 2], times[ONE_AT_A_TIME * 99 / 100]);
    println!("| {name}: create to admitted, one at a time | median {median:.1?}, p99 {p99:.1?} |");
    first_run.stop().await;

    create_all(&cluster, subject, size).await;
    let writes_before = api_writes(&cluster).await;
    let process = subject.start(&cluster).await;
    let started = seen.nth(ONE_AT_A_TIME + 2).await;
    let other_root = admit_one(&cluster, subject, &mut seen, "neighbour", "quiet").await;
    let rate = size as f64 / (seen.nth(ONE_AT_A_TIME + 2 + size).await - started).as_secs_f64();
    let busy = Usage::of(process.pid());
    let writes = api_writes(&cluster).await - writes_before;
    println!(
        "| {name}: a backlog of {size} | {rate:.0} a second, {:.2} writes each, {:.0} MiB, {:.1} s of CPU; \
         a request under another root meanwhile: {other_root:.0?} |",
        writes / size as f64,
        busy.peak_mebibytes,
        busy.cpu_seconds,
    );
    cluster.get(subject.kind(), "job-0").await["status"].take()
}

/// What no controller can beat: one write for each object, by a service account, with a watch open.
async fn bare_writes(size: usize, status: &Value) {
    let cluster = Cluster::local().await;
    create_all(&cluster, &Subject::Laycan, size).await;
    let kubeconfig =
        Kubeconfig::read_from(cluster.kubeconfig_for(OPERATOR_NAMESPACE, "laycan").await).unwrap();
    let config =
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    let resource = kube::api::ApiResource::erase::<laycan::api::Reservation>(&());
    let api = Api::<DynamicObject>::namespaced_with(
        Client::try_from(config).unwrap(),
        &cluster.namespace,
        &resource,
    );
    let updates: Vec<DynamicObject> = (cluster.list(RESERVATION).await.iter())
        .map(|object| {
            let metadata = ["name", "uid", "resourceVersion"].map(|field| (field.to_owned(), object["metadata"][field].clone()));
            let metadata = Value::from_iter(metadata);
            let update = json!({"apiVersion": RESERVATION.api_version, "kind": "Reservation", "metadata": metadata, "status": status});
            serde_json::from_value(update).unwrap()
        })
        .collect();

    let mut seen = Admissions::watch(&cluster, &Subject::Laycan);
    let writes = stream::iter(&updates).for_each_concurrent(IN_FLIGHT, async |update| {
        api.replace_status(update.metadata.name.as_deref().unwrap(), &Default::default(), update)
            .await
            .unwrap();
    });
    writes.await;
    let rate = size as f64 / (seen.nth(size).await - seen.nth(1).await).as_secs_f64();
    println!("| {size} bare status writes of the same size | {rate:.0} a second |");
}
