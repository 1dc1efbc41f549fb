//! What a Reservation that waits is waiting for.

use std::sync::Arc;

use crate::engine::{
    ALWAYS, Account, Amount, Ledger, Name, QueueName, QueuePath, QueueTree, Span, Time,
};

/// The changes after which it is judged again, besides an edit of a queue under its root.
#[derive(Clone, Debug, Default)]
pub struct RetryTriggers {
    /// Capacity that is freed in this span may let it in.
    pub may_fit_in: Option<Span>,
    /// Capacity that is freed or taken in this span may change the figures in its status.
    pub figures_depend_on: Option<Span>,
    pub shortfall: Option<Arc<KnownShortfall>>,
}

impl RetryTriggers {
    pub const ANY_CHANGE: Self =
        Self { may_fit_in: Some(ALWAYS), figures_depend_on: Some(ALWAYS), shortfall: None };
}

/// A lack of capacity that a Reservation has no way round. While it lasts, no search is needed.
#[derive(Debug)]
pub struct KnownShortfall {
    /// As it was when the shortfall was found.
    pub path: Arc<QueuePath>,
    pub queue: QueueName,
    pub resource: Name,
    pub at: Time,
    pub wanted: Amount,
}

impl KnownShortfall {
    pub fn still_holds(&self, tree: &QueueTree, ledger: &Ledger, now: Time) -> bool {
        if self.at < now {
            return false;
        }
        let path = tree.path(&self.path.queue.name);
        let Some(queue) =
            path.and_then(|path| path.queues().find(|queue| queue.name == self.queue))
        else {
            return false;
        };
        let room = queue.bookable(queue.allotment.at(self.at)).get(&self.resource);
        let timeline = ledger.timeline(&Account::Queue(self.queue.clone()), &self.resource);
        let booked = timeline.map_or(0, |timeline| timeline.at(self.at));
        booked + i128::from(self.wanted) > room.into()
    }
}
