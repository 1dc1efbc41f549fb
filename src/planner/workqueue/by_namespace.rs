//! The work under one root, which its namespaces share in rounds.
//!
//! Within a round the items keep their order, whoever they belong to. A namespace that has had a
//! round's worth of work waits until the others have had theirs. The count ends whenever the root
//! has nothing left to decide, so only a long backlog is ever overtaken.

use std::collections::{BTreeSet, HashMap};

use super::item::{Owner, WorkItem, WorkKind};
use crate::{
    engine::{NEVER, Time},
    model::Uid,
};

/// About a quarter of a second of searching, or 125 writes.
const STEPS_PER_ROUND: u64 = 2_500_000;

#[derive(Default)]
pub struct WorkByNamespace {
    by_owner: HashMap<Owner, OwnWork>,
    /// The first item of each, by its round.
    firsts: BTreeSet<(u64, WorkItem)>,
    round: u64,
    /// While extensions wait: the first time that one of them has yet to book.
    unextended_from: Option<Time>,
    /// Of all owners.
    repairs: BTreeSet<WorkItem>,
}

#[derive(Default)]
struct OwnWork {
    items: BTreeSet<WorkItem>,
    steps: u64,
    /// Spent on a request that has kept its place. They count once it has its answer.
    steps_to_come: u64,
}

impl OwnWork {
    const fn round(&self) -> u64 {
        self.steps / STEPS_PER_ROUND
    }

    fn first(&self) -> Option<(u64, WorkItem)> {
        Some((self.round(), self.items.first()?.clone()))
    }
}

impl WorkByNamespace {
    pub fn first(&self) -> Option<&WorkItem> {
        self.firsts.first().map(|(_, item)| item)
    }

    pub fn uids(&self) -> impl Iterator<Item = Uid> {
        self.by_owner.values().flat_map(|own| &own.items).map(|item| item.id.uid.clone())
    }

    pub fn unextended_from(&self) -> Option<Time> {
        let waiting = self.by_owner.get(&Owner::Extensions).filter(|own| !own.items.is_empty());
        waiting.and(self.unextended_from)
    }

    /// The repairs that still wait, though they are before `item` in the order.
    pub fn repairs_before(&self, item: &WorkItem) -> impl Iterator<Item = &WorkItem> {
        self.repairs.range(..item)
    }

    pub fn insert(&mut self, item: WorkItem) {
        // Rounds in which it had nothing to decide cannot be made up for.
        let least = self.round * STEPS_PER_ROUND;
        if item.owner == Owner::Extensions {
            let from = self.unextended_from().unwrap_or(NEVER);
            self.unextended_from = Some(from.min(item.claim.start));
        }
        if item.kind == WorkKind::Repair {
            self.repairs.insert(item.clone());
        }
        self.edit(item.owner.clone(), |own| {
            own.steps = own.steps.max(least);
            own.items.insert(item);
        });
    }

    pub fn remove(&mut self, item: &WorkItem) {
        self.repairs.remove(item);
        self.edit(item.owner.clone(), |own| {
            own.items.remove(item);
        });
    }

    pub fn begin_turn(&mut self, item: &WorkItem) {
        self.round = self.round.max(self.by_owner.get(&item.owner).map_or(0, OwnWork::round));
    }

    /// One that `keeps_its_place` waits for room that is being made for it, which no other may take.
    pub fn charge(&mut self, item: &WorkItem, steps: u64, keeps_its_place: bool) {
        let steps = match item.owner {
            Owner::UrgentRepairs => return,
            // Half a round, because a request may wait for this and then for the repairs in its own time.
            Owner::Repairs => 2 * steps,
            Owner::Extensions | Owner::Namespace(_) => steps,
        };
        self.edit(item.owner.clone(), |own| {
            own.steps_to_come += steps;
            if !keeps_its_place {
                own.steps += std::mem::take(&mut own.steps_to_come);
            }
        });
    }

    fn edit(&mut self, owner: Owner, edit: impl FnOnce(&mut OwnWork)) {
        let own = self.by_owner.entry(owner).or_default();
        let before = own.first();
        edit(own);
        let after = own.first();
        if before != after {
            if let Some(before) = before {
                self.firsts.remove(&before);
            }
            self.firsts.extend(after);
        }
    }
}
