//! A workload as last seen, and the orders that stand for it.

use crate::{
    engine::{MINUTE, NodeName, Resources, Seconds, Time},
    model::workload::{Activity, WorkloadInfo, WorkloadOrder},
};

/// For how long room is kept for a workload that is told to borrow, and is not seen to.
const KEEP_ROOM_FOR_RESUME: Seconds = MINUTE;
/// After a try that came to nothing. It doubles with each, up to [`MAX_DOUBLINGS`] times.
const BACK_OFF_AFTER_FAILED_TRY: Seconds = 30;
const MAX_DOUBLINGS: u32 = 7;

pub(in crate::dispatch) struct TrackedWorkload {
    pub info: WorkloadInfo,
    order: Option<StandingOrder>,
    /// Since when it has been suspended, or told to stop.
    pub stopped_at: Option<Time>,
    /// Since when it has been running with fewer pods than its templates say.
    pub short_since: Option<Time>,
    /// Where the last cycle kept room for its missing pods.
    pub kept: Vec<KeptRoom>,
    failed_tries: u32,
    next_try_at: Time,
}

#[derive(Clone, Copy)]
enum StandingOrder {
    Borrow { expires_at: Time },
    Stop,
}

pub(in crate::dispatch) struct KeptRoom {
    pub node: NodeName,
    pub pod: Resources,
    pub count: u32,
}

/// What one cycle has decided about a workload.
#[derive(Default)]
pub(in crate::dispatch) struct WorkloadDecision {
    pub stop: Option<StopCause>,
    /// Its missing pods fit, and room is kept for them. A root without nodes lists none.
    pub kept: Option<Vec<KeptRoom>>,
    pub is_short_of_pods: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::dispatch) enum StopCause {
    /// Another booking needs its room, or its own is over.
    OutOfTime,
    /// Its pods cannot all start, and may fail in the same way at the next try.
    CannotStart,
}

impl TrackedWorkload {
    pub const fn new(info: WorkloadInfo) -> Self {
        Self {
            info,
            order: None,
            stopped_at: None,
            short_since: None,
            kept: Vec::new(),
            failed_tries: 0,
            next_try_at: Time::MIN,
        }
    }

    /// Takes in a newer version. An order ends when it is seen to have been obeyed.
    pub fn observe(&mut self, info: WorkloadInfo) {
        let is_new_run = running_since(&info) != running_since(&self.info);
        if is_new_run || info.activity == Activity::Suspended {
            self.order = None;
        }
        if is_new_run && running_since(&info).is_some() {
            (self.stopped_at, self.short_since) = (None, None);
        }
        self.info = info;
    }

    /// When it was resumed, unless it has been suspended or told to stop.
    pub fn running_since(&self) -> Option<Time> {
        running_since(&self.info).filter(|_| self.order.is_none())
    }

    /// Whether it has been told to borrow, and still has time to.
    pub fn is_resuming(&self, now: Time) -> bool {
        matches!(self.order, Some(StandingOrder::Borrow { expires_at }) if now < expires_at)
    }

    pub fn may_be_given_a_try(&self, now: Time) -> bool {
        self.order.is_none() && now >= self.next_try_at
    }

    /// When its order expires, or else its back-off.
    pub const fn timer(&self) -> Time {
        match self.order {
            Some(StandingOrder::Borrow { expires_at }) => expires_at,
            _ => self.next_try_at,
        }
    }

    /// Records a cycle's decision, and gives the order that stands.
    pub fn record(&mut self, decision: WorkloadDecision, now: Time) -> Option<WorkloadOrder> {
        match (self.info.activity, self.order) {
            (Activity::Running { .. }, None) if decision.stop.is_some() => {
                self.order = Some(StandingOrder::Stop);
                if decision.stop == Some(StopCause::CannotStart) {
                    self.back_off(now);
                }
            }
            (Activity::MayBorrow(_), None) if decision.kept.is_some() => {
                self.order = Some(StandingOrder::Borrow { expires_at: now + KEEP_ROOM_FOR_RESUME });
            }
            (Activity::MayBorrow(_), Some(_)) if decision.kept.is_none() => {
                self.order = None;
                self.back_off(now);
            }
            _ => {}
        }
        if self.running_since().is_none() {
            self.stopped_at.get_or_insert(now);
        }
        self.short_since = decision.is_short_of_pods.then(|| self.short_since.unwrap_or(now));
        self.kept = decision.kept.unwrap_or_default();
        self.order.map(|order| match order {
            StandingOrder::Borrow { .. } => WorkloadOrder::Borrow,
            StandingOrder::Stop => WorkloadOrder::Stop,
        })
    }

    fn back_off(&mut self, now: Time) {
        self.next_try_at = now + (BACK_OFF_AFTER_FAILED_TRY << self.failed_tries);
        self.failed_tries = (self.failed_tries + 1).min(MAX_DOUBLINGS);
    }
}

const fn running_since(workload: &WorkloadInfo) -> Option<Time> {
    match workload.activity {
        Activity::Running { since, .. } => Some(since),
        Activity::Suspended | Activity::MayBorrow(_) => None,
    }
}
