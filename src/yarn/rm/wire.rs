//! The lenient decoder that all adapters share.
//!
//! Releases and vendors add, drop and retype fields. So every field is optional; `""`, `N/A` and
//! a value of the wrong type read as absent; and a number may be quoted.

use std::{borrow::Cow, str::FromStr, sync::LazyLock};

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

/// Long enough for any real name or URL, and short enough to fit in a status.
const MAX_TEXT: usize = 2048;

#[derive(Clone, Debug, thiserror::Error)]
pub(in crate::yarn) enum DecodeError {
    #[error("its answer is not JSON with {0:?}")]
    NoEnvelope(&'static str),
    #[error("its answer has no app.state")]
    NoState,
}

#[derive(Debug, Default)]
pub(super) struct Info {
    /// When this ResourceManager started or took over.
    pub started: Option<i64>,
    pub ha_state: Option<String>,
    pub version: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct App {
    pub id: Option<String>,
    pub name: Option<String>,
    pub user: Option<String>,
    pub queue: Option<String>,
    pub state: String,
    pub final_status: Option<String>,
    pub application_type: Option<String>,
    pub tags: Vec<String>,
    pub diagnostics: Option<String>,
    pub progress: Option<f64>,
    /// 0 for a caller who may not view it.
    pub submitted_millis: Option<i64>,
    pub finished_millis: Option<i64>,
    /// The answering ResourceManager's [`Info::started`].
    pub cluster_started: Option<i64>,
    pub tracking_url: Option<String>,
    /// The web address of the master's NodeManager.
    pub node_http_address: Option<String>,
    pub node_id: Option<String>,
    pub rpc_address: Option<String>,
    pub logs_url: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct Attempt {
    pub number: Option<u32>,
    pub node_id: Option<String>,
    pub logs_link: Option<String>,
}

pub(super) fn info(body: &[u8]) -> Result<Info, DecodeError> {
    let info = envelope(body, "clusterInfo")?;
    Ok(Info {
        started: number(&info["id"]),
        ha_state: text(&info["haState"]),
        version: text(&info["resourceManagerVersion"]).or_else(|| text(&info["hadoopVersion"])),
    })
}

pub(super) fn app(body: &[u8]) -> Result<App, DecodeError> {
    one_app(&envelope(body, "app")?)
}

/// Those that are `wanted`. They are decoded one by one, as a list may hold thousands.
pub(super) fn apps(body: &[u8], wanted: impl Fn(&App) -> bool) -> Result<Vec<App>, DecodeError> {
    #[derive(Deserialize)]
    struct Answer<'a> {
        #[serde(borrow)]
        apps: &'a RawValue,
    }
    #[derive(Deserialize)]
    struct List<'a> {
        #[serde(borrow)]
        app: &'a RawValue,
    }
    let body = without_non_finite(body);
    let body = String::from_utf8_lossy(&body);
    let answer: Answer =
        serde_json::from_str(&body).map_err(|_| DecodeError::NoEnvelope("apps"))?;
    // None is `null` or `{}`, and one may not be in a list.
    let Ok(List { app }) = serde_json::from_str(answer.apps.get()) else { return Ok(Vec::new()) };
    let items: Vec<&RawValue> = serde_json::from_str(app.get()).unwrap_or_else(|_| vec![app]);
    let decode = |item: &RawValue| one_app(&serde_json::from_str(item.get()).ok()?).ok();
    Ok(items.into_iter().filter_map(decode).filter(wanted).collect())
}

fn one_app(app: &Value) -> Result<App, DecodeError> {
    let tags = text(&app["applicationTags"]).unwrap_or_default();
    Ok(App {
        application_type: text(&app["applicationType"]),
        tags: tags.split(',').filter(|tag| !tag.is_empty()).map(str::to_owned).collect(),
        diagnostics: app["diagnostics"].as_str().filter(|it| !it.is_empty()).map(both_ends),
        progress: number(&app["progress"]).filter(|percent: &f64| percent.is_finite()),
        submitted_millis: number(&app["startedTime"]),
        id: text(&app["id"]),
        name: text(&app["name"]),
        user: text(&app["user"]),
        queue: text(&app["queue"]),
        state: text(&app["state"]).ok_or(DecodeError::NoState)?,
        final_status: text(&app["finalStatus"]),
        finished_millis: number(&app["finishedTime"]).filter(|millis| *millis > 0),
        cluster_started: number(&app["clusterId"]),
        tracking_url: address(&app["trackingUrl"]),
        node_http_address: address(&app["amHostHttpAddress"]),
        node_id: address(&app["masterNodeId"]),
        rpc_address: address(&app["amRPCAddress"]),
        logs_url: address(&app["amContainerLogs"]),
    })
}

pub(super) fn latest_attempt(body: &[u8]) -> Option<Attempt> {
    let attempts = envelope(body, "appAttempts").ok()?;
    let attempts = match &attempts["appAttempt"] {
        Value::Array(many) => many.as_slice(),
        one @ Value::Object(_) => std::slice::from_ref(one),
        _ => &[],
    };
    attempts
        .iter()
        .map(|attempt| Attempt {
            number: number(&attempt["id"]),
            node_id: address(&attempt["nodeId"]).or_else(|| address(&attempt["nodeHttpAddress"])),
            logs_link: address(&attempt["logsLink"]),
        })
        .max_by_key(|attempt| attempt.number)
}

/// The message of Hadoop's JSON error, if that is what `body` is.
pub(super) fn remote_exception(body: &[u8]) -> Option<String> {
    let exception = envelope(body, "RemoteException").ok()?;
    Some(text(&exception["message"]).or_else(|| text(&exception["exception"])).unwrap_or_default())
}

fn envelope(body: &[u8], name: &'static str) -> Result<Value, DecodeError> {
    // An application's name is whatever bytes its owner chose.
    let parse = |body: &[u8]| serde_json::from_str::<Value>(&String::from_utf8_lossy(body)).ok();
    parse(body)
        .or_else(|| parse(&without_non_finite(body)))
        .and_then(|mut answer| answer.get_mut(name).map(Value::take))
        .filter(Value::is_object)
        .ok_or(DecodeError::NoEnvelope(name))
}

/// Before 2.5, Hadoop writes `NaN` and `INF` bare, which is not JSON. Strings are matched too, so
/// that their insides are skipped.
fn without_non_finite(body: &[u8]) -> Cow<'_, [u8]> {
    #[expect(clippy::expect_used, reason = "the pattern is fixed")]
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)"(?:[^"\\]|\\.)*"|NaN|-?(?:INF|Infinity)"#).expect("a valid pattern")
    });
    TOKEN.replace_all(body, |found: &regex::bytes::Captures| match &found[0] {
        string @ [b'"', ..] => string.to_vec(),
        _ => b"null".to_vec(),
    })
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => {
            Some(text[..text.floor_char_boundary(MAX_TEXT)].to_owned())
        }
        // Jersey drops the quotes from a name that looks like a number or a boolean.
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The exit code comes first, and the end of the master's log last.
fn both_ends(text: &str) -> String {
    const EACH: usize = 4096;
    if text.len() <= 2 * EACH {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(EACH), text.floor_char_boundary(text.len() - EACH));
    format!("{}\n…\n{}", &text[..head], &text[tail..])
}

fn number<T: FromStr>(value: &Value) -> Option<T> {
    text(value)?.parse().ok()
}

/// Hadoop fills the host of an unknown address with `N/A`, `null` or nothing.
fn address(value: &Value) -> Option<String> {
    text(value).filter(|address| {
        let rest = address.split_once("//").map_or(&**address, |(_, rest)| rest);
        let host = rest.split([':', '/']).next();
        address.len() < MAX_TEXT && !rest.starts_with("N/A") && !matches!(host, Some("" | "null"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_values_do_not_spoil_the_rest() {
        let app = app(br#"{"app":{"name":"a \" NaN","user":7,"queue":"","state":"RUNNING",
            "progress":NaN,"share":-INF,"finishedTime":"12","trackingUrl":"http://N/A",
            "amRPCAddress":":0","amHostHttpAddress":{"a":1},
            "resourceSecondsMap":{"entry":{"key":"a"},"entry":{"key":"b"}}}}"#)
        .unwrap();
        assert_eq!(app.name.as_deref(), Some("a \" NaN"));
        assert_eq!(app.user.as_deref(), Some("7"));
        assert_eq!(app.finished_millis, Some(12));
        let absent = [app.queue, app.tracking_url, app.rpc_address, app.node_http_address];
        assert_eq!(absent, [None, None, None, None]);
    }

    #[test]
    fn attempts_may_be_many_one_or_none() {
        let latest = |list: &str| {
            latest_attempt(format!(r#"{{"appAttempts":{list}}}"#).as_bytes())
                .and_then(|attempt| attempt.number)
        };
        assert_eq!(latest(r#"{"appAttempt":[{"id":10},{"id":9}]}"#), Some(10));
        assert_eq!(latest(r#"{"appAttempt":{"id":"3"}}"#), Some(3));
        assert_eq!(latest("{}"), None);
        assert_eq!(latest("null"), None);
    }

    #[test]
    fn other_documents_are_refused() {
        for body in ["", "<html>", "[]", r#"{"app":null}"#, r#"{"app":{}}"#] {
            assert!(app(body.as_bytes()).is_err(), "{body}");
        }
    }
}
