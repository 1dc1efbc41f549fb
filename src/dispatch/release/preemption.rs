//! Keeping the scheduler from preempting a booked pod for one that laycan has let in.
//!
//! It preempts for a pod that finds no room. So while a *preemptor*, a pod with a higher priority than
//! a booked one, is on its way to a node, every pod is pinned to a node that really has room for it.

use std::cmp::Reverse;

use crate::{
    dispatch::{
        context::Context,
        gate_reason::GateReason,
        ids::{NodeIx, PodIx},
        patch::{Admitted, NodeChoice},
        snapshot::Pod,
    },
    engine::Seconds,
};

/// For how long an unbound pod that has a choice of nodes may be about to take any of them.
const TIME_TO_BIND: Seconds = 3;

/// Pins the pods, or takes them out of the lists. Gives the booked ones that it took out.
pub(super) fn prevent_preemption(
    cx: Context<'_>,
    booked: &mut Vec<Admitted>,
    borrowers: &mut Vec<Admitted>,
) -> Vec<(PodIx, GateReason)> {
    let (root, mut waiting) = (cx.root, Vec::new());
    if !root.has_nodes() || (booked.is_empty() && borrowers.is_empty()) {
        return waiting;
    }
    let lowest =
        root.pods.iter().filter(|pod| pod.claim.is_some()).map(|pod| pod.info.priority).min();
    let is_preemptor =
        |pod: &Pod<'_>| pod.info.may_preempt && lowest.is_some_and(|it| pod.info.priority > it);
    let unbound = || {
        root.pods
            .iter()
            .filter(|pod| !pod.is_gated() && !pod.is_bound() && !pod.info.is_unschedulable())
    };
    let admitted = booked.iter().chain(&*borrowers).map(|it| &root.pods[it.pod]);
    if !admitted.chain(unbound()).any(is_preemptor) {
        return waiting;
    }
    let is_unsettled =
        unbound().any(|pod| pod.history.unpinned_at.is_some_and(|at| root.now < at + TIME_TO_BIND));
    let (mut room, mut neighbours) = (root.real_room(), cx.neighbours.clone());
    let mut pin = |one: &mut Admitted| {
        let pod = &root.pods[one.pod];
        if is_unsettled && is_preemptor(pod) {
            return Err(GateReason::AwaitingScheduler);
        }
        let has_room =
            |node: &NodeIx| pod.cost.fits(&room[*node]) && !neighbours.exclude(pod.info, *node);
        let node = if one.choice.nodes.is_empty() {
            let allowed = root.nodes.keys().filter(|node| pod.allows(root.nodes[*node].info));
            allowed.filter(has_room).min_by_key(|node| {
                (!root.nodes[*node].maintenance.is_empty(), root.size(&room[*node]))
            })
        } else {
            one.choice.nodes.first().copied().filter(has_room)
        };
        let node = node.ok_or(GateReason::WouldPreempt)?;
        room[node] -= &pod.cost;
        if cx.covered(one.pod).is_some() {
            neighbours.add_booked(pod.info, node);
        }
        one.choice = NodeChoice::only(node);
        Ok(())
    };
    booked.sort_by_cached_key(|one| Reverse(root.size(&root.pods[one.pod].cost)));
    booked.retain_mut(|one| pin(one).map_err(|reason| waiting.push((one.pod, reason))).is_ok());
    // Some go only together, and the next cycle places them all afresh.
    if borrowers.iter_mut().try_for_each(pin).is_err() {
        borrowers.clear();
    }
    waiting
}
