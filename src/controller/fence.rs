//! Making sure that no write of an earlier leader can land any more.
//!
//! A Lease is not a fence: a paused leader's writes can arrive after its successor has listed. But
//! each is conditional on a version, and was recorded on the Lease before it was sent. So the
//! successor moves each of those objects past that version, and only then lists.

use std::{pin::pin, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, Patch, PatchParams},
};
use serde_json::json;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::{backoff, lease::Record, list::list, throttle::MOST_IN_FLIGHT};
use crate::{
    api::{Reservation, Stored},
    planner::could_take_capacity,
};

const LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// Nothing is decided while one void waits for its reply, and repeating it is harmless.
const VOID_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) async fn void(client: &Client, record: &Record) {
    let writes = match record.writes() {
        Some(writes) => writes,
        None => persist("list Reservations", || suspects(client)).await,
    };
    if !writes.is_empty() {
        info!(count = writes.len(), "voiding writes that an earlier leader may have sent");
    }
    let voids =
        stream::iter(&writes).for_each_concurrent(MOST_IN_FLIGHT, |(namespace, name, version)| {
            persist("void a write", move || retire(client, namespace, name, *version))
        });
    voids.await;
}

/// With no record to go by: every object that such a write could be for.
async fn suspects(client: &Client) -> anyhow::Result<Vec<(String, String, u64)>> {
    let api = Api::<Stored<Reservation>>::all(client.clone());
    let mut reservations = pin!(list(api, ListParams::default()));
    let mut found = Vec::new();
    while let Some(reservation) = timeout(LIST_TIMEOUT, reservations.try_next()).await?? {
        if could_take_capacity(&reservation) {
            let namespace = reservation.namespace().unwrap_or_default();
            found.push((namespace, reservation.name_any(), reservation.version()));
        }
    }
    Ok(found)
}

async fn retire(client: &Client, namespace: &str, name: &str, version: u64) -> anyhow::Result<()> {
    let api = Api::<Stored<Reservation>>::namespaced(client.clone(), namespace);
    // A write that changes nothing leaves the version as it is. This one cannot be such a write.
    let text = version.to_string();
    let patch = Patch::Merge(
        json!({"metadata": {"resourceVersion": text}, "status": {"voidedVersion": text}}),
    );
    match timeout(VOID_TIMEOUT, api.patch_status(name, &PatchParams::default(), &patch)).await? {
        Ok(stored) if stored.version() == version => {
            anyhow::bail!("{namespace}/{name} did not change; are the CRDs current?")
        }
        Ok(_) => Ok(()),
        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
        Err(error) => Err(anyhow::Error::new(error).context(format!("{namespace}/{name}"))),
    }
}

async fn persist<T, F: Future<Output = anyhow::Result<T>>>(what: &str, call: impl Fn() -> F) -> T {
    let mut failures = 0;
    loop {
        match call().await {
            Ok(value) => return value,
            Err(error) => warn!(error = format!("{error:#}"), "cannot {what}"),
        }
        sleep(backoff(failures)).await;
        failures += 1;
    }
}
