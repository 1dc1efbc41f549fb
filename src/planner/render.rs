//! The render pass: from what was decided to a Reservation's status.

use std::sync::Arc;

use super::{
    entry::{Booking, Entry},
    refusal::Refusal,
    repair::Risk,
};
use crate::{
    api::{
        ApplicationStatus, Ask, Phase, Quantities, ReservationSpec, ReservationStatus, Timestamp,
        condition::{self, ADMITTED, AT_RISK, READY, STALLED, Successor},
    },
    engine::{
        ALWAYS, Arrangement, Job, NEVER, Resources, Span, Time, Unit, extent, format_duration,
    },
};

#[derive(Default)]
pub(super) struct Verdict {
    pub booking: Option<Arc<Booking>>,
    /// Why the current spec is not what is booked.
    pub refusal: Option<Refusal>,
    pub risk: Option<Risk>,
    /// The booking was moved, or lost an occurrence, to a shortage.
    pub repaired: bool,
    /// What was left of it was released, because no pod used it.
    pub unused: bool,
    /// The spec fits in sum, but not on the nodes as they are.
    pub fragmented: bool,
    pub application: Option<Box<ApplicationStatus>>,
}

/// Where a booking stands in its life.
pub(super) struct Stage {
    phase: Phase,
    /// Of a series, the current or next occurrence; once it is over, the last.
    span: Option<Span>,
    /// When the stage next changes.
    pub next: Time,
}

impl Stage {
    pub fn of(booking: &Booking, now: Time) -> Self {
        let ask = booking.series.as_ref().and_then(|_| Ask::parse(&booking.spec).ok());
        let recurrence = ask.as_ref().and_then(Ask::recurrence);
        let live = booking.waves.iter().find(|wave| wave.span.end > now);
        let span = live.or(booking.waves.last()).and_then(|wave| {
            extent(
                booking
                    .waves_in(recurrence.map_or(ALWAYS, |recurrence| recurrence.turn(wave.origin))),
            )
        });
        match (span.filter(|_| live.is_some()), recurrence.and_then(|r| r.since(now).next())) {
            (Some(live), _) if live.start <= now => {
                Self { phase: Phase::Active, span, next: live.end }
            }
            (Some(live), _) => Self { phase: Phase::Admitted, span, next: live.start },
            (None, Some(unbooked)) => {
                Self { phase: Phase::Admitted, span: None, next: unbooked.tick + 1 }
            }
            (None, None) => Self { phase: Phase::Completed, span, next: NEVER },
        }
    }

    pub fn is_over(&self) -> bool {
        self.phase == Phase::Completed
    }
}

/// Without its booking.
pub(super) fn status(
    entry: &Entry,
    verdict: &Verdict,
    stage: Option<&Stage>,
    now: Time,
) -> ReservationStatus {
    let (stored, refusal) = (&entry.status, verdict.refusal.as_ref());
    let refused = refusal.map(|refusal| refusal.reason.phase());
    let phase = stage.map(|stage| stage.phase).or(refused).unwrap_or(Phase::Waitlisted);
    let span = stage.and_then(|stage| stage.span);
    let ask = entry.spec.as_ref().ok().and_then(|spec| Some((spec, Ask::parse(spec).ok()?)));
    let warning = ask.as_ref().and_then(|(_, ask)| ask.warning.as_ref());
    let warned =
        |message: String| warning.map_or(message.clone(), |w| format!("{message}. Warning: {w}"));

    let next = Successor { previous: &stored.conditions, generation: entry.generation, now };
    let reason = refusal.map_or_else(|| "Admitted".into(), |refusal| refusal.reason.to_string());
    let booked = verdict.booking.as_ref().map(|booking| describe(booking, span));
    let why_not = refusal.map(|refusal| refusal.message.as_str()).unwrap_or_default();
    let answer = warned(match (&booked, refusal) {
        (Some(booked), None) => booked.clone(),
        (Some(_), Some(_)) => format!("{why_not}{EARLIER_BOOKING_STANDS}"),
        (None, _) => why_not.into(),
    });
    let stalled = refused.is_some_and(|phase| phase != Phase::Waitlisted);
    let risk = verdict.risk.as_ref().zip(verdict.booking.as_ref());
    let conditions = vec![
        match &booked {
            Some(booked) => next.condition(ADMITTED, true, "Admitted", booked),
            None => next.condition(ADMITTED, false, &reason, &answer),
        },
        next.condition(READY, refusal.is_none(), &reason, &answer),
        next.condition(STALLED, stalled, &reason, if stalled { &answer } else { "" }),
        match risk {
            Some((risk, booking)) => {
                next.condition(AT_RISK, true, risk.reason, &describe_risk(risk, booking, now))
            }
            None => next.condition(AT_RISK, false, "NoShortage", ""),
        },
    ];

    let since = stored.completion_time.filter(|_| stored.phase == Some(phase));
    ReservationStatus {
        observed_generation: Some(entry.generation),
        phase: Some(phase),
        reason: refusal.map(|_| reason).or_else(|| risk.map(|_| AT_RISK.into())),
        summary: ask.map(|(spec, ask)| summary(spec, &ask.job)),
        start: span.map(|span| Timestamp(span.start)),
        end: span.map(|span| Timestamp(span.end)),
        completion_time: phase
            .is_finished()
            .then(|| since.unwrap_or(Timestamp(span.map_or(now, |span| span.end)))),
        booking: None,
        used: Quantities::new(),
        shortfall: refusal.and_then(|refusal| refusal.shortfall.clone()),
        earliest_fit: refusal.and_then(|refusal| refusal.earliest_fit),
        application: verdict.application.clone(),
        voided_version: stored.voided_version.clone(),
        conditions,
    }
}

const EARLIER_BOOKING_STANDS: &str = ". The earlier booking stands";

/// The message of the refusal that `stored` shows, without what [`status`] adds to it.
fn stored_message(stored: &ReservationStatus) -> &str {
    let message = condition::find(&stored.conditions, READY).map_or("", |ready| &ready.message);
    let message = message.rsplit_once(". Warning: ").map_or(message, |(message, _)| message);
    message.strip_suffix(EARLIER_BOOKING_STANDS).unwrap_or(message)
}

/// If `refusal` is the answer that is stored, whether its figures have changed. What was said of an
/// instant that has since passed is not made wrong by that.
pub(super) fn outdates(refusal: &Refusal, entry: &Entry, now: Time) -> Option<bool> {
    let stored = &entry.status;
    let ready = condition::find(&stored.conditions, READY)?;
    if ready.reason != refusal.reason.to_string()
        || ready.observed_generation != Some(entry.generation)
    {
        return None;
    }
    let fit = |time: Option<Timestamp>| time.map(|time| time.0.max(now));
    Some(match &stored.shortfall {
        Some(told) if told.at.0 < now && refusal.shortfall.is_some() => {
            fit(stored.earliest_fit) != fit(refusal.earliest_fit)
        }
        _ => stored_message(stored) != refusal.message,
    })
}

pub(super) fn repeat_as_stored(refusal: &mut Refusal, stored: &ReservationStatus) {
    refusal.message = stored_message(stored).into();
    refusal.shortfall = stored.shortfall.clone();
    refusal.earliest_fit = stored.earliest_fit;
}

fn describe(booking: &Booking, span: Option<Span>) -> String {
    let mut words = format!("booked in queue {}", booking.spec.queue_name);
    if let Some(span) = span {
        words += &format!(" from {} to {}", Timestamp(span.start), Timestamp(span.end));
    }
    if let Some(series) = &booking.series {
        words += &format!(", and as scheduled through {}", Timestamp(series.through));
        if let Some(first) = series.skipped.first() {
            words += &format!(" but for {} skipped, the first at {first}", series.skipped_count);
        }
    }
    words
}

fn describe_risk(risk: &Risk, booking: &Booking, now: Time) -> String {
    let first = risk.turns.first().and_then(|turn| extent(booking.waves_in(*turn)));
    let subject = match first.filter(|_| booking.series.is_some()) {
        Some(first) => format!("the occurrence of {}", Timestamp(first.start)),
        None => "this booking".into(),
    };
    let fate = match first {
        Some(first) if first.start <= now => {
            "it has begun and stays booked, but its pods may find no room"
        }
        _ if !risk.revocable => "it stays booked, but its pods may find no room",
        _ => "unless that is mended, it is moved inside its window or revoked 15m before its start",
    };
    format!("{}, so {subject} is at risk; {fate}", risk.cause)
}

/// Devices are what people count, so they stand for the rest where there are any.
pub(super) fn headline(resources: &Resources) -> Resources {
    let of = |wanted: &dyn Fn(&str) -> bool| -> Resources {
        resources
            .iter()
            .filter(|(name, n)| *n > 0 && wanted(name))
            .map(|(name, n)| (name.clone(), n))
            .collect()
    };
    let choices =
        [of(&|name| Unit::of(name) == Unit::Devices), of(&|name| matches!(name, "cpu" | "memory"))];
    choices.into_iter().find(|choice| !choice.is_zero()).unwrap_or_else(|| resources.clone())
}

fn summary(spec: &ReservationSpec, job: &Job) -> String {
    let totals: Vec<_> =
        job.demands.iter().filter_map(|d| d.pod.times(d.gangs * d.gang_size)).collect();
    let (count, length) = (job.demands.len(), format_duration(job.shortest()));
    let mut words = match job.arrangement {
        Arrangement::Any if count > 1 => format!("one of {count} requests"),
        Arrangement::Ordered | Arrangement::OrderedNoGap if count > 1 => {
            format!("{count} stages, {length}")
        }
        _ => {
            let shown: Resources = headline(&totals.iter().sum())
                .iter()
                .take(3)
                .map(|(r, n)| (r.clone(), n))
                .collect();
            format!("{shown} for {length}")
        }
    };
    if let Some(recurrence) = &spec.recurrence {
        words += &format!(
            " at {}",
            recurrence.schedule.split_whitespace().collect::<Vec<_>>().join(" ")
        );
    }
    words
}
