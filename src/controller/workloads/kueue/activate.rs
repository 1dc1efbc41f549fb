//! Telling Kueue that laycan answers an AdmissionCheck. Until then it admits nothing to a
//! ClusterQueue that names it.

use std::time::Duration;

use kube::{
    Api, Client,
    api::{Patch, PatchParams},
    core::{ApiResource, DynamicObject},
};
use serde_json::json;
use tracing::warn;

use crate::{
    api::{Lenient, Timestamp},
    controller::client::{Backoff, FIELD_MANAGER, call},
    engine::Time,
};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Tries until it is stored.
pub(super) async fn activate(client: &Client, checks: &ApiResource, name: &str, now: Time) {
    let api = Api::<Lenient<DynamicObject>>::all_with(client.clone(), checks);
    let condition = json!({
        "type": "Active", "status": "True", "reason": "Active",
        "message": "laycan books its Workloads", "lastTransitionTime": Timestamp(now),
    });
    let patch = Patch::Apply(json!({
        "apiVersion": checks.api_version, "kind": checks.kind, "status": {"conditions": [condition]},
    }));
    let (params, mut backoff) = (PatchParams::apply(FIELD_MANAGER).force(), Backoff::default());
    while let Err(error) = call(TIMEOUT, api.patch_status(name, &params, &patch)).await {
        warn!(name, %error, "cannot activate an AdmissionCheck");
        backoff.wait().await;
    }
}
