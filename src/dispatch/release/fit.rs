//! Whether a borrower fits, and where. It must
//!
//! 1. be within its queues' maximums, and fit some node if that were empty,
//! 2. fit its queues now and at each start within the lead time,
//! 3. if it states a run time, fit beside the bookings until that is over, and
//! 4. do the same on one node.

use std::cmp::Reverse;

use super::{backfill::Backfill, room_to_lend::RoomToLend};
use crate::{
    dispatch::{
        context::Context,
        gate_reason::GateReason,
        ids::{NodeIx, PodIx},
        patch::NodeChoice,
        snapshot::RootSnapshot,
    },
    engine::NEVER,
    model::POD_SLOTS,
};

/// A borrower that is steered gets a choice, for the scheduler knows of constraints that laycan does not.
const CHOICE_OF_NODES: usize = 16;

pub(super) fn fit(
    cx: Context<'_>,
    pod: PodIx,
    to_lend: &RoomToLend,
) -> Result<NodeChoice, GateReason> {
    check_ever_fits(cx.root, pod)?;
    check_queues(cx, pod, to_lend)?;
    let backfill = Backfill::of(cx.root, pod)?;
    if let Some(backfill) = &backfill
        && let Some(time) = backfill.first_clash_in_queues(&to_lend.backfilled)
    {
        return Err(GateReason::WouldNotEndInTime(time));
    }
    if cx.root.has_nodes() {
        choose_nodes(cx, pod, backfill.as_ref(), to_lend)
    } else {
        Ok(NodeChoice::default())
    }
}

fn check_ever_fits(root: &RootSnapshot<'_>, pod: PodIx) -> Result<(), GateReason> {
    for &queue in root.path_of(pod) {
        if let Some(resource) = root.pods[pod].cost.first_short(&root.maximum(queue, root.now)) {
            return Err(GateReason::ExceedsMaximum {
                queue: root.queues[queue].name.clone(),
                resource: root.resources[resource].clone(),
            });
        }
    }
    // What is not counted under the root is on none of its nodes.
    let asks_for_unknown = root.pods[pod].info.cost.iter().any(|(name, amount)| {
        amount > 0 && name.as_ref() != POD_SLOTS && !root.resources.contains(name)
    });
    if root.has_nodes() && (asks_for_unknown || possible_nodes(root, pod).next().is_none()) {
        return Err(GateReason::NoNodeFits);
    }
    Ok(())
}

/// Those that would hold the pod if they were empty.
fn possible_nodes(root: &RootSnapshot<'_>, pod: PodIx) -> impl Iterator<Item = NodeIx> {
    let pod = &root.pods[pod];
    let nodes = root.nodes.iter_enumerated();
    nodes.filter(|(_, node)| pod.cost.fits(&node.room) && pod.allows(node.info)).map(|(ix, _)| ix)
}

fn check_queues(cx: Context<'_>, index: PodIx, to_lend: &RoomToLend) -> Result<(), GateReason> {
    let (root, pod) = (cx.root, &cx.root.pods[index]);
    for free in to_lend.free.iter().filter(|free| free.applies_to_borrower(cx, index)) {
        for &queue in root.path_of(index) {
            let Some(resource) = pod.cost.first_short(&free.queues[queue]) else { continue };
            if pod.ends_by.is_some() && free.time > root.now {
                return Err(GateReason::WouldNotEndInTime(free.time));
            }
            return Err(GateReason::NoRoom {
                queue: root.queues[queue].name.clone(),
                resource: root.resources[resource].clone(),
            });
        }
    }
    Ok(())
}

fn choose_nodes(
    cx: Context<'_>,
    index: PodIx,
    backfill: Option<&Backfill<'_>>,
    to_lend: &RoomToLend,
) -> Result<NodeChoice, GateReason> {
    let (root, pod) = (cx.root, &cx.root.pods[index]);
    let free: Vec<_> =
        to_lend.free.iter().filter(|free| free.applies_to_borrower(cx, index)).collect();
    let (mut with_room, without_room): (Vec<_>, Vec<_>) = possible_nodes(root, index)
        .partition(|node| free.iter().all(|free| pod.cost.fits(&free.nodes[*node])));
    // It blocks the least where no booking is coming, and where it leaves the least room unused.
    with_room.sort_by_cached_key(|&node| {
        let next_booked = to_lend.next_booked[node];
        let in_the_way_from = if pod.has_ended_by(next_booked) { NEVER } else { next_booked };
        (Reverse(in_the_way_from), root.size(&to_lend.free_now().nodes[node]))
    });

    let (mut nodes, mut reason) = (Vec::new(), GateReason::NoRoomOnNodes);
    for node in with_room {
        match backfill.and_then(|backfill| backfill.first_clash_on_node(node, &to_lend.backfilled))
        {
            Some(time) => reason = GateReason::WouldNotEndInTime(time),
            None => nodes.push(node),
        }
        if nodes.len() == CHOICE_OF_NODES {
            break;
        }
    }
    if nodes.is_empty() {
        return Err(reason);
    }
    let is_reserved = |node: &NodeIx| to_lend.free.iter().any(|free| free.reserved[*node]);
    let required = root.spec.names_nodes || without_room.iter().any(is_reserved);
    Ok(NodeChoice { nodes, required })
}
