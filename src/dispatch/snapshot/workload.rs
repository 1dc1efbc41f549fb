//! The workloads in a root's snapshot.

use crate::{
    dispatch::{
        ids::{BookingIx, PodIx, QueueIx},
        term::TrackedWorkload,
    },
    engine::Time,
    model::{
        Uid,
        calendar::{DistantBooking, UpcomingBooking},
        workload::{Activity, BorrowRequest},
    },
};

/// One that is running, or still has pods.
pub(in crate::dispatch) struct Workload<'a> {
    pub tracked: &'a TrackedWorkload,
    /// `None` if it is not one of this root's.
    pub queue: Option<QueueIx>,
    /// If it is upcoming.
    pub booking: Option<BookingIx>,
    pub standing: Standing,
    pub pods: Vec<PodIx>,
}

/// One that may borrow, and has no pods left from an earlier run.
pub(in crate::dispatch) struct Waiter<'a> {
    pub tracked: &'a TrackedWorkload,
    pub request: BorrowRequest,
    pub queue: QueueIx,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::dispatch) enum Standing {
    /// It is suspended, or has been told to stop.
    Stopped,
    /// It runs before its booking, with the start of that if it is known.
    Early(Option<Time>),
    InBooking,
    Overrunning,
}

impl Workload<'_> {
    pub const fn reservation(&self) -> &Uid {
        &self.tracked.info.reservation_uid
    }

    /// Whether it is running outside its booking.
    pub const fn is_borrowing(&self) -> bool {
        matches!(self.standing, Standing::Early(_) | Standing::Overrunning)
    }
}

pub(super) fn standing(
    workload: &TrackedWorkload,
    upcoming: Option<&UpcomingBooking>,
    distant: Option<&DistantBooking>,
    now: Time,
) -> Standing {
    if workload.running_since().is_none() {
        return Standing::Stopped;
    }
    let next_start = match (upcoming, distant, workload.info.activity) {
        (Some(booking), ..) => {
            let waves = booking.waves.iter().filter(|wave| wave.span.end > now);
            waves.map(|wave| wave.span.start).min()
        }
        (None, Some(booking), _) => booking.next_start,
        // Until a calendar says more. No other kind runs early.
        (None, None, Activity::Running { is_restartable: true, .. }) => {
            return Standing::Early(None);
        }
        (None, None, _) => None,
    };
    match next_start {
        Some(start) if start > now => Standing::Early(Some(start)),
        Some(_) => Standing::InBooking,
        None => Standing::Overrunning,
    }
}
