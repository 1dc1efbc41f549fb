//! One root as a cycle sees it. Nothing here changes once it is built.

mod build;
mod pod;
mod queue;
mod root;

pub(super) use build::build_snapshot;
pub(super) use pod::{Pod, Termination};
pub(super) use root::{Booking, RootSnapshot};
