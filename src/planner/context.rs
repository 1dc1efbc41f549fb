//! What a decision may read. Nothing that it does through this has a lasting effect.

use super::{
    cluster::Queues,
    state::{ChargedBooking, Shortages, UnknownRoom},
    store::{Reservations, Trial},
};
use crate::{
    engine::{Account, Ledger, MINUTE, QueueName, Time},
    model::{Namespaces, Usage},
};

pub struct Context<'a> {
    pub now: Time,
    pub queues: &'a Queues,
    pub namespaces: &'a Namespaces,
    pub reservations: &'a Reservations,
    pub shortages: &'a Shortages,
    /// `None` until the dispatcher has reported in this term.
    pub usage: Option<&'a Usage>,
    pub trial: Trial<'a>,
}

impl Context<'_> {
    pub const fn ledger(&self) -> &Ledger {
        self.trial.ledger()
    }

    /// A context whose changes to the ledger are undone when it is dropped.
    pub fn nested(&mut self) -> Context<'_> {
        Context { trial: self.trial.nested(), ..*self }
    }

    /// As if `charged` were not booked.
    pub fn without(&mut self, charged: Option<&ChargedBooking>) -> Context<'_> {
        let mut nested = self.nested();
        if let Some(charged) = charged {
            nested.trial.release(charged);
        }
        nested
    }

    /// As if only what is in `ledger` were booked.
    pub fn with_ledger<'b>(&'b mut self, ledger: &'b mut Ledger) -> Context<'b> {
        Context { trial: self.trial.on(ledger), ..*self }
    }

    /// Whether a booking under `root` may hold room that the ledger does not show. Nothing there
    /// may then take capacity.
    pub fn has_unknown_room(&self, root: &QueueName) -> bool {
        let is_under_root =
            |queue: &QueueName| queue == root || self.queues.root_of(queue) == Some(root);
        let unreadable = self.reservations.unreadable();
        let mut places = unreadable
            .filter_map(|reservation| reservation.unreadable.as_ref()?.unknown_room.as_ref());
        places.any(|place| match place {
            UnknownRoom::InQueues(queues) => queues.iter().any(is_under_root),
            UnknownRoom::Anywhere => true,
        })
    }

    /// When, after `time`, the nodes under `queue`'s root may next have room that they lack then.
    pub fn next_chance_on_nodes(&self, queue: &QueueName, time: Time) -> Time {
        // One booking may end as another begins, which the root's sums do not show.
        let latest = time + MINUTE;
        let Some(root) = self.queues.root_of(queue) else { return latest };
        let load = self.ledger().load(&Account::Queue(root.clone()));
        load.iter().filter_map(|(_, timeline)| timeline.next_change(time)).fold(latest, Time::min)
    }
}
