//! The status of a Reservation: the answer, and the only record of its booking.

use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{
    ApplicationStatus, Quantities, Quantity, ReservationSpec, Timestamp, condition::Condition,
};

/// laycan's answer. It is also the only record of the booking, so back it up with the spec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReservationStatus {
    /// The generation of the spec that this status is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,

    /// `Admitted`, `Active`, `Completed`: booked; its time has come; its time is over.
    /// `Waitlisted`: it does not fit now, and is tried again when that may have changed.
    /// `Rejected`: it would not fit even an empty queue. `Expired`: its window has passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,

    /// What needs attention, in a word: why the spec is not booked, or `AtRisk`. The conditions
    /// say more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,

    /// What the spec asks for, on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,

    /// When the booking begins; for a series, the current or next occurrence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Timestamp>,

    /// When the booking ends; for a series, the current or next occurrence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Timestamp>,

    /// When it completed or expired. `ttlSecondsAfterFinished` counts from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_time: Option<Timestamp>,

    /// What is promised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub booking: Option<Booking>,

    /// While it is active: how much of the booking its released pods request. It may lag by a few
    /// seconds.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    pub used: Quantities,

    /// What stands in the way of the spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<Shortfall>,

    /// The first start, at or after the one asked for, at which the spec would fit, if the horizon
    /// holds one. It is not held, and may lag a change by a few seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earliest_fit: Option<Timestamp>,

    /// While a lack of room makes it `AtRisk`: what that comes from, and what may be lost to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,

    /// Where `spec.application` and its master are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application: Option<Box<ApplicationStatus>>,

    /// The last resourceVersion that a new leader retired, so that its predecessor's late write
    /// could not land.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub voided_version: Option<String>,

    /// `Admitted`: a booking exists. `Ready`: it is for the current spec. `Stalled`: waiting will
    /// not help. `AtRisk`: the booking may not be honoured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub enum Phase {
    Admitted,
    Active,
    Completed,
    Waitlisted,
    Rejected,
    Expired,
}

impl Phase {
    pub(crate) const fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Expired)
    }
}

impl std::fmt::Display for Phase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Booking {
    /// The spec that was booked. After a refused edit it differs from the current one.
    #[schemars(schema_with = "any_object")]
    pub spec: Arc<ReservationSpec>,

    /// The queues that it is charged to, from the root down. They stay charged if one is deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queues: Vec<String>,

    /// Room for how many pods of which request, and when.
    #[serde(default)]
    pub allocations: Vec<Allocation>,

    /// For a series: every occurrence before this is either promised or reported as skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub booked_through: Option<Timestamp>,

    /// For a series: the next few ticks that could not be booked. They are tried again when
    /// capacity comes free.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Timestamp>,

    /// For a series: how many ticks before `bookedThrough` could not be booked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped_count: Option<i32>,
}

/// The spec was validated when it was applied, and rules added since must not refuse its record.
fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Allocation {
    /// The name of the request.
    pub request: String,

    /// The first second that is booked.
    pub start: Timestamp,

    /// The first second that is not.
    pub end: Timestamp,

    /// How many pods.
    pub count: i32,

    /// Under `placement: Nodes`: the nodes that hold them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<NodeCount>,

    /// If this is a remainder, or follows an edit: the start that the duration counts from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub began: Option<Timestamp>,

    /// What one pod had, if that was not what the request now says.
    #[serde(default, skip_serializing_if = "Quantities::is_empty")]
    pub resources: Quantities,

    /// For a series: the time from each start to the next at which the same is booked again.
    /// "1d*4 3d" is four more a day apart, then one three days later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat_after: Option<String>,
}

#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub struct NodeCount {
    /// The name of the node.
    pub name: String,

    /// How many of the pods it holds.
    pub count: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Shortfall {
    /// The queue that is short: the Reservation's own, or an ancestor.
    pub queue: String,

    /// The resource that it is short of.
    pub resource: String,

    /// The first instant at which it is short, for the first start that was tried.
    pub at: Timestamp,

    /// How much was wanted then. Against a limit on the average, an average over its window.
    pub wanted: Quantity,

    /// How much was free then, in the same terms.
    pub free: Quantity,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Risk {
    /// `Capacity`: queues or nodes have less room than is booked. `Pods`: the room is there, but
    /// pods are in it.
    pub source: RiskSource,

    /// The next occurrences, up to 20, that are moved or revoked if the risk lasts. A booking that
    /// does not recur is one occurrence. Nothing is lost that has not stood here for two minutes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revocable: Vec<Revocable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum RiskSource {
    Capacity,
    Pods,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Revocable {
    /// When the occurrence is booked to begin.
    pub start: Timestamp,

    /// Since when it has been listed here.
    pub since: Timestamp,
}
