//! Book shared Kubernetes capacity ahead of time.
//!
//! ```text
//! engine  <-  api | net  <-  planner | dispatch | am  <-  controller | server  <-  cli
//! ```
//!
//! Imports point left, and siblings do not import each other. [`engine`] and [`api`] are the
//! supported library; the other modules serve the `laycan` binary.

pub mod api;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod controller;
mod dispatch;
pub mod engine;
#[doc(hidden)]
pub mod model;
mod net;
#[doc(hidden)]
pub mod planner;
mod server;
mod simulate;
mod yarn;
