//! Choosing as few and as harmless pods as will free a given amount.

use std::cmp::Reverse;

use super::{
    amounts::Amounts,
    scene::{Fate, Scene},
};
use crate::engine::{NEVER, Time};

/// What evicting a pod costs. One is taken only if all cheaper ones together would not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Harm {
    NotStarted,
    AboveGuarantee,
    WithinGuarantee,
    /// It was let in on a stated run time.
    Backfilled,
    /// It is still inside its own booking.
    Departing,
    /// Its disruption budget has said no.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub pod: usize,
    pub harm: Harm,
}

impl Scene<'_> {
    /// The pods that could be evicted for a booking at `time`: the least harm first, then the newest.
    pub fn candidates(&self, time: Time) -> Vec<Candidate> {
        let mut spare: Vec<_> = self
            .queues
            .iter()
            .map(|queue| self.amounts(&queue.level.allotment.at(time).guaranteed))
            .collect();
        let there = self.pods.iter().enumerate().filter(|(_, pod)| self.is_there(pod, time));
        there.clone().for_each(|(_, pod)| spare[pod.queue] -= &pod.cost);
        let above = |spare: &Amounts| spare.shares(&self.whole).any(|share| share < 0);
        let above: Vec<_> = spare.iter().map(above).collect();
        let loose = there.filter(|(_, pod)| pod.fate == Fate::Stays && !pod.shelter.contains(time));
        let mut candidates: Vec<_> = loose
            .map(|(index, pod)| Candidate {
                pod: index,
                harm: match () {
                    () if pod.tracked.refusal(self.now).is_some() => Harm::Refused,
                    () if pod.shelter.contains(self.now) => Harm::Departing,
                    () if !pod.is_bound() => Harm::NotStarted,
                    () if pod.gone_by < NEVER => Harm::Backfilled,
                    () if above[pod.queue] => Harm::AboveGuarantee,
                    () => Harm::WithinGuarantee,
                },
            })
            .collect();
        candidates
            .sort_by_key(|c| (c.harm, Reverse((self.pods[c.pod].tracked.facts.created, c.pod))));
        candidates
    }

    /// The victims among `candidates` for `deficit`, and what is still lacking without them.
    pub fn choose(&self, candidates: &[Candidate], deficit: &Amounts) -> (Vec<Candidate>, Amounts) {
        let cost = |candidate: &Candidate| &self.pods[candidate.pod].cost;
        let (mut chosen, mut lacking) = (Vec::new(), deficit.clone());
        for equals in candidates.chunk_by(|a, b| a.harm == b.harm) {
            if !lacking.any() {
                break;
            }
            let useful = equals.iter().copied();
            let useful = useful
                .filter(|c| self.pods[c.pod].fate == Fate::Stays && cost(c).touches(&lacking));
            let picked = self.cover(useful.collect(), &lacking);
            picked.iter().for_each(|victim| lacking -= cost(victim));
            chosen.extend(picked);
        }
        // A later, larger victim may have made earlier ones needless.
        chosen.sort_by_cached_key(|c| Reverse((c.harm, cost(c).size(deficit))));
        let mut needed = Vec::new();
        for victim in chosen {
            let without = lacking
                .zip(cost(&victim), |lacking, freed| if freed > 0 { lacking + freed } else { 0 });
            if without.touches(deficit) {
                needed.push(victim);
            } else {
                lacking += cost(&victim);
            }
        }
        (needed, lacking.map(|n| n.max(0)))
    }

    /// The largest that waste nothing, then the smallest that finishes the job; or one pod alone,
    /// if that is no more.
    fn cover(&self, mut pods: Vec<Candidate>, deficit: &Amounts) -> Vec<Candidate> {
        let cost = |candidate: &Candidate| &self.pods[candidate.pod].cost;
        let size = |candidate: &Candidate| cost(candidate).size(deficit);
        let smallest_for = |pods: &[Candidate], lacking: &Amounts| {
            pods.iter().copied().filter(|pod| lacking.fits(cost(pod))).min_by_key(size)
        };
        let alone = smallest_for(&pods, deficit);
        pods.sort_by_cached_key(|pod| Reverse(size(pod)));
        let (mut picked, mut lacking) = (Vec::new(), deficit.clone());
        pods.retain(|pod| {
            let wanted = cost(pod).only(deficit);
            let take = wanted.fits(&lacking);
            if take {
                lacking -= cost(pod);
                picked.push(*pod);
            }
            !take
        });
        if lacking.any() {
            let rest = smallest_for(&pods, &lacking).map_or(pods, |last| vec![last]);
            for pod in rest {
                if cost(&pod).touches(&lacking) {
                    lacking -= cost(&pod);
                    picked.push(pod);
                }
            }
        }
        let total = picked.iter().map(size).fold(0, i128::saturating_add);
        // Sizes are rounded down, one by one.
        let rounding = i128::try_from(picked.len() * self.kinds.len()).unwrap_or(0);
        alone
            .filter(|pod| size(pod) <= total.saturating_add(rounding))
            .map_or(picked, |pod| vec![pod])
    }
}
