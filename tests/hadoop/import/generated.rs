//! Generated trees: each queue's minimum and maximum on each label, in YARN and after an import.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    process::Command,
};

use serde_json::Value;

use super::{
    ours,
    scheduler::{AllBounds, Bounds, LABELS, NODE, Scheduler},
    trees, xml,
};
use crate::harness::*;

/// YARN rounds down at each level, and computes in `float`.
const ROUNDING: f64 = 5.0;

type Names = BTreeMap<(String, String), String>;

/// What `simulate` makes of the Queues, and the report.
fn import(file: &Path, settings: &str) -> (AllBounds, Names, String) {
    let amounts = format!("memory={}Mi,cpu={}", NODE[0], NODE[1]);
    let mut import = Command::new(LAYCAN);
    import.arg("import").arg(file).args(["--capacity", &amounts]);
    let known = Command::new(LAYCAN).args(import.get_args()).output().unwrap().stdout;
    let known = String::from_utf8(known).unwrap();
    for label in LABELS.iter().filter(|label| known.contains(&format!("yarn-label: {label}\n"))) {
        import.arg(format!("--label-capacity={label}:{amounts}"));
    }
    let output = import.output().unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{report}\n{settings}");
    let queues = file.with_extension("yaml");
    std::fs::write(&queues, output.stdout).unwrap();
    let simulated = Command::new(LAYCAN).args(["simulate", "-o=json", "-f"]).arg(queues).output();
    let simulated: Value = serde_json::from_str(&printed(simulated).unwrap()).unwrap();
    let bounds = simulated["items"].as_array().unwrap().iter().map(|queue| {
        let annotation = |key| queue["metadata"]["annotations"][key].as_str().unwrap_or("").into();
        let place: (String, String) =
            (annotation("laycan.dev/yarn-label"), annotation("laycan.dev/yarn-path"));
        let bounds = Bounds {
            amounts: ["guaranteed", "maximum"].map(|field| ours(&queue["status"][field])),
            is_closed: queue["spec"]["state"] == "Closed",
        };
        ((place.clone(), bounds), (place, name_of(queue).to_owned()))
    });
    let (bounds, names) = bounds.unzip();
    (bounds, names, report)
}

/// Whether the report speaks of the capacity or the maximum of this queue, or of one above it.
fn is_reported(report: &str, names: &Names, label: &str, path: &str) -> bool {
    let infix =
        if label.is_empty() { String::new() } else { format!("accessible-node-labels.{label}.") };
    let name = names.get(&(label.into(), path.into()));
    ["capacity", "maximum-capacity"]
        .iter()
        .any(|key| report.contains(&format!("{path}.{infix}{key}: ")))
        || name.is_some_and(|name| report.contains(&format!(" {name}: its maximum")))
        || path
            .rsplit_once('.')
            .is_some_and(|(parent, _)| is_reported(report, names, label, parent))
}

#[test]
fn generated_trees_open_nothing_that_yarn_keeps_shut_and_differ_only_as_reported() {
    let directory = tempfile::tempdir().unwrap();
    let mut scheduler = Scheduler::start(directory.path());
    let file = directory.path().join("tree.xml");
    let cases: u64 = std::env::var("CASES").map_or(150, |cases| cases.parse().unwrap());
    let (mut trees, mut same, mut reported, mut faults) = ([0, 0], 0, 0, Vec::new());
    let mut closed = 0;
    for seed in 0..cases {
        if seed % 300 == 299 {
            // Hadoop holds on to a part of each ResourceManager.
            scheduler = Scheduler::start(directory.path());
        }
        let settings = trees::settings(seed);
        std::fs::write(&file, xml(&settings)).unwrap();
        let Some(in_yarn) = scheduler.bounds(&file) else { continue };
        trees[seed as usize % 2] += 1;
        let (imported, names, report) = import(&file, &settings);
        if report.contains("YARN would refuse") {
            faults.push(format!("seed {seed}: YARN takes it\n{report}"));
        }
        let places: BTreeSet<_> = in_yarn.keys().chain(imported.keys()).collect();
        // Nothing runs in a root.
        for place @ (label, path) in places.into_iter().filter(|(_, path)| path != "root") {
            let [theirs, ours] =
                [&in_yarn, &imported].map(|all| all.get(place).copied().unwrap_or_default());
            let resources = if trees::counts_cores(seed) { 0..2 } else { 0..1 };
            let excess = resources.flat_map(|it| {
                [0, 1].map(|bound| ours.amounts[bound][it] - theirs.amounts[bound][it])
            });
            let opens_more = excess.clone().any(|amount| amount > ROUNDING);
            let has_less = excess.clone().any(|amount| amount < -ROUNDING);
            let [_, [most_memory, _]] = ours.amounts;
            closed += u64::from(theirs.is_closed && most_memory > 0.0);
            if ours.is_closed != theirs.is_closed && most_memory > 0.0 {
                faults.push(format!("seed {seed}: {place:?} is {ours:?}, and in YARN {theirs:?}"));
            } else if !opens_more && !has_less {
                same += 1;
            } else if !opens_more && is_reported(&report, &names, label, path) {
                reported += 1;
            } else {
                faults.push(format!("seed {seed}: {place:?} has {ours:?}, and in YARN {theirs:?}"));
            }
        }
    }
    println!(
        "of {trees:?} trees in each mode, {same} queues agree, {closed} are closed, and {reported} differ as reported"
    );
    assert!(closed > cases / 8, "YARN closes only {closed} leaves");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(trees.iter().all(|count| *count > cases / 8), "YARN refuses too many: {trees:?}");
}
