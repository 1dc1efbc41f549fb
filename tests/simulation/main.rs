//! The real operator against a model API server and scheduler, under faults drawn from a seed.
//! See `docs/safety.md`.
//!
//! `SEEDS=n` runs that many, from `FIRST_SEED` on. `SEED=n` runs one, and prints all that happens.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod booking_stories;
mod checking;
mod faults;
mod idle_stories;
mod job_controller;
mod job_stories;
mod job_users;
mod network;
mod node_faults;
mod nodes;
mod pod_stories;
mod pods;
#[path = "../promises/mod.rs"]
mod promises;
mod random;
mod rare;
mod replica;
mod rewrites;
mod store;
mod story;
mod time;
mod upgrade;
mod usage_stories;
mod world;

use std::{collections::BTreeMap, panic::catch_unwind, thread};

use faults::Flaw;
use parking_lot::Mutex;
use random::{PROFILES, simulate};

/// As in the operator. Much of a run goes to making and dropping JSON.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Few enough for every `cargo test`, and enough to reach the common situations.
const USUAL_SEEDS: u64 = PROFILES;
/// Enough to reach each situation that is counted.
const THOROUGH_SEEDS: u64 = 200;
/// A run stops once so many seeds have failed.
const MOST_FAILURES: usize = 10;

const COMMON: [&str; 11] = [
    "records",
    "admissions",
    "edits booked",
    "voided writes",
    "held writes that landed",
    "booked pods bound",
    "borrowers bound",
    "evictions",
    "early starts",
    "Jobs started in their bookings",
    "releases by a Job's end",
];
const RARE: [&str; 34] = [
    "pauses",
    "crashes",
    "shutdowns",
    "partitions",
    "outages",
    "Leases deleted",
    "requests dropped",
    "replies lost",
    "requests refused",
    "relists",
    "watches lagging",
    "nodes lost or back",
    "queues deleted",
    "roots resized",
    "shares changed",
    "records merged away",
    "idle room lent",
    "cordons",
    "drains",
    "taints",
    "nodes out of touch",
    "maintenance",
    "Jobs started to borrow",
    "Jobs stopped while borrowing",
    "Jobs stopped at their limit",
    "extensions",
    "gave way",
    "moves between nodes",
    "series",
    "refusals",
    "releases by an application's end",
    "releases by the idle rule",
    "bookings made unreadable",
    "switches of placement",
];

fn setting(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
    Some(value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[test]
fn no_seed_breaks_a_promise() {
    if let Some(seed) = setting("SEED") {
        return assert_eq!(simulate(seed, None).failure, None);
    }
    let first = setting("FIRST_SEED").unwrap_or(0);
    let count = setting("SEEDS").unwrap_or(USUAL_SEEDS);
    let seeds = Mutex::new(first..first + count);
    let (totals, failures) = (Mutex::new(BTreeMap::<_, u64>::new()), Mutex::new(Vec::new()));
    let run_seeds = || {
        while failures.lock().len() < MOST_FAILURES {
            let Some(seed) = seeds.lock().next() else { break };
            let failure = match catch_unwind(|| simulate(seed, None)) {
                Ok(report) => {
                    for (what, count) in report.counts {
                        *totals.lock().entry(what).or_default() += count;
                    }
                    report.failure
                }
                Err(_) => Some("a panic".into()),
            };
            if let Some(failure) = failure {
                println!("make simulation SEED={seed} replays: {failure}");
                failures.lock().push(seed);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(run_seeds);
        }
    });
    let totals = totals.into_inner();
    println!("{count} seeds from {first}: {totals:#?}");
    assert_eq!(failures.into_inner(), [0_u64; 0], "these seeds fail");

    // Any other short run may miss one by chance.
    let mut expected = Vec::new();
    if count >= 20 || (first, count) == (0, USUAL_SEEDS) {
        expected.extend(COMMON);
    }
    if count >= THOROUGH_SEEDS {
        expected.extend(RARE);
    }
    for situation in expected {
        assert!(totals.get(situation) > Some(&0), "no {situation}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    // One that is busy, one with pods and applications, and one with Jobs.
    for seed in [0, 6, 8] {
        assert_eq!(simulate(seed, None), simulate(seed, None));
    }
}

#[test]
fn with_a_lost_write_freed_the_checker_finds_an_overcommit() {
    let mut busy_seeds = (0..100).map(|index| index * PROFILES);
    let caught = busy_seeds.find_map(|seed| simulate(seed, Some(Flaw::FreeOnRead)).failure);
    let failure = caught.expect("the checker saw nothing wrong");
    assert!(failure.contains("promise 1"), "{failure}");
}
