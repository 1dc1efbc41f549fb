//! Limits on one namespace's part of a queue: a peak, and an exact sliding-window average.
//!
//! The integral of a step function over a sliding window is linear between the positions at which
//! either edge of the window meets a step, so those positions are the only ones to examine. Most
//! are ruled out a range at a time, by a bound on what any window of the range holds.

use super::{
    Limit, NoOvercommit, Placed, SharingPolicy, Shortfall, Slice,
    excess::Excess,
    narrow,
    window_load::{Positions, WindowLoad},
};
use crate::engine::{
    Account, Ledger, MINUTE, NEVER, QueueCapacity, Seconds, Sharing, Span, Timeline,
};

/// A range of positions in which an edge of the window meets more steps than this is halved.
const FEW_STEPS: usize = if cfg!(test) { 3 } else { 24 };

pub(in crate::engine) struct OverTime<'a> {
    pub queue: &'a QueueCapacity,
    pub sharing: Sharing,
    pub ledger: &'a Ledger,
    pub tenant: &'a Account,
    pub placed: &'a Placed,
}

/// The positions of the window over a demand that is all of one resource.
#[derive(Clone, Copy)]
struct Windows<'a> {
    demand: &'a [Slice],
    load: WindowLoad<'a>,
    /// In amount-seconds.
    allowance: i128,
}

impl Windows<'_> {
    /// Those that overlap the demand, unless one window as wide as all of them has room for it.
    fn in_doubt(self, steps: &mut u64) -> Option<Positions> {
        let whole = self.demand.iter().map(|slice| slice.span).reduce(Span::hull)?;
        let starts = Span::new(whole.start - self.load.width + 1, whole.end);
        let hull = self.hull(starts);
        *steps += 4 + self.demand.len() as u64 / 8;
        Excess::of(self.demand, hull, self.allowance - self.load.within(hull))?;
        *steps += 8;
        Some(self.load.positions(starts))
    }

    const fn hull(self, starts: Span) -> Span {
        Span::new(starts.start, starts.end - 1 + self.load.width)
    }

    fn last_excess(self, mut positions: Positions, steps: &mut u64) -> Option<Excess> {
        self.excess_over_all(&mut positions, steps)?;
        if let Some(mut excesses) = self.few_excesses(positions, steps) {
            return excesses.pop();
        }
        self.halves(positions, steps).into_iter().rev().find_map(|it| self.last_excess(it, steps))
    }

    /// A delay that is needed on account of `last`, or of those of `all` that are before it.
    fn delay_past(self, last: &Excess, all: Positions, steps: &mut u64) -> Seconds {
        // If its end cuts the demand, an earlier window may lack far more, and each would be a jump.
        let mut worst = None;
        if self.demand.iter().any(|slice| last.window.end < slice.span.end) {
            let earlier = Span::new(all.starts().start, last.window.start + 1);
            worst = self.worst(self.load.positions(earlier), steps);
        }
        worst.iter().chain([last]).map(|it| it.delay_to_fit(self.demand)).max().unwrap_or(0)
    }

    /// The largest excess; of equals, the first.
    fn worst(self, mut positions: Positions, steps: &mut u64) -> Option<Excess> {
        let mut worst = None;
        let bound = self.excess_over_all(&mut positions, steps)?;
        self.raise(&mut worst, positions, &bound, steps);
        worst
    }

    fn raise(
        self,
        worst: &mut Option<Excess>,
        positions: Positions,
        bound: &Excess,
        steps: &mut u64,
    ) {
        let outranks = |one: &Excess, worst: &Option<Excess>| {
            let rank = |excess: &Excess| (excess.size(), -excess.window.start);
            worst.as_ref().is_none_or(|worst| rank(one) > rank(worst))
        };
        if !outranks(bound, worst) {
            return;
        }
        if let Some(excesses) = self.few_excesses(positions, steps) {
            for excess in excesses {
                if outranks(&excess, worst) {
                    *worst = Some(excess);
                }
            }
            return;
        }
        // The worse half first, as it may rule out the other.
        let mut halves = self.halves(positions, steps).map(|mut half| {
            let bound = self.excess_over_all(&mut half, steps);
            (half, bound)
        });
        halves.sort_by_key(|(_, bound)| bound.as_ref().map(|it| -it.size()));
        for (half, bound) in halves {
            if let Some(bound) = bound {
                self.raise(worst, half, &bound, steps);
            }
        }
    }

    fn halves(self, positions: Positions, steps: &mut u64) -> [Positions; 2] {
        *steps += 4;
        self.load.halves(positions)
    }

    /// No window at any of `positions` has a larger one.
    fn excess_over_all(self, positions: &mut Positions, steps: &mut u64) -> Option<Excess> {
        *steps += 1 + self.demand.len() as u64 / 8;
        let hull = self.hull(positions.starts());
        let excess = |it: Positions| Excess::of(self.demand, hull, self.allowance - it.most_held());
        let bound = excess(*positions)?;
        if !positions.needs_slopes() {
            return Some(bound);
        }
        *steps += 4;
        *positions = self.load.with_slopes(*positions);
        excess(*positions)
    }

    /// In order. `None` if there are many positions to examine.
    fn few_excesses(self, positions: Positions, steps: &mut u64) -> Option<Vec<Excess>> {
        let (starts, width) = (positions.starts(), self.load.width);
        // By how much each position changes what the window gains with each second that it slides.
        let mut bends = Vec::new();
        for levels in self.load.parts {
            *steps += 2;
            let leaving = levels.few_changes(starts, FEW_STEPS)?;
            let entering = levels.few_changes(starts.shifted(width), FEW_STEPS)?;
            bends.extend(leaving.into_iter().map(|(time, change)| (time, -change)));
            bends.extend(entering.into_iter().map(|(time, change)| (time - width, change)));
        }
        // A window that overlaps the demand by one second is the nearest that concerns it.
        let own = self.demand.iter().flat_map(|slice| [slice.span.start, slice.span.end]);
        let own = own.flat_map(|edge| [edge, edge - 1, edge - width, edge - width + 1]);
        bends.extend(own.filter(|start| starts.contains(*start)).map(|start| (start, 0)));
        bends.sort_by_key(|(start, _)| *start);
        *steps += bends.len() as u64 * (1 + self.demand.len() as u64 / 4) / 2;

        let window = |start| Span::new(start, start + width);
        let mut held = positions.held_at_first();
        let (mut since, mut gain, mut excesses) = (starts.start, 0, Vec::new());
        for same in bends.chunk_by(|a, b| a.0 == b.0) {
            let start = same[0].0;
            held += gain * i128::from(start - since);
            (since, gain) = (start, gain + same.iter().map(|(_, change)| change).sum::<i128>());
            excesses.extend(Excess::of(self.demand, window(start), self.allowance - held));
        }
        Some(excesses)
    }

    /// Whether the demand is past the allowance with nothing else booked.
    fn never_fits(self, steps: &mut u64) -> bool {
        let nothing = Timeline::EMPTY;
        let load = WindowLoad { parts: [&nothing; 2], ..self.load };
        let alone = Windows { load, ..self };
        alone.in_doubt(steps).is_some_and(|all| alone.last_excess(all, steps).is_some())
    }
}

impl OverTime<'_> {
    fn peak(&self) -> Option<NoOvercommit<'_>> {
        let portion = self.sharing.peak?;
        let (load, placed) = (self.ledger.load(self.tenant), self.placed.load());
        Some(NoOvercommit { queue: self.queue, load, placed, portion })
    }

    /// For each resource of `demand`, if the average is limited.
    fn windows<'a>(&'a self, demand: &'a [Slice]) -> impl Iterator<Item = Windows<'a>> {
        demand.chunk_by(|a, b| a.resource == b.resource).filter_map(|demand| {
            let (resource, width) = (&demand.first()?.resource, self.sharing.window);
            // Of the usual capacity: a maintenance window does not shrink a month's allowance.
            let capacity = self.queue.bookable(self.queue.allotment.first()).get(resource);
            let whole = i128::from(capacity) * i128::from(width);
            let allowance = self.sharing.average?.percent_of_wide(whole);
            let parts =
                [self.ledger.load(self.tenant), self.placed.load()].map(|it| it.of(resource));
            Some(Windows { demand, load: WindowLoad { parts, width }, allowance })
        })
    }
}

impl SharingPolicy for OverTime<'_> {
    fn delay(&self, demand: &[Slice], steps: &mut u64) -> Seconds {
        let peak = self.peak().map_or(0, |peak| peak.delay(demand, steps));
        if peak > 0 {
            return peak;
        }
        let delay = self.windows(demand).find_map(|windows| {
            let all = windows.in_doubt(steps)?;
            let last = windows.last_excess(all, steps)?;
            Some(if windows.never_fits(steps) {
                NEVER
            } else {
                windows.delay_past(&last, all, steps)
            })
        });
        delay.unwrap_or(0)
    }

    fn validate(&self, demand: &[Slice], steps: &mut u64) -> Option<Shortfall> {
        if let Some(shortfall) = self.peak().and_then(|peak| peak.validate(demand, steps)) {
            return Some(Shortfall { limit: Limit::Peak, ..shortfall });
        }
        let width = i128::from(self.sharing.window);
        self.windows(demand).find_map(|windows| {
            let worst = windows.worst(windows.in_doubt(steps)?, steps)?;
            let first = windows.demand.first()?;
            let at = worst.window.start.max(first.span.start);
            Some(Shortfall {
                limit: Limit::Average(self.sharing.window),
                queue: self.queue.name.clone(),
                resource: first.resource.clone(),
                at,
                wanted: narrow((worst.wanted + width - 1) / width),
                free: narrow(worst.left / width),
                // A remainder shrinks by the second; looking once a minute is close enough.
                until: first.span.start + MINUTE,
            })
        })
    }
}
