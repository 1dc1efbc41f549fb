//! Booking a series.
//!
//! A series is booked through the first midnight (UTC) at or past the horizon. So it is written once
//! a day, and always has the new day before any one-off can reach it.

use std::{collections::BTreeSet, sync::Arc};

use super::{scope::Scope, size::Size};
use crate::{
    api::{Timestamp, limits, reason::RefusalReason},
    engine::{
        ALWAYS, Allocation, DAY, Demand, Occurrence, Recurrence, SearchError, Seconds, Span, Time,
        format_duration,
    },
    planner::{
        context::Context,
        state::{Booking, Refusal, RetryTriggers, SKIPS_LISTED, SeriesProgress},
    },
};

const ONE_WAVE: Size = Size { waves: 1, with_nodes: 1 };

/// How far a series should be booked at `now`.
fn due_through(horizon: Seconds, now: Time) -> Time {
    let stride = horizon.clamp(1, DAY);
    (now + horizon + stride - 1).div_euclid(stride) * stride
}

/// When [`due_through`] next moves on.
pub fn next_extension_at(horizon: Seconds, now: Time) -> Time {
    due_through(horizon, now) - horizon + 1
}

/// Whether `booking` is a series, and the horizon has reached ticks that it has not been offered.
pub fn is_due_for_extension(cx: &Context<'_>, booking: &Booking) -> bool {
    let (Some(series), Some(recurrence)) = (&booking.series, &booking.spec.recurrence) else {
        return false;
    };
    cx.queues.tree().path(&booking.spec.queue_name).is_some_and(|path| {
        series.through < due_through(cx.queues.horizon(path), cx.now).min(recurrence.end())
    })
}

/// The outcome of trying every occurrence that was not booked yet.
pub struct BookedOccurrences {
    pub waves: Vec<Allocation>,
    through: Time,
    skipped: Vec<(Occurrence, SearchError)>,
    /// Some were not tried, as the booking was as large as its namespace's limit allows.
    is_at_limit: bool,
}

impl BookedOccurrences {
    pub fn progress(&self) -> SeriesProgress {
        let ticks = self.skipped.iter().map(|(occurrence, _)| Timestamp(occurrence.tick));
        SeriesProgress {
            through: self.through,
            skipped: ticks.take(SKIPS_LISTED).collect(),
            skipped_count: i32::try_from(self.skipped.len()).unwrap_or(i32::MAX),
        }
    }
}

/// `earlier` is the booking of the spec's earlier version, which `cx` must leave out. Its
/// occurrences that have begun stay as they were booked.
pub fn book(
    cx: &mut Context<'_>,
    scope: &Scope,
    demand: &Demand,
    recurrence: &Recurrence,
    skip_conflicts: bool,
    earlier: Option<&Booking>,
) -> Result<BookedOccurrences, Refusal> {
    let now = cx.now;
    let horizon = Span::new(now, now + scope.horizon);
    let ticks = check_schedule(demand, recurrence, horizon)?;
    let (kept, from) = earlier.map_or((Vec::new(), now), |earlier| carried_over(earlier, now));
    if ticks.is_empty() && kept.is_empty() {
        let mut refusal = scope.beyond_horizon();
        refusal.retry_at = recurrence.since(now).next().map(|first| first.tick - scope.horizon + 1);
        return Err(refusal);
    }
    let allowance = scope.wave_allowance(cx, earlier);
    let past_limit = |cx: &Context<'_>, size| {
        let mut refusal = scope.past_wave_limit(cx, size);
        // With each tick that passes, it asks for less.
        refusal.retry_at = ticks.first().map(|tick| tick + 1);
        refusal
    };
    // What is sure to be past the limit needs no search.
    let to_book = ticks.iter().filter(|tick| **tick >= from).count();
    let least = Size::least(demand, to_book, &scope.path, horizon, scope.nodes.is_some());
    if least.exceeds(allowance) {
        return Err(past_limit(cx, least));
    }
    let cx = &mut cx.nested();
    if let Some(earlier) = earlier {
        let begun = Arc::new(earlier.with_waves(kept.clone()));
        cx.trial.charge(cx.queues.charged(begun, &scope.namespace));
    }
    let booked = book_occurrences(cx, scope, Some(demand), recurrence, kept, from, allowance);
    let size =
        Size::of(&booked.waves) + if booked.is_at_limit { ONE_WAVE } else { Size::default() };
    if size.exceeds(allowance) {
        return Err(past_limit(cx, size));
    }
    // A night that the clocks make too short is skipped rather than held against the series.
    let is_conflict = |(occurrence, error): &&(Occurrence, SearchError)| {
        occurrence.tick < horizon.end && *error != SearchError::NoTime
    };
    let conflicts: Vec<_> = booked.skipped.iter().filter(is_conflict).collect();
    let (Some((first, error)), Some((last, _))) = (conflicts.first(), conflicts.last()) else {
        return Ok(booked);
    };
    if skip_conflicts && conflicts.len() < ticks.len() {
        return Ok(booked);
    }
    let mut refusal = why_not(cx, scope, demand, first, error);
    if let Some(tick) = ticks.iter().find(|tick| **tick > last.tick) {
        refusal.fits_from(*tick);
    }
    refusal.retry_by((last.tick + 1).max(now + 1).min(next_extension_at(scope.horizon, now)));
    Err(refusal)
}

fn why_not(
    cx: &mut Context<'_>,
    scope: &Scope,
    demand: &Demand,
    occurrence: &Occurrence,
    error: &SearchError,
) -> Refusal {
    let window = occurrence.window(demand.longest());
    let alone = scope.span_in_empty_queue(cx, |search| search.place(demand, window));
    let mut refusal = match (error, alone) {
        (_, Err(SearchError::Short(short))) => {
            scope.too_large(cx, demand, &short, |search| search.place(demand, window))
        }
        (SearchError::Short(short), _) => {
            let never = scope.past_sharing_limit(cx, |search| search.place(demand, window));
            never.unwrap_or_else(|| Refusal::no_room(short))
        }
        _ => Refusal::search_limit(),
    };
    let tick = Timestamp(occurrence.tick);
    refusal.message = format!("the occurrence of {tick} does not fit: {}", refusal.message);
    refusal.triggers = RetryTriggers::ANY_CHANGE;
    if refusal.reason == RefusalReason::InvalidSpec {
        refusal.triggers.may_fit_in = None;
    }
    refusal
}

/// Tries each occurrence from `from` on that has no wave in `kept`, which `cx` must hold. With no
/// demand, or once the size of the booking has reached `allowance`, they are skipped.
pub fn book_occurrences(
    cx: &mut Context<'_>,
    scope: &Scope,
    demand: Option<&Demand>,
    recurrence: &Recurrence,
    mut kept: Vec<Allocation>,
    from: Time,
    allowance: Size,
) -> BookedOccurrences {
    let mut through = due_through(scope.horizon, cx.now);
    let origins: BTreeSet<_> = kept.iter().map(|wave| wave.origin).collect();
    let mut size = Size::of(&kept);
    let (mut skipped, mut is_at_limit) = (Vec::new(), false);
    cx.trial.count_work_on(&kept);
    let ((), mut placed) = scope.search(cx, |search| {
        search.prefer_nodes_of(&kept);
        for (index, occurrence) in recurrence.since(from).enumerate() {
            // The limit is checked on admission, but a horizon can be lengthened afterwards.
            if occurrence.tick >= through || index == 2 * limits::OCCURRENCES {
                through = through.min(occurrence.tick);
                break;
            }
            if origins.range(occurrence.tick..occurrence.next).next().is_some() {
                continue;
            }
            is_at_limit |= (size + ONE_WAVE).exceeds(allowance);
            let placed = match demand.filter(|_| !is_at_limit) {
                Some(demand) => {
                    search.place_next(demand, occurrence.window(demand.longest())).map(Size::of)
                }
                None => Err(SearchError::NoTime),
            };
            match placed {
                Ok(more) => size = size + more,
                Err(error) => skipped.push((occurrence, error)),
            }
        }
    });
    kept.append(&mut placed);
    kept.sort();
    kept.shrink_to_fit();
    BookedOccurrences { waves: kept, through, skipped, is_at_limit }
}

/// The ticks within `horizon`, if the schedule keeps the limits there.
fn check_schedule(
    demand: &Demand,
    recurrence: &Recurrence,
    horizon: Span,
) -> Result<Vec<Time>, Refusal> {
    let mut ticks = Vec::new();
    for occurrence in recurrence.since(horizon.start).take_while(|next| next.tick < horizon.end) {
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
    let period = earlier.period_containing(now);
    let (until, from) = match earlier.span_in(period) {
        Some(current) if current.start <= now => (period.end, now.max(current.end)),
        // Its tick has passed, but it was placed later in its window.
        Some(_) if period != ALWAYS => (period.start, period.start),
        _ => (period.start, now),
    };
    (earlier.waves_in(Span::new(ALWAYS.start, until)).cloned().collect(), from)
}
