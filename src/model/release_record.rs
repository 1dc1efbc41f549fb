//! The annotation that says what a released pod is charged to.

use serde::{Deserialize, Serialize};

use super::uid::Uid;
use crate::engine::{NodeName, QueueName, Time};

/// Holds a [`ReleaseRecord`], as JSON.
pub const RELEASE_ANNOTATION: &str = "laycan.dev/released";

/// What a pod was released against. It is written with the lifting of the gate, and is all that a
/// new leader needs to charge the pod as its predecessor did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseRecord {
    /// From the root down.
    pub queues: Vec<QueueName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation_uid: Option<Uid>,
    /// It was inside the booking then, and so keeps its place ahead of any that were not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub booked: bool,
    /// Where it is counted until it is bound.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeName>,
    /// The gang that it was released in, known by the UID of one of its first members.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gang: Option<Uid>,
    /// When it was released, in Unix seconds. Only if it names a Reservation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
}
