//! How far a replay has come, on standard error.

use std::{
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use crate::replay::JobCounts;

/// A terminal has one line that is written over, and anything else a new line each time.
const EVERY_IN_TERMINAL: Duration = Duration::from_millis(250);
const EVERY_ELSEWHERE: Duration = Duration::from_secs(5);

pub(super) struct Progress {
    jobs: usize,
    is_terminal: bool,
    last_shown: Instant,
    /// Of the line that stands in the terminal.
    width: usize,
}

impl Progress {
    pub fn new(jobs: usize) -> Self {
        Self { jobs, is_terminal: io::stderr().is_terminal(), last_shown: Instant::now(), width: 0 }
    }

    pub fn show(&mut self, JobCounts { finished, waiting }: JobCounts) {
        let every = if self.is_terminal { EVERY_IN_TERMINAL } else { EVERY_ELSEWHERE };
        if self.last_shown.elapsed() < every {
            return;
        }
        self.last_shown = Instant::now();
        let (jobs, percent) = (self.jobs, finished * 100 / self.jobs.max(1));
        let line = format!("{percent}%: {finished} of {jobs} jobs finished, {waiting} waiting");
        if self.is_terminal {
            self.width = self.width.max(line.len());
            write(&format!("\r{line:0$}", self.width));
        } else {
            write(&format!("{line}\n"));
        }
    }

    pub fn clear(self) {
        if self.width > 0 {
            write(&format!("\r{}\r", " ".repeat(self.width)));
        }
    }
}

/// A replay goes on if nobody reads its progress.
fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
