//! How many admitted bookings start on time when the pool is asked for more than it has, by sums and
//! on named nodes. `make bench-pods` runs it.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use futures::{StreamExt, future::join_all};
use kube::runtime::{WatchStreamExt, watcher};

use super::load::{Booking, GPUS, now, pool};
use crate::harness::*;

const SEEDS: [u64; 3] = [7, 8, 9];
/// Of 5.6 GPUs for 30 s on average: with starts over `PERIOD`, 130% of the pool.
const REQUESTS: usize = 178;
const PERIOD: i64 = 90;
/// The longest booking. The pool is still filling until then.
const RAMP: i64 = 45;
const ON_TIME_MS: i64 = 3000;

#[derive(Default)]
struct Tally {
    admitted: usize,
    on_time: usize,
    /// Between the end of the ramp and the last start.
    gpu_seconds: i64,
}

async fn measure(placement: &str, seed: u64, tally: &RefCell<Tally>) {
    let (cluster, _operator) = pool(placement, "2s").await;
    let (mut random, first) = (fastrand::Rng::with_seed(seed), in_seconds(70).as_second());
    let mut admitted = Vec::new();
    for index in 0..REQUESTS {
        let start = first + random.i64(0..PERIOD);
        let mut booking = Booking::draw(&mut random, format!("r{index}"), start, 0);
        booking.length = random.i64(15..=RAMP);
        cluster.create(RESERVATION, booking.reservation()).await;
        let decided = cluster.wait_for(RESERVATION, &booking.name, "decided", is_current).await;
        match decided["status"]["phase"].as_str() {
            Some("Admitted") => admitted.push(booking),
            // It is withdrawn, or it would be given what remains of its time.
            _ => cluster.delete(RESERVATION, &booking.name).await,
        }
    }
    for pod in admitted.iter().flat_map(Booking::pods) {
        cluster.create(POD, pod).await;
    }
    assert!(in_seconds(0).as_second() < first, "setting up took too long");

    let bound = RefCell::new(BTreeMap::new());
    let events = watcher(cluster.api(POD), Default::default()).default_backoff().applied_objects();
    let watch = events.for_each(async |pod| {
        if let Some(pod) = pod.ok().filter(|pod| pod.data["spec"]["nodeName"].is_string()) {
            bound.borrow_mut().entry(pod.metadata.name.unwrap()).or_insert(now());
        }
    });
    let finish = admitted.iter().map(async |booked| {
        let left = booked.end() * 1000 - now();
        tokio::time::sleep(Duration::from_millis(left.unsigned_abs())).await;
        for pod in booked.pod_names() {
            // It may have been drained for the next booking.
            let _ = cluster.api(POD).delete(&pod, &Default::default()).await;
        }
    });
    tokio::select! {
        () = watch => unreachable!(),
        _ = join_all(finish) => {}
    }

    let bound = bound.into_inner();
    for booked in admitted {
        let is_on_time =
            |pod: &String| bound.get(pod).is_some_and(|at| at - booked.start * 1000 <= ON_TIME_MS);
        let seconds = booked.end().min(first + PERIOD) - booked.start.max(first + RAMP);

        let late: Vec<_> = booked.pod_names().filter(|pod| !is_on_time(pod)).collect();

        for pod in late.iter().filter(|_| placement == "Nodes") {
            let delay = bound.get(pod).map(|at| at - booked.start * 1000);
            println!("seed {seed}: {pod}, due at {}, was bound after {delay:?} ms", booked.start);
            for event in
                cluster.list(EVENT).await.iter().filter(|event| event["regarding"]["name"] == *pod)
            {
                println!("  {} {} {}", event["eventTime"], event["reason"], event["note"]);
            }
        }
        let mut tally = tally.borrow_mut();
        tally.admitted += 1;
        tally.on_time += usize::from(late.is_empty());
        tally.gpu_seconds += i64::from(booked.count * booked.gpus) * seconds.max(0);
    }
}

/// Prints a row of `docs/performance.md`.
async fn measure_every_seed(placement: &str) -> Tally {
    let tally = RefCell::default();
    join_all(SEEDS.map(|seed| measure(placement, seed, &tally))).await;
    let tally = tally.into_inner();
    let capacity = (GPUS * (PERIOD - RAMP)) as f64 * SEEDS.len() as f64;
    let share = 100.0 * tally.gpu_seconds as f64 / capacity;
    println!("| `{placement}` | {} of {} | {share:.1}% |", tally.on_time, tally.admitted);
    tally
}

#[tokio::test]
#[ignore = "a measurement: make bench-pods"]
async fn named_nodes_start_every_booking_on_time() {
    let on_nodes = measure_every_seed("Nodes").await;
    let by_sums = measure_every_seed("Pool").await;
    assert_eq!(on_nodes.on_time, on_nodes.admitted);
    assert!(on_nodes.gpu_seconds * 100 >= by_sums.gpu_seconds * 95);
}
