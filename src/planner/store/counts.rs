//! How many Reservations are in each state, kept up to date so that metrics need not walk them all.

use std::collections::BTreeMap;

use crate::{api::Phase, planner::state::PackedStatus};

#[derive(Default)]
pub struct StatusCounts {
    pub phases: BTreeMap<Phase, usize>,
    pub at_risk: usize,
}

impl StatusCounts {
    pub(super) fn add(&mut self, status: &PackedStatus) {
        if let Some(phase) = status.phase {
            *self.phases.entry(phase).or_default() += 1;
        }
        self.at_risk += usize::from(status.true_risk().is_some());
    }

    pub(super) fn remove(&mut self, status: &PackedStatus) {
        if let Some(count) = status.phase.and_then(|phase| self.phases.get_mut(&phase)) {
            *count -= 1;
        }
        self.at_risk -= usize::from(status.true_risk().is_some());
    }
}
