//! Keeping the bookings of a root with `placement: Nodes` on nodes that can hold them.
//!
//! Nothing here changes a time. Pods move only to seats that are free beside everything that is
//! stored, their own old seats included, so it does not matter in which order the writes land.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use super::{
    Planner,
    admit::fits_a_status,
    entry::{Booking, Entry, Holding, claim},
    nodes::Pool,
    repair::Risk,
};
use crate::{
    api::{Ask, ReservationSpec},
    engine::{
        ALWAYS, Account, Allocation, Floor, Load, MINUTE, NEVER, Name, Needs, Node, Span, Time,
        on_nodes,
    },
};

/// The Reservations, by UID, whose stored bookings name each node.
#[derive(Default)]
pub(super) struct Residents(HashMap<Name, BTreeSet<Name>>);

impl Residents {
    pub fn update(&mut self, uid: &Name, old: Option<&Holding>, new: Option<&Holding>) {
        let nodes = |holding| claim(holding).allocations.iter().flat_map(|wave| &wave.nodes);
        for (node, _) in nodes(old) {
            if self.0.get_mut(node).is_some_and(|uids| uids.remove(uid) && uids.is_empty()) {
                self.0.remove(node);
            }
        }
        for (node, _) in nodes(new) {
            self.0.entry(node.clone()).or_default().insert(uid.clone());
        }
    }

    pub fn of(&self, node: &str) -> impl Iterator<Item = &Name> {
        self.0.get(node).into_iter().flatten()
    }
}

pub(super) fn pods_on(wave: &Allocation, node: &str) -> u32 {
    wave.nodes.iter().find(|(name, _)| **name == *node).map_or(0, |(_, pods)| *pods)
}

impl Planner {
    /// The nodes that `spec` may use, if its root places pods on nodes.
    pub(super) fn floor(&self, spec: &ReservationSpec) -> Option<Floor> {
        let root = &self.catalog.tree.route(&spec.queue_name)?.root().name;
        let choosy = spec.requests.iter().filter(|request| !request.node_selector.is_empty());
        Some(Floor {
            nodes: self.catalog.pools.get(root)?.floor.clone()?,
            selectors: choosy
                .map(|request| (request.name.as_str().into(), request.node_selector.clone()))
                .collect(),
        })
    }

    /// When, after `time`, the nodes under `queue`'s root may next have room for a remainder.
    pub(super) fn next_vacancy(&self, queue: &str, time: Time) -> Time {
        let root =
            self.catalog.tree.route(queue).map(|route| Account::Queue(route.root().name.clone()));
        let timelines = root.iter().flat_map(|root| self.ledger.load(root).iter());
        // One booking may end as another begins, which the sums do not show.
        timelines
            .filter_map(|(_, timeline)| timeline.next_change(time))
            .fold(time + MINUTE, Time::min)
    }

    /// Wakes the bookings on each node of `root` that is not as it was in `old`.
    pub(super) fn wake_residents(&mut self, root: &Name, old: Option<&Pool>) {
        let floor =
            |pool: Option<&Pool>| Some(Floor { nodes: pool?.floor.clone()?, ..Floor::default() });
        match (floor(old), floor(self.catalog.pools.get(root))) {
            (None, None) => {}
            (Some(old), Some(new)) => {
                let changed = old.nodes.iter().filter(|node| new.node(&node.name) != Some(node));
                changed
                    .flat_map(|node| self.residents.of(&node.name))
                    .for_each(|uid| self.agenda.wake(uid));
            }
            _ => {
                let below = |entry: &Entry| {
                    entry.holding.as_ref().is_some_and(|holding| holding.root() == Some(root))
                };
                self.entries
                    .iter()
                    .filter(|(_, entry)| below(entry))
                    .for_each(|(uid, _)| self.agenda.wake(uid));
            }
        }
    }

    /// The seats of `wave`, one of `entry`'s, that still hold.
    fn sound_seats(&self, entry: &Entry, floor: &Floor, wave: &Allocation) -> Allocation {
        let span = wave.span.intersection(Span::new(self.now, NEVER));
        let holds = |node: &Node| {
            floor.admits(&wave.request, node)
                && !(node.is_overbooked(self.ledger.load(&node.account()), span)
                    && self.gives_way(entry, node, wave))
        };
        wave.seated(
            wave.nodes.iter().filter(|(name, _)| floor.node(name).is_some_and(holds)).cloned(),
        )
    }

    /// On a node that has shrunk: whether `wave` finds no room once more deserving ones have theirs.
    fn gives_way(&self, entry: &Entry, node: &Node, wave: &Allocation) -> bool {
        let others = self.residents.of(&node.name).filter(|uid| **uid != entry.who.uid);
        let residents = others.filter_map(|uid| self.entries.get(uid)).map(|other| &**other);
        let mut rivals = Vec::new();
        for resident in residents.chain([entry]) {
            let Some(Holding { booking, .. }) = resident.intended() else {
                continue;
            };
            let priority = self.catalog.priority(&booking.spec.queue_name, booking.spec.priority);
            let live = booking
                .waves
                .iter()
                .filter(|wave| wave.span.end > self.now && pods_on(wave, &node.name) > 0);
            rivals.extend(live.map(|wave| {
                (Reverse((wave.span.start <= self.now, priority)), &resident.who, wave)
            }));
        }
        rivals.sort();
        let mut kept = Load::default();
        for (_, who, rival) in rivals {
            let (pods, span) =
                (pods_on(rival, &node.name), rival.span.intersection(Span::new(self.now, NEVER)));
            let fits = node.slots(&kept, &Needs::of(&rival.pod), span) >= pods;
            if *who == entry.who && rival == wave {
                return !fits;
            } else if fits {
                rival
                    .amounts_on_node(pods)
                    .for_each(|(resource, amount)| kept.add(resource, span, amount));
            }
        }
        false
    }

    /// Whether a pod of one of `waves`, which are `entry`'s, has no node that can hold it.
    pub(super) fn lacks_seats(&self, entry: &Entry, waves: &[Allocation]) -> bool {
        entry.booking().and_then(|booking| self.floor(&booking.spec)).is_some_and(|floor| {
            let mut live = waves.iter().filter(|wave| wave.span.end > self.now);
            live.any(|wave| !self.sound_seats(entry, &floor, wave).is_seated())
        })
    }

    /// Finds other nodes, at the same time, for each pod of `stored` that needs one. Gives the
    /// booking if it changed, and the risk to the waves for which there are none.
    pub(super) fn reseat(
        &mut self,
        entry: &Entry,
        stored: &Booking,
    ) -> (Option<Booking>, Option<Risk>) {
        let Some(floor) = self.floor(&stored.spec) else {
            let is_pooled = self.catalog.tree.route(&stored.spec.queue_name).is_some();
            let stale = is_pooled && stored.waves.iter().any(|wave| !wave.nodes.is_empty());
            return (
                stale.then(|| {
                    stored.with_waves(stored.waves.iter().map(|wave| wave.seated([])).collect())
                }),
                None,
            );
        };
        let (mut waves, mut added, mut stranded) =
            (Vec::new(), Vec::<Allocation>::new(), Vec::new());
        let sound: Vec<_> =
            stored.waves.iter().map(|wave| self.sound_seats(entry, &floor, wave)).collect();
        for (wave, sound) in stored.waves.iter().zip(sound) {
            let Some(rest) =
                sound.within(Span::new(self.now, NEVER)).filter(|rest| !rest.is_seated())
            else {
                waves.push(wave.clone());
                continue;
            };
            // The occurrences of a series stay together, which keeps its status small.
            let liked = added.last().map(|last| last.nodes.clone()).unwrap_or_default();
            let homeless = Allocation { count: rest.count - rest.seats(), ..rest.seated([]) };
            let found = floor.seat_one(&self.ledger, &homeless, &liked, &mut self.work);
            if found.is_seated() {
                waves.extend(wave.within(Span::new(ALWAYS.start, self.now)));
                waves.push(rest.seated(rest.nodes.iter().chain(&found.nodes).cloned()));
                self.ledger.charge(on_nodes(std::slice::from_ref(&found)));
                added.push(found);
            } else {
                waves.push(wave.clone());
                stranded.push(wave);
            }
        }
        self.ledger.release(on_nodes(&added));
        waves.sort();
        let moved = (!added.is_empty()).then(|| stored.with_waves(waves));
        if moved.as_ref().is_some_and(|moved| !fits_a_status(moved)) {
            let unseated = |wave: &&Allocation| {
                wave.span.end > self.now && !self.sound_seats(entry, &floor, wave).is_seated()
            };
            return (
                None,
                self.risk_to(stored, &floor, &Vec::from_iter(stored.waves.iter().filter(unseated))),
            );
        }
        (moved, self.risk_to(stored, &floor, &stranded))
    }

    fn risk_to(&self, booking: &Booking, floor: &Floor, stranded: &[&Allocation]) -> Option<Risk> {
        let root = &self.catalog.tree.route(&booking.spec.queue_name)?.root().name;
        let pool = self.catalog.pools.get(root)?;
        let first = stranded.first()?;
        let is_lost =
            |name: &Name| floor.node(name).is_none_or(|node| !floor.admits(&first.request, node));
        let is_crowded = |name: &Name| {
            floor.node(name).is_some_and(|node| pool.nodes.get(name) != Some(&node.room))
        };
        let nodes = || first.nodes.iter().map(|(name, _)| name);
        // Neither a change of placement nor a stranger's pods are a reason to take a booking away.
        let (reason, cause, revocable) = if !first.is_seated() {
            (
                "Fragmented",
                format!("it was booked before pool {root} named nodes, and no nodes can hold it"),
                false,
            )
        } else if let Some(node) = nodes().find(|name| is_lost(name)) {
            ("NodeLost", format!("node {node} is out of pool {root}, and no other has room"), true)
        } else if let Some(node) = nodes().find(|name| is_crowded(name)) {
            (
                "ForeignPods",
                format!(
                    "pods that laycan does not manage are on node {node}, and no other has room"
                ),
                false,
            )
        } else {
            ("NodeLost", format!("a node of pool {root} has shrunk, and no other has room"), true)
        };
        let ask = Ask::parse(&booking.spec).ok();
        let turn = |wave: &&Allocation| {
            ask.as_ref().and_then(Ask::recurrence).map_or(ALWAYS, |r| r.turn(wave.origin))
        };
        let turns: BTreeSet<_> = stranded.iter().map(turn).collect();
        Some(Risk { reason, cause, revocable, turns: turns.into_iter().collect() })
    }
}
