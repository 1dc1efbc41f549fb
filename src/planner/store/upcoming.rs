//! Which bookings are under way or start within [`LOOKAHEAD`], found without a walk of them all.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    engine::{Name, Time},
    model::{Timers, Uid, calendar::LOOKAHEAD},
    planner::state::Booking,
};

/// Bookings looked at in one call, so that the first after a restart keeps no admission waiting.
const BATCH: usize = 2000;

#[derive(Default)]
pub struct Upcoming {
    /// Each with the resources that its spec names, which are slow to decode every second.
    bookings: BTreeMap<Uid, Arc<[Name]>>,
    /// When each booking next becomes upcoming, or may cease to be.
    recheck: Timers<Uid>,
    /// Changed since they were last looked at.
    invalid: BTreeSet<Uid>,
    has_changed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpcomingUpdate {
    /// There is more to look at, so ask again before making a calendar.
    Unfinished,
    /// An upcoming booking has come, gone or changed since the last update.
    Changed,
    Unchanged,
}

impl Upcoming {
    /// Each Reservation, with the resources that its requests name.
    pub fn iter(&self) -> impl Iterator<Item = (&Uid, &Arc<[Name]>)> {
        self.bookings.iter()
    }

    pub(super) fn invalidate(&mut self, uid: &Uid) {
        self.invalid.insert(uid.clone());
    }

    pub(super) fn remove(&mut self, uid: &Uid) {
        self.invalid.remove(uid);
        self.recheck.set(uid, None);
        self.has_changed |= self.bookings.remove(uid).is_some();
    }

    pub(super) fn update<'a>(
        &mut self,
        now: Time,
        booking_of: impl Fn(&Uid) -> Option<&'a Booking>,
    ) -> UpcomingUpdate {
        for _ in 0..BATCH {
            let Some(uid) = self.invalid.pop_first().or_else(|| self.recheck.pop_due(now)) else {
                let has_changed = std::mem::take(&mut self.has_changed);
                return if has_changed {
                    UpcomingUpdate::Changed
                } else {
                    UpcomingUpdate::Unchanged
                };
            };
            self.remove(&uid);
            let Some(booking) = booking_of(&uid) else { continue };
            let Some(index) = booking.waves.iter().position(|wave| wave.span.end > now) else {
                continue;
            };
            let next = &booking.waves[index];
            let upcoming_from = next.span.start - LOOKAHEAD + 1;
            if now < upcoming_from {
                self.recheck.set(&uid, Some(upcoming_from));
            } else {
                self.recheck.set(&uid, Some(next.span.end));
                self.bookings.insert(uid, named_resources(booking, index));
                self.has_changed = true;
            }
        }
        UpcomingUpdate::Unfinished
    }
}

/// `next` is the position of its first wave that is not over.
fn named_resources(booking: &Booking, next: usize) -> Arc<[Name]> {
    let named: BTreeSet<_> = if booking.series.is_some() {
        // An edit spares the occurrence that is under way, so the spec may not describe that one.
        let period = booking.period_containing(booking.waves[next].origin);
        let waves = booking.waves_around(next, period).iter();
        waves.flat_map(|wave| wave.pod.iter().map(|(name, _)| name.clone())).collect()
    } else {
        let requests = booking.spec.decode().requests.into_iter();
        requests.flat_map(|request| request.resources.into_keys()).map(Name::from).collect()
    };
    named.into_iter().collect()
}
