//! Where a booking stands at one instant: before its time, in it, or after it.

use super::booking::Booking;
use crate::{
    api::Phase,
    engine::{NEVER, Span, Time},
};

pub struct Lifecycle {
    pub phase: Phase,
    /// Of a series, the current or next occurrence; once it is over, the last.
    pub span: Option<Span>,
    pub changes_at: Time,
}

impl Lifecycle {
    pub fn of(booking: &Booking, now: Time) -> Self {
        let occurrence = |origin: Time| booking.span_in(booking.period_containing(origin));
        let live = booking.waves.iter().find(|wave| wave.span.end > now);
        if let Some(span) = live.and_then(|wave| occurrence(wave.origin)) {
            return if span.start <= now {
                Self { phase: Phase::Active, span: Some(span), changes_at: span.end }
            } else {
                Self { phase: Phase::Admitted, span: Some(span), changes_at: span.start }
            };
        }
        let recurrence = booking.spec.recurrence.as_ref();
        match recurrence.and_then(|series| series.since(now).next()) {
            Some(unbooked) => {
                Self { phase: Phase::Admitted, span: None, changes_at: unbooked.tick + 1 }
            }
            None => Self {
                phase: Phase::Completed,
                span: booking.waves.last().and_then(|wave| occurrence(wave.origin)),
                changes_at: NEVER,
            },
        }
    }
}
