//! Objects as JSON, a planner that is told of them, and a clock.

use std::collections::{BTreeMap, HashSet};

use k8s_openapi::api::core::v1::Taint;
use serde_json::{Value, json};

use crate::{
    api::{Timestamp, UsageRecord},
    engine::{HOUR, Name, Resources, Seconds, Time},
    model::{NodeInfo, PodInfo},
    planner::{
        ApplicationReport, Input, Kind, Outcome, Planner, RecordWrite, WatchEvent, Write,
        WriteBody,
        state::{Booking, Decoded},
    },
};

/// Monday 2027-01-04, 00:00 UTC.
pub const T0: Time = 1_799_020_800;

/// So many hours after [`T0`], as a status prints it.
pub fn hour(hours: i64) -> String {
    Timestamp(T0 + hours * HOUR).to_string()
}

/// One request, for `count` pods of one GPU.
pub fn gpus(count: u32, duration: &str) -> String {
    format!("requests: [{{name: w, count: {count}, resources: {{gpu: 1}}, duration: {duration}}}]")
}

/// All 8 GPUs from 02:00 each day, for a Spark application.
pub fn linked_series(duration: &str) -> String {
    let series = "recurrence: {schedule: '0 2 * * *'}, application: {spark: {name: etl}}";
    format!("{series}, {}", gpus(8, duration))
}

/// On each of `nodes`, one pod for each of `requests`, with an owner of this kind.
pub fn other_pods(owner: &str, nodes: &[&str], requests: &[&str]) -> Input {
    let mut pods = Vec::new();
    for node in nodes {
        for requests in requests {
            let owner = json!({"apiVersion": "apps/v1", "kind": owner, "name": "x", "uid": "x"});
            let container = json!({"name": "app", "resources": {"requests": flow(requests)}});
            let pod = json!({
                "metadata": {"namespace": "kube-system", "ownerReferences": [owner]},
                "spec": {"nodeName": node, "containers": [container]},
            });
            pods.extend(PodInfo::of(serde_json::from_value(pod).unwrap()));
        }
    }
    Input::OtherPods(pods.iter().collect())
}

fn flow(fields: &str) -> Value {
    serde_saphyr::from_str(&format!("{{{fields}}}")).unwrap()
}

#[derive(Default)]
pub struct World {
    pub planner: Planner,
    pub now: Time,
    /// By kind and name. A Reservation's name may begin with a namespace and a slash.
    pub objects: BTreeMap<(Kind, String), Value>,
    nodes: BTreeMap<String, NodeInfo>,
    pub records: BTreeMap<Name, UsageRecord>,
    version: u64,
    /// Of Reservations.
    pub writes: usize,
    /// The reasons of the Events sent, by object.
    pub events: Vec<(String, String)>,
}

impl World {
    /// With a root `pool` of this spec.
    pub fn new(pool: &str) -> Self {
        let mut world = Self { now: T0, ..Self::default() };
        world.planner = world.rebuilt();
        world.queue("pool", pool);
        world
    }

    /// With a root `pool` that follows `count` nodes of 8 GPUs, named `n0` and so on.
    pub fn with_nodes(count: usize, more: &str) -> Self {
        let mut world = Self::new(&format!("nodeSelector: {{}}, {more}"));
        (0..count).for_each(|index| world.put_node(&format!("n{index}"), 8, &[]));
        world.pass(1);
        world.now = T0;
        world.restart();
        world
    }

    /// A planner that knows only what is stored.
    pub fn rebuilt(&self) -> Planner {
        let mut planner = Planner::default();
        let mut observe = |input| planner.observe(input, self.now);
        observe(Input::Queue(WatchEvent::Listed(HashSet::new())));
        observe(Input::Reservation(WatchEvent::Listed(HashSet::new())));
        observe(Input::Node(WatchEvent::Listed(HashSet::new())));
        observe(Input::Namespace(WatchEvent::Listed(HashSet::new())));
        observe(Input::OtherPods(Default::default()));
        for name in ["default", "a", "b"] {
            let labels = BTreeMap::from([("team".into(), name.into())]);
            observe(Input::Namespace(WatchEvent::Applied((name.into(), labels))));
        }
        self.nodes
            .values()
            .for_each(|node| observe(Input::Node(WatchEvent::Applied(node.clone()))));
        self.objects.iter().rev().for_each(|((kind, _), object)| observe(applied(*kind, object)));
        self.listed_records().into_iter().for_each(observe);
        planner
    }

    fn listed_records(&self) -> Vec<Input> {
        let applied =
            self.records.values().map(|record| WatchEvent::Applied(record.clone()).into());
        applied
            .chain([Input::Record(WatchEvent::Listed(self.records.keys().cloned().collect()))])
            .collect()
    }

    /// Stores and merges records until the planner asks for no more.
    pub fn write_records(&mut self) {
        loop {
            let writes = self.planner.record_writes(self.now);
            if writes.is_empty() {
                return;
            }
            for write in writes {
                let change = match write {
                    RecordWrite::Create(record) => {
                        let name = record.metadata.name.as_deref().unwrap().into();
                        assert!(self.records.insert(name, UsageRecord::clone(&record)).is_none());
                        WatchEvent::Applied(*record)
                    }
                    RecordWrite::Delete(name) => {
                        self.records.remove(&name).unwrap();
                        WatchEvent::Deleted(name)
                    }
                };
                self.observe(change.into());
            }
        }
    }

    pub fn restart(&mut self) {
        self.planner = self.rebuilt();
        self.pass(0);
    }

    pub fn observe(&mut self, input: Input) {
        self.planner.observe(input, self.now);
    }

    /// Creates or edits, and lets nothing be decided yet.
    pub fn put(&mut self, kind: Kind, key: &str, spec: Value) {
        let (namespace, name) = key.split_once('/').unwrap_or(("default", key));
        self.version += 1;
        let created = Timestamp(self.version as i64);
        let metadata = json!({
            "namespace": namespace, "name": name, "uid": format!("uid-{}", self.version),
            "generation": 0, "creationTimestamp": created,
        });
        let object =
            self.objects.entry((kind, key.into())).or_insert(json!({"metadata": metadata}));
        object["metadata"]["generation"] =
            (object["metadata"]["generation"].as_i64().unwrap() + 1).into();
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        object["spec"] = spec;
        let input = applied(kind, object);
        self.observe(input);
    }

    pub fn queue(&mut self, name: &str, spec: &str) {
        self.put(Kind::Queue, name, flow(spec));
        self.pass(0);
    }

    /// In `pool`, unless the spec names a queue.
    pub fn submit(&mut self, name: &str, spec: &str) {
        let mut spec = flow(spec);
        spec.as_object_mut().unwrap().entry("queueName").or_insert("pool".into());
        self.put(Kind::Reservation, name, spec);
    }

    /// Submits, and gives the answer as [`World::state`] does.
    pub fn book(&mut self, name: &str, spec: &str) -> String {
        self.submit(name, spec);
        self.pass(0);
        self.state(name)
    }

    pub fn book_at(&mut self, name: &str, start: i64, spec: &str) -> String {
        self.book(name, &format!("start: {}, {spec}", hour(start)))
    }

    pub fn remove(&mut self, kind: Kind, name: &str) {
        let Some(object) = self.objects.remove(&(kind, name.into())) else {
            return;
        };
        let uid = object["metadata"]["uid"].as_str().unwrap().into();
        self.observe(match kind {
            Kind::Queue => Input::Queue(WatchEvent::Deleted(uid)),
            Kind::Reservation => Input::Reservation(WatchEvent::Deleted(uid)),
        });
    }

    pub fn delete(&mut self, name: &str) {
        self.remove(Kind::Reservation, name);
        self.pass(0);
    }

    /// Reports the end of what the Reservation links to, and lets nothing be decided yet.
    pub fn end_application(&mut self, name: &str) {
        self.report_end(name, |_| {});
    }

    pub fn report_end(&mut self, name: &str, edit: impl FnOnce(&mut ApplicationReport)) {
        let object = self.object(name);
        let mut report = ApplicationReport::new(
            serde_json::from_value(object["spec"]["application"].clone()).unwrap(),
            serde_json::from_value(json!({"id": "a", "ended": true})).unwrap(),
        );
        edit(&mut report);
        let uid = object["metadata"]["uid"].as_str().unwrap().into();
        self.observe(Input::Application(uid, Box::new(report)));
    }

    /// With no GPUs, the node is gone.
    pub fn put_node(&mut self, name: &str, gpus: i64, labels: &[(&str, &str)]) {
        let node = NodeInfo {
            name: name.into(),
            labels: BTreeMap::from_iter(labels.iter().map(|(k, v)| ((*k).into(), (*v).into())))
                .into(),
            allocatable: Resources::from_iter([("gpu", gpus), ("cpu", 64_000), ("pods", 16)]),
            taints: Vec::new(),
            is_ready: gpus > 0,
            usable: gpus > 0,
        };
        self.nodes.insert(name.into(), node.clone());
        self.observe(Input::Node(WatchEvent::Applied(node)));
    }

    pub fn cordon(&mut self, name: &str) {
        let node = self.nodes.get_mut(name).unwrap();
        node.usable = false;
        let input = Input::Node(WatchEvent::Applied(node.clone()));
        self.observe(input);
    }

    pub fn taint(&mut self, name: &str) {
        let node = self.nodes.get_mut(name).unwrap();
        node.taints.push(Taint {
            key: "faulty".into(),
            effect: "NoSchedule".into(),
            ..Taint::default()
        });
        let input = Input::Node(WatchEvent::Applied(node.clone()));
        self.observe(input);
    }

    pub fn node(&mut self, name: &str, gpus: i64) {
        self.put_node(name, gpus, &[]);
        self.pass(1);
    }

    /// Does all that the planner asks, when it asks, for so long.
    pub fn pass(&mut self, seconds: Seconds) {
        let end = self.now + seconds;
        for _ in 0..1_000_000 {
            match self.planner.next_wakeup().filter(|time| *time <= end) {
                Some(time) => self.now = self.now.max(time),
                None => return self.now = end,
            }
            for write in self.planner.step(self.now, 64) {
                self.store(write, true);
            }
        }
        panic!("the planner never comes to rest");
    }

    pub fn pass_until(&mut self, hours: i64, seconds: Seconds) {
        self.pass(T0 + hours * HOUR + seconds - self.now);
    }

    /// Stores `write` if its version still holds. The planner hears by the reply or by the watch.
    pub fn store(&mut self, write: Write, by_reply: bool) {
        let Write { target, body, events, .. } = write;
        let reservation = self.planner.term.store.reservations().get(&target.uid);
        let pending =
            reservation.filter(|own| own.unreadable.is_none()).and_then(|own| own.pending.as_ref());
        let proposed = pending.map(|pending| {
            (
                pending.status.clone(),
                pending.charged.as_ref().map(|own| Booking::clone(&own.booking)),
            )
        });
        let found = self.objects.iter_mut().find(|(_, object)| {
            let metadata = &object["metadata"];
            metadata["uid"] == *target.uid
                && metadata["resourceVersion"].as_str() == Some(&target.version.to_string())
        });
        let Some(((kind, key), object)) = found else {
            return;
        };
        let (kind, key) = (*kind, key.clone());
        object["status"] = match body {
            WriteBody::QueueStatus(status) => json!(status),
            WriteBody::ReservationStatus(status) => json!(status),
            WriteBody::ReservationConditions(patch) => {
                let mut status = object["status"].take();
                json_patch::merge(&mut status, &json!(patch));
                status
            }
            WriteBody::Delete => return self.remove(kind, &key),
        };
        if let Some(proposed) = proposed {
            let stored = serde_json::from_value(object.clone()).unwrap();
            let read = Decoded::of(&stored, self.now);
            assert!(read.unreadable.is_none(), "{object}");
            assert_eq!(
                (read.status, read.booking),
                proposed,
                "what is written must read back equal"
            );
        }
        self.version += 1;
        self.writes += usize::from(kind == Kind::Reservation);
        self.events.extend(events.into_iter().map(|event| (key.clone(), event.reason.to_string())));
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        let input = match by_reply {
            true => Input::Written(target, Outcome::Stored { version: self.version }),
            false => applied(kind, object),
        };
        self.observe(input);
    }

    /// Changes a Reservation's stored status, as another leader or an admin might.
    pub fn edit_status(&mut self, name: &str, edit: impl FnOnce(&mut Value)) {
        self.version += 1;
        let object = self.objects.get_mut(&(Kind::Reservation, name.into())).unwrap();
        edit(&mut object["status"]);
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        let input = applied(Kind::Reservation, object);
        self.observe(input);
    }

    /// The same process leads again, and lists what is stored.
    pub fn begin_term(&mut self) {
        self.planner.begin_term();
        for ((kind, _), object) in &self.objects {
            self.planner.observe(applied(*kind, object), self.now);
        }
        let uids =
            || self.objects.values().map(|own| own["metadata"]["uid"].as_str().unwrap().into());
        self.planner.observe(Input::Queue(WatchEvent::Listed(uids().collect())), self.now);
        self.planner.observe(Input::Reservation(WatchEvent::Listed(uids().collect())), self.now);
        for input in self.listed_records() {
            self.observe(input);
        }
        self.pass(0);
    }

    pub fn object(&self, name: &str) -> &Value {
        &self.objects[&(Kind::Reservation, name.into())]
    }

    pub fn status(&self, name: &str) -> &Value {
        let find = |kind| self.objects.get(&(kind, name.into()));
        find(Kind::Reservation)
            .or(find(Kind::Queue))
            .map_or(&Value::Null, |object| &object["status"])
    }

    pub fn condition(&self, name: &str, type_: &str) -> &Value {
        let mut conditions = self.status(name)["conditions"].as_array().expect(name).iter();
        conditions.find(|condition| condition["type"] == type_).expect(type_)
    }

    pub fn message(&self, name: &str) -> &str {
        self.condition(name, "Ready")["message"].as_str().unwrap()
    }

    /// The phase, and after a slash whatever needs attention: `Admitted`, `Waitlisted/Overcommit`.
    pub fn state(&self, name: &str) -> String {
        let words = ["phase", "reason"].map(|field| self.status(name)[field].as_str());
        words.into_iter().flatten().collect::<Vec<_>>().join("/")
    }

    /// Its start and end, in whole hours after [`T0`].
    pub fn hours(&self, name: &str) -> (i64, i64) {
        let time = |field: &str| {
            self.status(name)[field].as_str().expect(field).parse::<Timestamp>().unwrap().0
        };
        ((time("start") - T0) / HOUR, (time("end") - T0) / HOUR)
    }

    pub fn allocations(&self, name: &str) -> &[Value] {
        self.status(name)["booking"]["allocations"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn heard(&self, name: &str) -> Vec<&str> {
        self.events
            .iter()
            .filter(|(about, _)| about == name)
            .map(|(_, reason)| reason.as_str())
            .collect()
    }
}

fn applied(kind: Kind, object: &Value) -> Input {
    let object = object.clone();
    match kind {
        Kind::Queue => Input::Queue(WatchEvent::Applied(serde_json::from_value(object).unwrap())),
        Kind::Reservation => {
            Input::Reservation(WatchEvent::Applied(serde_json::from_value(object).unwrap()))
        }
    }
}
