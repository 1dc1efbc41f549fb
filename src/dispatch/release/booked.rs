//! Where a covered pod goes, and whether it can go there yet.
//!
//! Under `placement: Nodes` it stays gated until its node really has room. A pod that is released
//! cannot be steered again, and one that the scheduler has refused waits out a backoff.

use typed_index_collections::TiVec;

use super::{clearing::Clearing, placement::CHOICE_OF_NODES};
use crate::{
    dispatch::{
        amounts::Amounts,
        context::Context,
        forecast::{FreeCapacity, Terminations},
        gate_reason::GateReason,
        ids::{NodeIx, PodIx},
        neighbours::Neighbours,
        patch::{Admitted, NodeChoice},
        promised_room::PromisedRoom,
    },
    engine::Span,
};

/// Gives the pods to release, and the others with why they wait.
pub(super) fn admit_booked(
    cx: Context<'_>,
    terminations: &Terminations,
    free: &[FreeCapacity],
    pods: Vec<PodIx>,
) -> (Vec<Admitted>, Vec<(PodIx, GateReason)>) {
    let (mut admitted, mut waiting) = (Vec::new(), Vec::new());
    if pods.is_empty() {
        return (admitted, waiting);
    }
    let clearing = Clearing::new(cx, terminations, free);
    let mut nodes = cx.root.spec.names_nodes.then(|| NodeRoom::new(cx));
    for pod in pods {
        let choice = match &mut nodes {
            _ if clearing.must_wait(pod) => Err(GateReason::RoomNotYetClear),
            Some(nodes) => nodes.take(pod),
            None => Ok(NodeChoice::default()),
        };
        match choice {
            Ok(choice) => admitted.push(Admitted { pod, choice, gang: None }),
            Err(reason) => waiting.push((pod, reason)),
        }
    }
    (admitted, waiting)
}

struct NodeRoom<'a> {
    cx: Context<'a>,
    neighbours: Neighbours,
    real: TiVec<NodeIx, Amounts>,
    /// What waves have booked on each, and what their pods take there besides.
    promised: PromisedRoom<'a>,
}

impl<'a> NodeRoom<'a> {
    fn new(cx: Context<'a>) -> Self {
        Self {
            cx,
            neighbours: cx.neighbours.clone(),
            real: cx.root.real_room(),
            promised: cx.promised_room(),
        }
    }

    fn take(&mut self, index: PodIx) -> Result<NodeChoice, GateReason> {
        let (root, pod) = (self.cx.root, &self.cx.root.pods[index]);
        let nodes = match self.cx.node_of(index) {
            Some(node) => self.check(index, node).map(|()| vec![node])?,
            None => {
                let until = Span::new(root.now, root.end_of_lead_time());
                let suits = |node: &NodeIx| {
                    let own = &root.nodes[*node];
                    pod.allows(own.info)
                        && !own.has_maintenance_in(until)
                        && self.check(index, *node).is_ok()
                };
                root.nodes.keys().filter(suits).take(CHOICE_OF_NODES).collect()
            }
        };
        let lacks_place = pod.claim.as_ref().is_some_and(|claim| claim.named.any());
        let why =
            if lacks_place { GateReason::NoNodeBooked } else { GateReason::NoRoomForUnbooked };
        let &best = nodes.first().ok_or(why)?;
        self.neighbours.add_booked(pod.info, best);
        self.real[best] -= &pod.cost;
        self.promise_beyond_place(index, best);
        Ok(NodeChoice { nodes, required: true })
    }

    fn check(&self, index: PodIx, node: NodeIx) -> Result<(), GateReason> {
        if self.neighbours.exclude(self.cx.root.pods[index].info, node) {
            Err(GateReason::ConflictsOnNode)
        } else if !self.leaves_what_is_promised(index, node) {
            Err(GateReason::NoRoomForUnbooked)
        } else if self.cx.root.pods[index].cost.fits(&self.real[node]) {
            Ok(())
        } else {
            Err(GateReason::RoomNotYetClear)
        }
    }

    fn leaves_what_is_promised(&self, index: PodIx, node: NodeIx) -> bool {
        self.cx
            .beyond_place(index)
            .all(|(span, wanted)| self.promised.first_lack(node, span, wanted).is_none())
    }

    fn promise_beyond_place(&mut self, index: PodIx, node: NodeIx) {
        for (span, wanted) in self.cx.beyond_place(index) {
            self.promised.add(node, span, wanted.clone());
        }
    }
}
