//! Saying what is in a booking's way when no eviction would clear it.

use super::{plan::EvictionPlan, totals::Shortfall};
use crate::{
    api::reason::RiskReason,
    dispatch::{
        amounts::Amounts, context::Context, forecast::UnmetNeed, ids::NodeIx, snapshot::Termination,
    },
    engine::Time,
    model::PodRisk,
};

/// For a need that found no node.
pub(super) fn risk_of_unplaced(
    cx: Context<'_>,
    need: &UnmetNeed,
    plan: &EvictionPlan<'_>,
) -> Option<PodRisk> {
    if let Some(risk) = pods_in_the_way(cx, &need.shape, need.node, plan) {
        return Some(risk);
    }
    if need.node.is_some_and(|node| has_misplaced_pod(cx, node, plan.free.time)) {
        let cause =
            "a booked pod runs on its node, for want of room on the nodes of its own booking"
                .into();
        return Some(PodRisk { reason: RiskReason::Fragmented, cause });
    }
    let is_released = need.pod.is_some_and(|pod| !cx.root.pods[pod].is_gated());
    (is_released && plan.free.time == cx.root.now).then(|| PodRisk {
        reason: RiskReason::Fragmented,
        cause: "its pods fit the pool's sums, but not all of them fit a node".into(),
    })
}

/// Whether a pod that may not be evicted is on `node`, where its booking has no place for it.
fn has_misplaced_pod(cx: Context<'_>, node: NodeIx, time: Time) -> bool {
    // Until the lead time, the planner may yet move one of the two.
    time <= cx.root.end_of_lead_time()
        && cx.root.pods.iter_enumerated().any(|(index, pod)| {
            pod.node == Some(node)
                && pod.claim.as_ref().is_some_and(|claim| claim.named.any())
                && cx.is_protected_at(index, time)
                && cx.coverage.pods[index].is_some_and(|cover| !cover.has_node_at(time))
        })
}

pub(super) fn risk_of_shortfall(
    cx: Context<'_>,
    shortfall: &Shortfall,
    plan: &EvictionPlan<'_>,
) -> Option<PodRisk> {
    pods_in_the_way(cx, &shortfall.lacking, None, plan)
}

/// The pods that are to blame for what is `lacking` on `node`, or else in the whole pool. A root
/// that is too small is not their doing, and is the planner's to report.
fn pods_in_the_way(
    cx: Context<'_>,
    lacking: &Amounts,
    node: Option<NodeIx>,
    plan: &EvictionPlan<'_>,
) -> Option<PodRisk> {
    let (root, resources, time) = (cx.root, &cx.root.resources, plan.free.time);
    // Every pod takes a slot, so slots would blame any pod at all.
    let lacking = resources.amounts(&resources.resources(lacking));
    let is_here = |place: Option<NodeIx>| node.is_none() || place == node;
    let mut stuck = resources.zero();
    for (index, pod) in root.pods.iter_enumerated() {
        if pod.termination == Termination::Stuck
            && is_here(cx.node_of(index))
            && plan.terminations.is_present_at(root, index, time)
            && !cx.is_covered_at(index, time)
        {
            stuck += &pod.cost;
        }
    }
    let mut foreign = resources.zero();
    for place in root.nodes.keys().filter(|place| is_here(Some(*place))) {
        foreign += &root.nodes[place].foreign;
    }

    let mostly_stuck = stuck.overlaps(&lacking) && stuck.size(&lacking) >= foreign.size(&lacking);
    let (reason, who, taken) = if mostly_stuck {
        (RiskReason::StuckPods, "pods that are slow to terminate", stuck)
    } else if foreign.overlaps(&lacking) {
        (RiskReason::ForeignPods, "pods that are not laycan's to evict", foreign)
    } else {
        return None;
    };
    let taken = resources.resources(&taken.only(&lacking));
    let place = match node {
        Some(node) => format!("on node {}", root.nodes[node].info.name),
        None => format!("in the pool of queue {}", root.name()),
    };
    Some(PodRisk { reason, cause: format!("{who} hold {taken} {place}") })
}
