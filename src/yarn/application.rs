//! The one answer to "where is this application's master?".

use jiff::Timestamp;
use serde::Serialize;

use crate::api::ApplicationMaster;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Application {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub application_type: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    pub phase: Phase,
    /// One of YARN's public states, or a later release's word unchanged.
    pub state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_status: Option<String>,
    /// Why it waits, or how it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<String>,
    /// In percent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submitted_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub master: Option<ApplicationMaster>,
    /// Whoever asked may not view it, so YARN has left out its times and its master.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hidden_by_acl: bool,
    pub source: Source,
}

/// `state` and `finalStatus` read together, since neither alone tells success.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) enum Phase {
    Pending,
    Running,
    Succeeded,
    Failed,
    Killed,
    /// Over, and its master did not say how it went.
    Ended,
    #[default]
    Unknown,
}

impl Phase {
    pub fn of(state: &str, final_status: Option<&str>) -> Self {
        match (state, final_status) {
            ("NEW" | "NEW_SAVING" | "SUBMITTED" | "ACCEPTED", _) => Self::Pending,
            ("RUNNING", _) => Self::Running,
            ("FINISHED", Some("SUCCEEDED")) => Self::Succeeded,
            ("FAILED", _) | ("FINISHED", Some("FAILED")) => Self::Failed,
            ("KILLED", _) | ("FINISHED", Some("KILLED")) => Self::Killed,
            ("FINISHED", _) => Self::Ended,
            _ => Self::Unknown,
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Pending | Self::Running | Self::Unknown)
    }
}

/// Drops what would mislead: while an application waits, any address is an earlier attempt's, and
/// once it has ended, its port may be somebody else's.
pub(super) fn master_during(phase: Phase, master: ApplicationMaster) -> Option<ApplicationMaster> {
    let master = match phase {
        Phase::Pending => return None,
        Phase::Running | Phase::Unknown => master,
        _ => ApplicationMaster { rpc_address: None, ..master },
    };
    (master != ApplicationMaster::default()).then_some(master)
}

/// Where an answer came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Source {
    pub endpoint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub adapter: &'static str,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finished_is_not_success() {
        assert_eq!(Phase::of("FINISHED", Some("SUCCEEDED")), Phase::Succeeded);
        assert_eq!(Phase::of("FINISHED", Some("FAILED")), Phase::Failed);
        assert_eq!(Phase::of("FINISHED", Some("KILLED")), Phase::Killed);
        assert_eq!(Phase::of("FINISHED", Some("UNDEFINED")), Phase::Ended);
        assert!(!Phase::of("HIBERNATING", Some("SUCCEEDED")).has_ended());
    }
}
