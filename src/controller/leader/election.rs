//! Taking the Lease, keeping it, and giving it up.

use std::future::pending;

use kube::Client;
use tokio::{select, sync::mpsc, time::sleep};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use super::{
    cluster_claim::{CheckedClaim, ClaimError, ClusterClaim},
    in_flight_writes::InFlightWrites,
    lease::Lease,
    write_permit::WritePermit,
};
use crate::controller::{clock::Clock, settings::Settings};

pub struct Election {
    client: Client,
    settings: Settings,
    clock: Clock,
    claim: ClusterClaim,
    permits: mpsc::UnboundedSender<WritePermit>,
}

impl Election {
    pub(crate) fn new(
        client: Client,
        settings: Settings,
        clock: Clock,
        permits: mpsc::UnboundedSender<WritePermit>,
    ) -> Self {
        let claim = ClusterClaim::new(client.clone(), &settings, clock.clone());
        Self { client, settings, clock, claim, permits }
    }

    /// Rides out whatever the API server does. After `shutdown`, it keeps the Lease until the
    /// leader has finished its writes, and then hands it over.
    pub async fn run(self, shutdown: CancellationToken) -> Result<(), ClaimError> {
        if self.settings.hold {
            warn!("holding: nothing is decided or written until laycan runs without --hold");
            shutdown.cancelled().await;
        }
        while !self.permits.is_closed() {
            let Some(acquired) = shutdown.run_until_cancelled(self.acquire()).await else { break };
            let (lease, checked) = acquired?;
            self.keep(lease, &checked, &shutdown).await;
        }
        Ok(())
    }

    async fn acquire(&self) -> Result<(Lease, CheckedClaim), ClaimError> {
        let checked = self.claim.check().await?;
        Ok((Lease::acquire(&self.client, &self.settings, &self.clock).await, checked))
    }

    async fn keep(&self, mut lease: Lease, checked: &CheckedClaim, shutdown: &CancellationToken) {
        let (permit, mut link) = WritePermit::new(lease.inherited(), lease.expires());
        let validity = permit.validity().clone();
        let is_still_held = select! {
            biased;
            cause = lease.keep(&mut link) => {
                warn!(%cause, "no longer the leader");
                false
            }
            () = validity.ended() => true,
            () = self.lead(permit, checked, shutdown) => true,
        };
        validity.end();
        // A Lease that is overdue may not have been taken yet.
        if is_still_held || shutdown.is_cancelled() {
            let writes = link.wanted.borrow().writes.clone();
            lease.release(&writes).await;
        }
    }

    /// Returns only if this replica is not to lead after all.
    async fn lead(
        &self,
        mut permit: WritePermit,
        checked: &CheckedClaim,
        shutdown: &CancellationToken,
    ) {
        let take_claim = async {
            if checked.has_writes_in_flight {
                // First, for once the claim is this install's, no successor reads the other Lease.
                permit.record_now(InFlightWrites::unknown());
                permit.recorded().await;
            }
            self.claim.take(checked).await
        };
        let Some(mut taken) = shutdown.run_until_cancelled(take_claim).await else { return };
        // A missing permission must not stop an install that ran without it.
        let may_lead = matches!(taken, Ok(()) | Err(ClaimError::Refused(_)));
        if may_lead && self.permits.send(permit).is_err() {
            return;
        }
        while let Err(ClaimError::Refused(error)) = &taken {
            warn!(error, "leading without a claim on the cluster");
            sleep(2 * self.settings.lease_duration).await;
            taken = self.claim.take(checked).await;
        }
        match taken {
            Ok(()) => {
                info!("claimed the cluster");
                pending().await
            }
            Err(cause) => warn!(%cause, "giving up the Lease"),
        }
    }
}
