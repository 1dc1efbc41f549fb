//! What the simulation and the chaos test share: a workload, and a checker of what gets stored.
//!
//! Both see only JSON. Nothing here imports laycan, so a mistake in its arithmetic or its encoding
//! is not repeated by the code that judges it. See `docs/safety.md`.

mod capacity;
mod checker;
mod stored;
pub mod workload;

pub use checker::Checker;

/// Seconds since 1970.
pub type Time = i64;

pub fn timestamp(time: Time) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time).unwrap()
}
