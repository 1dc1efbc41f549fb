//! The Lease: who leads, and which of the leader's writes may still be on their way.
//!
//! Every change to it is a compare-and-swap. Expiry is judged by a local monotonic clock since the
//! Lease last changed, so wall clocks need not agree. Safety rests on neither: see [`super::fence`].

use std::time::Duration;

use k8s_openapi::{api::coordination::v1, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, Client, ResourceExt, api::PostParams};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout, timeout_at},
};
use tracing::{debug, info, warn};

use super::{Clock, Settings, backoff};
use crate::planner::ObjectVersion;

const UNSETTLED: &str = "laycan.dev/unsettled-writes";
/// In place of a list: any write at all may be on its way.
const UNKNOWN: &str = "*";
/// Short enough that a released Lease is taken well within two seconds.
const POLL: Duration = Duration::from_millis(500);
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(1);

/// The writes that take capacity and may yet land: `namespace/name/uid/version`, one to a line.
#[derive(Clone, Debug)]
pub(super) struct Record {
    /// Counts the changes made to it in this term.
    pub serial: u64,
    text: String,
}

impl Record {
    pub fn replace<'a>(&mut self, targets: impl IntoIterator<Item = &'a ObjectVersion>) {
        let lines =
            targets.into_iter().map(|ObjectVersion { namespace, name, uid, version, .. }| {
                format!("{}/{name}/{uid}/{version}\n", namespace.as_deref().unwrap_or_default())
            });
        *self = Self { serial: self.serial + 1, text: lines.collect() };
    }

    /// Each write's namespace, name and version, or `None` if it is not known what was written.
    pub fn writes(&self) -> Option<Vec<(String, String, u64)>> {
        let write = |line: &str| match line.split('/').collect::<Vec<_>>()[..] {
            [namespace, name, _uid, version] => {
                Some((namespace.into(), name.into(), version.parse().ok()?))
            }
            _ => None,
        };
        self.text.lines().map(write).collect()
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Lost {
    #[error("the Lease could not be renewed in time")]
    Overdue,
    #[error("the Lease was taken or deleted")]
    Taken,
}

pub(super) struct Lease {
    api: Api<v1::Lease>,
    settings: Settings,
    clock: Clock,
    /// As last read or written.
    stored: v1::Lease,
    /// When the last write that succeeded was sent.
    renewed: Instant,
}

fn holder(lease: &v1::Lease) -> &str {
    lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
}

impl Lease {
    /// Waits for the Lease to be free, and takes it.
    pub async fn acquire(client: &Client, settings: &Settings, clock: &Clock) -> Self {
        let mut lease = Self {
            api: Api::namespaced(client.clone(), &settings.lease_namespace),
            settings: settings.clone(),
            clock: clock.clone(),
            stored: v1::Lease::default(),
            renewed: Instant::now(),
        };
        let (mut unchanged_since, mut failures) = (Instant::now(), 0);
        loop {
            let problem = match timeout(CALL_TIMEOUT, lease.try_acquire(&mut unchanged_since)).await
            {
                Ok(Ok(true)) => return lease,
                Ok(Ok(false)) => None,
                Ok(Err(kube::Error::Api(status))) if status.code == 409 => None,
                Ok(Err(error)) => Some(error.to_string()),
                Err(elapsed) => Some(elapsed.to_string()),
            };
            failures = problem
                .inspect(|error| warn!(error, "cannot read or take the Lease"))
                .map_or(0, |_| failures + 1);
            sleep(backoff(failures).max(POLL)).await;
        }
    }

    async fn try_acquire(&mut self, unchanged_since: &mut Instant) -> kube::Result<bool> {
        let found = self.api.get_opt(&self.settings.lease_name).await?;
        let mut claim = found.clone().unwrap_or_default();
        if claim.metadata.resource_version != self.stored.metadata.resource_version {
            *unchanged_since = Instant::now();
            if ![holder(&self.stored), "", &self.settings.identity].contains(&holder(&claim)) {
                info!(leader = holder(&claim), "standing by");
            }
            self.stored = claim.clone();
        }
        let vacant = ["", &self.settings.identity].contains(&holder(&claim));
        let spec = claim.spec.get_or_insert_default();
        let stated = spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        // A little early, so that with the polling a takeover still falls within the duration.
        let patience = stated.map_or(self.settings.lease_duration, Duration::from_secs) * 9 / 10;
        if !vacant && unchanged_since.elapsed() < patience {
            return Ok(false);
        }
        if let Some(renewed) = &spec.renew_time {
            self.clock.advance_to(renewed.0);
        }
        spec.acquire_time = Some(MicroTime(self.clock.instant()));
        spec.lease_transitions =
            Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        claim.metadata.name = Some(self.settings.lease_name.clone());
        // The predecessor's record stays until it has been voided, in case this leader dies too.
        let record = claim.annotations().get(UNSETTLED).map_or(UNKNOWN, String::as_str).to_owned();
        let claim = self.stamped(claim, Some(self.settings.identity.clone()), record);
        self.renewed = Instant::now();
        self.stored = match found {
            Some(_) => {
                self.api.replace(&self.settings.lease_name, &PostParams::default(), &claim).await?
            }
            None => self.api.create(&PostParams::default(), &claim).await?,
        };
        Ok(true)
    }

    pub fn inherited(&self) -> Record {
        Record {
            serial: 0,
            text: self.stored.annotations().get(UNSETTLED).map_or(UNKNOWN, String::as_str).into(),
        }
    }

    /// Renews the Lease for as long as it can, and at once when `wanted` changes. Tells `recorded`
    /// the serial of each record that it has stored.
    pub async fn keep(
        &mut self,
        mut wanted: watch::Receiver<Record>,
        recorded: watch::Sender<u64>,
    ) -> Lost {
        let duration = self.settings.lease_duration;
        loop {
            let _ = timeout_at(self.renewed + duration * 2 / 15, wanted.changed()).await;
            let record = wanted.borrow_and_update().clone();
            let deadline = self.renewed + duration * 2 / 3;
            let identity = Some(self.settings.identity.clone());
            match timeout_at(deadline, self.write(identity, &record)).await {
                // A timeout lets through a reply that arrived while the process was paused.
                Ok(Ok(())) if Instant::now() < deadline => {
                    recorded.send_replace(record.serial);
                }
                Ok(Err(lost)) => return lost,
                _ => return Lost::Overdue,
            }
        }
    }

    /// Lets a successor in at once. The Lease is never deleted, for its record would go with it.
    pub async fn release(mut self, record: &Record) {
        match timeout(RELEASE_TIMEOUT, self.write(None, record)).await {
            Ok(Ok(())) => info!("released the Lease"),
            _ => warn!("could not release the Lease; it will expire"),
        }
    }

    async fn write(&mut self, next_holder: Option<String>, record: &Record) -> Result<(), Lost> {
        let name = &self.settings.lease_name;
        for failures in 0.. {
            let (sent, lease) = (
                Instant::now(),
                self.stamped(self.stored.clone(), next_holder.clone(), record.text.clone()),
            );
            match timeout(CALL_TIMEOUT, self.api.replace(name, &PostParams::default(), &lease))
                .await
            {
                Ok(Ok(stored)) => {
                    (self.stored, self.renewed) = (stored, sent);
                    break;
                }
                Ok(Err(error)) => debug!(%error, "cannot write the Lease"),
                Err(_) => debug!("writing the Lease timed out"),
            }
            // This write, or an earlier one, may have landed after all.
            match timeout(CALL_TIMEOUT, self.api.get_opt(name)).await {
                Ok(Ok(Some(found)))
                    if found.uid() == self.stored.uid()
                        && holder(&found) == self.settings.identity =>
                {
                    self.stored = found;
                }
                Ok(Ok(_)) => return Err(Lost::Taken),
                _ => {}
            }
            sleep(backoff(failures).min(POLL)).await;
        }
        Ok(())
    }

    fn stamped(&self, mut lease: v1::Lease, holder: Option<String>, record: String) -> v1::Lease {
        let spec = lease.spec.get_or_insert_default();
        spec.holder_identity = holder;
        spec.lease_duration_seconds = i32::try_from(self.settings.lease_duration.as_secs()).ok();
        spec.renew_time = Some(MicroTime(self.clock.instant()));
        lease.annotations_mut().insert(UNSETTLED.into(), record);
        lease.metadata.managed_fields = None;
        lease
    }
}
