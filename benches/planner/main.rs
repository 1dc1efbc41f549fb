//! The planner alone, with every write stored at once: how it scales, and what it costs.
//!
//! Arguments name the parts to run. Linux only.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bounds;
#[path = "../costly.rs"]
mod costly;
mod driver;
#[path = "../report.rs"]
mod report;
mod search;

use std::{process::Command, time::Duration};

use driver::{Driver, T0, request, timed};
use fastrand::Rng;
use laycan::{
    api::Phase,
    engine::{DAY, HOUR, MINUTE},
};
use report::{check_parts, is_wanted, percentile_ms, resident_mebibytes, row};
use serde_json::{Value, json};

/// As in the operator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Set for the process that runs one size, so that its memory is its own.
const SIZE: &str = "LAYCAN_BENCH_SIZE";
/// Each with the share of the demand that the pool must have for a fifth to be refused.
const SIZES: [(usize, f64); 3] = [(10_000, 0.87), (100_000, 0.8), (1_000_000, 0.78)];

fn main() {
    if let Ok(index) = std::env::var(SIZE) {
        return one_size(SIZES[index.parse::<usize>().unwrap()]);
    }
    if let Ok(input) = std::env::var(bounds::INPUT) {
        return bounds::one_input(serde_json::from_str(&input).unwrap());
    }
    report::header(&["What", "Measured"]);
    let parts: [(_, fn()); 6] = [
        ("scale", scale),
        ("waiting", waiting),
        ("nodes", nodes),
        ("packing", packing),
        ("costly", bounds::measure),
        ("search", search::measure),
    ];
    check_parts(&parts.map(|(name, _)| name.into()));
    parts.into_iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, run)| run());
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

fn scale() {
    let mut last = None;
    for (index, (count, _)) in SIZES.into_iter().enumerate() {
        let output = Command::new(std::env::current_exe().unwrap())
            .env(SIZE, index.to_string())
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let [seconds, memory, refused]: [f64; 3] = serde_json::from_slice(&output.stdout).unwrap();
        let mut figures =
            format!("{seconds:.2} s, {:.0} µs each; {memory:.0} MiB", seconds * 1e6 / count as f64);
        if let Some((time_before, memory_before)) = last.replace((seconds, memory)) {
            let (slower, larger) = (seconds / time_before, memory / memory_before);
            figures += &format!(": {slower:.1} and {larger:.1} times the row above");
        }
        row(&[
            &format!("{count} requests, {:.0}% refused", 100.0 * refused / count as f64),
            &figures,
        ]);
    }
}

fn one_size((count, share): (usize, f64)) {
    let (mut driver, mut rng) = (Driver::new(), Rng::with_seed(1));
    driver.queue("pool", pool(demand(count, 80) * share));
    for leaf in 0..10 {
        driver.queue(&format!("q{leaf}"), json!({"parentName": "pool", "bookUpTo": "Maximum"}));
    }
    let mebibytes = || resident_mebibytes(std::process::id());
    let (before, mut spent) = (mebibytes(), Duration::ZERO);
    for _ in 0..count / 1000 {
        let batch: Vec<_> = (0..1000)
            .map(|n| driver.reservation(mixed(&mut rng, &format!("q{}", n % 10), 80)))
            .collect();
        spent += timed(|| driver.decide(batch));
    }
    println!(
        "{}",
        json!([spent.as_secs_f64(), mebibytes() - before, driver.count(Phase::Waitlisted)])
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
        let writes = driver.writes - before;
        row(&[&format!("{what}, with 10,000 waiting"), &format!("{spent:.1?}; writes: {writes}")]);
    };
    measure("One deletion", &|driver| driver.delete(500));
    measure("A spare node comes and goes", &|driver| {
        driver.node(100, true);
        driver.pass(2);
        driver.node(100, false);
    });
    deletions_that_change_every_waiters_figures();
}

fn deletions_that_change_every_waiters_figures() {
    let mut driver = Driver::new();
    driver.queue("pool", pool(800.0));
    for (pods, gpus) in [(1, 1), (8, 8)] {
        let specs = (0..1000).map(|_| request("pool", T0 + DAY, HOUR, pods, gpus));
        let batch = specs.map(|spec| driver.reservation(spec)).collect();
        driver.decide(batch);
    }
    driver.pass(2 * MINUTE);
    let before = driver.writes;
    for index in 0..300 {
        driver.delete(index);
        driver.pass(1);
    }
    driver.pass(2 * MINUTE);
    let what = "300 deletions, one a second, with 1,200 waiting for the same hour";
    row(&[what, &format!("writes: {}", driver.writes - before)]);
}

fn nodes() {
    let (mut driver, mut rng) = (Driver::new(), Rng::with_seed(3));
    driver.nodes(5000);
    driver.queue("pool", json!({"nodeSelector": {}, "placement": "Nodes"}));
    // Within four days, so that the pool is full by the end and the last decisions are the hardest.
    let mut times = Vec::new();
    while times.len() < 100_000 || driver.count(Phase::Admitted) < 100_000 {
        for _ in 0..1000 {
            let mut spec = mixed(&mut rng, "pool", 4);
            if rng.u8(..4) == 0 {
                spec["earliestStart"] = spec["start"].take();
            }
            let one = vec![driver.reservation(spec)];
            times.push(timed(|| driver.decide(one)));
        }
    }
    let last = times.split_off(times.len() - 10_000);
    let [median, p99] = [50, 99].map(|percent| percentile_ms(last.iter().copied(), percent));
    row(&[
        &format!(
            "The last 10,000 decisions as 5,000 named nodes fill with 100,000 bookings, {} refused",
            driver.count(Phase::Waitlisted)
        ),
        &format!("median {median:.2} ms, p99 {p99:.2} ms"),
    ]);
}

fn packing() {
    for (nodes, seeds) in [(32, 5), (256, 1)] {
        let gpus = 8.0 * nodes as f64;
        let booked = |placement: &str, seed: u64| {
            let (mut driver, mut rng) = (Driver::new(), Rng::with_seed(seed));
            driver.nodes(nodes);
            driver.queue("pool", json!({"nodeSelector": {}, "placement": placement}));
            while demand(driver.submitted(), 14) < gpus * 1.3 {
                let one = vec![driver.reservation(mixed(&mut rng, "pool", 14))];
                driver.decide(one);
            }
            let share =
                100.0 * driver.gpu_hours_before(T0 + HOUR + 14 * DAY) / (gpus * 14.0 * 24.0);
            (share, driver.writes as f64 / driver.submitted() as f64)
        };
        let [(pool, _), (named, writes)] = ["Pool", "Nodes"].map(|placement| {
            let runs = (0..seeds).map(|seed| booked(placement, seed));
            runs.fold((0.0, 0.0), |sum, run| {
                (sum.0 + run.0 / seeds as f64, sum.1 + run.1 / seeds as f64)
            })
        });
        row(&[
            &format!("Share of {nodes} nodes booked over two weeks, with 130% asked for"),
            &format!(
                "`Pool` {pool:.1}%, `Nodes` {named:.1}%: {:.1}% of it, with {writes:.2} writes a request",
                100.0 * named / pool
            ),
        ]);
    }
}
