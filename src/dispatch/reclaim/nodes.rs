//! Finding a node for each pod that bookings need room for.
//!
//! A pod is evicted from a node only with all others that must go for a booked pod to fit there.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use super::{
    candidates::{Candidate, EvictionCost},
    plan::EvictionPlan,
    victims::Choice,
};
use crate::{
    dispatch::{context::Context, forecast::UnmetNeed, ids::NodeIx},
    engine::Time,
};

/// A way to make room for one pod on one node. They are ordered by their fields, the best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    worst_cost: Option<EvictionCost>,
    weight: i128,
    oldest_workload: Reverse<Option<Time>>,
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
        let left = reserve_free_room(need, need.count, &nodes, plan);
        if left > 0 && reserve_by_evicting(cx, need, left, &nodes, plan) > 0 {
            unplaced.push(need);
        }
    }
    // Pods are placed one at a time, so a later victim may have made an earlier one needless.
    plan.spare_needless_victims();
    for need in needs {
        if let Some((node, more)) = need.node.zip(need.deferred.as_ref()) {
            plan.free.reserve(node, &more.times(need.count));
        }
    }
    for leftover in &cx.coverage.leftovers {
        if leftover.span.contains(plan.free.time) {
            plan.free.reserve_charged(leftover.node, &leftover.room);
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

/// Reserves room for `left` of the need's pods, and gives how many are still without.
fn reserve_free_room(
    need: &UnmetNeed,
    mut left: u32,
    nodes: &[NodeIx],
    plan: &mut EvictionPlan<'_>,
) -> u32 {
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

/// Makes room for `wanted` of the need's pods, and gives how many are still without.
fn reserve_by_evicting(
    cx: Context<'_>,
    need: &UnmetNeed,
    wanted: u32,
    nodes: &[NodeIx],
    plan: &mut EvictionPlan<'_>,
) -> u32 {
    let allowed: BTreeSet<_> = nodes.iter().copied().collect();
    let mut offers: BinaryHeap<_> =
        nodes.iter().filter_map(|node| offer(need, *node, plan)).map(Reverse).collect();
    let (first_victim, mut left, mut places) = (plan.victims.len(), wanted, Vec::new());
    while left > 0
        && let Some(Reverse(best)) = offers.pop()
    {
        // A group that was taken on another node may have changed it.
        let current = offer(need, best.node, plan);
        if current.as_ref() != Some(&best) {
            offers.extend(current.map(Reverse));
            continue;
        }
        let Offer { node, victims, .. } = best;
        let is_refused = |victim: &Candidate| victim.cost == EvictionCost::Refused;
        if !cx.root.spec.overrides_pdbs && victims.iter().any(is_refused) {
            let others = victims.iter().filter(|victim| !is_refused(victim));
            plan.postponed.extend(others.map(|victim| victim.pod));
        }
        let mut changed = BTreeSet::from([node]);
        for victim in victims {
            changed.extend(plan.add_victim(victim, need.booking));
        }
        plan.free.reserve(node, &need.shape);
        places.push(node);
        left -= 1;
        let changed = changed.intersection(&allowed);
        offers.extend(changed.filter_map(|node| offer(need, *node, plan)).map(Reverse));
    }
    if plan.victims[first_victim..].iter().any(|victim| victim.pods.len() > 1) {
        for &node in &places {
            plan.free.nodes[node] += &need.shape;
        }
        spare_by_moving(need, wanted - left, &allowed, first_victim, plan);
        reserve_free_room(need, wanted - left, nodes, plan);
    }
    left
}

/// A group may free more nodes than it was taken for. Takes back those of the victims from
/// `first_victim` on without whom `count` of the need's pods still fit.
fn spare_by_moving(
    need: &UnmetNeed,
    count: u32,
    allowed: &BTreeSet<NodeIx>,
    first_victim: usize,
    plan: &mut EvictionPlan<'_>,
) {
    let places_on = |nodes: &[NodeIx], plan: &EvictionPlan<'_>| -> u64 {
        let nodes = nodes.iter().filter(|node| allowed.contains(node));
        nodes.map(|node| u64::from(need.shape.times_in(&plan.free.nodes[*node], count))).sum()
    };
    let mut places = places_on(&Vec::from_iter(allowed.iter().copied()), plan);
    for victim in plan.costliest_first(first_victim) {
        let nodes = plan.nodes_of(&victim);
        let elsewhere = places - places_on(&nodes, plan);
        plan.put_back(&victim);
        let if_spared = elsewhere + places_on(&nodes, plan);
        if if_spared >= u64::from(count) {
            places = if_spared;
        } else {
            plan.take(victim);
        }
    }
}

/// `None` if no evictions would make room on the node.
fn offer(need: &UnmetNeed, node: NodeIx, plan: &EvictionPlan<'_>) -> Option<Offer> {
    let Choice { victims, lacking } =
        plan.choose_on(node, &need.shape.shortfall_in(&plan.free.nodes[node]));
    if lacking.any() {
        return None;
    }
    let all = plan.candidates();
    Some(Offer {
        worst_cost: victims.iter().map(|victim| victim.cost).max(),
        weight: victims.iter().map(|victim| all.weight(victim)).fold(0, i128::saturating_add),
        oldest_workload: Reverse(victims.iter().filter_map(|victim| all.since(victim)).min()),
        evicted_pods: victims.iter().map(|victim| all.pod_count(victim)).sum(),
        node,
        victims,
    })
}
