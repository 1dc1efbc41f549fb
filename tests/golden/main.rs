//! Golden statuses: each file in `scenarios/` is run through `laycan simulate`, step by step, and
//! the statuses are compared with the `.golden` file beside it.
//!
//! `UPDATE=1` rewrites the golden files. `LAYCAN=PATH` runs another build of the binary.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod scenario;
mod transcript;

use std::{env, fs, path::Path};

use scenario::{Cluster, Step};
use transcript::Transcript;

#[test]
fn every_scenario_gives_its_golden_statuses() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/scenarios");
    let files = fs::read_dir(directory).unwrap().map(|file| file.unwrap().path());
    let mut scenarios: Vec<_> =
        files.filter(|path| path.extension() == Some("yaml".as_ref())).collect();
    scenarios.sort();
    assert!(!scenarios.is_empty());

    let mut differences = Vec::new();
    for scenario in scenarios {
        let (actual, golden) = (run(&scenario), scenario.with_extension("golden"));
        if env::var_os("UPDATE").is_some() {
            fs::write(&golden, &actual).unwrap();
        }
        let expected = fs::read_to_string(&golden).unwrap_or_default();
        if actual != expected {
            let same = expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
            differences.push(format!(
                "{}:{}\n- {}\n+ {}",
                golden.display(),
                same + 1,
                expected.lines().nth(same).unwrap_or_default(),
                actual.lines().nth(same).unwrap_or_default()
            ));
        }
    }
    assert!(
        differences.is_empty(),
        "{}\n\nRun again with UPDATE=1, and review the changes with `git diff`.",
        differences.join("\n\n")
    );
}

fn run(scenario: &Path) -> String {
    let steps: Vec<Step> = serde_saphyr::from_str(&fs::read_to_string(scenario).unwrap())
        .unwrap_or_else(|error| panic!("{}: {error}", scenario.display()));
    let (mut cluster, mut transcript) = (Cluster::default(), Transcript::default());
    for step in &steps {
        let decided = cluster
            .run(step)
            .unwrap_or_else(|error| panic!("{} at {}: {error}", scenario.display(), step.at));
        transcript.record(step, decided);
    }
    transcript.text
}
