//! The text of a golden file: after each step, the lines of each status that came or went.
//!
//! No field is left out, but for two that repeat the scenario: an `observedGeneration` that is
//! the object's generation, and a `booking.spec` that is its spec.

use std::{collections::BTreeMap, fmt::Write};

use serde_json::Value;

use crate::scenario::{Step, title};

#[derive(Default)]
pub struct Transcript {
    pub text: String,
    /// The lines of each object's status after the last step.
    previous: BTreeMap<String, Vec<String>>,
}

impl Transcript {
    pub fn record(&mut self, step: &Step, objects: &[Value]) {
        writeln!(self.text, "== {}: {}", step.at, step.note).unwrap();
        let mut previous = std::mem::take(&mut self.previous);
        for object in objects {
            let title = title(object);
            let (before, after) = (previous.remove(&title).unwrap_or_default(), lines(object));
            if before != after {
                writeln!(self.text, "{title}").unwrap();
            }
            for line in before.iter().filter(|line| !after.contains(line)) {
                // A line that was replaced needs no mention.
                if !after.iter().any(|other| key(other) == key(line)) {
                    writeln!(self.text, "  {}: (removed)", key(line)).unwrap();
                }
            }
            for line in after.iter().filter(|line| !before.contains(line)) {
                writeln!(self.text, "  {line}").unwrap();
            }
            self.previous.insert(title, after);
        }
        self.text.push('\n');
    }
}

fn key(line: &str) -> &str {
    line.split_once(": ").unwrap().0
}

/// One `key: value` for each field of the status, each condition and each allocation.
fn lines(object: &Value) -> Vec<String> {
    let generation = object["metadata"].get("generation").unwrap_or(&1.into()).clone();
    let mut lines = Vec::new();
    for (name, value) in object["status"].as_object().unwrap() {
        match name.as_str() {
            "observedGeneration" if *value == generation => {}
            "conditions" => {
                let conditions = value.as_array().unwrap().iter();
                lines.extend(conditions.map(|condition| condition_line(condition, &generation)));
            }
            "booking" => lines.extend(booking_lines(value, &object["spec"])),
            _ => lines.push(format!("{name}: {}", inline(value))),
        }
    }
    lines
}

fn condition_line(condition: &Value, generation: &Value) -> String {
    let [type_, status, reason, since, message] =
        ["type", "status", "reason", "lastTransitionTime", "message"]
            .map(|field| inline(&condition[field]));
    let mut line = format!("{type_}: {status} ({reason}) since {since}");
    if condition["observedGeneration"] != *generation {
        write!(line, " for generation {}", condition["observedGeneration"]).unwrap();
    }
    if !message.is_empty() {
        write!(line, ": {message}").unwrap();
    }
    line
}

fn booking_lines(booking: &Value, spec: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, value) in booking.as_object().unwrap() {
        match name.as_str() {
            "spec" if with_text_numbers(value) == with_text_numbers(spec) => {}
            "allocations" => {
                for (index, allocation) in value.as_array().unwrap().iter().enumerate() {
                    lines.push(format!("booking.allocations[{index}]: {}", inline(allocation)));
                }
            }
            _ => lines.push(format!("booking.{name}: {}", inline(value))),
        }
    }
    lines
}

/// A quantity may be written as a number and stored as text.
fn with_text_numbers(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.to_string().into(),
        Value::Array(items) => items.iter().map(with_text_numbers).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), with_text_numbers(field))).collect()
        }
        other => other.clone(),
    }
}

/// Like YAML's flow style, with no quotes.
fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => text.replace('\n', "\\n"),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, field)| format!("{name}: {}", inline(field)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
