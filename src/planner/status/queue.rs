//! A Queue's status, and its Events.

use std::collections::BTreeSet;

use super::summary;
use crate::{
    api::{
        QueueStatus,
        condition::{self, ConditionBuilder, OVERSUBSCRIBED, READY},
        quantities,
        reason::QueueReason,
        text::printable,
    },
    engine::{
        Account, Load, NEVER, Name, QueueCapacity, QueueName, QueuePath, Resources, Span, Time,
    },
    model::Event,
    planner::{cluster::QueueState, context::Context},
};

pub struct NewQueueStatus {
    pub status: QueueStatus,
    /// When it changes by the passing of time alone.
    pub changes_at: Option<Time>,
    pub events: Vec<Event>,
}

/// One condition, before it is compared with the stored one.
struct Finding {
    type_: &'static str,
    is_true: bool,
    reason: QueueReason,
    message: String,
    /// An admin should hear of it.
    is_warning: bool,
}

/// `None` if the tree does not know the queue yet.
pub fn build(cx: &Context<'_>, name: &QueueName, queue: &QueueState) -> Option<NewQueueStatus> {
    let now = cx.now;
    let load = cx.ledger().load(&Account::Queue(name.clone()));
    let booked_changes = load.iter().filter_map(|(_, timeline)| timeline.next_change(now));
    let mut changes_at = booked_changes.min().unwrap_or(NEVER);
    let vector = queue.spec.as_ref().ok().map(|spec| spec.shares.capacity.to_string());
    let mut status = QueueStatus {
        observed_generation: Some(queue.generation),
        capacity_vector: vector.filter(|vector| vector != "[]"),
        booked: quantities(&load.at(now)),
        used: match cx.usage {
            Some(usage) => usage.queues.get(name).map(quantities).unwrap_or_default(),
            None => queue.status.used.clone(),
        },
        ..QueueStatus::default()
    };
    let findings = match cx.queues.tree().get(name)? {
        Ok(path) => {
            set_figures(&mut status, path, load, now);
            changes_at = changes_at.min(path.queue.allotment.next_change(now));
            vec![ready(queue), oversubscribed(&path.queue, load, now)]
        }
        Err(error) => {
            let (reason, message) = cx.queues.why_not_ready(name, error);
            vec![Finding { type_: READY, is_true: false, reason, message, is_warning: true }]
        }
    };
    let previous = &queue.status.conditions;
    let next = ConditionBuilder { previous, generation: queue.generation, now };
    let mut events = Vec::new();
    for Finding { type_, is_true, reason, message, is_warning } in findings {
        let new = next.condition(type_, is_true, &reason.to_string(), &printable(&message));
        if is_warning
            && condition::find(previous, type_).is_none_or(|old| old.message != new.message)
        {
            events.push(Event::warning(reason, &new.message));
        }
        status.conditions.push(new);
    }
    Some(NewQueueStatus { status, changes_at: (changes_at < NEVER).then_some(changes_at), events })
}

fn set_figures(status: &mut QueueStatus, path: &QueuePath, load: &Load, now: Time) {
    let allotment = path.queue.allotment.at(now);
    let zeros = allotment.maximum.iter().map(|(resource, _)| (resource.clone(), 0));
    let booked: Resources = [&zeros.collect(), &load.at(now)].into_iter().sum();
    let names: Vec<_> = path.names().iter().map(QueueName::to_string).collect();
    status.path = Some(names.join("/"));
    status.summary = Some(summary::of_queue(&booked, &allotment.guaranteed, &allotment.maximum));
    status.guaranteed = quantities(&allotment.guaranteed);
    status.maximum = quantities(&allotment.maximum);
    status.booked = quantities(&booked);
}

fn ready(queue: &QueueState) -> Finding {
    let spec = queue.spec.as_ref().ok();
    let is_closed = spec.is_some_and(|spec| spec.closed);
    let warning = spec.and_then(|spec| spec.warning.as_ref());
    Finding {
        type_: READY,
        is_true: true,
        reason: if is_closed { QueueReason::Closed } else { QueueReason::Open },
        message: warning.map(|warning| format!("Warning: {warning}")).unwrap_or_default(),
        is_warning: warning.is_some(),
    }
}

fn oversubscribed(queue: &QueueCapacity, load: &Load, now: Time) -> Finding {
    let list =
        |names: &BTreeSet<Name>| names.iter().map(|name| &**name).collect::<Vec<_>>().join(", ");
    let overbooked = overbooked_resources(queue, load, now);
    let (reason, message) = if !queue.overasked.is_empty() {
        let short = list(&queue.overasked);
        let message = format!("its children ask for more {short} than it has, and are scaled down");
        (QueueReason::ChildrenExceedCapacity, message)
    } else if !queue.scaled_down.is_empty() {
        let short = list(&queue.scaled_down);
        (
            QueueReason::ScaledDown,
            format!("it asks for more {short} than there is for it, and gets less"),
        )
    } else if !overbooked.is_empty() {
        let short = list(&overbooked);
        (QueueReason::BookingsExceedCapacity, format!("more {short} is booked than it now has"))
    } else {
        (QueueReason::WithinCapacity, String::new())
    };
    let is_true = reason != QueueReason::WithinCapacity;
    Finding { type_: OVERSUBSCRIBED, is_true, reason, message, is_warning: is_true }
}

fn overbooked_resources(queue: &QueueCapacity, load: &Load, now: Time) -> BTreeSet<Name> {
    let overbooked = load.iter().filter(|(resource, timeline)| {
        queue.allotment.within(Span::since(now)).any(|(span, allotment)| {
            timeline.peak(span) > queue.bookable(allotment).get(resource).into()
        })
    });
    overbooked.map(|(resource, _)| resource.clone()).collect()
}
