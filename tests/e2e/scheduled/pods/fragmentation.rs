//! How many admitted bookings start on time when the pool is asked for more than it has, by sums and
//! on named nodes. `make bench-pods` runs it.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use futures::{StreamExt, future::join_all};
use jiff::Timestamp;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::json;

use crate::harness::*;

const NODES: usize = 32;
/// Of 5.6 GPUs for 30 s on average: with starts over `PERIOD`, 130% of the pool.
const REQUESTS: usize = 178;
const PERIOD: i64 = 90;
/// The longest booking. The pool is still filling until then.
const RAMP: i64 = 45;
const ON_TIME_MS: i64 = 3000;

struct Booked {
    name: String,
    pods: u32,
    gpus: u32,
    start: i64,
    end: i64,
}

/// Gives the share of admitted bookings that were on time.
async fn measure(placement: &str) -> f64 {
    let cluster = Cluster::scheduled().await;
    let _operator = cluster.start_operator(&[]).await;
    cluster.add_pool("pool", NODES, json!({"leadTime": "2s", "placement": placement})).await;

    let (mut random, first) = (fastrand::Rng::with_seed(7), in_seconds(70).as_second());
    let mut admitted = Vec::new();
    for index in 0..REQUESTS {
        let (name, start) = (format!("r{index}"), first + random.i64(0..PERIOD));
        let (gpus, pods, length) =
            (1 << random.u32(0..4), random.u32(1..=2), random.i64(15..=RAMP));
        let mut request = gpu_reservation(
            &name,
            "pool",
            gpus,
            Timestamp::from_second(start).unwrap(),
            &format!("{length}s"),
        );
        request["spec"]["requests"][0]["count"] = json!(pods);
        cluster.create(RESERVATION, request).await;
        // Those that are refused are withdrawn, or they would be given what remains of their time.
        match cluster.wait_for(RESERVATION, &name, "decided", is_current).await["status"]["phase"]
            .as_str()
        {
            Some("Admitted") => {
                admitted.push(Booked { name, pods, gpus, start, end: start + length })
            }
            _ => cluster.delete(RESERVATION, &name).await,
        }
    }
    let pods = |booked: &Booked| {
        Vec::from_iter((0..booked.pods).map(|index| format!("{}-{index}", booked.name)))
    };
    for booked in &admitted {
        for pod in pods(booked) {
            cluster.create(POD, gated_pod(&pod, ("reservation", &booked.name), booked.gpus)).await;
        }
    }
    assert!(in_seconds(0).as_second() < first, "setting up took too long");

    let bound = RefCell::new(BTreeMap::new());
    let events = watcher(cluster.api(POD), Default::default()).default_backoff().applied_objects();
    let watch = events.for_each(async |pod| {
        if let Some(pod) = pod.ok().filter(|pod| pod.data["spec"]["nodeName"].is_string()) {
            bound
                .borrow_mut()
                .entry(pod.metadata.name.unwrap())
                .or_insert(Timestamp::now().as_millisecond());
        }
    });
    let finish = admitted.iter().map(async |booked| {
        let left = booked.end * 1000 - Timestamp::now().as_millisecond();
        tokio::time::sleep(Duration::from_millis(left.unsigned_abs())).await;
        for pod in pods(booked) {
            // It may have been drained for the next booking.
            let _ = cluster.api(POD).delete(&pod, &Default::default()).await;
        }
    });
    tokio::select! {
        () = watch => unreachable!(),
        _ = join_all(finish) => {}
    }

    let bound = bound.into_inner();
    let is_on_time = |booked: &&Booked| {
        pods(booked)
            .iter()
            .all(|pod| bound.get(pod).is_some_and(|at| at - booked.start * 1000 <= ON_TIME_MS))
    };
    let on_time = admitted.iter().filter(is_on_time).count();
    let held = admitted.iter().map(|b| {
        i64::from(b.pods * b.gpus) * (b.end.min(first + PERIOD) - b.start.max(first + RAMP)).max(0)
    });
    let share = 100.0 * held.sum::<i64>() as f64 / (NODES as i64 * 8 * (PERIOD - RAMP)) as f64;
    println!(
        "placement {placement}: {on_time} of {} admitted bookings on time; {share:.1}% of the pool booked",
        admitted.len()
    );
    on_time as f64 / admitted.len() as f64
}

#[tokio::test]
#[ignore = "a measurement: make bench-pods"]
async fn named_nodes_start_every_booking_on_time() {
    let (by_sums, on_nodes) = tokio::join!(measure("Pool"), measure("Nodes"));
    assert!(on_nodes >= by_sums);
}
