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
    /// No wave is longer, which bounds how far back a search must look.
    longest: Seconds,
}

impl BookingsByNode {
    pub(super) fn insert(&mut self, uid: &Uid, booking: &Booking) {
        for (index, wave) in booking.waves.iter().enumerate() {
            for (node, _) in &wave.nodes {
                let waves = self.0.entry(node.clone()).or_default();
                let id = WaveId { uid: uid.clone(), index };
                waves.ends.insert((wave.span.start, id), wave.span.end);
                waves.longest = waves.longest.max(wave.span.length());
            }
        }
    }

    pub(super) fn remove(&mut self, uid: &Uid, booking: &Booking) {
        for (index, wave) in booking.waves.iter().enumerate() {
            for (node, _) in &wave.nodes {
                let Some(waves) = self.0.get_mut(node) else { continue };
                waves.ends.remove(&(wave.span.start, WaveId { uid: uid.clone(), index }));
                if waves.ends.is_empty() {
                    self.0.remove(node);
                }
            }
        }
    }

    /// The waves on `node` that overlap `span`.
    pub fn within(&self, node: &NodeName, span: Span) -> impl Iterator<Item = &WaveId> {
        self.0.get(node).into_iter().flat_map(move |waves| {
            let first = (span.start - waves.longest, WaveId { uid: Uid::default(), index: 0 });
            let begun =
                waves.ends.range(first..).take_while(move |((start, _), _)| *start < span.end);
            begun.filter(move |(_, end)| **end > span.start).map(|((_, wave), _)| wave)
        })
    }

    /// The Reservations that are on `node` at or after `time`.
    pub fn since(&self, node: &NodeName, time: Time) -> BTreeSet<&Uid> {
        self.within(node, Span::since(time)).map(|wave| &wave.uid).collect()
    }
}
