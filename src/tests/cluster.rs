//! A planner and a dispatcher, joined as the operator joins them. There is no scheduler.

use std::collections::{BTreeMap, HashSet};

use k8s_openapi::api::core::v1::Node;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    api::{ReservationStatus, Timestamp},
    dispatch::{ActionKind, ActionResult, Dispatcher},
    engine::{Seconds, Time},
    model::{CalendarRequest, Event, NodeInfo, PodInfo, Uid, pod::GATE, workload::WorkloadOrder},
    planner::{Input, Planner, UpcomingUpdate, WatchEvent},
};

pub const GPU: &str = "nvidia.com/gpu";

pub struct Cluster {
    pub now: Time,
    pub planner: Planner,
    pub dispatcher: Dispatcher,
    pub request: CalendarRequest,
    version: u64,
    /// The names of pods, in order.
    pub released: Vec<String>,
    pub evicted: Vec<String>,
    /// Each pod's latest.
    pub events: BTreeMap<String, Event>,
    /// Of the latest cycle.
    pub orders: BTreeMap<Uid, WorkloadOrder>,
}

fn decode<T: DeserializeOwned>(object: Value) -> T {
    serde_json::from_value(object).unwrap()
}

/// The spec of a pod of one container.
pub fn asking_for(gpus: u32) -> Value {
    json!({"containers": [{"name": "app", "resources": {"requests": {GPU: gpus.to_string()}}}]})
}

impl Cluster {
    /// A node `n0` of 8 GPUs under the root `pool`, which has one child, `team`. The namespace `ml`
    /// has the label `team: ml`.
    pub fn new() -> Self {
        let mut cluster = Self {
            now: 1_800_000_000,
            planner: Planner::default(),
            dispatcher: Dispatcher::default(),
            request: CalendarRequest::default(),
            version: 0,
            released: Vec::new(),
            evicted: Vec::new(),
            events: BTreeMap::new(),
            orders: BTreeMap::new(),
        };
        cluster.observe(Input::Queue(WatchEvent::Listed(HashSet::new())));
        cluster.observe(Input::Reservation(WatchEvent::Listed(HashSet::new())));
        cluster.observe(Input::Record(WatchEvent::Listed(HashSet::new())));
        cluster.observe(Input::Node(WatchEvent::Listed(HashSet::new())));
        cluster.observe(Input::Namespace(WatchEvent::Listed(HashSet::new())));
        let node: Node = decode(json!({
            "metadata": {"name": "n0"},
            "status": {
                "allocatable": {GPU: "8", "cpu": "64", "pods": "110"},
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }));
        cluster.observe(Input::Node(WatchEvent::Applied(NodeInfo::from(node))));
        cluster.namespace("ml", json!({"team": "ml"}));
        cluster.queue("pool", json!({"nodeSelector": {}}));
        cluster.team_queue(json!({}));
        cluster.wait(1);
        cluster
    }

    fn observe(&mut self, input: Input) {
        self.planner.observe(input, self.now);
    }

    fn metadata(&mut self, name: &str) -> Value {
        // Past the versions that the planner's own writes have taken.
        self.version += 1000;
        json!({
            "name": name,
            "uid": name,
            "resourceVersion": self.version.to_string(),
            "generation": self.version,
            "creationTimestamp": Timestamp(self.now),
        })
    }

    pub fn namespace(&mut self, name: &str, labels: Value) {
        self.observe(Input::Namespace(WatchEvent::Applied((name.into(), decode(labels)))));
    }

    pub fn queue(&mut self, name: &str, spec: Value) {
        let queue = json!({"metadata": self.metadata(name), "spec": spec});
        self.observe(Input::Queue(WatchEvent::Applied(decode(queue))));
    }

    /// Makes `team` the whole of `pool`, with these further fields.
    pub fn team_queue(&mut self, mut spec: Value) {
        spec["parentName"] = json!("pool");
        spec["capacity"] = json!({GPU: "100%", "cpu": "100%"});
        self.queue("team", spec);
    }

    /// Asks for one pod in `team`, for the namespace `ml`.
    pub fn book(&mut self, name: &str, starts_in: Seconds, duration: &str, resources: Value) {
        let request = json!({"name": "workers", "duration": duration, "resources": resources});
        self.reserve(
            name,
            json!({"start": Timestamp(self.now + starts_in), "requests": [request]}),
        );
    }

    /// A Reservation in `team`, for the namespace `ml`.
    pub fn reserve(&mut self, name: &str, mut spec: Value) {
        let mut metadata = self.metadata(name);
        metadata["namespace"] = json!("ml");
        spec["queueName"] = json!("team");
        let reservation = json!({"metadata": metadata, "spec": spec});
        self.observe(Input::Reservation(WatchEvent::Applied(decode(reservation))));
    }

    /// Shows the planner a Reservation of `team` that is Active, with nonsense for its allocations.
    pub fn store_unreadable_booking(&mut self, name: &str) {
        let mut metadata = self.metadata(name);
        metadata["namespace"] = json!("ml");
        let request = json!({"name": "workers", "duration": "1h", "resources": {GPU: 1}});
        let spec = json!({"queueName": "team", "requests": [request]});
        let booking = json!({"queues": ["pool", "team"], "allocations": "nonsense"});
        let status = json!({"phase": "Active", "booking": booking});
        let reservation = json!({"metadata": metadata, "spec": spec, "status": status});
        self.observe(Input::Reservation(WatchEvent::Applied(decode(reservation))));
    }

    pub fn delete_all_reservations(&mut self) {
        self.observe(Input::Reservation(WatchEvent::Listed(HashSet::new())));
    }

    pub fn status(&self, reservation: &str) -> ReservationStatus {
        self.planner.reservation_status(reservation).unwrap()
    }

    /// `metadata` has what the pod needs besides its name.
    pub fn pod(&mut self, name: &str, mut metadata: Value, spec: Value) {
        metadata.as_object_mut().unwrap().append(self.metadata(name).as_object_mut().unwrap());
        let pod = decode(json!({"metadata": metadata, "spec": spec}));
        self.dispatcher.observe(PodInfo::of(pod).unwrap());
    }

    /// In the namespace `ml`.
    pub fn gated_pod(&mut self, name: &str, labels: Value, mut spec: Value) {
        spec["schedulingGates"] = json!([{"name": GATE}]);
        self.pod(name, json!({"namespace": "ml", "labels": labels}), spec);
    }

    /// Lets the planner decide all that it can, and then runs one cycle on a fresh calendar.
    pub fn run_cycle(&mut self) {
        let other_pods = self.dispatcher.other_pods();
        self.observe(Input::OtherPods(other_pods));
        self.planner.run_to_completion(self.now, |_| {});
        while self.planner.update_upcoming(self.now) == UpcomingUpdate::Unfinished {}
        let calendar = self.planner.calendar(&self.request, self.now);
        let plan = self.dispatcher.run_cycle(&calendar, self.now, usize::MAX);
        for action in plan.actions {
            self.dispatcher.record_result(&action, ActionResult::Done, self.now);
            match action.kind {
                ActionKind::Release { .. } => self.released.push(action.pod.name.to_string()),
                ActionKind::Evict { .. } => self.evicted.push(action.pod.name.to_string()),
            }
        }
        for (pod, event) in plan.events {
            self.events.insert(pod.name.to_string(), event);
        }
        (self.request, self.orders) = (plan.request, plan.workloads.orders);
        self.observe(Input::Usage(Box::new(plan.usage)));
    }

    /// Moves the clock on, and runs the two cycles that a request and its answer take.
    pub fn wait(&mut self, seconds: Seconds) {
        self.now += seconds;
        self.run_cycle();
        self.run_cycle();
    }
}
