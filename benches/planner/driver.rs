//! Feeding a planner, and storing what it proposes.

use std::{
    collections::{BTreeMap, HashSet},
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::Taint;
use laycan::{
    api::{Phase, Timestamp},
    engine::{Resources, Seconds, Time},
    model::{Labels, NodeInfo},
    planner::{Input, Outcome, Planner, WatchEvent},
};
use serde_json::{Value, json};

use crate::costly::NodeFault;

pub const T0: Time = 1_799_020_800;

pub fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

pub fn request(queue: &str, start: Time, duration: Seconds, pods: u32, gpus: u32) -> Value {
    let resources = json!({"nvidia.com/gpu": gpus, "cpu": 8 * gpus});
    let request = json!({"name": "workers", "count": pods, "resources": resources, "duration": format!("{duration}s")});
    json!({"queueName": queue, "start": Timestamp(start), "requests": [request]})
}

fn uid(index: usize) -> String {
    format!("00000000-0000-0000-0000-{index:012}")
}

fn allocatable(gpus: i64) -> Resources {
    Resources::from_iter([
        ("nvidia.com/gpu", gpus),
        ("cpu", 96_000),
        ("memory", 1 << 40),
        ("pods", 110),
    ])
}

fn node(index: usize, labels: Labels) -> NodeInfo {
    NodeInfo {
        name: format!("node-{index:04}").into(),
        labels: labels.into(),
        taints: Vec::new(),
        allocatable: allocatable(8),
        is_ready: true,
        usable: true,
    }
}

pub struct Driver {
    planner: Planner,
    now: Time,
    submitted: usize,
    pub writes: usize,
    /// Of all steps so far, as the planner counts it.
    work: u64,
    pub most_in_a_step: u64,
    /// The longest that the planner has been busy with one step or one input.
    pub longest: Duration,
    /// Time stands still once `work` is past this.
    pub most_work: u64,
    version: u64,
}

impl Driver {
    pub fn new() -> Self {
        let mut planner = Planner::default();
        planner.observe(Input::Queue(WatchEvent::Listed(HashSet::new())), T0);
        planner.observe(Input::Reservation(WatchEvent::Listed(HashSet::new())), T0);
        planner.observe(Input::Record(WatchEvent::Listed(HashSet::new())), T0);
        planner.observe(Input::Node(WatchEvent::Listed(HashSet::new())), T0);
        planner.observe(Input::Namespace(WatchEvent::Listed(HashSet::new())), T0);
        planner.observe(Input::OtherPods(Default::default()), T0);
        Self {
            planner,
            now: T0,
            submitted: 0,
            writes: 0,
            work: 0,
            most_in_a_step: 0,
            longest: Duration::ZERO,
            most_work: u64::MAX,
            version: 0,
        }
    }

    pub fn node(&mut self, index: usize, usable: bool) {
        self.labelled_node(index, usable, Labels::new());
    }

    pub fn labelled_node(&mut self, index: usize, usable: bool, labels: Labels) {
        let node = NodeInfo { is_ready: usable, usable, ..node(index, labels) };
        self.observe(Input::Node(WatchEvent::Applied(node)));
    }

    pub fn faulty_node(&mut self, index: usize, labels: Labels, fault: NodeFault) {
        let mut node = node(index, labels);
        match fault {
            NodeFault::Cordon => node.usable = false,
            NodeFault::Taint => node.taints.push(Taint {
                key: "example.com/faulty".into(),
                effect: "NoSchedule".into(),
                ..Taint::default()
            }),
            NodeFault::LostGpu => node.allocatable = allocatable(7),
        }
        self.observe(Input::Node(WatchEvent::Applied(node)));
    }

    pub fn nodes(&mut self, count: usize) {
        (0..count).for_each(|index| self.node(index, true));
    }

    pub fn queue(&mut self, name: &str, spec: Value) {
        // Above any that its statuses have had.
        self.version += 1 << 20;
        let version = self.version.to_string();
        let metadata = json!({"name": name, "uid": name, "resourceVersion": version, "generation": self.version});
        let queue = serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap();
        self.observe(Input::Queue(WatchEvent::Applied(queue)));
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
        self.observe(Input::Reservation(WatchEvent::Deleted(uid(index).into())));
    }

    fn observe(&mut self, input: Input) {
        self.longest = self.longest.max(timed(|| self.planner.observe(input, self.now)));
    }

    pub fn decide(&mut self, inputs: Vec<Input>) {
        inputs.into_iter().for_each(|input| self.observe(input));
        self.pass(0);
    }

    pub fn pass(&mut self, seconds: Seconds) {
        let end = self.now + seconds;
        while let Some(time) = self.planner.next_wakeup().filter(|time| *time <= end)
            && !self.is_cut_off()
        {
            self.now = self.now.max(time);
            let mut writes = Vec::new();
            self.longest = self.longest.max(timed(|| writes = self.planner.step(self.now, 48)));
            self.work += self.planner.last_work();
            self.most_in_a_step = self.most_in_a_step.max(self.planner.last_work());
            for write in writes {
                let version = write.target.version + 1;
                self.observe(Input::Written(write.target, Outcome::Stored { version }));
                self.writes += 1;
            }
        }
        self.now = end;
    }

    pub const fn is_cut_off(&self) -> bool {
        self.work > self.most_work
    }

    pub fn count(&self, phase: Phase) -> usize {
        self.planner.counts(self.now).phases.get(&phase).copied().unwrap_or(0)
    }

    /// Each reason that a Reservation shows, with how many do.
    pub fn reasons(&self) -> BTreeMap<String, usize> {
        let mut reasons = BTreeMap::new();
        for status in (0..self.submitted).filter_map(|it| self.planner.reservation_status(&uid(it)))
        {
            *reasons.entry(status.reason.unwrap_or_else(|| "booked".into())).or_default() += 1;
        }
        reasons
    }

    pub fn gpu_hours_before(&self, end: Time) -> f64 {
        let bookings = (0..self.submitted)
            .filter_map(|index| self.planner.reservation_status(&uid(index))?.booking);
        let seconds = bookings.map(|booking| {
            let gpus: i64 = booking.spec.requests[0].resources["nvidia.com/gpu"].0.parse().unwrap();
            booking
                .allocations
                .iter()
                .map(|wave| gpus * i64::from(wave.count) * (wave.end.0.min(end) - wave.start.0))
                .sum::<i64>()
        });
        seconds.sum::<i64>() as f64 / 3600.0
    }
}
