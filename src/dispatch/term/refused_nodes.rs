//! The nodes on which the scheduler has refused a booking's pods, for a reason that laycan cannot see.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    engine::NodeName,
    model::{Uid, calendar::UpcomingBooking},
};

/// Each costs a pod, and one that so many nodes refuse is likely to fit none.
const MAX_FOR_ONE_BOOKING: usize = 3;

#[derive(Default)]
pub(in crate::dispatch) struct RefusedNodes(BTreeMap<Uid, BTreeSet<NodeName>>);

impl RefusedNodes {
    pub fn of(&self, booking: &Uid) -> &BTreeSet<NodeName> {
        static NONE: BTreeSet<NodeName> = BTreeSet::new();
        self.0.get(booking).unwrap_or(&NONE)
    }

    /// Forgets the bookings that are not `upcoming`.
    pub fn update(&mut self, refused: Vec<(Uid, NodeName)>, upcoming: &[UpcomingBooking]) {
        for (booking, node) in refused {
            let nodes = self.0.entry(booking).or_default();
            if nodes.len() < MAX_FOR_ONE_BOOKING {
                nodes.insert(node);
            }
        }
        self.0.retain(|uid, _| upcoming.iter().any(|booking| booking.uid == *uid));
    }
}
