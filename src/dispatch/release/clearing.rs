//! A booked pod's own room may still be being cleared: its booking was made within the lead time, has
//! lent the room, or has a pod terminating in it. The pod must not take other free room meanwhile, and
//! so pass its wait on to another booking.

use std::collections::BTreeSet;

use crate::{
    dispatch::{
        context::Context,
        forecast::{FreeCapacity, Terminations},
        ids::{BookingIx, NodeIx, PodIx, QueueIx},
        snapshot::{Booking, Termination},
    },
    engine::Time,
};

pub(super) struct Clearing<'a> {
    cx: Context<'a>,
    free: &'a [FreeCapacity],
    has_departing_pods: bool,
    /// Each booking with a terminating pod that it no longer covers, and the node if it names nodes.
    replaced: BTreeSet<(BookingIx, Option<NodeIx>)>,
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
            .filter_map(|(_, pod)| Some((pod.booking()?, root.booked_place_of(pod))));
        Self { cx, free, has_departing_pods, replaced: replaced.collect() }
    }

    pub fn must_wait(&self, index: PodIx) -> bool {
        let (root, pod) = (self.cx.root, &self.cx.root.pods[index]);
        let (Some(own), node) = (pod.booking(), self.cx.node_of(index)) else { return false };
        let is_overdrawn = |free: &FreeCapacity| {
            let room = node.map_or(&free.queues[QueueIx::ROOT], |node| &free.nodes[node]);
            (&root.resources.zero() - room).overlaps(&pod.cost)
        };
        let gave_up_its_room =
            root.may_await_lent_room(pod) || self.replaced.contains(&(own, node));
        // Sums do not tell whose room is free.
        if gave_up_its_room && !root.spec.names_nodes && is_overdrawn(&self.free[0]) {
            return true;
        }
        let known_since = root.bookings[own].known_since;
        let has_short_notice = root.now < known_since + root.spec.lead_time;
        if !self.has_departing_pods || !(gave_up_its_room || has_short_notice) {
            return false;
        }
        self.free.iter().filter(|free| is_overdrawn(free)).any(|free| {
            root.bookings.iter_enumerated().any(|(index, other)| {
                index != own
                    && (gave_up_its_room || other.known_since < known_since)
                    && self.is_starting(other, node, free.time)
            })
        })
    }

    /// Whether it has a wave at `time`, on `node` if that is given, whose pods may have yet to come.
    fn is_starting(&self, booking: &Booking<'_>, node: Option<NodeIx>, time: Time) -> bool {
        let root = self.cx.root;
        let name = node.map(|node| &root.nodes[node].info.name);
        booking.info.waves.iter().any(|wave| {
            wave.span.contains(time)
                && wave.span.start > root.now - root.spec.lead_time
                && name.is_none_or(|name| wave.nodes.iter().any(|(booked, _)| booked == name))
        })
    }
}
