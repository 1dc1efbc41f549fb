//! Whether a booking with `startEarly` could start now.
//!
//! It moves whole, laid out as it was booked, and only into room that nobody has booked. So it ends
//! sooner too, and delays no other booking.

use super::{
    admission::Scope,
    context::Context,
    state::{Booking, ReservationState},
};
use crate::{
    engine::{Account, Allocation, NEVER, QueuePath, Span, Time},
    model::access::Applicant,
};

pub enum EarlyStart {
    Now(Booking),
    /// Unless room is freed, or its pool changes.
    NotBefore(Time),
}

/// Whether `booking` asks to start early, and has still to start.
pub fn is_wanted(booking: &Booking, now: Time) -> bool {
    booking.spec.starts_early_from.is_some() && !booking.waves.is_empty() && !booking.has_begun(now)
}

/// For the stored booking.
pub fn try_now(cx: &mut Context<'_>, reservation: &ReservationState) -> EarlyStart {
    let booking = reservation.booking().filter(|booking| is_wanted(booking, cx.now));
    let has_ended = reservation.application.as_ref().is_some_and(|report| report.status.ended);
    let Some(booking) = booking.filter(|_| !reservation.is_deleting && !has_ended) else {
        return EarlyStart::NotBefore(NEVER);
    };
    let Some(path) = cx.queues.tree().path(&booking.spec.queue_name) else {
        return EarlyStart::NotBefore(NEVER);
    };
    if let Some(from) = booking.spec.starts_early_from.filter(|from| *from > cx.now) {
        return EarlyStart::NotBefore(from);
    }
    if let Some(time) = booking.waves.first().and_then(|wave| lacks_room_until(cx, path, wave)) {
        return EarlyStart::NotBefore(time);
    }
    match moved_to_now(cx, reservation, booking) {
        Some(moved) => EarlyStart::Now(moved),
        None => EarlyStart::NotBefore(cx.next_chance_on_nodes(&booking.spec.queue_name, cx.now)),
    }
}

/// Rules most bookings out without a search: until when the queues' sums keep `first`, the first
/// wave, from starting.
fn lacks_room_until(cx: &Context<'_>, path: &QueuePath, first: &Allocation) -> Option<Time> {
    // From its own start on, the ledger includes the booking itself.
    let end = first.span.start.min(cx.now + first.span.length());
    for queue in path.queues() {
        let same_capacity = Span::new(cx.now, queue.allotment.next_change(cx.now));
        let room = queue.bookable(queue.allotment.at(cx.now));
        let load = cx.ledger().load(&Account::Queue(queue.name.clone()));
        for (resource, amount) in first.amounts() {
            let Some(timeline) = load.get(resource) else { continue };
            let most = i128::from(room.get(resource)) - amount;
            let wanted = Span::new(cx.now, end.min(same_capacity.end));
            if let Some(clash) = timeline.first_above(wanted, most) {
                let later = Span::new(clash, same_capacity.end);
                return Some(timeline.first_at_most(later, most).unwrap_or(later.end));
            }
        }
    }
    None
}

fn moved_to_now(
    cx: &mut Context<'_>,
    reservation: &ReservationState,
    booking: &Booking,
) -> Option<Booking> {
    let mut scope =
        Scope::of(cx, &booking.spec, &reservation.id.namespace).ok()?.in_place_of(Some(booking));
    if let Some(nodes) = &mut scope.nodes {
        // It must not give up a good node later for one that its pods may be kept off now.
        nodes.refuses_tainted = true;
    }
    scope.check_access(cx, Applicant::AlreadyBooked).ok()?;
    let now = cx.now;
    let (outcome, waves) = scope.search(&mut cx.without(reservation.charged.as_ref()), |search| {
        search.place_again(&booking.waves, now)
    });
    outcome.ok()?;
    Some(booking.with_waves(waves)).filter(Booking::fits_a_status)
}
