//! Idle bookings, usage and who booked, on a real control plane.

mod booked_by;
mod dashboard;
mod hoarder;
mod usage;
