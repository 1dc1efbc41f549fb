//! The Reservations that may take capacity, in one ordered queue for each root.
//!
//! The roots are served round-robin, so a backlog in one pool does not delay another.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Bound,
    sync::Arc,
};

use crate::{
    engine::{QueueName, Seconds},
    model::Uid,
    planner::state::ObjectId,
};

/// A root's name, or `None` for all that is under no root.
pub type RootKey = Option<QueueName>;

/// Sorts in the order in which they get capacity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WorkKind {
    Extend,
    Repair,
    Admit,
}

/// Within one priority, bookings that can start early go before other requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    EarlyStart { length: Seconds },
    Other,
}

/// Sorts by its fields, of which the last is its age.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkItem {
    pub kind: WorkKind,
    pub priority: Reverse<i32>,
    pub precedence: Precedence,
    pub id: Arc<ObjectId>,
}

#[derive(Default)]
pub struct WorkByRoot {
    roots: BTreeMap<RootKey, BTreeSet<WorkItem>>,
    items: HashMap<Uid, (RootKey, WorkItem)>,
    last_served: RootKey,
}

impl WorkByRoot {
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    pub fn under(&self, root: &RootKey) -> impl Iterator<Item = Uid> {
        self.roots.get(root).into_iter().flatten().map(|item| item.id.uid.clone())
    }

    pub fn insert(&mut self, root: RootKey, item: WorkItem) {
        self.remove(&item.id.uid);
        self.roots.entry(root.clone()).or_default().insert(item.clone());
        self.items.insert(item.id.uid.clone(), (root, item));
    }

    /// Gives the root that it was under.
    pub fn remove(&mut self, uid: &Uid) -> Option<RootKey> {
        let (root, item) = self.items.remove(uid)?;
        let items = self.roots.get_mut(&root)?;
        items.remove(&item);
        if items.is_empty() {
            self.roots.remove(&root);
        }
        Some(root)
    }

    /// The first item of the next root, leaving out each root whose first item `must_wait`.
    pub fn peek(&self, must_wait: impl Fn(&Uid) -> bool) -> Option<Uid> {
        let after = self.roots.range((Bound::Excluded(&self.last_served), Bound::Unbounded));
        after.chain(self.roots.range(..=&self.last_served)).find_map(|(root, items)| {
            let uid = &items.first()?.id.uid;
            // Those under no root compete for nothing, so they need keep no order.
            (root.is_none() || !must_wait(uid)).then(|| uid.clone())
        })
    }

    /// Removes what [`Self::peek`] gave, and moves on to the next root. Gives the one that it was under.
    pub fn serve(&mut self, uid: &Uid) -> Option<&QueueName> {
        self.last_served = self.remove(uid)?;
        self.last_served.as_ref()
    }
}
