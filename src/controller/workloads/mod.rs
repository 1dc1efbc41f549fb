//! The controller of workloads that book themselves. Only the leader runs it.

mod cache;
mod controller;
mod lookup;
mod reconcile_loop;
mod write_order;
mod writer;

pub(super) use controller::{Seen, WorkloadController};
pub(super) use lookup::look_up;
