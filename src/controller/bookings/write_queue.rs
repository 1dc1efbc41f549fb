//! The leader's writes, from the planner's proposal until their fate is known. No I/O.
//!
//! A write that takes capacity waits until the Lease records it, one batch at a time. A write whose
//! fate is unknown is repeated, unchanged, until the planner has seen the object move on.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::Instant;

use super::writer::Encoded;
use crate::{
    controller::{
        client::{Backoff, CallError},
        leader::InFlightWrites,
    },
    model::Event,
    planner::{Decision, ObjectVersion, Write},
};

/// Large enough that the Lease costs a few percent of the writes, and small enough that a new
/// request waits for a fraction of a second behind a backlog.
pub(super) const BATCH: usize = 48;
/// No write that is ready is overtaken by more than so many.
const MOST_OVERTAKING: usize = 2 * BATCH;
/// With the API server failing, no more is decided than this. It bounds the Lease's record.
const MAX_RETRYING: usize = 256;
/// Time enough for the watch to show what a write conflicted with.
const CONFLICT_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct QueuedWrite {
    pub target: ObjectVersion,
    pub encoded: Encoded,
    pub events: Vec<Event>,
    pub decision: Option<Decision>,
    backoff: Backoff,
    /// An attempt had no answer, so no later refusal proves that the write was not stored.
    is_in_doubt: bool,
}

/// How the writes that the Lease must list have changed.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum RecordChange {
    Unchanged,
    Shrunk(InFlightWrites),
    /// Call [`WriteQueue::mark_recorded`] once it is stored.
    Grown(InFlightWrites),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum AfterFailure {
    Retrying,
    /// It was not stored, and no attempt at it can still be.
    Refused,
}

#[derive(Default)]
pub(super) struct WriteQueue {
    unrecorded: Vec<QueuedWrite>,
    /// By their places, and then by the order in which they arrived.
    ready: BTreeMap<(usize, usize), QueuedWrite>,
    arrivals: usize,
    /// By when each is due, and then by the order in which they failed.
    retrying: BTreeMap<(Instant, u64), QueuedWrite>,
    failures: u64,
    /// What the Lease lists, or is about to.
    record: BTreeSet<ObjectVersion>,
}

impl WriteQueue {
    /// Whether to ask the planner for another batch.
    pub fn has_room(&self) -> bool {
        !self.waits_for_record() && !self.is_backlog() && self.retrying.len() < MAX_RETRYING
    }

    pub fn is_backlog(&self) -> bool {
        self.ready.len() + self.unrecorded.len() >= BATCH / 2
    }

    pub fn waits_for_record(&self) -> bool {
        !self.unrecorded.is_empty()
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.retrying.keys().next().map(|(due, _)| *due)
    }

    /// Takes a batch, which it must have room for.
    pub fn add(
        &mut self,
        batch: Vec<Write>,
        is_pending: impl Fn(&ObjectVersion) -> bool,
    ) -> RecordChange {
        let recorded = self.record.len();
        self.record.retain(is_pending);
        for Write { target, body, takes_capacity, events, decision } in batch {
            let encoded = Encoded::new(&target, &body);
            let queued = QueuedWrite {
                target,
                encoded,
                events,
                decision,
                backoff: Backoff::default(),
                is_in_doubt: false,
            };
            if takes_capacity {
                self.record.insert(queued.target.clone());
                self.unrecorded.push(queued);
            } else {
                self.make_ready(queued);
            }
        }
        if self.waits_for_record() {
            RecordChange::Grown(self.record.iter().collect())
        } else if self.record.len() < recorded {
            RecordChange::Shrunk(self.record.iter().collect())
        } else {
            RecordChange::Unchanged
        }
    }

    pub fn mark_recorded(&mut self) {
        for queued in std::mem::take(&mut self.unrecorded) {
            self.make_ready(queued);
        }
    }

    /// The only write of its namespace goes ahead of others' backlogs, so that those delay it less.
    fn make_ready(&mut self, queued: QueuedWrite) {
        let namespace = &queued.target.namespace;
        let has_others = self.ready.values().any(|it| it.target.namespace == *namespace);
        self.arrivals += 1;
        let place = if has_others { self.arrivals + MOST_OVERTAKING } else { self.arrivals };
        self.ready.insert((place, self.arrivals), queued);
    }

    pub fn mark_due(&mut self, now: Instant) {
        while let Some(first) = self.retrying.first_entry()
            && first.key().0 <= now
        {
            let queued = first.remove();
            self.make_ready(queued);
        }
    }

    /// Drops those that the planner no longer waits for.
    pub fn next_to_send(
        &mut self,
        is_pending: impl Fn(&ObjectVersion) -> bool,
    ) -> Option<QueuedWrite> {
        while let Some((_, queued)) = self.ready.pop_first() {
            if is_pending(&queued.target) {
                return Some(queued);
            }
        }
        None
    }

    pub fn handle_failure(
        &mut self,
        mut queued: QueuedWrite,
        error: &CallError,
        now: Instant,
    ) -> AfterFailure {
        let backoff = queued.backoff.next_delay();
        let pause = match error {
            CallError::Refused(_) if !queued.is_in_doubt => return AfterFailure::Refused,
            CallError::NotFound | CallError::Conflict => CONFLICT_PAUSE,
            CallError::NotSent | CallError::Throttled { .. } => backoff,
            CallError::Refused(_) | CallError::Unanswered(_) => {
                queued.is_in_doubt = true;
                backoff
            }
        };
        self.failures += 1;
        self.retrying.insert((now + pause, self.failures), queued);
        AfterFailure::Retrying
    }

    /// What a successor must void if nothing more is sent.
    pub fn into_unsettled(mut self, is_pending: impl Fn(&ObjectVersion) -> bool) -> InFlightWrites {
        for queued in self.unrecorded.iter().chain(self.ready.values()) {
            if !queued.is_in_doubt {
                self.record.remove(&queued.target);
            }
        }
        self.record.iter().filter(|target| is_pending(target)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::planner::{Kind, WriteBody};

    fn write(key: &str) -> Write {
        let target = ObjectVersion {
            kind: Kind::Reservation,
            namespace: key.split('/').next().map(Into::into),
            name: key.into(),
            uid: key.into(),
            version: 1,
        };
        let body = WriteBody::ReservationStatus(Box::default());
        Write { target, body, takes_capacity: true, events: Vec::new(), decision: None }
    }

    fn in_order_of_sending(keys: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut queue = WriteQueue::default();
        queue.add(keys.into_iter().map(|key| write(&key)).collect(), |_| true);
        queue.mark_recorded();
        std::iter::from_fn(|| Some(queue.next_to_send(|_| true)?.target.name.to_string())).collect()
    }

    #[test]
    fn the_first_write_of_a_namespace_goes_ahead_of_a_backlog() {
        let sent = in_order_of_sending(["a/1", "a/2", "a/3", "b/1", "b/2"].map(Into::into));
        assert_eq!(sent, ["a/1", "b/1", "a/2", "a/3", "b/2"]);
    }

    #[test]
    fn a_write_is_overtaken_only_so_often() {
        let others = (0..500).map(|index| format!("{index}/1"));
        let sent = in_order_of_sending(["a/1".into(), "a/2".into()].into_iter().chain(others));
        assert_eq!(sent[MOST_OVERTAKING], "a/2");
    }
}
