//! The victims for one instant, while they are being chosen.

use std::{cell::OnceCell, cmp::Reverse};

use super::victims::{Candidate, Candidates, Choice, EvictionCost, choose_victims};
use crate::dispatch::{
    amounts::Amounts,
    context::Context,
    forecast::{FreeCapacity, Terminations},
    ids::{BookingIx, NodeIx, PodIx},
};

pub(super) struct EvictionPlan<'a> {
    cx: Context<'a>,
    /// As it will be once the victims have gone.
    pub free: FreeCapacity,
    pub terminations: &'a mut Terminations,
    pub victims: Vec<Victim>,
    /// Victims whose going is of no use while a neighbour's eviction is refused.
    pub postponed: Vec<PodIx>,
    /// Listed when room is first short, which at most starts it never is.
    candidates: OnceCell<Candidates>,
}

pub(super) struct Victim {
    pub pod: PodIx,
    pub cost: EvictionCost,
    /// The one that it makes way for.
    pub booking: BookingIx,
}

impl<'a> EvictionPlan<'a> {
    pub fn new(cx: Context<'a>, free: FreeCapacity, terminations: &'a mut Terminations) -> Self {
        let (victims, postponed, candidates) = Default::default();
        Self { cx, free, terminations, victims, postponed, candidates }
    }

    /// Who would have to go to free `deficit` on `node`.
    pub fn choose_on(&self, node: NodeIx, deficit: &Amounts) -> Choice {
        choose_victims(self.cx.root, self.terminations, &self.candidates().by_node[node], deficit)
    }

    pub fn choose_anywhere(&self, deficit: &Amounts) -> Choice {
        choose_victims(self.cx.root, self.terminations, &self.candidates().all, deficit)
    }

    pub fn add_victim(&mut self, Candidate { pod, cost }: Candidate, booking: BookingIx) {
        self.free.refund(self.cx, pod);
        self.terminations.mark_victim(pod);
        self.victims.push(Victim { pod, cost, booking });
    }

    /// Takes back the victims that still fit their nodes, the costliest first.
    pub fn spare_needless_victims(&mut self) {
        let mut victims = std::mem::take(&mut self.victims);
        victims.sort_by_key(|victim| Reverse(victim.cost));
        for victim in victims {
            let (cost, node) = (&self.cx.root.pods[victim.pod].cost, self.cx.node_of(victim.pod));
            if node.is_some_and(|node| cost.fits(&self.free.nodes[node])) {
                self.free.charge(self.cx, victim.pod, node);
                self.terminations.unmark_victim(victim.pod);
            } else {
                self.victims.push(victim);
            }
        }
    }

    fn candidates(&self) -> &Candidates {
        self.candidates.get_or_init(|| Candidates::at(self.cx, self.terminations, self.free.time))
    }
}
