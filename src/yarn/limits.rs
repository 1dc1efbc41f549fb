//! How long a cluster is waited for, and how much is taken from it.

use std::time::Duration;

/// For one lookup. It leaves time to check the caller inside the 10 s in which every error is
/// promised.
pub(super) const DEADLINE: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// How long a search for the active ResourceManager lasts at most. Callers are also held for
    /// this long after it is lost, which hides a quick failover; in a longer outage they fail at once.
    pub failover_wait: Duration,
    /// How long an answer is given again: enough to absorb a burst, such as a job's workers all
    /// starting, and too short to mislead.
    pub fresh_for: Duration,
    /// A page costs no memory, but it holds a connection and one of the web proxy's threads.
    pub max_page_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            failover_wait: Duration::from_secs(5),
            fresh_for: Duration::from_millis(100),
            max_page_bytes: 4 << 30,
        }
    }
}
