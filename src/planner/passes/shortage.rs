//! What becomes of a booking for which there is no longer room.
//!
//! An occurrence that has begun is left alone. Any other is changed only once the stored status has
//! listed it in `risk.revocable` for [`GRACE`]. Then:
//!
//! 1. If laycan chose its time and it starts within [`MOVE_WITHIN`], it moves inside its window.
//! 2. Failing that, it is revoked [`REVOKE_AHEAD`] of its start.

use std::collections::BTreeSet;

use super::draft::{Amendment, Draft};
use crate::{
    api::{ParsedReservation, Timestamp, Timing, reason::RefusalReason},
    engine::{Allocation, DAY, MINUTE, NEVER, Seconds, Span, Time},
    planner::{
        admission::Scope,
        context::Context,
        state::{Booking, REVOKE_AHEAD, Refusal, ReservationState, Risk, RiskCause, SKIPS_LISTED},
    },
};

/// Most nodes that go away are back by then.
const GRACE: Seconds = 2 * MINUTE;
/// Later bookings stay where they are: capacity has time to return.
pub const MOVE_WITHIN: Seconds = DAY;

/// Adds the risk from a root that is short, or from a queue that has been deleted.
pub fn note_shortage(cx: &Context<'_>, reservation: &ReservationState, mut draft: Draft) -> Draft {
    // One that is giving up its old time is looked at again once that is stored.
    if draft.amendment == Some(Amendment::StartedEarly) {
        return draft;
    }
    let risks = draft.risk.take().into_iter().chain(shortage_risk(cx, reservation, &draft));
    draft.risk = Risk::join_all(risks.collect());
    // No move can be tried there, and a booking that might have moved must not be revoked for that.
    if let Some(risk) = &mut draft.risk
        && reservation.root().is_some_and(|root| cx.has_unknown_room(root))
    {
        risk.is_revocable = false;
    }
    draft
}

fn shortage_risk(cx: &Context<'_>, reservation: &ReservationState, draft: &Draft) -> Option<Risk> {
    let booking = draft.booking.as_ref()?;
    let queue = &booking.spec.queue_name;
    let mut risk = if cx.queues.is_deleted(queue) {
        let periods =
            booking.occurrences(Span::since(cx.now)).into_iter().map(|(period, _)| period);
        Risk::new(RiskCause::QueueDeleted(queue.clone()), periods.collect())
    } else {
        cx.shortages.risk_to(&reservation.id.uid)?.clone()
    };
    let live = booking.waves.iter().filter(|wave| wave.span.end > cx.now);
    let origins: BTreeSet<_> = live.map(|wave| wave.origin).collect();
    risk.periods.retain(|period| origins.range(period.start..period.end).next().is_some());
    (!risk.periods.is_empty()).then_some(risk)
}

/// Moves or revokes each occurrence at risk whose time for that has come.
pub fn give_way(cx: &mut Context<'_>, reservation: &ReservationState, mut draft: Draft) -> Draft {
    let Some(stored) = draft.unamended_booking() else { return draft };
    let Some(mut risk) = draft.risk.take_if(|risk| risk.is_revocable) else { return draft };
    let flexible = stored.spec.parse().ok().filter(ParsedReservation::is_flexible);
    let announced_until = reservation.status.last_revocable_start();
    let mut changed = None::<Booking>;
    for period in std::mem::take(&mut risk.periods) {
        let booking = changed.as_ref().unwrap_or(&stored);
        let step = if announced_until.is_some_and(|last| period.start <= last) {
            next_step(cx, reservation, booking, flexible.as_ref(), period)
        } else {
            Step::WaitUntil(NEVER)
        };
        match step {
            Step::Become(booking) => changed = Some(booking),
            Step::WaitUntil(time) => {
                draft.requeue_by(time);
                risk.periods.push(period);
            }
        }
    }
    let Some(changed) = changed else { return Draft { risk: Some(risk), ..draft } };
    let has_time_left = changed.next_start(cx.now).is_some();
    let may_get_more = changed.series.is_some() && !cx.queues.is_deleted(&stored.spec.queue_name);
    if !has_time_left && !may_get_more {
        let refusal = Refusal::new(RefusalReason::Revoked, risk.cause.to_string());
        return Draft::revoked(refusal.after_revocation());
    }
    draft.risk = (!risk.periods.is_empty()).then_some(risk);
    draft.amended(changed, Amendment::GaveWay)
}

enum Step {
    WaitUntil(Time),
    Become(Booking),
}

/// For the occurrence in `period`. `flexible` is the spec, if laycan may choose its time.
fn next_step(
    cx: &mut Context<'_>,
    reservation: &ReservationState,
    booking: &Booking,
    flexible: Option<&ParsedReservation>,
    period: Span,
) -> Step {
    let Some(start) =
        booking.span_in(period).map(|span| span.start).filter(|start| *start > cx.now)
    else {
        return Step::WaitUntil(NEVER);
    };
    let Some(announced) = reservation.notice_given_at(start, cx.taken_over_at) else {
        return Step::WaitUntil(NEVER);
    };
    if cx.now < announced + GRACE {
        return Step::WaitUntil(announced + GRACE);
    }
    if let Some(parsed) = flexible {
        if cx.now < start - MOVE_WITHIN {
            return Step::WaitUntil(start - MOVE_WITHIN);
        }
        if let Some(moved) = move_in_window(cx, reservation, booking, parsed, period) {
            return Step::Become(moved);
        }
    }
    if cx.now < start - REVOKE_AHEAD {
        return Step::WaitUntil(start - REVOKE_AHEAD);
    }
    let mut rest = booking.with_waves(other_occurrences(booking, period));
    if let Some(series) = &mut rest.series {
        series.skipped.push(Timestamp(period.start));
        series.skipped.sort();
        series.skipped.truncate(SKIPS_LISTED);
        series.skipped_count = series.skipped_count.saturating_add(1);
    }
    Step::Become(rest)
}

fn move_in_window(
    cx: &mut Context<'_>,
    reservation: &ReservationState,
    booking: &Booking,
    parsed: &ParsedReservation,
    period: Span,
) -> Option<Booking> {
    let scope =
        Scope::of(cx, &booking.spec, &reservation.id.namespace).ok()?.in_place_of(Some(booking));
    let demand = scope.schedulable(cx, &parsed.demand).ok()?;
    let window = match &parsed.timing {
        Timing::Once(window) => window.ending_by(cx.now + scope.horizon),
        Timing::Series { recurrence, .. } => {
            recurrence.since(period.start).next()?.window(demand.longest())
        }
    };
    let (outcome, waves) = scope.search(&mut cx.without(reservation.charged.as_ref()), |search| {
        search.keep(other_occurrences(booking, period));
        search.place(&demand, window)
    });
    outcome.ok()?;
    Some(booking.with_waves(waves)).filter(Booking::fits_a_status)
}

fn other_occurrences(booking: &Booking, period: Span) -> Vec<Allocation> {
    booking.waves.iter().filter(|wave| !period.contains(wave.origin)).cloned().collect()
}
