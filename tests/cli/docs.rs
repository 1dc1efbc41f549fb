//! What the docs tell people to type exists. `tests/e2e/local/docs.rs` runs what needs a cluster.

use std::fs;

use regex::Regex;

use crate::{blocks::blocks, support::repository};

#[test]
fn the_commands_in_the_docs_exist() {
    let pattern = |text| Regex::new(text).unwrap();
    // Where a command can begin, up to where it must end.
    let laycan =
        pattern(r#"(?m)(?:^|[|(;&])\s*(?:kubectl )?(laycan (?:'[^']*'|"[^"]*"|[^|;&<>)#\n])*)"#);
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
        for found in laycan.captures_iter(&script) {
            commands += 1;
            let words = shlex::split(found[1].trim_end_matches(" 2")).unwrap();
            match laycan::cli::command().try_get_matches_from(words) {
                Err(error) if error.use_stderr() => fault(format!("{}\n{error}", &found[1])),
                _ => {}
            }
        }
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
    let mut parser = laycan::cli::command();
    for command in parser.clone().get_subcommands() {
        let examples = command.get_after_help().map(ToString::to_string);
        let examples = examples.expect("every command has an example").replace("\\\n", " ");
        for line in examples.lines().filter(|line| line.starts_with("  laycan ")) {
            let words = shlex::split(line.split(['|', '>']).next().unwrap()).unwrap();
            if let Err(error) = parser.try_get_matches_from_mut(words) {
                panic!("{line}\n{error}");
            }
        }
    }
}
