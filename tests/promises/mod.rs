//! What the simulation and the chaos test share: a workload, and a checker of what gets stored.
//!
//! Both see only JSON. Nothing here imports laycan, so a mistake in its arithmetic or its encoding
//! is not repeated by the code that judges it. See `docs/safety.md`.

// The simulation and the chaos test each use a part.
#![allow(dead_code)]

mod booked_pods;
mod capacity;
mod checker;
mod history;
mod jobs;
mod lost_time;
mod overcommit;
mod promised_start;
mod settled;
pub mod stored;
pub mod usage;
pub mod workload;

pub use checker::Checker;
#[allow(unused_imports, reason = "only the simulation needs it")]
pub use lost_time::TWO_LEADERS_FOR;
#[allow(unused_imports, reason = "only the simulation needs the type")]
pub use stored::{Time, timestamp};
