//! How much runs at each instant. It shares no code with the ledger, so that it can check it.

use std::collections::BTreeMap;

use crate::engine::{Seconds, Span, Time};

/// The amount in use from each time on.
pub(super) struct Occupancy(Vec<(Time, i64)>);

impl Occupancy {
    /// Of runs with their sizes.
    pub fn of(runs: impl Iterator<Item = (Span, u32)>) -> Self {
        let mut changes = BTreeMap::<Time, i64>::new();
        for (span, size) in runs {
            *changes.entry(span.start).or_default() += i64::from(size);
            *changes.entry(span.end).or_default() -= i64::from(size);
        }
        let (mut steps, mut in_use) = (Vec::new(), 0);
        for (time, change) in changes {
            in_use += change;
            steps.push((time, in_use));
        }
        Self(steps)
    }

    pub fn peak(&self) -> i64 {
        self.0.iter().map(|(_, in_use)| *in_use).max().unwrap_or(0)
    }

    pub fn seconds_above(&self, capacity: u32) -> Seconds {
        let steps = self.0.iter().zip(self.0.iter().skip(1));
        let above = steps.filter(|((_, in_use), _)| *in_use > i64::from(capacity));
        above.map(|((start, _), (end, _))| end - start).sum()
    }
}
