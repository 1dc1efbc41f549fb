//! A simulation's outcome, for people: what `kubectl get` would show, then the reason for each no.

use serde_json::Value;

use super::text;
use crate::cli::support::output::{printable, table};

fn conditions(object: &Value) -> impl Iterator<Item = &Value> {
    object["status"]["conditions"].as_array().into_iter().flatten()
}

pub(super) fn tables(objects: &[Value]) -> String {
    let of_kind = |kind: &'static str| objects.iter().filter(move |object| object["kind"] == kind);
    let queues: Vec<_> = of_kind("Queue")
        .map(|queue| {
            let ready = conditions(queue).find(|c| c["type"] == "Ready").unwrap_or(&Value::Null);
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
    let remarks: String = objects.iter().flat_map(remarks).collect();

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
    sections.extend((!remarks.is_empty()).then_some(remarks));
    sections.join("\n")
}

fn remarks(object: &Value) -> impl Iterator<Item = String> {
    let noteworthy = conditions(object).filter(|condition| {
        let (holds, message) = (condition["status"] == "True", text(condition, "/message"));
        match text(condition, "/type") {
            "Ready" => !holds || message.contains("Warning: ") || message.contains(" skipped"),
            "AtRisk" | "Oversubscribed" => holds,
            _ => false,
        }
    });
    noteworthy.map(|condition| {
        let owner = object["metadata"]["namespace"]
            .as_str()
            .map_or("queue ".into(), |namespace| format!("{namespace}/"));
        printable(&format!(
            "{owner}{}: {}",
            text(object, "/metadata/name"),
            text(condition, "/message")
        )) + "\n"
    })
}
