//! Finding a node for each pod that bookings need room for.
//!
//! A pod is evicted from a node only with all others that must go for a booked pod to fit there.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    plan::EvictionPlan,
    victims::{Candidate, EvictionCost},
};
use crate::dispatch::{context::Context, forecast::UnmetNeed, ids::NodeIx};

/// A way to make room for one pod on one node. They are ordered by their fields, the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    worst_cost: Option<EvictionCost>,
    evicted_size: i128,
    evicted_pods: usize,
    node: NodeIx,
    victims: Vec<Candidate>,
}

/// Reserves room for the needs in `plan`, and gives those for which there was too little.
pub(super) fn clear_nodes<'a>(
    cx: Context<'_>,
    needs: &'a [UnmetNeed],
    plan: &mut EvictionPlan<'_>,
) -> Vec<&'a UnmetNeed> {
    let mut unplaced = Vec::new();
    if !cx.root.has_nodes() {
        return unplaced;
    }
    for need in needs {
        let nodes = allowed_nodes(cx, need, plan);
        let left = reserve_free_room(need, &nodes, plan);
        if left > 0 && reserve_by_evicting(cx, need, left, &nodes, plan) > 0 {
            unplaced.push(need);
        }
    }
    // Pods are placed one at a time, so a later victim may have made an earlier one needless.
    plan.spare_needless_victims();
    for leftover in &cx.coverage.leftovers {
        if leftover.span.contains(plan.free.time) {
            plan.free.reserve(leftover.node, &leftover.room);
        }
    }
    unplaced
}

/// The fullest first.
fn allowed_nodes(cx: Context<'_>, need: &UnmetNeed, plan: &EvictionPlan<'_>) -> Vec<NodeIx> {
    if let Some(node) = need.node {
        return vec![node];
    }
    let root = cx.root;
    let is_allowed =
        |node: &NodeIx| need.pod.is_none_or(|pod| root.pods[pod].allows(root.nodes[*node].info));
    let mut nodes: Vec<_> = root.nodes.keys().filter(is_allowed).collect();
    nodes.sort_by_cached_key(|node| root.size(&plan.free.nodes[*node]));
    nodes
}

/// Gives how many of the need's pods are left without room.
fn reserve_free_room(need: &UnmetNeed, nodes: &[NodeIx], plan: &mut EvictionPlan<'_>) -> u32 {
    let mut left = need.count;
    for &node in nodes {
        let count = need.shape.times_in(&plan.free.nodes[node], left);
        if count > 0 {
            plan.free.reserve(node, &need.shape.times(count));
            left -= count;
        }
        if left == 0 {
            break;
        }
    }
    left
}

/// Makes room for `left` of the need's pods, and gives how many are still without.
fn reserve_by_evicting(
    cx: Context<'_>,
    need: &UnmetNeed,
    mut left: u32,
    nodes: &[NodeIx],
    plan: &mut EvictionPlan<'_>,
) -> u32 {
    let mut offers: BinaryHeap<_> =
        nodes.iter().filter_map(|node| offer(cx, need, *node, plan)).map(Reverse).collect();
    while left > 0
        && let Some(Reverse(Offer { node, victims, .. })) = offers.pop()
    {
        let is_refused = |victim: &Candidate| victim.cost == EvictionCost::Refused;
        if !cx.root.spec.overrides_pdbs && victims.iter().any(is_refused) {
            let others = victims.iter().filter(|victim| !is_refused(victim));
            plan.postponed.extend(others.map(|victim| victim.pod));
        }
        for victim in victims {
            plan.add_victim(victim, need.booking);
        }
        plan.free.reserve(node, &need.shape);
        left -= 1;
        offers.extend(offer(cx, need, node, plan).map(Reverse));
    }
    left
}

/// `None` if no evictions would make room on the node.
fn offer(
    cx: Context<'_>,
    need: &UnmetNeed,
    node: NodeIx,
    plan: &EvictionPlan<'_>,
) -> Option<Offer> {
    let choice = plan.choose_on(node, &need.shape.shortfall_in(&plan.free.nodes[node]));
    if choice.lacking.any() {
        return None;
    }
    let sizes = choice.victims.iter().map(|victim| cx.root.size(&cx.root.pods[victim.pod].cost));
    Some(Offer {
        worst_cost: choice.victims.iter().map(|victim| victim.cost).max(),
        evicted_size: sizes.fold(0, i128::saturating_add),
        evicted_pods: choice.victims.len(),
        node,
        victims: choice.victims,
    })
}
