//! All that the planner knows of Queues and Reservations, and has decided, since it last listed them.

use super::{
    accounting::Books, cluster::Queues, state::Shortages, store::Store, workqueue::WorkQueue,
};
use crate::{engine::Time, model::Usage};

/// A new term of leadership replaces this whole, so nothing of an earlier one can outlive it.
#[derive(Default)]
pub struct Term {
    pub queues: Queues,
    pub store: Store,
    pub shortages: Shortages,
    /// `None` until the dispatcher has reported.
    pub usage: Option<Usage>,
    pub books: Books,
    pub work: WorkQueue,
    pub has_listed_queues: bool,
    /// When they were first listed. What an earlier leader wrote had been stored by then.
    pub reservations_listed_at: Option<Time>,
}
