//! Counting the time that no stored record has yet.
//!
//! Booked time is read from the stored bookings when a slot ends, so a new leader can count what its
//! predecessor did not. What pods hold, and the last seconds of a deleted booking, are only in memory.

use crate::{
    engine::{Name, Span, Time},
    model::{
        Timers, Uid,
        accounting::{Consumer, Rates, Record, Slots, Spent, Totals, path_name},
    },
    planner::{
        cluster::Queues,
        state::Booking,
        store::{Replacement, Reservations},
    },
};

pub struct Tally {
    /// Of the slot that is under way, as far as it has been counted. It lacks the stored bookings.
    pub open: Record,
    /// Of the slots that are over and not known to be stored, in order.
    pub closed: Vec<Record>,
    rates: Rates,
    /// When each booking next holds anything that has not been counted.
    due: Timers<Uid>,
}

impl Tally {
    pub fn new(from: Time, reservations: &Reservations) -> Self {
        let mut due = Timers::default();
        for reservation in reservations.iter() {
            due.set(&reservation.id.uid, reservation.booking().and_then(|it| it.next_start(from)));
        }
        Self {
            open: Record::new(Span::new(from, from)),
            closed: Vec::new(),
            rates: Rates::new(),
            due,
        }
    }

    pub fn set_rates(&mut self, rates: Rates, now: Time) {
        self.count_pods_until(now);
        self.rates = rates;
    }

    pub fn count_pods_until(&mut self, time: Time) {
        let seconds = i128::from(time - self.open.span.end);
        if seconds <= 0 {
            return;
        }
        self.open.span.end = time;
        for (consumer, rate) in &self.rates {
            let mut totals = Totals::default();
            for (resource, amount) in rate.used.iter() {
                totals.add(
                    resource,
                    Spent { used: i128::from(amount) * seconds, ..Spent::default() },
                );
            }
            for (resource, amount) in rate.borrowed.iter() {
                totals.add(
                    resource,
                    Spent { borrowed: i128::from(amount) * seconds, ..Spent::default() },
                );
            }
            self.open.add(consumer, &totals);
        }
    }

    /// Counts what the old booking held in this slot, and the new one does not say. Says whether
    /// there is any.
    pub fn note(&mut self, replacement: &Replacement, queues: &Queues, now: Time) -> bool {
        let Replacement { id, user, old, new } = replacement;
        let so_far = Span::new(self.open.span.start, now);
        self.due.set(&id.uid, new.as_ref().and_then(|new| new.next_start(so_far.start)));
        let Some(old) = old else { return false };
        let kept = new.as_ref().map(|new| booked_within(new, so_far)).unwrap_or_default();
        let mut lost = Totals::default();
        for (resource, spent) in booked_within(old, so_far).iter() {
            let booked = (spent.booked - kept.get(resource).booked).max(0);
            lost.add(resource, Spent { booked, ..Spent::default() });
        }
        if lost == Totals::default() {
            return false;
        }
        self.open.add(&consumer(queues, old, &id.namespace, user), &lost);
        true
    }

    /// Closes the slots that are over at `now`.
    pub fn close_slots(&mut self, reservations: &Reservations, queues: &Queues, now: Time) {
        if now < Slots::minute_containing(self.open.span.start).end {
            return;
        }
        let slots = Slots::at(now, queues.tree());
        loop {
            if self.open.is_empty() && self.rates.is_empty() {
                let next = Slots::minute_containing(self.due.first().unwrap_or(now).min(now)).start;
                let start = next.max(self.open.span.start);
                self.open.span = Span::new(start, start.max(self.open.span.end));
            }
            let end = slots.containing(self.open.span.start).end;
            if end > now {
                break;
            }
            self.count_pods_until(end);
            self.count_bookings(reservations, queues);
            let closed = std::mem::replace(&mut self.open, Record::new(Span::new(end, end)));
            self.closed.extend((!closed.is_empty()).then_some(closed));
        }
        // So that they stay few while none can be stored.
        self.closed.dedup_by(|later, earlier| {
            let are_joined = slots.are_joined(earlier, later);
            if are_joined {
                earlier.absorb(later);
            }
            are_joined
        });
    }

    fn count_bookings(&mut self, reservations: &Reservations, queues: &Queues) {
        let slot = self.open.span;
        while let Some(uid) = self.due.pop_due(slot.end - 1) {
            let Some(reservation) = reservations.get(&uid) else { continue };
            let Some(booking) = reservation.booking() else { continue };
            let consumer = consumer(queues, booking, &reservation.id.namespace, &reservation.user);
            self.open.add(&consumer, &booked_within(booking, slot));
            self.due.set(&uid, booking.next_start(slot.end).map(|start| start.max(slot.end)));
        }
    }
}

fn consumer(queues: &Queues, booking: &Booking, namespace: &Name, user: &Name) -> Consumer {
    let mut path = queues.queues_of(booking);
    if path.is_empty() {
        path.push(booking.spec.queue_name.clone());
    }
    Consumer { namespace: namespace.clone(), path: path_name(&path), user: user.clone() }
}

fn booked_within(booking: &Booking, span: Span) -> Totals {
    let mut totals = Totals::default();
    let begun = booking.waves.iter().take_while(|wave| wave.span.start < span.end);
    for wave in begun.filter(|wave| wave.span.overlaps(span)) {
        let seconds = i128::from(wave.span.intersection(span).length());
        for (resource, amount) in wave.amounts() {
            totals.add(resource, Spent { booked: amount * seconds, ..Spent::default() });
        }
    }
    totals
}
