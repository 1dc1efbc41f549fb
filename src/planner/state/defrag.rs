//! The moves of other bookings, between nodes, that a request is waiting for.

use std::collections::VecDeque;

use crate::{
    engine::{Move, Seconds, Time},
    model::Uid,
};

/// So that two requests that both fail do not push the same bookings to and fro.
const BETWEEN_PLANS: Seconds = 10;

/// One wave of one Reservation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaveId {
    pub uid: Uid,
    pub index: usize,
}

#[derive(Clone)]
pub struct DefragPlan {
    /// The Reservations that were written in the last round.
    pub moving: Vec<Uid>,
    pub remaining: VecDeque<Move<WaveId>>,
    /// Of the spec that it makes room for.
    pub generation: i64,
    pub made_at: Time,
    /// A move could not be made, so another plan may do better.
    pub was_cut_short: bool,
}

impl DefragPlan {
    pub const fn next_plan_at(&self) -> Time {
        self.made_at + BETWEEN_PLANS
    }
}
