//! Keeping the bookings of a root with `placement: Nodes` on nodes that can hold them.
//!
//! Nothing here changes a time. Pods move only to seats that are free beside everything that is
//! stored, their own old seats included, so it does not matter in which order the writes land.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    Planner,
    admit::fits_a_status,
    entry::{Booking, Entry, Holding},
    nodes::Pool,
    repair::Risk,
    spec::Spec,
};
use crate::engine::{
    ALWAYS, Account, Allocation, Ledger, MINUTE, NEVER, Name, Node, NodePool, Span, Time, on_nodes,
};

impl Planner {
    /// The nodes that `spec` may use, if its root places pods on nodes.
    pub(super) fn floor(&self, spec: &Spec) -> Option<NodePool> {
        let root = &self.catalog.tree.path(&spec.queue_name)?.root().name;
        let pool = self.catalog.pools.get(root)?;
        let filters =
            spec.node_selectors.iter().map(|(name, wanted)| (name.clone(), pool.filter(wanted)));
        Some(NodePool { selectors: filters.collect(), ..pool.floor()? })
    }

    /// When, after `time`, the nodes under `queue`'s root may next have room for a remainder.
    pub(super) fn next_vacancy(&self, queue: &str, time: Time) -> Time {
        let root =
            self.catalog.tree.path(queue).map(|path| Account::Queue(path.root().name.clone()));
        let timelines = root.iter().flat_map(|root| self.ledger.load(root).iter());
        // One booking may end as another begins, which the sums do not show.
        timelines
            .filter_map(|(_, timeline)| timeline.next_change(time))
            .fold(time + MINUTE, Time::min)
    }

    /// Wakes the bookings on each node of `root` that is not as it was in `old`.
    pub(super) fn wake_residents(&mut self, root: &Name, old: Option<&Pool>) {
        fn with_floor(pool: &Pool) -> Option<(&Pool, NodePool)> {
            Some((pool, pool.floor()?))
        }
        match (old.and_then(with_floor), self.catalog.pools.get(root).and_then(with_floor)) {
            (None, None) => {}
            (Some((old_pool, old)), Some((new_pool, new))) => {
                let changed = old.nodes.iter().filter(|node| {
                    new.node(&node.name).is_none_or(|now| {
                        now.room != node.room || new_pool.labels(now) != old_pool.labels(node)
                    })
                });
                changed
                    .flat_map(|node| self.residents.since(&node.name, self.now))
                    .for_each(|uid| self.agenda.wake(uid));
            }
            _ => {
                let below = self.entries.iter().filter(|(_, entry)| entry.root() == Some(root));
                below.for_each(|(uid, _)| self.agenda.wake(uid));
            }
        }
    }

    /// The seats of `wave`, one of `entry`'s, that still hold.
    fn sound_seats<'a>(
        &'a self,
        entry: &'a Entry,
        floor: &'a NodePool,
        wave: &'a Allocation,
    ) -> impl Iterator<Item = &'a (Name, u32)> {
        let span = wave.span.intersection(Span::new(self.now, NEVER));
        let holds = move |node: &Node| {
            floor.admits(&wave.request, node)
                && !(self.ledger.nodes.is_overbooked(node, span)
                    && self.gives_way(entry, node, wave))
        };
        wave.nodes.iter().filter(move |(name, _)| floor.node(name).is_some_and(holds))
    }

    /// Whether a pod of `wave`, which is not over, has no node that can hold it.
    fn is_unseated(&self, entry: &Entry, floor: &NodePool, wave: &Allocation) -> bool {
        let seats = || self.sound_seats(entry, floor, wave).map(|(_, pods)| u64::from(*pods));
        wave.span.end > self.now && seats().sum::<u64>() < wave.count.into()
    }

    /// On a node that has shrunk: whether `wave` finds no room once more deserving ones have theirs.
    fn gives_way(&self, entry: &Entry, node: &Node, wave: &Allocation) -> bool {
        let others = self
            .residents
            .since(&node.name, self.now)
            .into_iter()
            .filter(|uid| **uid != entry.who.uid);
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
                .filter(|wave| wave.span.end > self.now && wave.pods_on(&node.name) > 0);
            rivals.extend(live.map(|wave| {
                (Reverse((wave.span.start <= self.now, priority)), &resident.who, wave)
            }));
        }
        rivals.sort();
        let mut kept = Ledger::default();
        let alone = kept.nodes.register(&node.name, 0, node.room.clone());
        for (_, who, rival) in rivals {
            let here = rival.with_nodes([(node.name.clone(), rival.pods_on(&node.name))]);
            let here = Vec::from_iter(here.within(Span::since(self.now)));
            kept.charge(on_nodes(&here));
            let is_too_much = kept.nodes.is_overbooked(&alone, ALWAYS);
            if *who == entry.who && rival == wave {
                return is_too_much;
            } else if is_too_much {
                kept.release(on_nodes(&here));
            }
        }
        false
    }

    /// Whether a pod of one of `waves`, which are `entry`'s, has no node that can hold it.
    pub(super) fn lacks_seats(&self, entry: &Entry, waves: &[Allocation]) -> bool {
        entry
            .booking()
            .and_then(|booking| self.floor(&booking.spec))
            .is_some_and(|floor| waves.iter().any(|wave| self.is_unseated(entry, &floor, wave)))
    }

    /// Finds other nodes, at the same time, for each pod of `stored` that needs one. Gives the
    /// booking if it changed, and the risk to the waves for which there are none.
    pub(super) fn reseat(
        &mut self,
        entry: &Entry,
        stored: &Booking,
    ) -> (Option<Booking>, Option<Risk>) {
        let Some(floor) = self.floor(&stored.spec) else {
            let is_pooled = self.catalog.tree.path(&stored.spec.queue_name).is_some();
            let stale = is_pooled && stored.waves.iter().any(|wave| !wave.nodes.is_empty());
            return (
                stale.then(|| {
                    stored.with_waves(stored.waves.iter().map(|wave| wave.with_nodes([])).collect())
                }),
                None,
            );
        };
        if !stored.waves.iter().any(|wave| self.is_unseated(entry, &floor, wave)) {
            return (None, None);
        }
        let (mut waves, mut added, mut stranded) =
            (Vec::new(), Vec::<Allocation>::new(), Vec::new());
        let sound: Vec<_> = stored
            .waves
            .iter()
            .map(|wave| wave.with_nodes(self.sound_seats(entry, &floor, wave).cloned()))
            .collect();
        for (wave, sound) in stored.waves.iter().zip(sound) {
            let Some(rest) =
                sound.within(Span::new(self.now, NEVER)).filter(|rest| !rest.has_all_nodes())
            else {
                waves.push(wave.clone());
                continue;
            };
            // The occurrences of a series stay together, which keeps its status small.
            let liked = added.last().map(|last| last.nodes.clone()).unwrap_or_default();
            let homeless =
                Allocation { count: rest.count - rest.pods_with_nodes(), ..rest.with_nodes([]) };
            let found =
                floor.assign_nodes(&mut self.ledger.nodes, &homeless, &liked, &mut self.work);
            if found.has_all_nodes() {
                waves.extend(wave.within(Span::new(ALWAYS.start, self.now)));
                waves.push(rest.with_nodes(rest.nodes.iter().chain(&found.nodes).cloned()));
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
            let unseated = |wave: &&Allocation| self.is_unseated(entry, &floor, wave);
            return (
                None,
                self.risk_to(stored, &floor, &Vec::from_iter(stored.waves.iter().filter(unseated))),
            );
        }
        (moved, self.risk_to(stored, &floor, &stranded))
    }

    fn risk_to(
        &self,
        booking: &Booking,
        floor: &NodePool,
        stranded: &[&Allocation],
    ) -> Option<Risk> {
        let root = &self.catalog.tree.path(&booking.spec.queue_name)?.root().name;
        let pool = self.catalog.pools.get(root)?;
        let first = stranded.first()?;
        let is_lost =
            |name: &Name| floor.node(name).is_none_or(|node| !floor.admits(&first.request, node));
        let is_crowded = |name: &Name| {
            floor.node(name).is_some_and(|node| pool.nodes.get(name) != Some(&node.room))
        };
        let nodes = || first.nodes.iter().map(|(name, _)| name);
        // Neither a change of placement nor a stranger's pods are a reason to take a booking away.
        let (reason, cause, revocable) = if !first.has_all_nodes() {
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
        let recurrence = booking.recurrence();
        let turn = |wave: &&Allocation| {
            recurrence.as_ref().map_or(ALWAYS, |r| r.period_containing(wave.origin))
        };
        let turns: BTreeSet<_> = stranded.iter().map(turn).collect();
        Some(Risk { reason, cause, revocable, turns: turns.into_iter().collect() })
    }
}
