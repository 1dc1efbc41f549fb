//! The policy of a queue with a budget: no period holds more amount-seconds than that allows.

use std::iter::successors;

use super::{Limit, Placed, SharingPolicy, Shortfall, Slice, excess::Excess, narrow};
use crate::engine::{
    Account, Budget, DAY, Hours, Ledger, MINUTE, NEVER, QueueName, Rounding, Seconds, Span, Time,
};

/// Nothing is booked this far ahead, so what does not fit a period there fits no later one.
const PAST_ALL_BOOKINGS: Seconds = 800 * DAY;
/// For working out a period's dates.
const STEPS_PER_PERIOD: u64 = 20;

pub(in crate::engine) struct WithinBudget<'a> {
    pub queue: &'a QueueName,
    pub budget: &'a Budget,
    pub ledger: &'a Ledger,
    pub placed: &'a Placed,
    /// The booking that is being replaced. What it has of a period stays its own, even past the budget.
    pub granted: &'a Placed,
    pub now: Time,
}

impl WithinBudget<'_> {
    /// The first period that it overspends, with the slices of that resource.
    fn first_excess<'a>(
        &self,
        demand: &'a [Slice],
        steps: &mut u64,
    ) -> Option<(&'a [Slice], Excess)> {
        let by_resource = demand.chunk_by(|a, b| a.resource == b.resource);
        let all = by_resource.filter_map(|demand| Some((demand, self.excess_of(demand, steps)?)));
        all.min_by_key(|(_, excess)| excess.window)
    }

    /// `demand` is all of one resource.
    fn excess_of(&self, demand: &[Slice], steps: &mut u64) -> Option<Excess> {
        let (first, last) = demand.first().zip(demand.last())?;
        let (resource, limit) = (&first.resource, self.budget.limit(&first.resource)?);
        let account = Account::Budget(self.queue.clone());
        let (booked, placed) =
            (self.ledger.load(&account).of(resource), self.placed.load().of(resource));
        let next = |period: &Span| {
            (period.end < last.span.end).then(|| self.budget.period_containing(period.end))
        };
        successors(Some(self.budget.period_containing(first.span.start)), next).find_map(|period| {
            *steps += STEPS_PER_PERIOD + demand.len() as u64 / 8;
            let ahead = Span::new(period.start.max(self.now), period.end);
            let own = self.granted.load().of(resource).area(ahead) - placed.area(ahead);
            let left = limit - booked.area(period) - placed.area(period);
            Excess::of(demand, period, left.max(own))
        })
    }
}

impl SharingPolicy for WithinBudget<'_> {
    fn delay(&self, demand: &[Slice], steps: &mut u64) -> Seconds {
        match self.first_excess(demand, steps) {
            None => 0,
            Some((_, excess)) if excess.window.start > self.now + PAST_ALL_BOOKINGS => NEVER,
            Some((demand, excess)) => {
                *steps += STEPS_PER_PERIOD + (demand.len() as u64).pow(2) / 8;
                excess.delay_to_fit(demand)
            }
        }
    }

    fn validate(&self, demand: &[Slice], steps: &mut u64) -> Option<Shortfall> {
        let (demand, excess) = self.first_excess(demand, steps)?;
        let Slice { resource, span, .. } = demand.first()?;
        Some(Shortfall {
            limit: Limit::Budget { renews: excess.window.end },
            queue: self.queue.clone(),
            resource: resource.clone(),
            at: excess.window.start.max(span.start),
            wanted: narrow(Hours::of(resource, excess.wanted, Rounding::Up).0),
            free: narrow(Hours::of(resource, excess.left, Rounding::Down).0),
            // A remainder shrinks by the second; looking once a minute is close enough.
            until: span.start + MINUTE,
        })
    }
}
