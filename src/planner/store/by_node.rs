//! Which stored bookings name each node, and when.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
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
    lists: BTreeMap<Uid, Arc<[(Span, WaveId)]>>,
    /// No wave is longer, which bounds how far back a search must look.
    longest: Seconds,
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
                waves.longest = waves.longest.max(longest);
                if booking.waves.len() >= MANY_WAVES {
                    waves.lists.insert(uid.clone(), list.clone());
                } else {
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
            let from = span.start - waves.longest;
            let single = waves.ends.range((from, WaveId { uid: Uid::default(), index: 0 })..);
            let single = single.map(|((start, id), end)| (Span::new(*start, *end), id));
            let has_begun = move |(own, _): &(Span, &WaveId)| own.start < span.end;
            let listed = waves.lists.values().flat_map(move |list| {
                let later = &list[list.partition_point(|(own, _)| own.start < from)..];
                later.iter().map(|(own, id)| (*own, id)).take_while(has_begun)
            });
            let begun = single.take_while(has_begun).chain(listed);
            begun.filter(move |(own, _)| own.end > span.start).map(|(_, wave)| wave)
        })
    }

    /// The Reservations that are on `node` at or after `time`.
    pub fn since(&self, node: &NodeName, time: Time) -> BTreeSet<&Uid> {
        self.within(node, Span::since(time)).map(|wave| &wave.uid).collect()
    }
}
