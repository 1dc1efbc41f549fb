//! Who keeps a booking longest when there is too little room, in a pool or on a node.

use std::cmp::Reverse;

use super::{id::ObjectId, reservation::ReservationState};

/// Sorts first those that give way last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank<'a> {
    /// One that cannot be read is never moved or revoked, so it would make no room.
    is_unreadable: Reverse<bool>,
    has_begun: Reverse<bool>,
    priority: Reverse<i32>,
    /// The oldest first.
    pub id: &'a ObjectId,
}

impl<'a> Rank<'a> {
    pub fn new(reservation: &'a ReservationState, has_begun: bool, priority: i32) -> Self {
        Self {
            is_unreadable: Reverse(reservation.unreadable.is_some()),
            has_begun: Reverse(has_begun),
            priority: Reverse(priority),
            id: &reservation.id,
        }
    }
}
