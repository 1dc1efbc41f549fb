//! The order of borrowers: the queue furthest below its guarantee goes next, with its oldest pod.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use typed_index_collections::{TiVec, ti_vec};

use crate::dispatch::{
    amounts::{Amounts, UNLIMITED},
    ids::{PodIx, QueueIx},
    snapshot::RootSnapshot,
};

pub(super) struct Turns<'a> {
    root: &'a RootSnapshot<'a>,
    /// What each queue's own released pods take.
    used: TiVec<QueueIx, Amounts>,
    /// Each queue's pods that have no turn yet.
    lines: TiVec<QueueIx, VecDeque<PodIx>>,
    /// At most one for each queue.
    turns: BinaryHeap<Reverse<Turn>>,
}

/// Ordered by its fields, the next to go first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    share_of_guarantee: i128,
    share_of_root: i128,
    pod: PodIx,
}

impl<'a> Turns<'a> {
    /// `borrowers` are in order of age.
    pub fn new(root: &'a RootSnapshot<'a>, borrowers: Vec<PodIx>) -> Self {
        let mut turns = Self {
            root,
            used: ti_vec![root.resources.zero(); root.queues.len()],
            lines: ti_vec![VecDeque::new(); root.queues.len()],
            turns: BinaryHeap::new(),
        };
        for pod in root.pods.iter().filter(|pod| !pod.is_gated()) {
            turns.used[pod.queue] += &pod.cost;
        }
        for pod in borrowers {
            turns.lines[root.pods[pod].queue].push_back(pod);
        }
        for queue in root.queues.keys() {
            turns.line_up_next(queue);
        }
        turns
    }

    /// Its queue gets no other turn until [`Self::released`] or [`Self::refused`] is called for it.
    pub fn pop(&mut self) -> Option<PodIx> {
        self.turns.pop().map(|Reverse(turn)| turn.pod)
    }

    pub fn released(&mut self, pod: PodIx) {
        let pod = &self.root.pods[pod];
        self.used[pod.queue] += &pod.cost;
        self.line_up_next(pod.queue);
    }

    pub fn refused(&mut self, pod: PodIx) {
        self.line_up_next(self.root.pods[pod].queue);
    }

    fn line_up_next(&mut self, queue: QueueIx) {
        let Some(pod) = self.lines[queue].pop_front() else { return };
        let (used, guaranteed) = (&self.used[queue], self.root.guaranteed(queue, self.root.now));
        self.turns.push(Reverse(Turn {
            // A queue that is guaranteed nothing goes last.
            share_of_guarantee: used.shares(&guaranteed).max().unwrap_or(UNLIMITED),
            share_of_root: self.root.size(used),
            pod,
        }));
    }
}
