//! All the work that is waiting, now or for a later time.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    by_root::{RootKey, WorkByRoot},
    offers::Offers,
    paused::PausedReconciles,
    queue_statuses::QueueStatusWork,
    round_robin::RoundRobinSet,
    start_order::{EarlyStarter, EarlyStarts},
    waitlist::Waitlist,
};
use crate::{
    engine::{QueueName, QueueTree, Seconds, Time},
    model::{Timers, Uid},
    planner::state::{ObjectId, RetryTriggers},
};

#[derive(Default)]
pub struct WorkQueue {
    /// Reservations to reconcile that have no place in the order yet, which needs a current tree.
    pub(super) unsorted: BTreeSet<Uid>,
    pub(super) by_root: WorkByRoot,
    /// Reservations that are not expected to take capacity. They have every other turn.
    pub(super) background: RoundRobinSet<Uid>,
    pub(super) is_background_next: bool,
    pub(super) timers: Timers<Uid>,
    pub(super) waitlist: Waitlist,
    pub(super) early_starts: EarlyStarts,
    /// When to work out who gives way in each root.
    pub(super) shortage_checks: Timers<QueueName>,
    pub queue_statuses: QueueStatusWork,
    pub offers: Offers,
    pub paused: PausedReconciles,
    /// The last second in which figures were refreshed.
    refreshed_at: Option<Time>,
}

/// When to reconcile a Reservation again, if it does not change before then.
pub enum Requeue {
    /// Once its pending write is known to be stored or not.
    AfterWrite,
    /// It keeps its place, and those behind it wait: its search has paused, others are being moved
    /// for it, or repairs have been put ahead of it.
    InPlace,
    /// Then, and it goes on waiting for whatever it waited for.
    AfterBackoff(Time),
    On {
        time: Option<Time>,
        waiting: Option<Waiting>,
        early_place: Option<EarlyPlace>,
        /// Its status shows old figures.
        needs_refresh: bool,
    },
    Never,
}

pub struct Waiting {
    pub root: RootKey,
    pub triggers: RetryTriggers,
}

/// Where a booking stands among those that wait to start early.
pub struct EarlyPlace {
    pub root: QueueName,
    pub length: Seconds,
}

impl WorkQueue {
    pub fn requeue(&mut self, id: &Arc<ObjectId>, requeue: Requeue, now: Time) {
        match requeue {
            Requeue::AfterWrite => {}
            Requeue::InPlace => self.unsorted.extend([id.uid.clone()]),
            Requeue::AfterBackoff(time) => self.timers.set(&id.uid, Some(time)),
            Requeue::On { time, waiting, early_place, needs_refresh } => {
                self.timers.set(&id.uid, time);
                match waiting {
                    Some(Waiting { root, triggers }) => self.waitlist.insert(id, root, triggers),
                    None => self.waitlist.remove(&id.uid),
                }
                match early_place {
                    Some(EarlyPlace { root, length }) => {
                        let starter = EarlyStarter { length, id: id.clone() };
                        self.early_starts.insert(root, starter, now);
                    }
                    None => self.early_starts.remove(&id.uid),
                }
                if needs_refresh {
                    self.waitlist.add_refresh(&id.uid);
                }
            }
            Requeue::Never => self.forget(&id.uid),
        }
    }

    /// The Reservation that was last taken off the queue has cost so many steps.
    pub fn charge_last_turn(&mut self, steps: u64) {
        self.by_root.charge_last_served(steps);
    }

    pub(super) fn forget(&mut self, uid: &Uid) {
        self.unsorted.remove(uid);
        self.by_root.remove(uid);
        self.background.remove(uid);
        self.timers.set(uid, None);
        self.paused.take(uid);
        self.waitlist.remove(uid);
        self.early_starts.remove(uid);
    }

    pub fn pop_shortage_check(&mut self, now: Time) -> Option<QueueName> {
        self.shortage_checks.pop_due(now)
    }

    /// Whether no Reservation waits to be decided.
    pub fn is_idle(&self) -> bool {
        self.by_root.is_empty() && self.background.is_empty()
    }

    /// As against [`Self::is_idle`], those that have no place in the order yet count too.
    pub fn has_more_to_decide(&self) -> bool {
        !self.is_idle() || !self.unsorted.is_empty() || self.waitlist.has_retries()
    }

    /// Figures are refreshed once a second. Says whether that is due, and if so takes it as begun.
    pub fn begin_refresh(&mut self, tree: &QueueTree, now: Time) -> bool {
        if self.refreshed_at >= Some(now) {
            return false;
        }
        self.refreshed_at = Some(now);
        if self.is_idle() {
            self.waitlist.find_refreshes(tree, now);
        }
        true
    }

    pub fn pop_refresh(&mut self) -> Option<Uid> {
        self.waitlist.pop_refresh()
    }

    /// Makes all that is only put off to save work due at once.
    pub fn skip_delays(&mut self) {
        self.refreshed_at = None;
        self.shortage_checks.set_all_by(0);
        self.early_starts.skip_delays();
    }

    /// When there is next something to do. `must_wait` is as for [`WorkByRoot::peek`].
    pub fn next_wakeup(&self, now: Time, must_wait: impl Fn(&Uid) -> bool) -> Option<Time> {
        let has_work = !self.unsorted.is_empty()
            || self.waitlist.has_retries()
            || !self.background.is_empty()
            || self.by_root.peek(must_wait).is_some();
        if has_work {
            return Some(now);
        }
        let next_refresh = self.refreshed_at.map_or(now, |second| second + 1);
        let times = [
            self.timers.first(),
            // What must wait does so only for a limited time.
            (!self.is_idle()).then_some(now + 1),
            self.waitlist.next_refresh().map(|time| time.max(next_refresh)),
            self.shortage_checks.first(),
            self.early_starts.next_check(),
            self.queue_statuses.next_wakeup(now, next_refresh),
        ];
        times.into_iter().flatten().min()
    }
}
