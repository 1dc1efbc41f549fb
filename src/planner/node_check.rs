//! Whether the nodes that a booking names can still hold its pods.

use std::collections::HashMap;

use super::{
    context::Context,
    state::{Rank, ReservationState},
};
use crate::engine::{ALWAYS, Allocation, Ledger, Node, NodeName, NodePool, Span, on_nodes};

/// Whether a pod of one of `waves`, which are `reservation`'s, has no node that can hold it.
pub fn lacks_nodes(cx: &Context<'_>, reservation: &ReservationState, waves: &[Allocation]) -> bool {
    let Some(nodes) = reservation.booking().and_then(|booking| cx.nodes_for(&booking.spec)) else {
        return false;
    };
    let mut live = waves.iter().filter(|wave| wave.span.end > cx.now);
    // The occurrences of a series share their lists of nodes, and most nodes are good for them all.
    let mut is_always_valid = HashMap::new();
    let mut node = nodes.in_order();
    let mut is_sound = |request, name: &NodeName| {
        node(name).is_some_and(|node| {
            nodes.selects(request, node)
                && !cx.ledger().nodes.is_overbooked(node, Span::since(cx.now))
        })
    };
    live.any(|wave| {
        let known = is_always_valid.entry((&wave.request, wave.count, wave.nodes.identity()));
        let check = || {
            wave.has_all_nodes() && wave.nodes.iter().all(|(name, _)| is_sound(&wave.request, name))
        };
        !*known.or_insert_with(check)
            && !with_valid_nodes(cx, reservation, &nodes, wave).has_all_nodes()
    })
}

/// `wave`, one of `reservation`'s, with only those of its nodes that can still hold its pods.
pub fn with_valid_nodes(
    cx: &Context<'_>,
    reservation: &ReservationState,
    nodes: &NodePool,
    wave: &Allocation,
) -> Allocation {
    let rest = wave.span.intersection(Span::since(cx.now));
    let is_valid = |node: &Node| {
        nodes.selects(&wave.request, node)
            && !(cx.ledger().nodes.is_overbooked(node, rest)
                && (has_maintenance(cx, reservation, &node.name, rest)
                    || gives_way(cx, reservation, node, wave)))
    };
    let valid: Vec<_> =
        wave.nodes.iter().filter(|(name, _)| nodes.node(name).is_some_and(is_valid)).collect();
    if valid.len() == wave.nodes.len() {
        wave.clone()
    } else {
        wave.with_nodes(valid.into_iter().cloned())
    }
}

pub fn has_maintenance(
    cx: &Context<'_>,
    reservation: &ReservationState,
    node: &NodeName,
    span: Span,
) -> bool {
    let pool = reservation.root().and_then(|root| cx.queues.pool(root));
    pool.and_then(|pool| pool.nodes().get(node)).is_some_and(|node| node.has_maintenance_in(span))
}

/// On a node that has shrunk: whether `wave` finds no room once those ahead of it have theirs.
fn gives_way(
    cx: &Context<'_>,
    reservation: &ReservationState,
    node: &Node,
    wave: &Allocation,
) -> bool {
    let mut ranked = Vec::new();
    for uid in cx.reservations.by_node().since(&node.name, cx.now) {
        let Some(other) = cx.reservations.get(uid) else { continue };
        let Some(charged) = other.charged_after_write() else { continue };
        let priority = cx.queues.priority(&charged.booking.spec);
        for wave in &charged.booking.waves {
            if wave.span.end > cx.now && wave.pods_on(&node.name) > 0 {
                ranked.push((Rank::new(other, wave.span.start <= cx.now, priority), wave));
            }
        }
    }
    ranked.sort();
    let mut kept = Ledger::default();
    let empty_node = kept.nodes.register(&node.name, 0, node.room.clone());
    for (rank, other) in ranked {
        let here = other.with_nodes([(node.name.clone(), other.pods_on(&node.name))]);
        let here = Vec::from_iter(here.within(Span::since(cx.now)));
        kept.charge(on_nodes(&here));
        let overflows = kept.nodes.is_overbooked(&empty_node, ALWAYS);
        if *rank.id == *reservation.id && other == wave {
            return overflows;
        }
        if overflows {
            kept.release(on_nodes(&here));
        }
    }
    false
}
