//! When the occurrences of a series fall.
//!
//! The schedule is evaluated on the wall clock and then mapped to instants: a time that the clocks
//! skip fires when they resume, and one that they repeat fires the first time.

use std::collections::BTreeSet;

use croner::Cron;
use jiff::{
    SignedDuration, Timestamp,
    civil::{self, DateTime},
    tz::{AmbiguousOffset, TimeZone},
};

use super::{
    NEVER, Seconds, Span, Time, Window,
    cron::{self, ScheduleError, TimesOfDay},
};

#[derive(Clone, Debug)]
pub struct Recurrence {
    cron: Cron,
    times: TimesOfDay,
    zone: TimeZone,
    finish_by: Option<civil::Time>,
    /// Only ticks within this count.
    lifetime: Span,
    /// The ticks that are left out.
    except: BTreeSet<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occurrence {
    pub tick: Time,
    /// The next tick, whether or not the series lasts that long.
    pub next: Time,
    /// The instant of `finish_by`.
    finish: Option<Time>,
    /// On the wall clock, and so the same on the nights that it changes: the time from the tick to
    /// the next tick, and to `finish_by`.
    pub gap: Seconds,
    pub leeway: Option<Seconds>,
}

impl Occurrence {
    /// Where a demand that takes at least `length` may go.
    pub fn window(self, length: Seconds) -> Window {
        match self.finish {
            Some(finish) => Window::free(self.tick, finish),
            None => Window::pinned(self.tick, self.next.max(self.tick + length)),
        }
    }
}

impl Recurrence {
    /// `schedule` has five cron fields. Only its ticks within `lifetime` count.
    pub fn new(
        schedule: &str,
        zone: TimeZone,
        finish_by: Option<civil::Time>,
        lifetime: Span,
    ) -> Result<Self, ScheduleError> {
        let cron = cron::parse(schedule)?;
        match cron.find_next_occurrence(&DateTime::constant(2000, 1, 1, 0, 0, 0, 0), true) {
            Ok(_) => Ok(Self {
                times: TimesOfDay::of(&cron),
                cron,
                zone,
                finish_by,
                lifetime,
                except: BTreeSet::new(),
            }),
            Err(_) => Err(ScheduleError::NoSuchDay),
        }
    }

    /// Leaves out a tick. Fails with the next tick, if `time` is none.
    pub fn leave_out(&mut self, time: Time) -> Result<(), Option<Time>> {
        let next = self.ticks_after(time - 1).next().map(|(_, tick)| tick);
        if next != Some(time) {
            return Err(next);
        }
        self.except.insert(time);
        Ok(())
    }

    /// Whether it names a time that the clocks skip or repeat. The years looked at are fixed, so that
    /// the answer does not change as time passes. They put each date on each day of the week.
    pub fn names_a_changing_hour(&self) -> bool {
        const FROM_2027: Timestamp = Timestamp::constant(1_798_761_600, 0);
        const CHANGES_IN_11_YEARS: usize = 22;
        self.zone.following(FROM_2027).take(CHANGES_IN_11_YEARS).any(|change| {
            let time = change.timestamp();
            let before = self.zone.to_offset(time - SignedDuration::from_secs(1)).to_datetime(time);
            let after = change.offset().to_datetime(time);
            let tick = self.cron.find_next_occurrence(&before.min(after), true);
            tick.is_ok_and(|tick| tick < before.max(after))
        })
    }

    pub const fn left_out(&self) -> &BTreeSet<Time> {
        &self.except
    }

    pub const fn is_flexible(&self) -> bool {
        self.finish_by.is_some()
    }

    /// No tick is at or after this.
    pub const fn end(&self) -> Time {
        self.lifetime.end
    }

    /// The occurrences with a tick at or after `from`.
    pub fn since(&self, from: Time) -> impl Iterator<Item = Occurrence> {
        let from = from.max(self.lifetime.start);
        let mut ticks = self.ticks_after(from - 1).peekable();
        let occurrences = std::iter::from_fn(move || {
            let (wall, tick) = ticks.next()?;
            let next = ticks.peek();
            let finish = self.finish_by.and_then(|time| {
                let today = wall.date().to_datetime(time);
                if today > wall { Some(today) } else { today.tomorrow().ok() }
            });
            let seconds_to = |later: DateTime| later.duration_since(wall).as_secs();
            Some(Occurrence {
                tick,
                next: next.map_or(NEVER, |(_, next)| *next),
                finish: finish.and_then(|finish| self.instant(finish)),
                gap: next.map_or(NEVER, |(next, _)| seconds_to(*next)),
                leeway: finish.map(seconds_to),
            })
        });
        occurrences
            .take_while(|occurrence| occurrence.tick < self.lifetime.end)
            .filter(|occurrence| !self.except.contains(&occurrence.tick))
    }

    /// From the last tick at or before `time` to the next. A wave belongs to the occurrence whose
    /// period it begins in.
    pub fn period_containing(&self, time: Time) -> Span {
        let start = self.wall(time).and_then(|wall| {
            let earlier = self.cron.find_previous_occurrence(&wall, true).ok()?;
            self.instant(earlier)
        });
        // In a repeated hour, ticks that are later on the wall clock have already fired.
        let mut period = Span::new(start.unwrap_or(time).min(time), NEVER);
        for (_, tick) in self.ticks_after(period.start) {
            if tick > time {
                period.end = tick;
                break;
            }
            period.start = tick;
        }
        period
    }

    /// Wall-clock times with their instants, which strictly ascend.
    fn ticks_after(&self, mut last: Time) -> impl Iterator<Item = (DateTime, Time)> {
        let (mut wall, mut is_tick) = (self.wall(last), false);
        std::iter::from_fn(move || {
            loop {
                let before = wall.take()?;
                let next = match is_tick.then(|| self.times.after(before)).flatten() {
                    Some(on_the_same_day) => on_the_same_day,
                    None => self.cron.find_next_occurrence(&before, false).ok()?,
                };
                (wall, is_tick) = (Some(next), true);
                let tick = self.instant(next)?;
                if tick > last {
                    last = tick;
                    return Some((next, tick));
                }
            }
        })
    }

    fn wall(&self, time: Time) -> Option<DateTime> {
        Some(self.zone.to_datetime(Timestamp::from_second(time).ok()?))
    }

    fn instant(&self, wall: DateTime) -> Option<Time> {
        let ambiguous = self.zone.to_ambiguous_timestamp(wall);
        let earlier = ambiguous.earlier().ok()?;
        let instant = match ambiguous.offset() {
            AmbiguousOffset::Gap { .. } => self.zone.following(earlier).next()?.timestamp(),
            _ => earlier,
        };
        Some(instant.as_second())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::ALWAYS;

    fn time(text: &str) -> Time {
        text.parse::<Timestamp>().unwrap().as_second()
    }

    fn series(schedule: &str, zone: &str) -> Recurrence {
        Recurrence::new(schedule, TimeZone::get(zone).unwrap(), None, ALWAYS).unwrap()
    }

    fn ticks(series: &Recurrence, from: &str, count: usize) -> Vec<Time> {
        series.since(time(from)).take(count).map(|occurrence| occurrence.tick).collect()
    }

    #[test]
    fn the_ticks_are_those_that_croner_finds() {
        for schedule in ["* * * * *", "5 * * * *", "0,59 0,23 * * 1-5", "*/7 3-5 L * *", "@daily"] {
            let (series, from) = (series(schedule, "UTC"), "2027-01-30T04:06:30Z");
            let next = |wall: &DateTime| series.cron.find_next_occurrence(wall, false).ok();
            let walls = std::iter::successors(series.wall(time(from)), next).skip(1).take(200);
            let expected: Vec<_> = walls.map(|wall| series.instant(wall).unwrap()).collect();
            assert_eq!(ticks(&series, from, 200), expected, "{schedule}");
        }
    }

    #[test]
    fn a_repeated_time_fires_once() {
        let berlin = series("0 2 * * *", "Europe/Berlin");
        let expected =
            ["2027-10-30T02:00+02:00", "2027-10-31T02:00+02:00", "2027-11-01T02:00+01:00"];
        assert_eq!(ticks(&berlin, "2027-10-30T00:00Z", 3), expected.map(time));
        assert_eq!(ticks(&berlin, "2027-10-31T00:00:01Z", 1), [time(expected[2])]);
    }

    #[test]
    fn a_skipped_time_fires_when_the_clocks_resume() {
        for schedule in ["0 2 * * *", "30 2 * * *", "15,45 2 * * *"] {
            let new_york = series(schedule, "America/New_York");
            let found = ticks(&new_york, "2027-03-14T00:00-05:00", 2);
            assert_eq!(found[0], time("2027-03-14T03:00-04:00"));
            assert!(found[1] >= time("2027-03-15T02:00-04:00"));
        }
    }

    #[test]
    fn every_instant_is_in_the_period_of_the_tick_before_it() {
        let series = series("*/20 * * * *", "Europe/Berlin");
        for night in ["2027-10-30T22:00Z", "2027-03-27T22:00Z"] {
            for occurrence in series.since(time(night)).take(20) {
                let period = Span::new(occurrence.tick, occurrence.next);
                for instant in [period.start, period.start.midpoint(period.end), period.end - 1] {
                    assert_eq!(series.period_containing(instant), period);
                }
            }
        }
    }

    #[test]
    fn only_a_tick_in_an_hour_that_changes_is_noticed() {
        for (schedule, zone, expected) in [
            ("30 2 * * *", "Europe/Berlin", true),
            ("0 1 * * 0", "America/New_York", true),
            ("0 3 * * *", "Europe/Berlin", false),
            ("30 2 * * 1-5", "Europe/Berlin", false),
            ("* * * * *", "Asia/Tokyo", false),
        ] {
            assert_eq!(series(schedule, zone).names_a_changing_hour(), expected, "{schedule}");
        }
    }

    #[test]
    fn a_schedule_that_never_fires_is_refused() {
        assert!(Recurrence::new("0 0 30 2 *", TimeZone::UTC, None, ALWAYS).is_err());
        assert!(Recurrence::new("0 0 0 * * *", TimeZone::UTC, None, ALWAYS).is_err());
    }
}
