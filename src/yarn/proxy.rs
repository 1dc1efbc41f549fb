//! Fetches a page from an application's master by way of YARN's web proxy.
//!
//! Masters turn away callers other than that proxy, so their own address is never dialled. Both
//! sides are strangers: headers pass only if they are listed here.

use std::{io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use reqwest::{
    Response, StatusCode,
    header::{self, HeaderMap, HeaderName, HeaderValue},
};
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc},
    time::{Instant, timeout, timeout_at},
};

use super::{
    AppId, Cluster, Error, Phase, ProxyPath,
    cluster::DEADLINE,
    election::Active,
    endpoint::{location, redirects},
    error::{Miss, root_cause},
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

// A body costs no memory, but it holds a connection and one of the web proxy's threads.
const MAX_BODY_BYTES: u64 = if cfg!(test) { 8 << 20 } else { 4 << 30 };
const MAX_BODY_TIME: Duration = Duration::from_secs(600);
const MAX_STALL: Duration = Duration::from_secs(60);

impl Cluster {
    /// Whether `path` may be fetched from this cluster's masters.
    pub fn allows(&self, path: &ProxyPath) -> Result<(), Error> {
        self.config().allowed_paths.check(path)
    }

    pub async fn proxy(
        self: &Arc<Self>,
        id: &AppId,
        path: &ProxyPath,
        caller_headers: &HeaderMap,
    ) -> Result<http::Response<impl Stream<Item = io::Result<Bytes>> + use<>>, Error> {
        self.allows(path)?;
        let deadline = Instant::now() + DEADLINE;
        // The web proxy answers the other cases with HTML, and a standby's may not answer at all.
        let application = self.lookup(id).await?;
        if !matches!(application.phase, Phase::Running | Phase::Unknown) {
            return Err(Error::NoMaster(format!(
                "{id} is {}, so it has no master",
                application.state
            )));
        }
        let Ok(Ok(slot)) = timeout_at(deadline, Arc::clone(&self.streams).acquire_owned()).await
        else {
            return Err(Error::Busy(
                "too many proxied requests to this cluster are under way".to_owned(),
            ));
        };
        let headers = only(&REQUEST_HEADERS, caller_headers);
        let fetch = |active| self.fetch_page(active, id, path, headers.clone());
        let page = self.on_active(deadline, fetch).await?;
        if page.status().is_redirection() && page.status() != StatusCode::NOT_MODIFIED {
            return Err(Error::NoMaster(format!(
                "the master of {id} serves no pages; the web proxy points to {}",
                location(&page).as_deref().unwrap_or("nothing")
            )));
        }
        if page.content_length().is_some_and(|n| n > MAX_BODY_BYTES) {
            return Err(Error::Upstream(too_large().to_string()));
        }

        let (status, mut headers) = (page.status(), only(&RESPONSE_HEADERS, page.headers()));
        headers.extend(SAFETY_HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
        let mut response = http::Response::new(relay(page, slot));
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    }

    async fn fetch_page(
        &self,
        active: Active,
        id: &AppId,
        path: &ProxyPath,
        headers: HeaderMap,
    ) -> Result<Response, Miss> {
        let target = format!("/proxy/{id}/{}", path.path_and_query());
        // Without it, a secured cluster answers with a warning for anyone but the job's owner.
        let approval = format!("checked_{id}=true");
        let proxy = self.web_proxy.as_ref().unwrap_or(&active.endpoint);
        let page = proxy.get(&target, headers, Some(&approval)).await?;
        // A master's own answer can look like a standby's, or like one that is stepping down. A
        // REST route tells them apart, because no master can answer there.
        let status = page.status();
        if redirects(&page) || status.is_server_error() || status == StatusCode::NOT_FOUND {
            active.endpoint.rest(&format!("apps/{id}")).await?;
        }
        Ok(page)
    }
}

fn only(names: &[HeaderName], headers: &HeaderMap) -> HeaderMap {
    let listed = headers.iter().filter(|(name, _)| names.contains(name));
    listed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn too_large() -> io::Error {
    io::Error::other(format!("the page is over {MAX_BODY_BYTES} bytes"))
}

/// Passes the body on a chunk at a time. A task does the reading, so that the limits also hold
/// for a caller who has stopped listening. A body cut short ends in an error, never quietly.
fn relay(
    mut page: Response,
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
            if total > MAX_BODY_BYTES {
                return Err(too_large());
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
