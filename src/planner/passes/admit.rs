//! Answering a spec that is new, has been edited, or is waiting.

use std::sync::Arc;

use super::draft::{Amendment, Draft};
use crate::{
    api::{Phase, reason::RefusalReason},
    engine::{Allocation, Time},
    planner::{
        admission::try_admit,
        context::Context,
        messages::Decision,
        state::{Booking, Lifecycle, PackedSpec, Refusal, ReservationState},
    },
};

/// Judges the spec, unless it is the one that is booked. A refused edit leaves the booking as it is.
pub fn admit(cx: &mut Context<'_>, reservation: &ReservationState, mut draft: Draft) -> Draft {
    // One that has just been revoked is judged again once that is stored.
    if draft.amendment == Some(Amendment::Revoked) {
        return draft;
    }
    let spec = match &reservation.spec {
        Ok(spec) => spec,
        Err(problem) => return Draft { refusal: Some(Refusal::invalid(problem)), ..draft },
    };
    match draft.booking.clone() {
        None if reservation.is_deleting => return draft,
        // Whatever this leader's clock says: no successor would void a write that books it.
        None if reservation.status.decision(reservation.generation)
            == Some(Decision::Refused(RefusalReason::Expired)) =>
        {
            return Draft { refusal: Some(Refusal::expired()), ..draft };
        }
        None => {}
        Some(booking) if booking.spec == *spec => return draft,
        Some(booking) if booking.spec.decode().books_the_same_as(&spec.decode()) => {
            return booked(draft, Booking { spec: spec.clone(), ..Booking::clone(&booking) });
        }
        Some(booking) if has_finished(cx, &draft, &booking) => {
            let message = "it has already finished, and an edit does not book it again; create another Reservation";
            let refusal = Refusal::new(RefusalReason::AlreadyFinished, message);
            return Draft { refusal: Some(refusal), ..draft };
        }
        Some(booking) => {
            if let Some(rest) = without_new_exceptions(&booking, spec, cx.now) {
                draft.amendment.get_or_insert(Amendment::Edited);
                return booked(draft, rest);
            }
        }
    }
    match try_admit(cx, &reservation.id.namespace, spec, reservation.charged.as_ref()) {
        Ok(booking) => {
            // It fits where it is now, whatever threatened it before.
            draft.risk = None;
            // The edit was made to the stored booking, so a release must be made again next time.
            if draft.amendment.take_if(|it| it.is_release()) == Some(Amendment::ReleasedAfterEnd) {
                draft.application.clone_from(&reservation.status.application);
            }
            draft.is_new_promise = !(booking.has_begun(cx.now)
                && reservation.booking().is_some_and(|old| old.has_begun(cx.now)));
            if draft.booking.is_some() {
                draft.amendment.get_or_insert(Amendment::Edited);
            }
            booked(draft, booking)
        }
        Err(refusal) => refused(draft, reservation, refusal),
    }
}

/// The series less the occurrences that `spec` leaves out, if it asks for nothing new.
fn without_new_exceptions(booking: &Booking, spec: &Arc<PackedSpec>, now: Time) -> Option<Booking> {
    let (before, after) =
        (booking.spec.recurrence.as_ref()?.left_out(), spec.recurrence.as_ref()?.left_out());
    let without_exceptions = |spec: &PackedSpec| {
        let mut spec = spec.decode();
        spec.recurrence.iter_mut().for_each(|recurrence| recurrence.except.clear());
        spec
    };
    let wants_one_back = before.difference(after).any(|tick| *tick >= now);
    if wants_one_back
        || !without_exceptions(&booking.spec).books_the_same_as(&without_exceptions(spec))
    {
        return None;
    }
    let periods = after.difference(before).map(|tick| booking.period_containing(*tick));
    let dropped: Vec<_> = periods
        .filter(|period| booking.span_in(*period).is_some_and(|span| span.start > now))
        .collect();
    let is_kept = |wave: &&Allocation| !dropped.iter().any(|period| period.contains(wave.origin));
    let mut rest = Booking {
        spec: spec.clone(),
        ..booking.with_waves(booking.waves.iter().filter(is_kept).cloned().collect())
    };
    if let Some(series) = &mut rest.series {
        let listed = series.skipped.extract_if(.., |tick| after.contains(&tick.0)).count();
        series.skipped_count =
            series.skipped_count.saturating_sub(i32::try_from(listed).unwrap_or(0));
    }
    Some(rest).filter(Booking::fits_a_status)
}

/// A workload that runs on past the end of its booking may still have that extended.
fn has_finished(cx: &Context<'_>, draft: &Draft, booking: &Booking) -> bool {
    let is_overrunning = booking.series.is_none()
        && booking.spec.application.as_ref().is_some_and(|it| it.workload.is_some())
        && draft.application.as_ref().is_none_or(|status| !status.ended)
        && booking.has_begun(cx.now);
    Lifecycle::of(booking, cx.now).phase == Phase::Completed && !is_overrunning
}

fn booked(mut draft: Draft, booking: Booking) -> Draft {
    if draft.booking.is_none_or(|old| old.spec.application != booking.spec.application) {
        draft.application = None;
    }
    draft.booking = Some(Arc::new(booking));
    draft
}

fn refused(mut draft: Draft, reservation: &ReservationState, refusal: Refusal) -> Draft {
    draft.is_fragmented = refusal.reason == RefusalReason::Fragmented;
    let was_revoked = reservation.status.decision(reservation.generation)
        == Some(Decision::Refused(RefusalReason::Revoked));
    let is_final = matches!(refusal.reason, RefusalReason::Expired | RefusalReason::InvalidSpec);
    draft.refusal =
        Some(if was_revoked && !is_final { refusal.after_revocation() } else { refusal });
    draft
}
