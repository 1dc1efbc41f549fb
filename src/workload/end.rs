//! Whether a workload has ended, and how.

use serde_json::Value;

use super::kinds::{Kind, Sign};
use crate::{
    api::{ApplicationStatus, Timestamp},
    engine::Time,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Succeeded,
    Failed,
    /// It was deleted, or gave up its booking in another way.
    Killed,
}

impl End {
    /// With its time, if the workload says.
    pub fn of(kind: &Kind, object: &Value) -> Option<(Self, Option<Time>)> {
        for (end, signs) in [(Self::Succeeded, &kind.succeeded), (Self::Failed, &kind.failed)] {
            if let Some(shown) = signs.iter().find_map(|sign| showing(sign, object)) {
                let time = shown["lastTransitionTime"].as_str();
                return Some((end, time.and_then(|text| text.parse().ok()).map(|Timestamp(t)| t)));
            }
        }
        object["metadata"]["deletionTimestamp"].is_string().then_some((Self::Killed, None))
    }

    /// In YARN's terms, as all of `status.application` is.
    pub fn status(self, uid: &str) -> ApplicationStatus {
        let (state, final_status) = match self {
            Self::Succeeded => ("FINISHED", "SUCCEEDED"),
            Self::Failed => ("FAILED", "FAILED"),
            Self::Killed => ("KILLED", "KILLED"),
        };
        ApplicationStatus {
            id: Some(uid.into()),
            state: Some(state.into()),
            final_status: Some(final_status.into()),
            ended: true,
            ..ApplicationStatus::default()
        }
    }
}

/// The condition or the field that shows `sign`.
fn showing<'a>(sign: &Sign, object: &'a Value) -> Option<&'a Value> {
    match sign {
        Sign::Condition { condition } => true_condition(&object["status"], condition),
        Sign::Field { field, values } => {
            object.pointer(field).filter(|found| values.iter().any(|value| *found == value))
        }
    }
}

pub(super) fn true_condition<'a>(status: &'a Value, type_: &str) -> Option<&'a Value> {
    let mut all = status["conditions"].as_array()?.iter();
    all.find(|one| one["type"] == type_ && one["status"] == "True")
}
