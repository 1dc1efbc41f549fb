//! Every Reservation by UID, and the indexes that spare a walk of them all.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use super::{
    by_node::BookingsByNode,
    counts::StatusCounts,
    sizes::Sizes,
    upcoming::{Upcoming, UpcomingUpdate},
};
use crate::{
    api::{Reservation, Stored, booked_by::booked_by, workload_keys::WORKLOAD_LABEL},
    engine::{Name, Time},
    model::Uid,
    planner::state::{
        ChargedBooking, ObjectId, PackedSpec, PackedStatus, PendingWrite, ReservationState,
        Unreadable,
    },
};

#[derive(Default)]
pub struct Reservations {
    by_uid: HashMap<Uid, Box<ReservationState>>,
    /// By namespace and name.
    by_name: HashMap<(Name, Name), Uid>,
    by_node: BookingsByNode,
    upcoming: Upcoming,
    with_application: BTreeSet<Uid>,
    unreadable: BTreeSet<Uid>,
    counts: StatusCounts,
    sizes: Sizes,
    /// How many have a write pending that takes capacity.
    taking: usize,
}

impl Reservations {
    pub fn has_seen(&self, uid: &Uid, version: u64) -> bool {
        self.get(uid).is_some_and(|known| known.version >= version)
    }

    pub fn get(&self, uid: &Uid) -> Option<&ReservationState> {
        self.by_uid.get(uid).map(Box::as_ref)
    }

    pub fn named(&self, namespace: &Name, name: &Name) -> Option<&ReservationState> {
        self.get(self.by_name.get(&(namespace.clone(), name.clone()))?)
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &ReservationState> {
        self.by_uid.values().map(Box::as_ref)
    }

    /// In order, so that the same inputs always lead to the same writes.
    pub fn uids_where(&self, test: impl Fn(&ReservationState) -> bool) -> BTreeSet<Uid> {
        self.iter()
            .filter(|reservation| test(reservation))
            .map(|reservation| reservation.id.uid.clone())
            .collect()
    }

    pub const fn by_node(&self) -> &BookingsByNode {
        &self.by_node
    }

    pub const fn upcoming(&self) -> &Upcoming {
        &self.upcoming
    }

    pub const fn counts(&self) -> &StatusCounts {
        &self.counts
    }

    pub const fn sizes(&self) -> &Sizes {
        &self.sizes
    }

    /// Whether a write is pending that would book more.
    pub const fn is_taking_capacity(&self) -> bool {
        self.taking > 0
    }

    /// Those whose booking links to an application that has to be looked up.
    pub fn with_application(&self) -> impl Iterator<Item = &ReservationState> {
        self.with_application.iter().filter_map(|uid| self.get(uid))
    }

    /// Those whose booking cannot be read.
    pub fn unreadable(&self) -> impl Iterator<Item = &ReservationState> {
        self.unreadable.iter().filter_map(|uid| self.get(uid))
    }

    /// Not for the status, the booking or whether a write is pending, which the indexes follow.
    pub(super) fn get_mut(&mut self, uid: &Uid) -> Option<&mut ReservationState> {
        self.by_uid.get_mut(uid).map(Box::as_mut)
    }

    /// Takes in the metadata and the spec, and gives the UID, unless this version is no news.
    pub(super) fn update_object(&mut self, stored: &Stored<Reservation>) -> Option<Uid> {
        let id = ObjectId::of(&stored.metadata);
        let version = stored.version();
        if self.has_seen(&id.uid, version) {
            return None;
        }
        let spec = match &stored.spec {
            Ok(spec) => {
                let booked = stored.status.as_ref().ok().and_then(|status| status.booking.as_ref());
                Ok(PackedSpec::new(&spec.as_read(booked)))
            }
            Err(problem) => Err(Box::new(problem.clone())),
        };
        let generation = stored.metadata.generation.unwrap_or(0);
        let user = booked_by(&stored.metadata);
        let is_deleting = stored.metadata.deletion_timestamp.is_some();
        let labels = stored.metadata.labels.as_ref();
        let is_for_workload = labels.is_some_and(|labels| labels.contains_key(WORKLOAD_LABEL));
        if let Some(known) = self.get_mut(&id.uid) {
            // The old copy may be shared with the booking.
            if known.spec != spec {
                known.spec = spec;
            }
            known.version = version;
            known.generation = generation;
            known.is_deleting = is_deleting;
            known.user = user;
            known.is_for_workload = is_for_workload;
            known.refused_at = None;
            return Some(known.id.uid.clone());
        }
        let uid = id.uid.clone();
        self.by_name.insert((id.namespace.clone(), id.name.clone()), uid.clone());
        let reservation = ReservationState {
            id: Arc::new(id),
            version,
            generation,
            is_deleting,
            is_for_workload,
            user,
            spec,
            status: PackedStatus::default(),
            charged: None,
            unreadable: None,
            pending: None,
            refused_at: None,
            recent_moves: Default::default(),
            last_notice: None,
            defrag: None,
            application: None,
        };
        self.by_uid.insert(uid.clone(), Box::new(reservation));
        Some(uid)
    }

    pub(super) fn set_status(&mut self, uid: &Uid, status: PackedStatus) {
        if let Some(reservation) = self.by_uid.get_mut(uid) {
            self.counts.remove(&reservation.status);
            self.counts.add(&status);
            reservation.status = status;
        }
    }

    /// Gives the booking that it had.
    pub(super) fn set_booking(
        &mut self,
        uid: &Uid,
        new: Option<ChargedBooking>,
    ) -> Option<ChargedBooking> {
        let reservation = self.by_uid.get_mut(uid)?;
        self.sizes.remove(reservation);
        let old = std::mem::replace(&mut reservation.charged, new);
        self.sizes.add(reservation);
        let (before, after) = (old.as_ref().map(|old| &old.booking), reservation.booking());
        if before.map(Arc::as_ptr) == after.map(Arc::as_ptr) {
            return old;
        }
        // The stored copy, so that the indexes share its memory.
        let uid = &reservation.id.uid;
        if let Some(before) = before {
            self.by_node.remove(uid, before);
            self.with_application.remove(uid);
        }
        if let Some(after) = after {
            self.by_node.insert(uid, after);
            if after.spec.application.is_some() && !reservation.is_for_workload {
                self.with_application.insert(uid.clone());
            }
        }
        self.upcoming.invalidate(uid);
        old
    }

    /// Gives the write that was pending.
    pub(super) fn set_pending(
        &mut self,
        uid: &Uid,
        new: Option<Box<PendingWrite>>,
    ) -> Option<Box<PendingWrite>> {
        let reservation = self.by_uid.get_mut(uid)?;
        if reservation.pending.is_none() && new.is_none() {
            return None;
        }
        self.sizes.remove(reservation);
        let takes = |write: &Option<Box<PendingWrite>>| {
            usize::from(write.as_ref().is_some_and(|it| it.delta.taken().is_some()))
        };
        self.taking = self.taking + takes(&new) - takes(&reservation.pending);
        let old = std::mem::replace(&mut reservation.pending, new);
        self.sizes.add(reservation);
        old
    }

    /// Says whether that changes where room may be held that cannot be read.
    pub(super) fn set_unreadable(&mut self, uid: &Uid, new: Option<Unreadable>) -> bool {
        let Some(reservation) = self.by_uid.get_mut(uid) else { return false };
        if new.is_some() {
            self.unreadable.insert(uid.clone());
        } else {
            self.unreadable.remove(uid);
        }
        let before = reservation.unreadable.take().and_then(|old| old.unknown_room);
        let has_changed = before.as_ref() != new.as_ref().and_then(|new| new.unknown_room.as_ref());
        reservation.unreadable = new.map(Box::new);
        has_changed
    }

    /// For one that has no booking any more.
    pub(super) fn remove(&mut self, uid: &Uid) {
        let Some(gone) = self.by_uid.remove(uid) else { return };
        self.counts.remove(&gone.status);
        let name = (gone.id.namespace.clone(), gone.id.name.clone());
        // A list may have shown a newer Reservation of the same name already.
        if self.by_name.get(&name) == Some(uid) {
            self.by_name.remove(&name);
        }
        self.upcoming.remove(uid);
    }

    /// Works out which bookings are near at `now`.
    pub(super) fn update_upcoming(&mut self, now: Time) -> UpcomingUpdate {
        let by_uid = &self.by_uid;
        self.upcoming.update(now, |uid| by_uid.get(uid)?.booking().map(Arc::as_ref))
    }
}
