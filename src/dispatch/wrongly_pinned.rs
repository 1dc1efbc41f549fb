//! Evicting the pods that are pinned to a node which their booking has left.
//!
//! Node affinity cannot be changed after the release, so such a pod could never start. Its
//! controller makes another, which goes to the new node.

use super::{
    action::{ActionKind, PodAction},
    decisions::Decisions,
    ids::PodIx,
    snapshot::{Pod, RootSnapshot, Termination},
};
use crate::engine::NodeName;

#[derive(Default)]
pub(super) struct WronglyPinned {
    pub pods: Vec<PodIx>,
    pub decisions: Decisions,
}

pub(super) fn evict_wrongly_pinned(root: &RootSnapshot<'_>) -> WronglyPinned {
    let mut found = WronglyPinned::default();
    if !root.spec.names_nodes {
        return found;
    }
    for (index, pod) in root.pods.iter_enumerated() {
        if pod.was_released_as_booked()
            && !pod.is_bound()
            && pod.termination == Termination::Running
            && pod.history.is_ready_for_action(root.now)
            && let Some(node) = node_left_behind(root, pod)
        {
            let why = format!(
                "its booking has moved off node {node}, to which it was steered; a new pod goes to \
                 the new node"
            );
            let kind = ActionKind::Evict { grace: pod.info.grace, ignore_pdb: false, why };
            found.pods.push(index);
            found.decisions.evictions.push(PodAction { pod: pod.info.id.clone(), kind });
        }
    }
    found
}

/// The node that the pod was released to, if its booking now names only others.
fn node_left_behind<'a>(root: &RootSnapshot<'_>, pod: &Pod<'a>) -> Option<&'a NodeName> {
    let pinned = pod.record?.node.as_ref()?;
    let waves = root.bookings[pod.booking()?].info.waves.iter();
    let current = waves.filter(|wave| wave.span.contains(root.now));
    let mut booked = current.flat_map(|wave| &wave.nodes).peekable();
    let has_moved = booked.peek().is_some() && booked.all(|(node, _)| node != pinned);
    has_moved.then_some(pinned)
}
