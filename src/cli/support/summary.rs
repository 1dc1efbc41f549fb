//! The words for a Reservation that several commands share.

use std::collections::BTreeMap;

use super::output::amount;
use crate::{
    api::Quantities,
    engine::{Amount, Name, Span, Time, Unit},
    planner::{ReservationSummary, Wave},
};

/// Its phase, and what needs attention.
pub(crate) fn state(listing: &ReservationSummary) -> String {
    let phase = listing.phase.map_or("Undecided".into(), |phase| phase.to_string());
    match &listing.reason {
        Some(reason) if **reason != *phase => format!("{phase}, {reason}"),
        _ => phase,
    }
}

pub(crate) fn quantities(all: &Quantities) -> String {
    let each: Vec<_> =
        all.iter().map(|(name, quantity)| format!("{} {name}", quantity.0)).collect();
    each.join(", ")
}

pub(crate) fn amounts<'a>(all: impl IntoIterator<Item = (&'a Name, &'a Amount)>) -> String {
    let each: Vec<_> =
        all.into_iter().map(|(name, n)| format!("{} {name}", amount(name, *n))).collect();
    each.join(", ")
}

/// The waves of each occurrence, in order. A booking that does not recur has one.
pub(crate) fn occurrences(listing: &ReservationSummary) -> impl Iterator<Item = (Span, &[Wave])> {
    listing.waves.chunk_by(|a, b| a.tick == b.tick).filter_map(|waves| {
        let spans = waves.iter().map(|wave| Span::new(wave.start, wave.end));
        Some((spans.reduce(Span::hull)?, waves))
    })
}

/// The waves of the occurrence that is under way or next, or else of the last.
pub(crate) fn current_waves(listing: &ReservationSummary, now: Time) -> &[Wave] {
    let current = occurrences(listing).find(|(span, _)| span.end > now);
    current.or_else(|| occurrences(listing).last()).map_or(&[], |(_, waves)| waves)
}

/// The most of each resource that `waves` hold at once.
pub(crate) fn peaks(waves: &[Wave]) -> BTreeMap<&Name, Amount> {
    let mut changes = BTreeMap::<_, Amount>::new();
    for wave in waves {
        for (name, held) in &wave.amounts {
            for (time, by) in [(wave.start, *held), (wave.end, -held)] {
                let change = changes.entry((name, time)).or_default();
                *change = change.saturating_add(by);
            }
        }
    }
    let (mut most, mut level) = (BTreeMap::<_, Amount>::new(), 0);
    for ((name, _), by) in changes {
        level = by.saturating_add(level);
        let peak = most.entry(name).or_default();
        *peak = level.max(*peak);
    }
    most
}

/// The [`peaks`] of their devices or, with none, of everything.
pub(crate) fn most_held(waves: &[Wave]) -> String {
    let mut most = peaks(waves);
    if most.keys().any(|name| Unit::of(name) == Unit::Devices) {
        most.retain(|name, _| Unit::of(name) == Unit::Devices);
    }
    amounts(most.iter().map(|(name, peak)| (*name, peak)))
}
