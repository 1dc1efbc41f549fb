//! Taking back what the bookings need at one instant: first room on nodes, then the root's sums.
//!
//! A pod is evicted from a node only with all others that must go for a booked pod to fit there.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    ActionKind, RefusedBy, Rulings,
    amounts::Amounts,
    frame::{Frame, Want},
    scene::{Fate, Scene},
    victims::{Candidate, Harm},
};
use crate::{
    api::{
        Timestamp,
        reason::{PodReason, RiskReason},
    },
    engine::{Seconds, Time, format_duration},
    model::{Event, PodRisk},
};

/// What a kubelet is given, after a pod's grace, to kill it and say so.
const KILLING_TIME: Seconds = 5;

/// One frame while its room is being found.
struct Clearing {
    frame: Frame,
    /// Those on each node.
    candidates: Vec<Vec<Candidate>>,
    /// Each with the booking that it makes way for.
    victims: Vec<(Candidate, usize)>,
    /// Victims whose going is of no use until a disruption budget lets a neighbour go.
    reprieved: Vec<usize>,
}

impl Scene<'_> {
    /// The frame as it will be once the victims have gone.
    pub fn reclaim(&mut self, time: Time, rulings: &mut Rulings) -> Frame {
        let (frame, wants) = self.frame(time);
        if wants.is_empty() && !self.is_overdrawn(&frame) {
            return frame;
        }
        let candidates = self.candidates(time);
        let mut clearing = Clearing {
            candidates: vec![Vec::new(); self.nodes.len()],
            victims: Vec::new(),
            reprieved: Vec::new(),
            frame,
        };
        for candidate in &candidates {
            if let Some(node) = self.pods[candidate.pod].node {
                clearing.candidates[node].push(*candidate);
            }
        }
        let mut unplaced = Vec::new();
        if self.has_nodes() {
            unplaced.extend(wants.iter().filter(|want| !self.place(want, &mut clearing)));
            self.spare_the_needless(&mut clearing, &wants);
        }
        for want in &unplaced {
            self.report_blocked(want, time, rulings);
        }
        self.settle_sums(&candidates, &unplaced, &mut clearing, rulings);
        for (victim, booking) in clearing.victims {
            if !clearing.reprieved.contains(&victim.pod) {
                self.sentence(victim, booking, time, rulings);
            }
        }
        clearing.frame
    }

    fn is_overdrawn(&self, frame: &Frame) -> bool {
        frame.queues[0].iter().any(|free| free < 0)
    }

    /// Sets aside room for `want`. Says whether there was enough.
    fn place(&mut self, want: &Want, clearing: &mut Clearing) -> bool {
        if want.count == 0 {
            return true;
        }
        let allowed =
            |node: &usize| want.pod.is_none_or(|pod| self.pods[pod].allows(&self.nodes[*node]));
        let mut nodes: Vec<_> = match want.node {
            Some(node) => vec![node],
            None => (0..self.nodes.len()).filter(allowed).collect(),
        };
        let frame = &mut clearing.frame;
        nodes.sort_by_cached_key(|node| frame.nodes[*node].size(&self.whole));
        let mut left = want.count;
        for &node in &nodes {
            let count = want.shape.times_in(&frame.nodes[node], left);
            if count > 0 {
                frame.nodes[node] -= &want.shape.times(count);
                frame.earmarked[node] = true;
                left -= count;
            }
            if left == 0 {
                return true;
            }
        }
        let offer = |scene: &Self, clearing: &Clearing, node: usize| {
            let deficit = want.shape.beyond(&clearing.frame.nodes[node]);
            let (victims, lacking) = scene.choose(&clearing.candidates[node], &deficit);
            let costs = victims.iter().map(|victim| scene.pods[victim.pod].cost.size(&scene.whole));
            let harm = victims.iter().map(|victim| victim.harm).max();
            let price = (harm, costs.fold(0, i128::saturating_add), victims.len());
            (!lacking.any()).then_some((Reverse((price, node)), victims))
        };
        let mut offers: BinaryHeap<_> =
            nodes.iter().filter_map(|node| offer(self, clearing, *node)).collect();
        while left > 0 {
            let Some((Reverse((_, node)), victims)) = offers.pop() else {
                return false;
            };
            let is_refused = |victim: &Candidate| victim.harm == Harm::Refused;
            if !self.root.overrides_pdbs && victims.iter().any(is_refused) {
                let others = victims.iter().filter(|victim| !is_refused(victim));
                clearing.reprieved.extend(others.map(|victim| victim.pod));
            }
            for victim in victims {
                self.doom(victim, want.booking, clearing);
            }
            clearing.frame.nodes[node] -= &want.shape;
            clearing.frame.earmarked[node] = true;
            left -= 1;
            offers.extend(offer(self, clearing, node));
        }
        true
    }

    fn doom(&mut self, victim: Candidate, booking: usize, clearing: &mut Clearing) {
        clearing.frame.refund(self, &self.pods[victim.pod]);
        self.pods[victim.pod].fate = Fate::Leaving;
        clearing.victims.push((victim, booking));
    }

    /// Wants are placed one pod at a time, so a later victim may have made an earlier one needless.
    fn spare_the_needless(&mut self, clearing: &mut Clearing, wants: &[Want]) {
        let Clearing { frame, victims, .. } = clearing;
        victims.sort_by_key(|(victim, _)| Reverse(victim.harm));
        victims.retain(|(victim, _)| {
            let pod = &self.pods[victim.pod];
            let spared = pod.node.is_some_and(|node| pod.cost.fits(&frame.nodes[node]));
            if spared {
                frame.charge(self, pod, pod.node);
                self.pods[victim.pod].fate = Fate::Stays;
            }
            !spared
        });
        for want in wants.iter().filter(|want| want.count == 0) {
            if let Some(node) = want.node {
                frame.nodes[node] -= &want.shape;
                frame.earmarked[node] = true;
            }
        }
    }

    /// What each booking has at `time` that no bound pod uses yet.
    fn unfilled(&self, time: Time) -> Vec<Amounts> {
        let mut unfilled = vec![self.zero(); self.bookings.len()];
        for (own, booking) in unfilled.iter_mut().zip(&self.bookings) {
            let waves = booking.waves.iter().filter(|(span, _)| span.contains(time));
            waves.for_each(|(_, total)| *own += total);
        }
        for pod in self.pods.iter().filter(|pod| pod.shelter.contains(time)) {
            if let Some(booking) = pod.booking {
                unfilled[booking] += &pod.extra;
                if pod.is_bound() {
                    unfilled[booking] -= &pod.cost;
                }
            }
        }
        unfilled
    }

    /// A root that has merely shrunk below its borrowers evicts none: only a booking's need counts.
    fn settle_sums(
        &mut self,
        candidates: &[Candidate],
        unplaced: &[&Want],
        clearing: &mut Clearing,
        rulings: &mut Rulings,
    ) {
        if !self.is_overdrawn(&clearing.frame) {
            return;
        }
        let time = clearing.frame.time;
        let (mut unfilled, mut needed) = (self.unfilled(time), self.zero());
        let mut free = clearing.frame.queues[0].clone();
        // What no node can give is not to be made up for elsewhere.
        for want in unplaced {
            free += &std::mem::replace(&mut unfilled[want.booking], self.zero());
        }
        unfilled.iter().for_each(|own| needed += own);
        let deficit = needed.zip(&free, |needed, free| needed.min(-free).max(0));
        let (victims, mut lacking) = self.choose(candidates, &deficit);
        let newest = |short: &Amounts| unfilled.iter().rposition(|own| own.touches(short));
        for victim in victims {
            if let Some(booking) = newest(&deficit) {
                self.doom(victim, booking, clearing);
            }
        }
        for (booking, own) in unfilled.iter().enumerate().rev() {
            if own.touches(&lacking) {
                self.report_obstacle(booking, &lacking, None, time, rulings);
                lacking -= own;
            }
        }
    }

    fn report_blocked(&self, want: &Want, time: Time, rulings: &mut Rulings) {
        let is_due = want.pod.is_some_and(|pod| !self.pods[pod].held) && time == self.now;
        let (booking, node) = (want.booking, want.node);
        if !self.report_obstacle(booking, &want.shape, node, time, rulings) && is_due {
            let cause = "its pods fit the pool's sums, but not all of them fit a node".into();
            self.endanger(booking, RiskReason::Fragmented, cause, rulings);
        }
    }

    /// Says whether pods are to blame for the lack of `short`. A root that is too small is not their doing.
    fn report_obstacle(
        &self,
        booking: usize,
        short: &Amounts,
        node: Option<usize>,
        time: Time,
        rulings: &mut Rulings,
    ) -> bool {
        let short = self.amounts(&self.resources(short));
        let here = |place: Option<usize>| node.is_none() || place == node;
        let (mut stuck, mut foreign) = (self.zero(), self.zero());
        for pod in self.pods.iter().filter(|pod| pod.fate == Fate::Stuck && here(pod.node)) {
            if self.is_there(pod, time) && !pod.shelter.contains(time) {
                stuck += &pod.cost;
            }
        }
        let nodes = self.nodes.iter().enumerate().filter(|(index, _)| here(Some(*index)));
        nodes.for_each(|(_, node)| foreign += &node.foreign);
        let mostly_stuck = stuck.touches(&short) && stuck.size(&short) >= foreign.size(&short);
        let (reason, who, taken) = if mostly_stuck {
            (RiskReason::StuckPods, "pods that are slow to terminate", stuck)
        } else if foreign.touches(&short) {
            (RiskReason::ForeignPods, "pods that are not laycan's to evict", foreign)
        } else {
            return false;
        };
        let taken = self.resources(&taken.only(&short));
        let place = match node {
            Some(node) => format!("on node {}", self.nodes[node].name),
            None => format!("in the pool of queue {}", self.queues[0].level.name),
        };
        self.endanger(booking, reason, format!("{who} hold {taken} {place}"), rulings);
        true
    }

    fn endanger(&self, booking: usize, reason: RiskReason, cause: String, rulings: &mut Rulings) {
        let uid = self.bookings[booking].booked.uid.clone();
        rulings.usage.risks.entry(uid).or_insert(PodRisk { reason, cause });
    }

    /// The longest grace that still has a pod gone in time.
    pub fn longest_grace(notice: Seconds) -> Seconds {
        (notice - KILLING_TIME.min(notice / 3)).max(1)
    }

    /// Evicts the victim if its time has come. Until then, one that is inside a booking is warned.
    fn sentence(&self, victim: Candidate, booking: usize, time: Time, rulings: &mut Rulings) {
        let (pod, now) = (&self.pods[victim.pod], self.now);
        let (start, evict_at) = (Timestamp(time), time - pod.notice);
        let departing = pod.shelter.contains(now);
        if now < evict_at {
            if departing {
                let message = format!(
                    "its booking ends at {} and the room is booked again from {start}; unless it has \
                     finished or the booking is extended, it is evicted at {}, {} ahead",
                    Timestamp(pod.shelter.end),
                    Timestamp(evict_at),
                    format_duration(pod.notice),
                );
                rulings.notes.push((pod.uid(), Event::warning(PodReason::EvictionAhead, message)));
            }
            return;
        }
        let grace = pod.tracked.facts.grace.min(Self::longest_grace(pod.notice));
        let refusal = pod.tracked.refusal(now).filter(|_| victim.harm == Harm::Refused);
        let ignore_pdb =
            refusal.is_some() && self.root.overrides_pdbs && now + grace + KILLING_TIME >= time;
        if let Some(refusal) = refusal.filter(|_| !ignore_pdb) {
            let message = format!(
                "its room is needed for a booking, but its eviction was refused and will be tried again: {}",
                refusal.message
            );
            rulings.notes.push((pod.uid(), Event::warning(PodReason::EvictionRefused, message)));
            if !self.root.overrides_pdbs {
                let (reason, cause) = match refusal.by {
                    RefusedBy::DisruptionBudget => (
                        RiskReason::DisruptionBudget,
                        "a disruption budget refuses the eviction of a pod that is in its way, and no other pod would do",
                    ),
                    RefusedBy::Other => (
                        RiskReason::EvictionRefused,
                        "the API server refuses to evict a pod that is in its way, and no other pod would do",
                    ),
                };
                self.endanger(booking, reason, cause.into(), rulings);
            }
        }
        if pod.tracked.is_at_rest(now) || (ignore_pdb && !pod.tracked.is_busy()) {
            let needed =
                if time > now { format!("is booked from {start}") } else { "is booked now".into() };
            let why = match departing {
                true => format!(
                    "its booking ends at {}, and the room {needed}; book a longer time to run longer",
                    Timestamp(pod.shelter.end)
                ),
                false => format!(
                    "the room that it borrowed {needed}; to run undisturbed, book a Reservation"
                ),
            };
            rulings.evictions.push((pod.uid(), ActionKind::Evict { grace, ignore_pdb, why }));
        }
    }
}
