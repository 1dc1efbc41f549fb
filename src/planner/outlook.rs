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
    engine::{Account, Name, QueueName, Seconds, Span, Time},
    model::{
        Calendar, CalendarRequest,
        calendar::{
            BookedLoad, LOOKAHEAD, ReservationLookup, ReservationName, Root, UpcomingBooking,
        },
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
    pub fn calendar(&mut self, request: &CalendarRequest, now: Time) -> Calendar {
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
                lead_time: rules.map_or(DEFAULT_LEAD, |rules| rules.lead_time),
                overrides_pdbs: rules.is_some_and(|rules| rules.overrides_budgets),
                names_nodes: rules.is_some_and(|rules| rules.names_nodes),
                selector: queue.node_selector.as_ref().map(|nodes| nodes.for_nodes()),
                nodes: self.catalog.nodes.by_root.get(name).cloned().unwrap_or_default(),
            };
            (name.clone(), root)
        });
        let reservations =
            request.reservations.iter().map(|name| (name.clone(), self.look_up(name, now)));
        let booked_load = request.run_times.iter().map(|(root, run_time)| {
            (root.clone(), self.booked_load(root, Span::new(now, now + run_time)))
        });
        Calendar {
            roots: roots.collect(),
            access: self.catalog.access.clone(),
            namespaces: self.catalog.namespaces.clone(),
            reservations: reservations.collect(),
            booked_load: booked_load.collect(),
            tree,
            bookings,
        }
    }

    fn booked(&self, entry: &Entry, named: &Arc<[Name]>, now: Time) -> Option<UpcomingBooking> {
        let (booking, reach) = (entry.booking()?, Span::new(now, now + LOOKAHEAD));
        let waves = booking.waves.iter();
        let waves = waves.take_while(|wave| wave.span.start < reach.end);
        let waves: Vec<_> = waves.filter(|w| w.span.overlaps(reach)).cloned().collect();
        (!waves.is_empty()).then(|| UpcomingBooking {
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

    fn look_up(&self, reservation: &ReservationName, now: Time) -> ReservationLookup {
        let key = (reservation.namespace.clone(), reservation.name.clone());
        let Some(entry) = self.index.by_name.get(&key).and_then(|uid| self.entries.get(uid)) else {
            return ReservationLookup::NotFound;
        };
        let Some(booking) = entry.booking() else {
            return ReservationLookup::NotBooked(entry.status.phase);
        };
        match next_start(booking, now) {
            Some(start) => ReservationLookup::StartsAt(start),
            None => {
                ReservationLookup::Ended { uid: entry.who.uid.clone(), queues: self.names(booking) }
            }
        }
    }

    /// What is booked under `root` during `span`, or may come to be.
    fn booked_load(&self, root: &QueueName, span: Span) -> BookedLoad {
        let paths = self.catalog.tree.paths().filter(|path| path.root().name == *root);
        let queues = paths.map(|path| Account::Queue(path.queue.name.clone()));
        let pool = self.catalog.pools.get(root).filter(|pool| pool.floor().is_some());
        let nodes = pool.into_iter().flat_map(|pool| pool.nodes.keys().cloned().map(Account::Node));
        let mut booked = BookedLoad::new(span);
        for account in queues.chain(nodes) {
            let load = self.ledger.load(&account);
            booked.insert(account, load);
        }
        booked
    }
}
