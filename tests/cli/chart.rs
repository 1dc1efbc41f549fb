//! The chart's list of `laycan.dev/` keys, from which its warnings are made.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// What follows each `"laycan.dev/` in the Rust files under `directory`, outside their tests.
fn collect_keys(directory: &Path, keys: &mut BTreeSet<String>) {
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.file_stem().is_some_and(|stem| stem == "tests") {
            continue;
        }
        if path.is_dir() {
            collect_keys(&path, keys);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("\nmod tests {").next().unwrap();
            for rest in code.split("\"laycan.dev/").skip(1) {
                let is_in_key = |it: &char| it.is_ascii_alphanumeric() || *it == '-';
                keys.insert(rest.chars().take_while(is_in_key).collect());
            }
        }
    }
}

#[test]
fn the_chart_knows_every_key_in_the_source() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut keys = BTreeSet::new();
    collect_keys(&root.join("src"), &mut keys);
    assert!(keys.contains("queue"), "{keys:?}");

    let lists = fs::read_to_string(root.join("deploy/chart/files/keys.yaml")).unwrap();
    let lists: BTreeMap<String, Vec<String>> = serde_saphyr::from_str(&lists).unwrap();
    for known in lists.values().flatten().map(String::as_str).chain(["", "v1alpha1"]) {
        keys.remove(known);
    }
    assert!(
        keys.is_empty(),
        "add {keys:?} to deploy/chart/files/keys.yaml, and run `make generate`"
    );
}
