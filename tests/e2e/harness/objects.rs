//! Making, reading and waiting for objects.

use jiff::{SignedDuration, Timestamp};
use kube::{
    Api,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{Cluster, eventually};

#[derive(Clone, Copy)]
pub struct Kind {
    pub api_version: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

const LAYCAN_API: &str = "laycan.dev/v1alpha1";
pub const QUEUE: Kind = Kind::cluster(LAYCAN_API, "queues");
pub const RESERVATION: Kind = Kind::namespaced(LAYCAN_API, "reservations");
pub const NODE: Kind = Kind::cluster("v1", "nodes");
pub const POD: Kind = Kind::namespaced("v1", "pods");
pub const JOB: Kind = Kind::namespaced("batch/v1", "jobs");
pub const EVENT: Kind = Kind::namespaced("events.k8s.io/v1", "events");
pub const LEASE: Kind = Kind::namespaced("coordination.k8s.io/v1", "leases");

pub const GPU: &str = "nvidia.com/gpu";

impl Kind {
    pub const fn cluster(api_version: &'static str, plural: &'static str) -> Self {
        Self { api_version, plural, namespaced: false }
    }

    pub const fn namespaced(api_version: &'static str, plural: &'static str) -> Self {
        Self { api_version, plural, namespaced: true }
    }
}

pub fn queue(name: &str, spec: Value) -> Value {
    json!({"apiVersion": LAYCAN_API, "kind": "Queue", "metadata": {"name": name}, "spec": spec})
}

/// A root queue of so many GPUs.
pub fn gpu_queue(name: &str, gpus: u32) -> Value {
    queue(name, json!({"capacity": {GPU: gpus}}))
}

pub fn reservation(name: &str, spec: Value) -> Value {
    json!({"apiVersion": LAYCAN_API, "kind": "Reservation", "metadata": {"name": name}, "spec": spec})
}

/// One pod's GPUs for `duration`, from exactly `start`.
pub fn gpu_reservation(
    name: &str,
    queue: &str,
    gpus: u32,
    start: Timestamp,
    duration: &str,
) -> Value {
    let request = json!({"name": "workers", "resources": {GPU: gpus}, "duration": duration});
    reservation(name, json!({"queueName": queue, "start": start, "requests": [request]}))
}

/// A whole second, so many seconds from now.
pub fn in_seconds(seconds: i64) -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second() + seconds).unwrap()
}

/// A start that no test lives to see.
pub fn tomorrow() -> Timestamp {
    in_seconds(0) + SignedDuration::from_hours(24)
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// An object's condition of that type, or null.
pub fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or(&Value::Null)
}

/// Whether it has only the status that the API server gives a new object.
pub fn is_unjudged(object: &Value) -> bool {
    object["status"] == json!({"observedGeneration": -1})
}

/// Whether the status is about the spec as it stands.
pub fn is_current(object: &Value) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"]
}

impl Cluster {
    pub fn api(&self, kind: Kind) -> Api<DynamicObject> {
        self.api_in(kind, &self.namespace)
    }

    pub fn api_in(&self, kind: Kind, namespace: &str) -> Api<DynamicObject> {
        let (group, version) = kind.api_version.split_once('/').unwrap_or(("", kind.api_version));
        let resource = ApiResource {
            group: group.into(),
            version: version.into(),
            api_version: kind.api_version.into(),
            kind: String::new(),
            plural: kind.plural.into(),
        };
        if kind.namespaced {
            Api::namespaced_with(self.client.clone(), namespace, &resource)
        } else {
            Api::all_with(self.client.clone(), &resource)
        }
    }

    /// Quicker than `apply`, which starts kubectl.
    pub async fn create(&self, kind: Kind, object: Value) {
        let object = serde_json::from_value(object).unwrap();
        self.api(kind).create(&Default::default(), &object).await.unwrap();
    }

    pub async fn get(&self, kind: Kind, name: &str) -> Value {
        json!(self.api(kind).get(name).await.unwrap())
    }

    /// In order of name.
    pub async fn list(&self, kind: Kind) -> Vec<Value> {
        let list = self.api(kind).list(&Default::default()).await.unwrap();
        list.items.iter().map(|object| json!(object)).collect()
    }

    /// A JSON merge patch.
    pub async fn patch(&self, kind: Kind, name: &str, patch: Value) {
        let (params, patch) = (PatchParams::default(), Patch::Merge(patch));
        self.api(kind).patch(name, &params, &patch).await.unwrap();
    }

    pub async fn patch_status(&self, kind: Kind, name: &str, status: Value) {
        let (params, patch) = (PatchParams::default(), Patch::Merge(json!({"status": status})));
        self.api(kind).patch_status(name, &params, &patch).await.unwrap();
    }

    pub async fn delete(&self, kind: Kind, name: &str) {
        self.api(kind).delete(name, &Default::default()).await.unwrap();
    }

    /// Waits until the object is as `what` describes and `holds` tests, and gives it.
    pub async fn wait_for(
        &self,
        kind: Kind,
        name: &str,
        what: &str,
        holds: impl Fn(&Value) -> bool,
    ) -> Value {
        eventually(&format!("{}/{name}: {what}", kind.plural), async || {
            let object = json!(self.api(kind).get(name).await.map_err(|error| error.to_string())?);
            if holds(&object) { Ok(object) } else { Err(format!("{:#}", object["status"])) }
        })
        .await
    }

    pub async fn wait_until_gone(&self, kind: Kind, name: &str) {
        eventually(&format!("{}/{name} to go", kind.plural), async || {
            match self.api(kind).get_opt(name).await {
                Ok(None) => Ok(()),
                other => Err(format!("{other:?}")),
            }
        })
        .await;
    }

    /// Waits until a Reservation's current spec has put it in `phase`.
    pub async fn wait_for_phase(&self, name: &str, phase: &str) -> Value {
        let holds = |object: &Value| is_current(object) && object["status"]["phase"] == phase;
        self.wait_for(RESERVATION, name, phase, holds).await
    }

    /// Gives the message.
    pub async fn wait_for_risk(&self, reservation: &str, reason: &str) -> String {
        let has_reason = |it: &Value| condition(it, "AtRisk")["reason"] == reason;
        let found = self.wait_for(RESERVATION, reservation, reason, has_reason).await;
        condition(&found, "AtRisk")["message"].as_str().unwrap().into()
    }

    /// Waits until the current spec has the condition `type_` with `status`.
    pub async fn wait_for_condition(
        &self,
        kind: Kind,
        name: &str,
        type_: &str,
        status: &str,
    ) -> Value {
        let holds =
            |object: &Value| is_current(object) && condition(object, type_)["status"] == status;
        self.wait_for(kind, name, &format!("{type_}={status}"), holds).await
    }

    /// Waits for an Event about the object, which must exist, for which `holds` is true.
    pub async fn wait_for_event(
        &self,
        kind: Kind,
        name: &str,
        holds: impl Fn(&Value) -> bool,
    ) -> Value {
        let uid = self.get(kind, name).await["metadata"]["uid"].take();
        eventually(&format!("an Event about {name}"), async || {
            let mut events = self.list(EVENT).await;
            events.retain(|event| event["regarding"]["uid"] == uid);
            let found = events.iter().find(|event| holds(event));
            found.cloned().ok_or_else(|| format!("{:#}", json!(events)))
        })
        .await
    }

    /// Gives the Event's text.
    pub async fn job_event(&self, job: &str, reason: &str) -> String {
        let event = self.wait_for_event(JOB, job, |event| event["reason"] == reason).await;
        event["note"].as_str().unwrap().to_owned()
    }
}

pub fn time(value: &Value) -> Timestamp {
    serde_json::from_value(value.clone()).unwrap()
}
