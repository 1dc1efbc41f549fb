//! The one shape of every error that the routes return.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::yarn;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Refusal {
    #[serde(skip)]
    pub status: StatusCode,
    /// A stable name.
    pub reason: &'static str,
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    endpoints: Vec<yarn::Failure>,
}

impl Refusal {
    pub fn new(status: StatusCode, reason: &'static str, message: impl Into<String>) -> Self {
        Self { status, reason, message: message.into(), endpoints: Vec::new() }
    }
}

impl From<yarn::Error> for Refusal {
    fn from(error: yarn::Error) -> Self {
        use yarn::Error::*;
        let status = match error {
            Malformed(_) => StatusCode::BAD_REQUEST,
            PathNotAllowed(_) => StatusCode::FORBIDDEN,
            NotFound(_) => StatusCode::NOT_FOUND,
            NoMaster(_) => StatusCode::CONFLICT,
            Busy(_) => StatusCode::TOO_MANY_REQUESTS,
            // Not 401, which would tell the caller that its own token is wrong.
            Authentication(_) | Upstream(_) => StatusCode::BAD_GATEWAY,
            NoActive(_) | NotReady(_) => StatusCode::SERVICE_UNAVAILABLE,
            Timeout(_) => StatusCode::GATEWAY_TIMEOUT,
        };
        Self {
            endpoints: error.failures().to_vec(),
            ..Self::new(status, error.reason(), error.to_string())
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        let mut response = (self.status, Json(self)).into_response();
        let advice = advice.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(advice);
        response
    }
}
