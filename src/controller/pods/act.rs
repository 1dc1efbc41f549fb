//! One attempt at one action on a pod.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Client, Resource,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
    core::{Request, Status},
};
use serde_json::json;
use tracing::warn;

use crate::{
    controller::throttle::retry_after,
    dispatch::{ActionKind, Outcome, PodAction, Refusal, RefusedBy},
};

/// Shorter than the Lease, so that a deposed leader's last call is over before its successor lists.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Fails with how long to wait, if the API server is too busy.
pub(super) async fn attempt(client: &Client, action: &PodAction) -> Result<Outcome, Duration> {
    let call =
        async { client.request_text(request(action).map_err(kube::Error::BuildRequest)?).await };
    let cause = match tokio::time::timeout(TIMEOUT, call).await {
        Ok(Ok(_)) => return Ok(Outcome::Done),
        Ok(Err(kube::Error::Api(status))) => match status.code {
            404 | 409 => return Ok(Outcome::Unsettled),
            _ if is_refusal(&status) => return Ok(Outcome::Refused(refusal(&status))),
            429 => return Err(retry_after(&status)),
            _ => status.message,
        },
        Ok(Err(error)) => error.to_string(),
        Err(elapsed) => elapsed.to_string(),
    };
    let (namespace, name) = (&*action.pod.namespace, &*action.pod.name);
    warn!(namespace, name, cause, "a change to a pod may or may not have been made");
    Ok(Outcome::Unsettled)
}

/// A budget answers 429 as a busy server does, and so may a webhook. Two budgets on one pod answer 500.
fn is_refusal(status: &Status) -> bool {
    let words = status.message.to_lowercase().replace(' ', "");
    match status.code {
        400 | 403 | 422 => true,
        429 => words.contains("disruptionbudget") || words.starts_with("admissionwebhook"),
        500 => words.contains("disruptionbudget"),
        _ => false,
    }
}

fn refusal(status: &Status) -> Refusal {
    let by = if matches!(status.code, 429 | 500) && !status.message.starts_with("admission webhook")
    {
        RefusedBy::DisruptionBudget
    } else {
        RefusedBy::Other
    };
    Refusal { by, message: status.message.clone() }
}

fn request(
    PodAction { pod, kind }: &PodAction,
) -> Result<http::Request<Vec<u8>>, kube::core::request::Error> {
    let pods = Request::new(Pod::url_path(&(), Some(&pod.namespace)));
    let (grace, ignore_pdb) = match kind {
        ActionKind::Release { patch, .. } => {
            let params =
                PatchParams { field_manager: Some("laycan".into()), ..PatchParams::default() };
            return pods.patch(&pod.name, &params, &Patch::Merge(patch));
        }
        ActionKind::Evict { grace, ignore_pdb, .. } => (*grace, *ignore_pdb),
    };
    let options = DeleteParams::default()
        .grace_period(u32::try_from(grace).unwrap_or(u32::MAX))
        .preconditions(Preconditions { uid: Some(pod.uid.to_string()), resource_version: None });
    if ignore_pdb {
        return pods.delete(&pod.name, &options);
    }
    let eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name},
        "deleteOptions": options,
    });
    pods.create_subresource(
        "eviction",
        &pod.name,
        &PostParams::default(),
        eviction.to_string().into(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_no_for_one_pod_is_not_taken_for_a_busy_server() {
        for (message, expected) in [
            ("Cannot evict pod as it would violate the pod's disruption budget.", true),
            ("admission webhook \"example.com\" denied the request: it is migrating", true),
            ("Too many requests, please try again later.", false),
        ] {
            let status = Status { code: 429, message: message.into(), ..Status::default() };
            assert_eq!(is_refusal(&status), expected, "{message}");
        }
    }
}
