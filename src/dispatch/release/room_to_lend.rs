//! What can still be lent, as borrowers are released one by one. A clone is a trial.

use std::collections::{BTreeMap, BTreeSet};

use typed_index_collections::{TiVec, ti_vec};

use super::borrower::Borrower;
use crate::{
    dispatch::{
        amounts::Amounts,
        context::Context,
        forecast::{FreeCapacity, Terminations},
        ids::{NodeIx, PodIx, QueueIx},
        snapshot::{RootSnapshot, Standing},
    },
    engine::{NEVER, Time},
};

#[derive(Clone)]
pub(super) struct RoomToLend {
    /// Now, and at each start within the lead time.
    pub free: Vec<FreeCapacity>,
    /// For each node, when a booking next starts on it.
    pub next_booked: TiVec<NodeIx, Time>,
    /// To the borrowers that have stated a run time, and are not to be evicted before that is over.
    pub backfilled: Loans,
    /// To all borrowers. Empty unless a workload waits for a try.
    pub lent: Loans,
    /// Of the pods that this cycle has placed, each with its node. `Neighbours` has the others, and
    /// is too large to copy for each trial.
    pub conflict_keys: BTreeSet<(u64, NodeIx)>,
}

/// What borrowers take, by when they will have given it back. Idle room counts as less than nothing.
#[derive(Clone, Default)]
pub(super) struct Loans {
    pub queues: BTreeMap<QueueIx, BTreeMap<Time, Amounts>>,
    pub nodes: BTreeMap<NodeIx, BTreeMap<Time, Amounts>>,
}

/// Room on one node for `count` pods of one of a borrower's parts.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub part: usize,
    pub node: NodeIx,
    pub count: u32,
}

impl Loans {
    fn add_to_queues(
        &mut self,
        root: &RootSnapshot<'_>,
        queue: QueueIx,
        until: Time,
        cost: &Amounts,
    ) {
        for &queue in &root.queues[queue].path {
            add(self.queues.entry(queue).or_default(), until, cost);
        }
    }

    fn add_to_node(&mut self, node: Option<NodeIx>, until: Time, cost: &Amounts) {
        if let Some(node) = node {
            add(self.nodes.entry(node).or_default(), until, cost);
        }
    }
}

fn add(loans: &mut BTreeMap<Time, Amounts>, until: Time, cost: &Amounts) {
    loans.entry(until).and_modify(|sum| *sum += cost).or_insert_with(|| cost.clone());
}

impl RoomToLend {
    pub fn new(cx: Context<'_>, terminations: &Terminations, free: Vec<FreeCapacity>) -> Self {
        let (root, now) = (cx.root, cx.root.now);
        let mut next_booked: TiVec<NodeIx, _> = ti_vec![NEVER; root.nodes.len()];
        let waves = root.bookings.iter().flat_map(|booking| &booking.info.waves);
        for wave in waves.filter(|wave| wave.span.start > now) {
            for node in wave.nodes.iter().filter_map(|(name, _)| root.node(name)) {
                next_booked[node] = wave.span.start.min(next_booked[node]);
            }
        }
        let (mut backfilled, mut lent) = (Loans::default(), Loans::default());
        for (index, pod) in root.pods.iter_enumerated() {
            if !terminations.is_present_at(root, index, now) || cx.is_protected_at(index, now) {
                continue;
            }
            if let Some(ends_by) = pod.ends_by {
                backfilled.add_to_queues(root, pod.queue, ends_by, &pod.cost);
                backfilled.add_to_node(cx.node_of(index), ends_by, &pod.cost);
            }
            if !root.waiters.is_empty() {
                let until = borrows_until(cx, index);
                let on_node_until = if cx.borrows_node(index) { NEVER } else { until };
                lent.add_to_queues(root, pod.queue, until, &pod.cost);
                lent.add_to_node(cx.node_of(index), on_node_until, &pod.cost);
            }
        }
        for idle in cx.coverage.lent.iter().filter(|idle| idle.span.contains(now)) {
            let room = &root.resources.zero() - &idle.room;
            for loans in [&mut backfilled, &mut lent] {
                loans.add_to_queues(root, root.bookings[idle.booking].queue, idle.span.end, &room);
                loans.add_to_node(idle.node, idle.span.end, &room);
            }
        }
        Self { free, next_booked, backfilled, lent, conflict_keys: BTreeSet::new() }
    }

    pub fn free_now(&self) -> &FreeCapacity {
        &self.free[0]
    }

    pub fn charge(&mut self, root: &RootSnapshot<'_>, borrower: &Borrower<'_>, places: &[Place]) {
        let Borrower { queue, ref total, ends_by, covered, .. } = *borrower;
        let until = ends_by.unwrap_or(NEVER).min(covered.map_or(NEVER, |span| span.start));
        for free in self.free.iter_mut().filter(|free| borrower.borrows_in(free)) {
            for &queue in &root.queues[queue].path {
                free.queues[queue] -= total;
            }
        }
        if let Some(ends_by) = ends_by {
            self.backfilled.add_to_queues(root, queue, ends_by, total);
        }
        if !root.waiters.is_empty() {
            self.lent.add_to_queues(root, queue, until, total);
        }
        for &Place { part, node, count } in places {
            let cost = borrower.parts[part].cost.times(count);
            self.conflict_keys
                .extend(borrower.parts[part].conflict_key(root).map(|key| (key, node)));
            for free in self.free.iter_mut().filter(|free| borrower.borrows_node_in(free, node)) {
                free.nodes[node] -= &cost;
            }
            if let Some(ends_by) = ends_by {
                self.backfilled.add_to_node(Some(node), ends_by, &cost);
            }
            if !root.waiters.is_empty() {
                let until = if borrower.is_off_its_booking(node) { NEVER } else { until };
                self.lent.add_to_node(Some(node), until, &cost);
            }
        }
    }
}

/// Until it ends, or its booking covers it.
fn borrows_until(cx: Context<'_>, pod: PodIx) -> Time {
    let standing = cx.root.running_workload_of(pod).map(|workload| workload.standing);
    let covered_from = match (cx.covered(pod), standing) {
        (Some(span), _) => span.start,
        (None, Some(Standing::Early(Some(start)))) => start,
        (None, _) => NEVER,
    };
    covered_from.min(cx.root.pods[pod].ends_by.unwrap_or(NEVER))
}
