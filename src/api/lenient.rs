//! Objects of any kind, decoded so that no one of them can fail the list or the watch that it is in.
//!
//! The API server stores more than k8s-openapi can read, and anyone who may edit an object can put
//! it there: times in any year, and `managedFields` of any depth.

use std::{borrow::Cow, sync::LazyLock};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use regex::Regex;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error},
};
use serde_json::Value;

use super::{FieldError, json};

/// A `K` without its `managedFields`, and with each time that is out of range moved to the nearest
/// that is not. Decoding fails only on text that is not JSON.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Lenient<K> {
    Readable(K),
    #[serde(skip)]
    Unreadable(Unreadable),
}

/// An object that is not what its kind should be.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Unreadable {
    /// Only its name, namespace, UID and version.
    pub metadata: Box<ObjectMeta>,
    pub problem: FieldError,
}

impl<K> Lenient<K> {
    pub fn into_result(self) -> Result<K, Unreadable> {
        match self {
            Self::Readable(object) => Ok(object),
            Self::Unreadable(unreadable) => Err(unreadable),
        }
    }
}

impl<K: DeserializeOwned> Lenient<K> {
    pub fn from_value(mut value: Value) -> Self {
        if let Ok(object) = K::deserialize(&value) {
            return Self::Readable(object);
        }
        clamp_times(&mut value);
        match serde_path_to_error::deserialize(&value) {
            Ok(object) => Self::Readable(object),
            Err(error) => Self::Unreadable(Unreadable {
                metadata: Box::new(identity(&value["metadata"])),
                problem: FieldError::unreadable(&error.path().to_string(), error.inner()),
            }),
        }
    }
}

impl Unreadable {
    /// `namespace/name`, or the name alone if it has no namespace.
    pub fn object(&self) -> String {
        let name = self.metadata.name.as_deref().unwrap_or_default();
        match &self.metadata.namespace {
            Some(namespace) => format!("{namespace}/{name}"),
            None => name.to_owned(),
        }
    }
}

impl From<Unreadable> for kube::Error {
    fn from(unreadable: Unreadable) -> Self {
        let message = format!("{}: {unreadable}", unreadable.object());
        Self::SerdeError(serde_json::Error::custom(message))
    }
}

fn identity(metadata: &Value) -> ObjectMeta {
    let text = |field: &str| metadata[field].as_str().map(str::to_owned);
    ObjectMeta {
        name: text("name"),
        namespace: text("namespace"),
        uid: text("uid"),
        resource_version: text("resourceVersion"),
        ..ObjectMeta::default()
    }
}

fn clamp_times(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Some(nearest) = nearest_in_range(text) {
                *text = nearest.to_string();
            }
        }
        Value::Array(items) => {
            for item in items {
                clamp_times(item);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                // These hold users' text, whatever it looks like.
                if key != "annotations" && key != "data" {
                    clamp_times(field);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// `None` unless `text` is a time that jiff cannot hold. The API server converts times to UTC, which
/// can take them into the year 10000 or -1.
fn nearest_in_range(text: &str) -> Option<jiff::Timestamp> {
    #[expect(clippy::expect_used, reason = "the pattern is a constant, which the tests use")]
    static FAR_TIME: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^(9999|[0-9]{5,}|-[0-9]{4,})-[0-9]{2}-[0-9]{2}T[0-9:.+Z-]+$";
        Regex::new(pattern).expect("a valid pattern")
    });
    if !FAR_TIME.is_match(text) || text.parse::<jiff::Timestamp>().is_ok() {
        None
    } else if text.starts_with('-') {
        Some(jiff::Timestamp::UNIX_EPOCH)
    } else {
        Some(jiff::Timestamp::MAX)
    }
}

impl<'de, K: DeserializeOwned> Deserialize<'de> for Lenient<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        json::pruned(deserializer).map(Self::from_value)
    }
}

impl<K: Resource> Resource for Lenient<K> {
    type DynamicType = K::DynamicType;
    type Scope = K::Scope;

    fn kind(type_: &K::DynamicType) -> Cow<'_, str> {
        K::kind(type_)
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn group(type_: &K::DynamicType) -> Cow<'_, str> {
        K::group(type_)
    }

    fn version(type_: &K::DynamicType) -> Cow<'_, str> {
        K::version(type_)
    }

    fn plural(type_: &K::DynamicType) -> Cow<'_, str> {
        K::plural(type_)
    }

    fn meta(&self) -> &ObjectMeta {
        match self {
            Self::Readable(object) => object.meta(),
            Self::Unreadable(unreadable) => &unreadable.metadata,
        }
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        match self {
            Self::Readable(object) => object.meta_mut(),
            Self::Unreadable(unreadable) => &mut unreadable.metadata,
        }
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Pod;
    use kube::{
        ResourceExt,
        core::{ObjectList, WatchEvent},
    };
    use serde_json::json;

    use super::*;
    use crate::api::{Reservation, Stored};

    #[test]
    fn a_time_out_of_range_becomes_the_nearest_and_text_stays() {
        for (time, nearest) in [
            ("9999-12-31T00:00:00Z", jiff::Timestamp::MAX),
            ("10000-01-01T22:59:59Z", jiff::Timestamp::MAX),
            ("-0001-12-31T23:00:00Z", jiff::Timestamp::UNIX_EPOCH),
        ] {
            let pod = json!({
                "metadata": {"annotations": {"until": time}, "managedFields": [{"time": time}]},
                "status": {"startTime": time, "conditions": [{"lastProbeTime": time}]},
            });
            let pod = Lenient::<Pod>::deserialize(pod).unwrap().into_result().unwrap();
            assert_eq!(pod.annotations()["until"], time);
            assert_eq!(pod.status.unwrap().start_time.unwrap().0, nearest);
        }
    }

    #[test]
    fn no_depth_fails_a_watch() {
        let deep = r#"{"f:a":"#.repeat(9000) + "{}" + &"}".repeat(9000);
        let event = format!(
            r#"{{"type": "ADDED", "object": {{"spec": {{"new": {deep}}}, "status": {{"new": {deep}}},
                "metadata": {{"name": "deep", "managedFields": [{{"fieldsV1": {deep}}}]}}}}}}"#
        );
        let pod: WatchEvent<Lenient<Pod>> = serde_json::from_str(&event).unwrap();
        assert!(matches!(pod, WatchEvent::Added(Lenient::Readable(_))));
        let reservation: WatchEvent<Stored<Reservation>> = serde_json::from_str(&event).unwrap();
        assert!(matches!(reservation, WatchEvent::Added(found) if found.name_any() == "deep"));
    }

    #[test]
    fn an_unreadable_item_is_named_and_the_rest_of_its_list_is_read() {
        let list = json!({"items": [
            {"metadata": {"namespace": "ml", "name": "odd"}, "spec": {"priority": "high"}},
            {"metadata": {"name": "plain"}},
        ]});
        let mut pods = ObjectList::<Lenient<Pod>>::deserialize(list).unwrap().into_iter();
        let odd = pods.next().unwrap().into_result().unwrap_err();
        assert_eq!(odd.object(), "ml/odd");
        assert!(odd.to_string().starts_with("spec.priority cannot be read"), "{odd}");
        assert_eq!(pods.next().unwrap().into_result().unwrap().name_any(), "plain");
    }
}
