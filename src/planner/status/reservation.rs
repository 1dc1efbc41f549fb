//! A Reservation's status.

use std::collections::BTreeMap;

use super::{
    events::new_decision,
    risk::{ShownRisk, shown_risk},
    summary,
    warnings::warnings,
};
use crate::{
    api::{
        ParsedReservation, Phase, RiskSource, Shortfall, Timestamp,
        condition::AT_RISK,
        quantities,
        reason::{ReservationReason, RiskReason},
        text::printable,
    },
    engine::{MINUTE, NEVER, Name, Resources, Span, Time},
    model::{Event, Uid},
    planner::{
        context::Context,
        messages::Decision,
        passes::{Amendment, Draft},
        state::{Booking, Lifecycle, PackedCondition, PackedStatus, ReservationState},
    },
};

pub struct NewStatus {
    pub status: PackedStatus,
    /// When it changes by the passing of time alone.
    pub changes_at: Option<Time>,
    /// About a spec that is legal, but hardly ever meant.
    pub warnings: Vec<Event>,
}

pub fn build(cx: &Context<'_>, reservation: &ReservationState, draft: &Draft) -> NewStatus {
    let stored = &reservation.status;
    let lifecycle = draft.booking.as_ref().map(|booking| Lifecycle::of(booking, cx.now));
    let phase =
        lifecycle.as_ref().map_or_else(|| draft.decision().phase(), |lifecycle| lifecycle.phase);
    let span = lifecycle.as_ref().and_then(|lifecycle| lifecycle.span);
    let spec = reservation.spec.as_ref().ok().map(|spec| spec.decode());
    let parsed = spec.as_ref().and_then(|spec| ParsedReservation::parse(spec).ok());
    let read = spec.as_ref().zip(parsed.as_ref());
    let summary = read.map(|(spec, parsed)| summary::of_reservation(spec, &parsed.demand));
    let warnings = read.map(|(spec, parsed)| warnings(spec, parsed)).unwrap_or_default();
    let warning =
        warnings.iter().map(|it| it.message.clone()).reduce(|all, next| format!("{all}; {next}"));
    let refusal = draft.refusal.as_ref();

    let mut status = PackedStatus {
        observed_generation: Some(reservation.generation),
        phase: Some(phase),
        summary: summary.map(|words| printable(&words).into()),
        start: span.map(|span| Timestamp(span.start)),
        promised_start: promised_start(stored, draft, span),
        end: span.map(|span| Timestamp(span.end)),
        completion_time: completion_time(stored, phase, span, cx.now),
        shortfall: refusal.and_then(|refusal| refusal.shortfall.clone()).map(Box::new),
        earliest_fit: refusal.and_then(|refusal| refusal.earliest_fit),
        application: draft.application.clone(),
        voided_version: stored.voided_version.clone(),
        reminded_of: stored.reminded_of,
        ..PackedStatus::default()
    };
    if phase == Phase::Active {
        // Until the dispatcher has reported, what is stored stands, so that a restart rewrites nothing.
        let own = |all: &BTreeMap<Uid, Resources>| {
            all.get(&reservation.id.uid).map(quantities).unwrap_or_default()
        };
        status.used =
            cx.usage.map_or_else(|| stored.used.clone(), |usage| own(&usage.reservations));
        status.lent = cx.usage.map_or_else(|| stored.lent.clone(), |usage| own(&usage.lent));
        status.release_at = draft.release_at.map(Timestamp);
    }
    let remind_at = remind(&mut status, reservation, draft, cx.now);
    let conditions = Conditions { stored, generation: reservation.generation, now: cx.now };
    conditions.set_answer(&mut status, draft, span, warning.as_deref());
    let risk = if status.is_live() { shown_risk(cx, reservation, draft) } else { None };
    conditions.set_risk(&mut status, risk);
    NewStatus {
        status,
        changes_at: lifecycle.map(|lifecycle| lifecycle.changes_at.min(remind_at.unwrap_or(NEVER))),
        warnings,
    }
}

/// The stored status, with conditions that say why its booking cannot be read.
pub fn unreadable(reservation: &ReservationState, now: Time) -> Option<PackedStatus> {
    let unreadable = reservation.unreadable.as_ref()?;
    let room = match unreadable.unknown_room {
        Some(_) => "its pool admits nothing",
        None => "its room stays booked",
    };
    let message = format!(
        "{}; {room}, and laycan leaves it as it is until that is mended or it is deleted",
        unreadable.problem
    );
    let message = Name::from(printable(&message));
    let reason = Name::from(RiskReason::UnreadableBooking.to_string());
    let stored = &reservation.status;
    let conditions = Conditions { stored, generation: reservation.generation, now };
    let mut status = stored.clone();
    status.reason = Some(reason.clone());
    status.risk = None;
    status.ready = conditions.next(&stored.ready, false, reason.clone(), message.clone());
    if stored.phase != Some(Phase::Completed) {
        status.at_risk = conditions.next(&stored.at_risk, true, reason, message);
    }
    Some(status)
}

/// How a new refusal compares with the stored one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RefusalChange {
    /// The answer is another, or is no refusal.
    Answer,
    OnlyFigures,
    Nothing,
}

/// What was said of an instant that has since passed is not made wrong by that.
pub fn compare_refusals(
    reservation: &ReservationState,
    new: &PackedStatus,
    now: Time,
) -> RefusalChange {
    let stored = &reservation.status;
    let decision = new.decision(reservation.generation);
    if decision == Some(Decision::Admitted) || decision != stored.decision(reservation.generation) {
        return RefusalChange::Answer;
    }
    let has_another_fit = new.earliest_fit != stored.earliest_fit;
    let only_time_has_passed = |(old, new): (&Shortfall, &Shortfall)| {
        // For a request that could start now, either instant may move with the clock.
        let has_drifted = (0..MINUTE).contains(&(new.at.0 - old.at.0))
            && (new.at != old.at || has_another_fit)
            && *old == Shortfall { at: old.at, ..new.clone() };
        old.at.0 < now || has_drifted
    };
    let shortfalls = stored.shortfall.as_deref().zip(new.shortfall.as_deref());
    let is_same = if shortfalls.is_some_and(only_time_has_passed) {
        let fit = |status: &PackedStatus| status.earliest_fit.map(|time| time.0.max(now));
        fit(stored) == fit(new)
    } else {
        stored.ready == new.ready
    };
    if is_same { RefusalChange::Nothing } else { RefusalChange::OnlyFigures }
}

/// Puts the stored refusal's figures, and the messages that quote them, in place of the new ones.
pub fn keep_figures(new: &mut PackedStatus, stored: &PackedStatus) {
    new.shortfall.clone_from(&stored.shortfall);
    new.earliest_fit = stored.earliest_fit;
    new.ready.clone_from(&stored.ready);
    new.stalled.clone_from(&stored.stalled);
    if new.admitted.as_ref().is_some_and(|admitted| !admitted.is_true) {
        new.admitted.clone_from(&stored.admitted);
    }
}

/// A booking from before there was such a field gets one only when its start changes.
fn promised_start(stored: &PackedStatus, draft: &Draft, span: Option<Span>) -> Option<Timestamp> {
    if draft.booking.as_ref()?.series.is_some() {
        return None;
    }
    let start = span.map(|span| Timestamp(span.start));
    if draft.is_new_promise {
        return start;
    }
    match draft.amendment {
        Some(Amendment::StartedEarly) => stored.promised_start.or(stored.start),
        // A shortage has taken the promise away, with notice, and this is the new one.
        Some(Amendment::GaveWay) => stored.promised_start.max(start),
        _ => stored.promised_start,
    }
}

fn completion_time(
    stored: &PackedStatus,
    phase: Phase,
    span: Option<Span>,
    now: Time,
) -> Option<Timestamp> {
    match stored.completion_time {
        _ if !phase.is_finished() => None,
        Some(known) if stored.phase == Some(phase) => Some(known),
        _ => Some(Timestamp(span.map_or(now, |span| span.end))),
    }
}

/// Sets `reminded_of` if a reminder is due, or else gives when one will be.
fn remind(
    status: &mut PackedStatus,
    reservation: &ReservationState,
    draft: &Draft,
    now: Time,
) -> Option<Time> {
    let ahead = draft.booking.as_ref()?.spec.remind_before?;
    let next = match status.phase? {
        Phase::Admitted => status.start?,
        Phase::Active => status.end?,
        _ => return None,
    };
    if status.reminded_of == Some(next) {
        return None;
    }
    // The Events of a write that answers a spec may be left out in a backlog.
    if now < next.0 - ahead || new_decision(reservation, draft).is_some() {
        return Some((next.0 - ahead).max(now + 1));
    }
    status.reminded_of = Some(next);
    None
}

fn describe_booking(booking: &Booking, span: Option<Span>) -> String {
    let mut words = format!("booked in queue {}", booking.spec.queue_name);
    if let Some(span) = span {
        words += &format!(" from {} to {}", Timestamp(span.start), Timestamp(span.end));
    }
    if let Some(series) = &booking.series {
        let until = booking.spec.recurrence.as_ref().map_or(NEVER, |recurrence| recurrence.end());
        words += &format!(", and as scheduled through {}", Timestamp(series.through.min(until)));
        if let Some(first) = series.skipped.first() {
            words += &format!(" but for {} skipped, the first at {first}", series.skipped_count);
        }
    }
    words
}

/// Makes the conditions that follow on from those of `stored`.
struct Conditions<'a> {
    stored: &'a PackedStatus,
    generation: i64,
    now: Time,
}

impl Conditions<'_> {
    fn next(
        &self,
        previous: &Option<PackedCondition>,
        is_true: bool,
        reason: Name,
        message: Name,
    ) -> Option<PackedCondition> {
        let (generation, since) = (self.generation, self.now);
        Some(
            PackedCondition { is_true, reason, message, generation, since }
                .following(previous.as_ref()),
        )
    }

    /// Sets `Admitted`, `Ready` and `Stalled`.
    fn set_answer(
        &self,
        status: &mut PackedStatus,
        draft: &Draft,
        span: Option<Span>,
        warning: Option<&str>,
    ) {
        let decision = draft.decision();
        let reason = Name::from(decision.reason().to_string());
        let booked = draft.booking.as_ref().map(|booking| describe_booking(booking, span));
        let mut answer = match (&draft.refusal, &booked) {
            (Some(refusal), Some(_)) => format!("{}. The earlier booking stands", refusal.message),
            (Some(refusal), None) => refusal.message.clone(),
            (None, Some(booked)) => booked.clone(),
            (None, None) => {
                unreachable!("a draft with neither a booking nor a refusal gets no status")
            }
        };
        if let Some(warning) = warning {
            answer += &format!(". Warning: {warning}");
        }
        let answer = Name::from(printable(&answer));
        let stored = self.stored;
        status.admitted = match booked {
            // The usual case, in which the two conditions can share their texts.
            Some(booked) if *answer == booked => {
                self.next(&stored.admitted, true, reason.clone(), answer.clone())
            }
            Some(booked) => {
                let reason = ReservationReason::Admitted.to_string().into();
                self.next(&stored.admitted, true, reason, printable(&booked).into())
            }
            None => self.next(&stored.admitted, false, reason.clone(), answer.clone()),
        };
        let is_ready = decision == Decision::Admitted;
        let is_stalled = !is_ready && decision.phase() != Phase::Waitlisted;
        let why_stalled = if is_stalled { answer.clone() } else { Name::default() };
        status.ready = self.next(&stored.ready, is_ready, reason.clone(), answer);
        status.stalled = self.next(&stored.stalled, is_stalled, reason.clone(), why_stalled);
        status.reason = (!is_ready).then_some(reason);
    }

    /// Sets `AtRisk` and `risk`.
    fn set_risk(&self, status: &mut PackedStatus, shown: Option<ShownRisk>) {
        let stored = self.stored;
        let Some(ShownRisk { risk, reason, message }) = shown else {
            let reason = ReservationReason::NoShortage.to_string().into();
            status.at_risk = self.next(&stored.at_risk, false, reason, Name::default());
            return;
        };
        // A risk that has grown worse counts as a new transition.
        let is_worse = (risk.source == RiskSource::Capacity
            && stored.is_at_risk_from(RiskSource::Pods))
            || (!risk.revocable.is_empty() && stored.last_revocable_start().is_none());
        let previous = if is_worse { &None } else { &stored.at_risk };
        status.at_risk = self.next(previous, true, reason, printable(&message).into());
        status.risk = Some(Box::new(risk));
        status.reason.get_or_insert_with(|| AT_RISK.into());
    }
}
