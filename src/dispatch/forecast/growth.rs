//! By how much bookings rise, within a period, above what they hold at its first start.
//!
//! It is the most that any one instant needs, so waves that follow each other do not add up.

use std::{cmp::Reverse, collections::BTreeMap};

use super::period::Period;
use crate::{
    dispatch::{
        amounts::Amounts,
        context::Context,
        coverage::UnusedSlot,
        ids::{BookingIx, NodeIx, QueueIx},
        snapshot::RootSnapshot,
    },
    engine::{Allocation, Time},
};

#[derive(Default)]
pub(in crate::dispatch) struct Growth {
    pub queues: BTreeMap<QueueIx, Peak>,
    /// Of the waves that name nodes.
    pub nodes: BTreeMap<NodeIx, Peak>,
    /// Of those that name none: the largest pods of the period, as far as the root's peak goes. They
    /// stand in for the slots that [`is_superseded`] picks, for small pods fit where large ones do.
    pub anywhere: Vec<BookedPods>,
}

/// Counted from the level at the period's first start.
pub(in crate::dispatch) struct Peak {
    pub highest: Amounts,
    /// The last to raise it.
    pub booking: BookingIx,
    level: Amounts,
}

pub(in crate::dispatch) struct BookedPods {
    pub booking: BookingIx,
    pub shape: Amounts,
    pub count: u32,
}

/// At one instant, waves end before others start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edge {
    End,
    Start,
}

struct Change<'a> {
    time: Time,
    edge: Edge,
    booking: BookingIx,
    wave: &'a Allocation,
}

impl Growth {
    pub fn within(cx: Context<'_>, period: Period) -> Self {
        let (root, mut growth) = (cx.root, Self::default());
        if period.is_instant() {
            return growth;
        }
        let mut candidates = Vec::new();
        for change in changes(root, period) {
            let Change { booking, wave, .. } = change;
            let shape = root.resources.amounts(&wave.pod);
            for &queue in &root.queues[root.bookings[booking].queue].path {
                let peak = growth.queues.entry(queue).or_insert_with(|| Peak::new(root, booking));
                peak.apply(&change, &shape.times(wave.count));
            }
            if root.spec.names_nodes && !wave.nodes.is_empty() {
                for (name, count) in &wave.nodes {
                    let Some(node) = root.node(name) else { continue };
                    let peak = growth.nodes.entry(node).or_insert_with(|| Peak::new(root, booking));
                    peak.apply(&change, &shape.times(*count));
                }
            } else if change.edge == Edge::Start {
                candidates.push(BookedPods { booking, shape, count: wave.count });
            }
        }
        let Some(peak) = growth.queues.get(&QueueIx::ROOT) else { return growth };
        let mut room = peak.highest.clone();
        for slot in cx.coverage.unused.iter().filter(|slot| is_superseded(slot, period)) {
            let UnusedSlot { booking, count, .. } = *slot;
            room += &slot.shape.times(count);
            candidates.push(BookedPods { booking, shape: slot.shape.clone(), count });
        }
        growth.anywhere = largest_within(root, candidates, room);
        growth
    }
}

/// Whether the slot names no node, and is there at the period's first start but not at its last.
pub(super) fn is_superseded(slot: &UnusedSlot, period: Period) -> bool {
    slot.node.is_none() && slot.span.contains(period.first) && period.has_change_at(slot.span.end)
}

impl Peak {
    fn new(root: &RootSnapshot<'_>, booking: BookingIx) -> Self {
        Self { highest: root.resources.zero(), booking, level: root.resources.zero() }
    }

    fn apply(&mut self, change: &Change<'_>, amounts: &Amounts) {
        match change.edge {
            Edge::End => self.level -= amounts,
            Edge::Start => self.level += amounts,
        }
        if !self.level.fits(&self.highest) {
            self.highest = self.highest.zip(&self.level, i128::max);
            self.booking = change.booking;
        }
    }
}

/// In order of time.
fn changes<'a>(root: &RootSnapshot<'a>, period: Period) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    for (booking, upcoming) in root.bookings.iter_enumerated() {
        for wave in &upcoming.info.waves {
            for (time, edge) in [(wave.span.start, Edge::Start), (wave.span.end, Edge::End)] {
                if period.has_change_at(time) {
                    changes.push(Change { time, edge, booking, wave });
                }
            }
        }
    }
    changes.sort_by_key(|change| (change.time, change.edge));
    changes
}

/// The largest of `candidates` that together take `room`. One that is too large is cut to fit.
fn largest_within(
    root: &RootSnapshot<'_>,
    mut candidates: Vec<BookedPods>,
    mut room: Amounts,
) -> Vec<BookedPods> {
    candidates.sort_by_cached_key(|pods| Reverse(root.size(&pods.shape)));
    let mut largest = Vec::new();
    for pods in candidates {
        let shape = pods.shape.zip(&room, i128::min);
        if shape.any() {
            let count = shape.times_in(&room, pods.count);
            room -= &shape.times(count);
            largest.push(BookedPods { booking: pods.booking, shape, count });
        }
    }
    largest
}
