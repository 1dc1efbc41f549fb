//! Keeping the bookings of a root with `placement: Nodes` on nodes that can hold them.
//!
//! Nothing here changes a time. Pods move only to room that is free beside everything stored, their
//! own old room included, so it does not matter in which order the writes land.

use super::draft::{Amendment, Draft};
use crate::{
    engine::{ALWAYS, Allocation, NodeName, NodePool, PodsPerNode, QueueName, Span},
    planner::{
        context::Context,
        node_check::{lacks_nodes, with_valid_nodes},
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
    let valid = booking.waves.iter().map(|wave| with_valid_nodes(cx, reservation, &nodes, wave));
    let valid: Vec<_> = valid.collect();
    let repair = reassign(&mut cx.nested(), &nodes, &booking, &valid);
    let risk_to =
        |wave: &Allocation, cause| Risk::new(cause, vec![booking.period_containing(wave.origin)]);
    let mut risks: Vec<_> = repair
        .without_nodes
        .iter()
        .map(|wave| risk_to(wave, cause(cx, root, &nodes, wave)))
        .collect();
    if !repair.moved.is_empty() {
        let moved = booking.with_waves(repair.waves);
        match why_not_written(cx, root, &moved) {
            None => draft = draft.amended(moved, Amendment::MovedToOtherNodes),
            Some(hindrance) => {
                for wave in repair.moved {
                    // What could not cost the booking its time before does not now.
                    let is_revocable = risk_to(wave, cause(cx, root, &nodes, wave)).is_revocable;
                    risks.push(Risk { is_revocable, ..risk_to(wave, hindrance.clone()) });
                }
            }
        }
    }
    draft.risk = risks.into_iter().reduce(Risk::join);
    if let (Some(_), Some(start)) = (&draft.risk, booking.next_start(cx.now)) {
        draft.requeue_by(cx.next_chance_on_nodes(queue, start.max(cx.now)));
    }
    draft
}

fn why_not_written(cx: &Context<'_>, root: &QueueName, moved: &Booking) -> Option<RiskCause> {
    if cx.has_unknown_room(root) {
        Some(RiskCause::PoolUnreadable { root: root.clone() })
    } else if !moved.fits_a_status() {
        Some(RiskCause::StatusTooLarge)
    } else {
        None
    }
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
    /// The stored waves for which other nodes were found.
    moved: Vec<&'a Allocation>,
    /// The stored waves for which there are no other nodes. They stay as they are.
    without_nodes: Vec<&'a Allocation>,
}

/// `valid` has each wave of `booking` with only those of its nodes that still hold it.
fn reassign<'a>(
    cx: &mut Context<'_>,
    nodes: &NodePool,
    booking: &'a Booking,
    valid: &[Allocation],
) -> Repair<'a> {
    let mut repair = Repair::default();
    // The occurrences of a series go to the same nodes, which keeps its status small.
    let mut preferred = PodsPerNode::new();
    for (wave, valid) in booking.waves.iter().zip(valid) {
        let Some(rest) = valid.within(Span::since(cx.now)).filter(|rest| !rest.has_all_nodes())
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
            repair.moved.push(wave);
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
