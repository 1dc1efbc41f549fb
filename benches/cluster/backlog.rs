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
    meters::{Admissions, Usage, api_writes, wait_for_workload_writes_to_end},
    report::{median, percentile_ms, row},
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
    for round in 0..rounds {
        let (figures, bare_rate) = laycan_and_bare(size, round % 2 == 0).await;
        eprintln!("laycan: {:.2?}", ours.push_mut(figures));
        eprintln!("bare writes: {:.0}", bare.push_mut(bare_rate));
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

/// The machine's speed drifts, so both backlogs are made first, and then run one right after the other.
async fn laycan_and_bare(size: usize, is_laycan_first: bool) -> (Figures, f64) {
    let mut first = Backlog::for_laycan(size).await;
    if !first.cluster.is_own() {
        // One cluster holds one backlog at a time.
        let ours = first.decide().await;
        return (ours, Backlog::for_laycan(size).await.write_bare().await);
    }
    let mut second = Backlog::for_laycan(size).await;
    if is_laycan_first {
        (first.decide().await, second.write_bare().await)
    } else {
        let bare = first.write_bare().await;
        (second.decide().await, bare)
    }
}

async fn measure_kueue(size: usize) -> Option<Figures> {
    let cluster = Cluster::named_or_local().await;
    let subject = Subject::Kueue(Kueue::find(&cluster).await?);
    Some(Backlog::new(cluster, subject, size).await.decide().await)
}

/// Requests that are undecided, on a control plane whose controller has been stopped.
struct Backlog {
    seen: Admissions,
    cluster: Cluster,
    subject: Subject,
    size: usize,
    /// Of the single requests before it, the quickest first.
    times: Vec<Duration>,
}

impl Backlog {
    async fn for_laycan(size: usize) -> Self {
        let cluster = Cluster::named_or_local().await;
        assert!(!cluster.has_operator_pods().await, "laycan is installed there, and would compete");
        Self::new(cluster, Subject::Laycan, size).await
    }

    async fn new(cluster: Cluster, subject: Subject, size: usize) -> Self {
        let first_run = subject.install(&cluster).await;
        let mut seen = Admissions::watch(&cluster, &subject);
        seen.time_one(&cluster, "warm-up", QUIET).await;
        let mut times = Vec::<Duration>::new();
        for index in 0..ONE_AT_A_TIME {
            times.push(seen.time_one(&cluster, &format!("single-{index}"), QUIET).await);
        }
        first_run.stop(&cluster).await;
        subject.flood(&cluster, size).await;
        wait_for_workload_writes_to_end(&cluster).await;
        Self { seen, cluster, subject, size, times }
    }

    async fn rate(&mut self) -> f64 {
        let first = self.seen.nth(ONE_AT_A_TIME + 2).await;
        let last = self.seen.nth(ONE_AT_A_TIME + 1 + self.size).await;
        self.size as f64 / (last - first).as_secs_f64()
    }

    async fn decide(&mut self) -> Figures {
        let writes_before = api_writes(&self.cluster).await;
        let process = self.subject.start(&self.cluster).await;
        let figures = Figures {
            median_ms: percentile_ms(self.times.iter().copied(), 50),
            p99_ms: percentile_ms(self.times.iter().copied(), 99),
            rate: self.rate().await,
            usage: process.pid().map(Usage::of),
            writes_each: (api_writes(&self.cluster).await - writes_before) / self.size as f64,
        };
        drop(process);
        self.subject.remove(&self.cluster).await;
        figures
    }

    /// The least that a controller must do: one write for each object, by a service account, with a watch open.
    /// The control plane has been through just what laycan's had.
    async fn write_bare(&mut self) -> f64 {
        let cluster = &self.cluster;
        let status = cluster.get(RESERVATION, "single-0").await["status"].take();
        let kubeconfig =
            Kubeconfig::read_from(cluster.kubeconfig_for(OPERATOR_NAMESPACE, "laycan").await)
                .unwrap();
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
            .await
            .unwrap();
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
        let updates: Vec<_> = objects
            .iter()
            .filter(|object| crate::harness::is_unjudged(object))
            .map(update)
            .collect();

        let send = async |update| drop(client.request_text(update).await.unwrap());
        stream::iter(updates).for_each_concurrent(IN_FLIGHT, send).await;
        let rate = self.rate().await;
        self.subject.remove(&self.cluster).await;
        rate
    }
}
