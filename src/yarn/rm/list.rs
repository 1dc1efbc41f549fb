//! Asking a ResourceManager for the applications that match a search.

use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::{sync::OwnedMutexGuard, task::spawn_blocking};

use super::{ActiveRm, EndpointError, adapter, wire};
use crate::yarn::{Found, Search};

/// YARN remembers up to 10,000 applications by default, at a few KiB each.
const MAX_MEBIBYTES: usize = 64;

/// Each filter is applied again here, since a release that lacks it ignores it.
pub(super) async fn list(
    active: ActiveRm,
    search: Search,
    turn: Arc<OwnedMutexGuard<()>>,
) -> Result<Found, EndpointError> {
    let mut route = "apps?deSelects=resourceRequests".to_owned();
    let tags = search.tag.iter().flat_map(|tag| [tag.clone(), tag.to_lowercase()]);
    let filters = tags.map(|tag| ("applicationTags", tag));
    for (key, value) in filters.chain(search.name.clone().map(|name| ("name", name))) {
        route += &format!("&{key}={}", utf8_percent_encode(&value, NON_ALPHANUMERIC));
    }
    let body = active.endpoint.rest_up_to(&route, MAX_MEBIBYTES).await?;
    let body = body.ok_or(EndpointError::NotFound)?;
    let decode = move || {
        // This goes on if the caller has left.
        let _turn = turn;
        let apps = wire::apps(&body, |app| search.matches(app.name.as_deref(), &app.tags))?;
        let application = |app: wire::App| {
            let id = app.id.as_ref()?.parse().ok()?;
            Some(adapter::application(
                active.adapter,
                &id,
                app,
                Default::default(),
                active.source(),
            ))
        };
        Ok(Found::new(apps.into_iter().filter_map(application).collect()))
    };
    spawn_blocking(decode).await.unwrap_or(Err(EndpointError::NoAnswer))
}
