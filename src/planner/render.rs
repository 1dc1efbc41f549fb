//! The render pass: from what was decided to a Reservation's status.

use std::sync::Arc;

use super::{
    entry::{Booking, Entry},
    refusal::Refusal,
    repair::Risk,
    status::{Flag, Status},
};
use crate::{
    api::{
        ApplicationStatus, ParsedReservation, Phase, Quantities, ReservationSpec, Timestamp,
        condition::AT_RISK,
    },
    engine::{
        ALWAYS, Arrangement, Demand, NEVER, Name, Resources, Span, Time, Unit, extent,
        format_duration,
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
        let recurrence = booking.recurrence();
        let recurrence = recurrence.as_ref();
        let live = booking.waves.iter().find(|wave| wave.span.end > now);
        let span = live.or(booking.waves.last()).and_then(|wave| {
            extent(booking.waves_in(
                recurrence.map_or(ALWAYS, |recurrence| recurrence.period_containing(wave.origin)),
            ))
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

pub(super) fn status(entry: &Entry, verdict: &Verdict, stage: Option<&Stage>, now: Time) -> Status {
    let (stored, refusal) = (&entry.status, verdict.refusal.as_ref());
    let refused = refusal.map(|refusal| refusal.reason.phase());
    let phase = stage.map(|stage| stage.phase).or(refused).unwrap_or(Phase::Waitlisted);
    let span = stage.and_then(|stage| stage.span);
    let spec = entry.spec.as_ref().ok().map(|spec| spec.whole());
    let ask = spec.as_ref().and_then(|spec| Some((spec, ParsedReservation::parse(spec).ok()?)));
    let warning = ask.as_ref().and_then(|(_, ask)| ask.warning.as_ref());

    let admitted = Name::from("Admitted");
    let reason = refusal.map_or(admitted.clone(), |refusal| refusal.reason.to_string().into());
    let booked = verdict.booking.as_ref().map(|booking| Name::from(describe(booking, span)));
    let why_not = refusal.map(|refusal| refusal.message.as_str()).unwrap_or_default();
    let answer = match (&booked, refusal) {
        (Some(booked), None) => booked.clone(),
        (Some(_), Some(_)) => format!("{why_not}{EARLIER_BOOKING_STANDS}").into(),
        (None, _) => why_not.into(),
    };
    let answer = warning.map_or(answer.clone(), |w| format!("{answer}. Warning: {w}").into());
    let is_stalled = refused.is_some_and(|phase| phase != Phase::Waitlisted);
    let risk = verdict.risk.as_ref().zip(verdict.booking.as_ref());
    let flag = |previous: &Option<Flag>, holds: bool, reason: Name, message: Name| {
        let flag = Flag { holds, reason, message, generation: entry.generation, since: now };
        Some(flag.following(previous.as_ref()))
    };

    let since = stored.completion_time.filter(|_| stored.phase == Some(phase));
    Status {
        observed_generation: Some(entry.generation),
        phase: Some(phase),
        reason: refusal.map(|_| reason.clone()).or_else(|| risk.map(|_| AT_RISK.into())),
        summary: ask.map(|(spec, ask)| summary(spec, &ask.demand).into()),
        start: span.map(|span| Timestamp(span.start)),
        end: span.map(|span| Timestamp(span.end)),
        completion_time: phase
            .is_finished()
            .then(|| since.unwrap_or(Timestamp(span.map_or(now, |span| span.end)))),
        used: Quantities::new(),
        shortfall: refusal.and_then(|refusal| refusal.shortfall.clone()).map(Box::new),
        earliest_fit: refusal.and_then(|refusal| refusal.earliest_fit),
        application: verdict.application.clone(),
        voided_version: stored.voided_version.clone(),
        admitted: match booked {
            Some(booked) => flag(&stored.admitted, true, admitted, booked),
            None => flag(&stored.admitted, false, reason.clone(), answer.clone()),
        },
        ready: flag(&stored.ready, refusal.is_none(), reason.clone(), answer.clone()),
        stalled: flag(
            &stored.stalled,
            is_stalled,
            reason,
            if is_stalled { answer } else { Name::default() },
        ),
        at_risk: match risk {
            Some((risk, booking)) => flag(
                &stored.at_risk,
                true,
                risk.reason.into(),
                describe_risk(risk, booking, now).into(),
            ),
            None => flag(&stored.at_risk, false, "NoShortage".into(), Name::default()),
        },
    }
}

const EARLIER_BOOKING_STANDS: &str = ". The earlier booking stands";

/// The message of the refusal that `stored` shows, without what [`status`] adds to it.
fn stored_message(stored: &Status) -> &str {
    let message = stored.ready.as_ref().map_or("", |ready| &ready.message);
    let message = message.rsplit_once(". Warning: ").map_or(message, |(message, _)| message);
    message.strip_suffix(EARLIER_BOOKING_STANDS).unwrap_or(message)
}

/// If `refusal` is the answer that is stored, whether its figures have changed. What was said of an
/// instant that has since passed is not made wrong by that.
pub(super) fn outdates(refusal: &Refusal, entry: &Entry, now: Time) -> Option<bool> {
    let stored = &entry.status;
    if *stored.answer_to(entry.generation)?.reason != refusal.reason.to_string() {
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

pub(super) fn repeat_as_stored(refusal: &mut Refusal, stored: &Status) {
    refusal.message = stored_message(stored).into();
    refusal.shortfall = stored.shortfall.as_deref().cloned();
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

fn summary(spec: &ReservationSpec, demand: &Demand) -> String {
    let totals: Vec<_> =
        demand.pod_sets.iter().filter_map(|d| d.pod.times(d.gangs * d.gang_size)).collect();
    let (count, length) = (demand.pod_sets.len(), format_duration(demand.shortest()));
    let mut words = match demand.arrangement {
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
