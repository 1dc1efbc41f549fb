//! The steps of a scenario, and the objects that are carried from each to the next.

use std::{collections::BTreeMap, env, io::Write, process::Command};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub at: String,
    /// What the step is about. It heads the step in the golden file.
    pub note: String,
    /// Each is `KIND NAME`, and goes before anything is applied.
    #[serde(default)]
    delete: Vec<String>,
    /// Each is `{KIND: NAME, ...}`: see [`manifest`]. Those listed first are older.
    #[serde(default)]
    apply: Vec<Map<String, Value>>,
}

#[derive(Default)]
pub struct Cluster {
    /// Queues and Reservations, as `simulate` last printed them.
    decided: Vec<Value>,
    /// Nodes, Pods and Namespaces, which it does not print, by [`title`].
    others: BTreeMap<String, Value>,
}

impl Cluster {
    /// Returns the Queues and Reservations after `step`.
    pub fn run(&mut self, step: &Step) -> anyhow::Result<&[Value]> {
        for deleted in &step.delete {
            match self.decided.iter().position(|object| title(object) == *deleted) {
                Some(index) => self.decided.remove(index),
                None => self.others.remove(deleted).with_context(|| format!("no {deleted}"))?,
            };
        }
        let mut items = self.decided.clone();
        for applied in &step.apply {
            let object = manifest(applied.clone())?;
            if object["apiVersion"] == "v1" {
                self.others.insert(title(&object), object);
            } else {
                items.push(object);
            }
        }
        items.extend(self.others.values().cloned());
        self.decided = simulate(&items, &step.at)?;
        Ok(&self.decided)
    }
}

/// `KIND NAME`, or `KIND NAMESPACE/NAME` outside the default namespace.
pub fn title(object: &Value) -> String {
    let kind = object["kind"].as_str().unwrap();
    let name = object["metadata"]["name"].as_str().unwrap();
    match object["metadata"]["namespace"].as_str() {
        None | Some("default") => format!("{kind} {name}"),
        Some(namespace) => format!("{kind} {namespace}/{name}"),
    }
}

/// Spells out `{KIND: NAME, ...}`. For a Queue or a Reservation the other fields are its spec.
fn manifest(mut fields: Map<String, Value>) -> anyhow::Result<Value> {
    let named = ["Queue", "Reservation", "Node", "Pod", "Namespace"]
        .into_iter()
        .find_map(|kind| Some((kind, fields.remove(kind)?)));
    let Some((kind, Value::String(name))) = named else {
        bail!("{fields:?} has no kind and name");
    };
    let fields = Value::Object(fields);
    let mut object = match kind {
        "Queue" | "Reservation" => json!({"apiVersion": "laycan.dev/v1alpha1", "spec": fields}),
        "Node" => json!({
            "apiVersion": "v1",
            "metadata": {"labels": fields["labels"]},
            "spec": {"unschedulable": fields["unschedulable"]},
            "status": {
                "allocatable": fields["allocatable"],
                "conditions": [{
                    "type": "Ready",
                    "status": if fields["ready"] == false { "False" } else { "True" },
                }],
            },
        }),
        "Pod" => json!({
            "apiVersion": "v1",
            "metadata": {"ownerReferences": fields["ownerReferences"]},
            "spec": {
                "nodeName": fields["nodeName"],
                "containers": [{"name": "main", "resources": {"requests": fields["requests"]}}],
            },
            "status": {"phase": "Running"},
        }),
        _ => json!({"apiVersion": "v1", "metadata": {"labels": fields["labels"]}}),
    };
    object["kind"] = kind.into();
    match name.split_once('/') {
        Some((namespace, name)) => {
            object["metadata"]["namespace"] = namespace.into();
            object["metadata"]["name"] = name.into();
        }
        None => object["metadata"]["name"] = name.into(),
    }
    Ok(object)
}

fn simulate(items: &[Value], now: &str) -> anyhow::Result<Vec<Value>> {
    let mut input = tempfile::Builder::new().suffix(".json").tempfile()?;
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    input.write_all(list.to_string().as_bytes())?;

    let program = env::var_os("LAYCAN").unwrap_or(env!("CARGO_BIN_EXE_laycan").into());
    let output = Command::new(program)
        .args(["simulate", "--now", now, "-o", "json", "-f"])
        .arg(input.path())
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut list: Value = serde_json::from_slice(&output.stdout)?;
    Ok(serde_json::from_value(list["items"].take())?)
}
