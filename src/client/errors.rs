//! The API server's errors, for people.

pub(crate) fn is_forbidden(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 403)
}

/// An error from the API server, as kubectl would word it.
pub(crate) fn explain_api_error(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) if status.code == 404 && status.details.is_none() => {
            anyhow::anyhow!("laycan is not installed in this cluster")
        }
        kube::Error::Api(status) => anyhow::anyhow!("{}", status.message),
        other => {
            let other = anyhow::Error::from(other);
            anyhow::anyhow!("no answer from the API server: {}", other.root_cause())
        }
    }
}
