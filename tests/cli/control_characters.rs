//! Users' text stays text, whichever field it is in.

use serde_json::{Value, json};

use crate::support::{NOW, laycan, simulate};

const HOSTILE: &str = "\u{1b}[2J\u{9b}\u{7}\r\nforged";

/// Specs that laycan can read, with every field that holds text.
fn sample(kind: &str) -> Value {
    let selector = json!({
        "matchLabels": {"a": "b"},
        "matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}],
    });
    let (start, end) = ("2027-01-05T00:00:00Z", "2027-01-06T00:00:00Z");
    match kind {
        "Queue" => json!({
            "capacity": {"cpu": "1"}, "maxCapacity": {"cpu": "1"},
            "bookUpTo": "Maximum", "placement": "Pool", "state": "Open", "horizon": "9d",
            "nodeSelector": selector, "namespaceSelector": selector,
            "leadTime": "1m", "disruptionBudgets": "Respect",
            "sharing": {"window": "1d", "average": "50%", "peak": "50%"},
            "capacityWindows": [{"start": start, "end": end, "capacity": {"cpu": "1"}}],
            "budget": {"period": "Day", "timeZone": "UTC", "hours": {"cpu": "1"}},
            "devices": [{"resource": "a.io/gpu", "deviceClassName": "a", "driver": "a"}],
            "maintenance": [{"name": "a", "start": start, "end": end, "nodeSelector": selector}],
        }),
        "Reservation" => json!({
            "queueName": "pool", "start": start, "earliestStart": start, "deadline": end,
            "requests": [{"name": "w", "duration": "1h", "resources": {"cpu": "1"}, "nodeSelector": {}}],
            "requestPolicy": "Any", "timePreference": "Earliest", "idleTimeout": "1h",
            "recurrence": {
                "schedule": "@daily", "timeZone": "UTC", "finishBy": "06:00", "until": end,
                "onConflict": "Skip",
            },
            "application": {
                "yarn": {"clusterName": "a", "id": "application_1_1"}, "spark": {"name": "a"},
                "workload": {"apiVersion": "batch/v1", "kind": "Job", "name": "a"},
            },
        }),
        _ => json!({}),
    }
}

/// Copies of `value`, each with [`HOSTILE`] in one string, or in one key of a map.
fn spoiled(schema: &Value, value: &Value) -> Vec<Value> {
    let with = |name: &str, field: Value| {
        let mut copy = value.clone();
        copy[name] = field;
        copy
    };
    if let Some(fields) = schema["properties"].as_object() {
        let mut copies = Vec::new();
        for (name, schema) in fields {
            copies.extend(spoiled(schema, &value[name]).into_iter().map(|field| with(name, field)));
        }
        return copies;
    }
    match schema["type"].as_str() {
        Some("object") => vec![with(HOSTILE, json!("1")), with("cpu", json!(HOSTILE))],
        Some("array") => {
            spoiled(&schema["items"], &value[0]).iter().map(|it| json!([it])).collect()
        }
        // The cron crate quotes only the field that it stumbles on.
        Some("string") => vec![json!(HOSTILE), json!("\u{1b}[2J * * * *")],
        _ => Vec::new(),
    }
}

/// As a dump, so that those that the schema refuses are decided too.
fn dump() -> String {
    let object = |kind: &str, name: &str, spec: Value| {
        let metadata = json!({"name": name, "uid": name});
        json!({"apiVersion": "laycan.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
    };
    let mut objects = vec![object("Queue", "pool", json!({"capacity": {"cpu": 999}}))];
    for crd in laycan::api::crds() {
        let (kind, schema) = (&crd.spec.names.kind, json!(crd.spec.versions[0].schema));
        for spec in spoiled(&schema["openAPIV3Schema"]["properties"]["spec"], &sample(kind)) {
            objects.push(object(kind, &format!("o{}", objects.len()), spec));
        }
    }
    assert!(objects.len() > 100);
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

#[test]
fn no_field_can_steer_the_terminal() {
    for format in ["table", "json", "yaml"] {
        let ran = laycan(&["simulate", "-f", "-", "--now", NOW, "-o", format], dump());
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        assert!(ran.stdout.contains("[2J") && ran.stderr.contains("[2J"));
        for line in ran.stdout.split('\n').chain(ran.stderr.split('\n')) {
            assert!(
                !line.contains(char::is_control) && !line.starts_with("forged"),
                "{format}: {line:?}"
            );
        }
    }
}

#[test]
fn what_is_printed_for_programs_reads_back_unchanged() {
    let printed = simulate(dump(), NOW).0;
    assert!(
        printed["items"].as_array().unwrap().iter().any(|it| it["spec"]["queueName"] == HOSTILE)
    );
    let yaml = laycan(&["simulate", "-f", "-", "--now", NOW, "-o", "yaml"], dump()).stdout;
    assert!(serde_saphyr::from_str::<Value>(&yaml).unwrap() == printed);
}

#[test]
fn no_field_puts_a_control_character_into_the_error_that_names_it() {
    let mut refused = 0;
    for object in simulate(dump(), NOW).0["items"].as_array().unwrap() {
        for condition in object["status"]["conditions"].as_array().unwrap() {
            let message = condition["message"].as_str().unwrap();
            assert!(!message.contains(char::is_control), "{condition}");
            refused += usize::from(condition["type"] == "Ready" && condition["status"] == "False");
        }
    }
    assert!(refused > 40);
}
