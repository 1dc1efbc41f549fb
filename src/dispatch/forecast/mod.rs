//! A root at a coming instant: who is still there, what is free, and what bookings still need.

mod free_capacity;
mod growth;
mod needs;
mod period;
mod terminations;

pub(super) use free_capacity::FreeCapacity;
pub(super) use growth::Growth;
pub(super) use needs::{Forecast, UnmetNeed, forecast};
pub(super) use period::{Period, affordable_forecasts, periods};
pub(super) use terminations::Terminations;
