//! Timing the bookings that have an `idleTimeout` and no pod.

use std::collections::BTreeMap;

use crate::{
    engine::{Seconds, Time},
    model::Uid,
};

/// A booking that is under way and has no pod.
pub(in crate::dispatch) struct UnusedBooking {
    pub uid: Uid,
    pub timeout: Seconds,
    /// Of the wave that is under way.
    pub origin: Time,
}

/// Since when each booking has been unused.
#[derive(Default)]
pub(in crate::dispatch) struct IdleTimers(BTreeMap<Uid, Time>);

impl IdleTimers {
    /// Stops the timers of all other bookings. Gives those that have run out, with their origins.
    pub fn update(&mut self, unused: Vec<UnusedBooking>, now: Time) -> BTreeMap<Uid, Time> {
        let earlier = std::mem::take(&mut self.0);
        let mut idle = BTreeMap::new();
        for UnusedBooking { uid, timeout, origin } in unused {
            // Each occurrence of a series gets its whole timeout.
            let since = earlier.get(&uid).map_or(now, |since| origin.max(*since));
            if now - since >= timeout {
                idle.insert(uid.clone(), origin);
            }
            self.0.insert(uid, since);
        }
        idle
    }
}
