//! Passing one page on, with its headers filtered and its size and time limited.

use std::{io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use reqwest::{
    Response, StatusCode, Url,
    header::{self, HeaderMap, HeaderName, HeaderValue},
};
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc},
    time::{Instant, timeout, timeout_at},
};

use super::ProxyPath;
use crate::yarn::{
    AppId, Cluster, Ending, Error, Phase,
    limits::DEADLINE,
    rm::{ActiveRm, EndpointError, location, redirects},
    text::{excerpt, root_cause},
};

const REQUEST_HEADERS: [HeaderName; 5] = [
    header::ACCEPT,
    header::ACCEPT_CHARSET,
    header::ACCEPT_ENCODING,
    header::ACCEPT_LANGUAGE,
    header::USER_AGENT,
];
const RESPONSE_HEADERS: [HeaderName; 7] = [
    header::CONTENT_TYPE,
    header::CONTENT_LENGTH,
    header::CONTENT_ENCODING,
    header::CONTENT_LANGUAGE,
    header::CONTENT_DISPOSITION,
    header::ETAG,
    header::LAST_MODIFIED,
];
/// The page is the job owner's, and is served from laycan's origin.
const SAFETY_HEADERS: [(HeaderName, &str); 3] = [
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CONTENT_SECURITY_POLICY, "sandbox"),
    (header::CACHE_CONTROL, "no-store"),
];

const MAX_BODY_TIME: Duration = Duration::from_secs(600);
const MAX_STALL: Duration = Duration::from_secs(60);

/// The page at `path` of the application's master, as it arrives.
pub(crate) async fn fetch(
    cluster: &Arc<Cluster>,
    id: &AppId,
    path: &ProxyPath,
    caller_headers: &HeaderMap,
) -> Result<http::Response<impl Stream<Item = io::Result<Bytes>> + use<>>, Error> {
    cluster.config().allowed_paths.check(path)?;
    let deadline = Instant::now() + cluster.config().page_timeout.unwrap_or(DEADLINE);
    // The web proxy answers the other cases with HTML, and a standby's may not answer at all.
    let application = cluster.lookup(id).await?;
    let tracking_url = application.master.as_ref().and_then(|it| it.tracking_url.as_deref());
    let tracking_url = tracking_url.and_then(|url| Url::parse(url).ok());
    let path = &path.with_route_of(tracking_url.as_ref());
    if !matches!(application.phase, Phase::Running | Phase::Unknown) {
        let mut ending = Ending::default();
        if application.phase.has_ended() {
            ending.final_status = application.final_status.as_deref().map(excerpt);
            ending.history_url = history_url(cluster, id, path).await;
        }
        return Err(Error::NotRunning {
            id: id.to_string(),
            state: excerpt(&application.state),
            ending,
        });
    }

    let Ok(Ok(slot)) = timeout_at(deadline, Arc::clone(&cluster.streams).acquire_owned()).await
    else {
        return Err(Error::TooManyPages);
    };
    let headers = only(&REQUEST_HEADERS, caller_headers);
    let fetch = |active| request_page(cluster, active, id, path, headers.clone());
    let page = cluster.on_active(deadline, fetch).await?;
    if page.status().is_redirection() && page.status() != StatusCode::NOT_MODIFIED {
        let target = location(&page).unwrap_or_else(|| "nothing".to_owned());
        return Err(Error::NoPages { id: id.to_string(), target });
    }
    if tracking_url.is_some_and(|url| is_from_no_proxy(cluster, &page, &url)) {
        return Err(Error::NoWebProxy { endpoint: application.source.endpoint });
    }
    let limit = cluster.limits.max_page_bytes;
    if page.content_length().is_some_and(|n| n > limit) {
        return Err(Error::PageTooLarge { limit });
    }

    let (status, mut headers) = (page.status(), only(&RESPONSE_HEADERS, page.headers()));
    headers.extend(SAFETY_HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    let mut response = http::Response::new(relay(page, limit, slot));
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    Ok(response)
}

/// Only a detail, so it is not waited for long.
async fn history_url(cluster: &Cluster, id: &AppId, path: &ProxyPath) -> Option<String> {
    let request = |active| request_page(cluster, active, id, path, HeaderMap::new());
    location(&cluster.on_active(Instant::now() + Duration::from_secs(1), request).await.ok()?)
}

/// Whether it looks like the 404 of a ResourceManager whose web proxy runs apart.
fn is_from_no_proxy(cluster: &Cluster, page: &Response, tracking_url: &Url) -> bool {
    let content_type = page.headers().get(header::CONTENT_TYPE);
    cluster.web_proxy.is_none()
        && page.status() == StatusCode::NOT_FOUND
        && content_type.is_none_or(|it| it.as_bytes().starts_with(b"text/html"))
        && tracking_url.path().starts_with("/proxy/")
        && tracking_url.port_or_known_default() != page.url().port_or_known_default()
}

async fn request_page(
    cluster: &Cluster,
    active: ActiveRm,
    id: &AppId,
    path: &ProxyPath,
    headers: HeaderMap,
) -> Result<Response, EndpointError> {
    let target = format!("/proxy/{id}/{}", path.path_and_query());
    // Without it, a secured cluster answers with a warning for anyone but the job's owner.
    let approval = format!("checked_{id}=true");
    let proxy = cluster.web_proxy.as_ref().unwrap_or(&active.endpoint);
    let page = proxy.get(&target, headers, Some(&approval)).await?;
    // A master's own answer can look like a standby's, or like one that is stepping down. A
    // REST route tells them apart, because no master can answer there.
    let status = page.status();
    if redirects(&page) || status.is_server_error() || status == StatusCode::NOT_FOUND {
        active.endpoint.rest(&format!("apps/{id}")).await?;
    }
    Ok(page)
}

fn only(names: &[HeaderName], headers: &HeaderMap) -> HeaderMap {
    let listed = headers.iter().filter(|(name, _)| names.contains(name));
    listed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Passes the body on a chunk at a time. A task does the reading, so that the limits also hold
/// for a caller who has stopped listening. A body cut short ends in an error, never quietly.
fn relay(
    mut page: Response,
    limit: u64,
    slot: OwnedSemaphorePermit,
) -> impl Stream<Item = io::Result<Bytes>> + use<> {
    let (sender, mut receiver) = mpsc::channel(1);
    let pump = tokio::spawn(timeout(MAX_BODY_TIME, async move {
        let _slot = slot;
        let mut total = 0;
        loop {
            let chunk = tokio::select! {
                chunk = timeout(MAX_STALL, page.chunk()) => chunk?,
                () = sender.closed() => return Ok(()),
            };
            let Some(chunk) = chunk.map_err(|error| io::Error::other(root_cause(&error)))? else {
                return Ok(());
            };
            total += chunk.len() as u64;
            if total > limit {
                return Err(io::Error::other(Error::PageTooLarge { limit }));
            }
            let sent = timeout(MAX_STALL, sender.send(chunk)).await?;
            sent.map_err(|_| io::ErrorKind::BrokenPipe)?;
        }
    }));
    let chunks = futures::stream::poll_fn(move |context| receiver.poll_recv(context));
    let ending = futures::stream::once(async { pump.await?? });
    let failure = ending.filter_map(async |ending: io::Result<()>| ending.err().map(Err));
    chunks.map(Ok).chain(failure)
}
