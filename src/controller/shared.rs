//! The planner, as the parts of a running operator share it.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use super::Clock;
use crate::planner::{Input, Planner, Write};

#[derive(Clone)]
pub struct Shared {
    planner: Arc<Mutex<Planner>>,
    observed: Arc<Notify>,
    clock: Clock,
}

impl Shared {
    pub(super) fn new(clock: Clock) -> Self {
        Self { planner: Arc::default(), observed: Arc::default(), clock }
    }

    pub fn observe(&self, input: Input) {
        self.planner().observe(input, self.clock.now());
        self.observed.notify_one();
    }

    /// Admissions wait while this is held.
    pub fn planner(&self) -> MutexGuard<'_, Planner> {
        self.planner.lock()
    }

    pub const fn clock(&self) -> &Clock {
        &self.clock
    }

    pub(super) fn step(&self, room: usize) -> Vec<Write> {
        self.planner().step(self.clock.now(), room)
    }

    /// For the one task that steps the planner.
    pub(super) async fn observed(&self) {
        self.observed.notified().await;
    }
}
