//! From what was decided to what users read: statuses and Events. No decision reads these words.

mod events;
pub(super) mod queue;
pub(super) mod reservation;
mod risk;
mod summary;

pub(super) use events::{new_decision, reservation_events};
pub(super) use summary::headline;
