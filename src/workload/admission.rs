//! How one of Kueue's Workloads stands with Kueue, which suspends and resumes its job.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::{Deserialize, Serialize};

/// One spell for which Kueue has reserved quota for a Workload. A booking lasts no longer.
#[derive(Clone, Debug)]
pub(crate) struct Admission {
    /// Tells it from the Workload's earlier ones.
    pub id: String,
    /// Which entries of `status.admissionChecks` are laycan's. They are all given one answer.
    pub checks: Vec<usize>,
    pub state: CheckState,
    pub message: String,
    /// What the Workload was made for: one job, or each pod of a group.
    pub jobs: Vec<OwnerReference>,
    /// Each of its pod sets names a Reservation that its user has made.
    pub names_reservations: bool,
}

/// Of several checks, the one that sorts first counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum CheckState {
    /// Kueue deactivates the Workload.
    Rejected,
    /// Kueue evicts it, and queues it again.
    Retry,
    Pending,
    Ready,
}
