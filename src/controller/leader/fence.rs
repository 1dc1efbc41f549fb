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
use tracing::{info, warn};

use super::in_flight_writes::{InFlightWrites, WriteTarget};
use crate::{
    api::{Reservation, Stored},
    controller::client::{Backoff, CallError, MOST_IN_FLIGHT, call, list},
    planner::could_take_capacity,
};

const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
/// Nothing is decided while one void waits for its reply, and repeating it is harmless.
const VOID_TIMEOUT: Duration = Duration::from_secs(3);
const LOG_EVERY: usize = 1000;

/// Tries until it has succeeded for all of them.
pub(crate) async fn invalidate_writes(client: &Client, writes: &InFlightWrites) {
    let targets = match writes.targets() {
        Some(targets) => targets,
        None => list_candidates(client).await,
    };
    let count = targets.len();
    if count > 0 {
        info!(count, "voiding writes that an earlier leader may have sent");
    }
    let mut voids = stream::iter(targets)
        .map(|target| bump_version(client, target))
        .buffer_unordered(MOST_IN_FLIGHT);
    let mut done = 0;
    while voids.next().await.is_some() {
        done += 1;
        if done % LOG_EVERY == 0 {
            info!(done, count, "still voiding writes");
        }
    }
}

/// With no record to go by: every object that such a write could be for.
async fn list_candidates(client: &Client) -> Vec<WriteTarget> {
    let mut backoff = Backoff::default();
    loop {
        match try_list_candidates(client).await {
            Ok(candidates) => return candidates,
            Err(error) => warn!(%error, "cannot list Reservations"),
        }
        backoff.wait().await;
    }
}

async fn try_list_candidates(client: &Client) -> Result<Vec<WriteTarget>, CallError> {
    let api = Api::<Stored<Reservation>>::all(client.clone());
    let mut reservations = pin!(list(api, ListParams::default()));
    let mut candidates = Vec::new();
    while let Some(reservation) = call(PAGE_TIMEOUT, reservations.try_next()).await? {
        if could_take_capacity(&reservation) {
            candidates.push(WriteTarget {
                namespace: reservation.namespace().unwrap_or_default(),
                name: reservation.name_any(),
                version: reservation.version(),
            });
        }
    }
    Ok(candidates)
}

async fn bump_version(client: &Client, WriteTarget { namespace, name, version }: WriteTarget) {
    let api = Api::<Stored<Reservation>>::namespaced(client.clone(), &namespace);
    // A write that changes nothing leaves the version as it is. This one cannot be such a write.
    let text = version.to_string();
    let patch = Patch::Merge(
        json!({"metadata": {"resourceVersion": text}, "status": {"voidedVersion": text}}),
    );
    let mut backoff = Backoff::default();
    loop {
        match call(VOID_TIMEOUT, api.patch_status(&name, &PatchParams::default(), &patch)).await {
            Ok(stored) if stored.version() == version => {
                warn!(
                    namespace,
                    name, "cannot void a write: nothing changed; are the CRDs current?"
                );
            }
            Ok(_) | Err(CallError::NotFound | CallError::Conflict) => return,
            Err(error) => warn!(namespace, name, %error, "cannot void a write"),
        }
        backoff.wait().await;
    }
}
