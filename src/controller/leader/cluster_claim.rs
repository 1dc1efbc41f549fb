//! One leader for a cluster, whichever Lease each install was told to use.
//!
//! The *claim* is a Lease in a fixed place that names the Lease in use. It is not renewed, and each
//! new leader writes it by compare-and-swap, so of two that start together only one leads. It may
//! pass to another Lease only once the one that it names has gone unrenewed for its duration.
//!
//! No other Lease counts, because tenants can write Leases in their own namespaces.

use std::time::Duration;

use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Client, ResourceExt, core::Status};
use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use super::{
    in_flight_writes::InFlightWrites,
    lease::{LeaseApi, POLL, holder, inherit_time, stated_duration},
};
use crate::controller::{
    client::{Backoff, CallError},
    clock::Clock,
    settings::Settings,
};

/// Every cluster has it, tenants cannot write to it, and managed clusters do not lock it.
const CLAIM_NAMESPACE: &str = "kube-public";
const CLAIM_NAME: &str = "laycan-cluster";
/// Version 0.1.0 makes no claim. Until there is one, the chart's Lease is taken to be in use.
const DEFAULT_LEASE: &str = "laycan-system/laycan";
/// Time for a standby to take a Lease that has just been released.
const HANDOVER: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum ClaimError {
    #[error(
        "another laycan leads this cluster, by the Lease {namespace}/{name}. Stop it, or join it as \
         a standby with `--namespace {namespace} --lease-name {name}`"
    )]
    AnotherInstall { namespace: String, name: String },
    #[error(
        "another laycan has claimed this cluster, and its Lease {lease} cannot be read: {cause}. \
         Allow that or, if it has stopped, delete the Lease {CLAIM_NAMESPACE}/{CLAIM_NAME}"
    )]
    UnreadableLease { lease: String, cause: String },
    #[error("the claim on the cluster has changed since it was checked")]
    Changed,
    /// Asking again at once would not help.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Transient(String),
}

impl From<CallError> for ClaimError {
    fn from(error: CallError) -> Self {
        let cause = error.to_string();
        match error {
            CallError::Refused(status) if is_transient(&status) => Self::Transient(cause),
            CallError::Refused(_) | CallError::NotFound => Self::Refused(cause),
            _ => Self::Transient(cause),
        }
    }
}

/// No other install was running. That holds for as long as the claim stays at this version.
pub(super) struct CheckedClaim {
    /// `None` if there was no claim, or it may not be read.
    version: Option<String>,
    /// The last leader had another Lease, and may have writes on their way.
    pub has_writes_in_flight: bool,
}

pub(super) struct ClusterClaim {
    client: Client,
    claim: LeaseApi,
    /// This install's Lease, as `namespace/name`.
    own: String,
    lease_duration: Duration,
    clock: Clock,
}

impl ClusterClaim {
    pub fn new(client: Client, settings: &Settings, clock: Clock) -> Self {
        Self {
            claim: LeaseApi::new(&client, CLAIM_NAMESPACE, CLAIM_NAME),
            own: format!("{}/{}", settings.lease_namespace, settings.lease_name),
            lease_duration: settings.lease_duration,
            client,
            clock,
        }
    }

    /// Waits until it is known whether another install is running.
    pub async fn check(&self) -> Result<CheckedClaim, ClaimError> {
        retry(|| self.try_check()).await
    }

    /// Writes the claim, which a new leader must do before anything else.
    pub async fn take(&self, checked: &CheckedClaim) -> Result<(), ClaimError> {
        retry(|| self.try_take(checked)).await
    }

    async fn try_check(&self) -> Result<CheckedClaim, ClaimError> {
        let claim = match self.claim.get().await.map_err(ClaimError::from) {
            Err(ClaimError::Refused(error)) => {
                warn_unchecked(&error);
                Lease::default()
            }
            found => found?.unwrap_or_default(),
        };
        let mut checked =
            CheckedClaim { version: claim.resource_version(), has_writes_in_flight: false };
        let claimed = holder(&claim);
        let in_use = claimed.unwrap_or(DEFAULT_LEASE);
        if in_use == self.own {
            return Ok(checked);
        }
        match self.wait_for_expiry(in_use).await {
            Ok(Some(lease)) => {
                inherit_time(&self.clock, &lease);
                checked.has_writes_in_flight =
                    InFlightWrites::read(&lease) != Some(InFlightWrites::none());
            }
            // A Lease that was deleted took its record with it.
            Ok(None) => checked.has_writes_in_flight = claimed.is_some(),
            // A missing permission must not stop an install that ran without it.
            Err(ClaimError::Refused(error)) if claimed.is_none() => warn_unchecked(&error),
            Err(ClaimError::Refused(cause)) => {
                return Err(ClaimError::UnreadableLease { lease: in_use.to_owned(), cause });
            }
            Err(error) => return Err(error),
        }
        Ok(checked)
    }

    /// Gives the Lease at `namespace/name`, if there is one, once it has gone unrenewed for its
    /// duration.
    async fn wait_for_expiry(&self, key: &str) -> Result<Option<Lease>, ClaimError> {
        let Some((namespace, name)) = key.split_once('/') else { return Ok(None) };
        let api = LeaseApi::new(&self.client, namespace, name);
        let Some(mut lease) = api.get().await? else { return Ok(None) };
        let mut wait = HANDOVER;
        if holder(&lease).is_some() {
            let duration = stated_duration(&lease).unwrap_or(self.lease_duration);
            wait = duration.clamp(HANDOVER, Settings::LONGEST_LEASE);
            info!(lease = key, ?wait, "waiting to see whether another laycan is running");
        }
        let deadline = Instant::now() + wait;
        while Instant::now() < deadline {
            sleep(POLL).await;
            let Some(latest) = api.get().await? else { return Ok(None) };
            if holder(&latest).is_some() && latest.spec != lease.spec {
                let (namespace, name) = (namespace.to_owned(), name.to_owned());
                return Err(ClaimError::AnotherInstall { namespace, name });
            }
            lease = latest;
        }
        if holder(&lease).is_some() {
            clear_holder(&api, lease.clone()).await?;
        }
        Ok(Some(lease))
    }

    async fn try_take(&self, checked: &CheckedClaim) -> Result<(), ClaimError> {
        let mut claim = self.claim.get().await?.unwrap_or_default();
        if holder(&claim) != Some(&self.own) && claim.resource_version() != checked.version {
            return Err(ClaimError::Changed);
        }
        let spec = claim.spec.get_or_insert_default();
        spec.holder_identity = Some(self.own.clone());
        spec.acquire_time = Some(MicroTime(self.clock.instant()));
        // The version must change, even if the clock stands still.
        spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
        // A PUT also creates a Lease, and unlike a POST, RBAC can limit it to one name.
        self.claim.replace(claim).await?;
        Ok(())
    }
}

/// Keeps a holder that was only paused from recording, and so from sending, any more writes.
async fn clear_holder(api: &LeaseApi, mut lease: Lease) -> Result<(), ClaimError> {
    lease.spec.get_or_insert_default().holder_identity = None;
    match api.replace(lease).await.map_err(ClaimError::from) {
        // Without the permission, the holder's own clock must tell it that its Lease has expired.
        Ok(_) | Err(ClaimError::Refused(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

async fn retry<T, F>(attempt: impl Fn() -> F) -> Result<T, ClaimError>
where
    F: Future<Output = Result<T, ClaimError>>,
{
    let mut backoff = Backoff::default();
    loop {
        match attempt().await {
            Err(ClaimError::Transient(error)) => warn!(error, "cannot claim the cluster yet"),
            result => return result,
        }
        backoff.wait().await;
    }
}

fn warn_unchecked(error: &str) {
    warn!(error, "cannot check that no other laycan is running");
}

/// A token is being replaced, or a PUT was meant to create the claim and another has just done so.
fn is_transient(status: &Status) -> bool {
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    status.code == 401 || causes.any(|cause| cause.field == "metadata.resourceVersion")
}
