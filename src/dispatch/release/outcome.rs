//! What follows from a cycle's lending: releases, the room that is kept, and Events.

use std::{collections::BTreeSet, iter::repeat_n};

use super::{
    borrow::BorrowerDecisions,
    borrower::{Borrower, Kind},
    events::{borrower_waits, released_as_borrower, tell, with_others},
    placement::Placement,
    starvation::overdue_at,
};
use crate::{
    dispatch::{
        decisions::Decisions,
        ids::{NodeIx, PodIx},
        patch::{Admitted, NodeChoice},
        snapshot::RootSnapshot,
        term::KeptRoom,
    },
    model::ReleaseRecord,
};

/// Gives the pods to release, and adds all else that follows to `decisions`.
pub(super) fn record_lending(
    root: &RootSnapshot<'_>,
    decided: BorrowerDecisions<'_>,
    decisions: &mut Decisions,
) -> Vec<Admitted> {
    let pinned_to = nodes_with_pinned_pods(root, &decided.lent);
    let mut admitted = Vec::new();
    for (borrower, placement) in &decided.lent {
        let gang = match borrower.kind {
            Kind::Pod => None,
            Kind::Gang(id) => Some(id),
            Kind::Workload(reservation) => {
                decisions.workload(reservation).kept = Some(kept_room(root, borrower, placement));
                None
            }
        };
        for (pod, choice) in node_choices(borrower, placement, &pinned_to) {
            tell(root, pod, released_as_borrower(root, pod), decisions);
            admitted.push(Admitted { pod, choice, gang: gang.cloned() });
        }
    }
    for (borrower, reason) in &decided.waiting {
        let count = borrower.pod_count();
        for pod in borrower.pods() {
            let event = borrower_waits(root, pod, reason).map(|event| with_others(count, event));
            tell(root, pod, event, decisions);
        }
        if let Some(time) = overdue_at(root, borrower).filter(|time| *time > root.now) {
            decisions.look_again_at(time);
        }
    }
    let overtaken = decided.overtaken.into_iter();
    decisions.overtaken = overtaken.map(|pod| root.pods[pod].info.id.uid.clone()).collect();
    admitted
}

/// The nodes that a pod of a gang or a workload is counting on, and is not bound to yet.
fn nodes_with_pinned_pods(
    root: &RootSnapshot<'_>,
    lent: &[(Borrower<'_>, Placement)],
) -> BTreeSet<NodeIx> {
    let groups = lent.iter().filter(|(borrower, _)| !matches!(borrower.kind, Kind::Pod));
    let placed = groups.flat_map(|(_, placement)| &placement.places).map(|place| place.node);
    let unbound = root.pods.iter().filter(|pod| {
        let is_pinned = |record: &ReleaseRecord| {
            record.gang.is_some() || (pod.workload.is_some() && !record.booked)
        };
        !pod.is_bound() && pod.record.is_some_and(is_pinned)
    });
    placed.chain(unbound.filter_map(|pod| pod.node)).collect()
}

/// A lone pod is kept off the nodes that others are `pinned_to`, unless it is counted there.
fn node_choices(
    borrower: &Borrower<'_>,
    placement: &Placement,
    pinned_to: &BTreeSet<NodeIx>,
) -> Vec<(PodIx, NodeChoice)> {
    let required = placement.required || !pinned_to.is_empty();
    let alternatives = placement.alternatives.iter().filter(|node| !pinned_to.contains(node));
    let real = placement.places.iter().filter(|place| !borrower.parts[place.part].pods.is_empty());
    let mut nodes = real.flat_map(|place| repeat_n(place.node, place.count as usize));
    let choice = |pod| {
        let nodes = nodes.next().into_iter().chain(alternatives.clone().copied()).collect();
        (pod, NodeChoice { nodes, required })
    };
    borrower.pods().map(choice).collect()
}

/// Where the borrower's stand-ins are.
fn kept_room(
    root: &RootSnapshot<'_>,
    borrower: &Borrower<'_>,
    placement: &Placement,
) -> Vec<KeptRoom> {
    let mut kept = Vec::new();
    for place in &placement.places {
        let part = &borrower.parts[place.part];
        if part.pods.is_empty() {
            let node = root.nodes[place.node].info.name.clone();
            kept.push(KeptRoom { node, pod: part.requests.clone(), count: place.count });
        }
    }
    kept
}
