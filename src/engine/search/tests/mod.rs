//! The search against brute force. [`World::search`] checks that every placement is valid.

mod model;

use std::ops::RangeInclusive;

use fastrand::Rng;
use model::{Starts, World, pod_set, window};

use crate::engine::{
    Arrangement::{self, Any, Independent, Ordered, OrderedNoGap, Together},
    Demand,
    Preference::{Earliest, Latest},
    Time, Window,
};

fn demand(
    rng: &mut Rng,
    arrangement: Arrangement,
    pod_sets: &RangeInclusive<usize>,
    gangs: &RangeInclusive<u32>,
) -> Demand {
    let pod_sets = (0..rng.usize(pod_sets.clone())).map(|index| {
        let gangs = rng.u32(gangs.clone());
        pod_set(rng, index, gangs)
    });
    Demand {
        pod_sets: pod_sets.collect(),
        arrangement,
        preference: [Earliest, Latest][rng.usize(..2)],
    }
}

/// Lower is better: the first alternative, and then the starts from the preferred end.
fn rank(demand: &Demand, starts: &Starts) -> (Option<usize>, Vec<Time>) {
    let all = starts.iter().flatten();
    let times = match demand.preference {
        Earliest => all.copied().collect(),
        Latest => all.rev().map(|start| -start).collect(),
    };
    (starts.iter().position(|gangs| !gangs.is_empty()), times)
}

/// Checks that the search finds the best placement or that there is none, and that both happen.
fn assert_exact(cases: u64, mut case: impl FnMut(&mut Rng) -> (World, Demand, Window)) {
    let mut placed = 0;
    for seed in 0..cases {
        let (mut world, demand, window) = case(&mut Rng::with_seed(seed));
        let mut ranks = Vec::new();
        world.exhaust(&demand, window, &mut |starts| {
            ranks.push(rank(&demand, starts));
            false
        });
        let found = world.search(&demand, window).map(|starts| rank(&demand, &starts));
        placed += u64::from(found.is_some());
        assert_eq!(found, ranks.into_iter().min(), "seed {seed}: {demand:?}");
    }
    assert!((cases / 20..cases * 19 / 20).contains(&placed), "{placed}");
}

#[test]
fn one_gang_requests_get_the_best_placement_there_is() {
    for arrangement in [Together, Any, Ordered, OrderedNoGap] {
        assert_exact(1500, |rng| {
            let demand = demand(rng, arrangement, &(1..=3), &(1..=1));
            let window = window(rng, &demand, 8);
            (World::random(rng, true), demand, window)
        });
    }
}

#[test]
fn a_fixed_start_is_taken_exactly_when_it_fits() {
    for arrangement in [Together, Any, Ordered, OrderedNoGap] {
        assert_exact(500, |rng| {
            let mut demand = demand(rng, arrangement, &(1..=3), &(1..=1));
            demand.preference = Earliest;
            let Window { from, until, .. } = window(rng, &demand, 6);
            (World::random(rng, true), demand, Window::pinned(from, until))
        });
    }
}

#[test]
fn waves_that_do_not_compete_get_the_best_placement_there_is() {
    for arrangement in [Any, Ordered] {
        assert_exact(500, |rng| {
            let demand = demand(rng, arrangement, &(1..=2), &(1..=3));
            let window = window(rng, &demand, 4);
            (World::random(rng, false), demand, window)
        });
    }
}

#[test]
fn large_demands_get_valid_placements() {
    for arrangement in [Together, Independent, Any, Ordered, OrderedNoGap] {
        let placed = (0..300).filter(|seed| {
            let rng = &mut Rng::with_seed(*seed);
            let demand = demand(rng, arrangement, &(1..=4), &(1..=6));
            let window = Window { pinned: rng.u8(..4) == 0, ..window(rng, &demand, 30) };
            World::random(rng, true).search(&demand, window).is_some()
        });
        assert!(placed.count() > 30, "{arrangement:?}");
    }
}

/// Prints the rows of docs/yarn-parity.md with `CASES=2000` and `--nocapture`.
#[test]
fn heuristics_miss_under_one_feasible_request_in_a_hundred() {
    let kinds = [
        ("2 to 4 of one gang", Independent, 2..=4, 1..=1, false),
        ("2 to 4 of one gang", Independent, 2..=4, 1..=1, true),
        ("2 of 1 to 3 gangs", Independent, 2..=2, 1..=3, false),
        ("2 of 1 to 3 gangs", Together, 2..=2, 1..=3, false),
        ("2 of 1 to 3 gangs", OrderedNoGap, 2..=2, 1..=3, false),
        ("1 of 2 to 4 gangs", Together, 1..=1, 2..=4, true),
    ];
    let cases = std::env::var("CASES").map_or(300, |count| count.parse().unwrap());
    for (requests, arrangement, pod_sets, gangs, average) in kinds {
        let (mut found, mut missed) = (0, 0);
        for seed in 0..cases {
            let rng = &mut Rng::with_seed(seed);
            let demand = demand(rng, arrangement, &pod_sets, &gangs);
            let window = window(rng, &demand, 7);
            let mut world = World::random(rng, average);
            match world.search(&demand, window) {
                Some(_) => found += 1,
                None => missed += u32::from(world.exhaust(&demand, window, &mut |_| true)),
            }
        }
        let (average, feasible) = (if average { "yes" } else { "no" }, found + missed);
        println!("| `{arrangement:?}` | {requests} | {average} | {feasible} | {missed} |");
        assert!(u64::from(found) > cases / 2 && missed * 100 < feasible);
    }
}
