//! Since when the dispatcher has known of each booking's start.

use std::collections::HashMap;

use crate::{
    engine::Time,
    model::{Uid, calendar::UpcomingBooking},
};

#[derive(Default)]
pub(in crate::dispatch) struct Notices(HashMap<Uid, Notice>);

#[derive(Clone, Copy)]
struct Notice {
    start: Time,
    given_at: Time,
}

impl Notices {
    /// A booking that starts sooner than it did gives notice anew.
    pub fn update(&mut self, bookings: &[UpcomingBooking], now: Time) {
        let earlier = std::mem::take(&mut self.0);
        for booking in bookings {
            let Some(start) = booking.waves.iter().map(|wave| wave.origin).min() else { continue };
            let known = earlier.get(&booking.uid).filter(|known| known.start <= start);
            let given_at = known.map_or(now, |known| known.given_at);
            self.0.insert(booking.uid.clone(), Notice { start, given_at });
        }
    }

    pub fn given_at(&self, booking: &Uid) -> Option<Time> {
        self.0.get(booking).map(|notice| notice.given_at)
    }
}
