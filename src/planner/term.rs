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
    pub reservations_listed_at: Option<Time>,
    /// It is a leader's, which may follow another, and not a simulation's.
    pub is_takeover: bool,
}

impl Term {
    /// By when all that an earlier leader wrote had been stored.
    pub fn taken_over_at(&self) -> Option<Time> {
        self.reservations_listed_at.filter(|_| self.is_takeover)
    }
}
