//! The parts of a Reservation's spec: which pods it asks for, and when.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{NodeSelectorTerm, Toleration};
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Quantities, Timestamp, limits,
    value::{DURATION, request_schema},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(
    validation = Rule::new("!has(self.gangSize) || self.gangSize < 1 \
                            || (has(self.count) ? self.count : 1) % self.gangSize == 0")
        .message("gangSize must divide count")
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Request {
    /// Unique within the Reservation.
    #[schemars(length(min = 1, max = limits::NAME))]
    pub name: String,

    /// What one pod needs, as in a container's requests.
    #[schemars(schema_with = "request_schema")]
    pub resources: Quantities,

    /// How many pods. Defaults to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = limits::COUNT))]
    pub count: Option<i32>,

    /// How long each pod runs: 45s, 1h30m or 3d, up to 366d. A day is 24 hours.
    #[schemars(pattern(DURATION), length(min = 2, max = 32))]
    pub duration: String,

    /// How many pods must run together. It must divide `count`, which is also the default. A
    /// smaller one lets the pods be booked in waves of whole gangs, 256 waves at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = limits::COUNT))]
    pub gang_size: Option<i32>,

    /// The labels that the pods' nodes must have, such as one GPU model or one zone. It needs a
    /// root with `placement: Nodes`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 16))]
    pub node_selector: BTreeMap<String, String>,

    /// As in a pod's required node affinity: a node must match one of these. It needs a root with
    /// `placement: Nodes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::NODE_SELECTOR_TERMS))]
    pub node_selector_terms: Vec<NodeSelectorTerm>,

    /// The taints that its pods tolerate, as on a pod. If there are any, it is not booked on a node
    /// that has another. They count under `placement: Nodes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::TOLERATIONS))]
    pub tolerations: Vec<Toleration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RequestPolicy {
    Together,
    Independent,
    Any,
    Ordered,
    OrderedNoGap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum TimePreference {
    Earliest,
    Latest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum AtEnd {
    Borrow,
    Stop,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recurrence {
    /// Five cron fields (minute, hour, day of month, month, day of week), or a name such as @daily.
    /// A time that the clocks skip fires when they resume, and one that they repeat fires once.
    #[schemars(length(min = 1, max = 256))]
    pub schedule: String,

    /// The IANA time zone of `schedule` and `finishBy`, such as Europe/Berlin. Defaults to UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub time_zone: Option<String>,

    /// A local time such as "06:00". An occurrence may then go anywhere from its tick until the
    /// clock next shows that time. Without it, an occurrence starts at its tick.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^([01]?[0-9]|2[0-3]):[0-5][0-9]$"))]
    pub finish_by: Option<String>,

    /// No tick at or after this counts. By default the series never ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// Ticks to leave out. Adding one frees that occurrence, unless it has begun, and moves no other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::EXCEPTIONS))]
    pub except: Vec<Timestamp>,

    /// `Refuse` (the default): the series is admitted only if every occurrence in the horizon
    /// fits. `Skip`: those that do not fit are left out and reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_conflict: Option<OnConflict>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum OnConflict {
    Refuse,
    Skip,
}

impl Request {
    /// The field by which it keeps to some of the nodes, if any does.
    pub(crate) fn selecting_field(&self) -> Option<&'static str> {
        if !self.node_selector.is_empty() {
            Some("nodeSelector")
        } else if !self.node_selector_terms.is_empty() {
            Some("nodeSelectorTerms")
        } else {
            None
        }
    }
}
