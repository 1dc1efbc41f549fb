//! What running pods take from nodes beyond what is booked there.

use std::{collections::BTreeMap, sync::Arc};

use super::{Node, NodeLoads, leading, loads::Needs};
use crate::engine::{Allocation, Name, NodeName, Resources, Span, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnbookedUse {
    pub span: Span,
    pub cost: Resources,
    pub can_be_evicted: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Crowding {
    /// It bears on the waves that start before then. Later, other pods will be there.
    pub until: Time,
    pub by_node: Arc<BTreeMap<NodeName, Vec<UnbookedUse>>>,
}

/// How many more pods of a wave a node holds. Each number is no less than the one before.
#[derive(Clone, Copy)]
pub(super) struct Slots {
    pub undisturbed: u32,
    pub after_evictions: u32,
    pub unbooked: u32,
    /// Of the pods' leading resource.
    pub evictable: i128,
}

impl Crowding {
    /// Whether running pods may be in the way of `wave` on the nodes that it has.
    pub fn bears_on(&self, wave: &Allocation) -> bool {
        let mut uses = wave.nodes.iter().filter_map(|(node, _)| self.by_node.get(node)).flatten();
        wave.span.start < self.until && uses.any(|it| it.span.contains(wave.span.start))
    }

    pub(super) fn slots(
        &self,
        loads: &NodeLoads,
        node: &Node,
        needs: &Needs,
        wave: &Allocation,
        most: u32,
    ) -> Slots {
        let unbooked = loads.free_slots(node, needs, wave.span).min(most);
        let matters = unbooked > 0 && wave.span.start < self.until;
        let Some(uses) = matters.then(|| self.by_node.get(&node.name)).flatten() else {
            return Slots {
                undisturbed: unbooked,
                after_evictions: unbooked,
                unbooked,
                evictable: 0,
            };
        };
        let taken = |resource: &Name, can_be_evicted: bool| -> i128 {
            let there = uses.iter().filter(|it| {
                it.span.contains(wave.span.start) && it.can_be_evicted == can_be_evicted
            });
            there.map(|it| i128::from(it.cost.get(resource))).sum()
        };
        let by_all = |resource: &Name| taken(resource, true) + taken(resource, false);
        Slots {
            undisturbed: loads.free_slots_beside(node, needs, wave.span, by_all).min(most),
            after_evictions: loads
                .free_slots_beside(node, needs, wave.span, |it| taken(it, false))
                .min(most),
            unbooked,
            evictable: taken(leading(&wave.pod).0, true),
        }
    }
}
