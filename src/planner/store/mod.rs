//! The Reservations and the ledger, which only [`Store`] changes.

mod by_node;
mod counts;
mod ledger;
mod past;
mod reservations;
mod sizes;
mod trial;
mod upcoming;

pub(super) use ledger::Store;
pub(super) use past::{PastCharge, PastOf, Replacement};
pub(super) use reservations::Reservations;
pub(super) use trial::Trial;
pub use upcoming::UpcomingUpdate;
