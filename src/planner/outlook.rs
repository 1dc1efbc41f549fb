//! The calendar as pods see it: stored bookings only, and no question that walks every entry.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use super::{
    Planner,
    entry::{Booking, Entry, Identity},
    timers::Timers,
};
use crate::{
    api::limits::DEFAULT_LEAD,
    engine::{Account, BookUpTo, Name, QueueCapacity, Seconds, Span, Steps, Time},
    model::{
        calendar::{Booked, LOOKAHEAD, Outlook, Root, Standing},
        pod::QUEUE_LABEL,
    },
};

/// Entries filed in one call, so that the first after a restart keeps no admission waiting.
const FILING_BATCH: usize = 2000;

#[derive(Default)]
pub(super) struct Index {
    /// UIDs, by namespace and name.
    pub by_name: HashMap<(Name, Name), Name>,
    /// Those whose booking names an application.
    pub linked: BTreeSet<Name>,
    /// Changed since they were last filed as near or distant.
    unfiled: BTreeSet<Name>,
    /// Each with the resources that its spec names, which are slow to unpack every second.
    near: BTreeMap<Name, Arc<[Name]>>,
    /// When each comes near.
    distant: Timers,
    /// A near booking has come, gone or changed.
    stirred: bool,
}

impl Index {
    pub fn note(&mut self, entry: &Entry) {
        let who = &entry.who;
        match entry.booking().is_some_and(|booking| booking.spec.application.is_some()) {
            true => self.linked.insert(who.uid.clone()),
            false => self.linked.remove(&who.uid),
        };
        let key = (who.namespace.clone(), who.name.clone());
        self.by_name.insert(key, who.uid.clone());
        self.unfiled.insert(who.uid.clone());
    }

    pub fn forget(&mut self, who: &Identity) {
        let key = (who.namespace.clone(), who.name.clone());
        if self.by_name.get(&key) == Some(&who.uid) {
            self.by_name.remove(&key);
        }
        self.unfiled.remove(&who.uid);
        self.linked.remove(&who.uid);
        self.distant.set(&who.uid, None);
        self.stirred |= self.near.remove(&who.uid).is_some();
    }
}

fn next_start(booking: &Booking, now: Time) -> Option<Time> {
    let live = booking.waves.iter().find(|wave| wave.span.end > now);
    live.map(|wave| wave.span.start)
}

fn named_resources(booking: &Booking) -> Arc<[Name]> {
    let requests = booking.spec.whole().requests.into_iter();
    let named: BTreeSet<_> = requests.flat_map(|request| request.resources.into_keys()).collect();
    named.into_iter().map(Name::from).collect()
}

/// A level that lists no resource limits none.
fn unlimited(name: &Name) -> QueueCapacity {
    QueueCapacity {
        name: name.clone(),
        allotment: Steps::default(),
        book_up_to: BookUpTo::default(),
        sharing: None,
        is_leaf: false,
        scaled_down: BTreeSet::new(),
        overasked: BTreeSet::new(),
    }
}

impl Planner {
    /// Sorts out which bookings are near. Says whether any of those changed, or `None` if that is
    /// not known yet and it must be asked again.
    pub fn file_bookings(&mut self, now: Time) -> Option<bool> {
        if !self.is_synced() {
            return None;
        }
        let index = &mut self.index;
        for _ in 0..FILING_BATCH {
            let next = index.unfiled.pop_first();
            let Some(uid) = next.or_else(|| index.distant.pop_due(now)) else {
                return Some(std::mem::take(&mut index.stirred));
            };
            let booking = self.entries.get(&uid).and_then(|entry| entry.booking());
            let nears = booking.and_then(|b| Some(next_start(b, now)? - LOOKAHEAD + 1));
            index.distant.set(&uid, nears.filter(|time| *time > now));
            index.stirred |= index.near.remove(&uid).is_some();
            if let Some(booking) = booking.filter(|_| nears.is_some_and(|time| time <= now)) {
                index.near.insert(uid, named_resources(booking));
                index.stirred = true;
            }
        }
        None
    }

    /// Of the bookings as they were last filed.
    pub fn outlook(&mut self, now: Time) -> Outlook {
        self.now = self.now.max(now);
        self.update_capacity();
        let mut bookings = Vec::new();
        for (uid, named) in &self.index.near {
            match self.entries.get(uid).and_then(|e| self.booked(e, named, now)) {
                Some(booked) => bookings.push(booked),
                None => drop(self.index.unfiled.insert(uid.clone())),
            }
        }
        let tree = self.catalog.tree.clone();
        let roots = self.catalog.queues.iter();
        let roots = roots.filter(|(_, queue)| queue.parent.is_none()).map(|(name, queue)| {
            let rules = queue.rules.as_ref().ok();
            let root = Root {
                stand_in: rules.is_none().then(|| unlimited(name)),
                lead_time: rules.map_or(DEFAULT_LEAD, |rules| rules.lead_time),
                overrides_budgets: rules.is_some_and(|rules| rules.overrides_budgets),
                names_nodes: rules.is_some_and(|rules| rules.names_nodes),
                selector: queue.node_selector.as_ref().map(|nodes| nodes.for_nodes()),
                nodes: self
                    .catalog
                    .pools
                    .get(name)
                    .map(|pool| pool.nodes.clone())
                    .unwrap_or_default(),
            };
            (name.clone(), root)
        });
        Outlook { roots: roots.collect(), tree, bookings }
    }

    fn booked(&self, entry: &Entry, named: &Arc<[Name]>, now: Time) -> Option<Booked> {
        let (booking, reach) = (entry.booking()?, Span::new(now, now + LOOKAHEAD));
        let waves = booking.waves.iter();
        let waves = waves.take_while(|wave| wave.span.start < reach.end);
        let waves: Vec<_> = waves.filter(|w| w.span.overlaps(reach)).cloned().collect();
        (!waves.is_empty()).then(|| Booked {
            uid: entry.who.uid.clone(),
            namespace: entry.who.namespace.clone(),
            name: entry.who.name.clone(),
            created: entry.who.created.as_second(),
            queues: self.names(booking),
            named: named.clone(),
            idle_timeout: booking.spec.idle_timeout,
            waves,
        })
    }

    pub(super) fn lead_time(&self, queue: &str) -> Seconds {
        let path = self.catalog.tree.path(queue);
        let root = path.and_then(|path| self.catalog.rules(path).last());
        root.map_or(0, |(_, rules)| rules.lead_time)
    }

    fn names(&self, booking: &Booking) -> Vec<Name> {
        let path = self.catalog.tree.path(&booking.spec.queue_name);
        path.map_or_else(|| booking.queues.clone(), |path| path.names())
    }

    pub fn standing(&self, namespace: &Name, name: &Name, now: Time) -> Option<Standing> {
        let uid = self.index.by_name.get(&(namespace.clone(), name.clone()))?;
        let entry = self.entries.get(uid)?;
        Some(Standing {
            uid: uid.clone(),
            phase: entry.status.phase,
            queues: entry.booking().map(|b| self.names(b)).unwrap_or_default(),
            next_start: entry.booking().and_then(|b| next_start(b, now)),
        })
    }

    /// The queue that the namespace's label names.
    pub fn default_queue(&self, namespace: &str) -> Option<Name> {
        Some(Name::from(&**self.catalog.labels(namespace)?.get(QUEUE_LABEL)?))
    }

    /// Whether the selectors of the queue and its ancestors all match the namespace.
    pub fn admits(&self, queue: &str, namespace: &str) -> bool {
        let labels = self.catalog.labels(namespace);
        self.catalog.tree.path(queue).is_some_and(|path| {
            let rules = self.catalog.rules(path);
            let mut selectors = rules.filter_map(|(_, rules)| rules.namespaces.as_ref());
            selectors.all(|selector| labels.is_some_and(|labels| selector.matches(labels)))
        })
    }

    /// The first instant in `span` at which more than `limit` is booked, or may come to be.
    pub fn first_above(
        &self,
        account: &Account,
        resource: &str,
        span: Span,
        limit: i128,
    ) -> Option<Time> {
        let timeline = self.ledger.timeline(account, resource)?;
        timeline.first_above(span, limit.max(0))
    }
}
