//! The Lease: who leads, and which of the leader's writes may still be on their way.
//!
//! Every change to it is a compare-and-swap. Expiry is judged by a local monotonic clock since the
//! Lease last changed, so wall clocks need not agree. Safety rests on neither: see [`super::fence`].

use std::time::Duration;

use k8s_openapi::{api::coordination::v1, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, Client, ResourceExt, api::PostParams};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tracing::{debug, info, warn};

use super::{in_flight_writes::InFlightWrites, write_permit::PermitLink};
use crate::{
    api::Lenient,
    controller::{
        client::{Backoff, CallError, call},
        clock::Clock,
        settings::Settings,
    },
};

/// Short enough that a released Lease is taken well within two seconds.
pub(super) const POLL: Duration = Duration::from_millis(500);
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub(super) enum Lost {
    #[error("the Lease could not be renewed in time")]
    Overdue,
    #[error("the Lease was taken or deleted")]
    Taken,
}

/// One Lease object, held or not.
pub(super) struct LeaseApi {
    api: Api<Lenient<v1::Lease>>,
    name: String,
}

impl LeaseApi {
    pub fn new(client: &Client, namespace: &str, name: &str) -> Self {
        Self { api: Api::namespaced(client.clone(), namespace), name: name.to_owned() }
    }

    pub async fn get(&self) -> Result<Option<v1::Lease>, CallError> {
        let get = async {
            let found = self.api.get_opt(&self.name).await?;
            Ok(found.map(Lenient::into_result).transpose()?)
        };
        call(CALL_TIMEOUT, get).await
    }

    pub async fn replace(&self, lease: v1::Lease) -> Result<v1::Lease, CallError> {
        let (params, lease) = (PostParams::default(), self.named(lease));
        let put = async { Ok(self.api.replace(&self.name, &params, &lease).await?.into_result()?) };
        call(CALL_TIMEOUT, put).await
    }

    async fn create(&self, lease: v1::Lease) -> Result<v1::Lease, CallError> {
        let (params, lease) = (PostParams::default(), self.named(lease));
        let post = async { Ok(self.api.create(&params, &lease).await?.into_result()?) };
        call(CALL_TIMEOUT, post).await
    }

    fn named(&self, mut lease: v1::Lease) -> Lenient<v1::Lease> {
        lease.metadata.name = Some(self.name.clone());
        Lenient::Readable(lease)
    }
}

pub(super) fn holder(lease: &v1::Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

pub(super) fn stated_duration(lease: &v1::Lease) -> Option<Duration> {
    let seconds = lease.spec.as_ref()?.lease_duration_seconds?;
    u64::try_from(seconds).ok().map(Duration::from_secs)
}

/// Keeps this replica from deciding at a time before the last holder's.
pub(super) fn inherit_time(clock: &Clock, lease: &v1::Lease) {
    let renewed = lease.spec.as_ref().and_then(|spec| spec.renew_time.as_ref());
    // No clock shows that year, and to believe it would end every booking.
    if let Some(MicroTime(renewed)) = renewed
        && jiff::tz::Offset::UTC.to_datetime(*renewed).year() < 9999
    {
        clock.advance_to(*renewed);
    }
}

/// How long after its last change a Lease is taken over. A little early, so that with the polling a
/// takeover still falls within the duration.
fn takeover_after(duration: Duration) -> Duration {
    duration * 9 / 10
}

/// The Lease that this replica holds.
pub(super) struct Lease {
    api: LeaseApi,
    settings: Settings,
    clock: Clock,
    /// As last read or written.
    stored: v1::Lease,
    /// When the last write that succeeded was sent.
    renewed: Instant,
}

impl Lease {
    /// Waits for the Lease to be free, and takes it.
    pub async fn acquire(client: &Client, settings: &Settings, clock: &Clock) -> Self {
        let mut lease = Self {
            api: LeaseApi::new(client, &settings.lease_namespace, &settings.lease_name),
            settings: settings.clone(),
            clock: clock.clone(),
            stored: v1::Lease::default(),
            renewed: Instant::now(),
        };
        let mut unchanged_since = Instant::now();
        let mut backoff = Backoff::default();
        loop {
            match lease.try_acquire(&mut unchanged_since).await {
                Ok(true) => return lease,
                Ok(false) | Err(CallError::Conflict) => backoff.reset(),
                Err(error) => warn!(%error, "cannot read or take the Lease"),
            }
            sleep(backoff.next_delay().max(POLL)).await;
        }
    }

    async fn try_acquire(&mut self, unchanged_since: &mut Instant) -> Result<bool, CallError> {
        let found = self.api.get().await?;
        let exists = found.is_some();
        let mut lease = found.unwrap_or_default();
        let rival = holder(&lease).filter(|holder| *holder != self.settings.identity);
        if lease.resource_version() != self.stored.resource_version() {
            *unchanged_since = Instant::now();
            if let Some(leader) = rival
                && rival != holder(&self.stored)
            {
                info!(leader, "standing by");
            }
            self.stored = lease.clone();
        }
        let duration = stated_duration(&lease).unwrap_or(self.settings.lease_duration);
        if rival.is_some() && unchanged_since.elapsed() < takeover_after(duration) {
            return Ok(false);
        }

        inherit_time(&self.clock, &lease);
        let spec = lease.spec.get_or_insert_default();
        spec.acquire_time = Some(MicroTime(self.clock.instant()));
        spec.lease_transitions =
            Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        // The predecessor's record stays until it has been voided, in case this leader dies too.
        let inherited = InFlightWrites::read(&lease).unwrap_or_else(InFlightWrites::unknown);
        let lease = self.stamped(lease, Some(&self.settings.identity), &inherited);
        self.renewed = Instant::now();
        self.stored =
            if exists { self.api.replace(lease).await? } else { self.api.create(lease).await? };
        Ok(true)
    }

    pub fn inherited(&self) -> InFlightWrites {
        InFlightWrites::read(&self.stored).unwrap_or_else(InFlightWrites::unknown)
    }

    /// The soonest that a successor could take it.
    pub fn expires(&self) -> Instant {
        self.renewed + takeover_after(self.settings.lease_duration)
    }

    /// Renews the Lease for as long as it can, and at once when the leader records new writes.
    pub async fn keep(&mut self, link: &mut PermitLink) -> Lost {
        let (duration, identity) = (self.settings.lease_duration, self.settings.identity.clone());
        loop {
            tokio::select! {
                biased;
                Ok(()) = link.wanted.changed() => {}
                () = sleep_until(self.renewed + duration * 2 / 15) => {}
            }
            if self.has_slept_past_expiry() {
                return Lost::Overdue;
            }
            let record = link.wanted.borrow_and_update().clone();
            let deadline = self.renewed + duration * 2 / 3;
            match timeout_at(deadline, self.write(Some(&identity), &record.writes)).await {
                // A timeout lets through a reply that arrived while the process was paused.
                Ok(Ok(())) if Instant::now() < deadline => {
                    link.expires.send_replace(self.expires());
                    link.stored.send_replace(record.serial);
                }
                Ok(Err(lost)) => return lost,
                Ok(Ok(())) | Err(_) => return Lost::Overdue,
            }
        }
    }

    /// The monotonic clock stands still while a laptop sleeps, and an install that took the cluster
    /// over meanwhile may have had no permission to write this Lease.
    fn has_slept_past_expiry(&self) -> bool {
        let renewed = self.stored.spec.as_ref().and_then(|spec| spec.renew_time.as_ref());
        let elapsed = renewed.map(|renewed| self.clock.instant().duration_since(renewed.0));
        elapsed.is_some_and(|elapsed| elapsed.unsigned_abs() > self.settings.lease_duration)
    }

    /// Lets a successor in at once. The Lease is never deleted, for its record would go with it.
    pub async fn release(mut self, writes: &InFlightWrites) {
        match timeout(RELEASE_TIMEOUT, self.write(None, writes)).await {
            Ok(Ok(())) => info!("released the Lease"),
            _ => warn!("could not release the Lease; it will expire"),
        }
    }

    /// Tries until it succeeds, or the Lease turns out to be another's.
    async fn write(&mut self, holder: Option<&str>, writes: &InFlightWrites) -> Result<(), Lost> {
        let mut backoff = Backoff::default();
        loop {
            let sent = Instant::now();
            match self.api.replace(self.stamped(self.stored.clone(), holder, writes)).await {
                Ok(stored) => {
                    (self.stored, self.renewed) = (stored, sent);
                    return Ok(());
                }
                Err(error) => debug!(%error, "cannot write the Lease"),
            }
            // This write, or an earlier one, may have landed after all.
            match self.api.get().await {
                Ok(Some(found)) if self.is_still_held(&found) => self.stored = found,
                Ok(_) => return Err(Lost::Taken),
                Err(error) => debug!(%error, "cannot read the Lease"),
            }
            sleep(backoff.next_delay().min(POLL)).await;
        }
    }

    fn is_still_held(&self, found: &v1::Lease) -> bool {
        found.uid() == self.stored.uid() && holder(found) == Some(&self.settings.identity)
    }

    fn stamped(
        &self,
        mut lease: v1::Lease,
        holder: Option<&str>,
        writes: &InFlightWrites,
    ) -> v1::Lease {
        let spec = lease.spec.get_or_insert_default();
        spec.holder_identity = holder.map(str::to_owned);
        spec.lease_duration_seconds = i32::try_from(self.settings.lease_duration.as_secs()).ok();
        let mut now = self.clock.instant();
        // A clock that is held still would change nothing, and a standby would see no renewal.
        if spec
            .renew_time
            .as_ref()
            .is_some_and(|last| last.0.as_microsecond() == now.as_microsecond())
        {
            now = now.checked_add(Duration::from_micros(1)).unwrap_or(now);
        }
        spec.renew_time = Some(MicroTime(now));
        writes.write(&mut lease);
        lease
    }
}
