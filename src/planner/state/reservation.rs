//! One Reservation: what is stored, and what this leader has done or heard about it since.

use std::sync::Arc;

use super::{
    booking::{Booking, ChargedBooking},
    defrag::DefragPlan,
    id::ObjectId,
    spec::PackedSpec,
    status::PackedStatus,
    unreadable::Unreadable,
};
use crate::{
    api::{FieldError, Phase},
    engine::{ChargeDelta, MINUTE, Name, QueueName, Seconds, Time},
    planner::messages::{ApplicationReport, Kind, ObjectVersion},
};

/// How long an object is left alone after the API server refused a write to it.
pub const BACKOFF_AFTER_REFUSAL: Seconds = 10;

pub struct ReservationState {
    pub id: Arc<ObjectId>,
    pub version: u64,
    pub generation: i64,
    /// Someone's finalizer holds it. It keeps what it has, and gets nothing new.
    pub is_deleting: bool,
    /// laycan made it for a workload, and watches that.
    pub is_for_workload: bool,
    /// Who booked it. Empty if that is not known.
    pub user: Name,
    /// Or why it cannot be read.
    pub spec: Result<Arc<PackedSpec>, Box<FieldError>>,
    /// As stored.
    pub status: PackedStatus,
    /// The stored booking.
    pub charged: Option<ChargedBooking>,
    pub unreadable: Option<Box<Unreadable>>,
    pub pending: Option<Box<PendingWrite>>,
    /// When the API server last refused a write to this version.
    pub refused_at: Option<Time>,
    pub recent_moves: RecentMoves,
    /// The last write that listed an occurrence as revocable.
    pub last_notice: Option<Notice>,
    /// The last plan to make room for it on nodes.
    pub defrag: Option<Box<DefragPlan>>,
    pub application: Option<Box<ApplicationReport>>,
}

/// A write that may or may not have been stored.
pub struct PendingWrite {
    pub status: PackedStatus,
    pub charged: Option<ChargedBooking>,
    /// From the stored booking to this one. What it adds is charged already.
    pub delta: ChargeDelta,
    pub proposed_at: Time,
    /// Once it is stored there is nothing more to decide, if the queue tree still has this revision.
    pub final_at_revision: Option<u64>,
    /// It moves pods to other nodes for another request's sake, and changes nothing else.
    pub is_move: bool,
}

/// How often the places that its pods are in, or are about to be in, have gone to other nodes.
///
/// What the dispatcher says of the pods depends on those places, and may be from before the last move.
/// Moves that undo each other for that reason end once one has waited for the next second.
#[derive(Clone, Copy, Default)]
pub struct RecentMoves {
    second: Time,
    count: u8,
}

impl RecentMoves {
    /// One, and one back to pods that it has left behind.
    const MOST_IN_A_SECOND: u8 = 2;

    pub const fn allows_another(self, now: Time) -> bool {
        self.second != now || self.count < Self::MOST_IN_A_SECOND
    }

    pub const fn add(&mut self, now: Time) {
        let earlier = if self.second == now { self.count } else { 0 };
        *self = Self { second: now, count: earlier.saturating_add(1) };
    }
}

/// With no bound, leaders that keep changing would never let a booking give way.
const LONGEST_NOTICE_DELAY: Seconds = 2 * MINUTE;

/// A write may be stored long after it was proposed, and is no notice to anyone until then.
#[derive(Clone, Copy)]
pub struct Notice {
    pub proposed_at: Time,
    pub stored_at: Time,
}

impl ReservationState {
    pub fn booking(&self) -> Option<&Arc<Booking>> {
        self.charged.as_ref().map(|charged| &charged.booking)
    }

    /// The root that its stored booking is charged to.
    pub fn root(&self) -> Option<&QueueName> {
        self.charged.as_ref()?.root()
    }

    /// What it will hold if its pending write lands.
    pub fn charged_after_write(&self) -> Option<&ChargedBooking> {
        self.pending.as_ref().map_or(self.charged.as_ref(), |pending| pending.charged.as_ref())
    }

    /// Its booking, if a write that changes it can be proposed now.
    pub fn writable_booking(&self) -> Option<&Arc<Booking>> {
        if self.pending.is_some() || self.unreadable.is_some() {
            return None;
        }
        self.booking()
    }

    /// Since when users can have seen that the occurrence which starts at `start` may be lost. A
    /// notice from before a takeover may have been stored up to [`LONGEST_NOTICE_DELAY`] late.
    pub fn notice_given_at(&self, start: Time, taken_over_at: Option<Time>) -> Option<Time> {
        let since = self.status.revocable_since(start)?;
        match self.last_notice {
            Some(notice) if notice.proposed_at == since => Some(notice.stored_at),
            _ => Some(taken_over_at.unwrap_or(since).clamp(since, since + LONGEST_NOTICE_DELAY)),
        }
    }

    /// No write is proposed before this.
    pub fn backoff_until(&self) -> Time {
        let after_refusal = self.refused_at.map_or(0, |time| time + BACKOFF_AFTER_REFUSAL);
        // A clock ahead of this one may have finished it, and a new leader relies on that being final.
        let is_final = self.status.phase == Some(Phase::Completed)
            || self.status.observed_generation == Some(self.generation);
        match self.status.completion_time {
            Some(finished) if is_final => after_refusal.max(finished.0),
            _ => after_refusal,
        }
    }

    pub fn object_version(&self) -> ObjectVersion {
        self.id.at_version(Kind::Reservation, self.version)
    }
}
