//! Probes and metrics, open to every caller.

use std::{fmt, sync::Arc};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) trait Health: Send + Sync + 'static {
    /// If not, the process should be restarted.
    fn is_alive(&self) -> bool;

    fn readiness(&self) -> Readiness;

    /// In the OpenMetrics text format.
    fn metrics(&self) -> impl Future<Output = Result<String, fmt::Error>> + Send;
}

pub(crate) struct Readiness {
    pub is_ready: bool,
    /// The resources whose last list failed.
    pub failing_lists: Vec<String>,
}

/// `/healthz`, `/readyz` and `/metrics`.
pub(crate) fn health<H: Health>(health: H) -> Router {
    Router::new()
        .route("/healthz", get(liveness::<H>))
        .route("/readyz", get(readiness::<H>))
        .route("/metrics", get(metrics::<H>))
        .with_state(Arc::new(health))
}

async fn liveness<H: Health>(State(health): State<Arc<H>>) -> (StatusCode, &'static str) {
    if health.is_alive() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the planner is stuck\n")
    }
}

async fn readiness<H: Health>(State(health): State<Arc<H>>) -> (StatusCode, String) {
    let Readiness { is_ready, failing_lists } = health.readiness();
    let (code, mut text) = if is_ready {
        (StatusCode::OK, "ok\n".to_owned())
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready\n".to_owned())
    };
    for resource in failing_lists {
        text += &format!("cannot list {resource}; the log says why\n");
    }
    (code, text)
}

async fn metrics<H: Health>(State(health): State<Arc<H>>) -> Response {
    match health.metrics().await {
        Ok(page) => ([(header::CONTENT_TYPE, OPENMETRICS)], page).into_response(),
        Err(fmt::Error) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
