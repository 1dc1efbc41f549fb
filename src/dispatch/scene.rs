//! One root as a pass sees it: its queues, nodes, bookings and pods, all by position.

use std::{
    borrow::Cow,
    cell::OnceCell,
    collections::{BTreeSet, HashMap},
};

use super::{
    Rulings,
    amounts::{Amounts, UNLIMITED},
    cast::Cast,
    roster::Tracked,
    seats::Vacancy,
};
use crate::{
    engine::{Amount, NEVER, Name, QueueCapacity, Resources, Seconds, Span, Time},
    model::{
        Calendar, NodeInfo,
        calendar::{Root, UpcomingBooking},
    },
};

pub(super) const SLOTS: &str = "pods";
/// For how long past its grace a terminating pod is still counted on to go.
const STUCK_AFTER: Seconds = 10;
/// Frames times pods and nodes in one pass, which keeps it to tens of milliseconds.
const FRAME_WORK: usize = 400_000;

pub(super) struct Scene<'a> {
    pub now: Time,
    pub outlook: &'a Calendar,
    pub root: &'a Root,
    /// The resources that are counted here.
    pub kinds: Vec<Name>,
    /// What sizes are measured against.
    pub whole: Amounts,
    /// The root is the first.
    pub queues: Vec<Queue<'a>>,
    pub nodes: Vec<Node<'a>>,
    /// The hostnames of nodes that it selects but an older root has.
    pub ceded: OnceCell<Vec<String>>,
    /// The oldest first.
    pub bookings: Vec<Booking<'a>>,
    /// In the order in which they are seated: released as booked, released, held; then by age.
    pub pods: Vec<Pod<'a>>,
}

pub(super) struct Queue<'a> {
    pub level: Cow<'a, QueueCapacity>,
    /// From itself up to the root.
    pub line: Vec<usize>,
}

pub(super) struct Node<'a> {
    pub name: &'a Name,
    pub traits: &'a NodeInfo,
    pub room: Amounts,
    pub foreign: Amounts,
}

pub(super) struct Booking<'a> {
    pub booked: &'a UpcomingBooking,
    pub queue: usize,
    /// 1 for each resource that it names.
    pub named: Amounts,
    /// Its waves' times and totals.
    pub waves: Vec<(Span, Amounts)>,
    pub vacancies: Vec<Vacancy>,
}

pub(super) struct Pod<'a> {
    pub tracked: &'a Tracked,
    pub cost: Amounts,
    /// The part of `cost` that its booking does not name.
    pub extra: Amounts,
    /// The lowest of its queues that still exists.
    pub queue: usize,
    /// Its own queue has been deleted.
    pub orphan: Option<Name>,
    pub reservation: Option<Name>,
    pub booking: Option<usize>,
    /// When its booking covers it.
    pub shelter: Span,
    /// How long before its room is needed it may be evicted.
    pub notice: Seconds,
    pub held: bool,
    /// Where it is bound or, until then, expected.
    pub node: Option<usize>,
    /// It is bound to a node that is not, or is no longer, in the pool.
    pub astray: bool,
    /// When its `activeDeadlineSeconds` will have ended it.
    pub gone_by: Time,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Stays,
    Leaving,
    /// Terminating, but not to be counted on to go in time.
    Stuck,
}

impl Pod<'_> {
    pub fn uid(&self) -> Name {
        self.tracked.facts.id.uid.clone()
    }

    pub const fn is_bound(&self) -> bool {
        self.tracked.facts.node.is_some()
    }

    pub fn allows(&self, node: &Node<'_>) -> bool {
        let constraints = self.tracked.facts.constraints.as_ref();
        constraints.is_none_or(|constraints| constraints.allows(node.traits))
    }

    /// What it takes at `time` that no booking has set aside.
    pub const fn unbooked(&self, time: Time) -> &Amounts {
        if self.shelter.contains(time) { &self.extra } else { &self.cost }
    }
}

impl<'a> Scene<'a> {
    pub fn new(name: &Name, outlook: &'a Calendar, mut cast: Cast<'a>, now: Time) -> Option<Self> {
        let root = outlook.roots.get(name)?;
        let top = outlook.tree.path(name).map(|path| &*path.queue);
        let on_nodes = root.nodes.values().flat_map(|node| node.room.iter());
        let kinds = top.iter().flat_map(|top| top.allotment.at(now).maximum.iter()).chain(on_nodes);
        let booked = cast.bookings.iter().flat_map(|booking| booking.named.iter());
        let kinds: BTreeSet<_> = kinds.map(|(kind, _)| kind).chain(booked).collect();
        let mut scene = Self {
            kinds: kinds.into_iter().cloned().collect(),
            whole: Amounts::default(),
            queues: Vec::new(),
            nodes: Vec::new(),
            bookings: Vec::new(),
            pods: Vec::new(),
            ceded: OnceCell::new(),
            now,
            outlook,
            root,
        };
        let paths = outlook.tree.paths().filter(|path| path.root().name == *name);
        let mut paths: Vec<_> = paths.collect();
        paths.sort_by_key(|path| path.queues().count());
        let places = paths.iter().enumerate();
        let places: HashMap<_, _> = places.map(|(at, path)| (&path.queue.name, at)).collect();
        for path in paths {
            let line = path.queues().filter_map(|level| places.get(&level.name).copied());
            scene.queues.push(Queue { level: Cow::Borrowed(&path.queue), line: line.collect() });
        }
        if top.is_none() {
            let level = QueueCapacity {
                name: name.clone(),
                allotment: Default::default(),
                book_up_to: Default::default(),
                sharing: None,
                is_leaf: false,
                scaled_down: BTreeSet::new(),
                overasked: BTreeSet::new(),
            };
            scene.queues.push(Queue { level: Cow::Owned(level), line: vec![0] });
        }
        let lowest =
            |queues: &[Name]| queues.iter().rev().find_map(|q| places.get(q).copied()).unwrap_or(0);
        scene.whole = scene.maximum(0, now);
        scene.add_nodes(&cast.foreign);

        cast.bookings.sort_by_key(|b| (b.created, &b.namespace, &b.name));
        for booked in cast.bookings {
            let waves = booked.waves.iter();
            let waves = waves.map(|wave| (wave.span, scene.amounts(&wave.pod).times(wave.count)));
            let booking = Booking {
                queue: lowest(&booked.queues),
                named: scene.kinds.iter().map(|kind| booked.named.contains(kind).into()).collect(),
                waves: waves.collect(),
                vacancies: Vec::new(),
                booked,
            };
            scene.bookings.push(booking);
        }
        let bookings = scene.bookings.iter().map(|b| b.booked).enumerate();
        let bookings: HashMap<_, _> =
            bookings.map(|(at, b)| ((&b.namespace, &b.uid), at)).collect();
        cast.pods.sort_by_key(|(pod, ..)| {
            let rank = pod.stamp().map_or(2, |stamp| u8::from(!stamp.booked));
            (rank, pod.facts.created, &pod.facts.id)
        });
        for (tracked, queues, reservation) in cast.pods {
            let key = reservation.as_ref().map(|uid| (&tracked.facts.id.namespace, uid));
            let pod = Pod {
                booking: key.and_then(|key| bookings.get(&key).copied()),
                queue: lowest(&queues),
                orphan: queues.last().filter(|queue| !places.contains_key(queue)).cloned(),
                reservation,
                ..scene.pod(tracked)
            };
            scene.pods.push(pod);
        }
        Some(scene)
    }

    fn add_nodes(&mut self, foreign: &[&Tracked]) {
        let root = self.root;
        for (name, node) in root.nodes.iter() {
            let node = Node {
                traits: &node.info,
                room: self.amounts(&node.room),
                foreign: self.zero(),
                name,
            };
            self.nodes.push(node);
        }
        for pod in foreign {
            let cost = self.amounts(&pod.facts.cost);
            if let Some(node) = pod.facts.node.as_ref().and_then(|node| self.node(node)) {
                self.nodes[node].foreign += &cost;
            }
        }
    }

    /// As a borrower in the root.
    fn pod(&self, tracked: &'a Tracked) -> Pod<'a> {
        let (facts, now) = (&tracked.facts, self.now);
        let place = facts.node.as_ref().or_else(|| tracked.stamp()?.node.as_ref());
        let node = place.and_then(|node| self.node(node));
        let ends = facts.run_time.map(|run| facts.started.unwrap_or(now) + run + facts.grace);
        let in_time = Span::new(now - STUCK_AFTER, now + self.root.lead_time + STUCK_AFTER);
        Pod {
            cost: self.amounts(&facts.cost),
            extra: Amounts::default(),
            queue: 0,
            orphan: None,
            reservation: None,
            booking: None,
            shelter: Span::new(0, 0),
            notice: self.root.lead_time,
            held: tracked.stamp().is_none(),
            astray: self.has_nodes() && facts.node.is_some() && node.is_none(),
            gone_by: ends.filter(|end| *end + STUCK_AFTER > now).unwrap_or(NEVER),
            fate: match facts.deleted_by {
                Some(time) if in_time.contains(time) => Fate::Leaving,
                Some(_) => Fate::Stuck,
                None if tracked.is_being_evicted() => Fate::Leaving,
                None => Fate::Stays,
            },
            node,
            tracked,
        }
    }

    pub fn play(mut self, rulings: &mut Rulings) {
        self.seat();
        self.report_usage(rulings);
        self.recall_misdirected(rulings);
        if self.pods.is_empty() && !self.nodes.iter().any(|node| node.foreign.any()) {
            return;
        }
        let starts = self.bookings.iter().flat_map(|b| &b.waves);
        let starts: BTreeSet<_> =
            starts.map(|(span, _)| span.start.max(self.now)).chain([self.now]).collect();
        let affordable = (FRAME_WORK / (self.pods.len() + self.nodes.len() + 1)).clamp(8, 128);
        let (near, far): (Vec<_>, Vec<_>) = starts
            .into_iter()
            .take(affordable)
            .partition(|start| *start <= self.now + self.root.lead_time);
        let mut frames = Vec::new();
        for time in near {
            let mut frame = self.reclaim(time, rulings);
            if time == self.now {
                self.charge_the_leaving(&mut frame);
            }
            frames.push(frame);
        }
        self.lend(&mut frames, rulings);
        // Nothing is evicted for these yet, but there may be warnings to give.
        if let Some(obstacles) = &mut rulings.far_obstacles {
            let mut ahead = Rulings::default();
            for time in far {
                self.reclaim(time, &mut ahead);
            }
            obstacles.append(&mut ahead.usage.risks);
            rulings.notes.append(&mut ahead.notes);
        }
    }

    fn report_usage(&self, rulings: &mut Rulings) {
        let mut queues = vec![self.zero(); self.queues.len()];
        let mut bookings = vec![(self.zero(), false); self.bookings.len()];
        for pod in &self.pods {
            if !pod.held {
                let line = &self.queues[pod.queue].line;
                line.iter().for_each(|queue| queues[*queue] += &pod.cost);
            }
            if let Some((used, has_pods)) = pod.booking.map(|booking| &mut bookings[booking]) {
                *has_pods = true;
                if !pod.held && pod.shelter.contains(self.now) {
                    *used += &pod.cost;
                    *used -= &pod.extra;
                }
            }
        }
        for (queue, used) in self.queues.iter().zip(queues).filter(|(_, used)| used.any()) {
            rulings.usage.queues.insert(queue.level.name.clone(), self.resources(&used));
        }
        for (Booking { booked, .. }, (used, has_pods)) in self.bookings.iter().zip(bookings) {
            if used.any() {
                rulings.usage.reservations.insert(booked.uid.clone(), self.resources(&used));
            }
            let wave = booked.waves.iter().find(|wave| wave.span.contains(self.now));
            if let Some((timeout, wave)) = booked.idle_timeout.zip(wave).filter(|_| !has_pods) {
                rulings.unused.push((booked.uid.clone(), timeout, wave.origin));
            }
        }
    }

    pub const fn has_nodes(&self) -> bool {
        self.root.selector.is_some()
    }

    pub fn node(&self, name: &Name) -> Option<usize> {
        self.nodes.binary_search_by(|node| node.name.cmp(name)).ok()
    }

    pub fn zero(&self) -> Amounts {
        self.kinds.iter().map(|_| 0).collect()
    }

    pub fn amounts(&self, resources: &Resources) -> Amounts {
        self.kinds.iter().map(|kind| resources.get(kind).into()).collect()
    }

    /// Without pod slots, which users do not ask for.
    pub fn resources(&self, amounts: &Amounts) -> Resources {
        let pairs = self.kinds.iter().cloned().zip(amounts.iter());
        let pairs = pairs.filter(|(kind, amount)| *amount > 0 && **kind != *SLOTS);
        pairs.map(|(kind, n)| (kind, Amount::try_from(n).unwrap_or(Amount::MAX))).collect()
    }

    /// Only what the root lists is limited.
    pub fn maximum(&self, queue: usize, time: Time) -> Amounts {
        let of = |queue: usize| &self.queues[queue].level.allotment.at(time).maximum;
        let limit = |kind: &Name| match of(0).iter().any(|(listed, _)| listed == kind) {
            true => of(queue).get(kind).into(),
            false => UNLIMITED,
        };
        self.kinds.iter().map(limit).collect()
    }
}
