//! What the dispatcher asks to have done to a pod, and how that can end.

use crate::{engine::Seconds, model::PodId};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PodAction {
    pub pod: PodId,
    pub kind: ActionKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ActionKind {
    /// A merge patch. If it lifts the gate, it holds only for the version that it was decided on.
    Release { patch: serde_json::Value, booked: bool },
    Evict {
        grace: Seconds,
        /// Delete it, whatever its disruption budget says.
        ignore_pdb: bool,
        /// It never ran, and must not count as a failure of its Job.
        hide_from_job: bool,
        /// For its Event, once it is done.
        why: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ActionResult {
    Done,
    /// The API server looked at it and said no.
    Refused(ApiRefusal),
    /// The pod has changed or gone, or there was no answer. The watch, or another try, will tell.
    Unsettled,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ApiRefusal {
    pub by: RefusedBy,
    /// The API server's words.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefusedBy {
    DisruptionBudget,
    /// Such as a missing permission, or an admission webhook.
    Other,
}
