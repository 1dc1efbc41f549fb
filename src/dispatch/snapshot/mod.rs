//! One root as a cycle sees it. Nothing here changes once it is built.

mod build;
mod gang;
mod pod;
mod queue;
mod root;
mod termination;
mod workload;

pub(super) use build::build_snapshot;
pub(super) use pod::{Pod, TIME_TO_MOVE};
pub(super) use root::{Booking, Node, RootSnapshot};
pub(super) use termination::{
    KILLING_TIME, STOP_PATIENCE, STUCK_AFTER, Termination, longest_grace,
};
pub(super) use workload::{Standing, Waiter, Workload};
