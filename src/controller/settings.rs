//! How a replica is set up.

use std::time::Duration;

use crate::workload::Kinds;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Of this process, and of no other.
    pub identity: String,
    pub lease_namespace: String,
    pub lease_name: String,
    pub lease_duration: Duration,
    /// Watch, but never lead: for while a backup is being restored.
    pub hold: bool,
    /// Keep the calendar, and neither release nor evict any pod.
    pub calendar_only: bool,
    pub workload_kinds: Kinds,
}

impl Settings {
    pub(crate) const SHORTEST_LEASE: Duration = Duration::from_secs(2);
    pub(crate) const LONGEST_LEASE: Duration = Duration::from_secs(3600);
}
