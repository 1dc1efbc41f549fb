//! From what was decided to what users read: statuses and Events. A message is compared with the
//! stored one, to save a write, but never taken apart.

mod events;
pub(super) mod queue;
pub(super) mod reservation;
mod risk;
mod summary;
mod warnings;

pub(super) use events::{moved_to_other_nodes, new_decision, reservation_events};
pub(super) use summary::headline;
