//! Which Queues' statuses to bring up to date.

use std::collections::{BTreeSet, VecDeque};

use crate::{
    engine::{QueueName, Time},
    model::Timers,
};

#[derive(Default)]
pub struct QueueStatusWork {
    /// Edited, and so to be answered at once.
    urgent: BTreeSet<QueueName>,
    /// First come, first served, so that a busy queue does not crowd out the rest.
    to_refresh: VecDeque<QueueName>,
    is_to_refresh: BTreeSet<QueueName>,
    timers: Timers<QueueName>,
}

impl QueueStatusWork {
    pub(super) fn add_urgent(&mut self, queue: &QueueName) {
        self.urgent.insert(queue.clone());
    }

    pub(super) fn add_refresh(&mut self, queue: &QueueName) {
        if !self.is_to_refresh.contains(queue) {
            self.is_to_refresh.insert(queue.clone());
            self.to_refresh.push_back(queue.clone());
        }
    }

    pub fn refresh_at(&mut self, queue: &QueueName, time: Option<Time>) {
        self.timers.set(queue, time);
    }

    pub(super) fn expire_timers(&mut self, now: Time) {
        while let Some(queue) = self.timers.pop_due(now) {
            self.add_refresh(&queue);
        }
    }

    pub fn pop_urgent(&mut self) -> Option<QueueName> {
        self.urgent.pop_first()
    }

    pub fn pop_refresh(&mut self) -> Option<QueueName> {
        let queue = self.to_refresh.pop_front()?;
        self.is_to_refresh.remove(&queue);
        Some(queue)
    }

    /// Refreshes are not made before `next_refresh`.
    pub(super) fn next_wakeup(&self, now: Time, next_refresh: Time) -> Option<Time> {
        if !self.urgent.is_empty() {
            return Some(now);
        }
        let refresh = (!self.to_refresh.is_empty()).then_some(next_refresh);
        refresh.into_iter().chain(self.timers.first()).min()
    }
}
