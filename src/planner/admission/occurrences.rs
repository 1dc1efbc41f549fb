//! Searching for the occurrences of a series, one after the other.
//!
//! A series is booked through the first midnight (UTC) at or past the horizon. So it is written once
//! a day, and always has the new day before any one-off can reach it.

use std::collections::BTreeSet;

use super::scope::Scope;
use crate::{
    api::limits,
    engine::{Allocation, DAY, Demand, Recurrence, SearchError, Seconds, Time},
    planner::{
        context::Context,
        state::{BookedOccurrences, Booking, Rest, SearchInput, SeriesSearch, Size},
    },
};

pub const ONE_WAVE: Size = Size { waves: 1, with_nodes: 1 };

/// A search pauses after so many. The tests' number is small, so that their longer series do.
const STEPS_BEFORE_PAUSE: u64 = if cfg!(test) { 5000 } else { 200_000 };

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

/// Tries each occurrence from `from` on that has no wave in `kept`, which `cx` must hold. With no
/// demand, or once the size of the booking has reached `allowance`, they are skipped. `None` if it
/// has paused.
pub fn book_occurrences(
    cx: &mut Context<'_>,
    scope: &Scope,
    demand: Option<&Demand>,
    recurrence: &Recurrence,
    kept: Vec<Allocation>,
    from: Time,
    allowance: Size,
) -> Option<BookedOccurrences> {
    if cx.searches.is_some_and(|searches| searches.is_paused()) {
        return None;
    }
    let input = SearchInput {
        root: scope.path.root().name.clone(),
        spec: scope.spec.clone(),
        demand: demand.cloned(),
        names_nodes: scope.nodes.is_some(),
        kept,
    };
    let begun = cx.searches.and_then(|searches| searches.take(&input));
    let was_begun = begun.is_some();
    let mut search = begun.unwrap_or_else(|| {
        cx.trial.count_work_on(&input.kept);
        new_search(due_through(scope.horizon, cx.now), from, Size::of(&input.kept))
    });
    let steps_before = cx.trial.steps();
    go_on(cx, scope, recurrence, &input, allowance, &mut search);

    // Also if it is over, since what follows a long search is costly too.
    let pauses = cx.trial.steps() - steps_before >= STEPS_BEFORE_PAUSE;
    let Some(searches) = cx.searches.filter(|_| pauses || was_begun) else {
        return Some(search.booked);
    };
    let booked = (!pauses).then(|| search.booked.clone());
    searches.keep(input, search);
    searches.set_paused(pauses);
    booked
}

const fn new_search(through: Time, from: Time, size: Size) -> SeriesSearch {
    SeriesSearch {
        booked: BookedOccurrences {
            waves: Vec::new(),
            through,
            skipped: Vec::new(),
            is_at_limit: false,
        },
        rest: Some(Rest { from, ticks_tried: 0, size, paused: None }),
    }
}

/// Until it is over or, if `cx` allows that, it is time to pause.
fn go_on(
    cx: &mut Context<'_>,
    scope: &Scope,
    recurrence: &Recurrence,
    SearchInput { demand, kept, .. }: &SearchInput,
    allowance: Size,
    SeriesSearch { booked, rest }: &mut SeriesSearch,
) {
    let Some(Rest { from, ticks_tried, mut size, paused }) = rest.take() else { return };
    let origins: BTreeSet<_> = kept.iter().map(|wave| wave.origin).collect();
    let may_pause = cx.searches.is_some();
    let ((), placed) = scope.search(cx, |search| {
        match paused {
            Some(paused) => search.go_on_from(paused),
            None => search.prefer_nodes_of(kept),
        }
        for (index, occurrence) in (ticks_tried..).zip(recurrence.since(from)) {
            // The limit is checked on admission, but a horizon can be lengthened afterwards.
            if occurrence.tick >= booked.through || index == 2 * limits::OCCURRENCES {
                booked.through = booked.through.min(occurrence.tick);
                break;
            }
            if may_pause
                && index > ticks_tried
                && search.steps() >= STEPS_BEFORE_PAUSE
                && let Some(paused) = search.pause()
            {
                *rest = Some(Rest {
                    from: occurrence.tick,
                    ticks_tried: index,
                    size,
                    paused: Some(paused),
                });
                break;
            }
            if origins.range(occurrence.tick..occurrence.next).next().is_some() {
                continue;
            }
            booked.is_at_limit |= (size + ONE_WAVE).exceeds(allowance);
            let placed = match demand.as_ref().filter(|_| !booked.is_at_limit) {
                Some(demand) => {
                    search.place_next(demand, occurrence.window(demand.longest())).map(Size::of)
                }
                None => Err(SearchError::NoTime),
            };
            match placed {
                Ok(more) => size = size + more,
                Err(error) => booked.skipped.push((occurrence, error)),
            }
        }
    });
    if rest.is_none() {
        booked.waves = placed;
        booked.waves.splice(0..0, kept.iter().cloned());
        booked.waves.sort();
        booked.waves.shrink_to_fit();
    }
}
