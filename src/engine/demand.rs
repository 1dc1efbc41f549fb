//! What is asked for, and what is granted.

use std::collections::BTreeSet;

use super::{Name, NodeName, PodsPerNode, Resources, Seconds, Span, Time};

/// Some identical pods.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodSet {
    pub name: Name,
    /// What one pod needs.
    pub pod: Resources,
    /// How many pods must start together. At least 1.
    pub gang_size: u32,
    pub gangs: u32,
    pub duration: Seconds,
}

impl PodSet {
    /// `gangs` of its gangs, starting at `start`.
    pub(super) fn wave(&self, start: Time, gangs: u32) -> Allocation {
        Allocation {
            request: self.name.clone(),
            origin: start,
            span: Span::new(start, start + self.duration),
            pod: self.pod.clone(),
            count: gangs * self.gang_size,
            nodes: PodsPerNode::default(),
        }
    }
}

/// How the pod sets of a demand relate in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    Together,
    Independent,
    Any,
    Ordered,
    OrderedNoGap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    Earliest,
    Latest,
}

/// What one Reservation, or one occurrence of a series, asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Demand {
    pub pod_sets: Vec<PodSet>,
    pub arrangement: Arrangement,
    pub preference: Preference,
}

impl Demand {
    /// How long it takes with all the room in the world.
    pub fn shortest(&self) -> Seconds {
        let durations = self.pod_sets.iter().map(|pod_set| pod_set.duration);
        match self.arrangement {
            Arrangement::Together | Arrangement::Independent => durations.max().unwrap_or(0),
            Arrangement::Any => durations.min().unwrap_or(0),
            Arrangement::Ordered | Arrangement::OrderedNoGap => durations.sum(),
        }
    }

    /// Whether `window` leaves no choice of times.
    pub fn is_rigid_in(&self, window: Window) -> bool {
        window.pinned
            && self.pod_sets.iter().all(|pod_set| pod_set.gangs == 1)
            && self.arrangement != Arrangement::Ordered
    }

    /// Whether `window` leaves no choice of times, and the demand none of pod sets.
    pub fn has_one_place_in(&self, window: Window) -> bool {
        self.is_rigid_in(window)
            && (self.arrangement != Arrangement::Any || self.pod_sets.len() == 1)
    }

    /// As [`Demand::shortest`], but for the longest of several alternatives.
    pub fn longest(&self) -> Seconds {
        self.pod_sets.iter().map(|pod_set| pod_set.duration).fold(self.shortest(), Seconds::max)
    }
}

/// When a demand may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub from: Time,
    pub until: Time,
    /// It begins exactly at `from`. If that has passed, only the remainder is booked.
    pub pinned: bool,
}

impl Window {
    pub const fn free(from: Time, until: Time) -> Self {
        Self { from, until, pinned: false }
    }

    pub const fn pinned(from: Time, until: Time) -> Self {
        Self { from, until, pinned: true }
    }

    #[must_use]
    pub fn ending_by(self, until: Time) -> Self {
        Self { until: self.until.min(until), ..self }
    }
}

/// Room for `count` pods throughout `span`: a wave, or the part of one on either side of an edit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Allocation {
    pub span: Span,
    pub request: Name,
    /// When its wave began, which its duration counts from. Before `span` if this is a remainder.
    pub origin: Time,
    pub pod: Resources,
    pub count: u32,
    /// Empty unless its pool names nodes.
    pub nodes: PodsPerNode,
}

impl Allocation {
    /// The amount of each resource that it holds.
    pub fn amounts(&self) -> impl Iterator<Item = (&Name, i128)> {
        let count = i128::from(self.count);
        let held = self.pod.iter().filter(|(_, each)| *each > 0);
        held.map(move |(resource, each)| (resource, i128::from(each) * count))
    }

    /// The part of it that lies within `span`.
    pub fn within(&self, span: Span) -> Option<Self> {
        let span = self.span.intersection(span);
        (!span.is_empty()).then(|| Self { span, ..self.clone() })
    }

    #[must_use]
    pub fn shifted(&self, by: Seconds) -> Self {
        Self { span: self.span.shifted(by), origin: self.origin + by, ..self.clone() }
    }

    /// How many of its pods have a node.
    pub fn pods_with_nodes(&self) -> u32 {
        self.nodes.iter().fold(0, |sum, (_, pods)| sum.saturating_add(*pods))
    }

    pub fn pods_on(&self, node: &str) -> u32 {
        self.nodes
            .binary_search_by(|(name, _)| (**name).cmp(node))
            .map_or(0, |index| self.nodes[index].1)
    }

    pub fn has_all_nodes(&self) -> bool {
        self.pods_with_nodes() >= self.count
    }

    /// How many more pods it has on each node than `other` has.
    pub(crate) fn places_beyond(&self, other: &Self) -> PodsPerNode {
        let more = |(node, pods): &(NodeName, u32)| {
            (node.clone(), pods.saturating_sub(other.pods_on(node)))
        };
        self.nodes.iter().map(more).collect()
    }

    #[must_use]
    pub fn with_nodes(&self, assigned: impl IntoIterator<Item = (NodeName, u32)>) -> Self {
        let nodes = assigned.into_iter().collect();
        Self { nodes, request: self.request.clone(), pod: self.pod.clone(), ..*self }
    }

    /// What it costs to keep: 1, and 1 for each node that it names.
    pub fn size(&self) -> usize {
        1 + self.nodes.len()
    }
}

/// From the first start to the last end.
pub fn extent<'a>(allocations: impl IntoIterator<Item = &'a Allocation>) -> Option<Span> {
    allocations.into_iter().map(|allocation| allocation.span).reduce(Span::hull)
}

/// Equal lists are then kept, charged and checked once.
pub fn share_node_lists(waves: &mut [Allocation]) {
    let (mut lists, mut last) = (BTreeSet::<PodsPerNode>::new(), PodsPerNode::default());
    for wave in waves.iter_mut().filter(|wave| !wave.nodes.is_empty()) {
        if wave.nodes != last {
            lists.insert(wave.nodes.clone());
            last = lists.get(&wave.nodes).unwrap_or(&wave.nodes).clone();
        }
        wave.nodes = last.clone();
    }
}
