//! The one owner of the ledger.
//!
//! The ledger is kept at or above anything that the API server holds or could still come to hold.
//! What a write adds is charged when it is proposed, and what it gives up is freed only once it is
//! known to be stored. Each Reservation has at most one write pending.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use super::{
    past::{PastCharge, PastOf, Replacement},
    reservations::Reservations,
    trial::Trial,
    upcoming::UpcomingUpdate,
};
use crate::{
    api::{Reservation, Stored},
    engine::{
        Account, ChargeDelta, Ledger, Node, NodeName, QueueName, Resources, Span, Time, extent,
    },
    model::Uid,
    planner::{
        change::Change,
        cluster::Queues,
        messages::{ApplicationReport, ObjectVersion, Outcome},
        state::{
            Booking, ChargedBooking, Decoded, DefragPlan, Notice, PackedStatus, PendingWrite,
            charge_of,
        },
    },
};

#[derive(Default)]
pub struct Store {
    reservations: Reservations,
    ledger: Ledger,
    /// What the methods below have changed since [`Self::take_changes`].
    changes: Vec<Change>,
    replacements: Vec<Replacement>,
    past: BTreeMap<PastOf, Vec<PastCharge>>,
}

impl Store {
    pub const fn reservations(&self) -> &Reservations {
        &self.reservations
    }

    pub const fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The only way for others to change the ledger, and it does not last.
    pub fn trial<'a>(&'a mut self, steps: &'a mut u64) -> (&'a Reservations, Trial<'a>) {
        (&self.reservations, Trial::new(&mut self.ledger, steps))
    }

    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    pub fn take_replacements(&mut self) -> Vec<Replacement> {
        std::mem::take(&mut self.replacements)
    }

    /// `charges` is given the ledger without what was last charged for the same.
    pub fn replace_past(&mut self, of: PastOf, charges: impl FnOnce(&Ledger) -> Vec<PastCharge>) {
        for charge in self.past.remove(&of).unwrap_or_default() {
            charge.apply(&mut self.ledger, -1);
        }
        let mut charges = charges(&self.ledger);
        charges.retain(|charge| charge.amount != 0 && !charge.span.is_empty());
        charges.iter().for_each(|charge| charge.apply(&mut self.ledger, 1));
        self.past.extend((!charges.is_empty()).then_some((of, charges)));
    }

    pub fn release_all_past(&mut self) {
        for charge in std::mem::take(&mut self.past).into_values().flatten() {
            charge.apply(&mut self.ledger, -1);
        }
    }

    /// Takes in a version that a list or a watch has shown.
    pub fn observe(&mut self, stored: &Stored<Reservation>, queues: &Queues, now: Time) {
        let Some(uid) = self.reservations.update_object(stored) else { return };
        let Decoded { status, booking, unreadable } = Decoded::of(stored, now);
        let room_is_unknown =
            unreadable.as_ref().is_some_and(|unreadable| unreadable.unknown_room.is_some());
        if room_is_unknown {
            // What it was last known to hold stays charged.
            self.withdraw(&uid);
        } else if self.is_pending_booking(&uid, booking.as_ref()) {
            self.confirm(&uid, now);
        } else {
            self.withdraw(&uid);
            self.replace_booking(&uid, booking, queues);
        }
        self.reservations.set_status(&uid, status);
        if self.reservations.set_unreadable(&uid, unreadable) {
            self.changes.push(Change::UnknownRoom);
        }
        self.changes.push(Change::Reservation(uid));
    }

    pub fn remove(&mut self, uid: &Uid) {
        self.withdraw(uid);
        self.recharge(uid, None);
        if self.reservations.set_unreadable(uid, None) {
            self.changes.push(Change::UnknownRoom);
        }
        self.reservations.remove(uid);
        self.changes.push(Change::ReservationDeleted(uid.clone()));
    }

    /// A list has ended, and `listed` are all that there are.
    pub fn retain(&mut self, listed: &HashSet<Uid>) {
        for uid in self.reservations.uids_where(|reservation| !listed.contains(&reservation.id.uid))
        {
            self.remove(&uid);
        }
        self.changes.push(Change::ReservationsListed);
    }

    /// Records a write as pending, and charges what `booking` adds to the stored one. Says whether
    /// it adds anything.
    pub fn propose(
        &mut self,
        uid: &Uid,
        status: PackedStatus,
        booking: Option<Arc<Booking>>,
        final_at_revision: Option<u64>,
        queues: &Queues,
        now: Time,
    ) -> bool {
        #[expect(clippy::expect_used, reason = "a write is proposed only for what was just read")]
        let reservation = self.reservations.get(uid).expect("the Reservation is in the store");
        let stored = reservation.charged.as_ref();
        let (charged, delta) =
            if reservation.booking().map(Arc::as_ptr) == booking.as_ref().map(Arc::as_ptr) {
                (stored.cloned(), ChargeDelta::default())
            } else {
                let namespace = &reservation.id.namespace;
                let charged = booking.map(|booking| queues.charged(booking, namespace));
                let delta = ChargeDelta::between(charge_of(stored), charge_of(charged.as_ref()));
                (charged, delta)
            };
        self.ledger.charge_growth(&delta);
        let taken = delta.taken();
        self.changes
            .extend(charged.clone().zip(taken).map(|(charged, span)| Change::Taken(charged, span)));
        let pending = PendingWrite {
            status,
            charged,
            delta,
            proposed_at: now,
            final_at_revision,
            is_move: false,
        };
        self.reservations.set_pending(uid, Some(Box::new(pending)));
        taken.is_some()
    }

    pub fn is_write_pending(&self, target: &ObjectVersion) -> bool {
        let reservation = self.reservations.get(&target.uid);
        reservation.is_some_and(|reservation| {
            reservation.version == target.version && reservation.pending.is_some()
        })
    }

    /// Takes in the API server's reply to the write that is pending for `uid`.
    pub fn written(&mut self, uid: &Uid, outcome: Outcome, queues: &Queues, now: Time) {
        let Some(reservation) = self.reservations.get_mut(uid) else { return };
        let Some(pending) = &reservation.pending else { return };
        match outcome {
            Outcome::Stored { version } => {
                if pending.final_at_revision != Some(queues.tree_revision()) {
                    self.changes.push(Change::Reservation(uid.clone()));
                }
                reservation.version = version;
                self.confirm(uid, now);
            }
            Outcome::Refused => {
                reservation.refused_at = Some(now);
                self.changes.push(Change::Reservation(uid.clone()));
                self.withdraw(uid);
            }
        }
    }

    /// Its booking is not the one that its root was last checked for a shortage with.
    pub fn note_booking_replaced(&mut self, uid: &Uid) {
        let root = self.reservations.get(uid).and_then(|reservation| reservation.root());
        self.changes.extend(root.cloned().map(Change::BookingReplaced));
    }

    /// Something has changed since the pending write was decided, so that write is not the last word.
    pub fn reconcile_after_write(&mut self, uid: &Uid) {
        if let Some(pending) = self.pending_mut(uid) {
            pending.final_at_revision = None;
        }
    }

    /// See [`PendingWrite::is_move`].
    pub fn mark_as_move(&mut self, uid: &Uid) {
        if let Some(pending) = self.pending_mut(uid) {
            pending.is_move = true;
        }
    }

    pub fn note_move(&mut self, uid: &Uid, now: Time) {
        if let Some(reservation) = self.reservations.get_mut(uid) {
            reservation.recent_moves.add(now);
        }
    }

    pub fn set_defrag_plan(&mut self, uid: &Uid, plan: DefragPlan) {
        if let Some(reservation) = self.reservations.get_mut(uid) {
            reservation.defrag = Some(Box::new(plan));
        }
    }

    pub fn report_application(&mut self, uid: &Uid, report: Box<ApplicationReport>) {
        if let Some(reservation) = self.reservations.get_mut(uid) {
            reservation.application = Some(report);
            self.changes.push(Change::Reservation(uid.clone()));
        }
    }

    /// Charges the bookings below `moved`, whose place in the tree has changed, to their new accounts.
    pub fn follow_moved_queues(&mut self, moved: &BTreeSet<QueueName>, queues: &Queues, now: Time) {
        let is_used = |queue: &QueueName| {
            self.ledger.load(&Account::Queue(queue.clone())).iter().next().is_some()
        };
        if !moved.iter().any(is_used) {
            return;
        }
        let below = self.reservations.uids_where(|reservation| {
            let mut both = reservation.charged.iter().chain(reservation.charged_after_write());
            both.any(|charged| charged.queues().any(|queue| moved.contains(queue)))
        });
        for uid in below {
            let pending = self.take_pending(&uid);
            let Some(reservation) = self.reservations.get(&uid) else { continue };
            if let Some(pending) = &pending {
                self.ledger.release_growth(&pending.delta);
            }
            if let Some(old) = &reservation.charged {
                let new = queues.charged(old.booking.clone(), &reservation.id.namespace);
                if new.accounts != old.accounts {
                    self.recharge(&uid, Some(new));
                }
            }
            if let Some(pending) = pending {
                let booking = pending.charged.map(|charged| charged.booking);
                self.propose(&uid, pending.status, booking, None, queues, now);
                if pending.is_move {
                    self.mark_as_move(&uid);
                }
            }
            self.changes.push(Change::Reservation(uid));
        }
    }

    /// Tells the ledger what room a node has, and gives the handle by which searches know it.
    pub fn register_node(
        &mut self,
        name: &NodeName,
        index: usize,
        room: Resources,
        maintenance: &[Span],
    ) -> Node {
        let node = self.ledger.nodes.register(name, index, room);
        self.ledger.nodes.close(&node, maintenance);
        node
    }

    /// Frees the ledger's memory for each node that has no booking and that `keep` does not want.
    pub fn retain_nodes(&mut self, keep: impl Fn(&NodeName) -> bool) {
        self.ledger.nodes.retain(keep);
    }

    /// See [`Reservations::update_upcoming`].
    pub fn update_upcoming(&mut self, now: Time) -> UpcomingUpdate {
        self.reservations.update_upcoming(now)
    }

    fn is_pending_booking(&self, uid: &Uid, booking: Option<&Booking>) -> bool {
        let pending =
            self.reservations.get(uid).and_then(|reservation| reservation.pending.as_ref());
        pending.is_some_and(|pending| {
            pending.charged.as_ref().map(|charged| &*charged.booking) == booking
        })
    }

    /// The pending write was stored.
    fn confirm(&mut self, uid: &Uid, now: Time) {
        let Some(pending) = self.take_pending(uid) else { return };
        let PendingWrite { status, charged, delta, proposed_at, is_move, .. } = *pending;
        let mut revocable = status.risk.iter().flat_map(|risk| &risk.revocable);
        if revocable.any(|occurrence| occurrence.since.0 == proposed_at)
            && let Some(reservation) = self.reservations.get_mut(uid)
        {
            reservation.last_notice = Some(Notice { proposed_at, stored_at: now });
        }
        self.ledger.release_shrinkage(&delta);
        self.reservations.set_status(uid, status);
        let old = self.set_booking(uid, charged.clone());
        let left = if is_move { Change::Moved } else { Change::Freed };
        self.changes.extend(old.zip(delta.freed()).map(|(old, span)| left(old, span)));
        if let Some(new) = charged {
            self.changes.extend(new.root().cloned().map(Change::StatusStored));
            // Once it is stored it can be moved to other nodes, which may help one that waits.
            self.changes.extend(delta.taken().map(|span| Change::Stored(new, span)));
        }
    }

    /// The pending write was not stored, and never will be.
    fn withdraw(&mut self, uid: &Uid) {
        let Some(pending) = self.take_pending(uid) else { return };
        self.ledger.release_growth(&pending.delta);
        let freed = pending.charged.zip(pending.delta.taken());
        self.changes.extend(freed.map(|(charged, span)| Change::Freed(charged, span)));
        self.note_booking_replaced(uid);
    }

    fn pending_mut(&mut self, uid: &Uid) -> Option<&mut PendingWrite> {
        self.reservations.get_mut(uid)?.pending.as_deref_mut()
    }

    fn take_pending(&mut self, uid: &Uid) -> Option<Box<PendingWrite>> {
        self.reservations.set_pending(uid, None)
    }

    /// The stored booking is not one that this planner proposed.
    fn replace_booking(&mut self, uid: &Uid, booking: Option<Booking>, queues: &Queues) {
        let Some(reservation) = self.reservations.get(uid) else { return };
        if reservation.booking().map(Arc::as_ref) == booking.as_ref() {
            return;
        }
        let charged = booking.map(|mut booking| {
            // One copy serves both, unless an edit was refused.
            if let Some(same) = reservation.spec.iter().find(|spec| **spec == booking.spec) {
                booking.spec = same.clone();
            }
            queues.charged(Arc::new(booking), &reservation.id.namespace)
        });
        self.recharge(uid, charged);
    }

    /// Gives the booking that it had.
    fn set_booking(&mut self, uid: &Uid, new: Option<ChargedBooking>) -> Option<ChargedBooking> {
        let old = self.reservations.set_booking(uid, new);
        let (reservation, before) =
            (self.reservations.get(uid)?, old.as_ref().map(|old| &old.booking));
        if before.map(Arc::as_ptr) != reservation.booking().map(Arc::as_ptr) {
            self.replacements.push(Replacement {
                id: reservation.id.clone(),
                user: reservation.user.clone(),
                old: before.cloned(),
                new: reservation.booking().cloned(),
            });
        }
        old
    }

    fn recharge(&mut self, uid: &Uid, new: Option<ChargedBooking>) {
        let old = self.set_booking(uid, new.clone());
        self.ledger.release(charge_of(old.as_ref()));
        self.ledger.charge(charge_of(new.as_ref()));
        if let Some(old) = old {
            self.changes.extend(extent(&old.booking.waves).map(|span| Change::Freed(old, span)));
        }
        if let Some(new) = new {
            self.changes.extend(new.root().cloned().map(Change::BookingReplaced));
            self.changes.extend(extent(&new.booking.waves).map(|span| Change::Taken(new, span)));
        }
    }
}
