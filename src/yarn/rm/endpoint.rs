//! One configured origin: its connections, its session, and how its answers are read.
//!
//! A session belongs to the endpoint that issued it. Cookies ignore ports, so a shared jar would
//! show a standby's session to the active ResourceManager, which signs with another secret.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use reqwest::{
    Client, Response, StatusCode, Url,
    header::{self, HeaderMap, HeaderValue},
};

use super::{EndpointError, wire};
use crate::yarn::{
    Failure,
    connection::{Config, ConfigError, Credentials},
    dial::GuardedResolver,
    install_crypto_provider, kerberos,
    text::{excerpt, root_cause},
    trust::trusting,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// An application's report is a few KiB, plus up to 64 KiB of diagnostics.
const MAX_REPORT_MEBIBYTES: usize = 1;
const MAX_COOKIES: usize = 8;

/// What the endpoints of one cluster have in common.
pub(super) struct Transport {
    http: Client,
    credentials: Credentials,
    tickets: kerberos::Tickets,
    rest_prefix: String,
    requests: Counter,
}

impl Transport {
    pub fn new(config: &Config, requests: Counter) -> Result<Self, ConfigError> {
        install_crypto_provider();
        let mut http = Client::builder()
            .user_agent(concat!("laycan/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .dns_resolver(Arc::new(GuardedResolver))
            .connect_timeout(CONNECT_TIMEOUT)
            // Under the shortest time for which Hadoop's Jetty keeps an idle connection by default.
            .pool_idle_timeout(Duration::from_secs(9));
        let mut urls = config.resource_managers.iter().chain(&config.web_proxy);
        if let Some(pem) = &config.ca_bundle {
            http = http.tls_backend_preconfigured(trusting(pem)?);
        } else if urls.all(|url| url.scheme() == "http") {
            // Loading the system's roots fails in an image that has none.
            http = http.tls_certs_only([]);
        }
        Ok(Self {
            http: http.build().map_err(|error| ConfigError::Tls { cause: root_cause(&error) })?,
            credentials: config.credentials.clone(),
            tickets: kerberos::Tickets::default(),
            rest_prefix: config.rest_prefix().to_owned(),
            requests,
        })
    }
}

pub(in crate::yarn) struct Endpoint {
    /// With no trailing slash.
    pub base: String,
    host: String,
    transport: Arc<Transport>,
    cookies: Mutex<BTreeMap<String, String>>,
}

impl Endpoint {
    pub(super) fn new(url: &Url, transport: &Arc<Transport>) -> Self {
        Self {
            base: url.as_str().trim_end_matches('/').to_owned(),
            host: url.host_str().unwrap_or_default().to_owned(),
            transport: Arc::clone(transport),
            cookies: Mutex::default(),
        }
    }

    pub fn failure(&self, error: &EndpointError) -> Failure {
        Failure { endpoint: self.base.clone(), error: error.to_string() }
    }

    /// A standby answers this one too.
    pub(super) async fn info(&self) -> Result<wire::Info, EndpointError> {
        let body = self.rest("info").await?;
        Ok(wire::info(&body.ok_or(EndpointError::NotFound)?)?)
    }

    /// The body of a REST route, or `None` where Hadoop says that there is no such thing.
    pub async fn rest(&self, route: &str) -> Result<Option<Vec<u8>>, EndpointError> {
        self.rest_up_to(route, MAX_REPORT_MEBIBYTES).await
    }

    /// The origin to which a standby sends its callers.
    pub(super) async fn redirects_to(&self) -> Option<String> {
        let path = format!("{}/metrics", self.transport.rest_prefix);
        let response = self.get(&path, HeaderMap::new(), None).await.ok()?;
        let refresh = || {
            Some(
                response
                    .headers()
                    .get(header::REFRESH)?
                    .to_str()
                    .ok()?
                    .split_once("url=")?
                    .1
                    .to_owned(),
            )
        };
        let target = Url::parse(&location(&response).or_else(refresh)?).ok()?;
        Some(excerpt(&target.origin().ascii_serialization()))
    }

    pub(super) async fn rest_up_to(
        &self,
        route: &str,
        mebibytes: usize,
    ) -> Result<Option<Vec<u8>>, EndpointError> {
        let path = format!("{}/{route}", self.transport.rest_prefix);
        let accept = (header::ACCEPT, HeaderValue::from_static("application/json"));
        let response = self.get(&path, HeaderMap::from_iter([accept]), None).await?;
        // Only here: on the proxy path, cookies may come from the application.
        self.keep_cookies(response.headers());
        let (status, redirected) = (response.status(), redirects(&response));
        let route = route.split('?').next().unwrap_or(route);
        let sign_in = location(&response).filter(|target| !target.contains(route));
        let body = read(response, mebibytes).await?;
        if body.starts_with(b"This is standby RM") || body.starts_with(b"There is no active RM") {
            return Err(EndpointError::Standby);
        }
        if redirected {
            return Err(
                sign_in.map_or(EndpointError::Standby, |target| EndpointError::Redirect { target })
            );
        }
        match status {
            StatusCode::OK => Ok(Some(body)),
            StatusCode::FORBIDDEN => Err(self.refused(status)),
            _ => match wire::remote_exception(&body) {
                Some(_) if status == StatusCode::NOT_FOUND => Ok(None),
                Some(message) => Err(EndpointError::RemoteException {
                    status: status.as_u16(),
                    message: excerpt(&message),
                }),
                None => Err(EndpointError::Status { status: status.as_u16(), path }),
            },
        }
    }

    /// Sends a GET as laycan. If it is challenged, drops the session and signs in afresh, once.
    pub async fn get(
        &self,
        path_and_query: &str,
        headers: HeaderMap,
        extra_cookie: Option<&str>,
    ) -> Result<Response, EndpointError> {
        let url = format!("{}{path_and_query}", self.base);
        let send = async |session: &[String], negotiate: Option<String>| {
            let mut request = self.transport.http.get(&url).headers(headers.clone());
            let cookies = session.iter().map(String::as_str).chain(extra_cookie);
            let cookies = cookies.collect::<Vec<_>>().join("; ");
            if !cookies.is_empty() {
                request = request.header(header::COOKIE, cookies);
            }
            if let Some(token) = negotiate {
                request = request.header(header::AUTHORIZATION, format!("Negotiate {token}"));
            }
            request = match &self.transport.credentials {
                Credentials::UserName(name) => request.query(&[("user.name", name)]),
                Credentials::Basic { username, password } => {
                    request.basic_auth(username, Some(password))
                }
                Credentials::None | Credentials::Kerberos(_) => request,
            };
            self.transport.requests.inc();
            request.send().await
        };
        let session: Vec<_> = self.cookies.lock().values().cloned().collect();
        let mut response = send(&session, None).await?;
        // Old releases answer a cookie that they cannot verify with 403.
        let stale = response.status() == StatusCode::FORBIDDEN && !session.is_empty();
        if stale || response.status() == StatusCode::UNAUTHORIZED {
            self.cookies.lock().clear();
            if let Credentials::Kerberos(identity) = &self.transport.credentials {
                let token = self.transport.tickets.negotiate(identity, &self.host).await;
                let token = token.map_err(EndpointError::Kerberos);
                response = send(&[], Some(token?)).await?;
                if matches!(response.status().as_u16(), 401 | 403) {
                    self.transport.tickets.forget(&self.host).await;
                }
            } else if !session.is_empty() {
                response = send(&[], None).await?;
            }
        }
        match response.status() {
            StatusCode::UNAUTHORIZED => Err(self.refused(response.status())),
            _ => Ok(response),
        }
    }

    fn refused(&self, status: StatusCode) -> EndpointError {
        let why = match &self.transport.credentials {
            Credentials::None => "no credentials are set",
            Credentials::UserName(_) => "a user name is not accepted",
            Credentials::Basic { .. } => "the user name and password are not accepted",
            Credentials::Kerberos(_) => "the Kerberos ticket is not accepted",
        };
        EndpointError::Unauthenticated { status: status.as_u16(), why }
    }

    fn keep_cookies(&self, headers: &HeaderMap) {
        for cookie in headers.get_all(header::SET_COOKIE) {
            let pair = cookie.to_str().unwrap_or_default().split(';').next();
            let Some((name, value)) = pair.and_then(|pair| pair.split_once('=')) else {
                continue;
            };
            let mut cookies = self.cookies.lock();
            cookies.remove(name);
            if !matches!(value, "" | "\"\"") && cookies.len() < MAX_COOKIES {
                cookies.insert(name.to_owned(), format!("{name}={value}"));
            }
        }
    }
}

/// How every standby answers: a 3xx with or without `Location`, or a 200 with `Refresh`.
pub(in crate::yarn) fn redirects(response: &Response) -> bool {
    let status = response.status();
    (status.is_redirection() && status != StatusCode::NOT_MODIFIED)
        || response.headers().contains_key(header::REFRESH)
}

/// Where a redirect points, for a message. Without the query, which may repeat credentials.
pub(in crate::yarn) fn location(response: &Response) -> Option<String> {
    let target = response.headers().get(header::LOCATION)?.to_str().ok()?;
    target.split('?').next().map(excerpt)
}

async fn read(mut response: Response, mebibytes: usize) -> Result<Vec<u8>, EndpointError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > mebibytes << 20 {
            return Err(EndpointError::TooLarge { mebibytes });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
