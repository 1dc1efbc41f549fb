//! A queue in a root's snapshot.

use crate::{
    dispatch::{
        amounts::{Amounts, UNLIMITED},
        ids::QueueIx,
        resource_names::ResourceNames,
    },
    engine::{Allotments, QueueName, Time},
};

pub(in crate::dispatch) struct Queue<'a> {
    pub name: &'a QueueName,
    /// `None` for a root whose spec is invalid, which guarantees nothing and limits nothing.
    pub allotment: Option<&'a Allotments>,
    /// From itself up to the root.
    pub path: Vec<QueueIx>,
}

impl Queue<'_> {
    pub(super) fn guaranteed(&self, resources: &ResourceNames, time: Time) -> Amounts {
        match self.allotment {
            Some(allotment) => resources.amounts(&allotment.at(time).guaranteed),
            None => resources.zero(),
        }
    }

    /// Only the resources that `root` lists are limited.
    pub(super) fn maximum(&self, root: &Self, resources: &ResourceNames, time: Time) -> Amounts {
        let (Some(queue), Some(root)) = (self.allotment, root.allotment) else {
            return resources.amounts_from(|_| UNLIMITED);
        };
        let (queue, root) = (&queue.at(time).maximum, &root.at(time).maximum);
        resources.amounts_from(|name| {
            let is_limited = root.iter().any(|(listed, _)| listed == name);
            if is_limited { queue.get(name).into() } else { UNLIMITED }
        })
    }
}
