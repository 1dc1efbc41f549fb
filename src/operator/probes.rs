//! What the operator says of itself at `/healthz`, `/readyz` and `/metrics`.

use std::{fmt, time::Duration};

use prometheus_client::{encoding::text::encode, registry::Registry};

use super::heartbeat::Heartbeat;
use crate::{
    controller::{PlannerGauges, PlannerHandle, WatchHealth},
    server::{Health, Readiness},
};

/// Longer than an API server takes to restart.
const LIST_FAILING_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Probes {
    pub planner: PlannerHandle,
    pub planner_heartbeat: Heartbeat,
    pub watch_health: WatchHealth,
    pub serves_webhook: bool,
    pub gauges: PlannerGauges,
    pub registry: Registry,
}

impl Health for Probes {
    /// The Lease is renewed on another thread, so only a restart takes it from a stuck planner.
    fn is_alive(&self) -> bool {
        !self.planner_heartbeat.is_stuck()
    }

    fn readiness(&self) -> Readiness {
        // A list that fails for one replica fails for all. Were they all to leave the Service, the
        // API server would refuse every pod that the webhook gates, though the webhook lists nothing.
        let is_stale = !self.watch_health.lists_failing_for(LIST_FAILING_LIMIT).is_empty();
        Readiness {
            is_ready: self.planner.has_synced() && (self.serves_webhook || !is_stale),
            failing_lists: self.watch_health.lists_failing_for(Duration::ZERO),
        }
    }

    async fn metrics(&self) -> Result<String, fmt::Error> {
        self.gauges.refresh().await;
        let mut page = String::new();
        encode(&mut page, &self.registry)?;
        Ok(page)
    }
}
