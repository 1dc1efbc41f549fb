//! Keeping the bookings of a root with `placement: Nodes` on nodes that can hold them.
//!
//! Nothing here changes a time. Pods move only to room that is free beside everything stored, their
//! own old room included, so it does not matter in which order the writes land.

use super::draft::{Amendment, Draft};
use crate::{
    engine::{ALWAYS, Allocation, NodeName, NodePool, PodsPerNode, QueueName, Span},
    planner::{
        context::Context,
        node_check::{lacks_nodes, on_sound_nodes},
        state::{Booking, ReservationState, Risk, RiskCause},
    },
};

/// Finds other nodes for each pod that needs one. A wave for which there are none is at risk.
pub fn replace_lost_nodes(
    cx: &mut Context<'_>,
    reservation: &ReservationState,
    mut draft: Draft,
) -> Draft {
    let Some(booking) = draft.unamended_booking() else { return draft };
    let queue = &booking.spec.queue_name;
    let Some(root) = cx.queues.root_of(queue) else { return draft };
    let Some(nodes) = cx.queues.nodes_for(&booking.spec) else {
        return drop_node_names(&booking, draft);
    };
    if !lacks_nodes(cx, reservation, &booking.waves) {
        return draft;
    }
    let sound = booking.waves.iter().map(|wave| on_sound_nodes(cx, reservation, &nodes, wave));
    let sound: Vec<_> = sound.collect();
    let mut repair = reassign(&mut cx.nested(), &nodes, &booking, &sound);
    let moved = repair.has_moved.then(|| booking.with_waves(repair.waves));
    if let Some(moved) = moved {
        if moved.fits_a_status() && !cx.has_unknown_room(root) {
            draft = draft.amended(moved, Amendment::MovedToOtherNodes);
        } else {
            let waves = booking.waves.iter().zip(&sound);
            let lacking = waves.filter(|(_, own)| own.span.end > cx.now && !own.has_all_nodes());
            repair.without_nodes = lacking.map(|(wave, _)| wave).collect();
        }
    }
    let risks = repair.without_nodes.iter().map(|wave| {
        Risk::new(cause(cx, root, &nodes, wave), vec![booking.period_containing(wave.origin)])
    });
    draft.risk = risks.reduce(Risk::join);
    if let (Some(_), Some(start)) = (&draft.risk, booking.next_start(cx.now)) {
        draft.requeue_by(cx.next_chance_on_nodes(queue, start.max(cx.now)));
    }
    draft
}

/// For a booking whose root has gone back to `placement: Pool`.
fn drop_node_names(booking: &Booking, draft: Draft) -> Draft {
    if booking.waves.iter().all(|wave| wave.nodes.is_empty()) {
        return draft;
    }
    let waves = booking.waves.iter().map(|wave| wave.with_nodes([]));
    draft.amended(booking.with_waves(waves.collect()), Amendment::MovedToOtherNodes)
}

#[derive(Default)]
struct Repair<'a> {
    waves: Vec<Allocation>,
    has_moved: bool,
    /// The stored waves for which there are no other nodes. They stay as they are.
    without_nodes: Vec<&'a Allocation>,
}

/// `sound` has each wave of `booking` with only those of its nodes that still hold it.
fn reassign<'a>(
    cx: &mut Context<'_>,
    nodes: &NodePool,
    booking: &'a Booking,
    sound: &[Allocation],
) -> Repair<'a> {
    let mut repair = Repair::default();
    // The occurrences of a series go to the same nodes, which keeps its status small.
    let mut preferred = PodsPerNode::new();
    for (wave, sound) in booking.waves.iter().zip(sound) {
        let Some(rest) = sound.within(Span::since(cx.now)).filter(|rest| !rest.has_all_nodes())
        else {
            repair.waves.push(wave.clone());
            continue;
        };
        let lacking =
            Allocation { count: rest.count - rest.pods_with_nodes(), ..rest.with_nodes([]) };
        let found = cx.trial.assign_nodes(nodes, &lacking, &preferred);
        if found.has_all_nodes() {
            // What is past stays on the nodes that it ran on.
            repair.waves.extend(wave.within(Span::new(ALWAYS.start, cx.now)));
            repair.waves.push(rest.with_nodes(rest.nodes.iter().chain(&found.nodes).cloned()));
            repair.has_moved = true;
            preferred.clone_from(&found.nodes);
            cx.trial.charge_nodes(found);
        } else {
            repair.waves.push(wave.clone());
            repair.without_nodes.push(wave);
        }
    }
    repair
}

/// Why the nodes that `wave` names no longer hold it.
fn cause(cx: &Context<'_>, root: &QueueName, nodes: &NodePool, wave: &Allocation) -> RiskCause {
    let is_lost =
        |name: &&NodeName| nodes.node(name).is_none_or(|node| !nodes.admits(&wave.request, node));
    let has_foreign_pods = |name: &&NodeName| {
        let whole = cx.queues.pool(root).and_then(|pool| pool.room_of(name));
        nodes.node(name).is_some_and(|node| whole != Some(&node.room))
    };
    let names = || wave.nodes.iter().map(|(name, _)| name);
    let root = root.clone();
    if !wave.has_all_nodes() {
        RiskCause::NeverHadNodes { root }
    } else if let Some(node) = names().find(is_lost) {
        RiskCause::NodeLost { root, node: node.clone() }
    } else if let Some(node) = names().find(has_foreign_pods) {
        RiskCause::ForeignPods(node.clone())
    } else {
        RiskCause::NodeShrunk { root }
    }
}
