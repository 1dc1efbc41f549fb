//! A snapshot with its coverage: what every later step of a cycle reads.

use super::{
    amounts::Amounts,
    coverage::Coverage,
    ids::{NodeIx, PodIx},
    neighbours::Neighbours,
    promised_room::PromisedRoom,
    snapshot::RootSnapshot,
};
use crate::engine::{Seconds, Span, Time};

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub root: &'a RootSnapshot<'a>,
    pub coverage: &'a Coverage,
    pub neighbours: &'a Neighbours,
}

impl<'a> Context<'a> {
    /// When the pod's booking covers it.
    pub fn covered(self, pod: PodIx) -> Option<Span> {
        self.coverage.pods[pod].map(|cover| cover.span)
    }

    pub fn is_covered_at(self, pod: PodIx, time: Time) -> bool {
        self.covered(pod).is_some_and(|span| span.contains(time))
    }

    /// When the pod's cover ends, if it is covered now.
    pub fn covered_until(self, pod: PodIx) -> Option<Time> {
        self.covered(pod).filter(|span| span.contains(self.root.now)).map(|span| span.end)
    }

    /// Whether its node is lent to it even while it is covered.
    pub fn borrows_node(self, pod: PodIx) -> bool {
        self.coverage.pods[pod].is_some_and(|cover| cover.borrows_node)
    }

    /// Whether no other booking may have its room at `time`.
    pub fn is_protected_at(self, pod: PodIx, time: Time) -> bool {
        self.is_covered_at(pod, time) && !self.borrows_node(pod)
    }

    pub fn borrows_at(self, pod: PodIx, time: Time) -> bool {
        !self.root.pods[pod].has_ended_by(time) && !self.is_covered_at(pod, time)
    }

    /// Where the pod is bound or, until then, expected.
    pub fn node_of(self, pod: PodIx) -> Option<NodeIx> {
        self.root.pods[pod].node.or_else(|| self.coverage.pods[pod]?.node)
    }

    /// How long before its room is needed the pod may be evicted.
    pub fn eviction_lead(self, pod: PodIx) -> Seconds {
        self.coverage.pods[pod].map_or(self.root.spec.lead_time, |cover| cover.eviction_lead)
    }

    /// What the pod takes of its node that its booking does not have there, while it is covered.
    pub fn beyond_place(self, index: PodIx) -> impl Iterator<Item = (Span, &'a Amounts)> {
        let pod = &self.root.pods[index];
        let covered = self.coverage.pods[index].zip(pod.claim.as_ref());
        let parts = covered.into_iter().flat_map(|(cover, claim)| {
            let all = (Span::new(cover.span.start, cover.has_node_from), &pod.cost);
            let unnamed = (Span::new(cover.has_node_from, cover.span.end), &claim.unnamed);
            [Some(all), claim.has_unnamed.then_some(unnamed)]
        });
        parts.flatten().filter(|(span, _)| !span.is_empty())
    }

    /// What the waves have on each node, and what the pods that bookings protect take there besides.
    pub fn promised_room(self) -> PromisedRoom<'a> {
        let mut promised = PromisedRoom::of_waves(self.root);
        for (index, pod) in self.root.pods.iter_enumerated() {
            if let Some(node) = pod.node.filter(|_| self.is_protected_at(index, self.root.now)) {
                for (span, wanted) in self.beyond_place(index) {
                    promised.add(node, span, wanted.clone());
                }
            }
        }
        promised
    }

    /// What the pod takes at `time` that no booking has set aside.
    pub fn unbooked_cost(self, pod: PodIx, time: Time) -> &'a Amounts {
        match &self.root.pods[pod].claim {
            Some(claim) if self.is_covered_at(pod, time) => &claim.unnamed,
            _ => &self.root.pods[pod].cost,
        }
    }
}
