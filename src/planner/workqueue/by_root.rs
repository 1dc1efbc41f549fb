//! The Reservations that may take capacity, in one ordered queue for each root.
//!
//! The root that has had the least work goes next, so neither a backlog nor costly requests in one
//! pool delay another.

use std::collections::{BTreeSet, HashMap};

use super::{by_namespace::WorkByNamespace, item::WorkItem};
use crate::{engine::QueueName, model::Uid};

/// A root's name, or `None` for all that is under no root.
pub type RootKey = Option<QueueName>;

#[derive(Default)]
pub struct WorkByRoot {
    /// Those that have any work, each with the steps that it has had.
    roots: HashMap<RootKey, (u64, WorkByNamespace)>,
    /// The same, by those steps.
    order: BTreeSet<(u64, RootKey)>,
    items: HashMap<Uid, (RootKey, WorkItem)>,
    /// The steps of the root that was last served. One that was idle or waited counts from here.
    clock: u64,
    last_served: Option<(RootKey, WorkItem)>,
}

impl WorkByRoot {
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    pub fn under(&self, root: &RootKey) -> impl Iterator<Item = Uid> {
        self.roots.get(root).into_iter().flat_map(|(_, work)| work.uids())
    }

    pub fn insert(&mut self, root: RootKey, item: WorkItem) {
        let (_, work) = self.roots.entry(root.clone()).or_insert_with(|| {
            self.order.insert((self.clock, root.clone()));
            (self.clock, WorkByNamespace::default())
        });
        // The new place first, so that its root and namespace are not taken for idle in between.
        work.insert(item.clone());
        let new = (root, item);
        if let Some(old) = self.items.insert(new.1.id.uid.clone(), new.clone())
            && old != new
        {
            self.remove_item(&old.0, &old.1);
        }
    }

    pub fn remove(&mut self, uid: &Uid) {
        if let Some((root, item)) = self.items.remove(uid) {
            self.remove_item(&root, &item);
        }
    }

    /// The first item of the next root, leaving out each root whose first item `must_wait`.
    pub fn peek(&self, must_wait: impl Fn(&Uid) -> bool) -> Option<Uid> {
        self.order.iter().find_map(|(_, root)| {
            let uid = &self.roots.get(root)?.1.first()?.id.uid;
            // Those under no root compete for nothing, so they need keep no order.
            (root.is_none() || !must_wait(uid)).then(|| uid.clone())
        })
    }

    /// What is being served, with its root and the other work there, if there is any.
    pub fn being_served(&self) -> Option<(&WorkItem, &RootKey, &WorkByNamespace)> {
        let (root, item) = self.last_served.as_ref()?;
        Some((item, root, &self.roots.get(root)?.1))
    }

    /// Removes what [`Self::peek`] gave. Gives the root that it was under.
    pub fn serve(&mut self, uid: &Uid) -> Option<&QueueName> {
        let (root, item) = self.items.remove(uid)?;
        let (steps, work) = self.roots.get_mut(&root)?;
        self.clock = self.clock.max(*steps);
        work.begin_turn(&item);
        self.remove_item(&root, &item);
        self.last_served.insert((root, item)).0.as_ref()
    }

    /// Counts `more` steps against the root and the namespace of what was last served, if that has not
    /// been done yet.
    pub fn charge_last_served(&mut self, more: u64) {
        let Some((root, item)) = self.last_served.take() else { return };
        let Some((steps, work)) = self.roots.get_mut(&root) else {
            // It has nothing left, and must not come back ahead of those that have waited meanwhile.
            self.clock += more;
            return;
        };
        work.charge(&item, more, self.items.contains_key(&item.id.uid));
        self.order.remove(&(*steps, root.clone()));
        *steps = self.clock + more;
        self.order.insert((*steps, root));
    }

    fn remove_item(&mut self, root: &RootKey, item: &WorkItem) {
        let Some((steps, work)) = self.roots.get_mut(root) else { return };
        work.remove(item);
        if work.first().is_none() {
            self.order.remove(&(*steps, root.clone()));
            self.roots.remove(root);
        }
    }
}
