//! Kueue's Workloads, which wait for a booking behind an AdmissionCheck.
//!
//! One is a workload of laycan's for as long as it holds quota, and goes through the same phases as
//! any other. Its record decides, and the state of the check follows the record as `suspend` would.

mod answer;
mod job_kinds;
mod read;
mod setup;
#[cfg(test)]
mod tests;

pub(crate) use answer::{CheckAnswer, answer, let_through, needs_no_booking, stop};
pub(crate) use job_kinds::JobKind;
pub(crate) use read::{options_with_job, read, workload_kind};
pub(crate) use setup::{API_VERSION, Check, Flavor, Setup};
