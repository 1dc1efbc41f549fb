//! Objects as the API server has them, which may not be as the types here expect.

use std::{borrow::Cow, fmt::Debug};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use kube::{
    Resource,
    core::object::{HasSpec, HasStatus},
};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    FieldError, Timestamp,
    booked_by::BOOKED_BY_ANNOTATION,
    json::pruned,
    workload_keys::{DERIVED_FROM_ANNOTATION, WORKLOAD_LABEL},
};

/// A custom resource with its spec and status decoded apart, so that a fault in one neither hides
/// the other nor stops a watch. Each error names the field.
#[derive(Clone, Debug)]
pub struct Stored<K: HasSpec + HasStatus> {
    /// Without managed fields or owners, and with only the label and annotations that laycan reads.
    pub metadata: ObjectMeta,
    pub spec: Result<K::Spec, FieldError>,
    /// An error only if there is a booking that cannot be read. The rest can be made again.
    pub status: Result<K::Status, Box<UnreadableStatus<K::Status>>>,
}

/// A status whose booking cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{problem}")]
pub struct UnreadableStatus<S> {
    pub problem: FieldError,
    /// As it is stored.
    pub booking: Value,
    /// The other fields, as far as they can be read.
    pub rest: S,
}

impl<K: HasSpec + HasStatus> Stored<K> {
    /// The resourceVersion, which Kubernetes guarantees to be a number that grows.
    pub fn version(&self) -> u64 {
        version_of(&self.metadata)
    }
}

pub(crate) fn version_of(metadata: &ObjectMeta) -> u64 {
    metadata.resource_version.as_deref().and_then(|text| text.parse().ok()).unwrap_or(0)
}

#[derive(Deserialize)]
struct Parts {
    #[serde(default)]
    metadata: Metadata,
    #[serde(default, deserialize_with = "pruned")]
    spec: Value,
    #[serde(default, deserialize_with = "pruned")]
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    generation: Option<i64>,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    finalizers: Option<Vec<String>>,
    labels: Option<KnownKeys>,
    annotations: Option<KnownKeys>,
}

/// The others can be large, and are passed over without being copied.
#[derive(Deserialize)]
struct KnownKeys {
    #[serde(rename = "laycan.dev/workload")]
    workload: Option<String>,
    #[serde(rename = "laycan.dev/derived-from")]
    derived_from: Option<String>,
    #[serde(rename = "laycan.dev/booked-by")]
    booked_by: Option<String>,
}

pub(super) fn decode<T: DeserializeOwned>(part: &str, value: &Value) -> Result<T, FieldError> {
    // Tracking the path is slow, so it waits for a failure.
    T::deserialize(value).or_else(|_| serde_path_to_error::deserialize(value)).map_err(|error| {
        let path = format!("{part}.{}", error.path());
        FieldError::unreadable(path.trim_end_matches('.'), error.inner())
    })
}

pub(super) fn decode_status<S: DeserializeOwned + Default>(
    status: Value,
) -> Result<S, Box<UnreadableStatus<S>>> {
    S::deserialize(&status).or_else(|_| decode_by_field(status))
}

/// Leaves out each field that cannot be read.
fn decode_by_field<S: DeserializeOwned + Default>(
    status: Value,
) -> Result<S, Box<UnreadableStatus<S>>> {
    let Value::Object(mut fields) = status else { return Ok(S::default()) };
    let mut unreadable = None;
    fields.retain(|name, value| match decode::<S>("status", &json!({name: value})) {
        Ok(_) => true,
        Err(problem) => {
            if name == "booking" {
                unreadable = Some((problem, value.take()));
            }
            false
        }
    });
    // Every field of a status is optional, so those that can be read alone can be read together.
    let rest = S::deserialize(Value::Object(fields)).unwrap_or_default();
    match unreadable {
        Some((problem, booking)) => Err(Box::new(UnreadableStatus { problem, booking, rest })),
        None => Ok(rest),
    }
}

impl<'de, K> Deserialize<'de> for Stored<K>
where
    K: HasSpec<Spec: DeserializeOwned> + HasStatus<Status: DeserializeOwned + Default>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Parts { metadata, spec, status } = Parts::deserialize(deserializer)?;
        Ok(Self {
            metadata: metadata.into(),
            spec: decode("spec", &spec),
            status: decode_status(status),
        })
    }
}

impl From<Metadata> for ObjectMeta {
    fn from(metadata: Metadata) -> Self {
        Self {
            name: metadata.name,
            namespace: metadata.namespace,
            uid: metadata.uid,
            resource_version: metadata.resource_version,
            generation: metadata.generation,
            creation_timestamp: metadata.creation_timestamp.map(|time| Time(time.to_jiff())),
            deletion_timestamp: metadata.deletion_timestamp.map(|time| Time(time.to_jiff())),
            finalizers: metadata.finalizers,
            labels: (metadata.labels.and_then(|labels| labels.workload))
                .map(|uid| [(WORKLOAD_LABEL.into(), uid)].into()),
            annotations: metadata.annotations.map(|all| {
                let kept = [
                    (DERIVED_FROM_ANNOTATION, all.derived_from),
                    (BOOKED_BY_ANNOTATION, all.booked_by),
                ];
                kept.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
            }),
            ..Self::default()
        }
    }
}

impl<K: Resource<DynamicType = ()> + HasSpec + HasStatus> Resource for Stored<K> {
    type DynamicType = ();
    type Scope = K::Scope;

    fn kind((): &()) -> Cow<'_, str> {
        K::kind(&())
    }

    fn group((): &()) -> Cow<'_, str> {
        K::group(&())
    }

    fn version((): &()) -> Cow<'_, str> {
        K::version(&())
    }

    fn plural((): &()) -> Cow<'_, str> {
        K::plural(&())
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
