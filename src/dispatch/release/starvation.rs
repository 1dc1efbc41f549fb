//! Setting room aside for a large borrower that smaller ones keep going past.

use super::{backfill::Backfill, room_to_lend::RoomToLend};
use crate::{
    dispatch::{
        context::Context,
        forecast::FreeCapacity,
        ids::{NodeIx, PodIx, QueueIx},
    },
    engine::Seconds,
};

/// For how long smaller pods may go past a borrower before room is set aside for it.
const PATIENCE: Seconds = 30;

/// The one that has been overtaken for longest, of those that wait only for other borrowers to end.
pub(super) fn most_starved(
    cx: Context<'_>,
    borrowers: &[PodIx],
    to_lend: &RoomToLend,
) -> Option<PodIx> {
    let root = cx.root;
    let overtaken_at = |pod: &PodIx| root.pods[*pod].history.overtaken_at;
    let is_overdue = |pod: &PodIx| overtaken_at(pod).is_some_and(|at| root.now >= at + PATIENCE);
    let mut starved: Vec<_> = borrowers.iter().copied().filter(is_overdue).collect();
    if starved.is_empty() {
        return None;
    }
    starved.sort_by_key(overtaken_at);
    let without_borrowers: Vec<_> =
        to_lend.free.iter().map(|free| FreeCapacity::without_own_pods(root, free.time)).collect();
    starved.into_iter().find(|&pod| {
        let fits_queues = |free: &FreeCapacity| {
            root.path_of(pod).iter().all(|queue| root.pods[pod].cost.fits(&free.queues[*queue]))
        };
        without_borrowers.iter().all(fits_queues)
            && (!root.has_nodes() || nearest_node(cx, pod, to_lend.free_now()).is_some())
            && could_end_in_time(cx, pod)
    })
}

/// Sets the pod's room aside. One that waits only on its own queue's maximum holds up no other queue.
pub(super) fn set_room_aside(cx: Context<'_>, pod: PodIx, to_lend: &mut RoomToLend) {
    let (path, cost) = (cx.root.path_of(pod), &cx.root.pods[pod].cost);
    let is_short =
        |queue: &QueueIx| to_lend.free.iter().any(|free| !cost.fits(&free.queues[*queue]));
    let queues = match path.iter().rposition(is_short) {
        Some(highest) => &path[..=highest],
        None => path,
    };
    let node = if queues.contains(&QueueIx::ROOT) {
        nearest_node(cx, pod, to_lend.free_now())
    } else {
        None
    };
    for free in &mut to_lend.free {
        for &queue in queues {
            free.queues[queue] -= cost;
        }
        if let Some(node) = node {
            free.reserve(node, cost);
        }
    }
}

fn could_end_in_time(cx: Context<'_>, pod: PodIx) -> bool {
    match Backfill::of(cx.root, pod) {
        Ok(Some(backfill)) => backfill.first_clash_in_queues(&[]).is_none(),
        Ok(None) => true,
        Err(_) => false,
    }
}

/// The node that lacks the least for the pod, of those that would hold it without their borrowers.
fn nearest_node(cx: Context<'_>, pod: PodIx, free: &FreeCapacity) -> Option<NodeIx> {
    let (root, pod) = (cx.root, &cx.root.pods[pod]);
    let mut without_borrowers = free.nodes.clone();
    for (index, other) in root.pods.iter_enumerated() {
        if !other.is_gated()
            && !cx.is_covered_at(index, root.now)
            && let Some(node) = cx.node_of(index)
        {
            without_borrowers[node] += &other.cost;
        }
    }
    root.nodes
        .keys()
        .filter(|&node| {
            pod.cost.fits(&without_borrowers[node]) && pod.allows(root.nodes[node].info)
        })
        .min_by_key(|&node| root.size(&pod.cost.shortfall_in(&free.nodes[node])))
}
