//! The Queues and Reservations themselves, as the timeline and the page show them.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    api::{ParsedReservation, Phase, QueueStatus, Timestamp},
    engine::{Allocation, Amount, Name, NodeName, QueueName, Span, Time},
    planner::{cluster::Queues, state::ReservationState, store::Reservations},
};

/// A queue's place in the tree.
#[derive(Debug, Serialize)]
pub(crate) struct QueueSummary {
    pub name: QueueName,
    pub parent: Option<QueueName>,
    pub status: QueueStatus,
}

/// One Reservation, as its status has it.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReservationSummary {
    pub namespace: Name,
    pub name: Name,
    pub queue: String,
    /// None until it has been decided.
    pub phase: Option<Phase>,
    pub reason: Option<Name>,
    pub summary: Box<str>,
    pub message: Name,
    /// Why the booking may not be honoured.
    pub risk: Option<String>,
    pub earliest_fit: Option<Timestamp>,
    /// What is booked, in order of time.
    pub waves: Vec<Wave>,
    /// If nothing is: where it would go.
    pub wanted: Option<(Time, Time)>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Wave {
    pub start: Time,
    pub end: Time,
    pub pods: u32,
    pub amounts: BTreeMap<Name, Amount>,
    /// How many pods on each, in a pool that names nodes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub nodes: BTreeMap<NodeName, u32>,
}

pub fn queue_summaries(queues: &Queues) -> Vec<QueueSummary> {
    let summaries = queues.iter().map(|(name, queue)| QueueSummary {
        name: name.clone(),
        parent: queue.parent.clone(),
        status: queue.status.clone(),
    });
    summaries.collect()
}

/// The Reservations that are booked within `span`, by their start, then those that wait. With a
/// node, only what is booked on it.
pub fn reservation_summaries(
    reservations: &Reservations,
    span: Span,
    node: Option<&str>,
) -> Vec<ReservationSummary> {
    let mut all: Vec<_> =
        reservations.iter().filter_map(|reservation| summary(reservation, span, node)).collect();
    all.sort_by_cached_key(|summary| {
        let start = summary.waves.first().map_or(Time::MAX, |wave| wave.start);
        (start, summary.namespace.clone(), summary.name.clone())
    });
    all
}

fn summary(
    reservation: &ReservationState,
    span: Span,
    node: Option<&str>,
) -> Option<ReservationSummary> {
    let (status, booking) = (&reservation.status, reservation.booking());
    let waves = booking.into_iter().flat_map(|booking| &booking.waves);
    let waves = waves.filter(|wave| wave.span.overlaps(span));
    let waves: Vec<_> = waves.filter_map(|wave| wave_on(wave, node)).collect();
    let waits = booking.is_none() && status.phase != Some(Phase::Expired) && node.is_none();
    if waves.is_empty() && !waits {
        return None;
    }
    let spec = booking.map(|booking| &booking.spec).or(reservation.spec.as_ref().ok());
    Some(ReservationSummary {
        namespace: reservation.id.namespace.clone(),
        name: reservation.id.name.clone(),
        queue: spec.map(|spec| spec.queue_name.to_string()).unwrap_or_default(),
        phase: status.phase,
        reason: status.reason.clone(),
        summary: status.summary.clone().unwrap_or_default(),
        message: status.ready.as_ref().map(|ready| ready.message.clone()).unwrap_or_default(),
        risk: status.true_risk().map(|risk| risk.message.to_string()),
        earliest_fit: status.earliest_fit,
        waves,
        wanted: if waits { wanted(reservation) } else { None },
    })
}

fn wanted(reservation: &ReservationState) -> Option<(Time, Time)> {
    let spec = reservation.spec.as_ref().ok()?.decode();
    let start = spec.start.or(reservation.status.earliest_fit)?.0;
    Some((start, start + ParsedReservation::parse(&spec).ok()?.demand.shortest()))
}

/// With a node, the part of `wave` that is booked there.
fn wave_on(wave: &Allocation, node: Option<&str>) -> Option<Wave> {
    let nodes = wave.nodes.iter().filter(|(name, _)| node.is_none_or(|node| **name == *node));
    let nodes: BTreeMap<_, _> = nodes.cloned().collect();
    let pods = node.map_or(Some(wave.count), |node| nodes.get(node).copied())?;
    let amounts =
        wave.pod.iter().map(|(name, each)| (name.clone(), each.saturating_mul(pods.into())));
    Some(Wave {
        start: wave.span.start,
        end: wave.span.end,
        pods,
        amounts: amounts.collect(),
        nodes,
    })
}
