//! Releasing gated pods: booked ones at once, then borrowers into what the bookings leave free.

mod backfill;
mod borrow;
mod events;
mod fit;
mod gated;
mod room_to_lend;
mod starvation;
mod turns;

pub(super) use gated::release;
