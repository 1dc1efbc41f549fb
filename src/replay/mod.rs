//! What laycan would have done with the jobs of a log. The planner and the dispatcher decide, as
//! they do in the operator, and the replay has no policy of its own.
//!
//! | File | Its job |
//! |---|---|
//! | `log` | reading the jobs, and the size of the machine |
//! | `cluster` | the clock, and the life of each job and its pod |
//! | `operator` | a planner and a dispatcher, joined as the operator joins them |
//! | `objects` | the Queue, Reservations and pods that they are shown |
//! | `report` | the figures |

mod cluster;
pub(crate) mod limits;
mod log;
mod objects;
mod occupancy;
mod operator;
mod outcome;
mod report;
#[cfg(test)]
mod tests;

use anyhow::Context;
pub(crate) use cluster::JobCounts;
pub(crate) use log::{CapacitySource, Cause, Log, LogOptions, Resource, read_log};
pub(crate) use report::{Figures, Report, Summary};

/// Calls `progress` each time that the clock moves.
pub(crate) fn replay(
    log: &Log,
    restartable: bool,
    progress: impl FnMut(JobCounts),
) -> anyhow::Result<Report> {
    let outcomes = cluster::run(log, restartable, progress)?;
    report::report(log, &outcomes, restartable).context("the log has no jobs")
}
