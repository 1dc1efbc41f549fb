//! One call to the API server, and what its failure means.

use std::time::Duration;

use kube::core::Status;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CallError {
    #[error("it does not exist")]
    NotFound,
    /// Perhaps by an earlier attempt at this very write.
    #[error("it has changed since it was read")]
    Conflict,
    /// The API server did not look at the request.
    #[error("the API server is too busy")]
    Throttled { retry_after: Duration },
    /// The API server looked at the request and said no.
    #[error("{}", .0.message)]
    Refused(Box<Status>),
    #[error("it was not sent, for the Lease has expired")]
    NotSent,
    /// A write may or may not have been stored, and may yet be.
    #[error("{0}")]
    Unanswered(String),
}

/// Waits for the reply to `request` for no longer than `limit`.
pub(crate) async fn call<T>(
    limit: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, CallError> {
    match tokio::time::timeout(limit, request).await {
        Ok(reply) => Ok(reply?),
        Err(_) => Err(CallError::Unanswered(format!("no reply within {limit:.1?}"))),
    }
}

impl From<kube::Error> for CallError {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else {
            return Self::Unanswered(error.to_string());
        };
        match status.code {
            404 => Self::NotFound,
            409 => Self::Conflict,
            400 | 401 | 403 | 413 | 422 => Self::Refused(status),
            429 | 500 if is_from_disruption_budget(&status) => Self::Refused(status),
            429 if is_from_webhook(&status) => Self::Refused(status),
            429 => {
                let seconds = status.details.map_or(0, |details| details.retry_after_seconds);
                Self::Throttled { retry_after: Duration::from_secs(seconds.into()) }
            }
            _ => Self::Unanswered(status.message),
        }
    }
}

/// Whether an eviction was refused for the sake of a PodDisruptionBudget.
pub(crate) fn is_from_disruption_budget(status: &Status) -> bool {
    match &status.details {
        Some(details) => {
            details.causes.iter().any(|cause| cause.reason == "DisruptionBudget")
                || (details.group == "policy" && details.kind == "poddisruptionbudget")
        }
        // For a pod with two budgets, the API server gives only words.
        None => status.code == 500 && status.message.contains("more than one PodDisruptionBudget"),
    }
}

/// A webhook chooses its own code, and the API server marks its denial only by these words.
fn is_from_webhook(status: &Status) -> bool {
    status.message.starts_with("admission webhook ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_no_for_one_object_is_not_taken_for_a_busy_server() {
        let failure = |message: &str| {
            let status = Status { code: 429, message: message.into(), ..Status::default() };
            CallError::from(kube::Error::Api(status.boxed()))
        };
        let denial =
            "admission webhook \"example.com\" denied the request: see its disruption budget";
        assert!(
            matches!(failure(denial), CallError::Refused(status) if !is_from_disruption_budget(&status))
        );
        let busy = failure("Too many requests, please try again later.");
        assert!(matches!(busy, CallError::Throttled { .. }));
    }
}
