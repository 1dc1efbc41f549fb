//! Which replica may write, and how it makes sure that no earlier leader still can.
//!
//! The [`Election`] holds the Lease, and hands each [`WritePermit`] to the booking controller. It
//! waits for nothing but the API server.

mod cluster_claim;
mod election;
mod fence;
mod in_flight_writes;
mod lease;
mod write_permit;

pub use election::Election;
pub(super) use fence::invalidate_writes;
pub(super) use in_flight_writes::InFlightWrites;
pub(super) use write_permit::{LeaseValidity, WritePermit};
