//! A booked pod's own room may still be being cleared: its booking was made within the lead time, has
//! lent the room, or has a pod terminating in it. The pod must not take other free room meanwhile, and
//! so pass its wait on to another booking.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use crate::{
    dispatch::{
        context::Context,
        forecast::{FreeCapacity, Terminations},
        ids::{BookingIx, NodeIx, PodIx, QueueIx},
        snapshot::Termination,
    },
    engine::{Span, Time},
};

/// By node, and under `None` all of them: each booking with room that its pods have yet to take, and
/// from when until when.
type AwaitedRoom = BTreeMap<Option<NodeIx>, BTreeSet<(BookingIx, Span)>>;

pub(super) struct Clearing<'a> {
    cx: Context<'a>,
    free: &'a [FreeCapacity],
    has_departing_pods: bool,
    /// Each booking with a terminating pod that it no longer covers, and the node if it names nodes.
    replaced: BTreeSet<(BookingIx, Option<NodeIx>)>,
    awaited: OnceCell<AwaitedRoom>,
}

impl<'a> Clearing<'a> {
    pub fn new(cx: Context<'a>, terminations: &Terminations, free: &'a [FreeCapacity]) -> Self {
        let (root, pods) = (cx.root, || cx.root.pods.iter_enumerated());
        let has_departing_pods = pods().any(|(index, pod)| {
            terminations[index] == Termination::Terminating && pod.is_bound() && !pod.off_pool
        });
        let replaced = pods()
            .filter(|(index, pod)| {
                pod.was_released_as_booked()
                    && pod.info.deleted_by.is_some()
                    && !cx.is_covered_at(*index, root.now)
            })
            .filter_map(|(_, pod)| Some((pod.booking()?, root.named_node_of(pod))));
        Self {
            cx,
            free,
            has_departing_pods,
            replaced: replaced.collect(),
            awaited: OnceCell::new(),
        }
    }

    pub fn must_wait(&self, index: PodIx) -> bool {
        let (root, pod) = (self.cx.root, &self.cx.root.pods[index]);
        let (Some(own), node) = (pod.booking(), self.cx.node_of(index)) else { return false };
        let is_overdrawn = |free: &FreeCapacity| {
            let room = node.map_or(&free.queues[QueueIx::ROOT], |node| &free.nodes[node]);
            (&root.resources.zero() - room).overlaps(&pod.cost)
        };
        let may_await_own_room =
            root.may_await_lent_room(pod) || self.replaced.contains(&(own, node));
        // Sums do not tell whose room is free.
        if may_await_own_room && !root.spec.names_nodes && is_overdrawn(&self.free[0]) {
            return true;
        }
        let (known_since, lead) = (root.bookings[own].known_since, root.spec.lead_time);
        let has_short_notice = root.now < known_since + lead;
        if !self.has_departing_pods || !(may_await_own_room || has_short_notice) {
            return false;
        }
        let goes_first = |other: BookingIx, time: Time| {
            let since = root.bookings[other].known_since;
            since < known_since || (may_await_own_room && other != own && since + lead <= time)
        };
        let Some(awaited) = self.awaited.get_or_init(|| awaited_room(self.cx)).get(&node) else {
            return false;
        };
        self.free.iter().filter(|free| is_overdrawn(free)).any(|free| {
            awaited
                .iter()
                .any(|(other, span)| span.contains(free.time) && goes_first(*other, free.time))
        })
    }
}

/// Of the room that is booked within the lead time.
fn awaited_room(cx: Context<'_>) -> AwaitedRoom {
    let root = cx.root;
    let unused = cx.coverage.unused.iter().map(|slot| (slot.booking, slot.span, slot.node));
    let unbound = root.pods.iter_enumerated().filter(|(_, pod)| !pod.is_bound());
    let claimed = unbound
        .filter_map(|(index, pod)| Some((pod.booking()?, cx.covered(index)?, cx.node_of(index))));
    let mut all = AwaitedRoom::new();
    for (booking, span, node) in unused.chain(claimed) {
        if span.start <= root.end_of_lead_time() {
            for key in [node, None] {
                all.entry(key).or_default().insert((booking, span));
            }
        }
    }
    all
}
