//! Moving a booking to the nodes that its pods are on.

use std::collections::BTreeMap;

use super::{
    draft::{Amendment, Draft},
    node_repair::why_not_written,
};
use crate::{
    engine::{Account, Allocation, NodePool, Seconds, Span},
    model::calendar::PoolNode,
    planner::{
        cluster::Pool,
        context::Context,
        held::{Held, current_waves},
        state::ReservationState,
    },
};

/// While another booking has the room that a pod is in. That one moves away if it can.
const RETRY_AFTER: Seconds = 5;

pub fn follow_pods(
    cx: &mut Context<'_>,
    reservation: &ReservationState,
    mut draft: Draft,
) -> Draft {
    // Only the dispatcher can tell the pods that a booking covers from others that name it.
    let has_pods = cx.usage.is_some_and(|usage| usage.pods.contains_key(&reservation.id.uid));
    let Some(booking) = draft.unamended_booking().filter(|_| has_pods) else { return draft };
    let Some((nodes, root)) = cx.nodes_for(&booking.spec).zip(reservation.root()) else {
        return draft;
    };
    let Some(pool) = cx.queues.pool(root) else { return draft };
    let held = Held::of(cx, reservation, &booking);
    let (cx, mut moves) = (&mut cx.nested(), BTreeMap::new());
    for (index, wave) in current_waves(cx, &booking) {
        let elsewhere = held
            .by(index)
            .map(|(node, pods)| (node.clone(), pods.saturating_sub(wave.pods_on(node))));
        let elsewhere = Allocation {
            span: wave.span.intersection(Span::since(cx.now)),
            ..wave.with_nodes(elsewhere)
        };
        let taken = take_places(cx, pool, &nodes, &elsewhere);
        if taken.nodes != elsewhere.nodes {
            draft.requeue_by(cx.now + RETRY_AFTER);
        }
        if !taken.nodes.is_empty() {
            let [own, free] = held.split(index, wave);
            let mut left = free.count.saturating_sub(taken.pods_with_nodes());
            let still_free = free.nodes.iter().cloned().map(|(node, pods)| {
                let pods = pods.min(left);
                left -= pods;
                (node, pods)
            });
            moves.insert(
                index,
                own.nodes.iter().chain(&taken.nodes).cloned().chain(still_free).collect(),
            );
        }
    }
    if moves.is_empty() {
        return draft;
    }
    let moved = booking.with_moves(&moves, cx.now);
    if why_not_written(cx, root, &moved).is_some() {
        return draft;
    }
    draft.amended(moved, Amendment::MovedToOtherNodes)
}

/// `wanted`, with as much of each of its nodes as no booking has. That is charged.
fn take_places(
    cx: &mut Context<'_>,
    pool: &Pool,
    nodes: &NodePool,
    wanted: &Allocation,
) -> Allocation {
    let mut taken = Vec::new();
    for (name, pods) in &wanted.nodes {
        let here = Allocation { count: *pods, ..wanted.with_nodes([(name.clone(), *pods)]) };
        let granted = match (nodes.node(name), pool.away().get(name)) {
            (Some(node), _) if nodes.selects(&wanted.request, node) => {
                cx.trial.assign_nodes(nodes, &here, &Default::default())
            }
            (None, Some(away)) if here.span.start <= cx.now && has_room(cx, away, &here) => here,
            _ => continue,
        };
        taken.extend_from_slice(&granted.nodes);
        cx.trial.charge_nodes(granted);
    }
    wanted.with_nodes(taken)
}

/// Bookings that found no other node may be waiting for one that is away.
fn has_room(cx: &Context<'_>, node: &PoolNode, wanted: &Allocation) -> bool {
    let account = Account::Node(node.info.name.clone());
    wanted.amounts().all(|(resource, amount)| {
        let booked = cx.ledger().timeline(&account, resource).map_or(0, |it| it.peak(wanted.span));
        booked + amount <= node.room.get(resource).into()
    })
}
