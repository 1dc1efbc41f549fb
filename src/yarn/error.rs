//! Why a lookup failed. No variant says anything about how the application itself is doing.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    PathNotAllowed(String),
    /// The application exists, but has no master to talk to.
    #[error("{0}")]
    NoMaster(String),
    #[error("no active ResourceManager: {}", list(.0))]
    NoActive(Vec<Failure>),
    #[error("authentication required: {}", list(.0))]
    Authentication(Vec<Failure>),
    /// The active ResourceManager, or the API server, gave no usable answer.
    #[error("{0}")]
    Upstream(String),
    #[error("{0}")]
    Timeout(String),
    #[error("{0}")]
    Busy(String),
    /// The YarnCluster cannot be used as it is written, or has not been read yet.
    #[error("{0}")]
    NotReady(String),
}

impl Error {
    /// A stable name, for conditions, error bodies and metrics.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Malformed(_) => "Malformed",
            Self::NotFound(_) => "NotFound",
            Self::PathNotAllowed(_) => "PathNotAllowed",
            Self::NoMaster(_) => "NoMaster",
            Self::NoActive(_) => "NoActiveResourceManager",
            Self::Authentication(_) => "AuthenticationRequired",
            Self::Upstream(_) => "UpstreamError",
            Self::Timeout(_) => "Timeout",
            Self::Busy(_) => "Busy",
            Self::NotReady(_) => "ClusterNotReady",
        }
    }

    pub fn failures(&self) -> &[Failure] {
        match self {
            Self::NoActive(failures) | Self::Authentication(failures) => failures,
            _ => &[],
        }
    }
}

/// What one endpoint did instead of answering.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Failure {
    pub endpoint: String,
    pub error: String,
}

fn list(failures: &[Failure]) -> String {
    let each = failures.iter().map(|failure| format!("{}: {}", failure.endpoint, failure.error));
    each.collect::<Vec<_>>().join("; ")
}

/// One request's failure at one endpoint.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Miss {
    Standby,
    Unauthenticated(String),
    Failed(String),
}

impl Miss {
    pub fn within(self, context: &str) -> Self {
        match self {
            Self::Standby => self,
            Self::Unauthenticated(why) => Self::Unauthenticated(format!("{context}: {why}")),
            Self::Failed(why) => Self::Failed(format!("{context}: {why}")),
        }
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Standby => f.write_str("standby"),
            Self::Unauthenticated(why) | Self::Failed(why) => f.write_str(why),
        }
    }
}

impl From<reqwest::Error> for Miss {
    fn from(error: reqwest::Error) -> Self {
        Self::Failed(if error.is_timeout() {
            "timed out".to_owned()
        } else {
            root_cause(&error.without_url())
        })
    }
}

/// The outer layers of an HTTP error only repeat that a request was being sent.
pub(super) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| excerpt(&error.to_string()), root_cause)
}

/// Someone else's text, made short and printable enough for a message.
pub(super) fn excerpt(text: &str) -> String {
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    text.trim().chars().take(256).map(printable).collect()
}
