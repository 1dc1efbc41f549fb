//! Releasing held pods: booked ones at once, then borrowers into what every near frame leaves free.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap, VecDeque},
};

use super::{
    Calendar, Note, Rulings,
    amounts::{Amounts, UNLIMITED},
    frame::Frame,
    hold::Hold,
    scene::{Pod, SLOTS, Scene},
};
use crate::engine::{Account, NEVER, Seconds, Span, Time, format_duration};

/// For how long smaller pods may go past a borrower before room is saved up for it.
const PATIENCE: Seconds = 30;
/// Between a release and the start from which a pod's run time counts.
const STARTING_TIME: Seconds = 5;
/// Borrowers released under one root in one pass. The watch's echo of them brings the next.
const MAX_LOANS: usize = 256;
/// A borrower that is steered gets a choice, for the scheduler knows of constraints that laycan does not.
const CHOICE_OF_NODES: usize = 16;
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

struct Lender<'a> {
    frames: &'a mut [Frame],
    calendar: &'a dyn Calendar,
    /// For each node, when a booking next starts on it.
    needed_at: Vec<Time>,
    /// Borrowers that stated their run times, with their nodes. The first to end is the first.
    backfilled: Vec<(usize, Option<usize>)>,
}

impl Scene<'_> {
    pub fn lend(&mut self, frames: &mut [Frame], calendar: &dyn Calendar, rulings: &mut Rulings) {
        if !self.pods.iter().any(|pod| pod.held) {
            return;
        }
        for pod in self
            .pods
            .iter_mut()
            .filter(|pod| pod.held && pod.gone_by < NEVER)
        {
            pod.gone_by += STARTING_TIME;
        }
        let mut lender = self.lender(frames, calendar);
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
                    let berth = Berth {
                        nodes: pod.node.into_iter().collect(),
                        binding: true,
                    };
                    self.release(pod, &berth, rulings);
                    continue;
                }
            };
            rulings.notes.push((pod.uid(), hold.note()));
        }
        self.serve(borrowers, &mut lender, rulings);
    }

    fn lender<'a>(&self, frames: &'a mut [Frame], calendar: &'a dyn Calendar) -> Lender<'a> {
        let mut needed_at = vec![NEVER; self.nodes.len()];
        let waves = self
            .bookings
            .iter()
            .flat_map(|booking| &booking.booked.waves);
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
        Lender {
            frames,
            calendar,
            needed_at,
            backfilled,
        }
    }

    fn reason_to_wait(&self, pod: &Pod<'_>) -> Option<Hold> {
        if let Some(cause) = pod
            .tracked
            .refusal(self.now)
            .filter(|_| !pod.tracked.is_at_rest(self.now))
        {
            return Some(Hold::Refused(cause.into()));
        }
        let booking = pod.booking.map(|booking| &self.bookings[booking]);
        if let Some(booking) = booking {
            let start = booking.waves.iter().map(|(span, _)| span.start).min()?;
            if start > self.now {
                return Some(Hold::NotStarted(booking.booked.name.clone(), start));
            }
        }
        pod.orphan
            .clone()
            .filter(|_| !pod.shelter.contains(self.now))
            .map(Hold::QueueNotReady)
    }

    /// A pod that replaces one evicted at the end of its booking must not take the room again.
    fn would_be_drained(&self, pod: &Pod<'_>, lender: &Lender<'_>) -> bool {
        let mut due = lender.frames.iter().filter(|frame| {
            (pod.shelter.end..pod.gone_by).contains(&frame.time)
                && frame.time - pod.notice <= self.now
        });
        due.any(|frame| {
            let fits = |room: &Amounts| pod.cost.fits(room);
            let on_nodes = pod.node.map_or_else(
                || frame.nodes.iter().any(fits),
                |node| fits(&frame.nodes[node]),
            );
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
            lines
                .entry(self.pods[index].queue)
                .or_default()
                .push_back(index);
        }
        let mut turns: BinaryHeap<_> = lines
            .iter()
            .map(|(queue, line)| turn(*queue, &used[*queue], line[0]))
            .collect();
        let (mut refusals, mut passed, mut loans) =
            (Vec::<(usize, Hold)>::new(), Vec::<usize>::new(), 0);
        while let Some(Reverse((.., index, queue))) = turns.pop().filter(|_| loans < MAX_LOANS) {
            let pod = &self.pods[index];
            let known = refusals
                .iter()
                .find(|(other, _)| self.pods[*other].is_like(pod));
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
                    rulings
                        .overtaken
                        .extend(overtaken.map(|other| self.pods[other].uid()));
                }
                Err(hold) => rulings
                    .notes
                    .push((pod.uid(), self.explain(index, hold.note()))),
            }
            if let Some(line) = lines.get_mut(&queue) {
                line.pop_front();
                turns.extend(line.front().map(|next| turn(queue, &used[queue], *next)));
            }
        }
    }

    /// The position of the one that has been passed over for longest, if borrowers are all that it waits for.
    fn most_starved(&self, borrowers: &[usize], lender: &Lender<'_>) -> Option<usize> {
        let since = |position: &usize| self.pods[borrowers[*position]].tracked.overtaken;
        let overdue =
            |position: &usize| since(position).is_some_and(|time| self.now >= time + PATIENCE);
        let mut starved: Vec<_> = (0..borrowers.len()).filter(overdue).collect();
        starved.sort_by_key(since);
        starved.first()?;
        let frames: Vec<_> = lender
            .frames
            .iter()
            .map(|frame| self.empty_frame(frame.time))
            .collect();
        starved.into_iter().find(|position| {
            let pod = &self.pods[borrowers[*position]];
            let line = &self.queues[pod.queue].line;
            frames.iter().all(|frame| {
                line.iter()
                    .all(|queue| pod.cost.fits(&frame.queues[*queue]))
            }) && (!self.has_nodes() || self.nearest_node(pod, &lender.frames[0]).is_some())
                && self.booked_ahead(pod, lender, &[]).is_none()
        })
    }

    /// The node that lacks the least for the pod, of those that would hold it without their borrowers.
    fn nearest_node(&self, pod: &Pod<'_>, frame: &Frame) -> Option<usize> {
        let mut rooms = frame.nodes.clone();
        for other in self
            .pods
            .iter()
            .filter(|other| !other.held && !other.shelter.contains(self.now))
        {
            other.node.inspect(|node| rooms[*node] += &other.cost);
        }
        let nodes =
            (0..rooms.len()).filter(|n| pod.cost.fits(&rooms[*n]) && pod.allows(&self.nodes[*n]));
        nodes.min_by_key(|node| pod.cost.beyond(&frame.nodes[*node]).size(&self.whole))
    }

    /// Sets the pod's room aside. One that waits only on its own queue's maximum holds up no other queue.
    fn save_up(&self, pod: &Pod<'_>, frames: &mut [Frame]) {
        let line = &self.queues[pod.queue].line;
        let is_short = |queue: &usize| {
            frames
                .iter()
                .any(|frame| !pod.cost.fits(&frame.queues[*queue]))
        };
        let highest = line.iter().rposition(is_short).unwrap_or(line.len() - 1);
        let node = self
            .nearest_node(pod, &frames[0])
            .filter(|_| line[highest] == 0);
        for frame in frames {
            line[..=highest]
                .iter()
                .for_each(|queue| frame.queues[*queue] -= &pod.cost);
            if let Some(node) = node {
                frame.nodes[node] -= &pod.cost;
                frame.earmarked[node] = true;
            }
        }
    }

    fn blame_saving(
        &self,
        hold: Hold,
        pod: usize,
        lender: &Lender<'_>,
        unsaved: Option<&mut [Frame]>,
    ) -> Hold {
        let would_fit = |frames| {
            let (needed_at, backfilled) = (lender.needed_at.clone(), lender.backfilled.clone());
            self.fit(
                pod,
                &Lender {
                    frames,
                    calendar: lender.calendar,
                    needed_at,
                    backfilled,
                },
            )
            .is_ok()
        };
        if hold.is_for_room() && unsaved.is_some_and(would_fit) {
            Hold::Yielding
        } else {
            hold
        }
    }

    fn fit(&self, index: usize, lender: &Lender<'_>) -> Result<Berth, Hold> {
        let pod = &self.pods[index];
        let line = &self.queues[pod.queue].line;
        let names = |queue: usize, kind: usize| {
            (
                self.queues[queue].level.name.clone(),
                self.kinds[kind].clone(),
            )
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
        let frames = lender
            .frames
            .iter()
            .filter(|frame| pod.borrows_at(frame.time));
        let late = |time: Time| {
            (pod.gone_by < NEVER && time > self.now).then_some(Hold::WouldNotEndInTime(time))
        };
        for (frame, &queue) in frames
            .clone()
            .flat_map(|frame| line.iter().map(move |q| (frame, q)))
        {
            if let Some(kind) = pod.cost.first_short(&frame.queues[queue]) {
                let (queue, resource) = names(queue, kind);
                return Err(late(frame.time).unwrap_or(Hold::NoRoom { queue, resource }));
            }
        }
        if let Some(time) = self.booked_ahead(pod, lender, &lender.backfilled) {
            return Err(Hold::WouldNotEndInTime(time));
        }
        if !self.has_nodes() {
            return Ok(Berth::default());
        }

        let is_free = |node: &usize| {
            frames
                .clone()
                .all(|frame| pod.cost.fits(&frame.nodes[*node]))
        };
        let is_earmarked = |node: &usize| lender.frames.iter().any(|frame| frame.earmarked[*node]);
        let (mut nodes, barred): (Vec<_>, Vec<_>) =
            (0..self.nodes.len()).filter(holds).partition(is_free);
        // It blocks the least where no booking is coming, and where it leaves the least room unused.
        nodes.sort_by_cached_key(|node| {
            let needed_at = Some(lender.needed_at[*node]).filter(|time| *time < pod.gone_by);
            (
                Reverse(needed_at.unwrap_or(NEVER)),
                lender.frames[0].nodes[*node].size(&self.whole),
            )
        });
        let mut hold = Hold::NoRoomOnNodes;
        let in_time = nodes.into_iter().filter(|node| {
            let clash = self.booked_ahead_on(*node, pod, lender);
            clash
                .inspect(|time| hold = Hold::WouldNotEndInTime(*time))
                .is_none()
        });
        let nodes: Vec<_> = in_time.take(CHOICE_OF_NODES).collect();
        let binding = self.root.names_nodes || barred.iter().any(is_earmarked);
        if nodes.is_empty() {
            Err(hold)
        } else {
            Ok(Berth { nodes, binding })
        }
    }

    /// For a pod with a stated run time: when bookings would first need its room in a queue.
    fn booked_ahead(
        &self,
        pod: &Pod<'_>,
        lender: &Lender<'_>,
        others: &[(usize, Option<usize>)],
    ) -> Option<Time> {
        let life = self.life(pod)?;
        let clash = |queue: &usize| {
            let (level, others) = (
                self.queues[*queue].level,
                others.iter().map(|(other, _)| &self.pods[*other]),
            );
            let others: Vec<_> = others
                .filter(|other| self.queues[other.queue].line.contains(queue))
                .collect();
            level.allotment.within(life).find_map(|(span, _)| {
                let room = self.maximum(*queue, span.start);
                self.first_clash(
                    &Account::Queue(level.name.clone()),
                    room,
                    pod,
                    &others,
                    span,
                    lender,
                )
            })
        };
        self.queues[pod.queue].line.iter().filter_map(clash).min()
    }

    fn booked_ahead_on(&self, node: usize, pod: &Pod<'_>, lender: &Lender<'_>) -> Option<Time> {
        let life = self.life(pod).filter(|_| self.root.names_nodes)?;
        let others = lender
            .backfilled
            .iter()
            .filter(|(_, place)| *place == Some(node));
        let others: Vec<_> = others.map(|(other, _)| &self.pods[*other]).collect();
        let node = &self.nodes[node];
        let room = node.room.zip(&node.foreign, |room, taken| room - taken);
        self.first_clash(
            &Account::Node(node.name.clone()),
            room,
            pod,
            &others,
            life,
            lender,
        )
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
        lender: &Lender<'_>,
    ) -> Option<Time> {
        room -= &pod.cost;
        others.iter().for_each(|other| room -= &other.cost);
        let mut others = others.iter().peekable();
        loop {
            let kinds = self
                .kinds
                .iter()
                .enumerate()
                .filter(|(kind, _)| pod.cost[*kind] > 0);
            let clashes = kinds.filter_map(|(kind, name)| {
                lender.calendar.first_above(account, name, span, room[kind])
            });
            span.start = clashes.min()?;
            let ended = std::iter::from_fn(|| others.next_if(|other| other.gone_by <= span.start));
            if ended.inspect(|other| room += &other.cost).count() == 0 {
                return Some(span.start);
            }
        }
    }

    fn grant(&self, index: usize, berth: &Berth, lender: &mut Lender<'_>, rulings: &mut Rulings) {
        let (pod, node) = (&self.pods[index], berth.nodes.first().copied());
        for frame in lender
            .frames
            .iter_mut()
            .filter(|frame| pod.borrows_at(frame.time))
        {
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
        let note = Note {
            warning: false,
            reason: "Borrowing",
            message,
        };
        rulings.notes.push((pod.uid(), self.explain(index, note)));
    }

    /// Tells a pod that names a Reservation why it is only a borrower.
    fn explain(&self, index: usize, mut note: Note) -> Note {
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
    fn borrows_at(&self, time: Time) -> bool {
        time < self.gone_by && !self.shelter.contains(time)
    }

    /// Whether what refuses one would refuse the other.
    fn is_like(&self, other: &Self) -> bool {
        let (own, others) = (&self.tracked.facts, &other.tracked.facts);
        (self.queue, self.gone_by, self.shelter) == (other.queue, other.gone_by, other.shelter)
            && own.cost == others.cost
            && own.wishes == others.wishes
    }
}
