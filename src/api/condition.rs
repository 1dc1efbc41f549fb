//! The conditions that laycan sets.

pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time as Transition;

use super::{Timestamp, text::printable};
use crate::engine::Time;

/// The object is what its current spec asks for.
pub const READY: &str = "Ready";
/// The Reservation holds a booking, perhaps for an earlier spec.
pub const ADMITTED: &str = "Admitted";
/// Waiting will not make the Reservation ready.
pub const STALLED: &str = "Stalled";
/// The booking may not be honoured.
pub const AT_RISK: &str = "AtRisk";
/// More is asked of the Queue, or by it, than there is.
pub const OVERSUBSCRIBED: &str = "Oversubscribed";

/// The condition of this type.
pub fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// The condition of this type, if it is `True`.
pub fn holding<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    find(conditions, type_).filter(|condition| condition.status == "True")
}

/// Makes the conditions that follow on from `previous`.
pub(crate) struct ConditionBuilder<'a> {
    pub previous: &'a [Condition],
    pub generation: i64,
    pub now: Time,
}

impl ConditionBuilder<'_> {
    /// Keeps the time of the last transition for as long as the status stays the same.
    pub fn condition(&self, type_: &str, holds: bool, reason: &str, message: &str) -> Condition {
        let status = if holds { "True" } else { "False" };
        let since = find(self.previous, type_).filter(|previous| previous.status == status);
        Condition {
            type_: type_.into(),
            status: status.into(),
            reason: reason.into(),
            message: printable(message).into(),
            observed_generation: Some(self.generation),
            last_transition_time: since.map_or_else(
                || Transition(Timestamp(self.now).to_jiff()),
                |previous| previous.last_transition_time.clone(),
            ),
        }
    }
}
