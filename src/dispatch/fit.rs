//! Whether a borrower fits, and where: in the near frames and, if it states a run time, beyond them.

use std::cmp::Reverse;

use super::{
    amounts::Amounts,
    hold::Hold,
    lend::{Berth, Lender},
    scene::{Pod, SLOTS, Scene},
};
use crate::engine::{Account, NEVER, Span, Time};

/// A borrower that is steered gets a choice, for the scheduler knows of constraints that laycan does not.
const CHOICE_OF_NODES: usize = 16;

impl Scene<'_> {
    pub fn fit(&self, index: usize, lender: &Lender<'_>) -> Result<Berth, Hold> {
        let pod = &self.pods[index];
        let line = &self.queues[pod.queue].line;
        let names = |queue: usize, kind: usize| {
            (self.queues[queue].level.name.clone(), self.kinds[kind].clone())
        };
        for &queue in line {
            if let Some(kind) = pod.cost.first_short(&self.maximum(queue, self.now)) {
                let (queue, resource) = names(queue, kind);
                return Err(Hold::ExceedsMaximum { queue, resource });
            }
        }
        let holds = |node: &usize| {
            let mut cost = pod.tracked.facts.cost.iter();
            pod.cost.fits(&self.nodes[*node].room)
                && cost.all(|(kind, n)| n == 0 || **kind == *SLOTS || self.kinds.contains(kind))
                && pod.allows(&self.nodes[*node])
        };
        if self.has_nodes() && !(0..self.nodes.len()).any(|node| holds(&node)) {
            return Err(Hold::NoNodeFits);
        }
        let frames = lender.frames.iter().filter(|frame| pod.borrows_at(frame.time));
        let late = |time: Time| {
            (pod.gone_by < NEVER && time > self.now).then_some(Hold::WouldNotEndInTime(time))
        };
        for (frame, &queue) in frames.clone().flat_map(|frame| line.iter().map(move |q| (frame, q)))
        {
            if let Some(kind) = pod.cost.first_short(&frame.queues[queue]) {
                let (queue, resource) = names(queue, kind);
                return Err(late(frame.time).unwrap_or(Hold::NoRoom { queue, resource }));
            }
        }
        if !self.is_answered(pod) {
            return Err(Hold::Unanswered);
        }
        if let Some(time) = self.booked_ahead(pod, &lender.backfilled) {
            return Err(Hold::WouldNotEndInTime(time));
        }
        if !self.has_nodes() {
            return Ok(Berth::default());
        }

        let is_free = |node: &usize| frames.clone().all(|frame| pod.cost.fits(&frame.nodes[*node]));
        let is_earmarked = |node: &usize| lender.frames.iter().any(|frame| frame.earmarked[*node]);
        let (mut nodes, barred): (Vec<_>, Vec<_>) =
            (0..self.nodes.len()).filter(holds).partition(is_free);
        // It blocks the least where no booking is coming, and where it leaves the least room unused.
        nodes.sort_by_cached_key(|node| {
            let needed_at = Some(lender.needed_at[*node]).filter(|time| *time < pod.gone_by);
            (Reverse(needed_at.unwrap_or(NEVER)), lender.frames[0].nodes[*node].size(&self.whole))
        });
        let mut hold = Hold::NoRoomOnNodes;
        let in_time = nodes.into_iter().filter(|node| {
            let Some(time) = self.booked_ahead_on(*node, pod, lender) else { return true };
            hold = Hold::WouldNotEndInTime(time);
            false
        });
        let nodes: Vec<_> = in_time.take(CHOICE_OF_NODES).collect();
        let binding = self.root.names_nodes || barred.iter().any(is_earmarked);
        if nodes.is_empty() { Err(hold) } else { Ok(Berth { nodes, binding }) }
    }

    /// For a pod with a stated run time: when bookings would first need its room in a queue.
    pub fn booked_ahead(&self, pod: &Pod<'_>, others: &[(usize, Option<usize>)]) -> Option<Time> {
        let life = self.life(pod)?;
        let clash = |queue: &usize| {
            let (level, others) =
                (&self.queues[*queue].level, others.iter().map(|(other, _)| &self.pods[*other]));
            let others: Vec<_> =
                others.filter(|other| self.queues[other.queue].line.contains(queue)).collect();
            level.allotment.within(life).find_map(|(span, _)| {
                let room = self.maximum(*queue, span.start);
                self.first_clash(&Account::Queue(level.name.clone()), room, pod, &others, span)
            })
        };
        self.queues[pod.queue].line.iter().filter_map(clash).min()
    }

    fn booked_ahead_on(&self, node: usize, pod: &Pod<'_>, lender: &Lender<'_>) -> Option<Time> {
        let life = self.life(pod).filter(|_| self.root.names_nodes)?;
        let others = lender.backfilled.iter().filter(|(_, place)| *place == Some(node));
        let others: Vec<_> = others.map(|(other, _)| &self.pods[*other]).collect();
        let node = &self.nodes[node];
        let room = &node.room - &node.foreign;
        self.first_clash(&Account::Node(node.name.clone()), room, pod, &others, life)
    }

    pub fn is_answered(&self, pod: &Pod<'_>) -> bool {
        let booked = self.outlook.booked_load.get(&self.queues[0].level.name);
        self.life(pod).is_none_or(|life| booked.is_some_and(|booked| life.end <= booked.end()))
    }

    /// The part of a stated run time that lies beyond the near frames.
    fn life(&self, pod: &Pod<'_>) -> Option<Span> {
        let life = Span::new(self.now + self.root.lead_time, pod.gone_by);
        (pod.gone_by < NEVER && !life.is_empty()).then_some(life)
    }

    /// When `room` first fails to hold the account's bookings, the pod, and those of `others` that
    /// have not ended. Borrowers with no stated end do not count: they can be evicted.
    fn first_clash(
        &self,
        account: &Account,
        mut room: Amounts,
        pod: &Pod<'_>,
        others: &[&Pod<'_>],
        mut span: Span,
    ) -> Option<Time> {
        room -= &pod.cost;
        others.iter().for_each(|other| room -= &other.cost);
        let mut others = others.iter().peekable();
        loop {
            let kinds = self.kinds.iter().enumerate().filter(|(kind, _)| pod.cost[*kind] > 0);
            let clashes = kinds.filter_map(|(kind, name)| {
                self.outlook
                    .booked_load
                    .get(&self.queues[0].level.name)?
                    .first_above(account, name, span, room[kind])
            });
            span.start = clashes.min()?;
            let ended = std::iter::from_fn(|| others.next_if(|other| other.gone_by <= span.start));
            if ended.inspect(|other| room += &other.cost).count() == 0 {
                return Some(span.start);
            }
        }
    }
}
