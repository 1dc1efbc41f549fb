//! One attempt at one write.

use std::time::Duration;

use kube::{
    Client, Resource,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
    core::Request,
};
use serde::{Deserialize, Serialize, de};
use serde_json::json;

use crate::{
    api::{Queue, Reservation},
    controller::client::{CallError, FIELD_MANAGER, call},
    planner::{ConditionsPatch, Kind, ObjectVersion, Write, WriteBody},
};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) enum Written {
    Stored { version: u64 },
    Deleted,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StatusUpdate<'a, S> {
    api_version: &'a str,
    kind: &'a str,
    metadata: ExactVersion<'a>,
    status: &'a S,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ExactVersion<'a> {
    namespace: Option<&'a str>,
    name: &'a str,
    uid: &'a str,
    resource_version: String,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: Version,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    resource_version: String,
}

pub(super) async fn attempt(client: &Client, write: &Write) -> Result<Written, CallError> {
    let send = async {
        match &write.body {
            WriteBody::QueueStatus(status) => put::<Queue>(client, &write.target, status).await,
            WriteBody::ReservationStatus(status) => {
                put::<Reservation>(client, &write.target, status).await
            }
            WriteBody::ReservationConditions(conditions) => {
                patch(client, &write.target, conditions).await
            }
            WriteBody::Delete => delete(client, &write.target).await,
        }
    };
    call(TIMEOUT, send).await
}

fn collection(target: &ObjectVersion) -> Request {
    Request::new(match target.kind {
        Kind::Queue => Queue::url_path(&(), None),
        Kind::Reservation => Reservation::url_path(&(), target.namespace.as_deref()),
    })
}

/// A PUT, because only that checks the UID as well as the version. The spec is left out: the API
/// server ignores it here, and it may be one that cannot be read.
async fn put<K: Resource<DynamicType = ()>>(
    client: &Client,
    target: &ObjectVersion,
    status: &impl Serialize,
) -> kube::Result<Written> {
    let ObjectVersion { namespace, name, uid, version, .. } = target;
    let metadata = ExactVersion {
        namespace: namespace.as_deref(),
        name,
        uid,
        resource_version: version.to_string(),
    };
    let update =
        StatusUpdate { api_version: &K::api_version(&()), kind: &K::kind(&()), metadata, status };
    let body = serde_json::to_vec(&update).map_err(kube::Error::SerdeError)?;
    let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() };
    let request = collection(target).replace_subresource("status", name, &params, body);
    store(client, request.map_err(kube::Error::BuildRequest)?).await
}

/// Changes nothing else in the status, so it is safe for one that cannot be read whole.
async fn patch(
    client: &Client,
    target: &ObjectVersion,
    conditions: &ConditionsPatch,
) -> kube::Result<Written> {
    let metadata = json!({"resourceVersion": target.version.to_string()});
    let body = Patch::Merge(json!({"metadata": metadata, "status": conditions}));
    let params =
        PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };
    let request = collection(target).patch_subresource("status", &target.name, &params, &body);
    store(client, request.map_err(kube::Error::BuildRequest)?).await
}

async fn store(client: &Client, request: http::Request<Vec<u8>>) -> kube::Result<Written> {
    let stored: Versioned = client.request(request).await?;
    let version = stored.metadata.resource_version.parse();
    let version = version.map_err(|error| kube::Error::SerdeError(de::Error::custom(error)))?;
    Ok(Written::Stored { version })
}

async fn delete(client: &Client, target: &ObjectVersion) -> kube::Result<Written> {
    let exactly = Preconditions {
        uid: Some(target.uid.to_string()),
        resource_version: Some(target.version.to_string()),
    };
    let request =
        collection(target).delete(&target.name, &DeleteParams::background().preconditions(exactly));
    client.request_text(request.map_err(kube::Error::BuildRequest)?).await.map(|_| Written::Deleted)
}
