//! The true time of a run, and its log.

use std::{fmt, sync::LazyLock};

use jiff::Timestamp;
use tokio::time::Instant;

use crate::promises::{Time, timestamp};

static IS_REPLAY: LazyLock<bool> = LazyLock::new(|| crate::setting("SEED").is_some());

#[derive(Clone, Copy)]
pub struct TrueTime {
    epoch: Timestamp,
    began: Instant,
}

impl TrueTime {
    pub fn starting_at(epoch: Time) -> Self {
        Self { epoch: timestamp(epoch), began: Instant::now() }
    }

    pub fn instant(self) -> Timestamp {
        self.epoch + self.began.elapsed()
    }

    pub fn now(self) -> Time {
        self.instant().as_second()
    }

    /// Prints only when one seed is being replayed.
    pub fn log(self, what: fmt::Arguments<'_>) {
        if *IS_REPLAY {
            println!("{:.3} {what}", self.instant());
        }
    }
}
