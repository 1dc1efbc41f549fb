//! All Queues, the tree that they form, and what a queue inherits along it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    diff::{Capacity, TreeDiff},
    named_nodes::RegisterNode,
    nodes::{NodeRoot, Nodes},
    pool::Pool,
    queue::QueueState,
};
use crate::{
    api::{
        IdleRule, ParsedQueue, Queue, QueueStatus, Stored, limits::DEFAULT_LEAD,
        reason::QueueReason,
    },
    engine::{
        Account, MAX_DEPTH, Name, NodeName, QueueError, QueueInput, QueueName, QueuePath,
        QueueTree, Resources, Seconds, Steps, Time,
    },
    model::{Namespaces, Uid, access::AccessRules},
    planner::{
        messages::{ObjectVersion, Outcome},
        state::{Booking, ChargedBooking, PackedSpec},
    },
};

#[derive(Default)]
pub struct Queues {
    by_name: BTreeMap<QueueName, QueueState>,
    capacity: Capacity,
    access: AccessRules,
    default_durations: Arc<BTreeMap<QueueName, Seconds>>,
    /// Of every root in the tree, as they were when it was built.
    root_settings: BTreeMap<QueueName, RootSettings>,
    /// Those that came, went or were edited since the tree was built.
    edited: BTreeSet<QueueName>,
    /// `None` if the next change of nodes is to count at once.
    built_at: Option<Time>,
    tree_revision: u64,
}

struct RootSettings {
    horizon: Seconds,
    lead_time: Seconds,
    max_waves: usize,
}

impl Queues {
    pub fn get(&self, name: &str) -> Option<&QueueState> {
        self.by_name.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&QueueName, &QueueState)> {
        self.by_name.iter()
    }

    pub const fn tree(&self) -> &QueueTree {
        &self.capacity.tree
    }

    /// The path of `queue` as it would be with no node away or in maintenance, if any is.
    pub fn path_with_all_nodes(&self, queue: &QueueName) -> Option<&Arc<QueuePath>> {
        self.capacity.with_all_nodes.as_ref()?.path(queue)
    }

    /// Whether any root counts the devices of ResourceSlices.
    pub fn counts_devices(&self) -> bool {
        self.by_name.values().any(|queue| !queue.pool.devices.is_empty())
    }

    /// Whether any has a budget, or a limit on a namespace's average.
    pub fn reads_past(&self) -> bool {
        let mut all =
            self.by_name.values().filter_map(|queue| Some(&queue.spec.as_ref().ok()?.shares));
        all.any(|it| {
            it.budget.is_some() || it.sharing.is_some_and(|sharing| sharing.average.is_some())
        })
    }

    /// How often the tree has been built.
    pub const fn tree_revision(&self) -> u64 {
        self.tree_revision
    }

    pub const fn access(&self) -> &AccessRules {
        &self.access
    }

    pub fn pool(&self, root: &QueueName) -> Option<&Pool> {
        self.capacity.pools.get(root)
    }

    /// The root whose pool has `node`, if it is ready.
    pub fn root_with(&self, node: &NodeName) -> Option<&QueueName> {
        let (root, _) =
            self.capacity.pools.iter().find(|(_, pool)| pool.nodes().contains_key(node))?;
        self.root_of(root)
    }

    /// `None` unless `queue` is ready.
    pub fn root_of(&self, queue: &QueueName) -> Option<&QueueName> {
        Some(&self.tree().path(queue)?.root().name)
    }

    /// Whether `queue`, or an ancestor, has been deleted. One that is merely invalid has not.
    pub fn is_deleted(&self, queue: &QueueName) -> bool {
        !matches!(self.tree().get(queue), Some(Ok(_) | Err(QueueError::Invalid(_))))
    }

    /// The reason and the message of a queue that is not `Ready`.
    pub fn why_not_ready(&self, queue: &QueueName, error: &QueueError) -> (QueueReason, String) {
        match error {
            QueueError::ParentNotFound(name) => {
                (QueueReason::ParentNotFound, format!("there is no queue named {name:?} above it"))
            }
            QueueError::Cycle => {
                (QueueReason::Cycle, "its parents lead round in a circle, and to no root".into())
            }
            QueueError::TooDeep => (
                QueueReason::TooDeep,
                format!("it is past the limit of {MAX_DEPTH} levels in a tree"),
            ),
            QueueError::Invalid(name) => match self.get(name).map(|state| &state.spec) {
                Some(Err(invalid)) if name == queue => {
                    (invalid.reason, invalid.problem.to_string())
                }
                Some(Err(above)) => {
                    (above.reason, format!("in queue {name} above it, {}", above.problem))
                }
                // It has been mended or deleted, and the tree is about to be built again.
                _ => (QueueReason::InvalidSpec, format!("queue {name} was invalid")),
            },
        }
    }

    pub fn horizon(&self, path: &QueuePath) -> Seconds {
        self.root_settings[&path.root().name].horizon
    }

    /// The default, if `root` is a root no longer.
    pub fn lead_time(&self, root: &QueueName) -> Seconds {
        self.root_settings.get(root).map_or(DEFAULT_LEAD, |settings| settings.lead_time)
    }

    /// Its `maxWavesPerNamespace`. `root` must be in the tree.
    pub fn max_waves(&self, root: &QueueName) -> usize {
        self.root_settings[root].max_waves
    }

    /// Whether the nodes of `spec` must agree on some label.
    pub fn is_colocated(&self, spec: &PackedSpec) -> bool {
        self.pool_of(spec).is_some_and(|pool| !pool.colocation(spec).is_empty())
    }

    /// What `spec` asks for, up to the nearest `maxPriority`.
    pub fn priority(&self, spec: &PackedSpec) -> i32 {
        let path = self.tree().path(&spec.queue_name);
        let most = path.and_then(|path| self.specs(path).find_map(|queue| queue.max_priority));
        spec.priority.unwrap_or(0).min(most.unwrap_or(0))
    }

    /// The nearest `maxDuration`.
    pub fn max_duration(&self, path: &QueuePath) -> Option<Seconds> {
        self.specs(path).find_map(|queue| queue.max_duration)
    }

    /// The nearest `idle`.
    pub fn idle_rule(&self, path: &QueuePath) -> IdleRule {
        self.specs(path).find_map(|queue| queue.idle).unwrap_or_default()
    }

    /// For each queue that has or inherits one.
    pub const fn default_durations(&self) -> &Arc<BTreeMap<QueueName, Seconds>> {
        &self.default_durations
    }

    /// That of the root that `spec` is under.
    pub fn pool_of(&self, spec: &PackedSpec) -> Option<&Pool> {
        self.pool(self.root_of(&spec.queue_name)?)
    }

    /// The queues that `booking` is under, from the root down. If its queue is not in the tree, those
    /// that it was last under.
    pub fn queues_of(&self, booking: &Booking) -> Vec<QueueName> {
        let path = self.tree().path(&booking.spec.queue_name);
        path.map_or_else(|| booking.queues.clone(), |path| path.names())
    }

    /// `booking`, with the accounts of its queue's path or, failing that, of the one that it had.
    pub fn charged(&self, booking: Arc<Booking>, namespace: &Name) -> ChargedBooking {
        let leaf = &booking.spec.queue_name;
        if let Some(path) = self.tree().path(leaf) {
            return ChargedBooking { accounts: path.accounts(namespace).into(), booking };
        }
        let ancestors = booking.queues.iter().rev().filter(|name| *name != leaf);
        let queues = || std::iter::once(leaf).chain(ancestors.clone()).cloned();
        let in_tree = queues().filter_map(|name| self.tree().path(&name));
        let limits = in_tree.flat_map(|path| path.queue.accounts_of_limits(namespace));
        let accounts = queues().map(Account::Queue).chain(limits).collect();
        ChargedBooking { accounts, booking }
    }

    /// The spec of each queue on `path`, from the queue up.
    fn specs<'a>(&'a self, path: &'a QueuePath) -> impl Iterator<Item = &'a ParsedQueue> {
        path.queues().filter_map(|queue| self.get(&queue.name)?.spec.as_ref().ok())
    }

    /// Takes in a version that a list or a watch has shown. Gives its name, unless it is no news.
    pub fn observe(&mut self, stored: Stored<Queue>) -> Option<QueueName> {
        let queue = QueueState::from(stored);
        let name = QueueName::from(&*queue.id.name);
        let known = self.by_name.get(&name).filter(|known| known.id.uid == queue.id.uid);
        if known.is_some_and(|known| known.version >= queue.version) {
            return None;
        }
        if known.is_none_or(|known| known.generation != queue.generation) {
            self.edited.insert(name.clone());
        }
        self.by_name.insert(name.clone(), queue);
        Some(name)
    }

    pub fn retain(&mut self, keep: impl Fn(&Uid) -> bool) {
        let deleted = self.by_name.extract_if(.., |_, queue| !keep(&queue.id.uid));
        self.edited.extend(deleted.map(|(name, _)| name));
    }

    pub fn propose_status(&mut self, name: &QueueName, status: QueueStatus) {
        if let Some(queue) = self.by_name.get_mut(name) {
            queue.pending = Some(status);
        }
    }

    pub fn is_write_pending(&self, target: &ObjectVersion) -> bool {
        self.get(&target.name).is_some_and(|queue| {
            queue.id.uid == target.uid && queue.version == target.version && queue.pending.is_some()
        })
    }

    /// Takes in the API server's reply to the write that is pending for `name`.
    pub fn written(&mut self, name: &QueueName, outcome: Outcome) {
        let Some(queue) = self.by_name.get_mut(name) else { return };
        if let (Some(status), Outcome::Stored { version }) = (queue.pending.take(), outcome) {
            queue.version = version;
            queue.status = status;
        }
    }

    /// Edits count at once. Nodes, which may change in their thousands, count once a second.
    pub fn rebuild_at(&self, nodes: &Nodes) -> Option<Time> {
        if !self.edited.is_empty() {
            return Some(0);
        }
        Some(nodes.changes_at()?.max(self.built_at.map_or(0, |time| time + 1)))
    }

    /// Lets the next change of nodes count at once.
    pub const fn reset_rebuild_interval(&mut self) {
        self.built_at = None;
    }

    pub fn rebuild(
        &mut self,
        nodes: &mut Nodes,
        namespaces: &Namespaces,
        register: RegisterNode<'_>,
        now: Time,
    ) -> TreeDiff {
        let pools = nodes.make_pools(&self.node_roots(), namespaces, register, now);
        let lacks_nodes = pools.values().any(|pool| pool.absent().next().is_some());
        let new = Capacity {
            with_all_nodes: lacks_nodes.then(|| {
                let old = self.capacity.with_all_nodes.as_ref().unwrap_or(self.tree());
                self.update_tree(old, &pools, |pool| Steps::constant(pool.whole()))
            }),
            tree: self.update_tree(self.tree(), &pools, Pool::total),
            pools,
        };
        let diff = TreeDiff::between(&self.capacity, &new, self.by_name.keys(), &self.edited);
        let valid = self.iter().filter_map(|(name, queue)| Some((name, queue.spec.as_ref().ok()?)));
        let valid: Vec<_> = valid.collect();
        let roots = valid.iter().filter(|(name, _)| self.by_name[*name].parent.is_none());
        let settings = roots.map(|(name, spec)| {
            (
                QueueName::clone(name),
                RootSettings {
                    horizon: spec.horizon,
                    lead_time: self.by_name[*name].pool.lead_time(),
                    max_waves: spec.max_waves,
                },
            )
        });
        (self.root_settings, self.access) = (settings.collect(), AccessRules::new(valid));
        self.capacity = new;
        let defaults = self.tree().paths().filter_map(|path| {
            let nearest = self.specs(path).find_map(|queue| queue.default_duration)?;
            Some((path.queue.name.clone(), nearest))
        });
        self.default_durations = Arc::new(defaults.collect());
        self.edited.clear();
        self.built_at = Some(now);
        self.tree_revision += 1;
        diff
    }

    fn update_tree(
        &self,
        old: &QueueTree,
        pools: &BTreeMap<QueueName, Pool>,
        size: fn(&Pool) -> Steps<Resources>,
    ) -> QueueTree {
        let inputs = self.by_name.iter().map(|(name, queue)| {
            let input = QueueInput {
                parent: queue.parent.clone(),
                shares: queue.spec.as_ref().ok().map(|spec| &spec.shares),
                pool: pools.get(name).map(size),
                counts_pod_slots: pools.get(name).is_some_and(Pool::counts_pod_slots),
            };
            (name.clone(), input)
        });
        old.updated(&inputs.collect(), &self.edited)
    }

    /// The oldest first: a node that two select belongs to the older.
    fn node_roots(&self) -> Vec<NodeRoot<'_>> {
        let mut roots: Vec<_> = self.iter().filter(|(_, queue)| queue.parent.is_none()).collect();
        roots.sort_by_key(|(_, queue)| &queue.id);
        let roots = roots.into_iter().filter_map(|(name, queue)| {
            let names_nodes = queue.spec.is_ok() && queue.pool.names_nodes;
            Some(NodeRoot {
                name,
                selector: queue.node_selector.as_ref()?,
                spec: &queue.pool,
                names_nodes,
            })
        });
        roots.collect()
    }
}
