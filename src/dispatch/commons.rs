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
const MAX_SHARED: usize = 16_384;
/// They cannot be hashed, and pods arrive workload by workload.
const RECENT_WISHES: usize = 8;

#[derive(Default)]
pub(super) struct Commons {
    names: HashSet<Name>,
    costs: HashSet<Resources>,
    constraints: VecDeque<Arc<SchedulingConstraints>>,
}

fn share<T: Clone + Eq + Hash>(known: &mut HashSet<T>, value: &mut T) {
    if let Some(copy) = known.get(value) {
        return value.clone_from(copy);
    }
    if known.len() == MAX_SHARED {
        known.clear();
    }
    known.insert(value.clone());
}

impl Commons {
    pub fn share(&mut self, pod: &mut PodInfo) {
        share(&mut self.costs, &mut pod.cost);
        let mut names = vec![&mut pod.id.namespace];
        names.extend(&mut pod.node);
        match &mut pod.role {
            Role::Gated { reservation, queue, .. } => {
                names.extend(reservation.iter_mut().chain(queue))
            }
            Role::Released(stamp) => {
                names.extend(&mut stamp.queues);
                names.extend(stamp.reservation_uid.iter_mut().chain(&mut stamp.node));
            }
            Role::Daemon | Role::Unmanaged { .. } => {}
        }
        names.into_iter().for_each(|name| share(&mut self.names, name));
        let Some(constraints) = &mut pod.constraints else {
            return;
        };
        match self.constraints.iter().find(|known| **known == *constraints) {
            Some(known) => constraints.clone_from(known),
            None => {
                self.constraints.truncate(RECENT_WISHES - 1);
                self.constraints.push_front(constraints.clone());
            }
        }
    }
}
