//! Which stored bookings name each node, and when.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use super::entry::{Holding, claim};
use crate::engine::{Name, Seconds, Span, Time};

/// One wave of one Reservation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WaveId {
    pub uid: Name,
    pub index: usize,
}

#[derive(Default)]
pub(super) struct Residents(HashMap<Name, Stays>);

#[derive(Default)]
struct Stays {
    /// By start, each with its end.
    all: BTreeMap<(Time, WaveId), Time>,
    /// None is longer.
    longest: Seconds,
}

impl Residents {
    pub fn update(&mut self, uid: &Name, old: Option<&Holding>, new: Option<&Holding>) {
        if old.zip(new).is_some_and(|(old, new)| Arc::ptr_eq(&old.booking, &new.booking)) {
            return;
        }
        let stays = |holding| {
            claim(holding).allocations.iter().enumerate().flat_map(|(index, wave)| {
                let key = move || (wave.span.start, WaveId { uid: uid.clone(), index });
                wave.nodes.iter().map(move |(node, _)| (node, key(), wave.span))
            })
        };
        for (node, key, _) in stays(old) {
            let is_vacated =
                |stays: &mut Stays| stays.all.remove(&key).is_some() && stays.all.is_empty();
            if self.0.get_mut(node).is_some_and(is_vacated) {
                self.0.remove(node);
            }
        }
        for (node, key, span) in stays(new) {
            let stays = self.0.entry(node.clone()).or_default();
            stays.all.insert(key, span.end);
            stays.longest = stays.longest.max(span.length());
        }
    }

    /// The waves on `node` that overlap `span`.
    pub fn within(&self, node: &str, span: Span) -> impl Iterator<Item = &WaveId> {
        self.0.get(node).into_iter().flat_map(move |stays| {
            let first = (span.start - stays.longest, WaveId { uid: Name::default(), index: 0 });
            let begun =
                stays.all.range(first..).take_while(move |((start, _), _)| *start < span.end);
            begun.filter(move |(_, end)| **end > span.start).map(|((_, wave), _)| wave)
        })
    }

    /// The UIDs of those that are on `node` at or after `time`.
    pub fn since(&self, node: &str, time: Time) -> BTreeSet<&Name> {
        self.within(node, Span::since(time)).map(|wave| &wave.uid).collect()
    }
}
