//! Why a lookup failed. No variant says anything about how the application itself is doing.
//!
//! A variant's text from a caller or a server has been through [`excerpt`](super::text::excerpt).

use std::{fmt, sync::Arc};

use serde::Serialize;

/// Why a cluster cannot be used. It is shared, as every lookup on that cluster reports it.
type Cause = Arc<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0:?} is not an application id, which looks like application_1700000000000_0001")]
    InvalidAppId(String),
    #[error("{0:?} is not a Kubernetes name")]
    InvalidName(String),
    #[error("give a name, a tag or both, of 1 to {limit} bytes each")]
    InvalidSearch { limit: usize },
    #[error("spec.application names nothing")]
    NoApplicationNamed,
    #[error("the path and query are over {limit} bytes")]
    PathTooLong { limit: usize },
    #[error(
        "the path {0:?} has an empty or dot segment, or holds a control character or one \
         of / \\ ; % ? # in a segment"
    )]
    AmbiguousPath(String),
    #[error("/{0} is not among the cluster's proxy.allowedPaths")]
    PathNotAllowed(String),

    #[error("no such YarnCluster: {0:?}")]
    NoSuchCluster(String),
    #[error("no such application: {0}")]
    NoSuchApplication(String),
    #[error("no such application: no Spark driver {name} in namespace {namespace}")]
    NoSuchDriver { namespace: String, name: String },
    #[error("{id} is {state}, so it has no master{ending}")]
    NotRunning { id: String, state: String, ending: Ending },
    #[error(
        "{endpoint} has no such page. The tracking URL is on another port, so if yarn.web-proxy.address is set, give that as proxy.url"
    )]
    NoWebProxy { endpoint: String },
    #[error("the master of {id} serves no pages; the web proxy points to {target}")]
    NoPages { id: String, target: String },

    #[error(transparent)]
    ActiveRm(#[from] ActiveRmError),
    /// The active ResourceManager gave no usable answer.
    #[error("{}: {}", .0.endpoint, .0.error)]
    BadAnswer(Failure),
    #[error("the API server: {cause}")]
    ApiServer { cause: String },
    #[error("cannot read namespace {0}")]
    NamespaceUnreadable(String),
    #[error("the page is over {limit} bytes")]
    PageTooLarge { limit: u64 },
    #[error("{peer}: no answer in time")]
    Timeout { peer: String },
    #[error("too many proxied requests to this cluster are under way")]
    TooManyPages,
    #[error("too many searches of this cluster are under way")]
    TooManySearches,

    #[error("the YarnClusters have not been read yet")]
    ClustersUnread,
    #[error("the YarnCluster is being read")]
    ClusterBeingRead,
    #[error(transparent)]
    ClusterUnusable(Cause),
    /// For a caller who did not name the cluster just now.
    #[error("YarnCluster {name}: {cause}")]
    NamedClusterUnusable { name: String, cause: Cause },
    #[error("the namespaceSelector of YarnCluster {cluster} does not match {namespace}")]
    NamespaceNotSelected { cluster: String, namespace: String },
}

/// The kinds of [`Error`] that callers tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ErrorReason {
    Malformed,
    PathNotAllowed,
    NotFound,
    NoMaster,
    NoActiveResourceManager,
    AuthenticationRequired,
    UpstreamError,
    Timeout,
    Busy,
    ClusterNotReady,
}

impl Error {
    pub fn reason(&self) -> ErrorReason {
        match self {
            Self::InvalidAppId(_)
            | Self::InvalidName(_)
            | Self::InvalidSearch { .. }
            | Self::NoApplicationNamed
            | Self::PathTooLong { .. }
            | Self::AmbiguousPath(_) => ErrorReason::Malformed,
            Self::PathNotAllowed(_) => ErrorReason::PathNotAllowed,
            Self::NoSuchCluster(_)
            | Self::NoSuchApplication(_)
            | Self::NoWebProxy { .. }
            | Self::NoSuchDriver { .. } => ErrorReason::NotFound,
            Self::NotRunning { .. } | Self::NoPages { .. } => ErrorReason::NoMaster,
            Self::ActiveRm(ActiveRmError::NoneActive(_)) => ErrorReason::NoActiveResourceManager,
            Self::ActiveRm(ActiveRmError::Refused(_)) => ErrorReason::AuthenticationRequired,
            Self::BadAnswer(_)
            | Self::ApiServer { .. }
            | Self::NamespaceUnreadable(_)
            | Self::PageTooLarge { .. } => ErrorReason::UpstreamError,
            Self::Timeout { .. } => ErrorReason::Timeout,
            Self::TooManyPages | Self::TooManySearches => ErrorReason::Busy,
            Self::ClustersUnread
            | Self::ClusterBeingRead
            | Self::ClusterUnusable(_)
            | Self::NamedClusterUnusable { .. }
            | Self::NamespaceNotSelected { .. } => ErrorReason::ClusterNotReady,
        }
    }

    pub fn failures(&self) -> &[Failure] {
        match self {
            Self::ActiveRm(ActiveRmError::NoneActive(all) | ActiveRmError::Refused(all)) => all,
            _ => &[],
        }
    }
}

/// Why no ResourceManager of a cluster can be asked.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ActiveRmError {
    #[error("no active ResourceManager: {}", list(.0))]
    NoneActive(Vec<Failure>),
    #[error("authentication required: {}", list(.0))]
    Refused(Vec<Failure>),
}

/// What is left of an application that is over.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ending {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub final_status: Option<String>,
    /// Where YARN's web proxy now sends its callers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history_url: Option<String>,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.final_status
            .iter()
            .try_for_each(|status| write!(f, "; its final status is {status}"))?;
        self.history_url.iter().try_for_each(|url| write!(f, "; see {url}"))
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
