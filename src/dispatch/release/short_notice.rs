//! A booking that is made within the lead time of its start waits for the pods that are evicted for
//! it. Its own must not take the free room meanwhile, and so pass that wait on to an earlier promise.

use crate::{
    dispatch::{
        amounts::Amounts,
        context::Context,
        forecast::{FreeCapacity, Terminations},
        ids::{NodeIx, PodIx, QueueIx},
        snapshot::{Booking, Termination},
    },
    engine::Time,
};

pub(super) struct ShortNotice<'a> {
    cx: Context<'a>,
    free: &'a [FreeCapacity],
    departing: Vec<PodIx>,
}

impl<'a> ShortNotice<'a> {
    pub fn new(cx: Context<'a>, terminations: &Terminations, free: &'a [FreeCapacity]) -> Self {
        let pods = cx.root.pods.iter_enumerated();
        let departing = pods.filter(|(index, pod)| {
            terminations[*index] == Termination::Terminating && pod.is_bound() && !pod.off_pool
        });
        Self { cx, free, departing: departing.map(|(index, _)| index).collect() }
    }

    /// Whether the booked pod would take room that a booking with longer notice is about to use.
    pub fn must_wait(&self, index: PodIx) -> bool {
        let (root, pod) = (self.cx.root, &self.cx.root.pods[index]);
        let Some(own) = pod.booking().map(|booking| &root.bookings[booking]) else { return false };
        if self.departing.is_empty() || own.known_since + root.spec.lead_time <= root.now {
            return false;
        }
        let node = self.cx.node_of(index);
        self.free.iter().any(|free| {
            let overdraft = &root.resources.zero() - &self.really_free(free, node);
            let is_waiting = |other: &Booking<'_>| {
                other.known_since < own.known_since && self.is_starting(other, node, free.time)
            };
            overdraft.overlaps(&pod.cost) && root.bookings.iter().any(is_waiting)
        })
    }

    /// On `node`, or else in the root, if the departing pods take their whole grace.
    fn really_free(&self, free: &FreeCapacity, node: Option<NodeIx>) -> Amounts {
        let root = self.cx.root;
        let mut room = node.map_or(&free.queues[QueueIx::ROOT], |node| &free.nodes[node]).clone();
        // What is free now allows for them already.
        if free.time == root.now {
            return room;
        }
        for pod in self.departing.iter().map(|pod| &root.pods[*pod]) {
            let gone_by = pod.info.deleted_by.unwrap_or(root.now + pod.info.grace);
            if gone_by > free.time && (node.is_none() || pod.node == node) {
                room -= &pod.cost;
            }
        }
        room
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
