//! Limits on one namespace's part of a queue: a peak, and an exact sliding-window average.
//!
//! The integral of a step function over a sliding window is linear between the positions at which
//! either edge of the window meets a step, so those positions are the only ones to examine.

use super::{Limit, NoOvercommit, SharingPolicy, Shortfall, Slice, narrow};
use crate::engine::{Load, MINUTE, NEVER, QueueCapacity, Seconds, Sharing, Span, Time};

pub(in crate::engine) struct OverTime<'a> {
    pub queue: &'a QueueCapacity,
    pub sharing: Sharing,
    /// The namespace's own.
    pub load: &'a Load,
}

/// A window in which a demand would take the namespace past its average.
struct Excess {
    window: Span,
    /// In amount-seconds, as is `left`: the allowance less what is already booked.
    wanted: i128,
    left: i128,
}

impl OverTime<'_> {
    fn peak(&self) -> Option<NoOvercommit<'_>> {
        let portion = self.sharing.peak?;
        Some(NoOvercommit { queue: self.queue, load: self.load, portion })
    }

    /// The windows that `demand`, all of one resource, overfills; in order.
    fn excesses(&self, demand: &[Slice], steps: &mut u64) -> Vec<Excess> {
        let (Some(average), Some(first), Some(last)) =
            (self.sharing.average, demand.first(), demand.last())
        else {
            return Vec::new();
        };
        let width = self.sharing.window;
        // Of the usual capacity: a maintenance window does not shrink a month's allowance.
        let capacity = self.queue.bookable(self.queue.allotment.first()).get(&first.resource);
        let allowance = average.percent_of_wide(i128::from(capacity) * i128::from(width));

        let reach = Span::new(first.span.start - width, last.span.end + width);
        let booked =
            self.load.get(&first.resource).map(|line| line.steps(reach)).unwrap_or_default();
        let own = demand.iter().flat_map(|slice| [slice.span.start, slice.span.end]);
        let edges = booked.iter().map(|(time, _)| *time).chain(own.clone());
        // A window that overlaps the demand by one second is the nearest that concerns it.
        let touching = own.flat_map(|edge| [edge - 1, edge - width + 1]);
        let mut starts: Vec<_> =
            edges.flat_map(|edge| [edge, edge - width]).chain(touching).collect();
        starts.sort_unstable();
        starts.dedup();
        *steps += starts.len() as u64 / 4;

        let booked = Integral::of(booked);
        let windows = starts.into_iter().map(|start| Span::new(start, start + width));
        let judged = windows.map(|window| Excess {
            window,
            wanted: overlap(demand, 0, window),
            left: allowance - (booked.until(window.end) - booked.until(window.start)),
        });
        judged.filter(|excess| excess.wanted > excess.left.max(0)).collect()
    }
}

impl SharingPolicy for OverTime<'_> {
    fn delay(&self, demand: &[Slice], steps: &mut u64) -> Seconds {
        let peak = self.peak().map_or(0, |peak| peak.delay(demand, steps));
        if peak > 0 {
            return peak;
        }
        let alone = Load::default();
        let alone = OverTime { load: &alone, ..*self };
        let delays = by_resource(demand).filter_map(|demand| {
            let last = self.excesses(demand, steps).pop()?;
            let never_fits = !alone.excesses(demand, steps).is_empty();
            Some(if never_fits { NEVER } else { delay_to_fit(demand, &last) })
        });
        delays.max().unwrap_or(0)
    }

    fn validate(&self, demand: &[Slice], steps: &mut u64) -> Option<Shortfall> {
        if let Some(shortfall) = self.peak().and_then(|peak| peak.validate(demand, steps)) {
            return Some(Shortfall { limit: Limit::Peak, ..shortfall });
        }
        let width = i128::from(self.sharing.window);
        by_resource(demand).find_map(|demand| {
            let excesses = self.excesses(demand, steps).into_iter();
            let worst = excesses.min_by_key(|excess| excess.left - excess.wanted)?;
            let first = demand.first()?;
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

fn by_resource(demand: &[Slice]) -> impl Iterator<Item = &[Slice]> {
    demand.chunk_by(|a, b| a.resource == b.resource)
}

/// The amount-seconds of `demand` that lie in `window` once it is delayed by `delay`.
fn overlap(demand: &[Slice], delay: Seconds, window: Span) -> i128 {
    let inside = |slice: &Slice| slice.span.shifted(delay).intersection(window).length();
    demand.iter().map(|slice| slice.amount * i128::from(inside(slice))).sum()
}

/// The least delay after which `demand` no longer overfills this one window.
fn delay_to_fit(demand: &[Slice], excess: &Excess) -> Seconds {
    let fits = |delay: Seconds| overlap(demand, delay, excess.window) <= excess.left.max(0);
    let edges = demand.iter().flat_map(|slice| [slice.span.start, slice.span.end]);
    let bends = edges.flat_map(|edge| [excess.window.start - edge, excess.window.end - edge]);
    // The overlap is linear between bends, and too large at each one before the first that fits.
    let (mut too_short, mut enough) =
        (0, bends.filter(|delay| *delay > 0 && fits(*delay)).min().unwrap_or(1));
    while enough - too_short > 1 {
        let middle = too_short.midpoint(enough);
        if fits(middle) { enough = middle } else { too_short = middle }
    }
    enough
}

/// The running integral of a step function.
struct Integral(Vec<IntegralStep>);

struct IntegralStep {
    start: Time,
    level: i128,
    /// The integral up to `start`.
    before: i128,
}

impl IntegralStep {
    fn integral_until(&self, time: Time) -> i128 {
        self.before + self.level * i128::from(time - self.start)
    }
}

impl Integral {
    fn of(steps: Vec<(Time, i128)>) -> Self {
        let mut integral = Self(Vec::with_capacity(steps.len()));
        for (start, level) in steps {
            let before = integral.0.last().map_or(0, |step| step.integral_until(start));
            integral.0.push(IntegralStep { start, level, before });
        }
        integral
    }

    fn until(&self, time: Time) -> i128 {
        let begun = &self.0[..self.0.partition_point(|step| step.start <= time)];
        begun.last().map_or(0, |step| step.integral_until(time))
    }
}
