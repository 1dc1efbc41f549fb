//! Why one request to one endpoint failed.

use std::sync::Arc;

use super::wire::DecodeError;
use crate::yarn::{kerberos::KerberosError, text::root_cause};

#[derive(Clone, Debug, thiserror::Error)]
pub(in crate::yarn) enum EndpointError {
    #[error("standby")]
    Standby,
    #[error("standby; it says that {active} is active")]
    StandbyOf { active: String },
    /// It is neither active nor standby, but `initializing` or the like.
    #[error("{state}")]
    OtherState { state: String },
    #[error("HTTP {status}, {why}")]
    Unauthenticated { status: u16, why: &'static str },
    #[error("Kerberos: {0}")]
    Kerberos(KerberosError),
    #[error("timed out")]
    TimedOut,
    #[error("no answer in time")]
    NoAnswer,
    #[error(transparent)]
    Connection(ConnectionError),
    #[error("redirects to {target}, which is not followed")]
    Redirect { target: String },
    #[error("HTTP 404")]
    NotFound,
    #[error("HTTP {status}: {message}")]
    RemoteException { status: u16, message: String },
    #[error("HTTP {status} for {path}")]
    Status { status: u16, path: String },
    #[error("its answer is over {mebibytes} MiB")]
    TooLarge { mebibytes: usize },
    #[error(transparent)]
    Decode(#[from] DecodeError),
}

impl EndpointError {
    /// Whether laycan's credentials were turned down. To try again could lock the account.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Unauthenticated { .. } => true,
            Self::Kerberos(error) => error.is_refusal(),
            _ => false,
        }
    }
}

/// An error of the HTTP client, told by its innermost cause and without the URL.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", root_cause(.0.as_ref()))]
pub(in crate::yarn) struct ConnectionError(Arc<reqwest::Error>);

impl From<reqwest::Error> for EndpointError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            Self::TimedOut
        } else {
            Self::Connection(ConnectionError(error.without_url().into()))
        }
    }
}
