//! The one-line summaries that `kubectl get` shows.

use crate::{
    api::ReservationSpec,
    engine::{Arrangement, Demand, Resources, Unit, format_duration},
};

const MOST_RESOURCES: usize = 3;

/// Devices are what people count, so they stand for the rest where there are any.
pub fn headline(resources: &Resources) -> Resources {
    let only = |is_wanted: fn(&str) -> bool| -> Resources {
        let wanted = resources.iter().filter(|(name, amount)| *amount > 0 && is_wanted(name));
        wanted.map(|(name, amount)| (name.clone(), amount)).collect()
    };
    let devices = only(|name| Unit::of(name) == Unit::Devices);
    let compute = only(|name| matches!(name, "cpu" | "memory"));
    [devices, compute]
        .into_iter()
        .find(|choice| !choice.is_zero())
        .unwrap_or_else(|| resources.clone())
}

pub fn of_reservation(spec: &ReservationSpec, demand: &Demand) -> String {
    let (count, length) = (demand.pod_sets.len(), format_duration(demand.shortest()));
    let mut words = match demand.arrangement {
        Arrangement::Any if count > 1 => format!("one of {count} requests"),
        Arrangement::Ordered | Arrangement::OrderedNoGap if count > 1 => {
            format!("{count} stages, {length}")
        }
        _ => {
            let totals = demand
                .pod_sets
                .iter()
                .filter_map(|pod_set| pod_set.pod.times(pod_set.gangs * pod_set.gang_size));
            let headline = headline(&totals.collect::<Vec<_>>().iter().sum());
            let shown = headline.iter().take(MOST_RESOURCES);
            let shown: Resources = shown.map(|(name, amount)| (name.clone(), amount)).collect();
            format!("{shown} for {length}")
        }
    };
    if let Some(recurrence) = &spec.recurrence {
        let fields: Vec<_> = recurrence.schedule.split_whitespace().collect();
        words += &format!(" at {}", fields.join(" "));
    }
    words
}

pub fn of_queue(booked: &Resources, guaranteed: &Resources, maximum: &Resources) -> String {
    let shown = headline(maximum);
    let parts = shown.iter().take(MOST_RESOURCES).map(|(resource, _)| {
        let amount = |of: &Resources| Unit::of(resource).format(of.get(resource));
        format!("{}/{} {resource}", amount(booked), amount(guaranteed))
    });
    parts.collect::<Vec<_>>().join(", ")
}
