//! A simulation's outcome, for people: what `kubectl get` would show, then the reason for each no.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{
        ParsedQueue, ParsedReservation, QueueSpec, ReservationSpec,
        condition::{AT_RISK, OVERSUBSCRIBED, READY},
    },
    cli::support::output::{printable, table},
};

/// Empty unless there is a string at `pointer`.
fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn conditions(object: &Value) -> impl Iterator<Item = &Value> {
    object["status"]["conditions"].as_array().into_iter().flatten()
}

pub(super) fn tables(objects: &[Value]) -> String {
    let of_kind = |kind: &'static str| objects.iter().filter(move |object| object["kind"] == kind);
    let queues: Vec<_> = of_kind("Queue")
        .map(|queue| {
            let ready = conditions(queue).find(|c| c["type"] == READY).unwrap_or(&Value::Null);
            let [name, parent, summary] =
                ["/metadata/name", "/spec/parentName", "/status/summary"].map(|p| text(queue, p));
            [name, parent, summary, text(ready, "/status"), text(ready, "/reason")]
                .map(String::from)
        })
        .collect();
    let columns = [
        "/metadata/namespace",
        "/metadata/name",
        "/spec/queueName",
        "/status/summary",
        "/status/phase",
        "/status/reason",
        "/status/start",
        "/status/end",
    ];
    let reservations: Vec<_> =
        of_kind("Reservation").map(|object| columns.map(|p| text(object, p).to_owned())).collect();
    let remarks: String = objects.iter().map(remarks).collect();

    let mut sections = Vec::new();
    if !queues.is_empty() {
        sections.push(table(["QUEUE", "PARENT", "BOOKED/GUARANTEED", "READY", "REASON"], queues));
    }
    if !reservations.is_empty() {
        let header =
            ["NAMESPACE", "RESERVATION", "QUEUE", "WANTS", "PHASE", "REASON", "START", "END"];
        sections.push(table(header, reservations));
    }
    if sections.is_empty() {
        sections.push("No Queues or Reservations found.\n".into());
    }
    if !remarks.is_empty() {
        sections.push(remarks);
    }
    sections.join("\n")
}

/// A line for each condition that needs attention.
fn remarks(object: &Value) -> String {
    let name = text(object, "/metadata/name");
    let subject = match object["metadata"]["namespace"].as_str() {
        Some(namespace) => format!("{namespace}/{name}"),
        None => format!("queue {name}"),
    };
    let mut lines = String::new();
    for condition in conditions(object) {
        let is_true = condition["status"] == "True";
        let needs_attention = match text(condition, "/type") {
            READY => !is_true || skips_occurrences(object) || spec_warning(object).is_some(),
            AT_RISK | OVERSUBSCRIBED => is_true,
            _ => false,
        };
        if needs_attention {
            lines += &printable(&format!("{subject}: {}", text(condition, "/message")));
            lines += "\n";
        }
    }
    lines
}

fn skips_occurrences(object: &Value) -> bool {
    object.pointer("/status/booking/skipped/0").is_some()
}

fn spec_warning(object: &Value) -> Option<String> {
    let spec = &object["spec"];
    if object["kind"] == "Queue" {
        ParsedQueue::parse(&QueueSpec::deserialize(spec).ok()?).ok()?.warning
    } else {
        ParsedReservation::parse(&ReservationSpec::deserialize(spec).ok()?).ok()?.warning
    }
}
