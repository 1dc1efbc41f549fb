//! What the booking controller counts. No label holds anything that a tenant can choose.

use std::collections::HashMap;

use parking_lot::Mutex;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use tokio::time::Instant;

use super::writer::Written;
use crate::{
    api::UndecodedReservation,
    controller::client::{CallError, uid},
    model::Uid,
    planner::{Decision, WatchEvent},
};

pub(super) struct Metrics {
    decisions: Family<[(&'static str, String); 2], Counter>,
    decision_seconds: Histogram,
    writes: Family<[(&'static str, &'static str); 1], Counter>,
    /// When each spec that is still unanswered was first seen.
    asked: Mutex<HashMap<Uid, Instant>>,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self {
            decisions: Family::default(),
            decision_seconds: Histogram::new(exponential_buckets(0.005, 2.0, 14)),
            writes: Family::default(),
            asked: Mutex::default(),
        };
        registry.register(
            "laycan_decisions",
            "Answers given to Reservations",
            metrics.decisions.clone(),
        );
        let help = "From seeing a spec to seeing its answer stored";
        registry.register("laycan_decision_seconds", help, metrics.decision_seconds.clone());
        registry.register("laycan_writes", "Attempts to write a status", metrics.writes.clone());
        metrics
    }

    pub fn count_decision(&self, decision: Decision) {
        let labels =
            [("outcome", decision.phase().to_string()), ("reason", decision.reason().to_string())];
        self.decisions.get_or_create(&labels).inc();
    }

    pub fn count_write(&self, result: &Result<Written, CallError>) {
        let outcome = match result {
            Ok(_) => "stored",
            Err(CallError::NotFound | CallError::Conflict) => "conflict",
            Err(CallError::Throttled { .. }) => "throttled",
            Err(CallError::Refused(_)) => "refused",
            Err(CallError::NotSent | CallError::Unanswered(_)) => "lost",
        };
        self.writes.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub fn time_decision(&self, change: &WatchEvent<UndecodedReservation>, is_leader: bool) {
        let mut asked = self.asked.lock();
        match change {
            WatchEvent::Applied(reservation) => {
                if !reservation.is_answered() {
                    asked.entry(uid(reservation)).or_insert_with(Instant::now);
                } else if let Some(since) = asked.remove(&uid(reservation))
                    && is_leader
                {
                    self.decision_seconds.observe(since.elapsed().as_secs_f64());
                }
            }
            WatchEvent::Deleted(uid) => {
                asked.remove(uid);
            }
            WatchEvent::Listed(uids) => asked.retain(|uid, _| uids.contains(uid)),
        }
    }
}
