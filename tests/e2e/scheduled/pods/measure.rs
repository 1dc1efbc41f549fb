//! How late booked pods bind on a busy pool, and what lending adds. `make bench-pods` runs it.

use std::{collections::BTreeMap, time::Duration};

use futures::StreamExt;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};

use super::load::{Booking, GPUS, now, pool};
use crate::harness::*;

const BOOKINGS: usize = 100;
const LENGTH: i64 = 20;
/// Borrowers that are kept waiting, so that there is always one to lend to.
const BACKLOG: usize = 12;

/// When each pod was released, bound and gone, in milliseconds.
#[derive(Default)]
struct Life {
    gpus: i64,
    released: Option<i64>,
    bound: Option<i64>,
    gone: Option<i64>,
}

/// One booking starts every second, for one or two pods of 1, 2, 4 or 8 GPUs. Each pod ends with its booking.
async fn measure(placement: &str) {
    let (cluster, _operator) = pool(placement, "4s").await;
    let mut events = watcher(cluster.api(POD), Default::default()).default_backoff().boxed();
    let (mut random, mut starts) = (fastrand::Rng::with_seed(1), BTreeMap::new());
    let first = in_seconds(45).as_second();
    let (mut pods, mut endings) = (Vec::new(), Vec::new());
    for index in 0..BOOKINGS {
        let start = first + i64::try_from(index).unwrap();
        let booking = Booking::draw(&mut random, format!("r{index}"), start, LENGTH);
        cluster.create(RESERVATION, booking.reservation()).await;
        pods.extend(booking.pods());
        for pod in booking.pod_names() {
            starts.insert(pod.clone(), start * 1000);
            endings.push((booking.end() * 1000, pod));
        }
    }
    let span = (first + LENGTH) * 1000..(first + i64::try_from(BOOKINGS).unwrap()) * 1000;

    let lives = std::cell::RefCell::new(BTreeMap::<String, Life>::new());
    let watch = async {
        while let Some(event) = events.next().await {
            let (pod, gone) = match event {
                Ok(watcher::Event::Apply(pod) | watcher::Event::InitApply(pod)) => {
                    (json!(pod), false)
                }
                Ok(watcher::Event::Delete(pod)) => (json!(pod), true),
                _ => continue,
            };
            let mut lives = lives.borrow_mut();
            let life = lives.entry(name_of(&pod).into()).or_default();
            let gpus: &Value = &pod["spec"]["containers"][0]["resources"]["limits"][GPU];
            life.gpus = gpus.as_str().unwrap().parse().unwrap();
            life.released = life.released.or((!is_gated(&pod)).then(now));
            life.bound = life.bound.or(pod["spec"]["nodeName"].is_string().then(now));
            life.gone = gone.then(now);
        }
    };
    let drive = async {
        for pod in pods {
            cluster.create(POD, pod).await;
        }
        let mut created = 0;
        while now() < span.end + 10_000 {
            let served = lives
                .borrow()
                .iter()
                .filter(|(name, life)| name.starts_with('b') && life.released.is_some())
                .count();
            while created < served + BACKLOG {
                let name = format!("b{created}");
                cluster
                    .create(POD, gated_pod(&name, ("queue", "pool"), 1 << random.u32(0..4)))
                    .await;
                endings.push((now() + random.i64(40_000..120_000), name));
                created += 1;
            }
            for (_, pod) in endings.extract_if(.., |(time, _)| *time <= now()).collect::<Vec<_>>() {
                // It may have been evicted.
                let _ = cluster.api(POD).delete(&pod, &Default::default()).await;
                let mut lives = lives.borrow_mut();
                let life = lives.entry(pod).or_default();
                life.released = life.released.or(Some(i64::MAX));
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        () = watch => unreachable!(),
        () = drive => {}
    }

    let lives = lives.into_inner();
    let quantiles = |of: fn(&Life) -> Option<i64>| {
        // A booking is as late as its last pod.
        let mut bookings = BTreeMap::<&str, i64>::new();
        for (pod, start) in &starts {
            let delay = bookings.entry(pod.split('-').next().unwrap()).or_default();
            *delay = (of(&lives[pod]).unwrap_or(i64::MAX) - start).max(*delay);
        }
        let mut delays: Vec<_> = bookings.into_values().collect();
        delays.sort_unstable();
        let on_time = delays.iter().filter(|delay| **delay < 2000).count();
        format!(
            "p50 {} ms, p99 {} ms, most {} ms, {on_time} within 2 s",
            delays[49], delays[98], delays[99]
        )
    };
    let share = |prefix: char| {
        let own = lives.iter().filter(|(name, _)| name.starts_with(prefix));
        let held = own.filter_map(|(_, life)| {
            Some(
                life.gpus
                    * (life.gone.unwrap_or(span.end).min(span.end) - life.bound?.max(span.start))
                        .max(0),
            )
        });
        100 * held.sum::<i64>() / (GPUS * (span.end - span.start))
    };
    println!(
        "placement {placement}, load {}",
        std::fs::read_to_string("/proc/loadavg").unwrap_or_default().trim()
    );
    println!("  start to released: {}", quantiles(|life| life.released));
    println!("  start to bound: {}", quantiles(|life| life.bound));
    println!("  GPUs in use: {}% by booked pods, {}% by borrowers", share('r'), share('b'));
    assert!(starts.keys().all(|pod| lives[pod].bound.is_some()), "a booked pod never bound");
}

#[tokio::test]
#[ignore = "a measurement: make bench-pods"]
async fn a_hundred_bookings_by_sums() {
    measure("Pool").await;
}

#[tokio::test]
#[ignore = "a measurement: make bench-pods"]
async fn a_hundred_bookings_on_named_nodes() {
    measure("Nodes").await;
}
