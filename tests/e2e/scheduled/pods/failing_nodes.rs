//! How late booked pods bind, and who is evicted for them, while nodes flap, are tainted and are
//! drained. `make bench-pods` runs it.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fastrand::Rng;
use futures::StreamExt;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::load::{Booking, GPUS, NODES, now, pool};
use crate::harness::*;

const BOOKINGS: usize = 100;
const LENGTH: i64 = 20;
const LEAD: i64 = 4;
const FAULT_EVERY: Duration = Duration::from_secs(3);
const FAULT_LASTS_MS: i64 = 8000;
/// A node that has only just become free or healthy is not one that stood empty.
const SETTLED_MS: i64 = 2000;

/// Times are in milliseconds.
#[derive(Default)]
struct Seen {
    pods: BTreeMap<String, Value>,
    reservations: BTreeMap<String, Value>,
    first_bound: BTreeMap<String, i64>,
    /// Until when each node last had a pod, a booking under way or coming, or a fault.
    busy_until: BTreeMap<String, i64>,
    /// The pods that were deleted here, and so not by laycan.
    ended: BTreeSet<String>,
    evictions: usize,
    needless_evictions: Vec<String>,
}

impl Seen {
    fn note_busy_nodes(&mut self) {
        let of_pods = self.pods.values().filter_map(|pod| pod["spec"]["nodeName"].as_str());
        let waves = self
            .reservations
            .values()
            .filter_map(|it| it["status"]["booking"]["allocations"].as_array());
        let millis = |value: &Value| time(value).as_millisecond();
        let near = waves.flatten().filter(|wave| {
            millis(&wave["end"]) > now() && millis(&wave["start"]) < now() + (LEAD + LENGTH) * 1000
        });
        let booked = near
            .flat_map(|wave| wave["nodes"].as_array())
            .flatten()
            .filter_map(|node| node["name"].as_str());
        for node in of_pods.chain(booked) {
            let until = self.busy_until.entry(node.into()).or_default();
            *until = now().max(*until);
        }
    }

    fn observe_pod(&mut self, pod: Value, is_gone: bool) {
        let name = name_of(&pod).to_owned();
        if pod["spec"]["nodeName"].is_string() {
            self.first_bound.entry(name.clone()).or_insert(now());
        }
        self.note_busy_nodes();
        if !is_gone {
            self.pods.insert(name, pod);
            return;
        }
        self.pods.remove(&name);
        if name.starts_with('b') && !self.ended.contains(&name) {
            self.evictions += 1;
            let is_empty = |node: &String| {
                self.busy_until.get(node).is_none_or(|until| until + SETTLED_MS < now())
            };
            let empty = (0..NODES).map(|index| format!("pool-{index}")).find(is_empty);
            self.needless_evictions.extend(empty.map(|node| format!("{name} beside {node}")));
        }
    }

    /// The GPUs that borrowers ask for, whether they wait or run.
    fn asked_by_borrowers(&self) -> i64 {
        let borrowers = self.pods.iter().filter(|(name, _)| name.starts_with('b'));
        let gpus =
            borrowers.map(|(_, pod)| &pod["spec"]["containers"][0]["resources"]["limits"][GPU]);
        gpus.map(|gpus| gpus.as_str().unwrap().parse::<i64>().unwrap()).sum()
    }
}

async fn watch(cluster: &Cluster, seen: &RefCell<Seen>) {
    let reservations =
        watcher(cluster.api(RESERVATION), Default::default()).default_backoff().applied_objects();
    let reservations = reservations.for_each(async |it| {
        if let Ok(reservation) = it.map(|it| json!(it)) {
            let seen = &mut *seen.borrow_mut();
            seen.note_busy_nodes();
            seen.reservations.insert(name_of(&reservation).into(), reservation);
        }
    });
    let pods =
        watcher(cluster.api(POD), Default::default()).default_backoff().for_each(async |event| {
            match event {
                Ok(watcher::Event::Apply(pod) | watcher::Event::InitApply(pod)) => {
                    seen.borrow_mut().observe_pod(json!(pod), false)
                }
                Ok(watcher::Event::Delete(pod)) => seen.borrow_mut().observe_pod(json!(pod), true),
                _ => {}
            }
        });
    tokio::join!(reservations, pods);
}

async fn end(cluster: &Cluster, seen: &RefCell<Seen>, pod: &str) {
    seen.borrow_mut().ended.insert(pod.into());
    // It may have been evicted.
    let _ = cluster.api(POD).delete(pod, &Default::default()).await;
}

/// Keeps borrowers asking for `gpus`, each for 40 to 120 s.
async fn borrow(cluster: &Cluster, seen: &RefCell<Seen>, gpus: i64) {
    let (mut random, mut endings) = (Rng::with_seed(2), Vec::new());
    for index in 0.. {
        if seen.borrow().asked_by_borrowers() < gpus {
            let name = format!("b{index}");
            cluster.create(POD, gated_pod(&name, ("queue", "pool"), 1 << random.u32(0..4))).await;
            endings.push((now() + random.i64(40_000..120_000), name));
        }
        if let Some(position) = endings.iter().position(|(time, _)| *time <= now()) {
            end(cluster, seen, &endings.swap_remove(position).1).await;
        }
        sleep(Duration::from_millis(100)).await;
    }
}

/// As a controller would: each pod exists from before its booking starts until that ends.
async fn run_booked_pods(cluster: &Cluster, seen: &RefCell<Seen>, bookings: &[Booking]) {
    let owners = Kind::namespaced("v1", "configmaps");
    cluster
        .create(
            owners,
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "owner"}}),
        )
        .await;
    let uid = cluster.get(owners, "owner").await["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid, "controller": true});
    while bookings.iter().any(|booking| now() < (booking.end() + 1) * 1000) {
        for booking in bookings.iter().filter(|booking| now() >= (booking.start - 10) * 1000) {
            for mut pod in booking.pods() {
                let name = name_of(&pod).to_owned();
                let (exists, has_run) = (
                    seen.borrow().pods.contains_key(&name),
                    seen.borrow().first_bound.contains_key(&name),
                );
                if exists && now() >= booking.end() * 1000 {
                    end(cluster, seen, &name).await;
                } else if !exists
                    && now() < (booking.end() - if has_run { LEAD + 1 } else { 0 }) * 1000
                {
                    pod["metadata"]["ownerReferences"] = json!([owner]);
                    // The watch may not have shown it yet.
                    let _ = cluster
                        .api(POD)
                        .create(&Default::default(), &serde_json::from_value(pod).unwrap())
                        .await;
                }
            }
        }
        sleep(Duration::from_millis(50)).await;
    }
}

async fn break_nodes(cluster: &Cluster, seen: &RefCell<Seen>) {
    let (mut random, mut broken) = (Rng::with_seed(3), Vec::<(i64, String)>::new());
    let taint = |key: &str| json!({"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}});
    loop {
        sleep(FAULT_EVERY + Duration::from_millis(random.u64(..1000))).await;
        for (_, node) in broken.extract_if(.., |(until, _)| *until <= now()).collect::<Vec<_>>() {
            cluster
                .patch(NODE, &node, json!({"spec": {"taints": null, "unschedulable": null}}))
                .await;
            cluster.set_node_ready(&node, true).await;
            // One that has come and gone before counts again only after a while.
            seen.borrow_mut().busy_until.insert(node, now() + 16_000);
        }
        let node = format!("pool-{}", random.usize(..NODES));
        seen.borrow_mut().busy_until.insert(node.clone(), i64::MAX - SETTLED_MS);
        match random.u8(..4) {
            0 => {
                cluster.set_node_ready(&node, false).await;
                cluster.patch(NODE, &node, taint("node.kubernetes.io/not-ready")).await;
            }
            1 => cluster.patch(NODE, &node, taint("node.kubernetes.io/disk-pressure")).await,
            2 => cluster.patch(NODE, &node, taint("example.com/broken")).await,
            _ => {
                cluster.patch(NODE, &node, json!({"spec": {"unschedulable": true}})).await;
                let is_there = |(name, pod): (&String, &Value)| {
                    (pod["spec"]["nodeName"] == node).then(|| name.clone())
                };
                let pods: Vec<_> = seen.borrow().pods.iter().filter_map(is_there).collect();
                for pod in pods {
                    end(cluster, seen, &pod).await;
                }
            }
        }
        broken.push((now() + FAULT_LASTS_MS, node));
    }
}

/// One booking starts every second. Prints a row of `docs/performance.md`.
async fn measure(asked_by_borrowers: i64) {
    let (cluster, _operator) = pool("Nodes", &format!("{LEAD}s")).await;
    let (mut random, first) = (Rng::with_seed(1), in_seconds(25).as_second());
    let starts = (first..).take(BOOKINGS).enumerate();
    let bookings: Vec<_> = starts
        .map(|(index, start)| Booking::draw(&mut random, format!("r{index}"), start, LENGTH))
        .collect();
    for booking in &bookings {
        cluster.create(RESERVATION, booking.reservation()).await;
    }
    let seen = RefCell::default();
    tokio::select! {
        () = watch(&cluster, &seen) => unreachable!(),
        () = borrow(&cluster, &seen, asked_by_borrowers) => unreachable!(),
        () = break_nodes(&cluster, &seen) => unreachable!(),
        () = run_booked_pods(&cluster, &seen, &bookings) => {}
    }

    let Seen { first_bound, evictions, needless_evictions, .. } = seen.into_inner();
    // A booking is as late as its last pod.
    let delay = |booking: &Booking| {
        let bound =
            booking.pod_names().map(|pod| first_bound.get(&pod).copied().unwrap_or(i64::MAX));
        (bound.max().unwrap() - booking.start * 1000, booking.name.clone())
    };
    let mut delays: Vec<_> = bookings.iter().map(delay).collect();
    delays.sort_unstable();
    let [median, p99, most] = [49, 98, 99].map(|rank| delays[rank].0);
    let needless = needless_evictions.len();
    println!(
        "| {asked_by_borrowers} GPUs | {median} ms | {p99} ms | {most} ms | {evictions} | {needless} |"
    );
    assert!(most < LENGTH * 1000, "a booked pod never bound: {:?}", &delays[90..]);
    assert_eq!(needless_evictions, [""; 0]);
}

#[tokio::test]
#[ignore = "a measurement: make bench-pods"]
async fn while_all_is_lent() {
    measure(GPUS).await;
}

#[tokio::test]
#[ignore = "a measurement: make bench-pods"]
async fn while_some_nodes_stand_empty() {
    measure(GPUS / 4).await;
}
