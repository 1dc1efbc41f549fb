//! The parts of a Reservation's status: what it was given, or why it was not.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Quantities, Quantity, Timestamp};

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

    /// The first second that is not booked.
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
    /// Against a budget, hours in its period.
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
