//! Bringing what pods make of the bookings into their statuses. Figures wait their turn with other
//! tidying. Until the first report, what is stored stands, so that a restart rewrites nothing.

use std::collections::BTreeMap;

use super::{
    Planner,
    catalog::QueueEntry,
    entry::Entry,
    render::Verdict,
    status::{Flag, Status},
};
use crate::{
    api::{Phase, Quantities, condition::AT_RISK, quantities},
    engine::{Name, Time},
    model::Usage,
};

/// Ends the message of an `AtRisk` that comes from pods, which is how a stored one is known.
const STAYS_BOOKED: &str = "; it stays booked, but its pods may start late";

/// Whether an `AtRisk` is about pods, and so is no announcement of a shortage.
pub(super) fn is_obstacle(risk: &Flag) -> bool {
    risk.message.ends_with(STAYS_BOOKED)
}

fn differing<'a, T: PartialEq>(
    old: &'a BTreeMap<Name, T>,
    new: &'a BTreeMap<Name, T>,
) -> impl Iterator<Item = &'a Name> {
    let keys = old.keys().chain(new.keys());
    keys.filter(|key| old.get(*key) != new.get(*key))
}

impl Planner {
    pub(super) fn observe_usage(&mut self, usage: Usage) {
        let old = self.usage.take().unwrap_or_else(|| {
            self.doubt_stored_usage();
            Usage::default()
        });
        for queue in differing(&old.queues, &usage.queues) {
            self.queue_agenda.mark_untidy(queue);
        }
        for uid in differing(&old.reservations, &usage.reservations) {
            self.agenda.waitlist.mark_stale(uid);
        }
        let news = differing(&old.risks, &usage.risks);
        for uid in news.chain(differing(&old.idle, &usage.idle)) {
            self.agenda.wake(uid);
        }
        self.usage = Some(usage);
    }

    fn doubt_stored_usage(&mut self) {
        for (uid, entry) in &self.entries {
            if entry.status.risk().is_some() || !entry.status.used.is_empty() {
                self.agenda.waitlist.mark_stale(uid);
            }
        }
        for name in self.catalog.queues.keys() {
            self.queue_agenda.mark_untidy(name);
        }
    }

    pub(super) fn used_by_queue(&self, queue: &QueueEntry) -> Quantities {
        let Some(usage) = &self.usage else {
            return queue.status.used.clone();
        };
        let used = usage.queues.get(&queue.who.name);
        used.map(quantities).unwrap_or_default()
    }

    /// The origin of a wave that has stood unused for the booking's `idleTimeout`.
    pub(super) fn idle_wave(&self, entry: &Entry) -> Option<Time> {
        entry.booking()?.spec.idle_timeout?;
        self.usage.as_ref()?.idle.get(&entry.who.uid).copied()
    }

    /// Adds `used`, and pods that are in the way unless a shortage is the greater risk.
    pub(super) fn add_usage(&self, entry: &Entry, verdict: &Verdict, status: &mut Status) {
        let (uid, stored) = (&entry.who.uid, &entry.status);
        if status.phase == Some(Phase::Active) {
            let used = |usage: &Usage| usage.reservations.get(uid).map(quantities);
            status.used = match &self.usage {
                Some(usage) => used(usage).unwrap_or_default(),
                None => stored.used.clone(),
            };
        }
        let obstacle = match &self.usage {
            Some(usage) => usage.risks.get(uid).map(|obstacle| {
                (
                    obstacle.reason.to_string().into(),
                    format!("{}{STAYS_BOOKED}", obstacle.cause).into(),
                )
            }),
            None => stored
                .risk()
                .filter(|risk| is_obstacle(risk))
                .map(|risk| (risk.reason.clone(), risk.message.clone())),
        };
        if verdict.risk.is_some() && stored.risk().is_some_and(is_obstacle) {
            // A shortage is timed from when it is announced.
            status.at_risk.iter_mut().for_each(|risk| risk.since = self.now);
        }
        let lives = matches!(status.phase, Some(Phase::Admitted | Phase::Active));
        let Some((reason, message)) = obstacle.filter(|_| lives && verdict.risk.is_none()) else {
            return;
        };
        let risk =
            Flag { holds: true, reason, message, generation: entry.generation, since: self.now };
        status.at_risk = Some(risk.following(stored.at_risk.as_ref()));
        status.reason.get_or_insert_with(|| AT_RISK.into());
    }
}
