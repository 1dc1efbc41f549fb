//! Reading off what happened: admissions from a watch, writes from the API server, usage from `/proc`.

use std::{
    collections::HashMap,
    fs,
    pin::pin,
    time::{Duration, Instant},
};

use futures::StreamExt;
use kube::runtime::{WatchStreamExt, watcher};
use tokio::{sync::mpsc, task::JoinHandle, time::timeout};

use crate::{harness::Cluster, subject::Subject};

pub struct Admissions {
    task: JoinHandle<()>,
    news: mpsc::UnboundedReceiver<(String, Instant)>,
    by_name: HashMap<String, Instant>,
    in_order: Vec<Instant>,
}

impl Admissions {
    pub fn watch(cluster: &Cluster, subject: &Subject) -> Self {
        let (sender, news) = mpsc::unbounded_channel();
        let objects = watcher(cluster.api(subject.kind()), Default::default())
            .default_backoff()
            .applied_objects();
        let task = tokio::spawn(async move {
            let mut objects = pin!(objects.filter_map(async |object| object.ok()));
            while let Some(object) = objects.next().await {
                let mut conditions =
                    object.data["status"]["conditions"].as_array().into_iter().flatten();
                if conditions.any(|condition| {
                    condition["type"] == "Admitted" && condition["status"] == "True"
                }) {
                    let _ = sender.send((object.metadata.name.unwrap(), Instant::now()));
                }
            }
        });
        Self { task, news, by_name: HashMap::new(), in_order: Vec::new() }
    }

    async fn hear(&mut self) {
        let (name, at) = timeout(Duration::from_secs(120), self.news.recv())
            .await
            .expect("an admission")
            .unwrap();
        self.by_name.entry(name).or_insert_with(|| *self.in_order.push_mut(at));
    }

    pub async fn of(&mut self, name: &str) -> Instant {
        while !self.by_name.contains_key(name) {
            self.hear().await;
        }
        self.by_name[name]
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
    let metrics = cluster.kubectl(&["get", "--raw", "/metrics"]).await;
    let is_write = |line: &&str| {
        ["POST", "PUT", "PATCH", "APPLY", "DELETE"]
            .iter()
            .any(|verb| line.contains(&format!("verb=\"{verb}\"")))
    };
    let counters =
        metrics.lines().filter(|line| line.starts_with("apiserver_request_total")).filter(is_write);
    counters.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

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
