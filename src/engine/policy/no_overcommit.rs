//! The policy that always applies: at no second is more booked than there is.

use super::{Limit, SharingPolicy, Shortfall, Slice, narrow};
use crate::engine::{Load, QueueCapacity, Seconds, Share, Span, Time, Timeline};

pub(in crate::engine) struct NoOvercommit<'a> {
    pub queue: &'a QueueCapacity,
    pub load: &'a Load,
    /// How much of the queue's capacity this load may fill.
    pub portion: Share,
}

impl NoOvercommit<'_> {
    /// For each stretch of one capacity within `slice`, the most that may already be booked.
    fn thresholds<'a>(&'a self, slice: &'a Slice) -> impl DoubleEndedIterator<Item = (Span, i128)> {
        self.queue.allotment.within(slice.span).map(|(span, allotment)| {
            let capacity = self.queue.bookable(allotment).get(&slice.resource);
            let allowed = match self.portion {
                Share::HUNDRED => capacity,
                portion => portion.percent_of(capacity),
            };
            (span, i128::from(allowed) - slice.amount)
        })
    }

    fn timeline(&self, slice: &Slice) -> &Timeline {
        static NOTHING: Timeline = Timeline::EMPTY;
        self.load.get(&slice.resource).unwrap_or(&NOTHING)
    }

    /// When the load that is above `threshold` at `time` falls to it, or the capacity changes.
    fn end_of_excess(&self, timeline: &Timeline, time: Time, threshold: i128) -> Time {
        let same_capacity = Span::new(time, self.queue.allotment.next_change(time));
        timeline.first_at_most(same_capacity, threshold).unwrap_or(same_capacity.end)
    }
}

impl SharingPolicy for NoOvercommit<'_> {
    fn delay(&self, demand: &[Slice], steps: &mut u64) -> Seconds {
        *steps += demand.len() as u64;
        let past_last_violation = |slice: &Slice| {
            let timeline = self.timeline(slice);
            self.thresholds(slice).rev().find_map(|(span, threshold)| {
                let violation = timeline.last_above(span, threshold)?;
                Some(self.end_of_excess(timeline, violation, threshold) - slice.span.start)
            })
        };
        demand.iter().find_map(past_last_violation).unwrap_or(0)
    }

    fn validate(&self, demand: &[Slice], steps: &mut u64) -> Option<Shortfall> {
        *steps += demand.len() as u64;
        let mut first = None::<(Time, _, _)>;
        for slice in demand {
            let sooner = Span::new(slice.span.start, first.map_or(slice.span.end, |(at, ..)| at));
            let violation = self.thresholds(slice).find_map(|(span, threshold)| {
                let at = self.timeline(slice).first_above(span.intersection(sooner), threshold)?;
                Some((at, slice, threshold))
            });
            first = violation.or(first);
        }
        let (at, slice, threshold) = first?;
        let timeline = self.timeline(slice);
        Some(Shortfall {
            limit: Limit::Capacity,
            queue: self.queue.name.clone(),
            resource: slice.resource.clone(),
            at,
            wanted: narrow(slice.amount),
            free: narrow(threshold + slice.amount - timeline.at(at)),
            until: self.end_of_excess(timeline, at, threshold).min(slice.span.end),
        })
    }
}
