//! Cases from the tests of Apache Hadoop 3.4.1, restated and put to `laycan simulate`.
//!
//! Each case has a root queue of its own, so that one run decides a whole table. Hadoop counts
//! whole megabytes and whole cores, so both are resources that cannot be divided here.

mod capacity;
mod placement;
mod policy;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

const MEMORY: &str = "yarn.io/memory-mb";
const CORES: &str = "yarn.io/vcores";
/// A midnight, from which the cases count their time.
const ZERO: i64 = 1_799_971_200;
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;

fn at(seconds: i64) -> String {
    Timestamp::from_second(ZERO + seconds).unwrap().to_string()
}

/// So many of Hadoop's smallest container.
fn containers(count: i64) -> Value {
    json!({MEMORY: 1024 * count, CORES: count})
}

fn queue(name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name});
    json!({"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": metadata, "spec": spec})
}

/// In the queue `case`. A user is a namespace.
fn reservation(case: &str, name: &str, user: &str, mut spec: Value) -> Value {
    spec["queueName"] = case.into();
    let metadata = json!({"name": format!("{case}-{name}"), "namespace": user, "generation": 1});
    json!({"apiVersion": "laycan.dev/v1alpha1", "kind": "Reservation", "metadata": metadata, "spec": spec})
}

fn fixed(start: i64, end: i64, resources: Value) -> Value {
    let duration = format!("{}s", end - start);
    json!({"start": at(start), "requests": [{"name": "all", "resources": resources, "duration": duration}]})
}

/// The objects with their statuses, by name, as decided a minute before time 0.
fn simulate(objects: Vec<Value>) -> BTreeMap<String, Value> {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let list = crate::support::simulate(list.to_string(), &at(-MINUTE)).0;
    let named = |item: &Value| (item["metadata"]["name"].as_str().unwrap().into(), item.clone());
    list["items"].as_array().unwrap().iter().map(named).collect()
}

/// Gives the Reservation `name` among `decided` the times and requests of `spec`, and decides again.
fn edit(mut decided: BTreeMap<String, Value>, name: &str, mut spec: Value) -> Value {
    let object = decided.get_mut(name).unwrap();
    spec["queueName"] = object["spec"]["queueName"].take();
    object["spec"] = spec;
    object["metadata"]["generation"] = 2.into();
    simulate(decided.into_values().collect())[name].clone()
}

/// `yes` if the current spec is booked, or else the limit that it broke.
fn verdict(reservation: &Value) -> &str {
    let mut conditions = reservation["status"]["conditions"].as_array().unwrap().iter();
    let ready = conditions.find(|c| c["type"] == "Ready").unwrap();
    let says = |word| ready["message"].as_str().unwrap().contains(word);
    match ready["reason"].as_str().unwrap() {
        _ if ready["status"] == "True" => "yes",
        "SharingLimit" | "ExceedsSharingLimit" if says("average") => "average",
        "SharingLimit" | "ExceedsSharingLimit" => "peak",
        "Overcommit" | "ExceedsCapacity" => "capacity",
        other => other,
    }
}
