//! `crds/` is generated from the types.

use std::fs;

use serde_json::Value;

use crate::support::{laycan, repository};

fn printed() -> Vec<(String, Value)> {
    let all = laycan(&["crds"], "").stdout;
    let documents = all.strip_prefix("---\n").unwrap().split("\n---\n");
    documents
        .map(|text| (format!("{}\n", text.trim_end()), serde_saphyr::from_str(text).unwrap()))
        .collect()
}

#[test]
fn crds_on_disk_are_current() {
    let printed = printed();
    for (text, crd) in &printed {
        let path = repository(&format!("crds/{}.yaml", crd["metadata"]["name"].as_str().unwrap()));
        if std::env::var_os("UPDATE").is_some() {
            fs::write(&path, text).unwrap();
        }
        assert!(fs::read_to_string(&path).is_ok_and(|file| file == *text), "run `make generate`");
    }
    assert_eq!(fs::read_dir(repository("crds")).unwrap().count(), printed.len());
}

#[test]
fn every_field_is_described() {
    fn check(path: &str, schema: &Value) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            assert!(field["description"].is_string(), "{path}.{name} has no description");
            check(&format!("{path}.{name}"), field.get("items").unwrap_or(field));
        }
    }
    for (_, crd) in printed() {
        check(
            crd["spec"]["names"]["kind"].as_str().unwrap(),
            &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"],
        );
    }
}

#[test]
fn every_number_is_bounded_as_its_rust_type_is() {
    fn check(path: &str, schema: &Value) -> usize {
        if schema["type"] == "integer" || schema["type"] == "number" {
            // The API server itself holds every integer to 64 bits.
            if schema["format"] == "int64" {
                return 1;
            }
            assert_eq!(schema["format"], "int32", "{path} has a type that is not bounded yet");
            for bound in ["minimum", "maximum"] {
                let range = f64::from(i32::MIN)..=f64::from(i32::MAX);
                let fits = schema[bound].as_f64().is_some_and(|bound| range.contains(&bound));
                assert!(fits, "{path} has no {bound} that fits 32 bits");
            }
            return 1;
        }
        let fields = schema.as_object().into_iter().flatten();
        fields.map(|(name, inner)| check(&format!("{path}.{name}"), inner)).sum()
    }
    let mut numbers = 0;
    for (_, crd) in printed() {
        let kind = crd["spec"]["names"]["kind"].as_str().unwrap();
        numbers += check(kind, &crd["spec"]["versions"][0]["schema"]);
    }
    assert!(numbers > 0);
}
