//! What building the queue tree again has changed, so that only that leads to work.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::pool::Pool;
use crate::engine::{Account, Name, NodeName, QueueError, QueueName, QueuePath, QueueTree};

/// The tree, and the pools of the roots that take their capacity from nodes.
#[derive(Default)]
pub struct Capacity {
    pub tree: QueueTree,
    pub pools: BTreeMap<QueueName, Pool>,
    /// The tree as it would be with no node away or in maintenance, if that is another.
    pub with_all_nodes: Option<QueueTree>,
}

#[derive(Default)]
pub struct TreeDiff {
    pub queues: BTreeMap<QueueName, QueueDiff>,
    /// The roots of those queues, before and after.
    pub roots: BTreeMap<QueueName, RootDiff>,
    /// A queue came, went or was edited.
    pub is_edited: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QueueDiff {
    /// Only how much it has differs, because of nodes or of another queue.
    Resized,
    Edited,
    /// Its bookings are now charged to other accounts.
    Moved,
}

#[derive(Default)]
pub struct RootDiff {
    /// A queue under it was edited or moved. Otherwise only its nodes have changed.
    pub is_edited: bool,
    pub has_gained_room: bool,
    /// It has begun or ceased to name nodes, or has another `colocateBy`.
    pub placement_changed: bool,
    /// The named nodes that may no longer hold what is booked on them.
    pub changed_nodes: Vec<NodeName>,
}

impl TreeDiff {
    /// `names` has every queue that exists, and `edited` those that came, went or were edited.
    pub fn between<'a>(
        old: &Capacity,
        new: &Capacity,
        names: impl Iterator<Item = &'a QueueName>,
        edited: &'a BTreeSet<QueueName>,
    ) -> Self {
        let mut diff = Self { is_edited: !edited.is_empty(), ..Self::default() };
        for name in names.chain(edited) {
            let (before, after) = (old.tree.get(name), new.tree.get(name));
            let pool_differs = match (old.pools.get(name), new.pools.get(name)) {
                (Some(old), Some(new)) => new.differs_from(old),
                (old, new) => old.is_some() || new.is_some(),
            };
            if before == after && !pool_differs && !edited.contains(name) {
                continue;
            }
            let queue = if accounts(before) != accounts(after) {
                QueueDiff::Moved
            } else if edited.contains(name) {
                QueueDiff::Edited
            } else {
                QueueDiff::Resized
            };
            diff.queues.insert(name.clone(), queue);
            for path in [before, after].into_iter().flatten().flatten() {
                let root = &path.root().name;
                let root_diff = diff.roots.entry(root.clone());
                let root_diff = root_diff
                    .or_insert_with(|| RootDiff::of(old.pools.get(root), new.pools.get(root)));
                root_diff.is_edited |= queue != QueueDiff::Resized;
            }
        }
        diff
    }

    pub fn moved_queues(&self) -> BTreeSet<QueueName> {
        let moved = self.queues.iter().filter(|(_, diff)| **diff == QueueDiff::Moved);
        moved.map(|(name, _)| name.clone()).collect()
    }
}

impl RootDiff {
    fn of(old: Option<&Pool>, new: Option<&Pool>) -> Self {
        let Some((old, new)) = old.zip(new) else {
            let placement_changed = old.or(new).is_some_and(Pool::names_nodes);
            return Self { is_edited: true, placement_changed, ..Self::default() };
        };
        Self {
            is_edited: false,
            has_gained_room: new.has_gained_on(old),
            placement_changed: new.places_otherwise_than(old),
            changed_nodes: new.changed_nodes(old),
        }
    }
}

/// What a booking in the queue would be charged to, whoever makes it.
fn accounts<'a>(
    queue: Option<Result<&Arc<QueuePath>, &'a QueueError>>,
) -> Option<Result<Vec<Account>, &'a QueueError>> {
    queue.map(|queue| queue.map(|path| path.accounts(&Name::default())))
}
