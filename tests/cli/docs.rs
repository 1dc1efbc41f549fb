//! What the docs tell people to type exists. `tests/e2e/local/docs.rs` runs what needs a cluster.

use std::fs;

use regex::Regex;

use crate::{blocks::blocks, support::repository};

fn commands_in(script: &str) -> Vec<&str> {
    // Where a command can begin, up to where it must end.
    let laycan = r#"(?m)(?:^|[|(;&])\s*(?:kubectl )?(laycan (?:'[^']*'|"[^"]*"|[^|;&<>)#\n])*)"#;
    let laycan = Regex::new(laycan).unwrap();
    laycan.captures_iter(script).map(|found| found.get(1).unwrap().as_str()).collect()
}

fn why_refused(command: &str) -> Option<String> {
    let words = shlex::split(command.trim_end_matches(" 2")).unwrap();
    let error = laycan::cli::command().try_get_matches_from(words).err()?;
    error.use_stderr().then(|| format!("{command}\n{error}"))
}

#[test]
fn the_commands_in_the_docs_exist() {
    let pattern = |text| Regex::new(text).unwrap();
    let make = pattern(r"(?m)^(?:\w+=\S+ )*make ([a-z][a-z0-9-]*)");
    let path = pattern(r"[\s=]((?:examples|deploy|crds|hack)/[\w./-]*)");
    let makefile = fs::read_to_string(repository("Makefile")).unwrap();
    let (mut faults, mut commands) = (Vec::new(), 0);
    for block in blocks() {
        let mut fault = |problem: String| faults.push(format!("{}: {problem}", block.place()));
        let Some(script) = block.script().map(|script| script.replace("\\\n", " ")) else {
            if block.exit.is_some() && block.language != "yaml" {
                fault("it is marked to be run, and is neither YAML nor for a shell".into());
            }
            continue;
        };
        let found = commands_in(&script);
        commands += found.len();
        found.into_iter().filter_map(why_refused).for_each(&mut fault);
        for found in make.captures_iter(&script) {
            if !makefile.contains(&format!("\n{}:", &found[1])) {
                fault(format!("there is no {}", &found[0]));
            }
        }
        for found in path.captures_iter(&script) {
            if !repository(&found[1]).exists() {
                fault(format!("there is no {}", &found[1]));
            }
        }
    }
    assert!(commands > 0 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_examples_in_the_help_are_accepted() {
    for command in laycan::cli::command().get_subcommands() {
        let examples = command.get_after_help().map(ToString::to_string);
        let examples = examples.unwrap_or_default().replace("\\\n", " ");
        let examples = commands_in(&examples);
        assert!(!examples.is_empty(), "{} has no example", command.get_name());
        assert_eq!(examples.into_iter().find_map(why_refused), None);
    }
}
