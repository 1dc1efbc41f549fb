//! For how long bookings have gone unused: wholly, in their devices, and amount by amount.

use std::collections::BTreeMap;

use crate::{
    engine::{ALWAYS, Amount, Name, Resources, Seconds, Time},
    model::{Idleness, Uid, calendar::UpcomingBooking},
};

/// What one cycle finds of a booking that is under way, and has an `idleTimeout` or an idle rule.
pub(in crate::dispatch) struct BookingUse {
    /// Of the oldest wave that is under way.
    pub origin: Time,
    /// One that is still gated counts.
    pub has_pods: bool,
    pub holds_devices: bool,
    /// What is booked now, and no pod has taken.
    pub unused: Resources,
}

#[derive(Default)]
pub(in crate::dispatch) struct IdleTimers(BTreeMap<Uid, Timers>);

struct Timers {
    timeout: Option<Seconds>,
    lend_after: Option<Seconds>,
    release_after: Option<Seconds>,
    was_used: bool,
    without_pods_since: Option<Time>,
    without_devices_since: Option<Time>,
    /// Amounts in ascending order, each with since when at least so much has been unused.
    unused: BTreeMap<Name, Vec<(Amount, Time)>>,
}

impl IdleTimers {
    /// Keeps timers for those of `bookings` that are under way and need any. New ones go on from
    /// what the booking's status says, so that a change of leader evicts nothing.
    pub fn follow(&mut self, bookings: &[UpcomingBooking], now: Time) {
        let mut earlier = std::mem::take(&mut self.0);
        for booking in bookings {
            let (timeout, rule) = (booking.idle_timeout, booking.idle);
            let has_timers = timeout.or(rule.lend_after).or(rule.release_after).is_some();
            if has_timers && booking.waves.iter().any(|wave| wave.span.contains(now)) {
                let timers = earlier.remove(&booking.uid).unwrap_or_else(|| Timers::new(booking));
                self.0.insert(booking.uid.clone(), Timers { timeout, ..timers });
            }
        }
    }

    pub fn is_timed(&self, booking: &Uid) -> bool {
        self.0.contains_key(booking)
    }

    /// What has been unused for the whole of the booking's `lendAfter`.
    pub fn lendable(&self, booking: &Uid, now: Time) -> Option<Resources> {
        let timers = self.0.get(booking)?;
        let from = now - timers.lend_after?;
        let amounts = timers.unused.iter().filter_map(|(resource, amounts)| {
            let (amount, _) = amounts.iter().rfind(|(_, since)| *since <= from)?;
            Some((resource.clone(), *amount))
        });
        Some(amounts.collect()).filter(|amounts: &Resources| !amounts.is_zero())
    }

    /// Gives the bookings that may be released.
    pub fn update(
        &mut self,
        found: BTreeMap<Uid, BookingUse>,
        now: Time,
    ) -> BTreeMap<Uid, Idleness> {
        let idle = found.into_iter().filter_map(|(uid, found)| {
            let idleness = self.0.get_mut(&uid)?.update(&found, now)?;
            Some((uid, idleness))
        });
        idle.collect()
    }
}

impl Timers {
    fn new(booking: &UpcomingBooking) -> Self {
        let lent =
            booking.lent.iter().map(|(name, amount)| (name.clone(), vec![(amount, ALWAYS.start)]));
        Self {
            timeout: booking.idle_timeout,
            lend_after: booking.idle.lend_after,
            release_after: booking.idle.release_after,
            was_used: false,
            without_pods_since: None,
            without_devices_since: booking
                .release_at
                .zip(booking.idle.release_after)
                .map(|(at, after)| at - after),
            unused: lent.collect(),
        }
    }

    fn update(&mut self, found: &BookingUse, now: Time) -> Option<Idleness> {
        // Each occurrence of a series gets its whole time.
        let running = |since: Option<Time>| since.map_or(now, |since| found.origin.max(since));
        self.was_used |= found.has_pods;
        self.without_pods_since = (!found.has_pods).then(|| running(self.without_pods_since));
        self.without_devices_since =
            (!found.holds_devices).then(|| running(self.without_devices_since));
        if let Some(lend_after) = self.lend_after {
            self.unused.retain(|resource, _| found.unused.get(resource) > 0);
            for (resource, amount) in found.unused.iter() {
                note_unused(
                    self.unused.entry(resource.clone()).or_default(),
                    amount,
                    now,
                    lend_after,
                );
            }
        }
        let has_timed_out =
            |since: &Time| self.timeout.is_some_and(|timeout| now - since >= timeout);
        let timed_out_from = self.without_pods_since.filter(has_timed_out);
        let without_devices_since = self.release_after.and(self.without_devices_since);
        timed_out_from.or(without_devices_since)?;
        Some(Idleness {
            origin: found.origin,
            timed_out_from,
            without_devices_since,
            was_used: self.was_used,
        })
    }
}

fn note_unused(amounts: &mut Vec<(Amount, Time)>, amount: Amount, now: Time, lend_after: Seconds) {
    let smaller = amounts.partition_point(|(earlier, _)| *earlier < amount);
    let since = amounts.get(smaller).map_or(now, |(_, since)| *since);
    amounts.truncate(smaller);
    amounts.push((amount, since));
    // Of those that are old enough to lend, only the largest matters.
    let old_enough = amounts.partition_point(|(_, since)| *since <= now - lend_after);
    amounts.drain(..old_enough.saturating_sub(1));
}
