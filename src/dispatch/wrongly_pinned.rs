//! Evicting the pods that cannot be bound to the node that they are pinned to, once their booking has
//! left it.
//!
//! Node affinity cannot be changed after the release, so such a pod could never start. Its
//! controller makes another, which goes to the new node. A pod with no controller is left to wait.

use super::{
    action::{ActionKind, PodAction},
    context::Context,
    decisions::Decisions,
    ids::PodIx,
    snapshot::Termination,
};
use crate::engine::NodeName;

#[derive(Default)]
pub(super) struct WronglyPinned {
    pub pods: Vec<PodIx>,
    pub decisions: Decisions,
}

pub(super) fn evict_wrongly_pinned(cx: Context<'_>) -> WronglyPinned {
    let (root, mut found) = (cx.root, WronglyPinned::default());
    if !root.spec.names_nodes {
        return found;
    }
    for (index, pod) in root.pods.iter_enumerated() {
        if pod.was_released_as_booked()
            && !pod.is_bound()
            && pod.info.has_controller
            && pod.termination == Termination::Running
            && pod.history.is_ready_for_action(root.now)
            && let Some(node) = node_left_behind(cx, index)
        {
            let why = format!(
                "its booking has moved off node {node}, to which it was steered; a new pod goes to \
                 the new node"
            );
            let hide_from_job = pod.is_unbound_job_pod();
            let kind =
                ActionKind::Evict { grace: pod.info.grace, ignore_pdb: false, hide_from_job, why };
            found.pods.push(index);
            found.decisions.evictions.push(PodAction { pod: pod.info.id.clone(), kind });
        }
    }
    found
}

fn node_left_behind<'a>(cx: Context<'a>, index: PodIx) -> Option<&'a NodeName> {
    let (root, pod) = (cx.root, &cx.root.pods[index]);
    let (pinned, claim) = (pod.record?.node.as_ref()?, pod.claim.as_ref()?);
    let waves = root.bookings[claim.booking].info.waves.iter();
    let current = waves.filter(|wave| wave.span.contains(root.now));
    let mut booked = current.flat_map(|wave| &wave.nodes).peekable();
    booked.peek()?;
    let is_left = if pod.node.is_none() {
        booked.all(|(node, _)| node != pinned)
    } else {
        // Until the scheduler has refused it, it may yet be bound, and then the booking follows it.
        let has_no_place =
            cx.coverage.pods[index].is_some_and(|cover| !cover.has_node_at(cover.span.start));
        pod.info.is_unschedulable() && has_no_place && claim.named.any()
    };
    is_left.then_some(pinned)
}
