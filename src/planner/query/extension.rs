//! How much longer a booking could be, and the edit that makes it so.

use serde::{Deserialize, Serialize};

use crate::{
    api::{RequestPolicy, ReservationSpec, Timestamp, limits},
    engine::{MINUTE, Seconds, Span, Time, format_duration, parse_duration},
    planner::{
        admission::try_admit,
        context::Context,
        state::{PackedSpec, ReservationState},
    },
};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct MaxExtension {
    /// In whole minutes.
    pub seconds: Seconds,
    pub end: Timestamp,
}

/// `None` if it holds no booking.
pub fn max_extension(cx: &mut Context<'_>, reservation: &ReservationState) -> Option<MaxExtension> {
    let charged = reservation.charged.as_ref()?;
    let span = Span::new(reservation.status.start?.0, reservation.status.end?.0);
    let most = match cx.queues.tree().path(&charged.booking.spec.queue_name) {
        Some(path) if cx.now < span.end => cx.now + cx.queues.horizon(path) - span.end,
        _ => 0,
    };
    let booked = charged.booking.spec.decode();
    let minutes = largest(most / MINUTE, |minutes| {
        extended(&booked, span, minutes * MINUTE, cx.now).is_some_and(|spec| {
            try_admit(cx, &reservation.id.namespace, &PackedSpec::new(&spec), Some(charged)).is_ok()
        })
    });
    Some(MaxExtension { seconds: minutes * MINUTE, end: Timestamp(span.end + minutes * MINUTE) })
}

/// The largest number up to `most` that `fits`, given that 0 does and that smaller ones fit sooner.
pub fn largest(most: i64, mut fits: impl FnMut(i64) -> bool) -> i64 {
    if most <= 0 || fits(most) {
        return most.max(0);
    }
    let (mut good, mut bad) = (0, most);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        if fits(middle) {
            good = middle;
        } else {
            bad = middle;
        }
    }
    good
}

/// Every request runs for longer; of stages, only the last.
pub fn lengthened(spec: &ReservationSpec, by: Seconds) -> Option<ReservationSpec> {
    let mut spec = spec.clone();
    let stages =
        matches!(spec.request_policy, Some(RequestPolicy::Ordered | RequestPolicy::OrderedNoGap));
    let requests = spec.requests.iter_mut().rev();
    for request in requests.take(if stages { 1 } else { limits::REQUESTS }) {
        request.duration = format_duration(parse_duration(&request.duration)? + by);
    }
    Some(spec)
}

/// The edit that lengthens a booking, which `spec` got for `span`, and does not move it.
pub(crate) fn extended(
    spec: &ReservationSpec,
    span: Span,
    by: Seconds,
    now: Time,
) -> Option<ReservationSpec> {
    let mut spec = lengthened(spec, by)?;
    if spec.recurrence.is_some() || spec.start.is_some() {
        return Some(spec);
    }
    if now < span.start {
        spec.start = Some(Timestamp(span.start));
        (spec.earliest_start, spec.deadline, spec.time_preference) = (None, None, None);
    } else if let Some(deadline) = &mut spec.deadline {
        deadline.0 = deadline.0.max(span.end + by);
    }
    Some(spec)
}
