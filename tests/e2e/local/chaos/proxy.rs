//! A proxy between one replica and the API server, which delays and loses writes and their replies.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use http::{Method, StatusCode};
use kube::{Client, Config, config::Kubeconfig};
use serde_json::json;
use tokio::{net::TcpListener, sync::watch, task::JoinHandle, time::sleep};

use crate::harness::{Cluster, OPERATOR_NAMESPACE};

/// How many of each fault there have been.
#[derive(Clone, Default)]
pub struct Tally(Arc<Mutex<BTreeMap<&'static str, u64>>>);

impl Tally {
    pub fn count(&self, what: &'static str) {
        *self.0.lock().unwrap().entry(what).or_default() += 1;
    }

    pub fn counts(&self) -> BTreeMap<&'static str, u64> {
        self.0.lock().unwrap().clone()
    }
}

/// A flaw in the write protocol, made by answering for the API server.
#[derive(Clone, Copy, PartialEq)]
pub enum Sabotage {
    /// A new leader's voids go nowhere.
    NoFence,
    /// A held write is reported as not stored, which is all that a read would show of it.
    FreeOnRead,
}

pub struct Link {
    upstream: Client,
    tally: Tally,
    sabotage: Option<Sabotage>,
    /// Whether writes meet with faults at random.
    pub flaky: AtomicBool,
    /// Writes of a Reservation's status wait for as long as they contain this.
    pub hold_matching: watch::Sender<Option<&'static str>>,
    /// How many writes are waiting, there or at random.
    pub held: watch::Sender<usize>,
}

pub struct Proxy {
    pub link: Arc<Link>,
    pub kubeconfig: PathBuf,
    server: JoinHandle<()>,
}

impl Proxy {
    pub async fn start(cluster: &Cluster, tally: &Tally, sabotage: Option<Sabotage>) -> Self {
        let kubeconfig = cluster.kubeconfig_for(OPERATOR_NAMESPACE, "laycan").await;
        let link = Arc::new(Link {
            upstream: client(&kubeconfig).await,
            tally: tally.clone(),
            sabotage,
            flaky: false.into(),
            hold_matching: watch::Sender::new(None),
            held: watch::Sender::new(0),
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = json!({
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "namespace": OPERATOR_NAMESPACE}}],
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
        });
        std::fs::write(&kubeconfig, config.to_string()).unwrap();
        let router = axum::Router::new().fallback(relay).with_state(link.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { link, kubeconfig, server }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// One that makes each request once.
pub async fn client(kubeconfig: &Path) -> Client {
    let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await.unwrap();
    config.default_retry = false;
    config.try_into().unwrap()
}

fn failure(code: StatusCode) -> Response {
    let status = json!({"kind": "Status", "status": "Failure", "code": code.as_u16(), "message": "from the proxy"});
    (code, axum::Json(status)).into_response()
}

async fn relay(State(link): State<Arc<Link>>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else {
        return failure(StatusCode::BAD_REQUEST);
    };
    head.headers.remove(http::header::HOST);
    let is_status = head.uri.path().contains("/reservations/");
    let is_held = is_status
        && link
            .hold_matching
            .borrow()
            .is_some_and(|text| String::from_utf8_lossy(&body).contains(text));
    if is_status && head.method == Method::PATCH && link.sabotage == Some(Sabotage::NoFence) {
        return failure(StatusCode::CONFLICT);
    }
    let at_risk = head.method != Method::GET && !head.uri.path().ends_with("/events");
    let roll = match at_risk && link.flaky.load(Ordering::Relaxed) {
        true if is_status => fastrand::u8(..40),
        // A Lease that fails as often would leave nobody leading.
        true => fastrand::u8(..120),
        false => u8::MAX,
    };
    let request = http::Request::from_parts(head, body.into());

    if roll < 2 || is_held {
        link.tally.count("writes held");
        link.held.send_modify(|held| *held += 1);
        let sabotage = link.sabotage;
        // A task of its own, for the write outlives its sender.
        let delivery = tokio::spawn(async move {
            if roll < 2 {
                sleep(Duration::from_millis(fastrand::u64(200..12_000))).await;
            }
            link.hold_matching.subscribe().wait_for(Option::is_none).await.map(drop).unwrap();
            let response = link.forward(request).await;
            if response.status().is_success() {
                link.tally.count("held writes that landed");
            }
            link.held.send_modify(|held| *held -= 1);
            response
        });
        return match sabotage {
            Some(Sabotage::FreeOnRead) => failure(StatusCode::UNPROCESSABLE_ENTITY),
            _ if roll == 0 => delivery.await.unwrap(),
            _ => failure(StatusCode::GATEWAY_TIMEOUT),
        };
    }
    match roll {
        2 => link.tally.count("writes dropped"),
        3 | 4 => {
            link.tally.count("replies dropped");
            link.forward(request).await;
        }
        _ => return link.forward(request).await,
    }
    if fastrand::u8(..4) == 0 {
        std::future::pending::<()>().await;
    }
    failure(StatusCode::BAD_GATEWAY)
}

impl Link {
    async fn forward(&self, request: http::Request<kube::client::Body>) -> Response {
        match self.upstream.send(request).await {
            Ok(response) => response.map(Body::new),
            Err(_) => failure(StatusCode::BAD_GATEWAY),
        }
    }
}
