//! A model of what the API server stores, which shows each revision to the checker as it is made.
//!
//! It keeps the rules that laycan leans on: one counter for all versions, a conflict on a stale
//! version or another UID, no new version for a write that changes nothing, a status that is
//! written apart from the spec, finalizers, pods that are deleted after their grace period, and a
//! Job's template that cannot be edited once it has run.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use bytes::Bytes;
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::{
    promises::{
        Checker, Time,
        stored::{is_deleting, items, text, time},
        timestamp,
    },
    rewrites::Rewrites,
    time::TrueTime,
};

pub const LEASE_NAME: &str = "laycan";
pub const LEASE_NAMESPACE: &str = "laycan-system";
/// The longest from a decision until its write is first sent. A leader that takes longer to put it
/// on the Lease has lost the Lease.
const SENDING_TIME: Time = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub plural: String,
    pub namespace: String,
    /// Empty for a collection.
    pub name: String,
}

impl Key {
    pub fn of(object: &Value) -> Self {
        Self {
            plural: text(&object["kind"]).to_lowercase() + "s",
            namespace: text(&object["metadata"]["namespace"]).into(),
            name: text(&object["metadata"]["name"]).into(),
        }
    }

    pub fn lease() -> Self {
        Self { plural: "leases".into(), namespace: LEASE_NAMESPACE.into(), name: LEASE_NAME.into() }
    }

    /// With the subresource, which may be empty.
    pub fn at(path: &str) -> (Self, &str) {
        let parts: Vec<_> =
            path.split('/').skip(if path.starts_with("/api/") { 3 } else { 4 }).collect();
        let (namespace, parts) = match &parts[..] {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            all => ("", all),
        };
        let part = |index: usize| parts.get(index).copied().unwrap_or_default();
        (
            Self { plural: part(0).into(), namespace: namespace.into(), name: part(1).into() },
            part(2),
        )
    }
}

#[derive(Clone, Default, Hash)]
pub struct Revision {
    pub plural: String,
    pub labels: Value,
    /// As a watch sends it.
    pub event: Bytes,
}

pub struct Store {
    objects: BTreeMap<Key, Arc<Value>>,
    /// The version of each is its place, counting from 1.
    pub log: Vec<Revision>,
    /// By plural.
    watchers: BTreeMap<String, Arc<Notify>>,
    /// When a write to each object's current version was first sent.
    first_sent: BTreeMap<Key, Time>,
    rewrites: Rewrites,
    /// The Events that were sent, which no watch shows.
    pub events: Vec<Value>,
    pub checker: Checker,
    /// The checker knows only the forms that the workload uses.
    pub is_checked: bool,
    /// The first that was found.
    pub violation: Option<String>,
    time: TrueTime,
    /// How far any replica's clock may be from the true time.
    pub skew: Time,
}

type Outcome = Result<Arc<Value>, StatusCode>;

impl Store {
    pub fn new(time: TrueTime, skew: Time) -> Self {
        Self {
            objects: BTreeMap::new(),
            log: Vec::new(),
            watchers: BTreeMap::new(),
            first_sent: BTreeMap::new(),
            rewrites: Rewrites::default(),
            events: Vec::new(),
            checker: Checker::default(),
            is_checked: true,
            violation: None,
            time,
            skew,
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.objects.get(key).map(Arc::as_ref)
    }

    pub fn list(&self, plural: &str) -> impl Iterator<Item = &Value> {
        self.shared(plural).map(Arc::as_ref)
    }

    /// Those that `keep` accepts, as they are now, for a caller that goes on to write.
    pub fn snapshot(&self, plural: &str, keep: impl Fn(&Value) -> bool) -> Vec<Arc<Value>> {
        self.shared(plural).filter(|object| keep(object)).cloned().collect()
    }

    fn shared(&self, plural: &str) -> impl Iterator<Item = &Arc<Value>> {
        let first = Key { plural: plural.into(), ..Key::default() };
        let objects = self.objects.range(first..).take_while(move |(key, _)| key.plural == plural);
        objects.map(|(_, object)| object)
    }

    /// Notified of each revision of that kind.
    pub fn watch(&mut self, plural: &str) -> Arc<Notify> {
        self.watchers.entry(plural.into()).or_default().clone()
    }

    /// As a user: creates the object, or replaces its spec; of a Node, its status.
    pub fn apply(&mut self, object: Value) {
        let key = Key::of(&object);
        let Some(stored) = self.get(&key) else {
            self.create(key, object);
            return;
        };
        let part = if key.plural == "nodes" { "status" } else { "spec" };
        if stored[part] != object[part] {
            self.update(&key, |stored| stored[part] = object[part].clone());
        }
    }

    /// Stores an object of a dump as it is, at the version that it had.
    pub fn restore(&mut self, object: Value) {
        let version: usize = text(&object["metadata"]["resourceVersion"]).parse().unwrap();
        assert!(version > self.log.len(), "objects are restored in the order of their versions");
        self.log.resize(version - 1, Default::default());
        self.commit(Key::of(&object), object, "ADDED");
    }

    pub fn update(&mut self, key: &Key, edit: impl FnOnce(&mut Value)) -> Arc<Value> {
        let old = &self.objects[key];
        let mut new = Value::clone(old);
        edit(&mut new);
        if new == **old {
            return old.clone();
        }
        if (new["spec"] != old["spec"] || is_deleting(&new) != is_deleting(old))
            && let Some(generation) = old["metadata"]["generation"].as_u64()
        {
            new["metadata"]["generation"] = json!(generation + 1);
        }
        let is_finalized = key.plural != "pods"
            && is_deleting(&new)
            && items(&new["metadata"]["finalizers"]).next().is_none();
        self.commit(key.clone(), new, if is_finalized { "DELETED" } else { "MODIFIED" })
    }

    /// One that has finalizers stays until they are removed.
    pub fn request_deletion(&mut self, key: &Key) -> Arc<Value> {
        let metadata = &self.objects[key]["metadata"];
        if items(&metadata["finalizers"]).next().is_none() {
            return self.delete(key).unwrap();
        }
        let since = metadata.get("deletionTimestamp").cloned();
        let since = since.unwrap_or(json!(timestamp(self.time.now())));
        self.update(key, |object| object["metadata"]["deletionTimestamp"] = since)
    }

    /// At once, even if it is a pod.
    pub fn delete(&mut self, key: &Key) -> Option<Arc<Value>> {
        let stored = self.get(key)?.clone();
        Some(self.commit(key.clone(), stored, "DELETED"))
    }

    /// A write has left the operator, and may take long to arrive.
    pub fn note_sent(&mut self, key: &Key, body: &Value) {
        let version = &body["metadata"]["resourceVersion"];
        if self.get(key).is_some_and(|stored| stored["metadata"]["resourceVersion"] == *version) {
            self.first_sent.entry(key.clone()).or_insert(self.time.now());
        }
    }

    /// Answers the operator's request about one object.
    pub fn serve(&mut self, method: &Method, key: Key, subresource: &str, body: Value) -> Outcome {
        if method == Method::POST && key.name.is_empty() {
            return self.post(key, body);
        }
        let stored = self.objects.get(&key).ok_or(StatusCode::NOT_FOUND)?;
        let options = body.get("deleteOptions").unwrap_or(&body);
        let expected = options.get("preconditions").unwrap_or(&options["metadata"]);
        let differs =
            |field| !expected[field].is_null() && expected[field] != stored["metadata"][field];
        if differs("resourceVersion") || differs("uid") {
            return Err(StatusCode::CONFLICT);
        }
        match (method.as_str(), subresource) {
            ("GET", _) => Ok(stored.clone()),
            ("PUT", _) if expected["resourceVersion"].is_null() => {
                Err(StatusCode::UNPROCESSABLE_ENTITY)
            }
            ("PUT", "") => Ok(self.update(&key, |stored| *stored = body)),
            ("PUT", "status") => {
                Ok(self.update(&key, |stored| stored["status"] = body["status"].clone()))
            }
            ("PATCH", "") if body.is_array() => self.apply_json_patch(&key, body),
            ("PATCH", "") => Ok(self.update(&key, |stored| json_patch::merge(stored, &body))),
            ("PATCH", "status") => Ok(self
                .update(&key, |stored| json_patch::merge(&mut stored["status"], &body["status"]))),
            ("POST", "eviction") => self.evict(&key, options),
            ("DELETE", "") if key.plural == "pods" => Ok(self.terminate(&key, options)),
            ("DELETE", "") => Ok(self.request_deletion(&key)),
            _ => Err(StatusCode::METHOD_NOT_ALLOWED),
        }
    }

    /// Lets the checker see what has not been stored in time.
    pub fn tick(&mut self) {
        if let Err(problem) = self.checker.tick(self.clocks(self.time.now())) {
            self.violation.get_or_insert(format!("at {}, {problem}", self.time.instant()));
        }
    }

    fn apply_json_patch(&mut self, key: &Key, patch: Value) -> Outcome {
        let (old, patch) = (&self.objects[key], serde_json::from_value::<json_patch::Patch>(patch));
        let mut new = Value::clone(old);
        json_patch::patch(&mut new, &patch.unwrap()).or(Err(StatusCode::UNPROCESSABLE_ENTITY))?;
        if new["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"] {
            return Err(StatusCode::CONFLICT);
        }
        let has_run = old["spec"]["suspend"] != true || old["status"]["startTime"].is_string();
        if has_run && new["spec"]["template"] != old["spec"]["template"] {
            return Err(StatusCode::UNPROCESSABLE_ENTITY);
        }
        Ok(self.update(key, |stored| *stored = new))
    }

    fn post(&mut self, collection: Key, mut object: Value) -> Outcome {
        let key = Key { name: text(&object["metadata"]["name"]).into(), ..collection };
        if self.get(&key).is_some() {
            return Err(StatusCode::CONFLICT);
        }
        object["metadata"]["namespace"] = json!(key.namespace);
        Ok(self.create(key, object))
    }

    fn create(&mut self, key: Key, mut object: Value) -> Arc<Value> {
        let metadata = &mut object["metadata"];
        // So that the order of UIDs is not that of creation.
        metadata["uid"] = json!(format!("{:x}", (self.log.len() as u32).wrapping_mul(0x9e37_79b9)));
        metadata["generation"] = json!(1);
        metadata["creationTimestamp"] = json!(timestamp(self.time.now()));
        self.commit(key, object, "ADDED")
    }

    fn evict(&mut self, key: &Key, options: &Value) -> Outcome {
        let labels = &self.objects[key]["metadata"]["labels"];
        let refuses = |budget: &Value| {
            let mut selector =
                budget["spec"]["selector"]["matchLabels"].as_object().unwrap().iter();
            budget["status"]["disruptionsAllowed"] == 0
                && selector.all(|(label, value)| labels[label] == *value)
        };
        if self.list("poddisruptionbudgets").any(refuses) {
            return Err(StatusCode::TOO_MANY_REQUESTS);
        }
        self.update(key, |pod| {
            pod["status"]["conditions"] = json!([{"type": "DisruptionTarget", "status": "True"}]);
        });
        Ok(self.terminate(key, options))
    }

    /// A bound pod stays until its kubelet has stopped it. A second deletion can only hasten that.
    pub fn terminate(&mut self, key: &Key, options: &Value) -> Arc<Value> {
        let spec = &self.objects[key]["spec"];
        let grace = options["gracePeriodSeconds"].as_i64();
        let grace = grace.or(spec["terminationGracePeriodSeconds"].as_i64()).unwrap_or(30);
        if spec["nodeName"].is_null() || grace == 0 {
            return self.delete(key).unwrap();
        }
        let deadline = self.time.now() + grace;
        self.update(key, |pod| {
            let metadata = &mut pod["metadata"];
            if metadata.get("deletionTimestamp").is_none_or(|earlier| deadline < time(earlier)) {
                metadata["deletionTimestamp"] = json!(timestamp(deadline));
                metadata["deletionGracePeriodSeconds"] = json!(grace);
            }
        })
    }

    fn clocks(&self, since: Time) -> RangeInclusive<Time> {
        since - self.skew..=self.time.now() + self.skew
    }

    fn commit(&mut self, key: Key, mut object: Value, change: &str) -> Arc<Value> {
        let (version, deleted) = (self.log.len() + 1, change == "DELETED");
        object["metadata"]["resourceVersion"] = json!(version.to_string());
        let event = format!("{{\"type\":\"{change}\",\"object\":{object}}}\n");
        self.time.log(format_args!("stored {}", event.trim_end()));
        let labels = object["metadata"]["labels"].clone();
        self.log.push(Revision { plural: key.plural.clone(), labels, event: event.into() });
        if self.rewrites.are_endless(&key, deleted, self.time.now()) {
            let problem = format!("at {}, {key:?} is written without end", self.time.instant());
            self.violation.get_or_insert(problem);
        }

        let decided = match self.first_sent.remove(&key) {
            Some(sent) => sent - SENDING_TIME,
            None => self.time.now(),
        };
        if self.is_checked
            && let Err(problem) = self.checker.observe(&object, deleted, self.clocks(decided))
        {
            self.violation.get_or_insert(format!("at revision {version}, {problem}"));
        }
        self.watch(&key.plural).notify_waiters();
        let object = Arc::new(object);
        if deleted {
            self.objects.remove(&key);
        } else {
            self.objects.insert(key, object.clone());
        }
        object
    }
}
