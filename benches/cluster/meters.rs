//! Reading off what happened: admissions from a watch, writes from the API server, usage from `/proc`.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs,
    hash::Hash,
    pin::pin,
    time::{Duration, Instant},
};

use futures::StreamExt;
use kube::{
    api::DynamicObject,
    runtime::{WatchStreamExt, watcher},
};
use tokio::{
    sync::mpsc,
    task::JoinHandle,
    time::{sleep, timeout},
};

use crate::{
    harness::{Cluster, Kind, condition, eventually},
    report::peak_mebibytes,
    subject::Subject,
};

/// When a watch first showed each object at each step `S`.
pub struct Milestones<S> {
    task: JoinHandle<()>,
    news: mpsc::UnboundedReceiver<(String, S, Instant)>,
    by_name: HashMap<(String, S), Instant>,
    in_order: HashMap<S, Vec<(String, Instant)>>,
}

impl<S: Copy + Eq + Hash + Send + 'static> Milestones<S> {
    /// `reached` gives the steps that an object is at or past.
    pub fn watch(
        cluster: &Cluster,
        kind: Kind,
        reached: impl Fn(&DynamicObject) -> Vec<S> + Send + 'static,
    ) -> Self {
        let (sender, news) = mpsc::unbounded_channel();
        let objects =
            watcher(cluster.api(kind), Default::default()).default_backoff().applied_objects();
        let task = tokio::spawn(async move {
            let mut objects = pin!(objects);
            while let Some(object) = objects.next().await {
                let (Ok(object), now) = (object, Instant::now()) else { continue };
                for step in reached(&object) {
                    let _ = sender.send((object.metadata.name.clone().unwrap(), step, now));
                }
            }
        });
        Self { task, news, by_name: HashMap::new(), in_order: HashMap::new() }
    }

    /// Of those that have been waited for, and all before them.
    fn count(&self, step: S) -> usize {
        self.in_order.get(&step).map_or(0, Vec::len)
    }

    async fn hear(&mut self) {
        let news = timeout(Duration::from_secs(120), self.news.recv()).await;
        let (name, step, at) = news.expect("progress within two minutes").unwrap();
        if let Entry::Vacant(entry) = self.by_name.entry((name.clone(), step)) {
            entry.insert(at);
            self.in_order.entry(step).or_default().push((name, at));
        }
    }

    pub async fn of(&mut self, name: &str, step: S) -> Instant {
        let key = (name.to_owned(), step);
        while !self.by_name.contains_key(&key) {
            self.hear().await;
        }
        self.by_name[&key]
    }

    /// The name of the object that was the nth to reach `step`, counting from 1, and when.
    pub async fn nth(&mut self, count: usize, step: S) -> (String, Instant) {
        while self.count(step) < count {
            self.hear().await;
        }
        self.in_order[&step][count - 1].clone()
    }
}

impl<S> Drop for Milestones<S> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub struct Admissions {
    subject: Subject,
    seen: Milestones<()>,
}

impl Admissions {
    pub fn watch(cluster: &Cluster, subject: &Subject) -> Self {
        let seen = Milestones::watch(cluster, subject.kind(), |object| {
            Vec::from_iter((condition(&object.data, "Admitted")["status"] == "True").then_some(()))
        });
        Self { subject: subject.clone(), seen }
    }

    /// Of those that have been waited for, and all before them.
    pub fn count(&self) -> usize {
        self.seen.count(())
    }

    /// From creating a request in `queue` to seeing it admitted.
    pub async fn time_one(&mut self, cluster: &Cluster, name: &str, queue: &str) -> Duration {
        let started = Instant::now();
        cluster.create(self.subject.kind(), self.subject.request(name, queue)).await;
        self.seen.of(name, ()).await - started
    }

    /// Counting from 1.
    pub async fn nth(&mut self, count: usize) -> Instant {
        self.seen.nth(count, ()).await.1
    }
}

/// Every create, update, patch and delete that the API server has served, whoever sent it.
pub async fn api_writes(cluster: &Cluster) -> f64 {
    api_writes_where(cluster, |_| true).await
}

/// A Kueue on hold marks each Workload.
pub async fn wait_for_workload_writes_to_end(cluster: &Cluster) {
    let is_of_workloads = |series: &str| series.contains("\"workloads\"");
    writes_once_ended(async || api_writes_where(cluster, is_of_workloads).await).await;
}

/// What `count` gives once it has stood still for two seconds.
pub async fn writes_once_ended(count: impl AsyncFn() -> f64) -> f64 {
    eventually("the writes to end", async || {
        let before = count().await;
        sleep(Duration::from_secs(2)).await;
        (count().await == before).then_some(before).ok_or("more of them".to_owned())
    })
    .await
}

/// Of the series that `counts`.
pub async fn api_writes_where(cluster: &Cluster, counts: impl Fn(&str) -> bool) -> f64 {
    let metrics = cluster.kubectl(&["get", "--raw", "/metrics"]).await;
    let is_write = |line: &&str| {
        ["POST", "PUT", "PATCH", "APPLY", "DELETE"]
            .iter()
            .any(|verb| line.contains(&format!("verb=\"{verb}\"")))
    };
    let counters = metrics
        .lines()
        .filter(|line| line.starts_with("apiserver_request_total"))
        .filter(|line| is_write(line) && counts(line));
    counters.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub peak_mebibytes: f64,
    pub cpu_seconds: f64,
}

impl Usage {
    pub fn of(pid: u32) -> Self {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        // User and system time, in hundredths of a second.
        let ticks = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
        Self {
            peak_mebibytes: peak_mebibytes(pid),
            cpu_seconds: ticks.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0,
        }
    }
}
