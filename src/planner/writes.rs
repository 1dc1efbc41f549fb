//! Proposing the writes that reconciling has asked for.

use std::sync::Arc;

use super::{
    messages::{ObjectVersion, Write, WriteBody},
    reconcile::{Action, StatusUpdate},
    state::{Booking, PackedStatus},
    status::moved_to_other_nodes,
    term::Term,
};
use crate::{
    api::{Phase, Reservation, Stored},
    engine::Time,
    model::Uid,
};

/// Records what `action` asks for as pending, and gives the writes that store it.
pub fn propose(term: &mut Term, uid: &Uid, action: Action, now: Time) -> Vec<Write> {
    match action {
        Action::Nothing => Vec::new(),
        Action::WriteStatus(update) => Vec::from_iter(propose_status(term, uid, *update, now)),
        Action::WriteConditions(status, event) => {
            let body = WriteBody::ReservationConditions(Box::new(status.encode(None).into()));
            let target = propose_same_booking(term, uid, Some(*status), now);
            Vec::from_iter(
                target.map(|target| Write { events: vec![event], ..Write::new(target, body) }),
            )
        }
        Action::Delete => {
            let target = propose_same_booking(term, uid, None, now);
            Vec::from_iter(target.map(|target| Write::new(target, WriteBody::Delete)))
        }
        Action::MoveOthers(moved) => {
            let moves = moved.into_iter();
            moves.filter_map(|(other, booking)| propose_move(term, &other, booking, now)).collect()
        }
    }
}

fn propose_status(term: &mut Term, uid: &Uid, update: StatusUpdate, now: Time) -> Option<Write> {
    let StatusUpdate {
        status,
        booking,
        final_at_revision,
        affects_shortage,
        moves_current_places,
        events,
        decision,
    } = update;
    let target = term.store.reservations().get(uid)?.object_version();
    let body = WriteBody::ReservationStatus(Box::new(
        status.encode(booking.as_deref().map(Booking::encode)),
    ));
    let takes_capacity =
        term.store.propose(uid, status, booking, final_at_revision, &term.queues, now);
    if affects_shortage {
        term.store.note_booking_replaced(uid);
    }
    if moves_current_places {
        term.store.note_move(uid, now);
    }
    Some(Write { target, body, takes_capacity, events, decision })
}

fn propose_move(term: &mut Term, uid: &Uid, booking: Booking, now: Time) -> Option<Write> {
    let update = StatusUpdate {
        status: term.store.reservations().get(uid)?.status.clone(),
        booking: Some(Arc::new(booking)),
        final_at_revision: None,
        affects_shortage: false,
        moves_current_places: false,
        events: vec![moved_to_other_nodes()],
        decision: None,
    };
    let write = propose_status(term, uid, update, now)?;
    term.store.mark_as_move(uid);
    Some(write)
}

/// With no `status`, the stored one stays too.
fn propose_same_booking(
    term: &mut Term,
    uid: &Uid,
    status: Option<PackedStatus>,
    now: Time,
) -> Option<ObjectVersion> {
    let reservation = term.store.reservations().get(uid)?;
    let (target, booking) = (reservation.object_version(), reservation.booking().cloned());
    let status = status.unwrap_or_else(|| reservation.status.clone());
    term.store.propose(uid, status, booking, None, &term.queues, now);
    Some(target)
}

/// Whether some leader that saw this version could have proposed that it take more capacity.
///
/// That holds for every Reservation that is not finished: what would be proposed for it depends on
/// queues and nodes as they were then, which nobody can know now.
pub fn could_take_capacity(reservation: &Stored<Reservation>) -> bool {
    let status = reservation.status.as_ref().unwrap_or_else(|unreadable| &unreadable.rest);
    match status.phase {
        // The booking of a workload that runs on can be extended.
        Some(Phase::Completed) => status.booking.as_ref().is_some_and(|booking| {
            booking.spec.application.as_ref().is_some_and(|it| it.workload.is_some())
                && reservation.spec.as_ref().is_ok_and(|spec| *spec != *booking.spec)
        }),
        // An edit can give it a new window.
        Some(Phase::Expired) => status.observed_generation != reservation.metadata.generation,
        _ => true,
    }
}
