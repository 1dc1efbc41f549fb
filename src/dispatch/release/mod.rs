//! Releasing gated pods: booked ones at once, then borrowers into what the bookings leave free.

mod backfill;
mod booked;
mod borrow;
mod borrower;
mod clearing;
mod events;
mod fit;
mod gangs;
mod gated;
mod new_loans;
mod outcome;
mod placement;
mod preemption;
mod room_to_lend;
mod starvation;
mod turns;
mod workloads;

pub(super) use gated::release;
