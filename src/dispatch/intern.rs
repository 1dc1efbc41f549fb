//! Pods of one workload are alike, so they share one copy of what they have in common.

use std::{
    collections::{HashSet, VecDeque},
    hash::Hash,
    sync::Arc,
};

use crate::{
    engine::{Name, Resources},
    model::{PodInfo, Role, SchedulingConstraints},
};

/// A set that is full starts again, which costs only a second copy of what is still in use.
const MAX_VALUES: usize = 16_384;
/// Constraints cannot be hashed, but pods arrive workload by workload.
const RECENT_CONSTRAINTS: usize = 8;

#[derive(Default)]
pub(super) struct Interner {
    names: HashSet<Name>,
    costs: HashSet<Resources>,
    constraints: VecDeque<Arc<SchedulingConstraints>>,
}

impl Interner {
    /// Replaces the pod's values with equal ones that earlier pods have.
    pub fn intern(&mut self, pod: &mut PodInfo) {
        share(&mut self.costs, &mut pod.cost);
        let mut names = vec![&mut pod.id.namespace];
        names.extend(&mut pod.node);
        match &mut pod.role {
            Role::Gated { reservation, queue, .. } => {
                names.extend(reservation);
                names.extend(queue);
            }
            Role::Released(record) => {
                names.extend(&mut record.queues);
                names.extend(&mut record.reservation_uid);
                names.extend(&mut record.node);
            }
            Role::Daemon | Role::Unmanaged { .. } => {}
        }
        for name in names {
            share(&mut self.names, name);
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
