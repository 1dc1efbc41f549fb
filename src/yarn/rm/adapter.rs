//! One adapter for each family of Hadoop versions.
//!
//! Vendors backport, so a field is used whenever an answer contains it, whatever the version
//! says. An adapter handles only what its family says differently.

use jiff::Timestamp;

use super::wire::{App, Attempt};
use crate::{
    api::ApplicationMaster,
    yarn::{
        AppId,
        application::{Application, Phase, Source, master_during},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Adapter {
    /// Up to 2.2, which shows the ResourceManager's internal states.
    Hadoop22,
    /// 2.3 to 2.7, most of which leave the scheme off an attempt's link.
    Hadoop23,
    /// 2.8 to 2.10, which add the master's RPC address.
    Hadoop28,
    /// 3 and later, which add the master's node.
    Hadoop3,
}

impl Adapter {
    /// A version that cannot be read gets the newest adapter.
    pub fn for_version(version: Option<&str>) -> Self {
        match version.and_then(major_minor) {
            Some((0, _) | (2, 0..=2)) => Self::Hadoop22,
            Some((2, 3..=7)) => Self::Hadoop23,
            Some((2, 8..=10)) => Self::Hadoop28,
            _ => Self::Hadoop3,
        }
    }

    /// As it stands in a YarnCluster's status and in every answer.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Hadoop22 => "hadoop-2.2",
            Self::Hadoop23 => "hadoop-2.3",
            Self::Hadoop28 => "hadoop-2.8",
            Self::Hadoop3 => "hadoop-3",
        }
    }

    /// The state in YARN's public vocabulary.
    fn state(self, app: &App) -> &str {
        match (self, app.state.as_str(), app.final_status.as_deref()) {
            (Self::Hadoop22, "REMOVING", Some("KILLED")) => "KILLED",
            (Self::Hadoop22, "FINISHING" | "REMOVING", _) => "FINISHED",
            (_, state, _) => state,
        }
    }

    /// An attempt's link to its logs, as a full URL.
    fn logs_url(self, link: String, scheme: &str) -> String {
        if self == Self::Hadoop23 && link.starts_with("//") {
            format!("{scheme}:{link}")
        } else {
            link
        }
    }
}

/// Vendors append to Apache's version in ways that are not semver, as in `2.7.3.2.6.1.0-129`.
fn major_minor(version: &str) -> Option<(u32, u32)> {
    let (major, rest) = version.trim().split_once('.')?;
    let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// The attempt's number from its container's name, `container_[eNN_]CLUSTER_APP_ATTEMPT_N`. It
/// saves most lookups a second request.
pub(super) fn attempt_number(app: &App) -> Option<u32> {
    let mut segments = app.logs_url.as_deref()?.split('/');
    let container = segments.find(|segment| segment.starts_with("container_"))?;
    container.rsplit('_').nth(1)?.parse().ok()
}

pub(super) fn application(
    adapter: Adapter,
    id: &AppId,
    app: App,
    attempt: Attempt,
    source: Source,
) -> Application {
    let state = adapter.state(&app).to_owned();
    let phase = Phase::of(&state, app.final_status.as_deref());
    let scheme = source.endpoint.split(':').next().unwrap_or("http");
    let number = attempt_number(&app).or(attempt.number);
    let located_by = [&app.node_http_address, &app.node_id, &attempt.node_id, &app.rpc_address];
    let host = located_by.into_iter().flatten().find_map(|at| host(at));
    let master = ApplicationMaster {
        host,
        rpc_address: app.rpc_address,
        tracking_url: app.tracking_url,
        logs_url: app.logs_url.or_else(|| Some(adapter.logs_url(attempt.logs_link?, scheme))),
    };
    let time =
        |millis: Option<i64>| Timestamp::from_second(millis.filter(|it| *it > 0)? / 1000).ok();
    let finished_at = time(app.finished_millis);
    Application {
        id: app.id.unwrap_or_else(|| id.to_string()),
        name: app.name,
        user: app.user,
        queue: app.queue.map(below_root),
        phase,
        state,
        final_status: app.final_status,
        application_type: app.application_type,
        tags: app.tags,
        diagnostics: app.diagnostics,
        progress: app.progress,
        submitted_at: time(app.submitted_millis),
        hidden_by_acl: app.submitted_millis == Some(0),
        finished_at: if phase.has_ended() { finished_at } else { None },
        attempt: number,
        master: master_during(phase, master),
        source,
    }
}

/// One queue is `default` or `root.default`, depending on the scheduler and its release.
fn below_root(queue: String) -> String {
    queue.strip_prefix("root.").map(str::to_owned).unwrap_or(queue)
}

/// Masters often register Java's `name/address` spelling of their host. What has no port is no
/// address, but Knox's ciphertext of one.
fn host(address: &str) -> Option<String> {
    let (host, _port) = address.rsplit_once(':')?;
    let name = host.split('/').next().unwrap_or(host);
    Some(name.trim_matches(['[', ']']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yarn::rm::wire;

    fn read(version: &str, app: &str, attempts: &str) -> Application {
        let source = Source { endpoint: "https://rm:8090".to_owned(), ..Source::default() };
        application(
            Adapter::for_version(Some(version)),
            &"application_1_0001".parse().unwrap(),
            wire::app(format!(r#"{{"app":{app}}}"#).as_bytes()).unwrap(),
            wire::latest_attempt(attempts.as_bytes()).unwrap_or_default(),
            source,
        )
    }

    #[test]
    fn versions_choose_their_family() {
        for (adapter, versions) in [
            ("hadoop-2.2", "0.23.1-SNAPSHOT 2.0.0-alpha 2.0.0-cdh4.7.1 2.2.0"),
            ("hadoop-2.3", "2.3.0-cdh5.1.0 2.7.3.2.6.1.0-129 2.7.0-mapr-1808"),
            ("hadoop-2.8", "2.8.0 2.9.2 2.10.2 2.10-custom"),
            ("hadoop-3", "3.0.0-cdh6.3.2 3.4.1-amzn-2 4.0 2.11.0 Unknown 2."),
        ] {
            for version in versions.split(' ') {
                assert_eq!(Adapter::for_version(Some(version)).name(), adapter, "{version}");
            }
        }
        assert_eq!(Adapter::for_version(None).name(), "hadoop-3");
    }

    #[test]
    fn internal_states_of_the_oldest_family_become_public_ones() {
        let finishing = r#"{"state":"FINISHING","finalStatus":"FAILED"}"#;
        let found = read("2.2.0", finishing, "");
        assert_eq!((&*found.state, found.phase), ("FINISHED", Phase::Failed));
        assert_eq!(read("9.9", finishing, "").phase, Phase::Unknown);
    }

    #[test]
    fn a_backported_field_is_used() {
        let app = r#"{"state":"RUNNING","amRPCAddress":"worker/10.0.0.7:9100"}"#;
        let master = read("2.6.0-cdh5.11.1", app, "").master.unwrap();
        assert_eq!(master.rpc_address.as_deref(), Some("worker/10.0.0.7:9100"));
        assert_eq!(master.host.as_deref(), Some("worker"));
    }

    #[test]
    fn the_attempt_fills_in_what_a_gateway_blanks() {
        let app = r#"{"state":"RUNNING","amHostHttpAddress":"","amContainerLogs":""}"#;
        let attempts = r#"{"appAttempts":{"appAttempt":[
            {"id":2,"nodeId":"worker:45454","logsLink":"//worker:8044/logs"}]}}"#;
        let found = read("2.6.5", app, attempts);
        assert_eq!(found.attempt, Some(2));
        let master = found.master.unwrap();
        assert_eq!(master.host.as_deref(), Some("worker"));
        assert_eq!(master.logs_url.unwrap(), "https://worker:8044/logs");
    }

    #[test]
    fn an_application_between_attempts_has_no_address() {
        let app = r#"{"state":"ACCEPTED","amHostHttpAddress":"old:8042","amRPCAddress":"old:1",
            "amContainerLogs":"http://old/container_e17_1_0001_03_000001/ada"}"#;
        let found = read("3.4.1", app, "");
        assert_eq!((found.phase, found.attempt), (Phase::Pending, Some(3)));
        assert_eq!(found.master, None);
    }

    #[test]
    fn a_node_that_knox_has_encrypted_is_no_host() {
        let app = r#"{"state":"RUNNING","amHostHttpAddress":"","amRPCAddress":"worker:9100"}"#;
        let attempts =
            r#"{"appAttempts":{"appAttempt":[{"id":1,"nodeId":"AAAACAAAABAAAAAg_x-Y"}]}}"#;
        assert_eq!(read("2.10.2", app, attempts).master.unwrap().host.unwrap(), "worker");
    }
}
