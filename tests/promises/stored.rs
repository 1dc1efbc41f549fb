//! Reading quantities, times and bookings as the API server stores them.

use std::collections::BTreeMap;

use serde_json::Value;

/// Seconds since 1970.
pub type Time = i64;

/// By resource: millicores of CPU, and whole units of the rest.
pub type Amounts = BTreeMap<String, i64>;

pub fn timestamp(time: Time) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time).unwrap()
}

/// `namespace/name`.
pub fn key(object: &Value) -> String {
    let metadata = &object["metadata"];
    format!("{}/{}", text(&metadata["namespace"]), text(&metadata["name"]))
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn time(value: &Value) -> Time {
    text(value).parse::<jiff::Timestamp>().unwrap().as_second()
}

pub fn seconds(duration: &str) -> Time {
    try_seconds(duration).unwrap_or_else(|| panic!("{duration:?} is not a duration"))
}

fn try_seconds(duration: &str) -> Option<Time> {
    let parts = duration.split_inclusive(char::is_alphabetic).map(|part| {
        let (number, unit) = part.split_at(part.len() - 1);
        let unit = match unit {
            "s" => 1,
            "m" => 60,
            "h" => 3600,
            "d" => 86400,
            _ => return None,
        };
        Some(number.parse::<Time>().ok()? * unit)
    });
    parts.sum()
}

pub fn amount(resource: &str, quantity: &Value) -> i64 {
    let quantity = quantity.as_str().map_or(quantity.to_string(), Into::into);
    match quantity.strip_suffix('m') {
        Some(millicores) => millicores.parse().unwrap(),
        None => quantity.parse::<i64>().unwrap() * if resource == "cpu" { 1000 } else { 1 },
    }
}

pub fn amounts(map: &Value) -> Amounts {
    let entries = map.as_object().into_iter().flatten();
    entries.map(|(resource, quantity)| (resource.clone(), amount(resource, quantity))).collect()
}

/// A Reservation's spec, however its quantities were spelled.
pub fn canonical(spec: &Value) -> Value {
    let mut spec = spec.clone();
    for request in spec["requests"].as_array_mut().into_iter().flatten() {
        request["resources"] = serde_json::json!(amounts(&request["resources"]));
    }
    spec
}

pub fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    items(&object["status"]["conditions"])
        .find(|condition| condition["type"] == type_)
        .unwrap_or(&Value::Null)
}

pub fn has_finished(pod: &Value) -> bool {
    ["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]))
}

pub fn has_job_finished(job: &Value) -> bool {
    items(&job["status"]["conditions"]).next().is_some()
}

pub fn is_deleting(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// Of a pod, or a pod's template.
pub fn is_gated(pod: &Value) -> bool {
    items(&pod["spec"]["schedulingGates"]).next().is_some()
}

pub fn requests(pod: &Value) -> Amounts {
    amounts(&pod["spec"]["containers"][0]["resources"]["requests"])
}

/// Room for `count` pods during `start..end`.
#[derive(Clone, Debug, PartialEq)]
pub struct Wave {
    pub request: String,
    /// Before `start`, if this is the remainder of a wave.
    pub began: Time,
    pub start: Time,
    pub end: Time,
    pub count: i64,
    pub pod: Amounts,
    pub nodes: Vec<(String, i64)>,
}

impl Wave {
    pub fn has_node(&self, node: Option<&String>) -> bool {
        self.nodes.iter().any(|(name, _)| node == Some(name))
    }
}

/// Every wave of a `status.booking`, with each repeat spelled out. `None` if it has a value that
/// this version's CRD does not.
pub fn waves(booking: &Value) -> Option<Vec<Wave>> {
    if !["", "Earliest", "Latest"].contains(&text(&booking["spec"]["timePreference"])) {
        return None;
    }
    let mut waves = Vec::new();
    for stored in items(&booking["allocations"]) {
        let pod = stored.get("resources").unwrap_or_else(|| {
            let mut requests = items(&booking["spec"]["requests"]);
            &requests.find(|request| request["name"] == stored["request"]).unwrap()["resources"]
        });
        let nodes = items(&stored["nodes"])
            .map(|node| (text(&node["name"]).into(), node["count"].as_i64().unwrap()));
        let mut wave = Wave {
            request: text(&stored["request"]).into(),
            began: time(stored.get("began").unwrap_or(&stored["start"])),
            start: time(&stored["start"]),
            end: time(&stored["end"]),
            count: stored["count"].as_i64().unwrap(),
            pod: amounts(pod),
            nodes: nodes.collect(),
        };
        waves.push(wave.clone());
        for run in text(&stored["repeatAfter"]).split_whitespace() {
            let (gap, times) = run.split_once('*').unwrap_or((run, "1"));
            for _ in 0..times.parse().unwrap() {
                for instant in [&mut wave.began, &mut wave.start, &mut wave.end] {
                    *instant += try_seconds(gap)?;
                }
                waves.push(wave.clone());
            }
        }
    }
    Some(waves)
}

/// The last tick at or before `time`, of a schedule that lists minutes of every hour.
pub fn last_tick(schedule: &str, time: Time) -> Time {
    let minutes = schedule.strip_suffix(" * * * *").unwrap().split(',');
    let ticks = minutes.map(|minute| time - (time - minute.parse::<Time>().unwrap() * 60) % 3600);
    ticks.max().unwrap()
}

/// An amount over time, kept as its changes.
#[derive(Clone, Debug, Default)]
pub struct Load(BTreeMap<Time, i64>);

impl Load {
    pub fn add(&mut self, start: Time, end: Time, amount: i64) {
        if start < end {
            *self.0.entry(start).or_default() += amount;
            *self.0.entry(end).or_default() -= amount;
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = Time> + Clone {
        self.0.keys().copied()
    }

    pub fn at(&self, time: Time) -> i64 {
        self.0.range(..=time).map(|(_, change)| change).sum()
    }

    /// In amount-seconds.
    pub fn total(&self, start: Time, end: Time) -> i64 {
        self.0.range(..end).map(|(time, change)| change * (end - start.max(*time))).sum()
    }
}

#[test]
fn a_series_is_spelled_out() {
    let booking = serde_json::json!({
        "spec": {"requests": [{"name": "a", "resources": {"cpu": "1500m"}}]},
        "allocations": [{
            "request": "a", "count": 2, "repeatAfter": "1h30m*2 1d",
            "start": "1970-01-01T00:00:10Z", "end": "1970-01-01T00:01:10Z",
        }],
    });
    let found: Vec<_> = waves(&booking)
        .unwrap()
        .iter()
        .map(|wave| (wave.start, wave.end, wave.pod["cpu"]))
        .collect();
    assert_eq!(found, [10, 5410, 10810, 97210].map(|start| (start, start + 60, 1500)));
}
