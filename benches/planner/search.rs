//! Looking for costly inputs among generated ones at the schema's limits.

use std::cmp::Reverse;

use fastrand::Rng;
use laycan::{
    api::Timestamp,
    engine::{DAY, HOUR},
};
use serde_json::{Value, json};

use crate::{
    bounds::{median_cost, run},
    costly::{Case, LEAF, NodeFault, Then},
    driver::T0,
    report::{header, row},
};

/// A `Skip` series that runs out of steps goes on in further steps, which may be hundreds.
const MOST_WORK: u64 = 200_000_000;

const SHOWN: usize = 5;

/// Tries `SEEDS` inputs, or 200. Prints those with the most work in one step, and then those of the
/// rest with the longest step. `SEED` prints one input.
pub fn measure() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seeds = number("SEED").map_or(0..number("SEEDS").unwrap_or(200), |seed| seed..seed + 1);
    let costs = seeds.map(|seed| {
        let case = || generate(&mut Rng::with_seed(seed));
        if number("SEED").is_some() {
            let case = case();
            let (nodes, root, then) = (case.nodes, &case.queues[0], &case.then);
            println!("{nodes} nodes, {root:?}, {then:?}\n{}", json!(case.requests));
        }
        (seed, median_cost((0..3).map(|_| run(case(), MOST_WORK)).collect()))
    });
    let mut costs: Vec<_> = costs.collect();
    costs.sort_by_key(|(_, cost)| Reverse(cost.most_in_a_step));
    // Where these are others, some work is not counted for what it costs.
    let mut others = costs.split_off(costs.len().min(SHOWN));
    others.sort_by(|(_, a), (_, b)| b.longest_ms.total_cmp(&a.longest_ms));
    costs.extend(others.into_iter().take(SHOWN));
    header(&["Seed", "Answers", "Most work in a step", "In all", "Longest step"]);
    for (seed, cost) in &costs {
        let times = [format!("{:.2} s", cost.seconds), format!("{:.0} ms", cost.longest_ms)];
        row(&[
            &seed.to_string(),
            &cost.answers,
            &cost.most_in_a_step.to_string(),
            &times[0],
            &times[1],
        ]);
    }
}

fn one_of<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn generate(rng: &mut Rng) -> Case {
    let mut root = json!({
        "nodeSelector": {"matchExpressions": [{"key": "rack", "operator": "Exists"}]},
        "placement": one_of(rng, &["Pool", "Nodes"]),
        "horizon": one_of(rng, &["90d", "366d"]),
    });
    let (depth, is_shared) = (one_of(rng, &[1, 9]), rng.bool());
    let sharing = json!({"window": one_of(rng, &["1h", "7d", "366d"]), "average": "50%"});
    root["sharing"] = if is_shared { sharing } else { Value::Null };
    let name = |level| match level {
        0 => "pool".to_owned(),
        _ if level == depth => LEAF.into(),
        _ => format!("q{level}"),
    };
    let below = (1..=depth).map(|level| {
        let spec = json!({"parentName": name(level - 1), "bookUpTo": "Maximum", "sharing": root["sharing"]});
        (name(level), spec)
    });
    let nodes = one_of(rng, &[2, 32, 256, 1000]);
    let requests = (0..4).map(|_| request(rng, root["placement"] == "Nodes")).collect();
    let faults = [None, Some(NodeFault::Cordon), Some(NodeFault::Taint), Some(NodeFault::LostGpu)];
    let (fault, count) = (one_of(rng, &faults), one_of(rng, &[1, nodes / 2, nodes]));
    Case {
        nodes,
        requests,
        queues: [(name(0), root.clone())].into_iter().chain(below).collect(),
        then: fault.map_or(Then::DeleteTheFirst, |fault| Then::NodesHave(fault, count)),
    }
}

fn request(rng: &mut Rng, names_nodes: bool) -> Value {
    let (count, duration) = (one_of(rng, &[1, 16, 256, 2000]), one_of(rng, &["1s", "1m", "3h"]));
    let gang_size = one_of(rng, &[1, count]);
    let pods = (0..one_of(rng, &[1, 2, 16])).map(|index| {
        let gpus = one_of(rng, &[1, 3, 8]);
        json!({
            "name": format!("r{index}"), "count": count, "gangSize": gang_size, "duration": duration,
            "resources": {"nvidia.com/gpu": gpus, "cpu": gpus, "memory": "1Gi"},
        })
    });
    let mut spec = json!({"queueName": LEAF, "requests": Vec::from_iter(pods)});
    let policies = [
        None,
        Some("Any"),
        Some("Together"),
        Some("Independent"),
        Some("Ordered"),
        Some("OrderedNoGap"),
    ];
    spec["requestPolicy"] = json!(one_of(rng, &policies));
    match rng.u8(..4) {
        0 => spec["start"] = json!(Timestamp(T0 + HOUR * rng.i64(1..50))),
        1 => {
            spec["deadline"] = json!(Timestamp(T0 + 80 * DAY));
            spec["timePreference"] = json!(one_of(rng, &["Earliest", "Latest"]));
        }
        _ => {
            let schedule = one_of(rng, &["5 * * * *", "5 */4 * * *", "5 1 * * *"]);
            let on_conflict = one_of(rng, &[None, Some("Skip")]);
            spec["recurrence"] = json!({"schedule": schedule, "onConflict": on_conflict});
        }
    }
    if names_nodes && rng.u8(..4) == 0 {
        spec["colocateBy"] = json!(["rack"]);
    }
    spec
}
