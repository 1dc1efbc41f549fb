//! A client that passes on how long a busy API server asks it to wait.
//!
//! Priority and Fairness says so in a header, beside a body of plain text. kube keeps only the body.

use axum::body::Body;
use http::{
    HeaderValue, Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use kube::{Client, Config, client::ClientBuilder};
use serde_json::json;
use tower::util::MapResponseLayer;

pub(crate) fn client(config: Config) -> kube::Result<Client> {
    let layer = MapResponseLayer::new(|response: Response<_>| with_status(response.map(Body::new)));
    Ok(ClientBuilder::try_from(config)?.with_layer(&layer).build())
}

/// Gives such a reply the Status that the API server's other replies have.
fn with_status(response: Response<Body>) -> Response<Body> {
    let header = |name| response.headers().get(name).and_then(|it: &HeaderValue| it.to_str().ok());
    let has_status = header(CONTENT_TYPE).is_some_and(|it| it.starts_with("application/json"));
    let seconds = header(RETRY_AFTER).and_then(|text| text.parse::<u32>().ok());
    if response.status() != StatusCode::TOO_MANY_REQUESTS || has_status || seconds.is_none() {
        return response;
    }
    let status = json!({
        "status": "Failure", "code": 429, "reason": "TooManyRequests",
        "message": "too many requests", "details": {"retryAfterSeconds": seconds},
    });
    response.map(|_| status.to_string().into())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use axum::Router;
    use tokio::net::TcpListener;

    use super::*;
    use crate::controller::client::{CallError, call};

    /// A real API server chooses the number itself.
    #[tokio::test]
    async fn the_header_of_priority_and_fairness_reaches_the_caller() {
        let _ = crate::yarn::crypto_provider().install_default();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut config =
            Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
        config.default_retry = false;
        let body = "Too many requests, please try again later.\n";
        let busy = async move || (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "8")], body);
        tokio::spawn(axum::serve(listener, Router::new().fallback(busy)).into_future());

        let client = client(config).unwrap();
        let error = call(Duration::from_secs(60), client.apiserver_version()).await.unwrap_err();
        assert!(
            matches!(error, CallError::Throttled { retry_after } if retry_after.as_secs() == 8),
            "{error:?}"
        );
    }
}
