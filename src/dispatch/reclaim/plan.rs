//! The victims for one instant, while they are being chosen.

use std::{cell::OnceCell, cmp::Reverse};

use super::{
    candidates::{Candidate, Candidates, EvictionCost},
    victims::{Choice, choose_victims},
};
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
    /// Pods whose going is of no use while a neighbour's eviction is refused.
    pub postponed: Vec<PodIx>,
    /// Listed when room is first short, which at most starts it never is.
    candidates: OnceCell<Candidates<'a>>,
}

/// One pod, or pods that go together.
pub(super) struct Victim {
    pub pods: Vec<PodIx>,
    pub cost: EvictionCost,
    weight: i128,
    /// The one that it makes way for.
    pub booking: BookingIx,
}

impl<'a> EvictionPlan<'a> {
    pub fn new(cx: Context<'a>, free: FreeCapacity, terminations: &'a mut Terminations) -> Self {
        let (victims, postponed, candidates) = Default::default();
        Self { cx, free, terminations, victims, postponed, candidates }
    }

    pub fn candidates(&self) -> &Candidates<'a> {
        self.candidates.get_or_init(|| Candidates::at(self.cx, self.terminations, self.free.time))
    }

    /// Who would have to go to free `deficit` on `node`.
    pub fn choose_on(&self, node: NodeIx, deficit: &Amounts) -> Choice {
        choose_victims(self.candidates(), self.terminations, Some(node), deficit)
    }

    pub fn choose_anywhere(&self, deficit: &Amounts) -> Choice {
        choose_victims(self.candidates(), self.terminations, None, deficit)
    }

    /// Gives the nodes of its pods.
    pub fn add_victim(&mut self, candidate: Candidate, booking: BookingIx) -> Vec<NodeIx> {
        let all = self.candidates();
        let (pods, weight) = (all.pods(&candidate), all.weight(&candidate));
        let victim = Victim { pods, cost: candidate.cost, weight, booking };
        let nodes = self.nodes_of(&victim);
        self.take(victim);
        nodes
    }

    /// Takes back the victims that still fit their nodes.
    pub fn spare_needless_victims(&mut self) {
        for victim in self.costliest_first(0) {
            self.put_back(&victim);
            let root = self.cx.root;
            let is_overdrawn = |pod: &PodIx| {
                let overdraft = |node| &root.resources.zero() - &self.free.nodes[node];
                let node = self.cx.node_of(*pod);
                node.is_some_and(|node| overdraft(node).overlaps(&root.pods[*pod].cost))
            };
            if victim.pods.iter().any(is_overdrawn) {
                self.take(victim);
            }
        }
    }

    /// Takes the victims from position `first` on out of the list. They still count as gone.
    pub fn costliest_first(&mut self, first: usize) -> Vec<Victim> {
        let mut victims = self.victims.split_off(first);
        victims.sort_by_key(|victim| Reverse((victim.cost, victim.weight)));
        victims
    }

    /// Each once.
    pub fn nodes_of(&self, victim: &Victim) -> Vec<NodeIx> {
        let mut nodes: Vec<_> =
            victim.pods.iter().filter_map(|pod| self.cx.node_of(*pod)).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Counts the victim as gone, and lists it.
    pub fn take(&mut self, victim: Victim) {
        for &pod in &victim.pods {
            if self.terminations.is_present_at(self.cx.root, pod, self.free.time) {
                self.free.refund(self.cx, pod);
            }
            self.terminations.mark_victim(pod);
        }
        self.victims.push(victim);
    }

    /// Counts a victim that is no longer listed as staying.
    pub fn put_back(&mut self, victim: &Victim) {
        for &pod in &victim.pods {
            self.terminations.unmark_victim(pod);
            if self.terminations.is_present_at(self.cx.root, pod, self.free.time) {
                self.free.charge(self.cx, pod, self.cx.node_of(pod));
            }
        }
    }
}
