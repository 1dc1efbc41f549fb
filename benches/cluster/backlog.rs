//! Requests one at a time, and then a backlog that was created while the controller was stopped.

use std::time::Duration;

use futures::{StreamExt, stream};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
    core::Request,
};
use serde_json::{Value, json};

use crate::{
    harness::{Cluster, OPERATOR_NAMESPACE, RESERVATION, name_of},
    kueue::Kueue,
    meters::{Admissions, Usage, api_writes, settled_api_writes},
    report::row,
    subject::{IN_FLIGHT, QUIET, Subject},
};

const ONE_AT_A_TIME: usize = 500;

#[derive(Debug)]
struct Figures {
    median_ms: f64,
    p99_ms: f64,
    rate: f64,
    writes_each: f64,
    /// Of a process that was started here.
    usage: Option<Usage>,
}

fn median(figures: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied()
}

/// The machine's speed drifts, so each ratio is taken within a round.
fn ratios(ours: impl Iterator<Item = f64>, theirs: impl Iterator<Item = f64>) -> Vec<f64> {
    ours.zip(theirs).map(|(ours, theirs)| ours / theirs).collect()
}

/// The median, and over several rounds the least and the most.
fn spread(ratios: &[f64]) -> String {
    let [least, most] = [f64::min, f64::max].map(|pick| ratios.iter().copied().reduce(pick));
    match (median(ratios.iter().copied()), least.zip(most)) {
        (Some(only), _) if ratios.len() == 1 => format!("{only:.2}"),
        (Some(middle), Some((least, most))) => format!("{middle:.2} ({least:.2} to {most:.2})"),
        _ => String::new(),
    }
}

/// The subjects take turns, and each figure is a median over the `rounds`.
pub async fn compare(size: usize, rounds: usize) {
    let (mut ours, mut bare, mut theirs) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..rounds {
        eprintln!("laycan: {:.2?}", ours.push_mut(measure_laycan(size).await));
        eprintln!("bare writes: {:.0}", bare.push_mut(bare_rate(size).await));
        theirs.extend(measure_kueue(size).await.inspect(|it| eprintln!("Kueue: {it:.2?}")));
    }

    let rates = || ours.iter().map(|it| it.rate);
    let of_bare = ratios(rates(), bare.iter().copied());
    let rate = format!("Backlog of {size}: admissions a second");
    row(&[
        &rate,
        &format!("{:.0}", median(rates()).unwrap()),
        &format!("{:.0} bare writes", median(bare).unwrap()),
        &spread(&of_bare),
    ]);
    let beside = |what: &str, of: fn(&Figures) -> Option<f64>, digits: usize| {
        let ratios = ratios(ours.iter().filter_map(of), theirs.iter().filter_map(of));
        let [ours, theirs] = [&ours, &theirs].map(|rounds| median(rounds.iter().filter_map(of)));
        let ours = ours.unwrap();
        row(&[
            what,
            &format!("{ours:.digits$}"),
            &theirs.map(|theirs| format!("Kueue {theirs:.digits$}")).unwrap_or_default(),
            &spread(&ratios),
        ]);
    };
    beside(&rate, |it| Some(it.rate), 0);
    let writes = format!("Backlog of {size}: API writes for each");
    beside(&writes, |it| Some(it.writes_each), 2);
    let [memory, cpu] =
        ["peak MiB", "CPU seconds"].map(|what| format!("Backlog of {size}: {what}"));
    beside(&memory, |it| Some(it.usage?.peak_mebibytes), 0);
    beside(&cpu, |it| Some(it.usage?.cpu_seconds), 2);
    if size == 2000 {
        let [median, p99] =
            ["median", "p99"].map(|what| format!("One at a time, create to admitted: {what} ms"));
        beside(&median, |it| Some(it.median_ms), 1);
        beside(&p99, |it| Some(it.p99_ms), 1);
    }
}

async fn measure_laycan(size: usize) -> Figures {
    let cluster = Cluster::named_or_local().await;
    assert!(!cluster.has_operator_pods().await, "laycan is installed there, and would compete");
    measure(&cluster, &Subject::Laycan, size).await
}

async fn measure_kueue(size: usize) -> Option<Figures> {
    let cluster = Cluster::named_or_local().await;
    let subject = Subject::Kueue(Kueue::find(&cluster).await?);
    Some(measure(&cluster, &subject, size).await)
}

/// Times the single requests, in order of time taken, and leaves the backlog undecided.
async fn prepare(cluster: &Cluster, subject: &Subject, size: usize) -> (Admissions, Vec<Duration>) {
    let first_run = subject.install(cluster).await;
    let mut seen = Admissions::watch(cluster, subject);
    seen.time_one(cluster, "warm-up", QUIET).await;
    let mut times = Vec::<Duration>::new();
    for index in 0..ONE_AT_A_TIME {
        times.push(seen.time_one(cluster, &format!("single-{index}"), QUIET).await);
    }
    times.sort();
    first_run.stop(cluster).await;

    subject.flood(cluster, size).await;
    (seen, times)
}

async fn backlog_rate(seen: &mut Admissions, size: usize) -> f64 {
    let (first, last) =
        (seen.nth(ONE_AT_A_TIME + 2).await, seen.nth(ONE_AT_A_TIME + 1 + size).await);
    size as f64 / (last - first).as_secs_f64()
}

async fn measure(cluster: &Cluster, subject: &Subject, size: usize) -> Figures {
    let (mut seen, times) = prepare(cluster, subject, size).await;
    let writes_before = settled_api_writes(cluster).await;
    let process = subject.start(cluster).await;
    let figures = Figures {
        median_ms: times[ONE_AT_A_TIME / 2].as_secs_f64() * 1e3,
        p99_ms: times[ONE_AT_A_TIME * 99 / 100].as_secs_f64() * 1e3,
        rate: backlog_rate(&mut seen, size).await,
        usage: process.pid().map(Usage::of),
        writes_each: (api_writes(cluster).await - writes_before) / size as f64,
    };
    drop(process);
    subject.remove(cluster).await;
    figures
}

/// What no controller can beat: one write for each object, by a service account, with a watch open.
/// The control plane has been through just what laycan's had.
async fn bare_rate(size: usize) -> f64 {
    let cluster = &Cluster::named_or_local().await;
    let (mut seen, _) = prepare(cluster, &Subject::Laycan, size).await;
    let status = cluster.get(RESERVATION, "single-0").await["status"].take();
    let kubeconfig =
        Kubeconfig::read_from(cluster.kubeconfig_for(OPERATOR_NAMESPACE, "laycan").await).unwrap();
    let config =
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    let client = Client::try_from(config).unwrap();
    let collection = Request::new(cluster.api(RESERVATION).resource_url());
    let update = |object: &Value| {
        let metadata = ["name", "uid", "resourceVersion"]
            .map(|field| (field, object["metadata"][field].clone()));
        let update = json!({
            "apiVersion": RESERVATION.api_version,
            "kind": "Reservation",
            "metadata": Value::from_iter(metadata),
            "status": status,
        });
        let body = update.to_string().into();
        let mut request = collection
            .replace_subresource("status", name_of(object), &Default::default(), body)
            .unwrap();
        let only_metadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
        request.headers_mut().insert("accept", only_metadata.parse().unwrap());
        request
    };
    let objects = cluster.list(RESERVATION).await;
    let updates: Vec<_> =
        objects.iter().filter(|object| crate::harness::is_unjudged(object)).map(update).collect();

    let send = async |update| drop(client.request_text(update).await.unwrap());
    stream::iter(updates).for_each_concurrent(IN_FLIGHT, send).await;
    let rate = backlog_rate(&mut seen, size).await;
    Subject::Laycan.remove(cluster).await;
    rate
}
