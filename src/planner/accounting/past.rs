//! What the records remember beyond the stored bookings: those that were deleted, and borrowed time.
//!
//! It is charged to the ledger, in the past, so that the policies need to know of nothing else.

use std::collections::BTreeMap;

use crate::{
    api::AmountSeconds,
    engine::{Account, Ledger, Name, QueueTree, Span, Time},
    model::accounting::{Record, Spent, Totals},
    planner::store::PastCharge,
};

/// What has been counted.
pub struct History<'a> {
    /// They include the stored bookings, and do not overlap.
    pub closed: &'a [&'a Record],
    /// It does not include them.
    pub open: &'a Record,
}

impl History<'_> {
    /// For the current period of each budget. `ledger` must hold only bookings there.
    pub fn of_budgets(&self, tree: &QueueTree, ledger: &Ledger, now: Time) -> Vec<PastCharge> {
        let mut charges = Vec::new();
        for queue in tree.paths().map(|path| &path.queue) {
            let Some(budget) = &queue.budget else { continue };
            let (account, period) =
                (Account::Budget(queue.name.clone()), budget.period_containing(now));
            let closed_part = Span::new(period.start, self.open.span.start.max(period.start));
            for (resource, _) in &budget.limits {
                let of =
                    |record: &Record| record.within(period, record.of_queue(&queue.name, resource));
                let mut closed = Spent::default();
                for record in self.closed.iter().filter(|record| record.span.overlaps(period)) {
                    closed += of(record);
                }
                let deleted =
                    closed.booked - ledger.amount_seconds(&account, resource, closed_part);
                let amount = deleted.max(0)
                    + closed.borrowed
                    + of(self.open).booked
                    + of(self.open).borrowed;
                // Only the sum in the period matters.
                let span = Span::new(period.start, period.start + 1);
                charges.push(PastCharge {
                    account: account.clone(),
                    resource: resource.clone(),
                    span,
                    amount: amount.min(AmountSeconds::MAX),
                });
            }
        }
        charges
    }

    /// For each limit on the average of `namespace`. `ledger` must hold only bookings there.
    pub fn of_namespace(
        &self,
        namespace: &Name,
        tree: &QueueTree,
        ledger: &Ledger,
        now: Time,
    ) -> Vec<PastCharge> {
        let mut charges = Vec::new();
        let closed = self.closed.iter().map(|record| (*record, true));
        for (record, has_stored_bookings) in closed.chain([(self.open, false)]) {
            let span = Span::new(record.span.start, record.span.end.min(now));
            let mut by_queue = BTreeMap::<_, Totals>::new();
            for (consumer, totals) in record.rows_of(namespace) {
                for queue in consumer.queues().filter_map(|name| Some(&tree.path(name)?.queue)) {
                    if queue.average_window().is_some_and(|window| now < span.end + window)
                        && !span.is_empty()
                    {
                        by_queue.entry(&queue.name).or_default().add_all(totals);
                    }
                }
            }
            for (queue, totals) in by_queue {
                let account =
                    Account::Tenant { queue: queue.clone(), namespace: namespace.clone() };
                for (resource, spent) in totals.iter() {
                    let stored = if has_stored_bookings {
                        ledger.amount_seconds(&account, resource, span)
                    } else {
                        0
                    };
                    let parts = spread((spent.booked - stored).clamp(0, AmountSeconds::MAX), span);
                    charges.extend(parts.map(|(span, amount)| PastCharge {
                        account: account.clone(),
                        resource: resource.clone(),
                        span,
                        amount,
                    }));
                }
            }
        }
        charges
    }
}

/// Whole amounts that come to `amount_seconds`, as evenly over `span` as can be. What is left over
/// goes last, where it counts for longest.
fn spread(amount_seconds: i128, span: Span) -> [(Span, i128); 2] {
    let length = i128::from(span.length());
    let left_over = Time::try_from(amount_seconds % length).unwrap_or(0);
    [(span, amount_seconds / length), (Span::new(span.end - left_over, span.end), 1)]
}
