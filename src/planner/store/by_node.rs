//! Which stored bookings name each node, and when.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use crate::{
    engine::{NodeName, Seconds, Span, Time, alike_nodes},
    model::Uid,
    planner::state::{Booking, WaveId},
};

#[derive(Default)]
pub struct BookingsByNode(HashMap<NodeName, NodeWaves>);

#[derive(Default)]
struct NodeWaves {
    /// The end of each wave, by its start.
    ends: BTreeMap<(Time, WaveId), Time>,
    /// For each booking with many waves, those that are here, in order. Alike nodes share a list.
    lists: BTreeMap<Uid, WaveList>,
    /// None of `ends` is longer, which bounds how far back a search must look.
    longest: Seconds,
}

#[derive(Clone)]
struct WaveList {
    waves: Arc<[(Span, WaveId)]>,
    longest: Seconds,
}

impl NodeWaves {
    fn single_within(&self, span: Span) -> impl Iterator<Item = &WaveId> {
        let first = (span.start - self.longest, WaveId { uid: Uid::default(), index: 0 });
        let begun = self.ends.range(first..).take_while(move |((start, _), _)| *start < span.end);
        begun.filter(move |(_, end)| **end > span.start).map(|((_, id), _)| id)
    }
}

impl WaveList {
    fn within(&self, span: Span) -> impl Iterator<Item = &WaveId> {
        let first = self.waves.partition_point(|(own, _)| own.start < span.start - self.longest);
        let begun = self.waves[first..].iter().take_while(move |(own, _)| own.start < span.end);
        begun.filter(move |(own, _)| own.end > span.start).map(|(_, id)| id)
    }
}

const MANY_WAVES: usize = if cfg!(test) { 3 } else { 50 };

impl BookingsByNode {
    pub(super) fn insert(&mut self, uid: &Uid, booking: &Booking) {
        for (nodes, list) in alike_nodes(booking.waves.iter()) {
            let entry = |(index, _): (usize, u32)| {
                (booking.waves[index].span, WaveId { uid: uid.clone(), index })
            };
            let list: Arc<[_]> = list.into_iter().map(entry).collect();
            let longest = list.iter().map(|(span, _)| span.length()).max().unwrap_or(0);
            for node in nodes {
                let waves = self.0.entry(node).or_default();
                if booking.waves.len() >= MANY_WAVES {
                    waves.lists.insert(uid.clone(), WaveList { waves: list.clone(), longest });
                } else {
                    waves.longest = waves.longest.max(longest);
                    waves
                        .ends
                        .extend(list.iter().map(|(span, id)| ((span.start, id.clone()), span.end)));
                }
            }
        }
    }

    pub(super) fn remove(&mut self, uid: &Uid, booking: &Booking) {
        for (nodes, list) in alike_nodes(booking.waves.iter()) {
            for node in &nodes {
                let Some(waves) = self.0.get_mut(node) else { continue };
                if waves.lists.remove(uid).is_none() {
                    for &(index, _) in &list {
                        waves.ends.remove(&(
                            booking.waves[index].span.start,
                            WaveId { uid: uid.clone(), index },
                        ));
                    }
                }
                if waves.ends.is_empty() && waves.lists.is_empty() {
                    self.0.remove(node);
                }
            }
        }
    }

    /// The waves on `node` that overlap `span`.
    pub fn within(&self, node: &NodeName, span: Span) -> impl Iterator<Item = &WaveId> {
        self.0.get(node).into_iter().flat_map(move |waves| {
            let listed = waves.lists.values().flat_map(move |list| list.within(span));
            waves.single_within(span).chain(listed)
        })
    }

    /// The Reservations that have such a wave.
    pub fn reservations_within(&self, node: &NodeName, span: Span) -> impl Iterator<Item = &Uid> {
        self.0.get(node).into_iter().flat_map(move |waves| {
            let listed = waves.lists.values().filter_map(move |list| list.within(span).next());
            waves.single_within(span).chain(listed).map(|wave| &wave.uid)
        })
    }
}
