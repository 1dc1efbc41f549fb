//! The controllers: watches, leadership, the clock, writes and Events. All I/O, no decisions.
//!
//! ```text
//! Election -WritePermit--> BookingController --Term, Calendar--> PodController
//!  (Lease)                  (owns the planner) <-----Usage------  (owns the dispatcher)
//!                                                                     ^ WorkloadInfo | WorkloadOrders
//!                                                                   WorkloadController
//! ```
//!
//! Each part of a [`Replica`] is one future that spawns nothing, and each `select!` in them is
//! `biased`. So the operator can give each a thread, while a test can run them all on one, pause or
//! drop them at any await as a machine might, and replay that exactly.

mod application;
mod bookings;
mod certificate;
mod client;
mod clock;
mod dispatcher_handle;
mod leader;
mod pods;
mod replica;
mod settings;
mod workloads;
mod yarn;

pub(crate) use application::follow_applications;
pub use application::follow_spark_applications;
pub(crate) use bookings::{PlannerGauges, PlannerHandle};
pub(crate) use certificate::keep_certificate;
pub(crate) use client::{Watch, WatchHealth, Watchable, client, list, name, namespaced_name, uid};
pub use clock::Clock;

pub use replica::{Clients, Replica};
pub use settings::Settings;
pub(crate) use yarn::follow_yarn_clusters;
