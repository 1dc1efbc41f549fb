//! What becomes of each gated pod: it is released as booked, it lines up to borrow, or it waits.

use std::collections::BTreeSet;

use super::{
    backfill::load_to_request,
    borrow::lend,
    events::{borrower_waits, released_as_borrower},
    room_to_lend::RoomToLend,
};
use crate::{
    dispatch::{
        amounts::Amounts,
        context::Context,
        decisions::Decisions,
        forecast::{FreeCapacity, Terminations},
        gate_reason::GateReason,
        group::check_may_borrow,
        ids::{PodIx, QueueIx},
        patch::{NodeChoice, release_patches},
    },
    engine::Time,
};

/// `free` is what the bookings leave: now, and at each start within the lead time.
pub(in crate::dispatch) fn release(
    cx: Context<'_>,
    terminations: &Terminations,
    free: Vec<FreeCapacity>,
) -> Decisions {
    let root = cx.root;
    let (mut released, mut borrowers) = (Vec::new(), Vec::new());
    let mut decisions = Decisions::default();
    let mut tell =
        |pod: PodIx, event| decisions.events.push((root.pods[pod].info.id.clone(), event));
    for pod in root.pods.keys().filter(|pod| root.pods[*pod].is_gated()) {
        if let Some(reason) = reason_to_wait(cx, pod, &free) {
            if let Some(event) = reason.event() {
                tell(pod, event);
            }
        } else if cx.is_covered_at(pod, root.now) {
            let nodes = cx.node_of(pod).into_iter().collect();
            released.push((pod, NodeChoice { nodes, required: true }));
        } else if let Err(reason) = check_access(cx, pod) {
            if let Some(event) = borrower_waits(root, pod, &reason) {
                tell(pod, event);
            }
        } else {
            borrowers.push(pod);
        }
    }

    if !borrowers.is_empty() {
        let mut may_fit: BTreeSet<_> = borrowers.iter().copied().collect();
        let decided = lend(cx, borrowers, RoomToLend::new(cx, terminations, free));
        for (pod, choice) in decided.released {
            if let Some(event) = released_as_borrower(root, pod) {
                tell(pod, event);
            }
            released.push((pod, choice));
        }
        for (pod, reason) in decided.waiting {
            if let Some(event) = borrower_waits(root, pod, &reason) {
                tell(pod, event);
            }
            if reason.is_too_large() {
                may_fit.remove(&pod);
            }
        }
        if let Some(load) = load_to_request(root, may_fit.into_iter()) {
            decisions.request.booked_load.insert(root.name().clone(), load);
        }
        let overtaken = decided.overtaken.into_iter();
        decisions.overtaken = overtaken.map(|pod| root.pods[pod].info.id.uid.clone()).collect();
    }
    decisions.releases = release_patches(cx, released);
    decisions
}

/// What keeps a pod gated before it is either released as booked, or lined up to borrow.
fn reason_to_wait(cx: Context<'_>, index: PodIx, free: &[FreeCapacity]) -> Option<GateReason> {
    let (pod, now) = (&cx.root.pods[index], cx.root.now);
    if let Some(refused) = pod.history.recent_refusal(now)
        && !pod.history.is_ready_for_action(now)
    {
        return Some(GateReason::ReleaseRefused(refused.refusal.message.clone()));
    }
    if let Some(end) = cx.covered_until(index)
        && would_be_evicted_at_once(cx, index, end, free)
    {
        return Some(GateReason::BookingEnding(end));
    }
    let booking = &cx.root.bookings[pod.booking()?];
    let start = booking.waves.iter().map(|wave| wave.span.start).min()?;
    (start > now).then(|| GateReason::NotStarted(booking.info.name.clone(), start))
}

/// A booking gives its pods a right to what was booked, and none to borrow beyond it.
fn check_access(cx: Context<'_>, pod: PodIx) -> Result<(), GateReason> {
    let (root, pod) = (cx.root, &cx.root.pods[pod]);
    if let Some(queue) = &pod.deleted_queue {
        return Err(GateReason::QueueNotReady(queue.clone()));
    }
    check_may_borrow(&pod.info.id.namespace, root.queues[pod.queue].name, root.calendar)?;
    if root.spec.has_unknown_room {
        return Err(GateReason::UnknownRoom(root.name().clone()));
    }
    Ok(())
}

/// A pod that replaces one evicted at the end of its booking must not take the room again.
fn would_be_evicted_at_once(
    cx: Context<'_>,
    index: PodIx,
    covered_until: Time,
    free: &[FreeCapacity],
) -> bool {
    let (root, pod) = (cx.root, &cx.root.pods[index]);
    let is_due = |free: &&FreeCapacity| {
        free.time >= covered_until
            && !pod.has_ended_by(free.time)
            && free.time - cx.eviction_lead(index) <= root.now
    };
    let fits = |room: &Amounts| pod.cost.fits(room);
    let fits_a_node = |free: &FreeCapacity| match cx.node_of(index) {
        Some(node) => fits(&free.nodes[node]),
        None => !root.has_nodes() || free.nodes.iter().any(fits),
    };
    free.iter().filter(is_due).any(|free| !fits(&free.queues[QueueIx::ROOT]) || !fits_a_node(free))
}
