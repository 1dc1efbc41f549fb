//! Listing pods for a user who may not be allowed to.

use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::ListParams};

use super::connect::warn_unreadable;
use crate::{
    api::Lenient,
    client::{explain_api_error, is_forbidden, list_readable},
};

/// What `keep` makes of each. `None` if the user may not list them.
pub(crate) async fn list_pods<T>(
    api: Api<Lenient<Pod>>,
    params: ListParams,
    keep: fn(Pod) -> Option<T>,
) -> anyhow::Result<Option<Vec<T>>> {
    let pods = list_readable(api, params, warn_unreadable);
    match pods.try_filter_map(async |pod| Ok(keep(pod))).try_collect().await {
        Err(error) if is_forbidden(&error) => Ok(None),
        outcome => outcome.map(Some).map_err(explain_api_error),
    }
}
