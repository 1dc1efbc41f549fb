//! Imports point left, and the pure modules stay pure.

use std::{fs, path::Path};

use regex::Regex;

use crate::support::repository;

const LAYERS: [&[&str]; 6] = [
    &["engine"],
    &["api", "net"],
    &["model"],
    &["planner", "dispatch", "yarn"],
    &["controller", "server", "simulate"],
    &["cli"],
];

/// Each file's code, without its comments and its tests.
fn sources(directory: &Path, found: &mut Vec<(String, String)>) {
    for path in fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        if path.file_stem().is_some_and(|stem| stem == "tests") {
        } else if path.is_dir() {
            sources(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
            found.push((path.display().to_string(), lines.collect::<Vec<_>>().join("\n")));
        }
    }
}

fn assert_free_of(module: &str, pattern: &str) {
    let (forbidden, mut files) = (Regex::new(pattern).unwrap(), Vec::new());
    sources(&repository("src").join(module), &mut files);
    for (path, code) in files {
        assert_eq!(forbidden.find(&code).map(|found| found.as_str()), None, "in {path}");
    }
}

#[test]
fn imports_point_left() {
    for entry in fs::read_dir(repository("src")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let Some(layer) = LAYERS.iter().position(|layer| layer.contains(&name.as_str())) else {
            assert!(["lib.rs", "main.rs"].contains(&name.as_str()), "{name} is in no layer");
            continue;
        };
        for other in LAYERS[layer..].concat().into_iter().filter(|other| *other != name) {
            assert_free_of(&name, &format!(r"crate::(\{{[^;]*[\s{{])?{other}\b(::|[,;}}])"));
        }
    }
}

#[test]
fn the_core_has_no_io_and_no_clock() {
    for module in ["engine", "api", "model", "planner", "dispatch"] {
        assert_free_of(module, r"\basync\b|tokio|\bfs::|\bnet::|::now\(\)|SystemTime|Client\b");
    }
    assert_free_of("engine", r"kube|k8s_openapi|\bf(32|64)\b");
}
