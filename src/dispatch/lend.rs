//! Releasing held pods: booked ones at once, then borrowers into what every near frame leaves free.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap, VecDeque},
};

use super::{
    Rulings,
    amounts::{Amounts, UNLIMITED},
    frame::Frame,
    hold::Hold,
    scene::{Pod, Scene},
};
use crate::{
    api::reason::PodReason,
    engine::{MINUTE, NEVER, Seconds, Time, format_duration},
    model::Event,
};

/// Between a release and the start from which a pod's run time counts.
const STARTING_TIME: Seconds = 5;
/// Borrowers released under one root in one pass. The watch's echo of them brings the next.
const MAX_LOANS: usize = 256;
/// Kinds of pod per pass whose refusal is remembered for their like.
const KNOWN_REFUSALS: usize = 64;

/// Where a borrower may go.
#[derive(Default)]
pub(super) struct Berth {
    /// The best first.
    pub nodes: Vec<usize>,
    /// Other nodes look free to the scheduler, but are not.
    pub binding: bool,
}

pub(super) struct Lender<'a> {
    pub frames: &'a mut [Frame],
    /// For each node, when a booking next starts on it.
    pub needed_at: Vec<Time>,
    /// Borrowers that stated their run times, with their nodes. The first to end is the first.
    pub backfilled: Vec<(usize, Option<usize>)>,
}

impl Scene<'_> {
    pub fn lend(&mut self, frames: &mut [Frame], rulings: &mut Rulings) {
        if !self.pods.iter().any(|pod| pod.held) {
            return;
        }
        for pod in self.pods.iter_mut().filter(|pod| pod.held && pod.gone_by < NEVER) {
            pod.gone_by += STARTING_TIME;
            let root = self.queues[0].level.name.clone();
            let run_time = rulings.request.run_times.entry(root).or_default();
            *run_time = (pod.gone_by - self.now + MINUTE).max(*run_time);
        }
        let mut lender = self.lender(frames);
        let mut borrowers = Vec::new();
        for (index, pod) in self.pods.iter().enumerate().filter(|(_, pod)| pod.held) {
            let hold = match self.reason_to_wait(pod) {
                Some(hold) => hold,
                None if !pod.shelter.contains(self.now) => {
                    borrowers.push(index);
                    continue;
                }
                None if self.would_be_drained(pod, &lender) => Hold::Ending(pod.shelter.end),
                None => {
                    let berth = Berth { nodes: pod.node.into_iter().collect(), binding: true };
                    self.release(pod, &berth, rulings);
                    continue;
                }
            };
            rulings.notes.push((pod.uid(), hold.note()));
        }
        self.serve(borrowers, &mut lender, rulings);
    }

    fn lender<'a>(&self, frames: &'a mut [Frame]) -> Lender<'a> {
        let mut needed_at = vec![NEVER; self.nodes.len()];
        let waves = self.bookings.iter().flat_map(|booking| &booking.booked.waves);
        for wave in waves.filter(|wave| wave.span.start > self.now) {
            for node in wave.nodes.iter().filter_map(|(name, _)| self.node(name)) {
                needed_at[node] = needed_at[node].min(wave.span.start);
            }
        }
        let pods = self.pods.iter().enumerate();
        let timed = pods.filter(|(_, pod)| {
            self.is_there(pod, self.now) && pod.gone_by < NEVER && !pod.shelter.contains(self.now)
        });
        let mut backfilled: Vec<_> = timed.map(|(index, pod)| (index, pod.node)).collect();
        backfilled.sort_by_key(|(pod, _)| self.pods[*pod].gone_by);
        Lender { frames, needed_at, backfilled }
    }

    fn reason_to_wait(&self, pod: &Pod<'_>) -> Option<Hold> {
        if let Some(cause) =
            pod.tracked.refusal(self.now).filter(|_| !pod.tracked.is_at_rest(self.now))
        {
            return Some(Hold::Refused(cause.message.clone()));
        }
        let booking = pod.booking.map(|booking| &self.bookings[booking]);
        if let Some(booking) = booking {
            let start = booking.waves.iter().map(|(span, _)| span.start).min()?;
            if start > self.now {
                return Some(Hold::NotStarted(booking.booked.name.clone(), start));
            }
        }
        pod.orphan.clone().filter(|_| !pod.shelter.contains(self.now)).map(Hold::QueueNotReady)
    }

    /// A pod that replaces one evicted at the end of its booking must not take the room again.
    fn would_be_drained(&self, pod: &Pod<'_>, lender: &Lender<'_>) -> bool {
        let mut due = lender.frames.iter().filter(|frame| {
            (pod.shelter.end..pod.gone_by).contains(&frame.time)
                && frame.time - pod.notice <= self.now
        });
        due.any(|frame| {
            let fits = |room: &Amounts| pod.cost.fits(room);
            let on_nodes = pod
                .node
                .map_or_else(|| frame.nodes.iter().any(fits), |node| fits(&frame.nodes[node]));
            !fits(&frame.queues[0]) || (self.has_nodes() && !on_nodes)
        })
    }

    /// The queue furthest below its guarantee goes next, with its oldest pod.
    fn serve(&self, mut borrowers: Vec<usize>, lender: &mut Lender<'_>, rulings: &mut Rulings) {
        let mut unsaved = None;
        if let Some(position) = self.most_starved(&borrowers, lender) {
            let index = borrowers.remove(position);
            match self.fit(index, lender) {
                Ok(berth) => self.grant(index, &berth, lender, rulings),
                Err(hold) => {
                    unsaved = Some(lender.frames.to_vec());
                    self.save_up(&self.pods[index], lender.frames);
                    rulings.notes.push((self.pods[index].uid(), hold.note()));
                }
            }
        }
        let mut used = vec![self.zero(); self.queues.len()];
        for pod in self.pods.iter().filter(|pod| !pod.held) {
            used[pod.queue] += &pod.cost;
        }
        let turn = |queue: usize, used: &Amounts, next: usize| {
            let guaranteed =
                self.amounts(&self.queues[queue].level.allotment.at(self.now).guaranteed);
            let share = used.shares(&guaranteed).max().unwrap_or(UNLIMITED);
            Reverse((share, used.size(&self.whole), next, queue))
        };
        let mut lines = BTreeMap::<usize, VecDeque<usize>>::new();
        for index in borrowers {
            lines.entry(self.pods[index].queue).or_default().push_back(index);
        }
        let mut turns: BinaryHeap<_> =
            lines.iter().map(|(queue, line)| turn(*queue, &used[*queue], line[0])).collect();
        let (mut refusals, mut passed, mut loans) =
            (Vec::<(usize, Hold)>::new(), Vec::<usize>::new(), 0);
        while let Some(Reverse((.., index, queue))) = turns.pop().filter(|_| loans < MAX_LOANS) {
            let pod = &self.pods[index];
            let known = refusals.iter().find(|(other, _)| self.pods[*other].is_like(pod));
            let outcome = match known {
                Some((_, hold)) => Err(hold.clone()),
                None => self.fit(index, lender).map_err(|hold| {
                    let hold = self.blame_saving(hold, index, lender, unsaved.as_deref_mut());
                    if refusals.len() < KNOWN_REFUSALS {
                        refusals.push((index, hold.clone()));
                    }
                    if hold.is_for_room() {
                        passed.push(index);
                    }
                    hold
                }),
            };
            match outcome {
                Ok(berth) => {
                    self.grant(index, &berth, lender, rulings);
                    used[queue] += &pod.cost;
                    loans += 1;
                    let larger = |other: &mut usize| !self.pods[*other].cost.fits(&pod.cost);
                    let overtaken = passed.extract_if(.., larger);
                    rulings.overtaken.extend(overtaken.map(|other| self.pods[other].uid()));
                }
                Err(Hold::Unanswered) => {}
                Err(hold) => rulings.notes.push((pod.uid(), self.explain(index, hold.note()))),
            }
            if let Some(line) = lines.get_mut(&queue) {
                line.pop_front();
                turns.extend(line.front().map(|next| turn(queue, &used[queue], *next)));
            }
        }
    }

    fn grant(&self, index: usize, berth: &Berth, lender: &mut Lender<'_>, rulings: &mut Rulings) {
        let (pod, node) = (&self.pods[index], berth.nodes.first().copied());
        for frame in lender.frames.iter_mut().filter(|frame| pod.borrows_at(frame.time)) {
            frame.charge(self, pod, node);
        }
        if pod.gone_by < NEVER {
            let place = lender
                .backfilled
                .partition_point(|(other, _)| self.pods[*other].gone_by <= pod.gone_by);
            lender.backfilled.insert(place, (index, node));
        }
        self.release(pod, berth, rulings);
        let longest = Self::longest_grace(self.root.lead_time);
        let mut message =
            "released as a borrower, so it is evicted if a booking needs its room".to_owned();
        if pod.tracked.facts.grace > longest {
            message += &format!(", with a grace period of only {}", format_duration(longest));
        } else if pod.reservation.is_none() {
            return;
        }
        let note = Event::normal(PodReason::Borrowing, message);
        rulings.notes.push((pod.uid(), self.explain(index, note)));
    }

    /// Tells a pod that names a Reservation why it is only a borrower.
    fn explain(&self, index: usize, mut note: Event) -> Event {
        let pod = &self.pods[index];
        let why = match (&pod.reservation, pod.booking, self.unnamed_device(index)) {
            (None, ..) => return note,
            (_, None, _) => "its booking is over".into(),
            (.., Some(device)) => format!("its Reservation books no {device}"),
            _ if self.root.names_nodes => {
                "its booking has no room left for it on a node that it can use".into()
            }
            _ => "its booking has no room left for it".into(),
        };
        note.message = format!("{why}: {}", note.message);
        note
    }
}

impl Pod<'_> {
    pub fn borrows_at(&self, time: Time) -> bool {
        time < self.gone_by && !self.shelter.contains(time)
    }

    /// Whether what refuses one would refuse the other.
    fn is_like(&self, other: &Self) -> bool {
        let (own, others) = (&self.tracked.facts, &other.tracked.facts);
        (self.queue, self.gone_by, self.shelter) == (other.queue, other.gone_by, other.shelter)
            && own.cost == others.cost
            && own.constraints == others.constraints
    }
}
