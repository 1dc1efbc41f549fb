//! The controller of Queues and Reservations, which owns the planner.
//!
//! Nothing outside this module can reach the planner. Others send it messages through a
//! [`PlannerHandle`] or a [`Term`], and read the snapshots that it publishes.

mod calendar_publisher;
mod controller;
mod gauges;
mod handle;
mod message;
mod metrics;
mod owner;
mod record_writer;
mod term;
mod write_loop;
mod write_queue;
mod writer;

pub use controller::BookingController;
pub(crate) use gauges::PlannerGauges;
pub use handle::PlannerHandle;
pub(super) use term::Term;
