//! Choosing as few and as harmless pods as will free a given amount.

use std::cmp::Reverse;

use super::candidates::{Candidate, Candidates};
use crate::dispatch::{
    amounts::Amounts, forecast::Terminations, ids::NodeIx, snapshot::Termination,
};

pub(super) struct Choice {
    pub victims: Vec<Candidate>,
    /// What is still lacking once they have gone.
    pub lacking: Amounts,
}

/// Frees `deficit` on `node`, or else in the root's sums. Leaves out who is a victim already.
pub(super) fn choose_victims(
    all: &Candidates<'_>,
    terminations: &Terminations,
    node: Option<NodeIx>,
    deficit: &Amounts,
) -> Choice {
    let frees = |candidate: &Candidate| all.frees(candidate, node);
    let (mut chosen, mut lacking) = (Vec::new(), deficit.clone());
    for equals in all.on(node).chunk_by(|a, b| a.cost == b.cost) {
        if !lacking.any() {
            break;
        }
        let useful = equals.iter().copied().filter(|candidate| {
            terminations[candidate.pod] == Termination::Running
                && frees(candidate).overlaps(&lacking)
        });
        let useful = without_older_workloads(all, node, useful.collect(), &lacking);
        for victim in choose_among_equals(all, node, useful, &lacking) {
            lacking -= frees(&victim);
            chosen.push(victim);
        }
    }
    // A later, larger victim may have made earlier ones needless.
    chosen.sort_by_cached_key(|victim| Reverse((victim.cost, all.total(victim).size(deficit))));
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

/// Keeps, of the workloads, only as many of the newest as would free `deficit`.
fn without_older_workloads(
    all: &Candidates<'_>,
    node: Option<NodeIx>,
    mut newest_first: Vec<Candidate>,
    deficit: &Amounts,
) -> Vec<Candidate> {
    let mut lacking = deficit.clone();
    newest_first.retain(|candidate| {
        if all.since(candidate).is_none() {
            return true;
        }
        let is_needed = all.frees(candidate, node).overlaps(&lacking);
        lacking -= all.frees(candidate, node);
        is_needed
    });
    newest_first
}

/// The largest that waste nothing, then the smallest that finishes the job; or one alone, if that
/// is no more. A gang or a workload is as large as all its pods, wherever they are.
fn choose_among_equals(
    all: &Candidates<'_>,
    node: Option<NodeIx>,
    mut candidates: Vec<Candidate>,
    deficit: &Amounts,
) -> Vec<Candidate> {
    let frees = |candidate: &Candidate| all.frees(candidate, node);
    let size = |candidate: &Candidate| all.total(candidate).size(deficit);
    let smallest_that_frees = |among: &[Candidate], lacking: &Amounts| {
        among.iter().copied().filter(|candidate| lacking.fits(frees(candidate))).min_by_key(size)
    };
    let alone = smallest_that_frees(&candidates, deficit);

    candidates.sort_by_cached_key(|candidate| Reverse(size(candidate)));
    let (mut chosen, mut rest, mut lacking) = (Vec::new(), Vec::new(), deficit.clone());
    for candidate in candidates {
        if all.total(&candidate).only(deficit).fits(&lacking) {
            lacking -= frees(&candidate);
            chosen.push(candidate);
        } else {
            rest.push(candidate);
        }
    }
    if let Some(last) = smallest_that_frees(&rest, &lacking) {
        rest = vec![last];
    }
    // What a group takes elsewhere is lost for nothing.
    rest.sort_by_cached_key(|candidate| size(candidate) - frees(candidate).size(deficit));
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
