//! Cutting the starts within the lead time into no more forecasts than can be afforded.

use crate::{
    dispatch::context::Context,
    engine::{Seconds, Time},
};

/// Forecasts times what each one walks. It keeps them to tens of milliseconds in all.
const FORECAST_WORK: usize = 400_000;
const MIN_FORECASTS: usize = 12;
/// Each takes memory for every node.
const MAX_FORECASTS: usize = 128;

/// The starts that share one forecast. As a rule there is only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::dispatch) struct Period {
    pub first: Time,
    pub last: Time,
}

impl Period {
    pub const fn instant(time: Time) -> Self {
        Self { first: time, last: time }
    }

    pub const fn is_instant(self) -> bool {
        self.first == self.last
    }

    /// Whether what changes at `time` is not yet so at the first start, but is at the last.
    pub const fn has_change_at(self, time: Time) -> bool {
        self.first < time && time <= self.last
    }
}

pub(in crate::dispatch) fn affordable_forecasts(cx: Context<'_>) -> usize {
    let root = cx.root;
    let waves: usize = root.bookings.iter().map(|booking| booking.waves.len()).sum();
    let work_of_one =
        root.queues.len() + root.nodes.len() + root.pods.len() + waves + cx.coverage.unused.len();
    (FORECAST_WORK / work_of_one).clamp(MIN_FORECASTS, MAX_FORECASTS)
}

/// At most `limit` periods, in order, that hold all of `starts`. The first start is now.
///
/// The soonest starts stand alone. So does the latest, which has just come within the lead time:
/// that is when its victims are due. The rest are cut by how far off they are, so the cuts move
/// with the clock, and each start comes to be the first of a period.
pub(in crate::dispatch) fn periods(starts: &[Time], limit: usize) -> Vec<Period> {
    let mut periods: Vec<_> = starts.iter().copied().map(Period::instant).collect();
    if starts.len() <= limit {
        return periods;
    }
    let (soonest, latest) = (limit / 3, starts.len() - 1);
    let (now, merged_count) = (starts[0], limit - soonest - 1);
    let length = (starts[latest] - now) / Seconds::try_from(merged_count).unwrap_or(1) + 1;
    let merged = starts[soonest..latest]
        .chunk_by(|a, b| (a - now) / length == (b - now) / length)
        .map(|starts| Period { first: starts[0], last: starts[starts.len() - 1] });
    periods.splice(soonest..latest, merged);
    periods
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_start_is_dropped_and_no_limit_is_passed() {
        for count in [1, 12, 13, 129, 3601] {
            for limit in [MIN_FORECASTS, MAX_FORECASTS] {
                let starts: Vec<Time> = (1000..1000 + count).collect();
                let periods = periods(&starts, limit);
                assert!(periods.len() <= limit, "{count} starts in {limit}");
                let held = periods.iter().flat_map(|period| period.first..=period.last);
                assert_eq!(held.collect::<Vec<_>>(), starts);
                assert!(periods[0].is_instant() && periods[periods.len() - 1].is_instant());
            }
        }
    }
}
