//! Which pods are on their way out.

use std::ops::Index;

use typed_index_collections::TiVec;

use crate::{
    dispatch::{
        ids::PodIx,
        snapshot::{RootSnapshot, Termination},
    },
    engine::Time,
};

/// As in the snapshot, but with the victims of this cycle terminating too.
pub(in crate::dispatch) struct Terminations(TiVec<PodIx, Termination>);

impl Terminations {
    pub fn new(root: &RootSnapshot<'_>, victims: &[PodIx]) -> Self {
        let mut all = Self(root.pods.iter().map(|pod| pod.termination).collect());
        for &victim in victims {
            all.mark_victim(victim);
        }
        all
    }

    pub fn mark_victim(&mut self, pod: PodIx) {
        self.0[pod] = Termination::Terminating;
    }

    pub fn unmark_victim(&mut self, pod: PodIx) {
        self.0[pod] = Termination::Running;
    }

    /// Whether the pod is released, and expected to take room in the pool at `time`.
    pub fn is_present_at(&self, root: &RootSnapshot<'_>, index: PodIx, time: Time) -> bool {
        let pod = &root.pods[index];
        !pod.is_gated()
            && !pod.off_pool
            && !pod.node.is_some_and(|node| root.nodes[node].has_maintenance_at(time))
            && !pod.has_ended_by(time)
            && self[index] != Termination::Terminating
    }
}

impl Index<PodIx> for Terminations {
    type Output = Termination;

    fn index(&self, pod: PodIx) -> &Termination {
        &self.0[pod]
    }
}
