//! Taking the Lease, keeping it, and giving it up.

use kube::Client;
use prometheus_client::{metrics::gauge::Gauge, registry::Registry};
use tokio::{select, sync::mpsc, time::sleep};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::{
    cluster_claim::{AnotherInstall, Clearance, ClusterClaim, Contested},
    leadership::Leadership,
    lease::{Lease, POLL},
};
use crate::controller::{clock::Clock, settings::Settings};

pub struct Election {
    client: Client,
    settings: Settings,
    clock: Clock,
    claim: ClusterClaim,
    other_installs: Gauge,
    leaderships: mpsc::UnboundedSender<Leadership>,
}

impl Election {
    pub(crate) fn new(
        client: Client,
        settings: Settings,
        clock: Clock,
        leaderships: mpsc::UnboundedSender<Leadership>,
        registry: &mut Registry,
    ) -> Self {
        let other_installs = Gauge::default();
        let help = "Other Leases by which laycan leads this cluster too";
        registry.register("laycan_other_installs", help, other_installs.clone());
        let claim =
            ClusterClaim::new(client.clone(), &settings, clock.clone(), other_installs.clone());
        Self { client, settings, clock, claim, other_installs, leaderships }
    }

    /// Rides out whatever the API server does. After `shutdown`, it keeps the Lease until the
    /// leader has finished its writes, and then hands it over.
    pub async fn run(self, shutdown: CancellationToken) -> Result<(), AnotherInstall> {
        if self.settings.hold {
            warn!("holding: nothing is decided or written until laycan runs without --hold");
            shutdown.cancelled().await;
        }
        while !self.leaderships.is_closed() {
            let Some(acquired) = shutdown.run_until_cancelled(self.acquire()).await else { break };
            let (lease, clearance) = acquired?;
            self.keep(lease, &clearance, &shutdown).await;
            self.other_installs.set(0);
        }
        Ok(())
    }

    async fn acquire(&self) -> Result<(Lease, Clearance), AnotherInstall> {
        let clearance = self.claim.check().await?;
        Ok((Lease::acquire(&self.client, &self.settings, &self.clock).await, clearance))
    }

    async fn keep(&self, mut lease: Lease, clearance: &Clearance, shutdown: &CancellationToken) {
        let (leadership, mut link) = Leadership::new(lease.inherited(), lease.expires());
        let tenure = leadership.tenure().clone();
        let is_still_held = select! {
            biased;
            cause = lease.keep(&mut link) => {
                warn!(%cause, "no longer the leader");
                false
            }
            () = tenure.ended() => true,
            () = self.lead(leadership, clearance, shutdown) => true,
        };
        tenure.end();
        // A Lease that is overdue may not have been taken yet.
        if is_still_held || shutdown.is_cancelled() {
            let writes = link.wanted.borrow().writes.clone();
            lease.release(&writes).await;
        }
    }

    /// Returns only if this replica is not to lead after all.
    async fn lead(
        &self,
        mut leadership: Leadership,
        clearance: &Clearance,
        shutdown: &CancellationToken,
    ) {
        match shutdown.run_until_cancelled(self.claim.take(clearance, &mut leadership)).await {
            Some(Ok(())) => {}
            Some(Err(Contested)) => {
                warn!("the claim on the cluster has changed; checking again");
                return sleep(POLL).await;
            }
            None => return,
        }
        if self.leaderships.send(leadership).is_ok() {
            match self.claim.report_other_installs().await {}
        }
    }
}
