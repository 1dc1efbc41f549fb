//! The kinds of workload, each a row of data. Every place in a row is a JSON Pointer.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::ApiResource;
use serde::Deserialize;
use serde_json::Value;

use super::pointer::{Pointer, set};

const BUILT_IN: &str = include_str!("kinds.yaml");

#[derive(Clone, Debug)]
pub struct Kinds(Arc<[Arc<Kind>]>);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Kind {
    pub api_version: String,
    pub kind: String,
    pub resource: String,
    /// Only Kueue's Workload has none.
    pub suspend: Option<Pointer>,
    pub time_limit: Option<Pointer>,
    /// A field of the status that keeps the templates from being edited.
    pub clear_before_edit: Option<Pointer>,
    pub pods: Vec<Pods>,
    /// It has succeeded once so many of the pods that it owns have.
    pub completions: Option<Pointer>,
    pub succeeded: Vec<Sign>,
    #[serde(default)]
    pub failed: Vec<Sign>,
}

/// Where a pod template is, and how many pods are made from it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Pods {
    /// A list or a map. The other places are then within each of its items.
    pub each: Option<Pointer>,
    pub name: Option<String>,
    pub name_field: Option<Pointer>,
    pub template: Pointer,
    /// Multiplied together.
    #[serde(default)]
    pub count: Vec<Factor>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Factor {
    /// It counts as 1 if it is absent.
    pub field: Pointer,
    pub at_most: Option<Pointer>,
    pub at_least: Option<Pointer>,
}

/// What shows that a workload has ended.
#[derive(Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected either a `condition`, or a `field` and its `values`")]
pub(crate) enum Sign {
    Condition { condition: String },
    Field { field: Pointer, values: Vec<String> },
}

#[derive(Debug, thiserror::Error)]
pub enum KindsError {
    #[error(transparent)]
    Yaml(#[from] Box<serde_saphyr::Error>),
    #[error("the row for {kind:?} has nothing in `{field}`")]
    Empty { kind: String, field: &'static str },
}

impl Default for Kinds {
    #[expect(clippy::expect_used, reason = "the rows are a constant, which the tests use")]
    fn default() -> Self {
        Self(Arc::default()).with_rows(BUILT_IN).expect("the built-in rows are valid")
    }
}

impl Kinds {
    /// With the rows of a YAML list. Each replaces any earlier one of its group and kind.
    pub fn with_rows(&self, yaml: &str) -> Result<Self, KindsError> {
        let rows: Option<Vec<Kind>> = serde_saphyr::from_str(yaml).map_err(Box::new)?;
        let mut all = self.0.to_vec();
        for row in rows.into_iter().flatten() {
            if let Some(field) = row.empty_field() {
                return Err(KindsError::Empty { kind: row.kind, field });
            }
            all.retain(|known| !known.is(&row.api_version, &row.kind));
            all.push(Arc::new(row));
        }
        Ok(Self(all.into()))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.0.iter()
    }

    /// In any version of its group.
    pub(crate) fn find(&self, api_version: &str, kind: &str) -> Option<&Arc<Kind>> {
        self.iter().find(|row| row.is(api_version, kind))
    }

    /// Whether the object's controller is a workload itself. To suspend both would hold it for ever.
    pub(crate) fn is_part_of_another(&self, metadata: &ObjectMeta) -> bool {
        metadata.owner_references.iter().flatten().any(|owner| {
            owner.controller == Some(true) && self.find(&owner.api_version, &owner.kind).is_some()
        })
    }

    /// For a message about a kind that is not one of these.
    pub(crate) fn names(&self) -> String {
        self.iter().map(|row| row.kind.as_str()).collect::<Vec<_>>().join(", ")
    }
}

impl Kind {
    pub fn api_resource(&self) -> ApiResource {
        api_resource(&self.api_version, &self.kind, &self.resource)
    }

    /// Sets its flag in `object`.
    pub fn set_suspended(&self, object: &mut Value, is_suspended: bool) {
        if let Some(pointer) = &self.suspend {
            set(object, pointer, is_suspended.into());
        }
    }

    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        self.kind == kind
            && group_and_version(&self.api_version).0 == group_and_version(api_version).0
    }

    fn empty_field(&self) -> Option<&'static str> {
        let fields = [
            ("apiVersion", self.api_version.is_empty()),
            ("kind", self.kind.is_empty()),
            ("resource", self.resource.is_empty()),
            ("suspend", self.suspend.is_none()),
            ("pods", self.pods.is_empty()),
            ("succeeded", self.succeeded.is_empty()),
        ];
        fields.into_iter().find(|(_, is_empty)| *is_empty).map(|(field, _)| field)
    }
}

pub(crate) fn api_resource(api_version: &str, kind: &str, plural: &str) -> ApiResource {
    let (group, version) = group_and_version(api_version);
    ApiResource {
        group: group.into(),
        version: version.into(),
        api_version: api_version.into(),
        kind: kind.into(),
        plural: plural.into(),
    }
}

fn group_and_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}
