//! Pods of one workload are alike, so they share one copy of what they have in common.

use std::{
    collections::{HashSet, VecDeque},
    hash::Hash,
    sync::Arc,
};

use crate::{
    engine::{Name, NodeName, QueueName, Resources},
    model::{PodInfo, Role, SchedulingConstraints, Uid, gang::GangRequest},
};

/// A set that is full starts again, which costs only a second copy of what is still in use.
const MAX_VALUES: usize = 16_384;
/// Constraints cannot be hashed, but pods arrive workload by workload.
const RECENT_CONSTRAINTS: usize = 8;

#[derive(Default)]
pub(super) struct Interner {
    names: HashSet<Name>,
    nodes: HashSet<NodeName>,
    queues: HashSet<QueueName>,
    uids: HashSet<Uid>,
    costs: HashSet<Resources>,
    gangs: HashSet<GangRequest>,
    constraints: VecDeque<Arc<SchedulingConstraints>>,
}

impl Interner {
    /// Replaces the pod's values with equal ones that earlier pods have.
    pub fn intern(&mut self, pod: &mut PodInfo) {
        share(&mut self.costs, &mut pod.cost);
        share(&mut self.names, &mut pod.id.namespace);
        share_each(&mut self.nodes, &mut pod.node);
        share_each(&mut self.gangs, pod.gang.iter_mut().flatten());
        match &mut pod.role {
            Role::Gated { reservation, queue, .. } => {
                share_each(&mut self.names, reservation);
                share_each(&mut self.queues, queue);
            }
            Role::Released(record) => {
                share_each(&mut self.queues, &mut record.queues);
                share_each(&mut self.uids, &mut record.reservation_uid);
                share_each(&mut self.uids, &mut record.gang);
                share_each(&mut self.nodes, &mut record.node);
            }
            Role::Daemon | Role::Unmanaged { .. } => {}
        }
        if let Some(constraints) = &mut pod.constraints {
            self.share_constraints(constraints);
        }
    }

    fn share_constraints(&mut self, constraints: &mut Arc<SchedulingConstraints>) {
        match self.constraints.iter().find(|known| **known == *constraints) {
            Some(known) => constraints.clone_from(known),
            None => {
                self.constraints.truncate(RECENT_CONSTRAINTS - 1);
                self.constraints.push_front(constraints.clone());
            }
        }
    }
}

fn share_each<'a, T: Clone + Eq + Hash + 'a>(
    known: &mut HashSet<T>,
    values: impl IntoIterator<Item = &'a mut T>,
) {
    for value in values {
        share(known, value);
    }
}

fn share<T: Clone + Eq + Hash>(known: &mut HashSet<T>, value: &mut T) {
    if let Some(copy) = known.get(value) {
        value.clone_from(copy);
        return;
    }
    if known.len() == MAX_VALUES {
        known.clear();
    }
    known.insert(value.clone());
}
