//! Who could be evicted for a booking at one instant, and at what cost.

use std::{cell::LazyCell, cmp::Reverse, collections::BTreeMap};

use typed_index_collections::{TiVec, ti_vec};

use super::borrowed::borrowed;
use crate::{
    dispatch::{
        amounts::Amounts,
        context::Context,
        forecast::Terminations,
        ids::{NodeIx, PodIx, QueueIx},
        snapshot::{RootSnapshot, Standing, Termination},
    },
    engine::Time,
};

/// What evicting a pod costs. One is taken only if all cheaper ones together would not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EvictionCost {
    /// Its workload no longer wants it.
    Leaving,
    NotStarted,
    /// It was let in when it was too late for a borrower to make way in its stead.
    CameLate,
    AboveGuarantee,
    WithinGuarantee,
    /// It was let in on a stated run time.
    Backfilled,
    /// Its workload has run past the end of its booking.
    Overrunning,
    /// It is still inside its own booking.
    Covered,
    /// The API server has refused to evict it.
    Refused,
}

/// One pod, or pods that can only go together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    /// The first that is present.
    pub pod: PodIx,
    /// Of the costliest.
    pub cost: EvictionCost,
    /// Its place in [`Candidates::groups`].
    group: Option<usize>,
}

/// The borrowers of one gang, or of one workload.
struct Group {
    pods: Vec<PodIx>,
    total: Amounts,
    /// Of the root's sums.
    frees: Amounts,
    frees_on: BTreeMap<NodeIx, Amounts>,
    /// When it was resumed, if it is a workload.
    since: Option<Time>,
    /// The size of `total`. For a workload, no less than that of any of its cost that began later.
    weight: i128,
}

/// Each list has the cheapest first, then the newest.
pub(super) struct Candidates<'a> {
    cx: Context<'a>,
    time: Time,
    groups: Vec<Group>,
    all: Vec<Candidate>,
    by_node: TiVec<NodeIx, Vec<Candidate>>,
}

impl<'a> Candidates<'a> {
    pub fn at(cx: Context<'a>, terminations: &Terminations, time: Time) -> Self {
        let root = cx.root;
        let is_present = |pod: &PodIx| terminations.is_present_at(root, *pod, time);
        let may_go = |pod: &PodIx| {
            !root.pods[*pod].is_gated()
                && terminations[*pod] == Termination::Running
                && !cx.is_protected_at(*pod, time)
        };
        let present: Vec<_> = root.pods.keys().filter(is_present).collect();
        let above_guarantee = above_guarantee(root, &present, time);
        let borrowed = LazyCell::new(|| borrowed(cx, present.iter().copied().filter(may_go), time));
        let cost_of = |index: &PodIx| {
            let (pod, cost) = (&root.pods[*index], eviction_cost(cx, *index, &above_guarantee));
            let must_go_itself = cost == EvictionCost::Covered
                && pod.workload.is_none()
                && pod.came_late_for(time, root.spec.lead_time)
                && (*borrowed)
                    .get(&root.named_node_of(pod))
                    .is_some_and(|it| it.is_too_slow_for(pod));
            if must_go_itself { EvictionCost::CameLate } else { cost }
        };

        let (mut all, mut groups) = (Vec::new(), Vec::new());
        let mut is_grouped: TiVec<PodIx, _> = ti_vec![false; root.pods.len()];
        let gangs = root.gangs.iter().map(|gang| (&gang.pods, None));
        let workloads = root.workloads.iter().map(|one| (&one.pods, one.tracked.running_since()));
        for (pods, since) in gangs.chain(workloads) {
            let pods = pods.iter().copied().filter(|pod| may_go(pod) && root.pods[*pod].is_live());
            let pods: Vec<_> = pods.collect();
            let (Some(pod), Some(cost)) =
                (pods.iter().copied().find(is_present), pods.iter().map(cost_of).max())
            else {
                continue;
            };
            for &member in &pods {
                is_grouped[member] = true;
            }
            all.push(Candidate { pod, cost, group: Some(groups.len()) });
            groups.push(Group::new(cx, terminations, time, pods, since));
        }
        for pod in present.iter().copied().filter(|pod| may_go(pod) && !is_grouped[*pod]) {
            all.push(Candidate { pod, cost: cost_of(&pod), group: None });
        }
        all.sort_by_key(|one| {
            let since = one.group.and_then(|group| groups[group].since);
            (one.cost, Reverse((since.unwrap_or(root.pods[one.pod].info.created), one.pod)))
        });
        weigh_workloads_by_age(&all, &mut groups);

        let mut by_node: TiVec<NodeIx, _> = ti_vec![Vec::new(); root.nodes.len()];
        for &candidate in &all {
            if let Some(group) = candidate.group {
                for &node in groups[group].frees_on.keys() {
                    by_node[node].push(candidate);
                }
            } else if let Some(node) = cx.node_of(candidate.pod) {
                by_node[node].push(candidate);
            }
        }
        Self { cx, time, groups, all, by_node }
    }

    /// Those on `node`, or else all.
    pub fn on(&self, node: Option<NodeIx>) -> &[Candidate] {
        node.map_or(&self.all, |node| &self.by_node[node])
    }

    pub fn pods(&self, candidate: &Candidate) -> Vec<PodIx> {
        self.group(candidate).map_or_else(|| vec![candidate.pod], |group| group.pods.clone())
    }

    pub fn pod_count(&self, candidate: &Candidate) -> usize {
        self.group(candidate).map_or(1, |group| group.pods.len())
    }

    /// What its going gives back on `node`, which must be one of its own, or else of the root's sums.
    pub fn frees(&self, candidate: &Candidate, node: Option<NodeIx>) -> &Amounts {
        match (self.group(candidate), node) {
            (Some(group), Some(node)) => &group.frees_on[&node],
            (Some(group), None) => &group.frees,
            (None, Some(_)) => &self.cx.root.pods[candidate.pod].cost,
            (None, None) => self.cx.unbooked_cost(candidate.pod, self.time),
        }
    }

    /// What all its pods take, wherever they are.
    pub fn total(&self, candidate: &Candidate) -> &Amounts {
        self.group(candidate).map_or(&self.cx.root.pods[candidate.pod].cost, |group| &group.total)
    }

    /// One figure for the work that is lost with it.
    pub fn weight(&self, candidate: &Candidate) -> i128 {
        let of_pod = || self.cx.root.size(self.total(candidate));
        self.group(candidate).map_or_else(of_pod, |group| group.weight)
    }

    /// When it was resumed, if it is a workload.
    pub fn since(&self, candidate: &Candidate) -> Option<Time> {
        self.group(candidate)?.since
    }

    fn group(&self, candidate: &Candidate) -> Option<&Group> {
        candidate.group.map(|group| &self.groups[group])
    }
}

impl Group {
    fn new(
        cx: Context<'_>,
        terminations: &Terminations,
        time: Time,
        pods: Vec<PodIx>,
        since: Option<Time>,
    ) -> Self {
        let root = cx.root;
        let (mut total, mut frees) = (root.resources.zero(), root.resources.zero());
        let mut frees_on = BTreeMap::new();
        for &pod in &pods {
            let cost = &root.pods[pod].cost;
            total += cost;
            if terminations.is_present_at(root, pod, time) {
                frees += cx.unbooked_cost(pod, time);
                if let Some(node) = cx.node_of(pod) {
                    *frees_on.entry(node).or_insert_with(|| root.resources.zero()) += cost;
                }
            }
        }
        Self { weight: root.size(&total), pods, total, frees, frees_on, since }
    }
}

/// So that, of two workloads that would each do, the one that began later is stopped.
fn weigh_workloads_by_age(newest_first: &[Candidate], groups: &mut [Group]) {
    for equals in newest_first.chunk_by(|a, b| a.cost == b.cost) {
        let mut heaviest = 0;
        for group in equals.iter().filter_map(|candidate| candidate.group) {
            if groups[group].since.is_some() {
                heaviest = groups[group].weight.max(heaviest);
                groups[group].weight = heaviest;
            }
        }
    }
}

/// For each queue, whether its own of `pods` take more than it is guaranteed.
fn above_guarantee(root: &RootSnapshot<'_>, pods: &[PodIx], time: Time) -> TiVec<QueueIx, bool> {
    let mut spare: TiVec<QueueIx, _> =
        root.queues.keys().map(|queue| root.guaranteed(queue, time)).collect();
    for &pod in pods {
        spare[root.pods[pod].queue] -= &root.pods[pod].cost;
    }
    spare.iter().map(|spare| spare.shares(&root.capacity).any(|share| share < 0)).collect()
}

fn eviction_cost(
    cx: Context<'_>,
    index: PodIx,
    above_guarantee: &TiVec<QueueIx, bool>,
) -> EvictionCost {
    let (pod, now) = (&cx.root.pods[index], cx.root.now);
    let standing = cx.root.running_workload_of(index).map(|workload| workload.standing);
    if pod.history.recent_refusal(now).is_some() {
        EvictionCost::Refused
    } else if pod.leaving_since.is_some() {
        EvictionCost::Leaving
    } else if cx.is_covered_at(index, now) || standing == Some(Standing::InBooking) {
        EvictionCost::Covered
    } else if standing == Some(Standing::Overrunning) {
        EvictionCost::Overrunning
    } else if !pod.is_bound() {
        EvictionCost::NotStarted
    } else if pod.ends_by.is_some() {
        EvictionCost::Backfilled
    } else if above_guarantee[pod.queue] {
        EvictionCost::AboveGuarantee
    } else {
        EvictionCost::WithinGuarantee
    }
}
