//! What the costliest inputs take, and how that grows with their size.

use std::process::Command;

use laycan::engine::{DAY, MINUTE};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    costly::{Case, INPUTS, NODES_PER_RACK, Then, title},
    driver::{Driver, T0, timed},
    report::{header, median, peak_mebibytes, row},
};

/// Set for the process that runs one input at one size, so that its memory is its own.
pub const INPUT: &str = "LAYCAN_BENCH_INPUT";

const PAIRS: usize = 9;

#[derive(Serialize, Deserialize)]
pub struct Cost {
    pub seconds: f64,
    pub longest_ms: f64,
    pub mebibytes: f64,
    pub most_in_a_step: u64,
    pub answers: String,
}

pub fn measure() {
    header(&[
        "Input",
        "Answers",
        "In all",
        "Longest step",
        "Peak MiB",
        "Ratio to a tenth of the input: time, memory",
    ]);
    for (index, input) in INPUTS.iter().enumerate() {
        let sizes = [input.1.div_ceil(10), input.1];
        // The machine's speed drifts, so each ratio is of two runs in a row.
        let pairs = [(); PAIRS].map(|()| sizes.map(|size| in_own_process(index, size)));
        let times = median(pairs.iter().map(|[small, full]| full.seconds / small.seconds)).unwrap();
        let memory =
            median(pairs.iter().map(|[small, full]| full.mebibytes / small.mebibytes)).unwrap();
        let full = median_cost(pairs.map(|[_, full]| full).into());
        row(&[
            &title(input, input.1),
            &full.answers,
            &format!("{:.2} s", full.seconds),
            &format!("{:.0} ms", full.longest_ms),
            &format!("{:.0}", full.mebibytes),
            &format!("{times:.1}, {memory:.1}"),
        ]);
    }
}

fn in_own_process(index: usize, size: usize) -> Cost {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.env(INPUT, json!([index, size]).to_string()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// With the median of each time, since one run may be slowed by another process.
pub fn median_cost(mut runs: Vec<Cost>) -> Cost {
    let seconds = median(runs.iter().map(|it| it.seconds)).unwrap();
    let longest_ms = median(runs.iter().map(|it| it.longest_ms)).unwrap();
    Cost { seconds, longest_ms, ..runs.swap_remove(0) }
}

pub fn one_input((index, size): (usize, usize)) {
    println!("{}", json!(run(INPUTS[index].2(size, T0 + DAY), u64::MAX)));
}

pub fn run(case: Case, most_work: u64) -> Cost {
    let mut driver = Driver::new();
    driver.most_work = most_work;
    let rack = |index: usize| [("rack".into(), format!("r{}", index / NODES_PER_RACK))].into();
    let add_node =
        |driver: &mut Driver, index: usize| driver.labelled_node(index, true, rack(index));
    (0..case.nodes).for_each(|index| add_node(&mut driver, index));
    driver.queue("other", json!({"nodeSelector": {"matchLabels": {"other": "true"}}}));
    case.queues.into_iter().for_each(|(name, spec)| driver.queue(&name, spec));
    let requests = case.requests.into_iter().map(|spec| driver.reservation(spec)).collect();
    let spent = timed(|| {
        driver.decide(requests);
        driver.pass(2);
        match case.then {
            // Only the operator can be asked.
            Then::Nothing | Then::AskForSlack => {}
            Then::NodesJoin => {
                driver.labelled_node(case.nodes, true, [("other".into(), "true".into())].into());
                driver.pass(2);
                add_node(&mut driver, case.nodes + 1);
            }
            Then::DeleteTheFirst => driver.delete(0),
            Then::EditTheRoot(spec) => driver.queue("pool", spec),
            Then::NodesHave(fault, count) => {
                (0..count).for_each(|index| driver.faulty_node(index, rack(index), fault));
            }
        }
        // After two minutes of a shortage, bookings begin to give way.
        driver.pass(3 * MINUTE);
    });
    let answers = driver.reasons().into_iter().map(|(reason, count)| format!("{count} {reason}"));
    let answers = answers.chain(driver.is_cut_off().then(|| "cut off".into()));
    Cost {
        seconds: spent.as_secs_f64(),
        longest_ms: driver.longest.as_secs_f64() * 1e3,
        mebibytes: peak_mebibytes(std::process::id()),
        most_in_a_step: driver.most_in_a_step,
        answers: Vec::from_iter(answers).join(", "),
    }
}
