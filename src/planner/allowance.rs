//! How much work one pass may spend on one booking.
//!
//! A pass takes the waves in order of time, and stops when its allowance is spent. It comes to the
//! rest once what it has changed is stored, or when they are nearer.

use crate::{engine::MAX_STEPS, planner::context::Context};

pub const STEPS_PER_PASS: u64 = MAX_STEPS / 4;

pub struct Allowance {
    until: u64,
}

impl Allowance {
    pub const fn new(cx: &Context<'_>) -> Self {
        Self { until: cx.trial.steps() + STEPS_PER_PASS }
    }

    pub const fn is_spent(&self, cx: &Context<'_>) -> bool {
        cx.trial.steps() > self.until
    }
}
