//! What dispatch counts.

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::dispatch::{ActionKind, ActionResult};

pub(super) struct Metrics {
    pub held: Gauge,
    pub pass_seconds: Histogram,
    actions: Family<[(&'static str, &'static str); 2], Counter>,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self {
            held: Gauge::default(),
            pass_seconds: Histogram::new(exponential_buckets(0.001, 2.0, 12)),
            actions: Family::default(),
        };
        registry.register("laycan_pods_held", "Pods behind the gate", metrics.held.clone());
        let help = "Time to decide which pods to release and evict";
        registry.register("laycan_dispatch_seconds", help, metrics.pass_seconds.clone());
        let help = "Attempts to release, evict or delete a pod";
        registry.register("laycan_pod_actions", help, metrics.actions.clone());
        metrics
    }

    pub fn count(&self, kind: &ActionKind, outcome: &ActionResult) {
        let action = match kind {
            ActionKind::Release { .. } => "release",
            ActionKind::Evict { ignore_pdb: true, .. } => "delete",
            ActionKind::Evict { .. } => "evict",
        };
        let outcome = match outcome {
            ActionResult::Done => "done",
            ActionResult::Refused(_) => "refused",
            ActionResult::Unsettled => "unsettled",
        };
        self.actions.get_or_create(&[("action", action), ("outcome", outcome)]).inc();
    }
}
