//! Book shared Kubernetes capacity ahead of time.
//!
//! ```text
//! engine <- api <- model <- planner | dispatch | workload | yarn <- controller | server | simulate | replay <- operator | client <- page <- cli
//! ```
//!
//! Imports point left, and siblings do not import each other. [`engine`] and [`api`] are the
//! supported library; the other modules serve the `laycan` binary.

pub mod api;
#[doc(hidden)]
pub mod cli;
mod client;
#[doc(hidden)]
pub mod controller;
mod dispatch;
pub mod engine;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod operator;
mod page;
#[doc(hidden)]
pub mod planner;
mod replay;
mod server;
mod simulate;
#[cfg(test)]
mod tests;
mod workload;
mod yarn;
