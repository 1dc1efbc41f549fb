//! A ResourceManager that replays answers recorded from real ones, and can be made to misbehave.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::Request,
    http::{HeaderMap, HeaderValue, Response, header},
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;

use crate::yarn::AppId;

/// Answers a request, or leaves it to the recording.
type Override = dyn Fn(&Seen) -> Option<Response<Body>> + Send;

#[derive(Clone, Debug)]
pub struct Seen {
    /// Path and query.
    pub target: String,
    pub headers: HeaderMap,
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |v| v.to_str().unwrap())
    }
}

struct Script {
    version: &'static str,
    app: &'static str,
    standby: Option<&'static str>,
    instead: Box<Override>,
    cookie: Option<HeaderValue>,
    seen: Vec<Seen>,
}

pub struct FakeRm {
    pub url: String,
    script: Arc<Mutex<Script>>,
    frozen: watch::Sender<bool>,
    stop: CancellationToken,
}

impl FakeRm {
    /// Active, with a running application.
    pub async fn start(version: &'static str) -> Self {
        let script = Arc::new(Mutex::new(Script {
            version,
            app: "running",
            standby: None,
            instead: Box::new(|_| None),
            cookie: None,
            seen: Vec::new(),
        }));
        let (frozen, thawed) = watch::channel(false);
        let shared = Arc::clone(&script);
        let router = Router::new().fallback(move |request: Request| {
            let seen =
                Seen { target: request.uri().to_string(), headers: request.headers().clone() };
            shared.lock().seen.push(seen.clone());
            let mut thawed = thawed.clone();
            async move {
                let _ = thawed.wait_for(|frozen| !frozen).await;
                shared.lock().answer(&seen)
            }
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let stop = CancellationToken::new();
        let server =
            axum::serve(listener, router).with_graceful_shutdown(stop.clone().cancelled_owned());
        tokio::spawn(server.into_future());
        Self { url, script, frozen, stop }
    }

    /// The recorded application's id. Any other is unknown.
    pub fn id() -> AppId {
        "application_1_0001".parse().unwrap()
    }

    pub fn upgrade(&self, version: &'static str) {
        self.script.lock().version = version;
    }

    /// Which recording the application's report is.
    pub fn set_app(&self, recording: &'static str) {
        self.script.lock().app = recording;
    }

    /// `standby` if another is active, `alone` if none is; `None` makes it active.
    pub fn set_standby(&self, recording: Option<&'static str>) {
        self.script.lock().standby = recording;
    }

    pub fn set_cookie(&self, cookie: HeaderValue) {
        self.script.lock().cookie = Some(cookie);
    }

    pub fn instead(&self, answer: impl Fn(&Seen) -> Option<Response<Body>> + Send + 'static) {
        self.script.lock().instead = Box::new(answer);
    }

    /// Holds every answer back while true.
    pub fn freeze(&self, frozen: bool) {
        self.frozen.send_replace(frozen);
    }

    /// The requests so far whose target contains `part`.
    pub fn seen(&self, part: &str) -> Vec<Seen> {
        let mut seen = self.script.lock().seen.clone();
        seen.retain(|request| request.target.contains(part));
        seen
    }
}

impl Drop for FakeRm {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

impl Script {
    fn answer(&self, request: &Seen) -> Response<Body> {
        if let Some(answer) = (self.instead)(request) {
            return answer;
        }
        let path = request.target.split('?').next().unwrap();
        let recording = match self.standby {
            Some(_) if path.ends_with("/cluster/info") => "standby-info",
            None if path.ends_with("/cluster/info") => "info",
            Some(standby) => standby,
            None if !path.contains(&FakeRm::id().to_string()) => "unknown",
            None if path.contains("/proxy/") => return reply(200, &[], "the master's page"),
            None if path.ends_with("/appattempts") => "attempts",
            None => self.app,
        };
        let mut answer = recorded(self.version, recording);
        let cookie = self.cookie.clone().map(|cookie| (header::SET_COOKIE, cookie));
        answer.headers_mut().extend(cookie);
        answer
    }
}

/// An answer that `make test-hadoop RECORD=1` saved.
pub fn recorded(version: &str, name: &str) -> Response<Body> {
    let root = env!("CARGO_MANIFEST_DIR");
    let file = std::fs::read(format!("{root}/tests/hadoop/recorded/{version}/{name}.json"));
    let saved: Value = serde_json::from_slice(&file.unwrap()).unwrap();
    let headers = saved["headers"].as_object().unwrap().iter();
    let headers: Vec<_> = headers.map(|(name, value)| (&**name, value.as_str().unwrap())).collect();
    let status = saved["status"].as_u64().unwrap() as u16;
    reply(status, &headers, saved["body"].as_str().unwrap().to_owned())
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Body>) -> Response<Body> {
    let mut response = Response::builder().status(status);
    for (name, value) in headers {
        response = response.header(*name, *value);
    }
    response.body(body.into()).unwrap()
}
