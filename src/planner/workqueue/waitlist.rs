//! The Reservations that wait, and which of them a change concerns.
//!
//! One that a change may let in is *retried*: it is judged again at once, in its order. One whose
//! status may merely show other figures is *refreshed*, when there is nothing else to do.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{by_root::RootKey, round_robin::RoundRobinSet};
use crate::{
    engine::{Name, QueueName, QueueTree, Seconds, Span, Time},
    model::{Timers, Uid},
    planner::state::{KnownShortfall, ObjectId, RetryTriggers},
};

/// How long figures wait after a change of nodes, in case it is undone.
const NODE_CHANGE_DELAY: Seconds = 5;

struct Waiter {
    namespace: Name,
    triggers: RetryTriggers,
}

#[derive(Default)]
pub struct Waitlist {
    by_root: BTreeMap<RootKey, HashMap<Uid, Waiter>>,
    root_of: HashMap<Uid, RootKey>,
    /// For each root, the time in which capacity has been freed since its waiters were last gone through.
    freed: BTreeMap<QueueName, Span>,
    /// The same, for capacity that has been freed or taken.
    changed: BTreeMap<QueueName, Span>,
    /// For each root whose nodes have changed, when to see whether that has lasted.
    node_changes: Timers<QueueName>,
    to_retry: BTreeSet<Uid>,
    to_refresh: RoundRobinSet<Uid>,
}

impl Waitlist {
    pub fn insert(&mut self, id: &ObjectId, root: RootKey, triggers: RetryTriggers) {
        self.remove(&id.uid);
        self.root_of.insert(id.uid.clone(), root.clone());
        let waiter = Waiter { namespace: id.namespace.clone(), triggers };
        self.by_root.entry(root).or_default().insert(id.uid.clone(), waiter);
    }

    pub fn remove(&mut self, uid: &Uid) {
        self.to_refresh.remove(uid);
        if let Some(waiters) = self.root_of.remove(uid).and_then(|root| self.by_root.get_mut(&root))
        {
            waiters.remove(uid);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = Uid> {
        self.root_of.keys().cloned()
    }

    pub fn under(&self, root: &RootKey) -> impl Iterator<Item = Uid> {
        self.by_root.get(root).into_iter().flat_map(HashMap::keys).cloned()
    }

    pub fn in_namespace(&self, namespace: &Name) -> impl Iterator<Item = Uid> {
        let waiters = self.by_root.values().flatten();
        waiters.filter(|(_, waiter)| waiter.namespace == *namespace).map(|(uid, _)| uid.clone())
    }

    pub fn note_freed(&mut self, root: &QueueName, span: Span) {
        if self.has_waiters(root) {
            widen(&mut self.freed, root, span);
            widen(&mut self.changed, root, span);
        }
    }

    pub fn note_taken(&mut self, root: &QueueName, span: Span) {
        if self.has_waiters(root) {
            widen(&mut self.changed, root, span);
        }
    }

    /// If it has none, a change need not be noted: one that comes later is judged as things are then.
    fn has_waiters(&self, root: &QueueName) -> bool {
        self.by_root.get(&Some(root.clone())).is_some_and(|waiters| !waiters.is_empty())
    }

    pub fn note_nodes_changed(
        &mut self,
        root: &QueueName,
        has_gained_room: bool,
        still_holds: impl Fn(&KnownShortfall) -> bool,
        now: Time,
    ) {
        for (uid, waiter) in self.by_root.get(&Some(root.clone())).into_iter().flatten() {
            let may_fit = match &waiter.triggers.shortfall {
                Some(shortfall) if still_holds(shortfall) => continue,
                Some(_) => true,
                None => has_gained_room,
            };
            if may_fit {
                self.to_retry.insert(uid.clone());
            } else {
                self.to_refresh.insert(uid.clone());
            }
        }
        self.node_changes.set_by(root, now + NODE_CHANGE_DELAY);
    }

    pub fn has_retries(&self) -> bool {
        !self.to_retry.is_empty() || !self.freed.is_empty()
    }

    pub fn take_retries(&mut self) -> BTreeSet<Uid> {
        let mut retries = std::mem::take(&mut self.to_retry);
        for (root, span) in std::mem::take(&mut self.freed) {
            retries.extend(self.select(root, |triggers| overlaps(triggers.may_fit_in, span)));
        }
        retries
    }

    /// For any Reservation, whether it waits or not.
    pub fn add_refresh(&mut self, uid: &Uid) {
        self.to_refresh.insert(uid.clone());
    }

    /// Finds the waiters whose figures the changes so far may have made wrong.
    pub fn find_refreshes(&mut self, tree: &QueueTree, now: Time) {
        let mut found = Vec::new();
        for (root, span) in std::mem::take(&mut self.changed) {
            found.extend(self.select(root, |triggers| overlaps(triggers.figures_depend_on, span)));
        }
        let is_resized =
            |known: &KnownShortfall| tree.path(&known.path.queue.name) != Some(&known.path);
        while let Some(root) = self.node_changes.pop_due(now) {
            found.extend(
                self.select(root, |triggers| triggers.shortfall.as_deref().is_some_and(is_resized)),
            );
        }
        self.to_refresh.extend(found);
    }

    pub fn pop_refresh(&mut self) -> Option<Uid> {
        self.to_refresh.pop()
    }

    /// When there may next be something to refresh.
    pub fn next_refresh(&self) -> Option<Time> {
        if self.to_refresh.is_empty() && self.changed.is_empty() {
            self.node_changes.first()
        } else {
            Some(0)
        }
    }

    fn select(
        &self,
        root: QueueName,
        test: impl Fn(&RetryTriggers) -> bool,
    ) -> impl Iterator<Item = Uid> {
        let waiters = self.by_root.get(&Some(root)).into_iter().flatten();
        waiters.filter(move |(_, waiter)| test(&waiter.triggers)).map(|(uid, _)| uid.clone())
    }
}

fn overlaps(watched: Option<Span>, span: Span) -> bool {
    watched.is_some_and(|watched| watched.overlaps(span))
}

fn widen(spans: &mut BTreeMap<QueueName, Span>, root: &QueueName, span: Span) {
    let known = spans.entry(root.clone()).or_insert(span);
    *known = known.hull(span);
}
