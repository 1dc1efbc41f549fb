//! What can still be lent, as borrowers are released one by one. A clone is a trial.

use typed_index_collections::{TiVec, ti_vec};

use crate::{
    dispatch::{
        context::Context,
        forecast::{FreeCapacity, Terminations},
        ids::{NodeIx, PodIx},
    },
    engine::{NEVER, Time},
};

#[derive(Clone)]
pub(super) struct RoomToLend {
    /// Now, and at each start within the lead time.
    pub free: Vec<FreeCapacity>,
    /// For each node, when a booking next starts on it.
    pub next_booked: TiVec<NodeIx, Time>,
    /// The first to end is the first.
    pub backfilled: Vec<Backfilled>,
}

/// A borrower that has stated its run time, and is not to be evicted before that is over.
#[derive(Clone, Copy)]
pub(super) struct Backfilled {
    pub pod: PodIx,
    pub node: Option<NodeIx>,
    pub ends_by: Time,
}

impl RoomToLend {
    pub fn new(cx: Context<'_>, terminations: &Terminations, free: Vec<FreeCapacity>) -> Self {
        let (root, now) = (cx.root, cx.root.now);
        let mut next_booked: TiVec<NodeIx, _> = ti_vec![NEVER; root.nodes.len()];
        let waves = root.bookings.iter().flat_map(|booking| &booking.info.waves);
        for wave in waves.filter(|wave| wave.span.start > now) {
            for node in wave.nodes.iter().filter_map(|(name, _)| root.node(name)) {
                next_booked[node] = wave.span.start.min(next_booked[node]);
            }
        }
        let mut backfilled = Vec::new();
        for pod in root.pods.keys() {
            if let Some(ends_by) = root.pods[pod].ends_by
                && terminations.is_present_at(root, pod, now)
                && !cx.is_covered_at(pod, now)
            {
                backfilled.push(Backfilled { pod, node: cx.node_of(pod), ends_by });
            }
        }
        backfilled.sort_by_key(|other| other.ends_by);
        Self { free, next_booked, backfilled }
    }

    pub fn free_now(&self) -> &FreeCapacity {
        &self.free[0]
    }

    pub fn charge(&mut self, cx: Context<'_>, pod: PodIx, node: Option<NodeIx>) {
        for free in self.free.iter_mut().filter(|free| free.applies_to_borrower(cx, pod)) {
            free.charge(cx, pod, node);
        }
        if let Some(ends_by) = cx.root.pods[pod].ends_by {
            let place = self.backfilled.partition_point(|other| other.ends_by <= ends_by);
            self.backfilled.insert(place, Backfilled { pod, node, ends_by });
        }
    }
}
