//! Which stored bookings name each node, and when.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    engine::{NodeName, Seconds, Span, Time},
    model::Uid,
    planner::state::{Booking, WaveId},
};

#[derive(Default)]
pub struct BookingsByNode(HashMap<NodeName, NodeWaves>);

#[derive(Default)]
struct NodeWaves {
    /// The end of each wave, by its start.
    ends: BTreeMap<(Time, WaveId), Time>,
    /// For each booking with many waves, those that are here, in order. A list is far quicker to make.
    lists: BTreeMap<Uid, Vec<(Span, WaveId)>>,
    /// No wave is longer, which bounds how far back a search must look.
    longest: Seconds,
}

const MANY_WAVES: usize = if cfg!(test) { 3 } else { 200 };

impl BookingsByNode {
    pub(super) fn insert(&mut self, uid: &Uid, booking: &Booking) {
        let mut by_node = HashMap::<&NodeName, Vec<_>>::new();
        for (index, wave) in booking.waves.iter().enumerate() {
            for (node, _) in &wave.nodes {
                by_node
                    .entry(node)
                    .or_default()
                    .push((wave.span, WaveId { uid: uid.clone(), index }));
            }
        }
        for (node, mut list) in by_node {
            let waves = self.0.entry(node.clone()).or_default();
            waves.longest =
                list.iter().map(|(span, _)| span.length()).fold(waves.longest, Seconds::max);
            if booking.waves.len() >= MANY_WAVES {
                list.shrink_to_fit();
                waves.lists.insert(uid.clone(), list);
            } else {
                waves.ends.extend(list.into_iter().map(|(span, id)| ((span.start, id), span.end)));
            }
        }
    }

    pub(super) fn remove(&mut self, uid: &Uid, booking: &Booking) {
        let has_lists = booking.waves.len() >= MANY_WAVES;
        let mut before = None;
        for (index, wave) in booking.waves.iter().enumerate() {
            if before.replace(&wave.nodes) == Some(&wave.nodes) && has_lists {
                continue;
            }
            for (node, _) in &wave.nodes {
                let Some(waves) = self.0.get_mut(node) else { continue };
                if has_lists {
                    waves.lists.remove(uid);
                } else {
                    waves.ends.remove(&(wave.span.start, WaveId { uid: uid.clone(), index }));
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
