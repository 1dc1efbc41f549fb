//! Which requests may go to an application's master.
//!
//! They are sent with laycan's identity, and some masters kill jobs on a GET. So a path must be
//! one that no server on the way could read differently, and it must be on the cluster's list.

use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::yarn::{Error, text::excerpt};

/// REEF's driver lookup, Spark's monitoring API and the MapReduce master's, none of which changes
/// anything on a GET.
const DEFAULT_PATHS: [&str; 3] = ["/Reef/v1/Driver", "/api/v1/**", "/ws/v1/mapreduce/**"];

/// Parameters with which Hadoop lets a caller be somebody else, in lower case.
const IDENTITY_PARAMETERS: [&str; 4] = ["user.name", "doas", "delegation", "proxyapproved"];

const MAX_LENGTH: usize = 4096;

/// A checked path and query, still encoded as the caller sent them.
#[derive(Clone, Debug)]
pub(crate) struct ProxyPath {
    path: String,
    segments: Vec<String>,
    query: String,
}

impl ProxyPath {
    /// `path` is what follows `/proxy/{appId}/`.
    pub fn parse(path: &str, query: &str) -> Result<Self, Error> {
        if path.len() + query.len() > MAX_LENGTH {
            return Err(Error::PathTooLong { limit: MAX_LENGTH });
        }
        let segments = split(path).map(decode_segment).collect::<Option<_>>();
        let segments = segments.ok_or_else(|| Error::AmbiguousPath(excerpt(path)))?;
        let kept = query.split('&').filter(|pair| is_harmless(pair));
        Ok(Self { path: path.to_owned(), segments, query: kept.collect::<Vec<_>>().join("&") })
    }

    /// Knox learns where to send a request from the parameter `_`, which it adds to the tracking URL.
    pub(super) fn with_route_of(&self, tracking_url: Option<&Url>) -> Self {
        let is_route = |pair: &&str| pair.starts_with("_=");
        let query = tracking_url.and_then(Url::query).unwrap_or_default();
        let Some(route) = query.split('&').filter(is_route).find(|pair| is_harmless(pair)) else {
            return self.clone();
        };
        let own = self.query.split_terminator('&').filter(|pair| !is_route(pair));
        Self { query: own.chain([route]).collect::<Vec<_>>().join("&"), ..self.clone() }
    }

    pub(super) fn path_and_query(&self) -> String {
        match self.query.as_str() {
            "" => self.path.clone(),
            query => format!("{}?{query}", self.path),
        }
    }
}

/// A trailing slash makes no segment.
fn split(path: &str) -> impl Iterator<Item = &str> {
    path.split_terminator('/')
}

/// `%` is refused once decoded because the web proxy may decode the path a second time.
fn decode_segment(segment: &str) -> Option<String> {
    let decoded = percent_decode_str(segment).decode_utf8().ok()?;
    let ambiguous = matches!(decoded.trim(), "" | "." | "..")
        || decoded.contains(|c: char| c.is_control() || "/\\;%?#".contains(c));
    (!ambiguous).then(|| decoded.into_owned())
}

/// Some of Hadoop's parsers also split on `;`.
fn is_harmless(pair: &str) -> bool {
    let names_an_identity = |part: &str| {
        let name = part.split('=').next().unwrap_or_default().replace('+', " ");
        let name = percent_decode_str(&name).decode_utf8_lossy().to_lowercase();
        // Java compares without case by way of upper case, where ſ is S and ı is I.
        !name.is_ascii() || IDENTITY_PARAMETERS.contains(&name.trim())
    };
    !pair.is_empty() && !pair.split(';').any(names_an_identity)
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} must start with /, and may use * only as a whole segment and ** only as the last")]
pub(crate) struct PatternError(String);

/// Patterns of whole segments: `*` is any one, and a final `**` is any number.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AllowedPaths(Vec<String>);

impl Default for AllowedPaths {
    fn default() -> Self {
        Self(DEFAULT_PATHS.map(str::to_owned).into())
    }
}

impl AllowedPaths {
    pub fn new(patterns: Vec<String>) -> Result<Self, PatternError> {
        for pattern in &patterns {
            let fixed = pattern.strip_suffix("**").filter(|fixed| fixed.ends_with('/'));
            let plain = |segment: &str| segment == "*" || !segment.contains('*');
            let path = fixed.unwrap_or(pattern).strip_prefix('/');
            if !path.is_some_and(|path| split(path).all(plain)) {
                return Err(PatternError(excerpt(pattern)));
            }
        }
        Ok(Self(patterns))
    }

    pub fn check(&self, path: &ProxyPath) -> Result<(), Error> {
        if self.0.iter().any(|pattern| matches(pattern, &path.segments)) {
            return Ok(());
        }
        Err(Error::PathNotAllowed(excerpt(&path.path)))
    }
}

fn matches(pattern: &str, segments: &[String]) -> bool {
    let mut segments = segments.iter();
    for wanted in split(pattern).skip(1) {
        match (wanted, segments.next()) {
            ("**", _) => return true,
            ("*", Some(_)) => {}
            (_, Some(segment)) if segment == wanted => {}
            _ => return false,
        }
    }
    segments.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(list: &AllowedPaths, path: &str) -> bool {
        list.check(&ProxyPath::parse(path, "").unwrap()).is_ok()
    }

    #[test]
    fn the_default_list_only_reads() {
        let list = AllowedPaths::default();
        for path in [
            "Reef/v1/Driver/",
            "Reef/v1/Driver",
            "api/v1/applications/a%20b/jobs",
            "ws/v1/mapreduce",
            "ws/v1/mapreduce/jobs/",
        ] {
            assert!(allows(&list, path), "{path}");
        }
        for path in [
            "",
            "Reef/v1/kill",
            "Reef/v1/Driver/kill",
            "stages/stage/kill/",
            "jobs/7/yarn-cancel",
            "api/v10",
        ] {
            assert!(!allows(&list, path), "{path}");
        }
    }

    #[test]
    fn patterns_match_whole_segments() {
        let list = |pattern: &str| AllowedPaths::new(vec![pattern.to_owned()]);
        let jobs = list("/jobs/*/config").unwrap();
        assert!(allows(&jobs, "jobs/7/config"));
        assert!(!allows(&jobs, "jobs/7/8/config") && !allows(&jobs, "jobs/7"));
        assert!(allows(&list("/").unwrap(), "") && !allows(&list("/").unwrap(), "a"));
        assert!(allows(&list("/**").unwrap(), "") && allows(&list("/**").unwrap(), "a/b"));
        for bad in ["jobs", "/jobs*", "/**/config", "/jobs**"] {
            assert!(list(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn ambiguous_paths_are_refused() {
        for tail in [
            "..", "%2e%2E/x", ".", "/x", "a%2Fb", "a\\b", "a%5cb", "..;/x", "%252e", "a%0d%0a",
            "a%00", "a%3Fb", "a%23", "%ff", "..%20",
        ] {
            assert!(ProxyPath::parse(&format!("api/v1/{tail}"), "").is_err(), "{tail}");
        }
    }

    #[test]
    fn the_caller_cannot_choose_an_identity() {
        let query =
            "a=1&user.name=x&DOAS=x&user%2Ename=x&delegation=t&b=2;doAs=x&doA%C5%BF=x&c=%20";
        let path = ProxyPath::parse("api/v1/", query).unwrap();
        assert_eq!(path.path_and_query(), "api/v1/?a=1&c=%20");
    }
}
