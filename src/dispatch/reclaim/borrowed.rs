//! Whether borrowers can still make way for a start, given their grace.

use std::collections::BTreeMap;

use crate::{
    dispatch::{
        amounts::Amounts,
        context::Context,
        ids::{NodeIx, PodIx},
        snapshot::Pod,
    },
    engine::Time,
};

/// What borrowers that are evicted now would give back.
pub(super) struct Borrowed {
    in_time: Amounts,
    too_late: Amounts,
}

impl Borrowed {
    /// Whether room for the booked `pod` to stay in could be cleared only too late.
    pub fn is_too_slow_for(&self, pod: &Pod<'_>) -> bool {
        let lacking = pod.claim.as_ref().map(|claim| claim.named.shortfall_in(&self.in_time));
        lacking.is_some_and(|lacking| lacking.overlaps(&self.too_late))
    }
}

/// Of the borrowers among `pods`, for a start at `time`. By node, if bookings name nodes.
pub(super) fn borrowed(
    cx: Context<'_>,
    pods: impl Iterator<Item = PodIx>,
    time: Time,
) -> BTreeMap<Option<NodeIx>, Borrowed> {
    let (root, mut all) = (cx.root, BTreeMap::new());
    for pod in pods.filter(|pod| !cx.is_covered_at(*pod, root.now)).map(|pod| &root.pods[pod]) {
        let sums = all.entry(root.named_node_of(pod)).or_insert_with(|| Borrowed {
            in_time: root.resources.zero(),
            too_late: root.resources.zero(),
        });
        let grace = pod.grace_within(root.spec.lead_time);
        if pod.is_bound() && root.now + grace > time {
            sums.too_late += &pod.cost;
        } else {
            sums.in_time += &pod.cost;
        }
    }
    all
}
