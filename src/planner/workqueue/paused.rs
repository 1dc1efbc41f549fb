//! The Reservations whose search has paused.
//!
//! Each keeps its place, so as a rule nothing under its root changes before it goes on. If the
//! capacity or a booking there does, it begins again.

use std::collections::BTreeMap;

use crate::{engine::QueueName, model::Uid, planner::state::SeriesSearches};

/// After so many it does not pause again, so that no run of changes keeps it from its answer.
const MOST_RESTARTS: u32 = 3;

#[derive(Default)]
pub struct PausedReconcile {
    searches: SeriesSearches,
    restarts: u32,
    /// It is to bring the figures in its status up to date.
    pub is_refresh: bool,
}

impl PausedReconcile {
    /// `None` if it may not pause.
    pub fn searches(&self) -> Option<&SeriesSearches> {
        (self.restarts < MOST_RESTARTS).then_some(&self.searches)
    }

    pub fn is_paused(&self) -> bool {
        self.searches.is_paused()
    }
}

#[derive(Default)]
pub struct PausedReconciles(BTreeMap<Uid, PausedReconcile>);

impl PausedReconciles {
    /// One that has not paused has no searches yet.
    pub fn take(&mut self, uid: &Uid) -> PausedReconcile {
        let reconcile = self.0.remove(uid).unwrap_or_default();
        reconcile.searches.set_paused(false);
        reconcile
    }

    pub fn insert(&mut self, uid: &Uid, reconcile: PausedReconcile) {
        // One for each root is enough to keep: another has been overtaken, and must begin again anyway.
        for root in reconcile.searches.roots() {
            self.restart_under(&root);
        }
        self.0.insert(uid.clone(), reconcile);
    }

    pub fn restart_under(&mut self, root: &QueueName) {
        for reconcile in self.0.values_mut() {
            reconcile.restarts += u32::from(reconcile.searches.forget_under(root));
        }
    }
}
