//! The capacity pass: queues, nodes and namespaces, and the tree that follows from them.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Planner, WatchEvent,
    entry::{Booking, Identity},
    nodes::{Nodes, Pool},
    waitlist::Obstacle,
};
use crate::{
    api::{ParsedQueue, Queue, QueueStatus, Selector, Stored},
    engine::{
        Account, Name, NodeLoads, QueueError, QueueInput, QueuePath, QueueTree, Seconds, Time,
    },
    model::{Namespaces, access::AccessRules},
};

pub(super) struct QueueEntry {
    pub who: Identity,
    pub version: u64,
    pub generation: i64,
    pub parent: Option<Name>,
    /// Apart from `rules`, so that a root keeps its nodes while another field is invalid.
    pub node_selector: Option<Selector>,
    pub rules: Result<ParsedQueue, String>,
    pub status: QueueStatus,
    pub pending: Option<QueueStatus>,
}

impl From<Stored<Queue>> for QueueEntry {
    fn from(queue: Stored<Queue>) -> Self {
        let spec = queue.spec.as_ref();
        let selector = spec.ok().and_then(|spec| spec.node_selector.as_ref());
        Self {
            who: Identity::of(&queue.metadata),
            version: queue.version(),
            generation: queue.metadata.generation.unwrap_or(0),
            parent: spec.ok().and_then(|spec| spec.parent_name.as_deref()).map(Name::from),
            node_selector: Selector::parse("", selector).ok().flatten(),
            rules: spec
                .map_err(String::clone)
                .and_then(|s| ParsedQueue::parse(s).map_err(|e| e.to_string())),
            status: queue.status.unwrap_or_default(),
            pending: None,
        }
    }
}

#[derive(Default)]
pub(super) struct Catalog {
    pub queues: BTreeMap<Name, QueueEntry>,
    pub nodes: Nodes,
    pub tree: QueueTree,
    /// Of the roots that follow nodes.
    pub pools: BTreeMap<Name, Pool>,
    pub access: AccessRules,
    pub namespaces: Namespaces,
    /// The queues that came, went or were edited since the tree was built.
    edited: BTreeSet<Name>,
    built: Time,
    /// How often the tree has been built.
    pub revision: u64,
}

impl Catalog {
    /// Gives the namespace if it is new or its labels changed.
    pub fn observe_namespace(
        &mut self,
        change: WatchEvent<(Name, BTreeMap<String, String>)>,
    ) -> Option<Name> {
        match change {
            WatchEvent::Applied((name, labels))
                if self.namespaces.labels(&name) != Some(&labels) =>
            {
                let ran_agents = self.namespaces.runs_node_agents(&name);
                self.namespaces.insert(name.clone(), labels);
                if self.namespaces.runs_node_agents(&name) != ran_agents {
                    self.nodes.mark_changed();
                }
                return Some(name);
            }
            WatchEvent::Applied(_) => {}
            WatchEvent::Deleted(name) => self.namespaces.remove(&name),
            WatchEvent::Listed(names) => self.namespaces.retain(|name| names.contains(name)),
        }
        None
    }

    /// Edits count at once; nodes, which may change in their thousands, once a second.
    pub fn wake_time(&self) -> Option<Time> {
        match self.edited.is_empty() {
            true => self.nodes.changes_at().map(|time| time.max(self.built + 1)),
            false => Some(0),
        }
    }

    /// Lets the next change of nodes count at once.
    pub const fn hurry(&mut self) {
        self.built = 0;
    }

    /// The rules of each queue on `path`, from the queue up.
    pub fn rules<'a>(
        &'a self,
        path: &'a QueuePath,
    ) -> impl Iterator<Item = (&'a Name, &'a ParsedQueue)> {
        let rules = |name| Some((name, self.queues.get(name)?.rules.as_ref().ok()?));
        path.queues().filter_map(move |level| rules(&level.name))
    }

    pub fn horizon(&self, path: &QueuePath) -> Seconds {
        self.rules(path).last().map_or(0, |(_, root)| root.horizon)
    }

    pub fn priority(&self, queue: &str, asked: Option<i32>) -> i32 {
        let path = self.tree.path(queue);
        let cap = path.and_then(|path| self.rules(path).find_map(|(_, rules)| rules.max_priority));
        asked.unwrap_or(0).min(cap.unwrap_or(0))
    }

    /// Whether `queue`, or an ancestor, has been deleted. One that is merely invalid has not.
    pub fn is_gone(&self, queue: &str) -> bool {
        !matches!(self.tree.get(queue), Some(Ok(_) | Err(QueueError::Invalid(_))))
    }

    /// Where `booking` is charged: along its queue's route or, failing that, the one that it had.
    pub fn accounts(&self, booking: &Booking, namespace: &Name) -> Vec<Account> {
        let queue = &*booking.spec.queue_name;
        if let Some(path) = self.tree.path(queue) {
            return path.accounts(namespace);
        }
        let ancestors = booking.queues.iter().rev().filter(|name| ***name != *queue).cloned();
        let queues: Vec<_> = std::iter::once(queue.into()).chain(ancestors).collect();
        let limits_sharing =
            |name: &&Name| self.tree.path(name).is_some_and(|r| r.queue.sharing.is_some());
        let tenants = queues.iter().filter(limits_sharing);
        let tenants = tenants
            .map(|queue| Account::Tenant { queue: queue.clone(), namespace: namespace.clone() });
        queues.iter().cloned().map(Account::Queue).chain(tenants).collect()
    }

    /// Gives the tree and the pools that these replace.
    fn rebuild(&mut self, loads: &mut NodeLoads, now: Time) -> (QueueTree, BTreeMap<Name, Pool>) {
        (self.built, self.revision) = (now, self.revision + 1);
        let mut roots: Vec<_> =
            self.queues.values().filter(|queue| queue.parent.is_none()).collect();
        roots.sort_by_key(|root| &root.who);
        let selectors = roots.iter().filter_map(|root| {
            Some((
                &root.who.name,
                root.node_selector.clone()?,
                root.rules.as_ref().is_ok_and(|rules| rules.names_nodes),
            ))
        });
        let pools =
            self.nodes.draw_pools(&selectors.collect::<Vec<_>>(), &self.namespaces, loads, now);
        let valid = self.queues.iter().filter_map(|(name, q)| Some((name, q.rules.as_ref().ok()?)));
        self.access = AccessRules::new(valid);
        let branches = self.queues.iter().map(|(name, queue)| {
            let shares = queue.rules.as_ref().ok().map(|rules| &rules.shares);
            let pool = pools.get(name).map(Pool::total);
            (name.clone(), QueueInput { parent: queue.parent.clone(), shares, pool })
        });
        let tree = QueueTree::build(&branches.collect());
        (std::mem::replace(&mut self.tree, tree), std::mem::replace(&mut self.pools, pools))
    }
}

impl Planner {
    pub(super) fn observe_queue(&mut self, change: WatchEvent<Box<Stored<Queue>>>) {
        let Catalog { queues, edited, .. } = &mut self.catalog;
        let mut keep_only = |stays: &dyn Fn(&Name) -> bool| {
            edited.extend(
                queues.extract_if(.., |_, queue| !stays(&queue.who.uid)).map(|(name, _)| name),
            );
        };
        match change {
            WatchEvent::Deleted(gone) => keep_only(&|uid| *uid != gone),
            WatchEvent::Listed(uids) => keep_only(&|uid| uids.contains(uid)),
            WatchEvent::Applied(queue) => {
                let queue = QueueEntry::from(*queue);
                let name = queue.who.name.clone();
                let known = queues.get(&name).filter(|known| known.who.uid == queue.who.uid);
                if known.is_some_and(|known| known.version >= queue.version) {
                    return;
                }
                if known.is_none_or(|known| known.generation != queue.generation) {
                    edited.insert(name.clone());
                }
                self.queue_agenda.mark_untidy(&name);
                queues.insert(name, queue);
            }
        }
    }

    /// Rebuilds the tree if need be, and wakes only what the difference concerns.
    pub(super) fn update_capacity(&mut self) {
        if self.catalog.wake_time().is_none_or(|time| time > self.now) {
            return;
        }
        let edited = std::mem::take(&mut self.catalog.edited);
        let (old_tree, old_pools) = self.catalog.rebuild(&mut self.ledger.nodes, self.now);
        let Catalog { tree, pools, queues, .. } = &self.catalog;
        // For each root that is concerned, whether a queue below it was edited.
        let (mut roots, mut rewired) = (BTreeMap::<Name, bool>::new(), BTreeSet::new());
        for name in queues.keys().chain(&edited) {
            let (old, new) = (old_tree.get(name), tree.get(name));
            if old == new && old_pools.get(name) == pools.get(name) && !edited.contains(name) {
                continue;
            }

            let wiring = |queue: Option<Result<&std::sync::Arc<QueuePath>, &QueueError>>| {
                queue.map(|queue| queue.map(|path| path.accounts(name)).map_err(QueueError::clone))
            };
            if wiring(old) != wiring(new) {
                rewired.insert(name.clone());
            }
            let is_edited = rewired.contains(name) || edited.contains(name);
            for path in [old, new].into_iter().flatten().flatten() {
                *roots.entry(path.root().name.clone()).or_default() |= is_edited;
            }
            match is_edited {
                true => self.queue_agenda.mark_urgent(name),
                false => self.queue_agenda.mark_untidy(name),
            }
        }
        self.rewire(&rewired);
        for root in roots.keys() {
            self.wake_residents(root, old_pools.get(root));
        }
        if !edited.is_empty() {
            self.agenda.wake_root(None);
        }
        for (root, is_edited) in &roots {
            match self.catalog.pools.get(root).zip(old_pools.get(root)).filter(|_| !is_edited) {
                Some((new, old)) => {
                    let stands = |obstacle: &Obstacle| {
                        obstacle.stands(&self.catalog.tree, &self.ledger, self.now)
                    };
                    self.agenda.waitlist.note_nodes_changed(
                        root,
                        new.outgrows(old),
                        stands,
                        self.now,
                    );
                }
                None => self.agenda.wake_root(Some(root)),
            }
            self.risks.assess_by(root, self.now);
        }
    }
}
