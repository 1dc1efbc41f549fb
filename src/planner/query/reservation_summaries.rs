//! The Reservations themselves, as the commands and the page show them.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    api::{ParsedReservation, Phase, Quantities, Timestamp, WorkloadRef},
    engine::{ALWAYS, Allocation, Amount, Name, NodeName, QueueName, Span, Time, extent},
    model::Uid,
    planner::{state::ReservationState, store::Reservations},
};

/// One Reservation, as its status has it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReservationSummary {
    pub namespace: Name,
    pub name: Name,
    pub uid: Uid,
    pub queue: String,
    /// The queues that its booking is charged to, from the root down. Some may be gone.
    pub queues: Vec<QueueName>,
    /// None until it has been decided.
    pub phase: Option<Phase>,
    pub reason: Option<Name>,
    /// What the spec asks for. After a refused edit, that is not what is booked.
    pub summary: Box<str>,
    pub message: Name,
    /// Whether the current spec is booked.
    pub ready: bool,
    /// Why the booking may not be honoured.
    pub risk: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk_reason: Option<Name>,
    pub earliest_fit: Option<Timestamp>,
    /// Of a series, those of the current or next occurrence.
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promised_start: Option<Timestamp>,
    pub series: bool,
    /// The one that it was made for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<WorkloadRef>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub booked_by: Name,
    #[serde(skip_serializing_if = "Quantities::is_empty")]
    pub used: Quantities,
    #[serde(skip_serializing_if = "Quantities::is_empty")]
    pub lent: Quantities,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release_at: Option<Timestamp>,
    /// What is booked, in order of time.
    pub waves: Vec<Wave>,
    /// If nothing is: where it would go.
    pub wanted: Option<(Time, Time)>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Wave {
    pub request: Name,
    pub start: Time,
    pub end: Time,
    pub pods: u32,
    pub amounts: BTreeMap<Name, Amount>,
    /// How many pods on each, in a pool that names nodes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub nodes: BTreeMap<NodeName, u32>,
    /// In a series: when the schedule fired for its occurrence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<Time>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_risk: bool,
}

/// The Reservations that are booked within `span`, by their start, then those that wait. With a
/// node, only what is booked on it.
pub fn reservation_summaries(
    reservations: &Reservations,
    span: Span,
    node: Option<&str>,
) -> Vec<ReservationSummary> {
    let shown = reservations.iter().filter_map(|reservation| {
        let waves = waves(reservation, span, node);
        (!waves.is_empty() || (waits(reservation) && node.is_none()))
            .then(|| summary(reservation, waves))
    });
    by_start(shown.collect())
}

/// Also those that have expired, or that hold nothing for another reason.
pub fn all_reservation_summaries(reservations: &Reservations) -> Vec<ReservationSummary> {
    by_start(reservations.iter().map(|it| summary(it, waves(it, ALWAYS, None))).collect())
}

fn by_start(mut all: Vec<ReservationSummary>) -> Vec<ReservationSummary> {
    all.sort_by_cached_key(|summary| {
        let start = summary.start.map_or(Time::MAX, |time| time.0);
        (start, summary.namespace.clone(), summary.name.clone())
    });
    all
}

fn waits(reservation: &ReservationState) -> bool {
    reservation.booking().is_none() && reservation.status.phase != Some(Phase::Expired)
}

fn summary(reservation: &ReservationState, waves: Vec<Wave>) -> ReservationSummary {
    let (status, booking) = (&reservation.status, reservation.booking());
    let spec = booking.map(|booking| &booking.spec).or(reservation.spec.as_ref().ok());
    ReservationSummary {
        namespace: reservation.id.namespace.clone(),
        name: reservation.id.name.clone(),
        uid: reservation.id.uid.clone(),
        queue: spec.map(|spec| spec.queue_name.to_string()).unwrap_or_default(),
        queues: booking.map(|booking| booking.queues.clone()).unwrap_or_default(),
        phase: status.phase,
        reason: status.reason.clone(),
        summary: status.summary.clone().unwrap_or_default(),
        message: status.ready.as_ref().map(|ready| ready.message.clone()).unwrap_or_default(),
        ready: status.ready.as_ref().is_some_and(|ready| ready.is_true),
        risk: status.true_risk().map(|risk| risk.message.to_string()),
        risk_reason: status.true_risk().map(|risk| risk.reason.clone()),
        earliest_fit: status.earliest_fit,
        start: status.start,
        end: status.end,
        promised_start: status.promised_start,
        series: spec.is_some_and(|spec| spec.recurrence.is_some()),
        workload: spec
            .filter(|_| reservation.is_for_workload)
            .and_then(|spec| spec.application.as_ref()?.workload.clone()),
        booked_by: reservation.user.clone(),
        used: status.used.clone(),
        lent: status.lent.clone(),
        release_at: status.release_at,
        waves,
        wanted: if waits(reservation) { wanted(reservation) } else { None },
    }
}

fn wanted(reservation: &ReservationState) -> Option<(Time, Time)> {
    let spec = reservation.spec.as_ref().ok()?.decode();
    let start = spec.start.or(reservation.status.earliest_fit)?.0;
    Some((start, start + ParsedReservation::parse(&spec).ok()?.demand.shortest()))
}

fn waves(reservation: &ReservationState, span: Span, node: Option<&str>) -> Vec<Wave> {
    let Some(booking) = reservation.booking() else { return Vec::new() };
    let mut found = Vec::new();
    for (period, waves) in booking.occurrences(span) {
        let tick = booking.series.as_ref().map(|_| period.start);
        let at_risk = extent(waves).is_some_and(|whole| is_at_risk(reservation, period, whole));
        let shown = waves.iter().filter(|wave| wave.span.overlaps(span));
        found.extend(shown.filter_map(|wave| Some(Wave { tick, at_risk, ..wave_on(wave, node)? })));
    }
    found
}

/// A risk that lists no occurrence is one to the current or next.
fn is_at_risk(reservation: &ReservationState, period: Span, occurrence: Span) -> bool {
    let status = &reservation.status;
    let listed = status.risk.as_ref().map(|risk| &risk.revocable[..]).unwrap_or_default();
    if status.true_risk().is_none() {
        false
    } else if listed.is_empty() {
        status.start == Some(Timestamp(occurrence.start))
    } else {
        listed.iter().any(|revocable| period.contains(revocable.start.0))
    }
}

/// With a node, the part of `wave` that is booked there.
fn wave_on(wave: &Allocation, node: Option<&str>) -> Option<Wave> {
    let nodes = wave.nodes.iter().filter(|(name, _)| node.is_none_or(|node| **name == *node));
    let nodes: BTreeMap<_, _> = nodes.cloned().collect();
    let pods = node.map_or(Some(wave.count), |node| nodes.get(node).copied())?;
    let amounts =
        wave.pod.iter().map(|(name, each)| (name.clone(), each.saturating_mul(pods.into())));
    Some(Wave {
        request: wave.request.clone(),
        start: wave.span.start,
        end: wave.span.end,
        pods,
        amounts: amounts.collect(),
        nodes,
        tick: None,
        at_risk: false,
    })
}
