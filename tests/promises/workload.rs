//! Two small pools, and users who ask for far more than they hold, in every shape.
//!
//! Times are minutes rather than days, so that bookings start, end and roll over during a run.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::stored::{Time, seconds, text, time, timestamp};

pub const GPU: &str = "nvidia.com/gpu";
pub const NAMESPACES: [&str; 2] = ["red", "blue"];
pub const NODES: [&str; 3] = ["n1", "n2", "n3"];
/// On a pod: when its program exits.
pub const EXITS_AT: &str = "example.com/exits-at";
/// On a Job: its user has suspended it. On a pod: its Job has deleted it. So laycan did not.
pub const STOPPED_BY_OWNER: &str = "example.com/stopped-by-owner";
const HORIZON: Time = 20 * 60;

pub fn queue(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "laycan.dev/v1alpha1", "kind": "Queue", "metadata": {"name": name}, "spec": spec})
}

pub fn reservation(namespace: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"namespace": namespace, "name": name});
    json!({"apiVersion": "laycan.dev/v1alpha1", "kind": "Reservation", "metadata": metadata, "spec": spec})
}

pub fn node(name: &str, ready: bool) -> Value {
    let resources = json!({GPU: "4", "cpu": "16", "pods": "110"});
    let ready = json!({"type": "Ready", "status": if ready { "True" } else { "False" }});
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {"pool": "rack", "kubernetes.io/hostname": name}},
        "status": {"capacity": resources, "allocatable": resources, "conditions": [ready]},
    })
}

/// Parents come before their children.
pub fn queues(now: Time) -> Vec<Value> {
    let horizon = format!("{HORIZON}s");
    let window =
        json!({"start": timestamp(now + 360), "end": timestamp(now + 480), "capacity": {GPU: 8}});
    let share = |share: &str| json!({GPU: share, "cpu": share});
    vec![
        queue(
            "pool",
            json!({"capacity": {GPU: 16, "cpu": 48}, "horizon": horizon, "maxPriority": 2, "capacityWindows": [window]}),
        ),
        queue("ml", json!({"parentName": "pool", "capacity": share("2w")})),
        queue(
            "batch",
            json!({"parentName": "pool", "capacity": share("25%"), "bookUpTo": "Maximum"}),
        ),
        queue(
            "lab",
            json!({
                "parentName": "pool", "capacity": share("1w"), "maxCapacity": {GPU: "75%"}, "bookUpTo": "Maximum",
                "sharing": {"window": "5m", "average": "40%", "peak": "75%"},
            }),
        ),
        rack(),
    ]
}

/// The root that follows [`NODES`], which have 4 GPUs each.
pub fn rack() -> Value {
    let spec = json!({
        "nodeSelector": {"matchLabels": {"pool": "rack"}}, "placement": "Nodes",
        "horizon": format!("{HORIZON}s"), "leadTime": "20s",
    });
    queue("rack", spec)
}

/// Reservations for every GPU of `pool` and of the nodes, for nearly the whole horizon. They fit
/// only if no charge has been left behind.
pub fn everything(now: Time, pool: &Value) -> Vec<Value> {
    let spec = &pool["spec"];
    let window = &spec["capacityWindows"][0];
    let (from, until) = (now + 30, now + HORIZON - 60);
    let [opens, closes] =
        [&window["start"], &window["end"]].map(|edge| time(edge).clamp(from, until));
    let parts = [
        ("batch", from, opens, &spec["capacity"][GPU], 1),
        ("batch", opens, closes, &window["capacity"][GPU], 1),
        ("batch", closes, until, &spec["capacity"][GPU], 1),
        ("rack", from, until, &json!(4), NODES.len()),
    ];
    let parts = parts.into_iter().filter(|(_, start, end, ..)| start < end);
    let booking = |(index, (queue, start, end, gpus, count))| {
        let request = json!({"name": "all", "resources": {GPU: gpus}, "count": count, "duration": format!("{}s", end - start)});
        reservation(
            "red",
            &format!("all-{index}"),
            json!({"queueName": queue, "start": timestamp(start), "requests": [request]}),
        )
    };
    parts.enumerate().map(booking).collect()
}

pub enum Action {
    /// Create it, or replace its spec.
    Apply(Value),
    /// Delete the one of its name, if there is one, and create it.
    Recreate(Value),
    Delete(Value),
}

/// Deletes a Reservation. The checker blames the operator for the early end of one with a time to
/// live, so that goes first.
pub fn withdraw(stored: &Value) -> [Action; 2] {
    let (metadata, mut spec) = (&stored["metadata"], stored["spec"].clone());
    spec.as_object_mut().unwrap().remove("ttlSecondsAfterFinished");
    let object = reservation(text(&metadata["namespace"]), text(&metadata["name"]), spec);
    [Action::Apply(object.clone()), Action::Delete(object)]
}

/// What the users tend to ask for. The chances are out of a hundred.
#[derive(Clone, Copy, Debug)]
pub struct Mix {
    pub queues: &'static [&'static str],
    /// A one-off starts within this many minutes.
    pub minutes_ahead: Time,
    pub series: u8,
    pub application: u8,
    pub idle_timeout: u8,
    /// Of the one-offs that have no exact start.
    pub start_early: u8,
}

impl Default for Mix {
    fn default() -> Self {
        Self {
            queues: &["ml", "batch", "batch", "lab", "rack", "rack"],
            minutes_ahead: 6,
            series: 20,
            application: 0,
            idle_timeout: 0,
            start_early: 50,
        }
    }
}

/// A few names, used again and again.
pub struct Workload {
    pub mix: Mix,
    rng: Rng,
    names: usize,
    specs: BTreeMap<usize, Value>,
}

impl Workload {
    pub fn new(seed: u64, names: usize) -> Self {
        Self { mix: Mix::default(), rng: Rng::with_seed(seed), names, specs: BTreeMap::new() }
    }

    pub fn next(&mut self, now: Time) -> Action {
        let slot = self.rng.usize(..self.names);
        let object = |spec| reservation(NAMESPACES[slot % 2], &format!("r{slot}"), spec);
        // These are left for the operator to delete, so that the checker knows who did.
        let expires = slot % 7 == 6;
        let (mut spec, action): (_, fn(Value) -> Action) =
            match (self.specs.remove(&slot), self.rng.u8(..10)) {
                (Some(spec), 0..2) if !expires => return Action::Delete(object(spec)),
                (Some(_), 2..6) if !expires => (self.spec(now), Action::Recreate),
                (Some(spec), 2..) => (self.edit(spec, now), Action::Apply),
                _ => (self.spec(now), Action::Apply),
            };
        if expires {
            spec["ttlSecondsAfterFinished"] = json!(5);
        }
        self.specs.insert(slot, spec.clone());
        action(object(spec))
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn request(&mut self, index: usize, longest: Time) -> Value {
        let mut request = json!({
            "name": format!("part{index}"),
            "resources": {GPU: self.pick(&[1, 2, 2, 3, 4])},
            "count": self.pick(&[1, 1, 2, 2, 4]),
            "duration": format!("{}s", self.rng.i64(10..=longest)),
        });
        if self.rng.bool() {
            request["resources"]["cpu"] = json!(self.pick(&["500m", "2", "7"]));
        }
        if self.rng.u8(..4) == 0 {
            request["gangSize"] = json!(1);
        }
        request
    }

    fn spec(&mut self, now: Time) -> Value {
        let mut spec = json!({"queueName": self.pick(self.mix.queues)});
        let parts = self.pick(&[1, 1, 1, 2, 3]);
        // On a grid, so that many want the same time.
        let soon = (now / 60 + self.rng.i64(0..self.mix.minutes_ahead)) * 60;
        let mut longest = 300;
        if self.chance(self.mix.series) {
            let (minutes, shortest_gap): (Vec<_>, Time) = match self.rng.u8(..4) {
                0 => ((0..60).step_by(5).collect(), 300),
                1 => (vec![2, 6, 9, 20, 24, 27, 40, 44, 47], 180),
                2 => ((1..60).step_by(4).collect(), 240),
                _ => ((0..60).step_by(2).collect(), 120),
            };
            let minutes: Vec<_> = minutes.iter().map(u8::to_string).collect();
            spec["recurrence"] = json!({
                "schedule": format!("{} * * * *", minutes.join(",")),
                "onConflict": self.pick(&["Refuse", "Skip"]),
            });
            longest = (shortest_gap - 10) / parts as Time;
        } else {
            match self.rng.u8(..8) {
                0..5 => spec["start"] = json!(timestamp(soon)),
                5..7 => {
                    spec["earliestStart"] = json!(timestamp(soon));
                    spec["deadline"] = json!(timestamp(soon + self.rng.i64(300..900)));
                    spec["timePreference"] = json!(self.pick(&["Earliest", "Latest"]));
                }
                _ => {}
            }
            let wants_earliest = spec["start"].is_null() && spec["timePreference"] != "Latest";
            if wants_earliest && self.chance(self.mix.start_early) {
                spec["startEarly"] = json!(true);
            }
        }
        if self.chance(self.mix.application) {
            spec["application"] = json!({"spark": {"name": format!("app-{}", self.rng.u16(..))}});
        }
        if self.chance(self.mix.idle_timeout) {
            spec["idleTimeout"] = json!("30s");
        }
        spec["requests"] = (0..parts).map(|index| self.request(index, longest)).collect();
        if parts > 1 {
            spec["requestPolicy"] =
                json!(self.pick(&["Together", "Independent", "Any", "Ordered", "OrderedNoGap"]));
        }
        spec
    }

    fn edit(&mut self, mut spec: Value, now: Time) -> Value {
        let request = &mut spec["requests"][0];
        match self.rng.u8(..6) {
            0 | 1 => {
                let duration = seconds(text(&request["duration"])) + self.rng.i64(-60..120);
                request["duration"] = json!(format!("{}s", duration.clamp(5, 400)));
            }
            2 => request["count"] = json!(self.rng.u8(1..=4)),
            3 => request["resources"][GPU] = json!(self.rng.u8(1..=4)),
            4 => spec["priority"] = json!(self.rng.u8(..4)),
            _ => return self.spec(now),
        }
        spec
    }
}
