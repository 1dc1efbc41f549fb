//! Giving up the rest of a booking that is no longer used.

use super::draft::{Amendment, Draft};
use crate::{
    engine::{ALWAYS, Span, Time},
    planner::{
        context::Context,
        state::{Booking, ReservationState},
    },
};

/// Copies the news of the linked workload or YARN application into the status, and releases the rest
/// if that has ended.
pub fn release_after_end(
    cx: &Context<'_>,
    reservation: &ReservationState,
    mut draft: Draft,
) -> Draft {
    let (Some(booking), Some(report)) = (draft.unamended_booking(), &reservation.application)
    else {
        return draft;
    };
    if booking.spec.application.as_deref() != Some(&report.of) {
        return draft;
    }
    // An end counts once, or it would release every later occurrence of a series too.
    let stored = reservation.status.application.as_ref();
    let was_known = stored.is_some_and(|stored| stored.ended && stored.id == report.status.id);
    // A workload's pods may take a while to go, and hold their room until then.
    let may_have_pods = cx.usage.is_none_or(|usage| usage.with_pods.contains(&reservation.id.uid));
    let mut status = report.status.clone();
    if report.of.workload.is_some() && may_have_pods && !was_known {
        status.ended = false;
    }
    let is_newly_ended = status.ended && !was_known;
    draft.application = Some(Box::new(status));
    if !is_newly_ended {
        return draft;
    }
    match without_the_rest(&booking, cx.now, cx.now) {
        Some(released) => draft.amended(released, Amendment::ReleasedAfterEnd),
        None => draft,
    }
}

/// Releases the rest if the dispatcher has seen no pod for the booking's `idleTimeout`.
pub fn release_unused(cx: &Context<'_>, reservation: &ReservationState, draft: Draft) -> Draft {
    let Some(booking) =
        draft.unamended_booking().filter(|booking| booking.spec.idle_timeout.is_some())
    else {
        return draft;
    };
    let idle_wave = cx.usage.and_then(|usage| usage.idle.get(&reservation.id.uid));
    match idle_wave.and_then(|origin| without_the_rest(&booking, *origin, cx.now)) {
        Some(released) => draft.amended(released, Amendment::ReleasedUnused),
        None => draft,
    }
}

/// `booking` without what is left of the occurrence whose period contains `time`, if anything is.
/// An occurrence of a series is released only once it has begun.
fn without_the_rest(booking: &Booking, time: Time, now: Time) -> Option<Booking> {
    let period = booking.period_containing(time);
    let span = booking.span_in(period)?;
    if span.end <= now || (booking.series.is_some() && span.start >= now) {
        return None;
    }
    let past = Span::new(ALWAYS.start, now);
    let waves = booking.waves.iter().filter_map(|wave| {
        if period.contains(wave.origin) { wave.within(past) } else { Some(wave.clone()) }
    });
    Some(booking.with_waves(waves.collect()))
}
