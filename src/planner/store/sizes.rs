//! How much of the planner's memory the bookings of each namespace take under each root.

use std::collections::HashMap;

use crate::{
    engine::{Name, QueueName},
    planner::state::{ChargedBooking, ReservationState},
};

/// In the unit of [`ChargedBooking::size`].
#[derive(Default)]
pub struct Sizes(HashMap<(QueueName, Name), usize>);

impl Sizes {
    pub fn of(&self, root: &QueueName, namespace: &Name) -> usize {
        self.0.get(&(root.clone(), namespace.clone())).copied().unwrap_or(0)
    }

    pub(super) fn add(&mut self, reservation: &ReservationState) {
        if let Some((key, size)) = largest(reservation) {
            *self.0.entry(key).or_default() += size;
        }
    }

    /// `reservation` must be as it was when it was added.
    pub(super) fn remove(&mut self, reservation: &ReservationState) {
        let Some((key, size)) = largest(reservation) else { return };
        if let Some(sum) = self.0.get_mut(&key) {
            *sum -= size;
            if *sum == 0 {
                self.0.remove(&key);
            }
        }
    }
}

/// Of the stored booking and the one that is being written.
fn largest(reservation: &ReservationState) -> Option<((QueueName, Name), usize)> {
    let sized = |charged: &ChargedBooking| Some((charged.size(), charged.root()?.clone()));
    let both = reservation.charged.iter().chain(reservation.charged_after_write());
    let (size, root) = both.filter_map(sized).max()?;
    Some(((root, reservation.id.namespace.clone()), size))
}
