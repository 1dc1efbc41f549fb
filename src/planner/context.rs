//! What a decision may read. Nothing that it does through this changes what is booked.

use super::{
    accounting::Books,
    cluster::Queues,
    state::{ChargedBooking, PackedSpec, SeriesSearches, Shortages, UnknownRoom},
    store::{Reservations, Trial},
};
use crate::{
    engine::{Account, Crowding, Ledger, MAX_STEPS, MINUTE, NodePool, QueueName, Seconds, Time},
    model::{Namespaces, OtherPods, Usage},
};

/// A booking takes the nodes that disturb least this long before anything is evicted for it.
const CHOOSE_BEFORE_EVICTING: Seconds = 30;

const LEAST_STEPS_TO_EXPLAIN: u64 = MAX_STEPS / 10;

pub struct Context<'a> {
    pub now: Time,
    /// By when all that an earlier leader wrote had been stored.
    pub taken_over_at: Option<Time>,
    pub queues: &'a Queues,
    pub namespaces: &'a Namespaces,
    pub other_pods: &'a OtherPods,
    pub reservations: &'a Reservations,
    pub shortages: &'a Shortages,
    /// `None` until the dispatcher has reported in this term.
    pub usage: Option<&'a Usage>,
    pub books: &'a Books,
    pub trial: Trial<'a>,
    /// Where a long search is kept when it pauses. With none, it does not.
    pub searches: Option<&'a SeriesSearches>,
}

impl Context<'_> {
    pub const fn ledger(&self) -> &Ledger {
        self.trial.ledger()
    }

    /// A context whose changes to the ledger are undone when it is dropped.
    pub fn nested(&mut self) -> Context<'_> {
        Context { trial: self.trial.nested(), ..*self }
    }

    /// For the searches that explain a no. Together they have the steps that are left of one search
    /// which began at `steps_before`, and always some.
    pub fn for_explaining(&mut self, steps_before: u64) -> Context<'_> {
        let left = (steps_before + MAX_STEPS).saturating_sub(self.trial.steps());
        self.limited_to(left.max(LEAST_STEPS_TO_EXPLAIN))
    }

    /// As [`Self::nested`], and all its searches together have so many steps.
    pub fn limited_to(&mut self, steps: u64) -> Context<'_> {
        let most = self.trial.steps() + steps;
        Context { trial: self.trial.nested().stopping_at(most), ..*self }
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

    /// The nodes that `spec` may use, if its root has `placement: Nodes`.
    pub fn nodes_for(&self, spec: &PackedSpec) -> Option<NodePool> {
        let root = self.queues.root_of(&spec.queue_name)?;
        let mut nodes = self.queues.pool(root)?.nodes_for(spec)?;
        let by_node = self.usage.map_or(nodes.crowding.by_node, |usage| usage.unbooked.clone());
        nodes.crowding = Crowding { until: self.now + self.choice_lead(root) + 1, by_node };
        Some(nodes)
    }

    /// From how long before its start a wave under `root` heeds the pods that are running.
    pub fn choice_lead(&self, root: &QueueName) -> Seconds {
        self.queues.lead_time(root) + CHOOSE_BEFORE_EVICTING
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
