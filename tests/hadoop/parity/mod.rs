//! laycan's engine against Hadoop's `InMemoryPlan`, `NoOverCommitPolicy` and greedy agent.
//!
//! Both get each request, and both then book what Hadoop chose, so they always hold the same plan.

#[allow(dead_code, reason = "the benchmark shares it")]
mod plans;

use std::collections::BTreeMap;

use fastrand::Rng;
use laycan::engine::{
    Arrangement::{Any, Independent, Ordered, OrderedNoGap},
    Demand, PodSet,
    Preference::{Earliest, Latest},
    Resources, Span, Window,
};
use plans::{Hadoop, Laycan, fixed, resources};

const PLANS: u64 = 200;
const REQUESTS_PER_PLAN: usize = 50;
const CORES: i64 = 64;
const LAST_START: i64 = 120;

#[derive(Default)]
struct Tally {
    both: u32,
    neither: u32,
    only_laycan: u32,
}

struct Requests {
    rng: Rng,
    /// Hadoop's agent plans by memory alone, which is only right if pods are in proportion.
    in_proportion: bool,
}

impl Requests {
    fn pod(&mut self, most: i64) -> Resources {
        let gibibytes = self.rng.i64(1..=most);
        let cores = self.rng.i64(1..=most);
        let cores = if self.in_proportion { gibibytes } else { cores };
        resources(1024 * gibibytes, cores)
    }

    fn fixed(&mut self) -> (Demand, Window) {
        let start = self.rng.i64(1..LAST_START);
        fixed(self.pod(40), Span::new(start, start + self.rng.i64(1..40)))
    }

    fn flexible(&mut self) -> (Demand, Window) {
        let most_gangs = [1, 6][self.rng.usize(..2)];
        let pod_sets = (0..self.rng.usize(1..=4)).map(|index| PodSet {
            name: index.to_string().into(),
            pod: self.pod(4),
            gang_size: self.rng.u32(1..=if most_gangs == 1 { 12 } else { 5 }),
            gangs: self.rng.u32(1..=most_gangs),
            duration: self.rng.i64(1..20),
        });
        let demand = Demand {
            pod_sets: pod_sets.collect(),
            arrangement: [Any, Independent, Ordered, OrderedNoGap][self.rng.usize(..4)],
            preference: [Earliest, Latest][self.rng.usize(..2)],
        };
        let from = self.rng.i64(1..LAST_START);
        let until = from + demand.shortest() + self.rng.i64(0..50);
        (demand, Window::free(from, until))
    }
}

/// Prints the rows of docs/yarn-parity.md with `--nocapture`.
#[test]
fn laycan_admits_what_hadoop_admits() {
    let mut hadoop = Hadoop::start();
    let mut tallies = BTreeMap::<(String, &str), Tally>::new();
    let mut excuses = BTreeMap::<_, u32>::new();
    for seed in 0..PLANS {
        let mut requests = Requests { rng: Rng::with_seed(seed), in_proportion: seed % 2 == 0 };
        let mut laycan = Laycan::new(1024 * CORES, CORES);
        hadoop.plan(1024 * CORES, CORES);
        let mut booked = BTreeMap::<usize, Vec<_>>::new();
        for fresh in 0..REQUESTS_PER_PLAN {
            let earlier = requests.rng.choice(booked.keys().copied());
            let (id, (demand, window)) = match (requests.rng.u8(..10), earlier) {
                (0, Some(id)) => (id, requests.fixed()),
                (0..3, _) => (fresh, requests.fixed()),
                _ => (fresh, requests.flexible()),
            };
            let case = format!("plan {seed}, request {fresh}: {demand:?} in {window:?}");

            let old = booked.remove(&id);
            laycan.release(old.as_deref().unwrap_or_default());
            let ours = laycan.place(&demand, window);
            let is_valid = ours.as_ref().is_none_or(|ours| hadoop.admits(id, ours));
            assert!(is_valid, "Hadoop's policy refuses {ours:?} for {case}");
            let theirs = hadoop.book(id, &demand, window).booked;

            let has_waves = demand.pod_sets.iter().any(|pod_set| pod_set.gangs > 1);
            let kind = match (window.pinned, has_waves) {
                (true, _) if old.is_some() => ("fixed".into(), "update"),
                (true, _) => ("fixed".into(), "new"),
                (false, true) => (format!("`{:?}`", demand.arrangement), "waves"),
                (false, false) => (format!("`{:?}`", demand.arrangement), "one gang each"),
            };
            let tally = tallies.entry(kind.clone()).or_default();
            match (&ours, &theirs) {
                (Some(_), Ok(_)) => tally.both += 1,
                (None, Err(_)) => tally.neither += 1,
                (Some(_), Err(excuse)) => {
                    assert!(!window.pinned, "only laycan admits {case}");
                    tally.only_laycan += 1;
                    let excuse = excuse.replace(|c: char| c.is_ascii_digit(), "");
                    let pods =
                        ["in any proportion", "in proportion"][usize::from(requests.in_proportion)];
                    *excuses.entry((excuse, pods, kind.1)).or_default() += 1;
                }
                (None, Ok(theirs)) => panic!("only Hadoop admits {case}, as {theirs:?}"),
            }

            if let Some(allocations) = theirs.ok().or(old) {
                laycan.charge(&allocations);
                booked.insert(id, allocations);
            }
            if let Some(id) = earlier.filter(|_| requests.rng.u8(..10) == 0) {
                laycan.release(&booked.remove(&id).unwrap());
                hadoop.delete(id);
            }
        }
    }

    for ((excuse, pods, shape), count) in excuses {
        println!("Only laycan admits {count} of {shape}, pods {pods}: {excuse}");
    }
    for ((policy, shape), tally) in tallies {
        let Tally { both, neither, only_laycan } = tally;
        println!("| {policy} | {shape} | {both} | {neither} | {only_laycan} |");
        assert!(both > 50 && neither > 50, "{policy} {shape} is one-sided");
    }
}
