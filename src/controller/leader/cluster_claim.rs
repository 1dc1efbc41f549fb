//! One leader for a cluster, whichever Lease each install was told to use.
//!
//! The *claim* is a Lease in a fixed place that names the Lease in use. It is not renewed, and each
//! new leader writes it by compare-and-swap, so of two that start together only one leads. It may
//! pass to another Lease only once the one that it names has gone unrenewed for its duration.
//!
//! Version 0.1.0 makes no claim, and is found by the annotation on its Lease. A tenant can forge
//! such a Lease, so it keeps an install from taking the claim, but never stops one that has it.

use std::{collections::BTreeMap, convert::Infallible, pin::pin, time::Duration};

use futures::TryStreamExt;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, Client, ResourceExt, api::ListParams, core::Status};
use prometheus_client::metrics::gauge::Gauge;
use tokio::time::{Instant, sleep};
use tracing::{debug, error, info, warn};

use super::{
    in_flight_writes::InFlightWrites,
    leadership::Leadership,
    lease::{LeaseApi, POLL, holder, inherit_time, stated_duration},
};
use crate::{
    api::Lenient,
    controller::{
        client::{Backoff, CallError, call, list},
        clock::Clock,
        settings::Settings,
    },
};

/// Every cluster has it, tenants cannot write to it, and managed clusters do not lock it.
const CLAIM_NAMESPACE: &str = "kube-public";
const CLAIM_NAME: &str = "laycan-cluster";
/// Time for a standby to take a Lease that has just been released.
const HANDOVER: Duration = Duration::from_secs(2);
/// The most that `--lease-duration` allows.
const LONGEST_DURATION: Duration = Duration::from_secs(3600);
const PAGE_TIMEOUT: Duration = Duration::from_secs(10);

/// By `namespace/name`.
type Leases = BTreeMap<String, Lease>;

#[derive(Debug, thiserror::Error)]
#[error(
    "another laycan leads this cluster, by the Lease {namespace}/{name}. Stop it, or join it as a \
     standby with `--namespace {namespace} --lease-name {name}`"
)]
pub struct AnotherInstall {
    namespace: String,
    name: String,
}

/// What was found before taking the Lease. It holds for as long as the claim stays as it was.
#[derive(Default)]
pub(super) struct Clearance {
    /// `None` if there was no claim.
    claim_version: Option<String>,
    /// A leader under another Lease may have writes on their way.
    has_writes_in_flight: bool,
}

/// The claim changed hands after the [`Clearance`] was given.
pub(super) struct Contested;

pub(super) struct ClusterClaim {
    client: Client,
    claim: LeaseApi,
    /// This install's Lease, as `namespace/name`.
    own: String,
    lease_duration: Duration,
    clock: Clock,
    other_installs: Gauge,
}

impl ClusterClaim {
    pub fn new(client: Client, settings: &Settings, clock: Clock, other_installs: Gauge) -> Self {
        Self {
            claim: LeaseApi::new(&client, CLAIM_NAMESPACE, CLAIM_NAME),
            own: format!("{}/{}", settings.lease_namespace, settings.lease_name),
            lease_duration: settings.lease_duration,
            client,
            clock,
            other_installs,
        }
    }

    /// Waits until it is known whether another install is running.
    pub async fn check(&self) -> Result<Clearance, AnotherInstall> {
        let mut backoff = Backoff::default();
        loop {
            match self.try_check().await {
                Ok(verdict) => return verdict,
                Err(CallError::Refused(status)) if is_lasting(&status) => {
                    warn!(error = status.message, "cannot check that no other laycan is running");
                    return Ok(Clearance::default());
                }
                Err(error) => warn!(%error, "cannot check yet that no other laycan is running"),
            }
            backoff.wait().await;
        }
    }

    async fn try_check(&self) -> Result<Result<Clearance, AnotherInstall>, CallError> {
        let claim = self.claim.get().await?;
        let claimed = claim.as_ref().and_then(holder);
        let mut clearance = Clearance {
            claim_version: claim.as_ref().and_then(ResourceExt::resource_version),
            has_writes_in_flight: false,
        };
        if claimed == Some(&self.own) {
            return Ok(Ok(clearance));
        }
        let others = match self.wait_for_other_leases(claimed).await? {
            Ok(others) => others,
            Err(running) => return Ok(Err(running)),
        };
        if let Some(claimed) = claimed {
            match others.get(claimed) {
                Some(lease) => inherit_time(&self.clock, lease),
                // A Lease that was deleted took its record with it.
                None => clearance.has_writes_in_flight = true,
            }
        }
        for lease in others.into_values() {
            if InFlightWrites::read(&lease) != Some(InFlightWrites::none()) {
                clearance.has_writes_in_flight = true;
            }
            if holder(&lease).is_some() {
                self.depose(lease).await?;
            }
        }
        Ok(Ok(clearance))
    }

    /// Gives the other Leases once each has gone unrenewed for its duration.
    async fn wait_for_other_leases(
        &self,
        claimed: Option<&str>,
    ) -> Result<Result<Leases, AnotherInstall>, CallError> {
        let first = self.other_leases().await?;
        let mut patience = if claimed.is_some() { HANDOVER } else { Duration::ZERO };
        for (key, lease) in first.iter().filter(|(_, lease)| holder(lease).is_some()) {
            let duration = stated_duration(lease).unwrap_or(self.lease_duration);
            info!(lease = key, ?duration, "waiting to see whether another laycan is running");
            patience = patience.max(duration.min(LONGEST_DURATION));
        }
        let deadline = Instant::now() + patience;
        let mut latest = first.clone();
        while Instant::now() < deadline {
            sleep(POLL).await;
            latest = self.other_leases().await?;
            if let Some(lease) = renewed(&first, &latest).next() {
                let namespace = lease.namespace().unwrap_or_default();
                return Ok(Err(AnotherInstall { namespace, name: lease.name_any() }));
            }
        }
        Ok(Ok(latest))
    }

    /// Keeps a holder that was only paused from recording, and so from sending, any more writes.
    async fn depose(&self, mut lease: Lease) -> Result<(), CallError> {
        let namespace = lease.namespace().unwrap_or_default();
        let api = LeaseApi::new(&self.client, &namespace, &lease.name_any());
        lease.spec.get_or_insert_default().holder_identity = None;
        match api.replace(lease).await {
            // Without the permission, the holder's own clock must tell it that its Lease has expired.
            Ok(_) | Err(CallError::Refused(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Writes the claim, which a new leader must do before anything else.
    pub async fn take(
        &self,
        clearance: &Clearance,
        leadership: &mut Leadership,
    ) -> Result<(), Contested> {
        let mut backoff = Backoff::default();
        loop {
            match self.try_take(clearance, leadership).await {
                Ok(verdict) => return verdict,
                Err(CallError::Conflict) => {}
                Err(CallError::Refused(status)) if is_about_version(&status) => {}
                Err(CallError::Refused(status)) if is_lasting(&status) => {
                    warn!(error = status.message, "leading without a claim on the cluster");
                    return Ok(());
                }
                Err(CallError::NotFound) => {
                    warn!("leading without a claim on the cluster: there is no {CLAIM_NAMESPACE}");
                    return Ok(());
                }
                Err(error) => warn!(%error, "cannot claim the cluster"),
            }
            backoff.wait().await;
        }
    }

    async fn try_take(
        &self,
        clearance: &Clearance,
        leadership: &mut Leadership,
    ) -> Result<Result<(), Contested>, CallError> {
        let mut claim = self.claim.get().await?.unwrap_or_default();
        if holder(&claim) != Some(&self.own) {
            if claim.resource_version() != clearance.claim_version {
                return Ok(Err(Contested));
            }
            if clearance.has_writes_in_flight {
                // First, for once the claim is this install's, no successor looks at other Leases.
                leadership.record_now(InFlightWrites::unknown());
                leadership.recorded().await;
            }
        }
        let spec = claim.spec.get_or_insert_default();
        spec.holder_identity = Some(self.own.clone());
        spec.acquire_time = Some(MicroTime(self.clock.instant()));
        // The version must change, even if the clock stands still.
        spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
        // A PUT also creates a Lease, and unlike a POST, RBAC can limit it to one name.
        self.claim.replace(claim).await?;
        Ok(Ok(()))
    }

    /// Tells of installs that make no claim, and so started beside this one.
    pub async fn report_other_installs(&self) -> Infallible {
        let mut previous = None;
        loop {
            sleep(2 * self.lease_duration).await;
            let latest = match self.other_leases().await {
                Ok(leases) => leases,
                Err(error) => {
                    debug!(%error, "cannot list Leases");
                    continue;
                }
            };
            let mut running = 0;
            for lease in renewed(previous.as_ref().unwrap_or(&latest), &latest) {
                error!(lease = key(lease), "another laycan leads too, and may overcommit; stop it");
                running += 1;
            }
            self.other_installs.set(running);
            previous = Some(latest);
        }
    }

    /// The Leases that laycan has held, but for this install's.
    async fn other_leases(&self) -> Result<Leases, CallError> {
        let api = Api::<Lenient<Lease>>::all(self.client.clone());
        let params = ListParams::default().fields("metadata.namespace!=kube-node-lease");
        let mut leases = pin!(list(api, params));
        let mut others = BTreeMap::new();
        while let Some(lease) = call(PAGE_TIMEOUT, leases.try_next()).await? {
            if let Lenient::Readable(lease) = lease
                && InFlightWrites::read(&lease).is_some()
                && key(&lease) != self.own
            {
                others.insert(key(&lease), lease);
            }
        }
        Ok(others)
    }
}

/// Those that are held, and have been taken or renewed since `earlier`.
fn renewed<'a>(earlier: &'a Leases, later: &'a Leases) -> impl Iterator<Item = &'a Lease> {
    later.values().filter(|lease| {
        holder(lease).is_some() && earlier.get(&key(lease)).is_none_or(|old| old.spec != lease.spec)
    })
}

fn key(lease: &Lease) -> String {
    format!("{}/{}", lease.namespace().unwrap_or_default(), lease.name_any())
}

/// A missing permission must not stop an install that ran without it. A bad token passes.
const fn is_lasting(status: &Status) -> bool {
    status.code != 401
}

/// The answer to a PUT that was meant to create the claim, if another has just done so.
fn is_about_version(status: &Status) -> bool {
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    causes.any(|cause| cause.field == "metadata.resourceVersion")
}
