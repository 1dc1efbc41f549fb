//! How a queue's budget stands in the period that is under way.

use super::context::Context;
use crate::engine::{Account, Name, QueueCapacity, Span, Time};

pub struct Balance<'a> {
    pub renews: Time,
    pub resources: Vec<ResourceBalance<'a>>,
}

/// In amount-seconds.
pub struct ResourceBalance<'a> {
    pub resource: &'a Name,
    pub spent: i128,
    pub booked: i128,
    /// It may be less than nothing.
    pub left: i128,
}

/// `None` if the queue has no budget.
pub fn balance<'a>(cx: &Context<'_>, queue: &'a QueueCapacity) -> Option<Balance<'a>> {
    let (budget, account) = (queue.budget.as_ref()?, Account::Budget(queue.name.clone()));
    let period = budget.period_containing(cx.now);
    let resources = budget.limits.iter().map(|(resource, limit)| {
        let [spent, booked] = [Span::new(period.start, cx.now), Span::new(cx.now, period.end)]
            .map(|span| cx.ledger().amount_seconds(&account, resource, span));
        ResourceBalance { resource, spent, booked, left: limit - spent - booked }
    });
    Some(Balance { renews: period.end, resources: resources.collect() })
}
