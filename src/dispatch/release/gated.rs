//! What becomes of each gated pod: it is released as booked, it lines up to borrow, or it waits.

use super::{
    backfill::run_time_to_request,
    borrow::lend,
    events::{borrower_waits, released_as_borrower},
    lendable::Lendable,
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
    model::Event,
};

/// `free` is what the bookings leave: now, and at each start within the lead time.
pub(in crate::dispatch) fn release(
    cx: Context<'_>,
    terminations: &Terminations,
    free: Vec<FreeCapacity>,
) -> Decisions {
    let root = cx.root;
    let (mut released, mut borrowers) = (Vec::new(), Vec::new());
    let mut events = Vec::<(PodIx, Option<Event>)>::new();
    for pod in root.pods.keys().filter(|pod| root.pods[*pod].is_gated()) {
        if let Some(reason) = reason_to_wait(cx, pod) {
            events.push((pod, reason.event()));
        } else if let Some(end) = cx.covered_until(pod) {
            if would_be_evicted_at_once(cx, pod, end, &free) {
                events.push((pod, GateReason::BookingEnding(end).event()));
            } else {
                let nodes = cx.node_of(pod).into_iter().collect();
                released.push((pod, NodeChoice { nodes, required: true }));
            }
        } else if let Err(reason) = check_access(cx, pod) {
            events.push((pod, borrower_waits(root, pod, &reason)));
        } else {
            borrowers.push(pod);
        }
    }

    let mut decisions = Decisions::default();
    if let Some(run_time) = run_time_to_request(root, &borrowers) {
        decisions.request.run_times.insert(root.name().clone(), run_time);
    }
    if !borrowers.is_empty() {
        let loans = lend(cx, borrowers, Lendable::new(cx, terminations, free));
        for (pod, choice) in loans.admitted {
            events.push((pod, released_as_borrower(root, pod)));
            released.push((pod, choice));
        }
        for (pod, reason) in loans.waiting {
            events.push((pod, borrower_waits(root, pod, &reason)));
        }
        let overtaken = loans.overtaken.into_iter();
        decisions.overtaken = overtaken.map(|pod| root.pods[pod].info.id.uid.clone()).collect();
    }
    decisions.releases = release_patches(cx, released);
    for (pod, event) in events {
        decisions.events.extend(event.map(|event| (root.pods[pod].info.id.clone(), event)));
    }
    decisions
}

/// What keeps a pod gated whether it is covered or not.
fn reason_to_wait(cx: Context<'_>, pod: PodIx) -> Option<GateReason> {
    let (pod, now) = (&cx.root.pods[pod], cx.root.now);
    if let Some(refused) = pod.history.recent_refusal(now)
        && !pod.history.is_ready_for_action(now)
    {
        return Some(GateReason::ReleaseRefused(refused.refusal.message.clone()));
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
        let time = free.time.max(covered_until);
        time <= free.last_time
            && !pod.has_ended_by(time)
            && time - cx.eviction_lead(index) <= root.now
    };
    let fits = |room: &Amounts| pod.cost.fits(room);
    let fits_a_node = |free: &FreeCapacity| match cx.node_of(index) {
        Some(node) => fits(&free.nodes[node]),
        None => !root.has_nodes() || free.nodes.iter().any(fits),
    };
    free.iter().filter(is_due).any(|free| !fits(&free.queues[QueueIx::ROOT]) || !fits_a_node(free))
}
