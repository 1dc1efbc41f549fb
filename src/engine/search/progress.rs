//! What a search has placed and learned so far.

use std::collections::BTreeMap;

use crate::engine::{Allocation, Name, PodsPerNode, policy::Placed};

#[derive(Default)]
pub(super) struct Progress {
    pub placed: Vec<Allocation>,
    /// What has been placed and is over before anything that is still to be.
    pub behind: Vec<Allocation>,
    pub in_sum: Placed,
    /// How many of `placed` are in `in_sum`. Those that nothing later overlaps never need to be.
    pub charged_in_sum: usize,
    /// For each request, the nodes to try first.
    pub preferred: BTreeMap<Name, PodsPerNode>,
    /// For each request, how many of its gangs last fitted at once, where not all did.
    pub gangs_at_once: BTreeMap<Name, u32>,
}

/// All that a search knows between two occurrences of a series.
pub struct PausedSearch {
    pub(super) steps_left: u64,
    pub(super) progress: Progress,
}
