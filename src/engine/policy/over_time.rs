//! Limits on one namespace's part of a queue: a peak, and an exact sliding-window average.
//!
//! The integral of a step function over a sliding window is linear between the positions at which
//! either edge of the window meets a step, so those positions are the only ones to examine. Most
//! are ruled out a range at a time, by a bound on what any window of the range holds.

use super::{Limit, NoOvercommit, Placed, SharingPolicy, Shortfall, Slice, excess::Excess, narrow};
use crate::engine::{
    Account, Ledger, MINUTE, NEVER, QueueCapacity, Seconds, Sharing, Span, Time, integral::Integral,
};

/// A range of positions in which an edge of the window meets more steps than this is halved.
const FEW_STEPS: usize = if cfg!(test) { 3 } else { 48 };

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
    /// What the namespace holds, and what the search has placed so far.
    booked: [Integral<'a>; 2],
    width: Seconds,
    /// In amount-seconds.
    allowance: i128,
}

impl Windows<'_> {
    /// The starts of those that overlap the demand.
    fn starts(self) -> Span {
        let whole = self.demand.iter().map(|slice| slice.span).reduce(Span::hull);
        whole.map_or(Span::new(0, 0), |span| Span::new(span.start - self.width + 1, span.end))
    }

    fn last_excess(self, starts: Span, steps: &mut u64) -> Option<Excess> {
        self.excess_over_all(starts, steps)?;
        if let Some(mut excesses) = self.few_excesses(starts, steps) {
            return excesses.pop();
        }
        halves(starts).into_iter().rev().find_map(|half| self.last_excess(half, steps))
    }

    /// A delay that is needed on account of `last`, or of the windows before it.
    fn delay_past(self, last: &Excess, steps: &mut u64) -> Seconds {
        // If its end cuts the demand, an earlier window may lack far more, and each would be a jump.
        let mut worst = None;
        if self.demand.iter().any(|slice| last.window.end < slice.span.end) {
            self.find_worst(
                Span::new(self.starts().start, last.window.start + 1),
                &mut worst,
                steps,
            );
        }
        worst.iter().chain([last]).map(|it| it.delay_to_fit(self.demand)).max().unwrap_or(0)
    }

    /// Raises `worst` to the largest excess; of equals, to the first.
    fn find_worst(self, starts: Span, worst: &mut Option<Excess>, steps: &mut u64) {
        let outranks = |one: &Excess, worst: &Option<Excess>| {
            let rank = |excess: &Excess| (excess.size(), -excess.window.start);
            worst.as_ref().is_none_or(|worst| rank(one) > rank(worst))
        };
        if !self.excess_over_all(starts, steps).is_some_and(|bound| outranks(&bound, worst)) {
            return;
        }
        if let Some(excesses) = self.few_excesses(starts, steps) {
            for excess in excesses {
                if outranks(&excess, worst) {
                    *worst = Some(excess);
                }
            }
            return;
        }
        // The worse half first, as it may rule out the other.
        let mut halves = halves(starts);
        halves.sort_by_cached_key(|half| self.excess_over_all(*half, steps).map(|it| -it.size()));
        for half in halves {
            self.find_worst(half, worst, steps);
        }
    }

    /// No window that begins in `starts` has a larger one.
    fn excess_over_all(self, starts: Span, steps: &mut u64) -> Option<Excess> {
        // One window as wide as all of them together is the quicker bound, and often enough.
        let wide = self.excess_in(Span::new(starts.start, starts.end - 1 + self.width), steps)?;
        *steps += 8;
        let most: i128 = self.booked.iter().map(|it| it.most_within(starts, self.width)).sum();
        Excess::of(self.demand, wide.window, wide.left.max(self.allowance - most))
    }

    fn excess_in(self, window: Span, steps: &mut u64) -> Option<Excess> {
        *steps += 4 + self.demand.len() as u64 / 8;

        let left = self.allowance - self.booked.iter().map(|it| it.within(window)).sum::<i128>();
        Excess::of(self.demand, window, left)
    }

    /// In order. `None` if there are many positions to examine.
    fn few_excesses(self, starts: Span, steps: &mut u64) -> Option<Vec<Excess>> {
        let width = self.width;
        // By how much each position changes what the window gains with each second that it slides.
        let mut bends = Vec::new();
        for booked in self.booked {
            *steps += 2;
            let leaving = booked.levels.few_changes(starts, FEW_STEPS)?;
            let entering = booked.levels.few_changes(starts.shifted(width), FEW_STEPS)?;
            bends.extend(leaving.into_iter().map(|(time, change)| (time, -change)));
            bends.extend(entering.into_iter().map(|(time, change)| (time - width, change)));
        }
        // A window that overlaps the demand by one second is the nearest that concerns it.
        let own = self.demand.iter().flat_map(|slice| [slice.span.start, slice.span.end]);
        let own = own.flat_map(|edge| [edge, edge - 1, edge - width, edge - width + 1]);
        bends.extend(own.filter(|start| starts.contains(*start)).map(|start| (start, 0)));
        bends.sort_by_key(|(start, _)| *start);
        *steps += 4 + bends.len() as u64 * (1 + self.demand.len() as u64 / 4) / 2;

        let window = |start| Span::new(start, start + width);
        let mut held: i128 = self.booked.iter().map(|it| it.within(window(starts.start))).sum();
        let (mut since, mut gain, mut excesses) = (starts.start, 0, Vec::new());
        for same in bends.chunk_by(|a, b| a.0 == b.0) {
            let start = same[0].0;
            held += gain * i128::from(start - since);
            (since, gain) = (start, gain + same.iter().map(|(_, change)| change).sum::<i128>());
            excesses.extend(Excess::of(self.demand, window(start), self.allowance - held));
        }
        Some(excesses)
    }
}

fn halves(span: Span) -> [Span; 2] {
    let middle: Time = span.start.midpoint(span.end);
    [Span::new(span.start, middle), Span::new(middle, span.end)]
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
            let booked =
                [self.ledger.integral(self.tenant, resource), self.placed.integral(resource)];
            Some(Windows { demand, booked, width, allowance })
        })
    }
}

impl SharingPolicy for OverTime<'_> {
    fn delay(&self, demand: &[Slice], steps: &mut u64) -> Seconds {
        let peak = self.peak().map_or(0, |peak| peak.delay(demand, steps));
        if peak > 0 {
            return peak;
        }
        let delays = self.windows(demand).filter_map(|windows| {
            let last = windows.last_excess(windows.starts(), steps)?;
            let alone = Windows { booked: [Integral::new(None, None); 2], ..windows };
            let never_fits = alone.last_excess(alone.starts(), steps).is_some();
            Some(if never_fits { NEVER } else { windows.delay_past(&last, steps) })
        });
        delays.max().unwrap_or(0)
    }

    fn validate(&self, demand: &[Slice], steps: &mut u64) -> Option<Shortfall> {
        if let Some(shortfall) = self.peak().and_then(|peak| peak.validate(demand, steps)) {
            return Some(Shortfall { limit: Limit::Peak, ..shortfall });
        }
        let width = i128::from(self.sharing.window);
        self.windows(demand).find_map(|windows| {
            let mut worst = None;
            windows.find_worst(windows.starts(), &mut worst, steps);
            let (worst, first) = worst.zip(windows.demand.first())?;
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
