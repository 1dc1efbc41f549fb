//! A root at a coming instant: who is still there, what is free, and what bookings still need.

mod free_capacity;
mod needs;
mod terminations;

pub(super) use free_capacity::FreeCapacity;
pub(super) use needs::{Forecast, UnmetNeed, forecast};
pub(super) use terminations::Terminations;
