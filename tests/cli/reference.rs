//! `docs/reference.md` is generated from the schemas.

use std::fs;

use serde_json::{Value, json};

use crate::support::repository;

const OPENING: &str = "# Field reference

<!-- Generated from the schemas by `make generate`. -->

Every field of the resources in `laycan.dev/v1alpha1`. `kubectl explain lcr.spec` shows the same text.
A field in bold is required wherever its parent is given.
";

/// Kubernetes' own types, whose fields it documents, each known by a field of its own.
const BORROWED: [(&str, &str); 2] =
    [("matchExpressions", "label selector"), ("lastTransitionTime", "condition")];

fn borrowed(schema: &Value) -> Option<&'static str> {
    let known = BORROWED.iter().find(|(field, _)| schema["properties"].get(field).is_some());
    known.map(|(_, name)| *name)
}

fn type_of(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        let choices = choices.iter().filter_map(Value::as_str);
        return choices.map(|choice| format!("`{choice}`")).collect::<Vec<_>>().join(", ");
    }
    let name = match schema["type"].as_str() {
        None => "quantity".into(),
        Some("array") => format!("list of {}", type_of(&schema["items"])),
        _ if schema["additionalProperties"].is_object() => {
            format!("map to {}", type_of(&schema["additionalProperties"]))
        }
        _ if schema["format"] == "date-time" => "time".into(),
        Some(name) => borrowed(schema).unwrap_or(name).into(),
    };
    let bound = |key: &str| schema[key].as_f64();
    let most = ["maximum", "maxItems", "maxProperties"].into_iter().find_map(bound);
    match (bound("minimum").filter(|_| name == "integer"), most) {
        (Some(least), Some(most)) => format!("{name}, {least} to {most}"),
        (Some(least), None) => format!("{name}, from {least}"),
        (None, Some(most)) => format!("{name}, up to {most}"),
        (None, None) => name,
    }
}

fn sentence(text: &Value) -> String {
    let words: Vec<_> = text.as_str().unwrap().split_whitespace().collect();
    // Outside code, Markdown would read these as markup.
    let joined = words.join(" ").replace('|', "\\|");
    let escape = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('*', "\\*").replace('<', "\\<"),
        _ => part.into(),
    };
    joined.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
}

fn describe(prefix: &str, schema: &Value, rows: &mut String, rules: &mut String) {
    for rule in schema["x-kubernetes-validations"].as_array().into_iter().flatten() {
        let within = if prefix.is_empty() {
            String::new()
        } else {
            format!("`{}`: ", prefix.trim_end_matches('.'))
        };
        *rules += &format!("- {within}{}\n", sentence(&rule["message"]));
    }
    let fields = schema["properties"].as_object().filter(|_| borrowed(schema).is_none());
    for (name, field) in fields.into_iter().flatten() {
        let required = schema["required"].as_array().is_some_and(|it| it.contains(&json!(name)));
        let bold = if required { "**" } else { "" };
        let (kind, meaning) = (type_of(field), sentence(&field["description"]));
        *rows += &format!("| {bold}`{prefix}{name}`{bold} | {kind} | {meaning} |\n");
        match field.get("items") {
            Some(item) => describe(&format!("{prefix}{name}[]."), item, rows, rules),
            None => describe(&format!("{prefix}{name}."), field, rows, rules),
        }
    }
}

fn reference() -> String {
    let mut page = String::from(OPENING);
    for crd in laycan::api::crds() {
        let (names, scope) = (&crd.spec.names, crd.spec.scope.replace("Cluster", "Cluster-scoped"));
        let schema = &json!(crd.spec.versions[0].schema)["openAPIV3Schema"];
        let short = names.short_names.iter().flatten();
        let short: String = short.map(|name| format!("; short name `{name}`")).collect();
        page += &format!(
            "\n## {}\n\n{} {scope}{short}.\n",
            names.kind,
            sentence(&schema["description"])
        );
        for part in ["spec", "status"] {
            let (mut rows, mut rules) = (String::new(), String::new());
            describe("", &schema["properties"][part], &mut rows, &mut rules);
            if rows.is_empty() {
                continue;
            }
            page += &format!(
                "\n### {} {part}\n\n| Field | Type | Meaning |\n|---|---|---|\n{rows}",
                names.kind
            );
            if !rules.is_empty() {
                page += &format!("\nThe API server also enforces these rules:\n\n{rules}");
            }
        }
    }
    page
}

#[test]
fn the_reference_is_current() {
    let (path, page) = (repository("docs/reference.md"), reference());
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).is_ok_and(|file| file == page), "run `make generate`");
}
