//! Which of a booking's places its pods *hold*: they are on that node, or about to be bound to it.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    context::Context,
    state::{Booking, ReservationState},
};
use crate::engine::{Allocation, NodeName, Resources, Unit, leading};

/// By the position of the wave in its booking. A node need not be one that the wave names.
#[derive(Default)]
pub struct Held(BTreeMap<usize, BTreeMap<NodeName, u32>>);

impl Held {
    pub fn of(cx: &Context<'_>, reservation: &ReservationState, booking: &Booking) -> Self {
        let (uid, mut held) = (&reservation.id.uid, Self::default());
        // The dispatcher reports only on bookings that name their nodes.
        if let Some(usage) = cx.usage.filter(|_| booking.names_nodes()) {
            let Some(pods) = usage.pods.get(uid) else { return held };
            let waves = largest_first(current_waves(cx, booking));
            let others = pods
                .placed
                .iter()
                .map(|(node, sizes)| (node.clone(), held.match_by_size(&waves, node, sizes)));
            let others = others.collect();
            held.match_by_sum(&waves, others);
        } else if let Some(sums) = cx.other_pods.of_reservation(uid) {
            held.match_by_sum(&largest_first(current_waves(cx, booking)), sums.clone());
        }
        held
    }

    /// Gives pods the places of their own size on `node`, so that two small ones do not seem to hold
    /// a large one's. Gives what the other pods there take.
    fn match_by_size(
        &mut self,
        waves: &[(usize, &Allocation)],
        node: &NodeName,
        sizes: &BTreeMap<Resources, u32>,
    ) -> Resources {
        let mut others = Vec::new();
        for (pod, &count) in sizes {
            let mut left = count;
            let is_its_size = |shape| leading(shape) == leading(pod) && pod.fits_in(shape);
            let mut own: Vec<_> = waves.iter().filter(|(_, wave)| is_its_size(&wave.pod)).collect();
            own.sort_by_key(|(_, wave)| wave.pod != *pod);
            for &(index, wave) in own {
                let pods = left.min(wave.pods_on(node).saturating_sub(self.on(index, node)));
                if pods > 0 {
                    *self.0.entry(index).or_default().entry(node.clone()).or_default() += pods;
                    left -= pods;
                }
            }
            others.extend(pod.times(left));
        }
        others.iter().sum()
    }

    /// `left` is what pods take of each node. The surest matches go first.
    fn match_by_sum(
        &mut self,
        waves: &[(usize, &Allocation)],
        mut left: BTreeMap<NodeName, Resources>,
    ) {
        for (is_named, is_whole) in [(true, true), (true, false), (false, true), (false, false)] {
            for &(index, wave) in waves {
                let own = self.0.entry(index).or_default();
                let mut wanted = wave.count.saturating_sub(own.values().sum());
                for (node, there) in &mut left {
                    let has = own.get(node).copied().unwrap_or(0);
                    let most =
                        if is_named { wave.pods_on(node).saturating_sub(has) } else { wanted };
                    let pods = places_for(there, wave, is_whole).min(most).min(wanted);
                    if pods > 0 {
                        *there = wave
                            .pod
                            .times(pods)
                            .map(|taken| there.less(&taken))
                            .unwrap_or_default();
                        own.insert(node.clone(), has + pods);
                        wanted -= pods;
                    }
                }
            }
        }
    }

    pub fn by(&self, wave: usize) -> impl Iterator<Item = (&NodeName, &u32)> {
        self.0.get(&wave).into_iter().flatten()
    }

    pub fn on(&self, wave: usize, node: &NodeName) -> u32 {
        self.0.get(&wave).and_then(|nodes| nodes.get(node)).copied().unwrap_or(0)
    }

    /// `wave`, which is at `index`, as two: its places that are held, and the others.
    pub fn split(&self, index: usize, wave: &Allocation) -> [Allocation; 2] {
        let here = |node: &NodeName, pods: u32| self.on(index, node).min(pods);
        let held = wave
            .with_nodes(wave.nodes.iter().map(|(node, pods)| (node.clone(), here(node, *pods))));
        let free = wave.with_nodes(
            wave.nodes.iter().map(|(node, pods)| (node.clone(), pods - here(node, *pods))),
        );
        let count = held.pods_with_nodes();
        [
            Allocation { count, ..held },
            Allocation { count: wave.count.saturating_sub(count), ..free },
        ]
    }
}

/// The waves that the booking's pods are for, with their positions: those that are under way, or else
/// the next if they are choosing their nodes.
pub fn current_waves<'a>(cx: &Context<'_>, booking: &'a Booking) -> Vec<(usize, &'a Allocation)> {
    let lead = cx.queues.root_of(&booking.spec.queue_name).map_or(0, |root| cx.choice_lead(root));
    let Some(start) = booking.next_start(cx.now).filter(|start| *start <= cx.now + lead) else {
        return Vec::new();
    };
    booking
        .waves
        .iter()
        .enumerate()
        .filter(|(_, wave)| wave.span.contains(start.max(cx.now)))
        .collect()
}

/// Or a launcher's place would seem to be taken by the workers. Of equals, the one that lasts comes
/// first, as the dispatcher has it.
fn largest_first(mut waves: Vec<(usize, &Allocation)>) -> Vec<(usize, &Allocation)> {
    waves.sort_by_key(|(_, wave)| {
        let (resource, each) = leading(&wave.pod);
        Reverse((Unit::of(resource) == Unit::Devices, each, wave.span.end))
    });
    waves
}

/// How many of the wave's places `used` takes. Unless `is_whole`, one that is partly used counts.
fn places_for(used: &Resources, wave: &Allocation, is_whole: bool) -> u32 {
    let (resource, each) = leading(&wave.pod);
    let (used, each) = (used.get(resource).unsigned_abs(), each.unsigned_abs());
    u32::try_from(if is_whole { used / each } else { used.div_ceil(each) }).unwrap_or(u32::MAX)
}
