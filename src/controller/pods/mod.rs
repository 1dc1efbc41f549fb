//! The controller of pods, which owns the dispatcher.

mod actions;
mod controller;
mod dispatch_loop;
mod metrics;
mod needs;

pub use controller::PodController;
