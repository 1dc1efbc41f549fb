//! The planner alone, with every write stored at once: how it scales, and what it costs.
//!
//! Each scenario runs in a process of its own, so that its memory can be read from `/proc`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod driver;

use std::{process::Command, time::Duration};

use driver::{Driver, T0, mebibytes, request, timed};
use fastrand::Rng;
use laycan::{
    api::Phase,
    engine::{DAY, HOUR, MINUTE},
};
use serde_json::{Value, json};

fn main() {
    let scenario = std::env::args().nth(1).unwrap_or_default();
    match scenario.split_once('=') {
        Some(("scale", count)) => scale(count.parse().unwrap()),
        Some(("only", "large")) => large(),
        Some(("only", "waiting")) => waiting(),
        Some(("only", "nodes")) => nodes(),
        Some(("only", "packing")) => packing(),
        _ => {
            let run = |scenario: &str| {
                let output =
                    Command::new(std::env::current_exe().unwrap()).arg(scenario).output().unwrap();
                assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
                print!("{}", String::from_utf8_lossy(&output.stdout));
            };
            ["scale=10000", "scale=100000", "scale=1000000"].into_iter().for_each(run);
            ["only=large", "only=waiting", "only=nodes", "only=packing"].into_iter().for_each(run);
        }
    }
}

/// Pods of 1, 2, 4 or 8 GPUs, for 1 to 12 hours, at a fixed start within `days`.
fn mixed(rng: &mut Rng, queue: &str, days: i64) -> Value {
    let start = T0 + HOUR + MINUTE * rng.i64(0..days * DAY / MINUTE);
    request(queue, start, HOUR * rng.i64(1..=12), rng.u32(1..=2), 1 << rng.u32(..4))
}

/// The GPUs that `count` of [`mixed`] ask for on average.
fn demand(count: usize, days: i64) -> f64 {
    count as f64 * 1.5 * 3.75 * 6.5 / (24 * days) as f64
}

fn pool(gpus: f64) -> Value {
    let gpus = gpus as i64;
    json!({"capacity": {"nvidia.com/gpu": gpus, "cpu": 8 * gpus}})
}

fn scale(count: usize) {
    let (mut driver, mut rng) = (Driver::new(), Rng::with_seed(1));
    driver.queue("pool", pool(demand(count, 80) * 0.75));
    for leaf in 0..10 {
        driver.queue(&format!("q{leaf}"), json!({"parentName": "pool", "bookUpTo": "Maximum"}));
    }
    let (before, mut spent) = (mebibytes(), Duration::ZERO);
    for _ in 0..count / 1000 {
        let batch: Vec<_> = (0..1000)
            .map(|n| driver.reservation(mixed(&mut rng, &format!("q{}", n % 10), 80)))
            .collect();
        spent += timed(|| driver.decide(batch));
    }
    println!(
        "| {count} requests in the planner, {}% refused | {:.2} s, {:.0} µs each, {:.0} MiB |",
        100 * driver.count(Phase::Waitlisted) / count,
        spent.as_secs_f64(),
        spent.as_secs_f64() * 1e6 / count as f64,
        mebibytes() - before,
    );
}

fn large() {
    let (mut driver, mut rng) = (Driver::new(), Rng::with_seed(2));
    driver.nodes(5000);
    driver.queue("pool", json!({"nodeSelector": {}, "bookUpTo": "Maximum"}));
    for index in 0..1999 {
        let parent = if index < 40 { "pool".into() } else { format!("q{}", index % 40) };
        driver.queue(
            &format!("q{index}"),
            json!({"parentName": parent, "capacity": {"default": "1w"}}),
        );
    }
    for _ in 0..100 {
        let queue = |rng: &mut Rng| format!("q{}", rng.u32(40..1999));
        let batch: Vec<_> = (0..1000).map(|_| (queue(&mut rng), rng.fork())).collect();
        let batch = batch
            .into_iter()
            .map(|(queue, mut rng)| driver.reservation(mixed(&mut rng, &queue, 80)))
            .collect();
        driver.decide(batch);
    }
    let memory = mebibytes();
    driver.pass(10 * MINUTE);
    let (writes, quiet) = (driver.writes, timed(|| driver.pass(10 * MINUTE)));
    println!(
        "| 100,000 Reservations, 2,000 Queues and 5,000 Nodes in the planner | {memory:.0} MiB; ten quiet minutes cost {} writes and {quiet:.0?} |",
        driver.writes - writes,
    );
}

fn waiting() {
    let mut driver = Driver::new();
    driver.nodes(100);
    driver.queue("pool", json!({"nodeSelector": {}}));
    // Each of 1,000 hours is full, and has ten waiters.
    let slots =
        (0..11_000).map(|n| request("pool", T0 + DAY + HOUR * 2 * (n % 1000), HOUR, 100, 8));
    let batch = slots.map(|spec| driver.reservation(spec)).collect();
    driver.decide(batch);
    driver.pass(MINUTE);
    let mut measure = |what: &str, change: &dyn Fn(&mut Driver)| {
        let before = driver.writes;
        let spent = timed(|| {
            change(&mut driver);
            driver.pass(MINUTE);
        });
        println!(
            "| {what}, with 10,000 waiting | {} writes, {spent:.1?} |",
            driver.writes - before
        );
    };
    measure("One deletion", &|driver| driver.delete(500));
    measure("A spare node comes and goes", &|driver| {
        driver.node(100, true);
        driver.pass(2);
        driver.node(100, false);
    });
}

fn nodes() {
    let (mut driver, mut rng) = (Driver::new(), Rng::with_seed(3));
    driver.nodes(5000);
    driver.queue("pool", json!({"nodeSelector": {}, "placement": "Nodes"}));
    // Within three days, so that 40,000 GPUs are asked for in full and many requests are refused.
    let mut times = Vec::new();
    while driver.count(Phase::Admitted) < 100_000 {
        for _ in 0..1000 {
            let mut spec = mixed(&mut rng, "pool", 4);
            if rng.u8(..4) == 0 {
                spec["earliestStart"] = spec["start"].take();
            }
            let one = vec![driver.reservation(spec)];
            times.push(timed(|| driver.decide(one)));
        }
    }
    let mut last = times.split_off(times.len() - 10_000);
    last.sort();
    println!(
        "| A decision on 5,000 named nodes, as the bookings reach 100,000 | median {:.2?}, p99 {:.2?}; {} refused in all |",
        last[5000],
        last[9900],
        driver.count(Phase::Waitlisted),
    );
}

fn packing() {
    let booked = |placement: &str, seed: u64| {
        let (mut driver, mut rng) = (Driver::new(), Rng::with_seed(seed));
        driver.nodes(32);
        driver.queue("pool", json!({"nodeSelector": {}, "placement": placement}));
        while demand(driver.submitted(), 14) < 256.0 * 1.3 {
            let one = vec![driver.reservation(mixed(&mut rng, "pool", 14))];
            driver.decide(one);
        }
        driver.gpu_hours() / f64::from(256 * 14 * 24)
    };
    let [pool, nodes] = ["Pool", "Nodes"]
        .map(|placement| (0..5).map(|seed| booked(placement, seed)).sum::<f64>() * 20.0);
    println!(
        "| Share of 32 nodes booked over two weeks, with 130% asked for | `Pool` {pool:.1}%, `Nodes` {nodes:.1}%: {:.1}% of it |",
        100.0 * nodes / pool
    );
}
