//! The spans of time that records cover, which grow with their age.

use jiff::tz::TimeZone;

use super::record::Record;
use crate::engine::{ALWAYS, DAY, HOUR, MINUTE, Period, QueueTree, Seconds, Span, Time};

/// How long after its end a month becomes one slot.
const MONTH_AFTER: Seconds = 35 * DAY;
/// The shorter slots, each with the same.
const LENGTHS: [(Seconds, Seconds); 3] = [(DAY, 6 * HOUR), (HOUR, HOUR), (15 * MINUTE, 5 * MINUTE)];

/// As they are at one instant.
pub(crate) struct Slots {
    now: Time,
    /// Of the budgets. No slot crosses the start of their current periods, or of their months.
    period_starts: Vec<Time>,
    zones: Vec<TimeZone>,
}

impl Slots {
    pub fn at(now: Time, tree: &QueueTree) -> Self {
        let mut slots = Self { now, period_starts: Vec::new(), zones: Vec::new() };
        for budget in tree.paths().filter_map(|path| path.queue.budget.as_ref()) {
            slots.period_starts.push(budget.period_containing(now).start);
            if !slots.zones.contains(&budget.zone) {
                slots.zones.push(budget.zone.clone());
            }
        }
        slots
    }

    pub const fn minute_containing(time: Time) -> Span {
        aligned(time, MINUTE)
    }

    pub fn containing(&self, time: Time) -> Span {
        let month = (Period::Month.containing(time, &TimeZone::UTC), MONTH_AFTER);
        let mut all =
            [month].into_iter().chain(LENGTHS.map(|(length, age)| (aligned(time, length), age)));
        let longest = all.find(|(slot, age)| slot.end + age <= self.now);
        let months = self.zones.iter().map(|zone| Period::Month.containing(time, zone));
        let sides = self.period_starts.iter().map(|&start| {
            if time < start { Span::new(ALWAYS.start, start) } else { Span::since(start) }
        });
        let slot = longest.map_or(Self::minute_containing(time), |(slot, _)| slot);
        months.chain(sides).fold(slot, Span::intersection)
    }

    /// Whether they belong in one record by now. `earlier` ends before `later` begins.
    pub fn are_joined(&self, earlier: &Record, later: &Record) -> bool {
        later.span.end <= self.containing(earlier.span.start).end
    }
}

const fn aligned(time: Time, length: Seconds) -> Span {
    let start = time - time.rem_euclid(length);
    Span::new(start, start + length)
}
