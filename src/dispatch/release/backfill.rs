//! Whether a borrower that states a run time ends before bookings need its room.
//!
//! Within the lead time it is judged as any other. Beyond that it is held against the ledger, beside
//! the other borrowers that have stated theirs. The rest do not count: they can be evicted.

use super::room_to_lend::Backfilled;
use crate::{
    dispatch::{
        amounts::Amounts,
        gate_reason::GateReason,
        ids::{NodeIx, PodIx, QueueIx},
        snapshot::RootSnapshot,
    },
    engine::{Account, MINUTE, Seconds, Span, Time},
    model::calendar::{BookedLoad, LoadRequest},
};

/// Asked for on top of a run time, so that a calendar still covers it when it is a little old.
const MARGIN: Seconds = MINUTE;

/// The part of one pod's run time that lies beyond the lead time.
pub(super) struct Backfill<'a> {
    root: &'a RootSnapshot<'a>,
    booked: &'a BookedLoad,
    pod: PodIx,
    span: Span,
}

/// How much of the ledger the calendar must include for these borrowers.
pub(super) fn load_to_request(
    root: &RootSnapshot<'_>,
    borrowers: impl Iterator<Item = PodIx>,
) -> Option<LoadRequest> {
    let mut request = None;
    for pod in borrowers {
        let Some(span) = beyond_lead_time(root, pod) else { continue };
        let LoadRequest { run_time, queues } = request.get_or_insert_default();
        *run_time = (span.end - root.now + MARGIN).max(*run_time);
        queues.extend(root.path_of(pod).iter().map(|queue| root.queues[*queue].name.clone()));
    }
    request
}

fn beyond_lead_time(root: &RootSnapshot<'_>, pod: PodIx) -> Option<Span> {
    let span = Span::new(root.end_of_lead_time(), root.pods[pod].ends_by?);
    (!span.is_empty()).then_some(span)
}

impl<'a> Backfill<'a> {
    /// `None` if the pod states no run time, or one that is over within the lead time.
    pub fn of(root: &'a RootSnapshot<'a>, pod: PodIx) -> Result<Option<Self>, GateReason> {
        let Some(span) = beyond_lead_time(root, pod) else { return Ok(None) };
        // The queues above it were asked for with it.
        let queue = Account::Queue(root.queues[root.pods[pod].queue].name.clone());
        match root.calendar.booked_load.get(root.name()) {
            Some(booked) if span.end <= booked.end() && booked.includes(&queue) => {
                Ok(Some(Self { root, booked, pod, span }))
            }
            _ => Err(GateReason::AwaitingCalendar),
        }
    }

    /// When bookings would first need the pod's room in one of its queues.
    pub fn first_clash_in_queues(&self, others: &[Backfilled]) -> Option<Time> {
        let path = self.root.path_of(self.pod).iter();
        path.filter_map(|queue| self.first_clash_in_queue(*queue, others)).min()
    }

    /// When bookings would first need the pod's room on `node`.
    pub fn first_clash_on_node(&self, index: NodeIx, others: &[Backfilled]) -> Option<Time> {
        if !self.root.spec.names_nodes {
            return None;
        }
        let node = &self.root.nodes[index];
        let others: Vec<_> = others.iter().filter(|other| other.node == Some(index)).collect();
        let account = Account::Node(node.info.name.clone());
        self.first_clash(&account, &node.room - &node.foreign, &others, self.span)
    }

    fn first_clash_in_queue(&self, index: QueueIx, others: &[Backfilled]) -> Option<Time> {
        let (root, queue) = (self.root, &self.root.queues[index]);
        let others: Vec<_> =
            others.iter().filter(|other| root.path_of(other.pod).contains(&index)).collect();
        let account = Account::Queue(queue.name.clone());
        queue.allotment?.within(self.span).find_map(|(span, _)| {
            self.first_clash(&account, root.maximum(index, span.start), &others, span)
        })
    }

    /// When `room` first fails to hold the account's bookings, the pod, and those of `others` that
    /// have not ended.
    fn first_clash(
        &self,
        account: &Account,
        mut room: Amounts,
        mut others: &[&Backfilled],
        mut span: Span,
    ) -> Option<Time> {
        let (pods, cost) = (&self.root.pods, &self.root.pods[self.pod].cost);
        room -= cost;
        for other in others {
            room -= &pods[other.pod].cost;
        }
        loop {
            let asked = self.root.resources.iter().filter(|(resource, _)| cost[*resource] > 0);
            let clashes = asked.filter_map(|(resource, name)| {
                self.booked.first_above(account, name, span, room[resource])
            });
            span.start = clashes.min()?;
            let (ended, running) =
                others.split_at(others.partition_point(|other| other.ends_by <= span.start));
            if ended.is_empty() {
                return Some(span.start);
            }
            for other in ended {
                room += &pods[other.pod].cost;
            }
            others = running;
        }
    }
}
