//! Choosing as few and as harmless pods as will free a given amount.

use std::cmp::Reverse;

use typed_index_collections::{TiVec, ti_vec};

use crate::{
    dispatch::{
        amounts::Amounts,
        context::Context,
        forecast::Terminations,
        ids::{NodeIx, PodIx, QueueIx},
        snapshot::{RootSnapshot, Termination},
    },
    engine::Time,
};

/// What evicting a pod costs. One is taken only if all cheaper ones together would not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EvictionCost {
    NotStarted,
    AboveGuarantee,
    WithinGuarantee,
    /// It was let in on a stated run time.
    Backfilled,
    /// It is still inside its own booking.
    Covered,
    /// The API server has refused to evict it.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub pod: PodIx,
    pub cost: EvictionCost,
}

/// The pods that could be evicted for a booking at one instant: the cheapest first, then the newest.
pub(super) struct Candidates {
    pub all: Vec<Candidate>,
    pub by_node: TiVec<NodeIx, Vec<Candidate>>,
}

pub(super) struct Choice {
    pub victims: Vec<Candidate>,
    /// What is still lacking once they have gone.
    pub lacking: Amounts,
}

impl Candidates {
    pub fn at(cx: Context<'_>, terminations: &Terminations, time: Time) -> Self {
        let root = cx.root;
        let present: Vec<_> =
            root.pods.keys().filter(|pod| terminations.is_present_at(root, *pod, time)).collect();
        let above_guarantee = above_guarantee(root, &present, time);
        let mut all = Vec::new();
        for pod in present {
            if terminations[pod] == Termination::Running && !cx.is_covered_at(pod, time) {
                all.push(Candidate { pod, cost: eviction_cost(cx, pod, &above_guarantee) });
            }
        }
        all.sort_by_key(|one| (one.cost, Reverse((root.pods[one.pod].info.created, one.pod))));
        let mut by_node: TiVec<NodeIx, _> = ti_vec![Vec::new(); root.nodes.len()];
        for &candidate in &all {
            if let Some(node) = cx.node_of(candidate.pod) {
                by_node[node].push(candidate);
            }
        }
        Self { all, by_node }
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
    if pod.history.recent_refusal(now).is_some() {
        EvictionCost::Refused
    } else if cx.is_covered_at(index, now) {
        EvictionCost::Covered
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

/// Chooses among the `candidates` that are not victims already.
pub(super) fn choose_victims(
    root: &RootSnapshot<'_>,
    terminations: &Terminations,
    candidates: &[Candidate],
    deficit: &Amounts,
) -> Choice {
    let frees = |candidate: &Candidate| &root.pods[candidate.pod].cost;
    let (mut chosen, mut lacking) = (Vec::new(), deficit.clone());
    for equals in candidates.chunk_by(|a, b| a.cost == b.cost) {
        if !lacking.any() {
            break;
        }
        let useful = equals.iter().copied().filter(|candidate| {
            terminations[candidate.pod] == Termination::Running
                && frees(candidate).overlaps(&lacking)
        });
        for victim in choose_among_equals(root, useful.collect(), &lacking) {
            lacking -= frees(&victim);
            chosen.push(victim);
        }
    }
    // A later, larger victim may have made earlier ones needless.
    chosen.sort_by_cached_key(|victim| Reverse((victim.cost, frees(victim).size(deficit))));
    let mut victims = Vec::new();
    for victim in chosen {
        let mut if_spared = lacking.clone();
        if_spared += frees(&victim);
        if if_spared.only(frees(&victim)).overlaps(deficit) {
            victims.push(victim);
        } else {
            lacking = if_spared;
        }
    }
    Choice { victims, lacking: lacking.at_least_zero() }
}

/// The largest that waste nothing, then the smallest that finishes the job; or one pod alone, if
/// that is no more.
fn choose_among_equals(
    root: &RootSnapshot<'_>,
    mut candidates: Vec<Candidate>,
    deficit: &Amounts,
) -> Vec<Candidate> {
    let frees = |candidate: &Candidate| &root.pods[candidate.pod].cost;
    let size = |candidate: &Candidate| frees(candidate).size(deficit);
    let smallest_that_frees = |among: &[Candidate], lacking: &Amounts| {
        among.iter().copied().filter(|candidate| lacking.fits(frees(candidate))).min_by_key(size)
    };
    let alone = smallest_that_frees(&candidates, deficit);

    candidates.sort_by_cached_key(|candidate| Reverse(size(candidate)));
    let (mut chosen, mut rest, mut lacking) = (Vec::new(), Vec::new(), deficit.clone());
    for candidate in candidates {
        if frees(&candidate).only(deficit).fits(&lacking) {
            lacking -= frees(&candidate);
            chosen.push(candidate);
        } else {
            rest.push(candidate);
        }
    }
    if let Some(last) = smallest_that_frees(&rest, &lacking) {
        rest = vec![last];
    }
    for candidate in rest {
        if frees(&candidate).overlaps(&lacking) {
            lacking -= frees(&candidate);
            chosen.push(candidate);
        }
    }

    // Sizes are rounded down, once for each pod and resource.
    let rounding: i128 = deficit.iter().map(|_| 1).sum();
    let total = chosen.iter().map(|victim| size(victim).saturating_add(rounding));
    match alone {
        Some(alone) if size(&alone) <= total.fold(0, i128::saturating_add) => vec![alone],
        _ => chosen,
    }
}
