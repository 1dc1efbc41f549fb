//! The queue tree: who is whose child, and what each has over time.
//!
//! It is computed afresh from all queues whenever one changes. A queue that is broken takes its own
//! subtree out and leaves the rest standing.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    ALWAYS, Account, Allotment, Capacity, CapacityVector, Name, QueueName, Resources, Seconds,
    Sharing, Span, Steps, Time, split, split::limit,
};

/// A root is at depth 1.
pub const MAX_DEPTH: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BookUpTo {
    #[default]
    Guaranteed,
    Maximum,
}

/// What a queue's spec says of its capacity.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CapacitySpec {
    pub capacity: CapacityVector,
    pub maximum: CapacityVector,
    /// Laid over `capacity` for a time. They do not overlap.
    pub windows: Vec<(Span, CapacityVector)>,
    pub book_up_to: Option<BookUpTo>,
    pub sharing: Option<Sharing>,
}

impl CapacitySpec {
    fn capacity_at(&self, time: Time) -> CapacityVector {
        let window = self.windows.iter().find(|(span, _)| span.contains(time));
        window.map_or_else(|| self.capacity.clone(), |(_, capacity)| capacity.over(&self.capacity))
    }

    fn change_times(&self) -> impl Iterator<Item = Time> {
        self.windows.iter().flat_map(|(span, _)| [span.start, span.end])
    }
}

/// One queue, as the tree is given it.
#[derive(Clone, Debug, Default)]
pub struct QueueInput<'a> {
    pub parent: Option<QueueName>,
    /// `None` if its spec is invalid.
    pub shares: Option<&'a CapacitySpec>,
    /// For a root that follows nodes, what those hold.
    pub pool: Option<Resources>,
}

/// Why a queue is not in the tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueueError {
    /// This ancestor does not exist.
    ParentNotFound(QueueName),
    Cycle,
    TooDeep,
    /// The spec of this queue, itself or an ancestor, is invalid.
    Invalid(QueueName),
}

/// One queue in the tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueCapacity {
    pub name: QueueName,
    pub allotment: Steps<Allotment>,
    pub book_up_to: BookUpTo,
    pub sharing: Option<Sharing>,
    pub is_leaf: bool,
    /// The resources, outside any window, of which it gets less than it asked for.
    pub scaled_down: BTreeSet<Name>,
    /// The resources, outside any window, of which its children ask for more than it has.
    pub overasked: BTreeSet<Name>,
}

impl QueueCapacity {
    /// The part of `allotment` that bookings may fill.
    pub const fn bookable<'a>(&self, allotment: &'a Allotment) -> &'a Resources {
        match self.book_up_to {
            BookUpTo::Guaranteed => &allotment.guaranteed,
            BookUpTo::Maximum => &allotment.maximum,
        }
    }
}

/// A queue and its ancestors: everything that a booking in it must fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueuePath {
    pub queue: Arc<QueueCapacity>,
    /// The parent first.
    ancestors: Vec<Arc<QueueCapacity>>,
}

impl QueuePath {
    /// From the queue up to its root.
    pub fn queues(&self) -> impl DoubleEndedIterator<Item = &QueueCapacity> + Clone {
        std::iter::once(&self.queue).chain(&self.ancestors).map(|queue| &**queue)
    }

    pub fn root(&self) -> &QueueCapacity {
        self.ancestors.last().unwrap_or(&self.queue)
    }

    /// The names from the root down to the queue.
    pub fn names(&self) -> Vec<QueueName> {
        self.queues().rev().map(|queue| queue.name.clone()).collect()
    }

    /// The accounts that a booking by `namespace` is charged to.
    pub fn accounts(&self, namespace: &Name) -> Vec<Account> {
        let queues = self.queues().map(|queue| Account::Queue(queue.name.clone()));
        let tenants = self.queues().filter(|queue| queue.sharing.is_some()).map(|queue| {
            Account::Tenant { queue: queue.name.clone(), namespace: namespace.clone() }
        });
        queues.chain(tenants).collect()
    }

    /// For how long after its end a booking here still counts against a limit.
    pub fn history(&self) -> Seconds {
        self.queues().filter_map(|queue| queue.sharing).map(Sharing::history).max().unwrap_or(0)
    }

    /// The same path with no limits on sharing.
    #[must_use]
    pub fn unshared(&self) -> Self {
        let strip = |queue: &Arc<QueueCapacity>| match queue.sharing {
            Some(_) => Arc::new(QueueCapacity { sharing: None, ..QueueCapacity::clone(queue) }),
            None => queue.clone(),
        };
        Self { queue: strip(&self.queue), ancestors: self.ancestors.iter().map(strip).collect() }
    }
}

/// Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueTree(Arc<Paths>);

type Paths = BTreeMap<QueueName, Result<Arc<QueuePath>, QueueError>>;

type QueueInputs<'a> = BTreeMap<QueueName, QueueInput<'a>>;

impl QueueTree {
    pub fn build(inputs: &QueueInputs<'_>) -> Self {
        let mut builder = Builder::default();
        for (name, input) in inputs {
            if let Some(parent) = &input.parent {
                builder.parents.insert(parent);
            }
            if let Some(error) = find_error(name, inputs) {
                builder.paths.insert(name.clone(), Err(error));
            } else if let (Some(parent), Some(shares)) = (&input.parent, input.shares) {
                builder.children.entry(parent).or_default().push((name, shares));
            }
        }
        for (name, input) in inputs {
            if let (None, Some(shares)) = (&input.parent, input.shares) {
                let (allotment, scaled_down) = root_allotment(shares, input.pool.as_ref());
                builder.add_subtree(name, shares, allotment, scaled_down, Vec::new());
            }
        }
        Self(builder.paths.into())
    }

    /// `None` if there is no such queue.
    pub fn get(&self, queue: &str) -> Option<Result<&Arc<QueuePath>, &QueueError>> {
        self.0.get(queue).map(Result::as_ref)
    }

    pub fn path(&self, queue: &str) -> Option<&Arc<QueuePath>> {
        self.get(queue)?.ok()
    }

    /// The paths of all valid queues, by name.
    pub fn paths(&self) -> impl Iterator<Item = &Arc<QueuePath>> {
        self.0.values().flatten()
    }
}

/// A missing ancestor outranks an invalid one: only the former takes bookings away.
fn find_error(queue: &QueueName, inputs: &QueueInputs<'_>) -> Option<QueueError> {
    let mut seen = BTreeSet::new();
    let mut invalid = None;
    let mut next = Some(queue);
    while let Some(name) = next {
        let Some(input) = inputs.get(name) else {
            return Some(QueueError::ParentNotFound(name.clone()));
        };
        if !seen.insert(name) {
            return Some(QueueError::Cycle);
        }
        if input.shares.is_none() {
            invalid.get_or_insert(name);
        }
        next = input.parent.as_ref();
    }
    match invalid {
        Some(name) => Some(QueueError::Invalid(name.clone())),
        None if seen.len() > MAX_DEPTH => Some(QueueError::TooDeep),
        None => None,
    }
}

#[derive(Default)]
struct Builder<'a> {
    parents: BTreeSet<&'a QueueName>,
    /// The valid children of each queue, in order of name.
    children: BTreeMap<&'a QueueName, Vec<(&'a QueueName, &'a CapacitySpec)>>,
    paths: Paths,
}

impl Builder<'_> {
    fn add_subtree(
        &mut self,
        name: &QueueName,
        shares: &CapacitySpec,
        allotment: Steps<Allotment>,
        scaled_down: BTreeSet<Name>,
        ancestors: Vec<Arc<QueueCapacity>>,
    ) {
        let children = self.children.remove(name).unwrap_or_default();
        let split_at = |time: Time| {
            let capacities: Vec<_> = children.iter().map(|(_, s)| s.capacity_at(time)).collect();
            let maxima = children.iter().map(|(_, shares)| &shares.maximum);
            split(allotment.at(time), &capacities.iter().zip(maxima).collect::<Vec<_>>())
        };
        let usual = split_at(ALWAYS.start);
        let mut allotments: Vec<_> = usual.children.into_iter().map(Steps::constant).collect();
        let windows = children.iter().flat_map(|(_, shares)| shares.change_times());
        for time in windows.chain(allotment.change_times()).collect::<BTreeSet<_>>() {
            for (steps, part) in allotments.iter_mut().zip(split_at(time).children) {
                steps.change(time, part);
            }
        }
        let mut shortfalls = vec![BTreeSet::new(); children.len()];
        for (child, resource) in &usual.scaled_down {
            shortfalls[*child].insert(resource.clone());
        }

        let inherited = ancestors.first().map(|parent| parent.book_up_to);
        let queue = Arc::new(QueueCapacity {
            name: name.clone(),
            allotment,
            book_up_to: shares.book_up_to.or(inherited).unwrap_or_default(),
            sharing: shares.sharing,
            is_leaf: !self.parents.contains(name),
            scaled_down,
            overasked: usual.scaled_down.into_iter().map(|(_, resource)| resource).collect(),
        });
        let path_to_root: Vec<_> = std::iter::once(&queue).chain(&ancestors).cloned().collect();
        self.paths.insert(name.clone(), Ok(Arc::new(QueuePath { queue, ancestors })));
        for (((name, shares), allotment), short) in children.iter().zip(allotments).zip(shortfalls)
        {
            self.add_subtree(name, shares, allotment, short, path_to_root.clone());
        }
    }
}

/// A root takes its share of its nodes, or else of what it declares.
fn root_allotment(
    shares: &CapacitySpec,
    nodes: Option<&Resources>,
) -> (Steps<Allotment>, BTreeSet<Name>) {
    let absolutes = |vector: &CapacityVector| -> Resources {
        let absolute = |(name, capacity): (&Name, &Capacity)| match capacity {
            Capacity::Absolute(amount) => Some((name.clone(), *amount)),
            _ => None,
        };
        vector.named.iter().filter_map(absolute).collect()
    };
    let declared = absolutes(&shares.capacity);
    let at = |time: Time| {
        let capacity = shares.capacity_at(time);
        // With no nodes to bound it, a window may declare more than usual.
        let extra = absolutes(&capacity).less(&declared);
        let pool = nodes.cloned().unwrap_or_else(|| [&declared, &extra].into_iter().sum());
        let (mut guaranteed, mut maximum) = (Vec::new(), Vec::new());
        for (resource, whole) in pool.iter() {
            let own = limit(capacity.get(resource), whole);
            let mut ceiling =
                shares.maximum.get(resource).map_or(own, |max| limit(Some(max), whole));
            // What a window takes from a root is gone, not merely unguaranteed.
            if own < limit(shares.capacity.get(resource), whole) {
                ceiling = ceiling.min(own);
            }
            guaranteed.push((resource.clone(), own.min(ceiling)));
            maximum.push((resource.clone(), ceiling));
        }
        Allotment {
            guaranteed: guaranteed.into_iter().collect(),
            maximum: maximum.into_iter().collect(),
        }
    };
    let mut steps = Steps::constant(at(ALWAYS.start));
    for time in shares.change_times().collect::<BTreeSet<_>>() {
        steps.change(time, at(time));
    }
    let missing =
        declared.iter().filter(|(name, amount)| nodes.is_some_and(|n| n.get(name) < *amount));
    (steps, missing.map(|(name, _)| name.clone()).collect())
}
