//! What the planner is told of a root with `placement: Nodes`, to choose nodes by.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    amounts::Amounts,
    context::Context,
    ids::{BookingIx, NodeIx, PodIx},
    snapshot::{Pod, TIME_TO_MOVE, Termination},
    term::RefusedNodes,
};
use crate::{
    engine::{ALWAYS, NEVER, NodeName, Seconds, Span, Time, UnbookedUse},
    model::{BookingPods, Uid, WaitingPods},
};

/// A pod that has been refused for longer was left where it is, and a new leader leaves it too.
const GIVE_UP_AFTER: Seconds = 15;
/// Of one booking. The pods of any further kind get the nodes that these leave.
const MAX_KINDS_OF_WAITING_PODS: usize = 16;

#[derive(Default)]
pub(super) struct NodeUsage {
    pub pods: BTreeMap<Uid, BookingPods>,
    pub unbooked: BTreeMap<NodeName, Vec<UnbookedUse>>,
}

pub(super) fn node_usage(cx: Context<'_>, refused: &RefusedNodes) -> NodeUsage {
    if !cx.root.spec.names_nodes {
        return NodeUsage::default();
    }
    NodeUsage { pods: booking_pods(cx, refused), unbooked: unbooked(cx) }
}

/// Each booking with a node on which the scheduler has kept refusing a pod that can be made again.
pub(super) fn refused_nodes(cx: Context<'_>) -> Vec<(Uid, NodeName)> {
    let root = cx.root;
    let refused = root.pods.iter().filter(|pod| {
        root.spec.names_nodes
            && may_be_made_again(pod)
            && pod
                .released_at()
                .is_some_and(|at| (TIME_TO_MOVE..GIVE_UP_AFTER).contains(&(root.now - at)))
    });
    let refused =
        refused.filter_map(|pod| Some((&root.bookings[pod.booking()?], &root.nodes[pod.node?])));
    refused.map(|(booking, node)| (booking.info.uid.clone(), node.info.name.clone())).collect()
}

fn may_be_made_again(pod: &Pod<'_>) -> bool {
    pod.was_released_as_booked() && pod.info.is_unschedulable() && pod.info.has_controller
}

fn booking_pods(cx: Context<'_>, refused: &RefusedNodes) -> BTreeMap<Uid, BookingPods> {
    let root = cx.root;
    let mut all = BTreeMap::<BookingIx, BookingPods>::new();
    let mut placed = BTreeMap::<(BookingIx, &NodeName, &Amounts), u32>::new();
    let current: Vec<_> =
        root.bookings.iter().map(|booking| booking.current_time(root.now)).collect();
    let real_room = LazyCell::new(|| root.real_room());
    for (index, pod) in root.pods.iter_enumerated() {
        let Some(claim) = pod.claim.as_ref().filter(|claim| claim.named.any()) else { continue };
        let is_covered =
            current[usize::from(claim.booking)].is_some_and(|time| cx.is_covered_at(index, time));
        let is_booked = is_covered || cx.coverage.unsuited.binary_search(&index).is_ok();
        if !is_booked || pod.info.deleted_by.is_some() {
            continue;
        }
        let refused = refused.of(&root.bookings[claim.booking].info.uid);
        let is_hopeless = |node: NodeIx| {
            let info = root.nodes[node].info;
            refused.contains(&info.name)
                || !pod.allows(info)
                || !(*real_room)[node].only(&pod.cost).iter().all(|left| left >= 0)
        };
        let node = pod.info.node.as_ref().or_else(|| pod.record?.node.as_ref());
        match node.filter(|_| !(may_be_made_again(pod) && pod.node.is_some_and(is_hopeless))) {
            Some(node) => *placed.entry((claim.booking, node, &claim.named)).or_default() += 1,
            None => {
                add_waiting(cx, index, refused, &mut all.entry(claim.booking).or_default().waiting)
            }
        }
    }
    for ((booking, node, size), count) in placed {
        let sizes = all.entry(booking).or_default().placed.entry(node.clone()).or_default();
        *sizes.entry(root.resources.resources(size)).or_default() += count;
    }
    all.into_iter().map(|(booking, pods)| (root.bookings[booking].info.uid.clone(), pods)).collect()
}

fn add_waiting(
    cx: Context<'_>,
    index: PodIx,
    refused: &BTreeSet<NodeName>,
    waiting: &mut Vec<WaitingPods>,
) {
    let pod = &cx.root.pods[index];
    let Some(own) = &pod.info.constraints else { return };
    let constraints = match pod.record.and_then(|record| record.node.as_ref()) {
        Some(node) => Arc::new(own.unpinned(node)),
        None => own.clone(),
    };
    let (cost, one_per_node) =
        (cx.root.resources.resources(&pod.cost), pod.info.conflicts.key.is_some());
    if let Some(alike) = waiting.iter_mut().find(|it| {
        it.cost == cost && it.constraints == constraints && it.one_per_node == one_per_node
    }) {
        alike.count += 1;
    } else if waiting.len() < MAX_KINDS_OF_WAITING_PODS {
        let excluded =
            cx.neighbours.excluded_nodes(pod.info).map(|node| &cx.root.nodes[node].info.name);
        let excluded_nodes = excluded.chain(refused).cloned().collect();
        waiting.push(WaitingPods { cost, constraints, excluded_nodes, one_per_node, count: 1 });
    }
}

fn unbooked(cx: Context<'_>) -> BTreeMap<NodeName, Vec<UnbookedUse>> {
    let root = cx.root;
    let mut sums = BTreeMap::<(NodeIx, Span, bool), Amounts>::new();
    for (index, pod) in root.pods.iter_enumerated() {
        let Some(node) = pod.node else { continue };
        let gone_by =
            pod.info.deleted_by.or(pod.ends_by).filter(|time| *time > root.now).unwrap_or(NEVER);
        // One that is going anyway counts as evictable: a move could only trade it for another victim.
        let may_go =
            pod.termination != Termination::Stuck && pod.history.recent_refusal(root.now).is_none();
        let mut add = |start, end: Time, cost: &Amounts, can_be_evicted| {
            let span =
                Span::new(if start <= root.now { ALWAYS.start } else { start }, end.min(gone_by));
            if span.end > root.now && !span.is_empty() {
                *sums
                    .entry((node, span, can_be_evicted))
                    .or_insert_with(|| root.resources.zero()) += cost;
            }
        };
        let Some(cover) = cx.coverage.pods[index].filter(|it| !it.borrows_node) else {
            add(root.now, NEVER, &pod.cost, may_go);
            continue;
        };
        add(root.now, cover.span.start, &pod.cost, may_go);
        add(cover.span.end, NEVER, &pod.cost, may_go);
        for (span, cost) in cx.beyond_place(index) {
            add(span.start, span.end, cost, false);
        }
    }
    let mut by_node = BTreeMap::<NodeName, Vec<_>>::new();
    for ((node, span, can_be_evicted), cost) in sums {
        let used = UnbookedUse { span, cost: root.resources.resources(&cost), can_be_evicted };
        by_node.entry(root.nodes[node].info.name.clone()).or_default().push(used);
    }
    by_node
}
