//! Booking a series, and the extend pass that keeps it booked as the horizon rolls forward.
//!
//! A series is booked through the first midnight (UTC) at or past the horizon. So it is written once
//! a day, and always has the new day before any one-off can reach it.

use std::collections::BTreeSet;

use super::{
    Planner,
    admit::{Venue, beyond_horizon, fits_a_status},
    entry::{Booking, Holding, Progress},
    refusal::Refusal,
    waitlist::Interest,
};
use crate::{
    api::{ParsedReservation, Timestamp, limits, reason::RefusalReason},
    engine::{
        ALWAYS, Allocation, DAY, Demand, Occurrence, Recurrence, SearchError, Seconds, Span, Time,
        extent, format_duration,
    },
};

/// How many skipped ticks a status lists.
const SKIPS_LISTED: usize = 20;

/// How far a series should be booked at `now`.
pub(super) fn due_through(horizon: Seconds, now: Time) -> Time {
    let stride = horizon.clamp(1, DAY);
    (now + horizon + stride - 1).div_euclid(stride) * stride
}

/// When [`due_through`] next moves on.
pub(super) fn next_roll(horizon: Seconds, now: Time) -> Time {
    due_through(horizon, now) - horizon + 1
}

/// The outcome of trying every open occurrence.
struct Attempt {
    waves: Vec<Allocation>,
    through: Time,
    misses: Vec<(Occurrence, SearchError)>,
}

impl Attempt {
    fn finish(self) -> (Vec<Allocation>, Progress) {
        let ticks = self.misses.iter().map(|(occurrence, _)| Timestamp(occurrence.tick));
        let progress = Progress {
            through: self.through,
            skipped: ticks.take(SKIPS_LISTED).collect(),
            skipped_count: i32::try_from(self.misses.len()).unwrap_or(i32::MAX),
        };
        (self.waves, progress)
    }
}

impl Planner {
    /// An occurrence of `earlier` that has begun stays as it was booked.
    pub(super) fn book_series(
        &mut self,
        venue: &Venue,
        demand: &Demand,
        recurrence: &Recurrence,
        skip_conflicts: bool,
        earlier: Option<&Booking>,
    ) -> Result<(Vec<Allocation>, Progress), Refusal> {
        let (now, edge) = (self.now, self.now + venue.horizon);
        let ticks = check_schedule(demand, recurrence, Span::new(now, edge))?;
        let (kept, from) = earlier.map_or((Vec::new(), now), |earlier| carried_over(earlier, now));
        if ticks.is_empty() && kept.is_empty() {
            let mut refusal = beyond_horizon(venue);
            refusal.retry_at =
                recurrence.since(now).next().map(|first| first.tick - venue.horizon + 1);
            return Err(refusal);
        }
        let attempt = self.attempt(venue, Some(demand), recurrence, kept, from);
        // A night that the clocks make too short is skipped rather than held against the series.
        let conflicts = attempt
            .misses
            .iter()
            .filter(|(occurrence, miss)| occurrence.tick < edge && *miss != SearchError::NoTime);
        let (Some((first, miss)), Some((last, _))) =
            (conflicts.clone().next(), conflicts.clone().next_back())
        else {
            return Ok(attempt.finish());
        };
        if skip_conflicts && conflicts.count() < ticks.len() {
            return Ok(attempt.finish());
        }

        let window = first.window(demand.longest());
        let mut refusal =
            match (miss, self.search_alone(venue, |search| search.place(demand, window))) {
                (_, Err(SearchError::Short(short))) => self.too_large(venue, demand, &short),
                (SearchError::Short(short), _) => Refusal::no_room(short),
                _ => Refusal::search_limit(),
            };
        refusal.message = format!(
            "the occurrence of {} does not fit: {}",
            Timestamp(first.tick),
            refusal.message
        );
        if let Some(tick) = ticks.iter().find(|tick| **tick > last.tick) {
            refusal.fits_from(*tick);
        }
        refusal.retry_by((last.tick + 1).max(now + 1).min(next_roll(venue.horizon, now)));
        refusal.interest = Interest {
            fits: (refusal.reason != RefusalReason::InvalidSpec).then_some(ALWAYS),
            told: Some(ALWAYS),
            obstacle: None,
        };
        Err(refusal)
    }

    /// Whether the horizon has reached ticks that `booking` has not been offered.
    pub(super) fn is_due_for_extension(&self, booking: &Booking) -> bool {
        let path = self.catalog.tree.path(&booking.spec.queue_name);
        booking.series.as_ref().zip(path).is_some_and(|(series, path)| {
            series.through
                < due_through(self.catalog.horizon(path), self.now)
                    .min(booking.spec.until.unwrap_or(Time::MAX))
        })
    }

    /// `booking` with the new days and any skipped occurrences that now fit, if that is a change.
    pub(super) fn extend(
        &mut self,
        venue: &Venue,
        ask: &ParsedReservation,
        booking: &Booking,
        held: Option<&Holding>,
    ) -> Option<Booking> {
        let (recurrence, series) = ask.recurrence().zip(booking.series.as_ref())?;
        let due = self.is_due_for_extension(booking);
        if !due && series.skipped_count == 0 {
            return None;
        }
        let now = self.now;
        let (current, history) = (recurrence.period_containing(now).start, venue.path.history());
        let still_counts =
            |wave: &&Allocation| !due || wave.origin >= current || now < wave.span.end + history;
        let kept = booking.waves.iter().filter(still_counts).cloned().collect();
        let demand =
            self.check_open(venue, true).and_then(|()| self.runnable(venue, &ask.demand)).ok();
        let attempt = self.without(held, |planner| {
            planner.attempt(venue, demand.as_ref(), recurrence, kept, now)
        });
        let (waves, mut progress) = attempt.finish();
        // A horizon that was shortened takes nothing back.
        progress.through = progress.through.max(series.through);
        let unreported = series.skipped_count < progress.skipped_count;
        let extended = Booking { series: Some(Box::new(progress)), ..booking.with_waves(waves) };
        ((due || unreported || extended.waves != booking.waves)
            && extended != *booking
            && fits_a_status(&extended))
        .then_some(extended)
    }

    /// Tries each occurrence from `from` on that has no wave in `kept`. With no job, all are missed.
    fn attempt(
        &mut self,
        venue: &Venue,
        demand: Option<&Demand>,
        recurrence: &Recurrence,
        kept: Vec<Allocation>,
        from: Time,
    ) -> Attempt {
        let mut through = due_through(venue.horizon, self.now);
        let origins: BTreeSet<_> = kept.iter().map(|wave| wave.origin).collect();
        let (misses, waves) = self.search(venue, |search| {
            search.prefer_nodes_of(&kept);
            search.keep(kept);
            let mut misses = Vec::new();
            for (index, occurrence) in recurrence.since(from).enumerate() {
                // The limit is checked on admission, but a horizon can be lengthened afterwards.
                if occurrence.tick >= through || index == 2 * limits::OCCURRENCES {
                    through = through.min(occurrence.tick);
                    break;
                }
                if origins.range(occurrence.tick..occurrence.next).next().is_none() {
                    let placed = demand
                        .map(|demand| search.place(demand, occurrence.window(demand.longest())));
                    misses.extend(
                        placed
                            .unwrap_or(Err(SearchError::NoTime))
                            .err()
                            .map(|miss| (occurrence, miss)),
                    );
                }
            }
            misses
        });
        self.work += waves.len() as u64;
        Attempt { waves, through, misses }
    }
}

/// The ticks within `horizon`, if the schedule keeps the limits there.
fn check_schedule(
    demand: &Demand,
    recurrence: &Recurrence,
    horizon: Span,
) -> Result<Vec<Time>, Refusal> {
    let mut ticks = Vec::new();
    for occurrence in
        recurrence.since(horizon.start).take_while(|occurrence| occurrence.tick < horizon.end)
    {
        let Occurrence { tick, gap, leeway, .. } = occurrence;
        let (at, needed) = (Timestamp(tick), demand.shortest());
        let problem = if ticks.len() == limits::OCCURRENCES {
            format!(
                "schedule is past the limit of {} occurrences in the horizon",
                limits::OCCURRENCES
            )
        } else if leeway.is_some_and(|leeway| leeway < needed) {
            format!(
                "finishBy leaves the occurrence of {at} less than the {} that it needs",
                format_duration(needed)
            )
        } else if leeway.unwrap_or(demand.longest()) > gap {
            format!(
                "schedule makes the occurrence of {at} overlap the next, {} later",
                format_duration(gap)
            )
        } else {
            ticks.push(tick);
            continue;
        };
        return Err(Refusal::invalid(format!("spec.recurrence.{problem}")));
    }
    Ok(ticks)
}

/// The waves of the occurrences that have begun, and the first tick that an edit applies to.
fn carried_over(earlier: &Booking, now: Time) -> (Vec<Allocation>, Time) {
    let turn = earlier.recurrence().map_or(ALWAYS, |recurrence| recurrence.period_containing(now));
    let (until, from) = match extent(earlier.waves_in(turn)) {
        Some(current) if current.start <= now => (turn.end, now.max(current.end)),
        // Its tick has passed, but it was placed later in its window.
        Some(_) if turn != ALWAYS => (turn.start, turn.start),
        _ => (turn.start, now),
    };
    (earlier.waves_in(Span::new(ALWAYS.start, until)).cloned().collect(), from)
}
