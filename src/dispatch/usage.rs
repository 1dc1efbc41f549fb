//! What released pods use of each queue and booking, and which bookings have no pod.

use std::collections::BTreeMap;

use typed_index_collections::{TiVec, ti_vec};

use super::{
    context::Context,
    ids::{BookingIx, QueueIx},
    node_usage::{NodeUsage, node_usage},
    term::{RefusedNodes, UnusedBooking},
};
use crate::{
    engine::{QueueName, Resources},
    model::Uid,
};

#[derive(Default)]
pub(super) struct Used {
    pub queues: BTreeMap<QueueName, Resources>,
    pub reservations: BTreeMap<Uid, Resources>,
    /// Only those with an `idleTimeout`.
    pub unused: Vec<UnusedBooking>,
    pub nodes: NodeUsage,
}

impl Used {
    pub fn extend(&mut self, other_root: Self) {
        self.queues.extend(other_root.queues);
        self.reservations.extend(other_root.reservations);
        self.unused.extend(other_root.unused);
        self.nodes.pods.extend(other_root.nodes.pods);
        self.nodes.unbooked.extend(other_root.nodes.unbooked);
    }
}

pub(super) fn measure_usage(cx: Context<'_>, refused: &RefusedNodes) -> Used {
    Used {
        queues: by_queue(cx),
        reservations: by_booking(cx),
        unused: unused_bookings(cx),
        nodes: node_usage(cx, refused),
    }
}

fn by_queue(Context { root, .. }: Context<'_>) -> BTreeMap<QueueName, Resources> {
    let mut used: TiVec<QueueIx, _> = ti_vec![root.resources.zero(); root.queues.len()];
    for (index, pod) in root.pods.iter_enumerated().filter(|(_, pod)| !pod.is_gated()) {
        for &queue in root.path_of(index) {
            used[queue] += &pod.cost;
        }
    }
    let queues = root.queues.iter().zip(used).filter(|(_, used)| used.any());
    queues.map(|(queue, used)| (queue.name.clone(), root.resources.resources(&used))).collect()
}

fn by_booking(cx: Context<'_>) -> BTreeMap<Uid, Resources> {
    let root = cx.root;
    let mut used: TiVec<BookingIx, _> = ti_vec![root.resources.zero(); root.bookings.len()];
    for (index, pod) in root.pods.iter_enumerated() {
        if let Some(claim) = &pod.claim
            && !pod.is_gated()
            && cx.is_covered_at(index, root.now)
        {
            used[claim.booking] += &claim.named;
        }
    }
    let bookings = root.bookings.iter().zip(used).filter(|(_, used)| used.any());
    bookings
        .map(|(booking, used)| (booking.info.uid.clone(), root.resources.resources(&used)))
        .collect()
}

/// A pod that is still gated counts as use.
fn unused_bookings(Context { root, .. }: Context<'_>) -> Vec<UnusedBooking> {
    let mut has_pods: TiVec<BookingIx, _> = ti_vec![false; root.bookings.len()];
    for booking in root.pods.iter().filter_map(|pod| pod.booking()) {
        has_pods[booking] = true;
    }
    let mut unused = Vec::new();
    for (index, booking) in root.bookings.iter_enumerated() {
        if !has_pods[index]
            && let Some(timeout) = booking.info.idle_timeout
            && let Some(wave) = booking.info.waves.iter().find(|wave| wave.span.contains(root.now))
        {
            let uid = booking.info.uid.clone();
            unused.push(UnusedBooking { uid, timeout, origin: wave.origin });
        }
    }
    unused
}
