//! The status of each Queue. An edit is answered at once; figures follow within a second or so.

use std::collections::{BTreeSet, VecDeque};

use super::{
    Kind, Notice, ObjectVersion, Outcome, Planner, Write, WriteBody, catalog::QueueEntry,
    entry::REST_AFTER_REFUSAL, render::headline, timers::Timers,
};
use crate::{
    api::{
        QueueStatus,
        condition::{self, ConditionBuilder, OVERSUBSCRIBED, READY},
        quantities,
    },
    engine::{Account, Load, NEVER, Name, QueueCapacity, QueuePath, Resources, Span, Time, Unit},
};

#[derive(Default)]
pub(super) struct QueueAgenda {
    urgent: BTreeSet<Name>,
    /// First come, first served, so that a busy queue does not crowd out the rest.
    untidy: VecDeque<Name>,
    is_listed: BTreeSet<Name>,
    timers: Timers,
}

impl QueueAgenda {
    pub fn mark_urgent(&mut self, queue: &Name) {
        self.urgent.insert(queue.clone());
    }

    pub fn mark_untidy(&mut self, queue: &Name) {
        if self.is_listed.insert(queue.clone()) {
            self.untidy.push_back(queue.clone());
        }
    }

    pub fn is_untidy(&self) -> bool {
        !self.untidy.is_empty()
    }

    pub fn wake_time(&self, now: Time) -> Option<Time> {
        if self.urgent.is_empty() { self.timers.first() } else { Some(now) }
    }
}

impl Planner {
    pub(super) fn render_urgent_queues(&mut self, writes: &mut Vec<Write>, limit: usize) {
        while let Some(queue) = self.queue_agenda.timers.pop_due(self.now) {
            self.queue_agenda.mark_untidy(&queue);
        }
        while writes.len() < limit {
            let Some(queue) = self.queue_agenda.urgent.pop_first() else {
                break;
            };
            writes.extend(self.render_queue(&queue));
        }
    }

    pub(super) fn render_untidy_queues(&mut self, writes: &mut Vec<Write>, limit: usize) {
        while writes.len() < limit {
            let Some(queue) = self.queue_agenda.untidy.pop_front() else {
                break;
            };
            self.queue_agenda.is_listed.remove(&queue);
            writes.extend(self.render_queue(&queue));
        }
    }

    pub(super) fn queue_written(&mut self, target: &ObjectVersion, outcome: Outcome) {
        let awaited = self.is_write_pending(target);
        let Some(queue) = self.catalog.queues.get_mut(&target.name).filter(|_| awaited) else {
            return;
        };
        match (outcome, queue.pending.take()) {
            (Outcome::Stored { version }, Some(status)) => {
                (queue.version, queue.status) = (version, status);
                self.queue_agenda.mark_untidy(&target.name);
            }
            _ => self.queue_agenda.timers.set(&target.name, Some(self.now + REST_AFTER_REFUSAL)),
        }
    }

    pub(super) fn forget_queue_writes(&mut self) {
        for (name, queue) in &mut self.catalog.queues {
            if queue.pending.take().is_some() {
                self.queue_agenda.mark_urgent(name);
            }
        }
    }

    fn render_queue(&mut self, name: &Name) -> Option<Write> {
        let queue = self.catalog.queues.get(name).filter(|queue| queue.pending.is_none())?;
        let (status, next) = self.status_of(queue)?;
        self.queue_agenda.timers.set(name, (next < NEVER).then_some(next));
        if status == queue.status {
            return None;
        }
        let troubles = status.conditions.iter().filter(|new| {
            let old = condition::find(&queue.status.conditions, &new.type_);
            let trouble =
                (new.type_ == READY) != (new.status == "True") || new.message.contains("Warning: ");
            trouble && old.is_none_or(|old| old.message != new.message)
        });
        let notices = troubles.map(|c| Notice {
            warning: true,
            reason: c.reason.clone(),
            message: c.message.clone(),
        });
        let write = Write {
            target: queue.who.target(Kind::Queue, queue.version),
            takes_capacity: false,
            notices: notices.collect(),
            decision: None,
            body: WriteBody::QueueStatus(Box::new(status.clone())),
        };
        self.catalog.queues.get_mut(name)?.pending = Some(status);
        Some(write)
    }

    /// The status, and when it may next change by itself.
    fn status_of(&self, queue: &QueueEntry) -> Option<(QueueStatus, Time)> {
        let (name, now) = (&queue.who.name, self.now);
        let next = ConditionBuilder {
            previous: &queue.status.conditions,
            generation: queue.generation,
            now,
        };
        let rules = queue.rules.as_ref().ok();
        let load = self.ledger.load(&Account::Queue(name.clone()));
        let changes = load.iter().filter_map(|(_, timeline)| timeline.next_change(now));
        let mut changes_at = changes.min().unwrap_or(NEVER);
        let mut status = QueueStatus {
            observed_generation: Some(queue.generation),
            capacity_vector: rules
                .map(|rules| rules.shares.capacity.to_string())
                .filter(|vector| vector != "[]"),
            used: self.used_by_queue(queue),
            ..QueueStatus::default()
        };
        let path: &QueuePath = match self.catalog.tree.get(name)? {
            Ok(path) => path,
            Err(fault) => {
                let (reason, message) = self.describe(name, fault);
                status.booked = quantities(&load.at(now));
                status.conditions = vec![next.condition(READY, false, reason, &message)];
                return Some((status, changes_at));
            }
        };
        let has = path.queue.allotment.at(now);
        changes_at = changes_at.min(path.queue.allotment.next_change(now));
        let zeros = has.maximum.iter().map(|(resource, _)| (resource.clone(), 0));
        let booked: Resources = [&zeros.collect(), &load.at(now)].into_iter().sum();

        let state = if rules.is_some_and(|rules| rules.closed) { "Closed" } else { "Open" };
        let warning = rules
            .and_then(|rules| rules.warning.as_ref())
            .map(|warning| format!("Warning: {warning}"));
        let strain = strain(&path.queue, load, now);
        let (reason, message) = strain.clone().unwrap_or(("WithinCapacity", String::new()));
        status.conditions = vec![
            next.condition(READY, true, state, &warning.unwrap_or_default()),
            next.condition(OVERSUBSCRIBED, strain.is_some(), reason, &message),
        ];
        status.path = Some(path.names().join("/"));
        status.summary = Some(summary(&booked, &has.guaranteed, &has.maximum));
        status.guaranteed = quantities(&has.guaranteed);
        status.maximum = quantities(&has.maximum);
        status.booked = quantities(&booked);
        Some((status, changes_at))
    }
}

/// The reason and message of `Oversubscribed`, if it holds.
fn strain(level: &QueueCapacity, load: &Load, now: Time) -> Option<(&'static str, String)> {
    let list =
        |names: &BTreeSet<Name>| names.iter().map(|name| &**name).collect::<Vec<_>>().join(", ");
    let overbooked = load.iter().filter(|(resource, timeline)| {
        let mut stretches = level.allotment.within(Span::new(now, NEVER));
        stretches.any(|(span, has)| timeline.peak(span) > level.bookable(has).get(resource).into())
    });
    let overbooked: BTreeSet<_> = overbooked.map(|(resource, _)| resource.clone()).collect();
    if !level.overasked.is_empty() {
        let message = format!(
            "its children ask for more {} than it has, and are scaled down",
            list(&level.overasked)
        );
        Some(("ChildrenExceedCapacity", message))
    } else if !level.scaled_down.is_empty() {
        let message = format!(
            "it asks for more {} than there is for it, and gets less",
            list(&level.scaled_down)
        );
        Some(("ScaledDown", message))
    } else if !overbooked.is_empty() {
        Some((
            "BookingsExceedCapacity",
            format!("more {} is booked than it now has", list(&overbooked)),
        ))
    } else {
        None
    }
}

fn summary(booked: &Resources, guaranteed: &Resources, maximum: &Resources) -> String {
    let shown = headline(maximum);
    let parts = shown.iter().take(3).map(|(resource, _)| {
        let amount = |of: &Resources| Unit::of(resource).format(of.get(resource));
        format!("{}/{} {resource}", amount(booked), amount(guaranteed))
    });
    parts.collect::<Vec<_>>().join(", ")
}
