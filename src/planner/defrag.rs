//! Making room on nodes for a request that fits in sum, by moving other bookings to other nodes.
//!
//! A move is written only once its new node has room beside everything stored, so a chain of moves
//! takes several rounds. Later requests under the same root wait meanwhile, and the request is
//! judged again after the last round.

use std::collections::BTreeMap;

use crate::{
    engine::{Allocation, Move, NodeName, Occupant, QueueName, Span, Time},
    model::Uid,
    planner::{
        admission::try_admit_in_sum,
        context::Context,
        state::{Booking, DefragPlan, ReservationState, WaveId},
    },
};

pub struct Round {
    /// As it stands after this round.
    pub plan: DefragPlan,
    /// The bookings to write now. With none, the plan is over.
    pub moved: BTreeMap<Uid, Booking>,
}

/// The first round of a new plan, if there are moves that would make room.
pub fn first_round(cx: &mut Context<'_>, reservation: &ReservationState) -> Option<Round> {
    let has_begun = reservation.booking().is_some_and(|booking| booking.has_begun(cx.now));
    let is_too_soon = reservation.defrag.as_ref().is_some_and(|last| cx.now < last.next_plan_at());
    if has_begun || is_too_soon {
        return None;
    }
    let plan = DefragPlan {
        moving: Vec::new(),
        remaining: find_moves(cx, reservation).filter(|moves| !moves.is_empty())?.into(),
        generation: reservation.generation,
        made_at: cx.now,
        was_cut_short: false,
    };
    Some(next_round(cx, reservation, plan))
}

/// Makes the next moves of `plan`, as far as they can be made. If not even one can, things have
/// changed since it was made, and the rest is given up.
pub fn next_round(
    cx: &mut Context<'_>,
    reservation: &ReservationState,
    mut plan: DefragPlan,
) -> Round {
    let cx = &mut cx.nested();
    let mut moved = BTreeMap::new();
    if plan.generation == reservation.generation && !reservation.is_deleting {
        while let Some(next) = plan.remaining.front() {
            let Some(booking) = try_move(cx, next, moved.get(&next.key.uid)) else { break };
            moved.insert(next.key.uid.clone(), booking);
            plan.remaining.pop_front();
        }
    }
    if moved.is_empty() || !moved.values().all(Booking::fits_a_status) {
        plan.was_cut_short |= !plan.remaining.is_empty();
        plan.remaining.clear();
        moved.clear();
    }
    for booking in moved.values_mut().filter(|booking| !booking.waves.is_sorted()) {
        booking.waves.sort();
        // The remaining moves know a wave by its position, which is no longer the same.
        plan.was_cut_short |= !plan.remaining.is_empty();
        plan.remaining.clear();
    }
    plan.moving = moved.keys().cloned().collect();
    Round { plan, moved }
}

fn find_moves(cx: &mut Context<'_>, reservation: &ReservationState) -> Option<Vec<Move<WaveId>>> {
    let spec = reservation.spec.as_ref().ok()?;
    let nodes = cx.queues.nodes_for(spec)?;
    let in_sum =
        try_admit_in_sum(cx, &reservation.id.namespace, spec, reservation.charged.as_ref());
    let mut waves = in_sum.ok()?.waves;
    waves.retain(|wave| wave.span.start >= cx.now);

    let (queues, reservations) = (cx.queues, cx.reservations);
    let root = queues.root_of(&spec.queue_name)?;
    let movable_after = movable_after(cx, root);
    let occupant = |node: &NodeName, id: &WaveId| {
        let other = reservations.get(&id.uid)?;
        if other.root() != Some(root) || other.id == reservation.id {
            return None;
        }
        let booking = other.writable_booking()?;
        let wave = booking.waves.get(id.index).filter(|wave| wave.span.start > movable_after)?;
        let constraints = booking.spec.constraints.get(&wave.request);
        Some(Occupant {
            key: id.clone(),
            span: wave.span,
            pod: wave.pod.clone(),
            pods: wave.pods_on(node),
            selector: constraints.and_then(|constraints| queues.pool(root)?.filter(constraints)),
        })
    };
    cx.trial.find_moves(&nodes, &waves, |node: &NodeName, span: Span| {
        reservations.by_node().within(node, span).filter_map(|id| occupant(node, id)).collect()
    })
}

/// A booking that starts sooner is not moved for another's sake: its nodes are being emptied for it.
fn movable_after(cx: &Context<'_>, root: &QueueName) -> Time {
    cx.now + cx.queues.lead_time(root)
}

/// The booking after `step`, if its new node has room now, which is then charged to `cx`.
/// `so_far` is the booking if this round has changed it already.
fn try_move(
    cx: &mut Context<'_>,
    step: &Move<WaveId>,
    so_far: Option<&Booking>,
) -> Option<Booking> {
    let Move { key, from, to } = step;
    let stored = cx.reservations.get(&key.uid)?.writable_booking()?;
    let mut booking = so_far.unwrap_or(stored).clone();
    let wave = booking.waves.get_mut(key.index)?;
    let root = cx.queues.root_of(&stored.spec.queue_name)?;
    if wave.pods_on(from) == 0
        || wave.span.start <= movable_after(cx, root)
        || cx.has_unknown_room(root)
    {
        return None;
    }
    // A pod that comes with a node is given no other.
    let pod = Allocation { count: 1, ..wave.with_nodes([(to.clone(), 1)]) };
    if cx.trial.assign_nodes(&cx.queues.nodes_for(&stored.spec)?, &pod, &[]) != pod {
        return None;
    }
    cx.trial.charge_nodes(pod);
    let staying =
        wave.nodes.iter().map(|(node, pods)| (node.clone(), pods - u32::from(node == from)));
    *wave = wave.with_nodes(staying.chain([(to.clone(), 1)]));
    Some(booking)
}
