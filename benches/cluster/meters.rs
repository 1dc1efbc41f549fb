//! Reading off what happened: admissions from a watch, writes from the API server, usage from `/proc`.

use std::{
    collections::HashMap,
    fs,
    pin::pin,
    time::{Duration, Instant},
};

use futures::StreamExt;
use kube::runtime::{WatchStreamExt, watcher, watcher::Event};
use tokio::{
    sync::mpsc,
    task::JoinHandle,
    time::{sleep, timeout},
};

use crate::{
    harness::{Cluster, condition, eventually},
    subject::Subject,
};

pub struct Admissions {
    subject: Subject,
    task: JoinHandle<()>,
    news: mpsc::UnboundedReceiver<(String, Instant)>,
    by_name: HashMap<String, Instant>,
    in_order: Vec<Instant>,
}

impl Admissions {
    pub fn watch(cluster: &Cluster, subject: &Subject) -> Self {
        let (sender, news) = mpsc::unbounded_channel();
        let events = watcher(cluster.api(subject.kind()), Default::default()).default_backoff();
        let task = tokio::spawn(async move {
            let mut events = pin!(events);
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::Apply(object) | Event::InitApply(object))
                        if condition(&object.data, "Admitted")["status"] == "True" =>
                    {
                        let _ = sender.send((object.metadata.name.unwrap(), Instant::now()));
                    }
                    _ => {}
                }
            }
        });
        Self { subject: subject.clone(), task, news, by_name: HashMap::new(), in_order: Vec::new() }
    }

    /// Of those that have been waited for, and all before them.
    pub const fn count(&self) -> usize {
        self.in_order.len()
    }

    async fn hear(&mut self) {
        let (name, at) = timeout(Duration::from_secs(120), self.news.recv())
            .await
            .expect("an admission")
            .unwrap();
        self.by_name.entry(name).or_insert_with(|| *self.in_order.push_mut(at));
    }

    async fn of(&mut self, name: &str) -> Instant {
        while !self.by_name.contains_key(name) {
            self.hear().await;
        }
        self.by_name[name]
    }

    /// From creating a request in `queue` to seeing it admitted.
    pub async fn time_one(&mut self, cluster: &Cluster, name: &str, queue: &str) -> Duration {
        let started = Instant::now();
        cluster.create(self.subject.kind(), self.subject.request(name, queue)).await;
        self.of(name).await - started
    }

    /// Counting from 1.
    pub async fn nth(&mut self, count: usize) -> Instant {
        while self.in_order.len() < count {
            self.hear().await;
        }
        self.in_order[count - 1]
    }
}

impl Drop for Admissions {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Every create, update, patch and delete that the API server has served, whoever sent it.
pub async fn api_writes(cluster: &Cluster) -> f64 {
    api_writes_where(cluster, |_| true).await
}

/// The same, once no Workload has been written for a while. A Kueue on hold marks each one.
pub async fn settled_api_writes(cluster: &Cluster) -> f64 {
    let count = || api_writes_where(cluster, |series| series.contains("\"workloads\""));
    eventually("the writes to Workloads to end", async || {
        let before = count().await;
        sleep(Duration::from_secs(2)).await;
        (count().await == before).then_some(()).ok_or("more of them".to_owned())
    })
    .await;
    api_writes(cluster).await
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
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        // User and system time, in hundredths of a second.
        let ticks = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
        Self {
            peak_mebibytes: peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0,
            cpu_seconds: ticks.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0,
        }
    }
}
