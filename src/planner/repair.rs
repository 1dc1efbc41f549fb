//! The repair pass: who gives way when a root has less than is booked, and what becomes of them.
//!
//! Bookings are put back into an empty pool one by one, the most deserving first. Those that find no
//! room are at risk, and none of them could be spared without another taking its place.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    Planner,
    admit::fits_a_status,
    entry::{Booking, Entry, Holding, Identity},
    timers::Timers,
};
use crate::{
    api::{ParsedReservation, Timestamp, Timing},
    engine::{
        ALWAYS, Account, Allocation, DAY, Load, MINUTE, NEVER, Name, QueueCapacity, Seconds, Span,
        Time, Window, extent,
    },
};

/// How long a shortage must last before anything is moved or revoked. Most nodes are back by then.
const PATIENCE: Seconds = 2 * MINUTE;
/// Later bookings stay where they are: capacity has time to return.
const MOVE_WITHIN: Seconds = DAY;
const REVOKE_AHEAD: Seconds = 15 * MINUTE;

/// Why a booking may not be honoured.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Risk {
    pub reason: &'static str,
    pub cause: String,
    /// If it lasts, the booking is moved in time or revoked.
    pub revocable: bool,
    /// The turns of the occurrences that give way; for a one-off, [`ALWAYS`].
    pub turns: Vec<Span>,
}

impl Risk {
    /// The two as one. If only one is revocable, it is that one.
    pub fn join(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        match (first, second) {
            (Some(mut first), Some(second)) if first.revocable == second.revocable => {
                first.turns.extend(second.turns);
                first.turns.sort_unstable();
                first.turns.dedup();
                Some(first)
            }
            (Some(first), Some(second)) => Some(if first.revocable { first } else { second }),
            (first, second) => first.or(second),
        }
    }
}

#[derive(Default)]
pub(super) struct Risks {
    /// By root, then by UID.
    found: BTreeMap<Name, BTreeMap<Name, Risk>>,
    due: Timers,
}

impl Risks {
    pub fn assess_by(&mut self, root: &Name, time: Time) {
        self.due.set_by(root, time);
    }

    /// Going through a short root's bookings is not cheap, so it is done at most once a second.
    pub fn reassess_soon(&mut self, root: &Name, now: Time) {
        if self.found.contains_key(root) {
            self.assess_by(root, now + 1);
        }
    }

    pub fn hurry(&mut self) {
        let roots: Vec<_> = std::iter::from_fn(|| self.due.pop_due(Time::MAX)).collect();
        roots.iter().for_each(|root| self.due.set(root, Some(0)));
    }

    pub fn wake_time(&self) -> Option<Time> {
        self.due.first()
    }

    pub fn forget(&mut self, uid: &Name) {
        self.found.values_mut().for_each(|risks| drop(risks.remove(uid)));
    }

    pub fn of(&self, uid: &Name) -> Option<&Risk> {
        self.found.values().find_map(|risks| risks.get(uid))
    }
}

/// A one-off booking, or one occurrence of a series.
struct Unit<'a> {
    who: &'a Arc<Identity>,
    /// Its nodes are sound. One whose are not gives way already, and spares another.
    seated: bool,
    active: bool,
    priority: i32,
    turn: Span,
    waves: Vec<Allocation>,
}

/// The waves of `booking` that touch `span`, by occurrence, each with its other waves.
fn occurrences(booking: &Booking, span: Span) -> Vec<(Span, &[Allocation])> {
    if !extent(&booking.waves).is_some_and(|extent| extent.overlaps(span)) {
        return Vec::new();
    }
    let Some(recurrence) = booking.recurrence() else {
        return vec![(ALWAYS, &booking.waves)];
    };
    let (mut found, mut rest) = (Vec::new(), &booking.waves[..]);
    while let Some(first) = rest.first().filter(|first| first.span.start < span.end) {
        let turn = recurrence.period_containing(first.origin);
        let length = rest.iter().take_while(|wave| turn.contains(wave.origin)).count().max(1);
        let (waves, later) = rest.split_at(length);
        if extent(waves).is_some_and(|extent| extent.overlaps(span)) {
            found.push((turn, waves));
        }
        rest = later;
    }
    found
}

/// The first resource of which `load` holds more than `root` has at some time within `span`.
fn excess<'a>(root: &QueueCapacity, load: &'a Load, span: Span) -> Option<(&'a Name, Time)> {
    let stretches = || root.allotment.within(span);
    let excesses = load.iter().filter_map(|(resource, timeline)| {
        let at = stretches()
            .find_map(|(span, has)| timeline.first_above(span, has.maximum.get(resource).into()))?;
        Some((resource, at))
    });
    excesses.min_by_key(|(_, at)| *at)
}

impl Planner {
    pub(super) fn assess_shortages(&mut self) {
        while let Some(root) = self.risks.due.pop_due(self.now) {
            let new = self.shortage(&root);
            let old = self.risks.found.remove(&root).unwrap_or_default();
            let uids: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            uids.into_iter()
                .filter(|uid| old.get(*uid) != new.get(*uid))
                .for_each(|uid| self.agenda.wake(uid));
            if !new.is_empty() {
                self.risks.found.insert(root, new);
            }
        }
    }

    fn shortage(&self, name: &Name) -> BTreeMap<Name, Risk> {
        let mut risks = BTreeMap::<Name, Risk>::new();
        let Some(root) = self.catalog.tree.path(name).map(|path| path.root()) else {
            return risks;
        };
        let future = Span::new(self.now, NEVER);
        let Some((_, from)) = excess(root, self.ledger.load(&Account::Queue(name.clone())), future)
        else {
            return risks;
        };
        let mut units: Vec<_> =
            self.entries.values().flat_map(|entry| self.units(entry, name, from)).collect();
        units.sort_by_key(|unit| (Reverse((unit.seated, unit.active, unit.priority)), unit.who));

        let mut kept = Load::default();
        for unit in units {
            let post = |kept: &mut Load, sign: i128| {
                for wave in &unit.waves {
                    wave.amounts().for_each(|(resource, amount)| {
                        kept.add(resource, wave.span, sign * amount)
                    });
                }
            };
            post(&mut kept, 1);
            let Some((resource, _)) =
                extent(&unit.waves).and_then(|span| excess(root, &kept, span))
            else {
                continue;
            };
            let cause = format!("pool {name} has less {resource} than is booked");
            let risk = Risk { reason: "CapacityLost", cause, revocable: true, turns: Vec::new() };
            risks.entry(unit.who.uid.clone()).or_insert(risk).turns.push(unit.turn);
            post(&mut kept, -1);
        }
        risks
    }

    fn units<'a>(&self, entry: &'a Entry, root: &Name, from: Time) -> Vec<Unit<'a>> {
        let Some(Holding { booking, .. }) =
            entry.intended().filter(|holding| holding.root() == Some(root))
        else {
            return Vec::new();
        };
        let short = Span::new(from, NEVER);
        let priority = self.catalog.priority(&booking.spec.queue_name, booking.spec.priority);
        let units = occurrences(booking, short).into_iter().map(|(turn, waves)| Unit {
            who: &entry.who,
            seated: !self.lacks_seats(entry, waves),
            active: waves.iter().any(|wave| wave.span.start <= self.now),
            waves: waves.iter().filter_map(|wave| wave.within(short)).collect(),
            priority,
            turn,
        });
        units.collect()
    }

    /// What threatens the stored booking of `entry`.
    pub(super) fn risk(&self, entry: &Entry) -> Option<Risk> {
        let booking = entry.booking()?;
        let queue = &booking.spec.queue_name;
        let future = Span::new(self.now, NEVER);
        let mut risk = if self.catalog.is_gone(queue) {
            let turns = occurrences(booking, future).into_iter().map(|(turn, _)| turn).collect();
            Risk {
                reason: "QueueNotFound",
                revocable: true,
                cause: format!("queue {queue}, or one above it, is gone"),
                turns,
            }
        } else {
            self.risks.of(&entry.who.uid)?.clone()
        };
        let live: BTreeSet<_> =
            booking.waves.iter().filter(|w| w.span.end > self.now).map(|w| w.origin).collect();
        risk.turns.retain(|turn| live.range(turn.start..turn.end).next().is_some());
        (!risk.turns.is_empty()).then_some(risk)
    }

    /// Moves or drops each occurrence at risk whose time for that has come, and takes it out of
    /// `risk`. Gives the booking if it changed, and when to look again.
    pub(super) fn repair(
        &mut self,
        entry: &Entry,
        ask: Option<&ParsedReservation>,
        risk: &mut Risk,
    ) -> (Option<Booking>, Time) {
        // Nothing is taken away that was not announced first.
        let announced = entry
            .status
            .risk()
            .filter(|risk| !super::usage::is_obstacle(risk))
            .filter(|_| risk.revocable);
        let Some((announced, stored)) = announced.zip(entry.booking()) else {
            return (None, NEVER);
        };
        let ripe = announced.since + PATIENCE;
        if self.now < ripe {
            return (None, ripe);
        }
        let (mut repaired, mut wake) = (None::<Booking>, NEVER);
        let flexible = ask.filter(|ask| ask.is_flexible());
        risk.turns.retain(|turn| {
            let booking = repaired.as_ref().unwrap_or(stored);
            // Turns are in order, so one that is far off speaks for the rest.
            if wake < turn.start - MOVE_WITHIN {
                return true;
            }
            let Some(start) = extent(booking.waves_in(*turn))
                .map(|span| span.start)
                .filter(|start| *start > self.now)
            else {
                return true;
            };
            let others = || {
                booking.waves.iter().filter(|wave| !turn.contains(wave.origin)).cloned().collect()
            };
            let movable = flexible.filter(|_| self.now >= start - MOVE_WITHIN);
            let moved = movable
                .and_then(|ask| self.relocate(entry, ask, *turn, others()))
                .map(|waves| booking.with_waves(waves));
            if let Some(moved) = moved.filter(fits_a_status) {
                repaired = Some(moved);
            } else if self.now >= start - REVOKE_AHEAD {
                let mut rest = booking.with_waves(others());
                if let Some(series) = &mut rest.series {
                    series.skipped.insert(0, Timestamp(turn.start));
                    series.skipped_count = series.skipped_count.saturating_add(1);
                }
                repaired = Some(rest);
            } else {
                let ahead = if flexible.is_some() && movable.is_none() {
                    MOVE_WITHIN
                } else {
                    REVOKE_AHEAD
                };
                wake = wake.min(start - ahead);
                return true;
            }
            false
        });
        if repaired.is_some() {
            // So that it is not taken for at risk in its new place.
            entry.root().inspect(|root| self.risks.assess_by(root, self.now));
        }
        (repaired, wake)
    }

    /// `others`, and the occurrence in `turn` somewhere else in its window.
    fn relocate(
        &mut self,
        entry: &Entry,
        ask: &ParsedReservation,
        turn: Span,
        others: Vec<Allocation>,
    ) -> Option<Vec<Allocation>> {
        let venue = self.venue(&entry.booking()?.spec, &entry.who.namespace).ok()?;
        let demand = self.runnable(&venue, &ask.demand).ok()?;
        let window: Window = match &ask.timing {
            Timing::Once(window) => window.ending_by(self.now + venue.horizon),
            Timing::Series { recurrence, .. } => {
                recurrence.since(turn.start).next()?.window(demand.longest())
            }
        };
        let (outcome, waves) = self.without(entry.holding.as_ref(), |planner| {
            planner.search(&venue, |search| {
                search.keep(others);
                search.place(&demand, window)
            })
        });
        outcome.ok().map(|()| waves)
    }
}
