//! Everything needed to talk to one YARN cluster, wherever it was read from.

use std::time::Duration;

use reqwest::Url;

use super::{dial::may_dial, kerberos, limits::DEADLINE, proxy::AllowedPaths, text::excerpt};

/// More than any real cluster has, and few enough to probe at once.
const MAX_ENDPOINTS: usize = 16;

// No `Debug`: it holds credentials.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Config {
    pub resource_managers: Vec<Url>,
    /// A web proxy that runs apart from the ResourceManagers, which then serve no `/proxy/`.
    pub web_proxy: Option<Url>,
    /// In place of `/ws/v1/cluster`.
    pub rest_prefix: Option<String>,
    /// PEM certificates, trusted in place of the system's.
    pub ca_bundle: Option<Vec<u8>>,
    pub credentials: Credentials,
    pub allowed_paths: AllowedPaths,
    /// How long a page may take to begin, if not as long as a lookup.
    pub page_timeout: Option<Duration>,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) enum Credentials {
    #[default]
    None,
    /// Hadoop's "simple" mode, which believes the name.
    UserName(String),
    Basic {
        username: String,
        password: String,
    },
    Kerberos(kerberos::Identity),
}

/// Why a [`Config`] cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ConfigError {
    #[error("{0} ResourceManagers are listed; give 1 to {MAX_ENDPOINTS}")]
    EndpointCount(usize),
    #[error("the REST prefix {0:?} is not a path like /v1/cluster")]
    RestPrefix(String),
    #[error("the CA bundle holds no PEM certificate")]
    EmptyCaBundle,
    #[error("cannot set up TLS ({cause}); give a CA bundle")]
    Tls { cause: String },
}

/// Why a text is not an endpoint's URL.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum UrlError {
    /// The text is not quoted, as it may hold a password.
    #[error("a ResourceManager's URL may not hold credentials")]
    Credentials,
    #[error("{0:?} is not a URL like http://rm.example.com:8088")]
    NotHttp(String),
    #[error("{0:?} may not have a query or a fragment")]
    QueryOrFragment(String),
    #[error("{0:?} is a link-local or unspecified address")]
    NotDialable(String),
}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        let count = self.resource_managers.len();
        if !(1..=MAX_ENDPOINTS).contains(&count) {
            return Err(ConfigError::EndpointCount(count));
        }
        let plain = |c: char| c.is_ascii_alphanumeric() || "/_-".contains(c);
        match &self.rest_prefix {
            Some(prefix) if !prefix.starts_with('/') || !prefix.chars().all(plain) => {
                Err(ConfigError::RestPrefix(excerpt(prefix)))
            }
            _ => Ok(()),
        }
    }

    /// By how much a page may take longer to begin than a lookup to end.
    pub fn extra_time_for_pages(&self) -> Duration {
        self.page_timeout.unwrap_or_default().saturating_sub(DEADLINE)
    }

    /// With no trailing slash.
    pub(super) fn rest_prefix(&self) -> &str {
        let prefix = self.rest_prefix.as_deref().unwrap_or("/ws/v1/cluster");
        prefix.trim_end_matches('/')
    }
}

/// Reads a ResourceManager's base URL, which behind a gateway has a path.
pub(crate) fn parse_endpoint(text: &str) -> Result<Url, UrlError> {
    if text.contains('@') {
        return Err(UrlError::Credentials);
    }
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| UrlError::NotHttp(excerpt(text)))?;
    if url.query().is_some() || url.fragment().is_some() {
        return Err(UrlError::QueryOrFragment(excerpt(text)));
    }
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    match host.parse() {
        Ok(address) if !may_dial(address) => Err(UrlError::NotDialable(excerpt(text))),
        _ => Ok(url),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endpoints_are_plain_http_urls() {
        for good in ["http://rm:8088", "https://knox/gateway/yarn/", "http://[::1]:1"] {
            assert!(parse_endpoint(good).is_ok(), "{good}");
        }
        for bad in [
            "rm:8088",
            "file:///etc",
            "http://rm/?doAs=yarn",
            "http://0.0.0.0:8088",
            "http://169.254.7.7",
            "http://[fe80::7]",
            "http://[::ffff:169.254.7.7]",
        ] {
            assert!(parse_endpoint(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_password_in_a_url_is_refused_and_not_repeated() {
        let error = parse_endpoint("http://ada:hunter2@rm").unwrap_err().to_string();
        assert!(!error.contains("hunter2"), "{error}");
    }
}
