//! Answering a spec that is new, has been edited, or is waiting.

use std::sync::Arc;

use super::draft::{Amendment, Draft};
use crate::{
    api::{Phase, reason::RefusalReason},
    planner::{
        admission::try_admit,
        context::Context,
        messages::Decision,
        state::{Booking, Lifecycle, Refusal, ReservationState},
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
        Some(_) => {}
    }
    match try_admit(cx, &reservation.id.namespace, spec, reservation.charged.as_ref()) {
        Ok(booking) => {
            // It fits where it is now, whatever threatened it before.
            draft.risk = None;
            draft.is_new_promise = !reservation.booking().is_some_and(|old| old.has_begun(cx.now));
            if draft.booking.is_some() {
                draft.amendment.get_or_insert(Amendment::Edited);
            }
            booked(draft, booking)
        }
        Err(refusal) => refused(draft, reservation, refusal),
    }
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
