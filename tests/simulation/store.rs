//! A model of what the API server stores, which shows each revision to the checker as it is made.
//!
//! It keeps the rules that the write protocol leans on: one counter for all versions, a conflict on
//! a stale version or another UID, no new version for a write that changes nothing, and a status
//! that is written apart from the spec.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::{
    promises::{Checker, Time, timestamp},
    world::Timeline,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub plural: String,
    pub namespace: String,
    /// Empty for a collection.
    pub name: String,
}

impl Key {
    pub fn of(object: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            plural: text(&object["kind"]).to_lowercase() + "s",
            namespace: text(&object["metadata"]["namespace"]),
            name: text(&object["metadata"]["name"]),
        }
    }

    pub fn at(path: &str) -> Self {
        let parts: Vec<_> =
            path.split('/').skip(if path.starts_with("/api/") { 3 } else { 4 }).collect();
        let (namespace, parts) = match &parts[..] {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            all => ("", all),
        };
        Self {
            plural: parts[0].into(),
            namespace: namespace.into(),
            name: parts.get(1).copied().unwrap_or_default().into(),
        }
    }
}

pub struct Store {
    objects: BTreeMap<Key, Value>,
    /// Each revision's plural and watch event. Its version is its place, counting from 1.
    pub log: Vec<(String, Bytes)>,
    pub written: Arc<Notify>,
    pub checker: Checker,
    pub violation: Option<String>,
    timeline: Timeline,
    /// How far any replica's clock may be from the true time.
    skew: Time,
}

type Outcome = Result<Value, StatusCode>;

impl Store {
    pub fn new(timeline: Timeline, skew: Time) -> Self {
        Self {
            objects: BTreeMap::new(),
            log: Vec::new(),
            written: Arc::default(),
            checker: Checker::default(),
            violation: None,
            timeline,
            skew,
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.objects.get(key)
    }

    pub fn list(&self, plural: &str) -> Vec<Value> {
        let objects = self.objects.iter().filter(|(key, _)| key.plural == plural);
        objects.map(|(_, object)| object.clone()).collect()
    }

    /// As a user: creates the object, or replaces its spec; of a Node, its status.
    pub fn apply(&mut self, object: Value) {
        let key = Key::of(&object);
        let Some(mut stored) = self.get(&key).cloned() else {
            self.create(key, object);
            return;
        };
        let part = if key.plural == "nodes" { "status" } else { "spec" };
        if stored[part] != object[part] {
            stored[part] = object[part].clone();
            stored["metadata"]["generation"] =
                json!(stored["metadata"]["generation"].as_u64().unwrap() + 1);
            self.commit(key, stored, "MODIFIED");
        }
    }

    pub fn delete(&mut self, key: &Key) {
        if let Some(stored) = self.get(key).cloned() {
            self.commit(key.clone(), stored, "DELETED");
        }
    }

    /// As the operator.
    pub fn serve(&mut self, method: &Method, key: Key, mut body: Value) -> Outcome {
        if method == Method::POST {
            let key = Key::of(
                &json!({"kind": body["kind"], "metadata": {"namespace": key.namespace, "name": body["metadata"]["name"]}}),
            );
            body["metadata"]["namespace"] = json!(key.namespace);
            return match self.get(&key) {
                Some(_) => Err(StatusCode::CONFLICT),
                None => Ok(self.create(key, body)),
            };
        }
        let stored = self.get(&key).ok_or(StatusCode::NOT_FOUND)?;
        let expected = &body[if method == Method::DELETE { "preconditions" } else { "metadata" }];
        let differs =
            |field| expected.get(field).is_some_and(|value| *value != stored["metadata"][field]);
        if differs("resourceVersion") || (differs("uid") && method != Method::PATCH) {
            return Err(StatusCode::CONFLICT);
        }
        let mut new = stored.clone();
        match *method {
            Method::GET => {}
            Method::DELETE => return Ok(self.commit(key, new, "DELETED")),
            Method::PUT if expected["resourceVersion"].is_null() => {
                return Err(StatusCode::UNPROCESSABLE_ENTITY);
            }
            Method::PUT if key.plural == "leases" => new = body,
            Method::PUT => new["status"] = body["status"].take(),
            Method::PATCH => {
                for (field, value) in body["status"].as_object().unwrap() {
                    new["status"][field] = value.clone();
                }
            }
            _ => return Err(StatusCode::METHOD_NOT_ALLOWED),
        }
        Ok(if new == *stored { new } else { self.commit(key, new, "MODIFIED") })
    }

    fn create(&mut self, key: Key, mut object: Value) -> Value {
        let metadata = &mut object["metadata"];
        // So that the order of UIDs is not that of creation.
        metadata["uid"] = json!(format!("{:x}", (self.log.len() as u32).wrapping_mul(0x9e37_79b9)));
        metadata["generation"] = json!(1);
        metadata["creationTimestamp"] = json!(timestamp(self.timeline.now()));
        self.commit(key, object, "ADDED")
    }

    fn commit(&mut self, key: Key, mut object: Value, change: &str) -> Value {
        let version = self.log.len() + 1;
        object["metadata"]["resourceVersion"] = json!(version.to_string());
        let event = format!("{{\"type\":\"{change}\",\"object\":{object}}}\n");
        self.timeline.note(format_args!("stored {}", event.trim_end()));
        self.log.push((key.plural.clone(), event.into()));
        let (now, deleted) = (self.timeline.now(), change == "DELETED");
        if let Err(problem) =
            self.checker.observe(&object, deleted, now - self.skew..=now + self.skew)
        {
            self.violation.get_or_insert(format!("at revision {version}, {problem}"));
        }
        match deleted {
            true => self.objects.remove(&key),
            false => self.objects.insert(key, object.clone()),
        };
        self.written.notify_waiters();
        object
    }
}
