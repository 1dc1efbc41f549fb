//! Whether the nodes that a booking names can still hold its pods.

use std::{cmp::Reverse, sync::Arc};

use super::{
    context::Context,
    state::{ObjectId, ReservationState},
};
use crate::engine::{ALWAYS, Allocation, Ledger, Node, NodePool, Span, on_nodes};

/// Whether a pod of one of `waves`, which are `reservation`'s, has no node that can hold it.
pub fn lacks_nodes(cx: &Context<'_>, reservation: &ReservationState, waves: &[Allocation]) -> bool {
    let Some(nodes) = reservation.booking().and_then(|own| cx.queues.nodes_for(&own.spec)) else {
        return false;
    };
    let mut live = waves.iter().filter(|wave| wave.span.end > cx.now);
    live.any(|wave| !on_sound_nodes(cx, reservation, &nodes, wave).has_all_nodes())
}

/// `wave`, one of `reservation`'s, with only those of its nodes that can still hold its pods.
pub fn on_sound_nodes(
    cx: &Context<'_>,
    reservation: &ReservationState,
    nodes: &NodePool,
    wave: &Allocation,
) -> Allocation {
    let rest = wave.span.intersection(Span::since(cx.now));
    let is_sound = |node: &Node| {
        nodes.admits(&wave.request, node)
            && !(cx.ledger().nodes.is_overbooked(node, rest)
                && gives_way(cx, reservation, node, wave))
    };
    let sound = wave.nodes.iter().filter(|(name, _)| nodes.node(name).is_some_and(is_sound));
    wave.with_nodes(sound.cloned())
}

/// Sorts in the order in which waves keep their place on a node that has shrunk.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rival<'a> {
    has_begun: Reverse<bool>,
    priority: Reverse<i32>,
    id: &'a Arc<ObjectId>,
    wave: &'a Allocation,
}

/// On a node that has shrunk: whether `wave` finds no room once those ahead of it have theirs.
fn gives_way(
    cx: &Context<'_>,
    reservation: &ReservationState,
    node: &Node,
    wave: &Allocation,
) -> bool {
    let mut rivals = Vec::new();
    for uid in cx.reservations.by_node().since(&node.name, cx.now) {
        let Some(other) = cx.reservations.get(uid) else { continue };
        let Some(charged) = other.charged_after_write() else { continue };
        let priority = Reverse(cx.queues.priority(&charged.booking.spec));
        for wave in &charged.booking.waves {
            if wave.span.end > cx.now && wave.pods_on(&node.name) > 0 {
                let has_begun = Reverse(wave.span.start <= cx.now);
                rivals.push(Rival { has_begun, priority, id: &other.id, wave });
            }
        }
    }
    rivals.sort();
    let mut kept = Ledger::default();
    let empty_node = kept.nodes.register(&node.name, 0, node.room.clone());
    for rival in rivals {
        let here = rival.wave.with_nodes([(node.name.clone(), rival.wave.pods_on(&node.name))]);
        let here = Vec::from_iter(here.within(Span::since(cx.now)));
        kept.charge(on_nodes(&here));
        let overflows = kept.nodes.is_overbooked(&empty_node, ALWAYS);
        if *rival.id == reservation.id && rival.wave == wave {
            return overflows;
        }
        if overflows {
            kept.release(on_nodes(&here));
        }
    }
    false
}
