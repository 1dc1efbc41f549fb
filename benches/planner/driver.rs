//! Feeding a planner, and storing what it proposes.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use laycan::{
    api::{Phase, Timestamp},
    engine::{Resources, Seconds, Time},
    model::NodeInfo,
    planner::{Input, Outcome, Planner, WatchEvent},
};
use serde_json::{Value, json};

pub const T0: Time = 1_799_020_800;

pub fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// Resident memory.
pub fn mebibytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

pub fn request(queue: &str, start: Time, duration: Seconds, pods: u32, gpus: u32) -> Value {
    let resources = json!({"nvidia.com/gpu": gpus, "cpu": 8 * gpus});
    let request = json!({"name": "workers", "count": pods, "resources": resources, "duration": format!("{duration}s")});
    json!({"queueName": queue, "start": Timestamp(start), "requests": [request]})
}

fn uid(index: usize) -> String {
    format!("00000000-0000-0000-0000-{index:012}")
}

pub struct Driver {
    planner: Planner,
    now: Time,
    submitted: usize,
    pub writes: usize,
}

impl Driver {
    pub fn new() -> Self {
        let mut planner = Planner::default();
        planner.observe(Input::Queue(WatchEvent::Listed(HashSet::new())), T0);
        planner.observe(Input::Reservation(WatchEvent::Listed(HashSet::new())), T0);
        planner.observe(Input::Node(WatchEvent::Listed(HashSet::new())), T0);
        planner.observe(Input::Namespace(WatchEvent::Listed(HashSet::new())), T0);
        planner.observe(Input::OtherPods(Default::default()), T0);
        Self { planner, now: T0, submitted: 0, writes: 0 }
    }

    pub fn node(&mut self, index: usize, usable: bool) {
        let allocatable =
            Resources::from_iter([("nvidia.com/gpu", 8), ("cpu", 96_000), ("pods", 110)]);
        let node = NodeInfo {
            name: format!("node-{index:04}").into(),
            labels: Default::default(),
            taints: Vec::new(),
            allocatable,
            usable,
        };
        self.planner.observe(Input::Node(WatchEvent::Applied(node)), self.now);
    }

    pub fn nodes(&mut self, count: usize) {
        (0..count).for_each(|index| self.node(index, true));
    }

    pub fn queue(&mut self, name: &str, spec: Value) {
        let metadata = json!({"name": name, "uid": name, "resourceVersion": "1", "generation": 1});
        let queue = serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap();
        self.planner.observe(Input::Queue(WatchEvent::Applied(queue)), self.now);
    }

    /// Decoded, but not yet observed.
    pub fn reservation(&mut self, spec: Value) -> Input {
        let metadata = json!({
            "namespace": "research", "name": format!("job-{:07}", self.submitted), "uid": uid(self.submitted),
            "resourceVersion": "1", "generation": 1,
        });
        self.submitted += 1;
        Input::Reservation(WatchEvent::Applied(
            serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap(),
        ))
    }

    pub const fn submitted(&self) -> usize {
        self.submitted
    }

    pub fn delete(&mut self, index: usize) {
        self.planner.observe(Input::Reservation(WatchEvent::Deleted(uid(index).into())), self.now);
    }

    pub fn decide(&mut self, inputs: Vec<Input>) {
        inputs.into_iter().for_each(|input| self.planner.observe(input, self.now));
        self.pass(0);
    }

    pub fn pass(&mut self, seconds: Seconds) {
        let end = self.now + seconds;
        while let Some(time) = self.planner.next_wakeup().filter(|time| *time <= end) {
            self.now = self.now.max(time);
            for write in self.planner.step(self.now, 48) {
                let version = write.target.version + 1;
                self.planner
                    .observe(Input::Written(write.target, Outcome::Stored { version }), self.now);
                self.writes += 1;
            }
        }
        self.now = end;
    }

    pub fn count(&self, phase: Phase) -> usize {
        self.planner.counts(self.now).phases.get(&phase).copied().unwrap_or(0)
    }

    pub fn gpu_hours(&self) -> f64 {
        let bookings = (0..self.submitted)
            .filter_map(|index| self.planner.reservation_status(&uid(index))?.booking);
        let seconds = bookings.map(|booking| {
            let gpus: i64 = booking.spec.requests[0].resources["nvidia.com/gpu"].0.parse().unwrap();
            booking
                .allocations
                .iter()
                .map(|wave| gpus * i64::from(wave.count) * (wave.end.0 - wave.start.0))
                .sum::<i64>()
        });
        seconds.sum::<i64>() as f64 / 3600.0
    }
}
