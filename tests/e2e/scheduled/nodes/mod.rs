//! Bookings on nodes as they really are, with the real scheduler. Each story has a namespace and a pool
//! of its own, in a control plane that it shares.

mod devices;
mod following;
mod maintenance;
mod needs;
mod preemption;
mod racks;
mod story;
mod taints;
