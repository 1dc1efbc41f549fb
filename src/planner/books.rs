//! Keeping the ledger in step with the Reservations that are stored, and those that may be.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    ObjectVersion, Outcome, Planner, WatchEvent, Write, WriteBody,
    entry::{Booking, Entry, Holding, Identity, Pending, claim},
    spec::Spec,
    status::Status,
};
use crate::{
    api::{Reservation, Stored},
    engine::{Account, ChargeDelta, Name, Span, extent},
};

impl Planner {
    pub(super) fn observe_reservation(&mut self, change: WatchEvent<Box<Stored<Reservation>>>) {
        match change {
            WatchEvent::Applied(reservation) => self.apply(*reservation),
            WatchEvent::Deleted(uid) => {
                if let Some(gone) = self.entries.remove(&uid) {
                    self.forget(*gone);
                }
            }
            WatchEvent::Listed(uids) => {
                self.take_entries(|entry| !uids.contains(&entry.who.uid))
                    .into_values()
                    .for_each(|gone| self.forget(*gone));
                // Until now, the deleted were counted beside those who took their place.
                self.risks.hurry();
            }
        }
    }

    fn apply(&mut self, reservation: Stored<Reservation>) {
        let (who, version) = (Identity::of(&reservation.metadata), reservation.version());
        if self.entries.get(&who.uid).is_some_and(|entry| entry.version >= version) {
            return;
        }
        let mut entry = self.entries.remove(&who.uid).unwrap_or_else(|| {
            Box::new(Entry {
                who: Arc::new(who),
                version,
                generation: 0,
                deleting: false,
                spec: Err(String::new()),
                status: Status::default(),
                holding: None,
                frozen: false,
                pending: None,
                refused_at: None,
                clearing: None,
                application: None,
            })
        });
        let stored = reservation.status.ok().and_then(|status| {
            let (status, booking) = Status::decode(status);
            Some((status, booking.map(Booking::decode).transpose().ok()?))
        });
        entry.frozen = stored.is_none();
        match stored {
            Some((status, booking)) => {
                let is_ours = |pending: &Pending| {
                    pending.holding.as_ref().map(|holding| &*holding.booking) == booking.as_ref()
                };
                if entry.pending.as_deref().is_some_and(is_ours) {
                    self.confirm(&mut entry);
                } else {
                    self.withdraw(&mut entry);
                    self.replace(&mut entry, booking);
                }
                entry.status = status;
            }
            None => self.withdraw(&mut entry),
        }
        let booked = entry.booking().map(|booking| &booking.spec);
        entry.spec = reservation.spec.map(|spec| {
            let spec = Spec::new(&spec);
            booked.filter(|booked| **booked == spec).cloned().unwrap_or(spec)
        });
        entry.version = version;
        entry.generation = reservation.metadata.generation.unwrap_or(0);
        entry.deleting = reservation.metadata.deletion_timestamp.is_some();
        entry.refused_at = None;
        self.index.note(&entry);
        self.agenda.wake(&entry.who.uid);
        self.entries.insert(entry.who.uid.clone(), entry);
    }

    fn forget(&mut self, mut entry: Entry) {
        self.withdraw(&mut entry);
        self.replace(&mut entry, None);
        self.agenda.forget(&entry.who.uid);
        self.index.forget(&entry.who);
        self.risks.forget(&entry.who.uid);
    }

    /// By UID, so that the same inputs always lead to the same writes.
    fn take_entries(&mut self, test: impl Fn(&Entry) -> bool) -> BTreeMap<Name, Box<Entry>> {
        self.entries.extract_if(|_, entry| test(entry)).collect()
    }

    pub(super) fn reservation_written(&mut self, target: &ObjectVersion, outcome: Outcome) {
        if !self.is_write_pending(target) {
            return;
        }
        let Some(mut entry) = self.entries.remove(&target.uid) else {
            return;
        };
        let final_under = entry.pending.as_ref().and_then(|pending| pending.final_under);
        if final_under != Some(self.catalog.revision) || outcome == Outcome::Refused {
            self.agenda.wake(&target.uid);
        }
        match outcome {
            Outcome::Stored { version } => {
                self.confirm(&mut entry);
                entry.version = version;
                self.index.note(&entry);
            }
            Outcome::Refused => {
                self.withdraw(&mut entry);
                entry.refused_at = Some(self.now);
            }
        }
        self.entries.insert(target.uid.clone(), entry);
    }

    pub(super) fn forget_reservation_writes(&mut self) {
        for (uid, mut entry) in self.take_entries(|entry| entry.pending.is_some()) {
            self.withdraw(&mut entry);
            self.agenda.wake(&uid);
            self.entries.insert(uid, entry);
        }
    }

    /// Proposes `status` and `booking`, and gives the write that stores them.
    pub(super) fn write_status(
        &mut self,
        entry: &mut Entry,
        status: Status,
        booking: Option<Arc<Booking>>,
    ) -> Write {
        let whole = status.encode(booking.as_deref().map(Booking::encode));
        Write {
            target: entry.target(),
            body: WriteBody::ReservationStatus(Box::new(whole)),
            takes_capacity: self.propose(entry, status, booking),
            notices: Vec::new(),
            decision: None,
        }
    }

    /// Charges what `booking` would take beyond what `entry` holds. Says whether that is anything.
    pub(super) fn propose(
        &mut self,
        entry: &mut Entry,
        status: Status,
        booking: Option<Arc<Booking>>,
    ) -> bool {
        let unchanged = entry.booking().map(Arc::as_ptr) == booking.as_ref().map(Arc::as_ptr);
        let (holding, change) = if unchanged {
            (entry.holding.clone(), ChargeDelta::default())
        } else {
            let holding = booking.map(|booking| self.holding(booking, &entry.who));
            let change =
                ChargeDelta::between(claim(entry.holding.as_ref()), claim(holding.as_ref()));
            (holding, change)
        };
        self.ledger.charge_growth(&change);
        self.changed(holding.as_ref(), change.taken());
        let takes_capacity = change.taken().is_some();
        entry.pending = Some(Box::new(Pending {
            status,
            holding,
            change,
            since: self.now,
            final_under: None,
            makes_way: false,
        }));
        takes_capacity
    }

    /// The outstanding write was stored.
    fn confirm(&mut self, entry: &mut Entry) {
        let Some(pending) = entry.pending.take() else {
            return;
        };
        self.ledger.release_shrinkage(&pending.change);
        // Once it is stored it can be moved, which may help a waiter.
        self.changed(pending.holding.as_ref(), pending.change.taken());
        match pending.makes_way {
            // The seats are meant for the request that it made way for, so waiters need not hurry.
            true => self.changed(entry.holding.as_ref(), pending.change.freed()),
            false => self.freed(entry.holding.as_ref(), pending.change.freed()),
        }
        self.residents.update(&entry.who.uid, entry.holding.as_ref(), pending.holding.as_ref());
        (entry.status, entry.holding) = (pending.status, pending.holding);
        // Who gives way in a shortage depends on who is active.
        if let Some(root) = entry.root() {
            self.risks.reassess_soon(root, self.now);
        }
    }

    /// The outstanding write was not stored, and never will be.
    fn withdraw(&mut self, entry: &mut Entry) {
        let Some(pending) = entry.pending.take() else {
            return;
        };
        self.ledger.release_growth(&pending.change);
        self.freed(pending.holding.as_ref(), pending.change.taken());
        if let Some(root) = entry.root() {
            self.risks.assess_by(root, self.now);
        }
    }

    /// The stored booking is not one that this planner proposed.
    fn replace(&mut self, entry: &mut Entry, booking: Option<Booking>) {
        if entry.booking().map(Arc::as_ref) != booking.as_ref() {
            let holding = booking.map(|booking| self.holding(Arc::new(booking), &entry.who));
            self.recharge(entry, holding);
        }
    }

    fn recharge(&mut self, entry: &mut Entry, holding: Option<Holding>) {
        let old = std::mem::replace(&mut entry.holding, holding);
        let new = entry.holding.as_ref();
        self.residents.update(&entry.who.uid, old.as_ref(), new);
        self.ledger.release(claim(old.as_ref()));
        self.ledger.charge(claim(new));
        self.freed(old.as_ref(), extent(claim(old.as_ref()).allocations));
        self.changed(new, extent(claim(new).allocations));
        if let Some(root) = new.and_then(Holding::root) {
            self.risks.assess_by(root, self.now);
        }
    }

    /// Charges the bookings below `queues`, whose place in the tree has changed, along their new routes.
    pub(super) fn rewire(&mut self, queues: &BTreeSet<Name>) {
        let is_used =
            |queue: &Name| self.ledger.load(&Account::Queue(queue.clone())).iter().next().is_some();
        if !queues.iter().any(is_used) {
            return;
        }
        let mut entries = self.take_entries(|entry| {
            let mut holdings = entry.holding.iter().chain(entry.intended());
            holdings.any(|holding| holding.queues().any(|queue| queues.contains(queue)))
        });
        for (uid, entry) in &mut entries {
            self.agenda.wake(uid);
            let pending = entry.pending.take();
            pending.iter().for_each(|pending| self.ledger.release_growth(&pending.change));
            let rewired = entry.booking().map(|booking| self.holding(booking.clone(), &entry.who));
            if claim(rewired.as_ref()).accounts != claim(entry.holding.as_ref()).accounts {
                self.recharge(entry, rewired);
            }
            if let Some(pending) = pending {
                self.propose(entry, pending.status, pending.holding.map(|holding| holding.booking));
            }
        }
        self.entries.extend(entries);
    }

    fn holding(&self, booking: Arc<Booking>, who: &Identity) -> Holding {
        Holding { accounts: self.catalog.accounts(&booking, &who.namespace).into(), booking }
    }

    fn changed(&mut self, holding: Option<&Holding>, span: Option<Span>) {
        if let Some((root, span)) = self.touch(holding, span) {
            self.agenda.waitlist.note_changed(root, span);
        }
    }

    fn freed(&mut self, holding: Option<&Holding>, span: Option<Span>) {
        if let Some((root, span)) = self.touch(holding, span) {
            self.agenda.waitlist.note_freed(root, span);
            self.risks.reassess_soon(root, self.now);
        }
    }

    fn touch<'a>(
        &mut self,
        holding: Option<&'a Holding>,
        span: Option<Span>,
    ) -> Option<(&'a Name, Span)> {
        let (holding, span) = holding.zip(span)?;
        holding.queues().for_each(|queue| self.queue_agenda.mark_untidy(queue));
        Some((holding.root()?, span))
    }
}
