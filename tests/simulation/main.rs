//! The real controller and planner against a model API server, under faults drawn from a seed.
//! See `docs/safety.md`.
//!
//! `SEEDS=n` runs that many, from `FIRST_SEED` on. `SEED=n` runs one, and prints all that happens.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod checking;
mod network;
#[path = "../promises/mod.rs"]
mod promises;
mod rare;
mod replica;
mod scenario;
mod store;
mod world;

use std::{
    collections::BTreeMap,
    panic::catch_unwind,
    sync::atomic::{AtomicU64, Ordering},
    thread,
};

use parking_lot::Mutex;
use scenario::{late_yes, simulate};
use world::Sabotage;

/// Few enough for every `cargo test`, and enough to reach the common situations.
const USUAL_SEEDS: u64 = 8;
/// Enough to reach each situation that is counted.
const THOROUGH_SEEDS: u64 = 200;

fn setting(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
    Some(value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[test]
fn no_seed_breaks_a_promise() {
    if let Some(seed) = setting("SEED") {
        return assert_eq!(simulate(seed, None, true).failure, None);
    }
    let first = setting("FIRST_SEED").unwrap_or(0);
    let count = setting("SEEDS").unwrap_or(USUAL_SEEDS);
    let (next, totals, failures) =
        (AtomicU64::new(first), Mutex::new(BTreeMap::<_, u64>::new()), Mutex::new(Vec::new()));
    let work = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in seeds.take_while(|seed| *seed < first + count && failures.lock().len() < 10) {
            let failure = catch_unwind(|| simulate(seed, None, false)).map_or(
                Some("a panic".into()),
                |report| {
                    for (what, count) in report.counts {
                        *totals.lock().entry(what).or_default() += count;
                    }
                    report.failure
                },
            );
            if let Some(failure) = failure {
                println!("make simulation SEED={seed} replays: {failure}");
                failures.lock().push(seed);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(work);
        }
    });
    assert_eq!(*failures.lock(), [0_u64; 0], "these seeds fail");
    let totals = totals.lock();
    println!("{count} seeds from {first}: {totals:#?}");
    let common = ["admissions", "edits booked", "voided writes", "held writes that landed"];
    let rare = ["extensions", "gave way", "moves between nodes", "series", "refusals"];
    // Any other short run may miss one by chance.
    let is_long = count >= 20 || (first, count) == (0, USUAL_SEEDS);
    let common = common.iter().filter(|_| is_long);
    for exercised in common.chain(rare.iter().filter(|_| count >= THOROUGH_SEEDS)) {
        assert!(totals.get(exercised) > Some(&0), "no {exercised}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..3 {
        assert_eq!(simulate(seed, None, false), simulate(seed, None, false));
    }
}

#[test]
fn without_the_fence_the_checker_finds_an_overcommit() {
    assert_eq!(late_yes(None), None);
    let failure = late_yes(Some(Sabotage::NoFence)).expect("the checker saw nothing wrong");
    assert!(failure.contains(r#"promise 1: Queue("ml") has 16 of 8"#), "{failure}");
}

#[test]
fn with_a_lost_write_freed_the_checker_finds_an_overcommit() {
    let caught =
        (0..100).find_map(|seed| simulate(seed, Some(Sabotage::FreeOnRead), false).failure);
    let failure = caught.expect("the checker saw nothing wrong");
    assert!(failure.contains("promise 1"), "{failure}");
}
