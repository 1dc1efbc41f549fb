//! The stated limits. Each keeps a replay quick, or its sums from overflowing.

use crate::{
    api::limits::DURATION,
    engine::{DAY, Seconds, Time},
};

/// Of a log, before and after it is unzipped.
pub const BYTES: usize = 256 << 20;
/// Of a job or a machine, in CPUs or GPUs.
pub const SIZE: u32 = 100_000_000;
/// In the year 2242. A log that counts in milliseconds is past it.
pub const LATEST: Time = 1 << 33;
/// That a job may ask for. With its time to shut down, it must fit the longest horizon.
pub const TIME_ASKED: Seconds = DURATION - DAY;
/// Jobs that have been submitted and have not ended.
pub const UNFINISHED_JOBS: usize = 20_000;
/// After the last submission, for the jobs that still wait.
pub const TIME_TO_FINISH: Seconds = 3650 * DAY;
