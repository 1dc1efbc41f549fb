//! Making room on nodes for a request that fits in sum, by moving other bookings to other nodes.
//!
//! A move is written only once its new node has room beside everything stored, so a chain of moves
//! takes several rounds. Later requests under the same root wait meanwhile, and the request is
//! judged again after the last round.

use std::collections::{BTreeMap, VecDeque};

use crate::{
    api::reason::RefusalReason,
    engine::{
        Allocation, Effort, MAX_STEPS, Move, NodeName, NodePool, Occupant, QueueName, Span, Time,
    },
    model::Uid,
    planner::{
        admission::try_admit_in_sum,
        context::Context,
        messages::Decision,
        relocate::relocate,
        state::{Booking, DefragPlan, ReservationState, WaveId},
    },
};

/// For each of the two ways to make room. No room is made for a request that is too large for that.
const STEPS_TO_PLAN: u64 = MAX_STEPS / 2;

pub struct Round {
    /// As it stands after this round.
    pub plan: DefragPlan,
    /// The bookings to write now. With none, the plan is over.
    pub moved: BTreeMap<Uid, Booking>,
}

/// The first round of a new plan, if there are moves that would make room.
pub fn first_round(cx: &mut Context<'_>, reservation: &ReservationState) -> Option<Round> {
    let is_too_soon = reservation.defrag.as_ref().is_some_and(|last| cx.now < last.next_plan_at());
    if is_too_soon {
        return None;
    }
    let spec = reservation.spec.as_ref().ok()?;
    let (nodes, root) = cx.nodes_for(spec).zip(cx.queues.root_of(&spec.queue_name))?;
    let in_sum =
        try_admit_in_sum(cx, &reservation.id.namespace, spec, reservation.charged.as_ref());
    let running = reservation.charged.as_ref().filter(|own| own.booking.has_begun(cx.now));
    let waves = still_to_come(&in_sum.ok()?, running.map(|own| &*own.booking), cx.now);

    let mut plan = DefragPlan {
        moving: Vec::new(),
        remaining: VecDeque::new(),
        generation: reservation.generation,
        made_at: cx.now,
        was_cut_short: false,
    };
    let moves = find_moves(
        &mut cx.limited_to(STEPS_TO_PLAN).without(running),
        reservation,
        root,
        &nodes,
        &waves,
    );
    if let Some(moves) = moves.filter(|moves| !moves.is_empty()) {
        plan.remaining = moves.into();
        return Some(next_round(cx, reservation, plan));
    }
    // What it has already stays charged, so that no other booking moves into that.
    let added = beyond(&waves, running.map(|own| &*own.booking));
    let movable_after = movable_after(cx, root);
    let cx = &mut cx.limited_to(STEPS_TO_PLAN);
    let moved = relocate(cx, &reservation.id.uid, &nodes, &added, movable_after)?;
    plan.moving = moved.keys().cloned().collect();
    Some(Round { plan, moved })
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

fn find_moves(
    cx: &mut Context<'_>,
    reservation: &ReservationState,
    root: &QueueName,
    nodes: &NodePool,
    waves: &[Allocation],
) -> Option<Vec<Move<WaveId>>> {
    let (queues, reservations) = (cx.queues, cx.reservations);
    let movable_after = movable_after(cx, root);
    let occupant = |node: &NodeName, id: &WaveId| {
        let other = reservations.get(&id.uid)?;
        if other.root() != Some(root) || other.id == reservation.id {
            return None;
        }
        let booking = other.writable_booking()?;
        let wave = booking.waves.get(id.index).filter(|wave| wave.span.start > movable_after)?;
        let mut its_nodes = queues.pool(root)?.nodes_for(&booking.spec)?;
        if its_nodes.colocation.is_some() {
            its_nodes = its_nodes.beside([wave]);
        }
        Some(Occupant {
            key: id.clone(),
            span: wave.span,
            pod: wave.pod.clone(),
            pods: wave.pods_on(node),
            selector: its_nodes.destinations(&wave.request),
        })
    };
    let movable = |node: &NodeName, span: Span| {
        reservations.by_node().within(node, span).filter_map(|id| occupant(node, id)).collect()
    };
    // One that waits is tried again whenever any room is freed.
    let was_refused = reservation.status.decision(reservation.generation)
        == Some(Decision::Refused(RefusalReason::Fragmented));
    cx.trial.find_moves(
        nodes,
        waves,
        movable,
        if was_refused { Effort::Brief } else { Effort::Full },
    )
}

/// The waves of `wanted` from `now` on. Those that carry on from `running` keep their nodes.
fn still_to_come(wanted: &Booking, running: Option<&Booking>, now: Time) -> Vec<Allocation> {
    let begun =
        running.into_iter().flat_map(|booking| &booking.waves).filter(|it| it.span.start <= now);
    let latest: BTreeMap<_, _> = begun.map(|it| ((&it.request, it.origin), it)).collect();
    let with_own_nodes = |wave: Allocation| match latest.get(&(&wave.request, wave.origin)) {
        Some(latest) if latest.count <= wave.count => wave.with_nodes(latest.nodes.iter().cloned()),
        _ => wave,
    };
    wanted
        .waves
        .iter()
        .filter_map(|wave| wave.within(Span::since(now)))
        .map(with_own_nodes)
        .collect()
}

/// The parts of `waves` that come after the end of the same waves of `running`.
fn beyond(waves: &[Allocation], running: Option<&Booking>) -> Vec<Allocation> {
    let mut ends = BTreeMap::new();
    for wave in running.into_iter().flat_map(|booking| &booking.waves) {
        let end = ends.entry((&wave.request, wave.origin)).or_insert(wave.span.end);
        *end = wave.span.end.max(*end);
    }
    let added = waves.iter().filter_map(|wave| {
        wave.within(Span::since(
            *ends.get(&(&wave.request, wave.origin)).unwrap_or(&wave.span.start),
        ))
    });
    added.collect()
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
    if cx.trial.assign_nodes(&cx.nodes_for(&stored.spec)?, &pod, &Default::default()) != pod {
        return None;
    }
    cx.trial.charge_nodes(pod);
    let staying =
        wave.nodes.iter().map(|(node, pods)| (node.clone(), pods - u32::from(node == from)));
    *wave = wave.with_nodes(staying.chain([(to.clone(), 1)]));
    Some(booking)
}
