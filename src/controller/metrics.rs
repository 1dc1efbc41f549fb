//! Prometheus metrics. No label holds anything that a tenant can choose.

use std::{collections::HashMap, fmt};

use parking_lot::Mutex;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{
        MetricType,
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use tokio::time::Instant;

use super::{Shared, watches::uid, writer::Reply};
use crate::{
    api::{Phase, Reservation, Stored},
    engine::{Name, Unit},
    planner::{Decision, WatchEvent},
};

pub(super) struct Metrics {
    decisions: Family<[(&'static str, String); 2], Counter>,
    decision_seconds: Histogram,
    writes: Family<[(&'static str, &'static str); 1], Counter>,
    leader: Gauge,
    /// When each spec that is still unanswered was first seen.
    asked: Mutex<HashMap<Name, Instant>>,
}

impl Metrics {
    pub fn register(registry: &mut Registry, shared: Shared) -> Self {
        let metrics = Self {
            decisions: Family::default(),
            decision_seconds: Histogram::new(exponential_buckets(0.005, 2.0, 14)),
            writes: Family::default(),
            leader: Gauge::default(),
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
        registry.register("laycan_leader", "1 on the replica that decides", metrics.leader.clone());
        registry.register_collector(Box::new(Gauges(shared)));
        metrics
    }

    pub fn set_leading(&self, leading: bool) {
        self.leader.set(leading.into());
    }

    pub fn count_decision(&self, decision: &Decision) {
        let labels =
            [("outcome", decision.outcome.to_string()), ("reason", decision.reason.clone())];
        self.decisions.get_or_create(&labels).inc();
    }

    pub fn count_write(&self, reply: &Reply) {
        let outcome = match reply {
            Reply::Stored { .. } | Reply::Deleted => "stored",
            Reply::Conflict => "conflict",
            Reply::Throttled { .. } => "throttled",
            Reply::Refused(_) => "refused",
            Reply::Lost(_) => "lost",
        };
        self.writes.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub fn time_decision(&self, change: &WatchEvent<Stored<Reservation>>) {
        let mut asked = self.asked.lock();
        match change {
            WatchEvent::Applied(reservation) => {
                let answered =
                    reservation.status.as_ref().ok().and_then(|status| status.observed_generation);
                if answered != reservation.metadata.generation {
                    asked.entry(uid(reservation)).or_insert_with(Instant::now);
                } else if let Some(since) =
                    asked.remove(&uid(reservation)).filter(|_| self.leader.get() == 1)
                {
                    self.decision_seconds.observe(since.elapsed().as_secs_f64());
                }
            }
            WatchEvent::Deleted(uid) => drop(asked.remove(uid)),
            WatchEvent::Listed(uids) => asked.retain(|uid, _| uids.contains(uid)),
        }
    }
}

/// Read from the planner at each scrape, so that a deleted queue leaves no series behind.
struct Gauges(Shared);

impl fmt::Debug for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gauges")
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        use Phase::{Active, Admitted, Completed, Expired, Rejected, Waitlisted};
        let counts = self.0.planner().counts(self.0.clock().now());

        let mut family = encoder.encode_descriptor(
            "laycan_reservations",
            "Reservations by phase",
            None,
            MetricType::Gauge,
        )?;
        for phase in [Admitted, Active, Completed, Waitlisted, Rejected, Expired] {
            let count = counts.phases.get(&phase).copied().unwrap_or(0);
            ConstGauge::new(count as u64)
                .encode(family.encode_family(&[("phase", phase.to_string())])?)?;
        }
        let help = "Bookings that may not be honoured";
        let at_risk = encoder.encode_descriptor(
            "laycan_reservations_at_risk",
            help,
            None,
            MetricType::Gauge,
        )?;
        ConstGauge::new(counts.at_risk as u64).encode(at_risk)?;

        let booked =
            ("laycan_queue_booked", "What is booked now, in cores, bytes or devices", true);
        let guaranteed =
            ("laycan_queue_guaranteed", "What is guaranteed now, in the same units", false);
        for (name, help, is_booked) in [booked, guaranteed] {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (queue, booked, guaranteed) in &counts.queues {
                for (resource, has) in guaranteed.iter() {
                    let amount = if is_booked { booked.get(resource) } else { has };
                    let scale = if Unit::of(resource) == Unit::Millicores { 1000.0 } else { 1.0 };
                    let labels = [("queue", &**queue), ("resource", &**resource)];
                    ConstGauge::new(amount as f64 / scale)
                        .encode(family.encode_family(&labels)?)?;
                }
            }
        }
        Ok(())
    }
}
