//! The annotation in which laycan notes what it has done to a workload.
//!
//! It is written in the same patch as `suspend`. So a workload that is suspended while its record
//! says `Running` was suspended by someone else.

use serde::{Deserialize, Serialize};

use crate::{api::Timestamp, engine::Seconds, model::Uid};

pub(super) const RECORD_ANNOTATION: &str = "laycan.dev/state";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    pub phase: Phase,
    #[serde(flatten)]
    pub problem: Option<Problem>,
    /// When it was last resumed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// The end of its booking, once it runs in that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub booked_until: Option<Timestamp>,
    /// The longest that it has borrowed before it was stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub longest_run: Option<Seconds>,
    /// At its time limit: the duration that it asked for then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration: Option<Seconds>,
    /// The Reservation under which it was last resumed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reservation: Option<Uid>,
    /// The last Reservation whose time it used up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used_up: Option<Uid>,
    /// For one of Kueue's Workloads: the admission that the phase is of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admission: Option<String>,
    /// The workload's own, so that a copy of the manifest starts afresh.
    pub uid: Uid,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// It was running when it got the label, and is left alone until it is suspended.
    Unbooked,
    #[default]
    Waiting,
    Running,
    /// Suspended by its user.
    Paused,
    TimeLimit,
}

/// What needs its user's attention.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Problem {
    pub reason: String,
    pub message: String,
    /// Of the Reservation, if that is where the problem is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generation: Option<i64>,
}

impl Record {
    pub fn new(uid: &Uid) -> Self {
        Self { uid: uid.clone(), ..Self::default() }
    }

    pub fn with_phase(&self, phase: Phase) -> Self {
        Self { phase, booked_until: None, duration: None, ..self.clone() }
    }
}
