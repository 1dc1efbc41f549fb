//! Who may use a queue: the one rule for bookings and for borrowers.

use std::{collections::BTreeMap, sync::Arc};

use super::node::Labels;
use crate::{
    api::{ParsedQueue, Selector},
    engine::{QueueName, QueuePath},
};

/// What each valid queue says of who may use it. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct AccessRules(Arc<BTreeMap<QueueName, Rule>>);

#[derive(Debug)]
struct Rule {
    namespaces: Option<Selector>,
    closed: bool,
}

/// Who is asking to use a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applicant {
    /// A new booking, or a borrower.
    New,
    /// An edit of a booking that is in the queue already. It may stay if the queue has gained children.
    AlreadyBooked,
}

/// Why a queue may not be used. Each names the queue on the path that says no.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Denial {
    NamespaceNotAllowed(QueueName),
    NotALeaf(QueueName),
    Closed(QueueName),
}

impl AccessRules {
    pub(crate) fn new<'a>(
        queues: impl IntoIterator<Item = (&'a QueueName, &'a ParsedQueue)>,
    ) -> Self {
        let rules = queues.into_iter().map(|(name, queue)| {
            (name.clone(), Rule { namespaces: queue.namespaces.clone(), closed: queue.closed })
        });
        Self(Arc::new(rules.collect()))
    }

    /// A namespace may use a queue if
    ///
    /// 1. its labels match the `namespaceSelector` of the queue and of every ancestor,
    /// 2. the queue is a leaf, and
    /// 3. neither the queue nor an ancestor is `Closed`.
    ///
    /// A namespace that has not been seen has no `labels`, and matches no selector.
    pub fn check(
        &self,
        path: &QueuePath,
        labels: Option<&Labels>,
        applicant: Applicant,
    ) -> Result<(), Denial> {
        let rules = || path.queues().filter_map(|queue| self.0.get_key_value(&queue.name));
        for (queue, rule) in rules() {
            if let Some(selector) = &rule.namespaces
                && !labels.is_some_and(|labels| selector.matches(labels))
            {
                return Err(Denial::NamespaceNotAllowed(queue.clone()));
            }
        }
        if !path.queue.is_leaf && applicant == Applicant::New {
            return Err(Denial::NotALeaf(path.queue.name.clone()));
        }
        match rules().find(|(_, rule)| rule.closed) {
            Some((queue, _)) => Err(Denial::Closed(queue.clone())),
            None => Ok(()),
        }
    }
}
