//! One attempt at one write.

use std::time::Duration;

use kube::{
    Client, Resource,
    api::{DeleteParams, PostParams, Preconditions},
    core::Request,
};
use serde::{Deserialize, Serialize};

use super::throttle::retry_after;
use crate::{
    api::{Queue, Reservation},
    planner::{Kind, ObjectVersion, Write, WriteBody},
};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) enum Reply {
    Stored {
        version: u64,
    },
    Deleted,
    /// The object has changed or gone, perhaps by an earlier attempt at this very write.
    Conflict,
    /// The API server is too busy, and did not look at it.
    Throttled {
        retry_after: Duration,
    },
    /// The API server looked at it and said no.
    Refused(String),
    /// It may or may not have been stored, and may yet be.
    Lost(String),
}

impl Reply {
    pub const fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Throttled { retry_after } => Some(*retry_after),
            _ => None,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StatusUpdate<'a, S> {
    api_version: &'a str,
    kind: &'a str,
    metadata: Exactly<'a>,
    status: &'a S,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Exactly<'a> {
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
    resource_version: Option<String>,
}

pub(super) async fn attempt(client: &Client, write: &Write) -> Reply {
    let call = async {
        match &write.body {
            WriteBody::QueueStatus(status) => put::<Queue>(client, &write.target, status).await,
            WriteBody::ReservationStatus(status) => {
                put::<Reservation>(client, &write.target, status).await
            }
            WriteBody::Delete => delete(client, &write.target).await,
        }
    };
    match tokio::time::timeout(TIMEOUT, call).await {
        Ok(Ok(reply)) => reply,
        Ok(Err(kube::Error::Api(status))) => match status.code {
            404 | 409 => Reply::Conflict,
            429 => Reply::Throttled { retry_after: retry_after(&status) },
            400 | 401 | 403 | 413 | 422 => Reply::Refused(status.message),
            _ => Reply::Lost(status.message),
        },
        Ok(Err(error)) => Reply::Lost(error.to_string()),
        Err(elapsed) => Reply::Lost(elapsed.to_string()),
    }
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
) -> kube::Result<Reply> {
    let ObjectVersion { namespace, name, uid, version, .. } = target;
    let metadata = Exactly {
        namespace: namespace.as_deref(),
        name,
        uid,
        resource_version: version.to_string(),
    };
    let update =
        StatusUpdate { api_version: &K::api_version(&()), kind: &K::kind(&()), metadata, status };
    let body = serde_json::to_vec(&update).map_err(kube::Error::SerdeError)?;
    let params = PostParams { field_manager: Some("laycan".into()), ..PostParams::default() };
    let request = collection(target).replace_subresource("status", name, &params, body);
    let stored: Versioned = client.request(request.map_err(kube::Error::BuildRequest)?).await?;
    Ok(match stored.metadata.resource_version.and_then(|version| version.parse().ok()) {
        Some(version) => Reply::Stored { version },
        None => Reply::Lost("the reply has no resourceVersion".into()),
    })
}

async fn delete(client: &Client, target: &ObjectVersion) -> kube::Result<Reply> {
    let exactly = Preconditions {
        uid: Some(target.uid.to_string()),
        resource_version: Some(target.version.to_string()),
    };
    let request =
        collection(target).delete(&target.name, &DeleteParams::background().preconditions(exactly));
    client.request_text(request.map_err(kube::Error::BuildRequest)?).await.map(|_| Reply::Deleted)
}
