//! What a user would want to hear of, when a Reservation's status changes.

use std::sync::Arc;

use crate::{
    api::{Phase, reason::ReservationReason},
    model::Event,
    planner::{
        messages::Decision,
        passes::{Amendment, Draft, Unused},
        state::{Booking, PackedStatus, ReservationState},
    },
};

/// The draft's answer to the spec, unless that is the stored one.
pub fn new_decision(reservation: &ReservationState, draft: &Draft) -> Option<Decision> {
    let stored = reservation.status.decision(reservation.generation);
    Some(draft.decision()).filter(|new| Some(*new) != stored)
}

pub fn reservation_events(
    reservation: &ReservationState,
    draft: &Draft,
    new: &PackedStatus,
    warnings: &[Event],
) -> Vec<Event> {
    let mut events = Vec::new();
    if let (Some(decision), Some(ready)) = (new_decision(reservation, draft), &new.ready) {
        events.push(match decision {
            Decision::Admitted => Event::normal(decision.reason(), &*ready.message),
            Decision::Refused(reason) => Event::warning(reason, &*ready.message),
        });
        events.extend_from_slice(warnings);
    }
    let booked = new.admitted.as_ref().map_or("", |admitted| &admitted.message);
    events.extend(amendment_events(reservation, draft, booked));
    events.extend(risk_event(&reservation.status, new, draft));
    events.extend(reminder(&reservation.status, new));
    events.extend(release_ahead(&reservation.status, new));
    if reservation.status.phase != new.phase && reservation.charged.is_some() {
        events.extend(match new.phase {
            Some(Phase::Active) if draft.amendment == Some(Amendment::StartedEarly) => {
                Some(Event::normal(ReservationReason::StartedEarly, booked))
            }
            Some(Phase::Active) => Some(Event::normal(ReservationReason::Started, booked)),
            Some(Phase::Completed) => {
                Some(Event::normal(ReservationReason::Completed, "its time is over"))
            }
            _ => None,
        });
    }
    events
}

fn amendment_events(reservation: &ReservationState, draft: &Draft, booked: &str) -> Vec<Event> {
    let skipped = |booking: Option<&Arc<Booking>>| {
        booking.and_then(|booking| booking.series.as_ref()).map_or(0, |series| series.skipped_count)
    };
    let mut events = Vec::new();
    if skipped(draft.booking.as_ref()) > skipped(reservation.booking()) {
        events.push(Event::warning(ReservationReason::OccurrenceSkipped, booked));
    } else if draft.amendment == Some(Amendment::GaveWay) {
        let message = format!("moved out of a shortage; now {booked}");
        events.push(Event::warning(ReservationReason::Moved, message));
    }
    events.extend(match draft.amendment {
        Some(Amendment::Released(Unused::Wholly)) => Some(Event::warning(
            ReservationReason::ReleasedUnused,
            "no pod used it for its idleTimeout, so the rest of its time is released",
        )),
        Some(Amendment::Released(Unused::ForIdleTimeout)) => Some(Event::warning(
            ReservationReason::ReleasedIdle,
            "it has had no pod for its idleTimeout, so the rest of its time is released",
        )),
        Some(Amendment::Released(Unused::ForReleaseAfter)) => Some(Event::warning(
            ReservationReason::ReleasedIdle,
            "it was idle for the releaseAfter of its queue, so the rest of its time is released",
        )),
        Some(Amendment::ReleasedOnRequest) => Some(Event::normal(
            ReservationReason::Released,
            "the rest of its time is released, as spec.releaseFrom asks",
        )),
        Some(Amendment::MovedToOtherNodes) => Some(moved_to_other_nodes()),
        _ => None,
    });
    events
}

pub fn moved_to_other_nodes() -> Event {
    let message = "it has other nodes, and the same time; status.booking.allocations names them";
    Event::normal(ReservationReason::MovedToOtherNodes, message)
}

fn reminder(old: &PackedStatus, new: &PackedStatus) -> Option<Event> {
    let time = new.reminded_of.filter(|time| old.reminded_of != Some(*time))?;
    Some(if new.phase == Some(Phase::Active) {
        Event::normal(ReservationReason::EndsSoon, format!("it ends at {time}"))
    } else {
        Event::normal(ReservationReason::StartsSoon, format!("it starts at {time}"))
    })
}

fn release_ahead(old: &PackedStatus, new: &PackedStatus) -> Option<Event> {
    let time = new.release_at.filter(|time| old.release_at != Some(*time))?;
    let message = format!(
        "it is idle, and the rest of its time is released at {time} unless a pod uses it before then"
    );
    Some(Event::warning(ReservationReason::ReleaseAhead, message))
}

fn risk_event(old: &PackedStatus, new: &PackedStatus, draft: &Draft) -> Option<Event> {
    let first_revocable = new.risk.as_ref().and_then(|risk| risk.revocable.first());
    let is_newly_revocable =
        first_revocable.is_some_and(|first| old.revocable_since(first.start.0).is_none());
    match (old.true_risk(), new.true_risk()) {
        (old, Some(risk)) if old.is_none() || is_newly_revocable => {
            Some(Event::warning(ReservationReason::AtRisk, &*risk.message))
        }
        (Some(_), None) if new.is_live() && draft.amendment != Some(Amendment::GaveWay) => {
            Some(Event::normal(ReservationReason::NoLongerAtRisk, "there is room for it again"))
        }
        _ => None,
    }
}
