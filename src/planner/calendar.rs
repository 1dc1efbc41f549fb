//! What is booked when: totals for a queue, which name nobody, and the Reservations themselves.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Planner, entry::Entry, render::headline};
use crate::{
    api::{ParsedReservation, Phase, QueueStatus, Timestamp},
    engine::{Account, Allocation, Allotment, Amount, Name, QueuePath, Resources, Span, Time},
};

/// Pairs of a Unix time and the amount from then on, in millicores, bytes or devices.
pub(crate) type Levels = Vec<(Time, Amount)>;

/// A queue's capacity, and what is booked in it and below it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct QueueLoad {
    pub queue: String,
    pub from: Timestamp,
    pub until: Timestamp,
    /// The resources that people count first: devices, where there are any.
    pub headline: Vec<String>,
    pub resources: BTreeMap<String, ResourceLoad>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ResourceLoad {
    /// The guarantee or the maximum, whichever limits bookings.
    pub bookable: Levels,
    pub guaranteed: Levels,
    pub maximum: Levels,
    pub booked: Levels,
}

/// A queue's place in the tree.
#[derive(Debug, Serialize)]
pub(crate) struct QueueListing {
    pub name: Name,
    pub parent: Option<Name>,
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
    pub nodes: BTreeMap<Name, u32>,
}

impl Wave {
    /// With a node, the part that is booked there.
    fn of(wave: &Allocation, node: Option<&str>) -> Option<Self> {
        let seats = wave.nodes.iter().map(|(name, pods)| (name.clone(), *pods));
        let nodes: BTreeMap<_, _> =
            (seats.filter(|(name, _)| node.is_none_or(|node| **name == *node))).collect();
        let pods = node.map_or(Some(wave.count), |node| nodes.get(node).copied())?;
        let each = wave.pod.iter();
        let amounts = each.map(|(name, n)| (name.clone(), n.saturating_mul(pods.into())));
        Some(Self {
            start: wave.span.start,
            end: wave.span.end,
            pods,
            amounts: amounts.collect(),
            nodes,
        })
    }
}

fn clamp(amount: i128) -> Amount {
    Amount::try_from(amount).unwrap_or(Amount::MAX)
}

impl Planner {
    pub(super) fn queue_load(&self, path: &QueuePath, span: Span) -> QueueLoad {
        let level = &path.queue;
        let load = self.ledger.load(&Account::Queue(level.name.clone()));
        let maxima: Resources = (level.allotment.within(span)).map(|(_, has)| &has.maximum).sum();
        let names: BTreeSet<_> = (maxima.iter().map(|(name, _)| name))
            .chain(load.iter().map(|(name, _)| name))
            .collect();
        let resources = names.into_iter().map(|name| {
            let limit = |of: &dyn Fn(&Allotment) -> Amount| {
                let stretches = level.allotment.within(span);
                let mut levels: Levels = stretches.map(|(at, has)| (at.start, of(has))).collect();
                levels.dedup_by_key(|(_, amount)| *amount);
                levels
            };
            let booked = (load.get(name)).map_or(vec![(span.start, 0)], |line| line.steps(span));
            let load = ResourceLoad {
                bookable: limit(&|has| level.bookable(has).get(name)),
                guaranteed: limit(&|has| has.guaranteed.get(name)),
                maximum: limit(&|has| has.maximum.get(name)),
                booked: booked.into_iter().map(|(at, n)| (at, clamp(n))).collect(),
            };
            (name.to_string(), load)
        });
        QueueLoad {
            queue: level.name.to_string(),
            from: Timestamp(span.start),
            until: Timestamp(span.end),
            headline: (headline(&maxima).iter().map(|(name, _)| name.to_string())).collect(),
            resources: resources.collect(),
        }
    }

    pub(crate) fn queue_listings(&self) -> Vec<QueueListing> {
        let queues = self.catalog.queues.iter();
        let listings = queues.map(|(name, queue)| QueueListing {
            name: name.clone(),
            parent: queue.parent.clone(),
            status: queue.status.clone(),
        });
        listings.collect()
    }

    /// The Reservations that are booked within `span`, by their start, then those that wait.
    /// With a node, only what is booked on it.
    pub(crate) fn listings(&self, span: Span, node: Option<&str>) -> Vec<ReservationSummary> {
        let entries = self.entries.values();
        let mut listings: Vec<_> = entries.filter_map(|entry| listing(entry, span, node)).collect();
        listings.sort_by_cached_key(|listing| {
            let start = listing.waves.first().map_or(Time::MAX, |wave| wave.start);
            (start, listing.namespace.clone(), listing.name.clone())
        });
        listings
    }
}

fn listing(entry: &Entry, span: Span, node: Option<&str>) -> Option<ReservationSummary> {
    let (status, booking) = (&entry.status, entry.booking());
    let waves = booking.into_iter().flat_map(|booking| &booking.waves);
    let waves: Vec<_> =
        (waves.filter(|wave| wave.span.overlaps(span)).filter_map(|wave| Wave::of(wave, node)))
            .collect();
    let waits = booking.is_none() && status.phase != Some(Phase::Expired) && node.is_none();
    if waves.is_empty() && !waits {
        return None;
    }
    let spec = (booking.map(|booking| &booking.spec)).or(entry.spec.as_ref().ok());
    let wanted = spec.filter(|_| booking.is_none()).and_then(|spec| {
        let spec = spec.whole();
        let start = spec.start.or(status.earliest_fit)?.0;
        Some((start, start + ParsedReservation::parse(&spec).ok()?.demand.shortest()))
    });

    Some(ReservationSummary {
        namespace: entry.who.namespace.clone(),
        name: entry.who.name.clone(),
        queue: spec.map(|spec| spec.queue_name.to_string()).unwrap_or_default(),
        phase: status.phase,
        reason: status.reason.clone(),
        summary: status.summary.clone().unwrap_or_default(),
        message: status.ready.as_ref().map(|ready| ready.message.clone()).unwrap_or_default(),
        risk: status.risk().map(|risk| risk.message.to_string()),
        earliest_fit: status.earliest_fit,
        waves,
        wanted,
    })
}
