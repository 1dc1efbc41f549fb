//! All that one term of leadership knows, as one value that the next term replaces.

use std::collections::{BTreeMap, HashMap};

use super::{
    history::PodHistory, idle::IdleTimers, notice::Notices, refused_nodes::RefusedNodes,
    suspicions::SuspicionTimers, workload::TrackedWorkload,
};
use crate::{
    engine::Time,
    model::{PodRisk, Uid},
};

#[derive(Default)]
pub(in crate::dispatch) struct TermState {
    /// Only of the pods that something has been done to or said about.
    pub histories: HashMap<Uid, PodHistory>,
    /// By the UIDs of their Reservations.
    pub workloads: BTreeMap<Uid, TrackedWorkload>,
    pub idle_timers: IdleTimers,
    pub notices: Notices,
    pub distant_risks: Option<DistantRisks>,
    pub suspicions: SuspicionTimers,
    pub refused_nodes: RefusedNodes,
}

/// What was in the way of bookings beyond the lead time, when a cycle last looked that far.
pub(in crate::dispatch) struct DistantRisks {
    pub found_at: Time,
    pub risks: BTreeMap<Uid, PodRisk>,
}

impl TermState {
    pub fn history(&self, pod: &Uid) -> &PodHistory {
        self.histories.get(pod).unwrap_or(PodHistory::empty())
    }

    pub fn history_mut(&mut self, pod: &Uid) -> &mut PodHistory {
        self.histories.entry(pod.clone()).or_default()
    }
}
