//! A queue's capacity and bookings over time, as totals that name nobody.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    api::Timestamp,
    engine::{
        Account, Allotment, Amount, Ledger, Name, QueueCapacity, Resources, Span, Time, Timeline,
    },
    planner::status::headline,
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

pub fn queue_load(ledger: &Ledger, queue: &QueueCapacity, span: Span) -> QueueLoad {
    let load = ledger.load(&Account::Queue(queue.name.clone()));
    let maxima: Resources = queue.allotment.within(span).map(|(_, part)| &part.maximum).sum();
    let offered = maxima.iter().map(|(name, _)| name);
    let names: BTreeSet<_> = offered.chain(load.iter().map(|(name, _)| name)).collect();
    let resources = names
        .into_iter()
        .map(|name| (name.to_string(), resource_load(queue, name, load.get(name), span)));
    QueueLoad {
        queue: queue.name.to_string(),
        from: Timestamp(span.start),
        until: Timestamp(span.end),
        headline: headline(&maxima).iter().map(|(name, _)| name.to_string()).collect(),
        resources: resources.collect(),
    }
}

fn resource_load(
    queue: &QueueCapacity,
    resource: &Name,
    booked: Option<&Timeline>,
    span: Span,
) -> ResourceLoad {
    let levels = |amount_in: &dyn Fn(&Allotment) -> Amount| {
        let stretches = queue.allotment.within(span);
        let mut levels: Levels =
            stretches.map(|(part, has)| (part.start, amount_in(has))).collect();
        levels.dedup_by_key(|(_, amount)| *amount);
        levels
    };
    let booked = booked.map_or(vec![(span.start, 0)], |timeline| timeline.steps(span));
    let narrow = |(time, amount)| (time, Amount::try_from(amount).unwrap_or(Amount::MAX));
    ResourceLoad {
        bookable: levels(&|has| queue.bookable(has).get(resource)),
        guaranteed: levels(&|has| has.guaranteed.get(resource)),
        maximum: levels(&|has| has.maximum.get(resource)),
        booked: booked.into_iter().map(narrow).collect(),
    }
}
