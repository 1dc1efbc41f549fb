//! The one shape of every error that the routes return.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::yarn::{self, ErrorReason};

/// A variant's name stands in error bodies and in metrics, so none may be renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
pub(crate) enum HttpReason {
    Malformed,
    Unauthorized,
    Forbidden,
    PathNotAllowed,
    NotFound,
    NoSuchRoute,
    MethodNotAllowed,
    NoMaster,
    NoAnswer,
    Busy,
    Failed,
    AuthenticationRequired,
    UpstreamError,
    NoActiveResourceManager,
    ClusterNotReady,
    NotReady,
    ReviewFailed,
    Timeout,
}

impl HttpReason {
    pub const fn status(self) -> StatusCode {
        match self {
            Self::Malformed => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden | Self::PathNotAllowed => StatusCode::FORBIDDEN,
            Self::NotFound | Self::NoSuchRoute => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::NoMaster => StatusCode::CONFLICT,
            Self::NoAnswer => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Busy => StatusCode::TOO_MANY_REQUESTS,
            Self::Failed => StatusCode::INTERNAL_SERVER_ERROR,
            // Hadoop's refusal is no 401, which would tell the caller that its own token is wrong.
            Self::AuthenticationRequired | Self::UpstreamError => StatusCode::BAD_GATEWAY,
            Self::NoActiveResourceManager
            | Self::ClusterNotReady
            | Self::NotReady
            | Self::ReviewFailed => StatusCode::SERVICE_UNAVAILABLE,
            Self::Timeout => StatusCode::GATEWAY_TIMEOUT,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ApiError {
    pub reason: HttpReason,
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    endpoints: Vec<yarn::Failure>,
    #[serde(flatten)]
    ending: Box<yarn::Ending>,
}

impl ApiError {
    pub fn new(reason: HttpReason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), endpoints: Vec::new(), ending: Box::default() }
    }
}

impl From<yarn::Error> for ApiError {
    fn from(error: yarn::Error) -> Self {
        let reason = match error.reason() {
            ErrorReason::Malformed => HttpReason::Malformed,
            ErrorReason::PathNotAllowed => HttpReason::PathNotAllowed,
            ErrorReason::NotFound => HttpReason::NotFound,
            ErrorReason::NoMaster => HttpReason::NoMaster,
            ErrorReason::NoActiveResourceManager => HttpReason::NoActiveResourceManager,
            ErrorReason::AuthenticationRequired => HttpReason::AuthenticationRequired,
            ErrorReason::UpstreamError => HttpReason::UpstreamError,
            ErrorReason::Timeout => HttpReason::Timeout,
            ErrorReason::Busy => HttpReason::Busy,
            ErrorReason::ClusterNotReady => HttpReason::ClusterNotReady,
        };
        let ending = match &error {
            yarn::Error::NotRunning { ending, .. } => ending.clone().into(),
            _ => Box::default(),
        };
        Self {
            endpoints: error.failures().to_vec(),
            ending,
            ..Self::new(reason, error.to_string())
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = self.reason.status();
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        let mut response = (status, Json(self)).into_response();
        let advice = advice.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(advice);
        response
    }
}
