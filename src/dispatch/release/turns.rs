//! The order of borrowers: the queue furthest below its guarantee goes next, with its oldest pod.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use typed_index_collections::{TiVec, ti_vec};

use super::borrower::Borrower;
use crate::dispatch::{
    amounts::{Amounts, UNLIMITED},
    ids::QueueIx,
    snapshot::RootSnapshot,
};

pub(super) struct Turns<'a> {
    root: &'a RootSnapshot<'a>,
    /// What each queue's own released pods take.
    used: TiVec<QueueIx, Amounts>,
    /// The positions of each queue's borrowers that have no turn yet.
    lines: TiVec<QueueIx, VecDeque<usize>>,
    /// At most one for each queue.
    turns: BinaryHeap<Reverse<Turn>>,
}

/// Ordered by its fields, the next to go first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    share_of_guarantee: i128,
    share_of_root: i128,
    position: usize,
}

impl<'a> Turns<'a> {
    /// `borrowers` are in order of age.
    pub fn new(root: &'a RootSnapshot<'a>, borrowers: &[Borrower<'_>]) -> Self {
        let mut turns = Self {
            root,
            used: ti_vec![root.resources.zero(); root.queues.len()],
            lines: ti_vec![VecDeque::new(); root.queues.len()],
            turns: BinaryHeap::new(),
        };
        for pod in root.pods.iter().filter(|pod| !pod.is_gated()) {
            turns.used[pod.queue] += &pod.cost;
        }
        for (position, borrower) in borrowers.iter().enumerate() {
            turns.lines[borrower.queue].push_back(position);
        }
        for queue in root.queues.keys() {
            turns.line_up_next(queue);
        }
        turns
    }

    /// The position of the next borrower. Its queue gets no other turn until [`Self::released`] or
    /// [`Self::refused`] is called for it.
    pub fn pop(&mut self) -> Option<usize> {
        self.turns.pop().map(|Reverse(turn)| turn.position)
    }

    pub fn released(&mut self, borrower: &Borrower<'_>) {
        self.used[borrower.queue] += &borrower.total;
        self.line_up_next(borrower.queue);
    }

    pub fn refused(&mut self, borrower: &Borrower<'_>) {
        self.line_up_next(borrower.queue);
    }

    fn line_up_next(&mut self, queue: QueueIx) {
        let Some(position) = self.lines[queue].pop_front() else { return };
        let (used, guaranteed) = (&self.used[queue], self.root.guaranteed(queue, self.root.now));
        self.turns.push(Reverse(Turn {
            // A queue that is guaranteed nothing goes last.
            share_of_guarantee: used.shares(&guaranteed).max().unwrap_or(UNLIMITED),
            share_of_root: self.root.size(used),
            position,
        }));
    }
}
