//! A [`Cluster`] against fake ResourceManagers that replay real answers.

mod failover;
mod fake_rm;
mod proxy;

use std::{sync::Arc, time::Duration};

use axum::http::HeaderValue;
use fake_rm::{FakeRm, recorded, reply};

use super::{limits::Limits, *};

fn config(urls: &[&str]) -> Config {
    Config {
        resource_managers: urls.iter().map(|url| parse_endpoint(url).unwrap()).collect(),
        ..Config::default()
    }
}

fn open(config: Config) -> Arc<Cluster> {
    let limits = Limits {
        failover_wait: Duration::from_secs(2),
        fresh_for: Duration::ZERO,
        max_page_bytes: 8 << 20,
    };
    Cluster::with_limits(config, limits, Default::default()).unwrap()
}

fn cluster(urls: &[&str]) -> Arc<Cluster> {
    open(config(urls))
}

async fn lookup(cluster: &Arc<Cluster>) -> Result<Application, Error> {
    cluster.lookup(&FakeRm::id()).await
}

const VERSIONS: [(&str, &str); 4] = [
    ("2.2.0", "hadoop-2.2"),
    ("2.6.5", "hadoop-2.3"),
    ("2.10.2", "hadoop-2.8"),
    ("3.4.1", "hadoop-3"),
];

#[tokio::test]
async fn every_version_gives_one_answer_for_one_request() {
    for (version, adapter) in VERSIONS {
        let rm = FakeRm::start(version).await;
        let found = lookup(&cluster(&[&rm.url])).await.unwrap();
        assert_eq!(found.name.as_deref(), Some("wordcount"), "{version}");
        assert_eq!(found.queue.as_deref(), Some("default"));
        assert_eq!((found.phase, found.attempt), (Phase::Running, Some(1)));
        let master = found.master.unwrap();
        assert_eq!(master.host.as_deref(), Some("localhost"));
        assert!(master.tracking_url.unwrap().contains("/proxy/"));
        assert!(master.logs_url.unwrap().starts_with("http://"));
        let has_rpc = matches!(adapter, "hadoop-2.8" | "hadoop-3");
        assert_eq!(master.rpc_address.as_deref(), has_rpc.then_some("localhost:9100"));
        assert_eq!(found.source.version.as_deref(), Some(version));
        assert_eq!(found.source.adapter, adapter);
        assert_eq!(rm.seen("/apps/").len(), 1);
    }
}

#[tokio::test]
async fn accepted_is_pending_finished_is_not_success_and_unknown_is_not_found() {
    for (version, _) in VERSIONS {
        let rm = FakeRm::start(version).await;
        let cluster = cluster(&[&rm.url]);
        rm.set_app("accepted");
        let found = lookup(&cluster).await.unwrap();
        assert_eq!((&*found.state, found.phase), ("ACCEPTED", Phase::Pending));
        assert_eq!(found.master, None);

        rm.set_app("finished-failed");
        let found = lookup(&cluster).await.unwrap();
        assert_eq!((&*found.state, found.phase), ("FINISHED", Phase::Failed));
        assert_eq!(found.master.and_then(|master| master.rpc_address), None);

        let unknown = cluster.lookup(&"application_1_0002".parse().unwrap()).await;
        assert_eq!(unknown.unwrap_err().reason(), ErrorReason::NotFound);
    }
}

#[tokio::test]
async fn an_upgrade_in_place_shows_in_the_next_lookup() {
    let rm = FakeRm::start("2.6.5").await;
    let cluster = cluster(&[&rm.url]);
    assert_eq!(lookup(&cluster).await.unwrap().source.adapter, "hadoop-2.3");
    rm.upgrade("3.4.1");
    assert_eq!(lookup(&cluster).await.unwrap().source.adapter, "hadoop-3");
    lookup(&cluster).await.unwrap();
    assert_eq!(rm.seen("/info").len(), 2);
}

#[tokio::test]
async fn concurrent_lookups_share_one_request() {
    let rm = FakeRm::start("3.4.1").await;
    let cluster = cluster(&[&rm.url]);
    let answers = futures::future::join_all((0..200).map(|_| lookup(&cluster))).await;
    assert!(answers.iter().all(Result::is_ok));
    assert_eq!((rm.seen("/info").len(), rm.seen("/apps/").len()), (1, 1));
}

#[tokio::test]
async fn a_gateway_gets_its_prefix_and_the_password() {
    let knox = FakeRm::start("3.4.1").await;
    knox.instead(|request| {
        let known = request.header("authorization") == "Basic YWRhOnB3";
        (!known).then(|| reply(401, &[("www-authenticate", "Basic")], ""))
    });
    let with_password = |password: &str| Config {
        rest_prefix: Some("/v1/cluster/".to_owned()),
        credentials: Credentials::Basic {
            username: "ada".to_owned(),
            password: password.to_owned(),
        },
        ..config(&[&format!("{}/gateway/yarn/", knox.url)])
    };
    lookup(&open(with_password("pw"))).await.unwrap();
    assert_eq!(knox.seen("/apps/")[0].target, "/gateway/yarn/v1/cluster/apps/application_1_0001");

    let error = lookup(&open(with_password("hunter2"))).await.unwrap_err();
    assert_eq!(error.reason(), ErrorReason::AuthenticationRequired);
    assert!(!error.to_string().contains("hunter2"));
    assert_eq!(knox.seen("/info").len(), 2, "a wrong password is tried once");
}

#[tokio::test]
async fn a_401_is_authentication_required_wherever_it_comes() {
    for challenged in ["/info", "/apps/"] {
        let (standby, active) = (FakeRm::start("3.4.1").await, FakeRm::start("3.4.1").await);
        standby.set_standby(Some("standby"));
        active.instead(move |request| {
            (request.target.contains(challenged)).then(|| recorded("3.4.1", "challenge"))
        });
        let error = lookup(&cluster(&[&standby.url, &active.url])).await.unwrap_err();
        assert!(error.to_string().starts_with("authentication required"), "{error}");
    }
}

#[tokio::test]
async fn a_cookie_returns_only_to_the_endpoint_that_set_it() {
    let (first, second) = (FakeRm::start("3.4.1").await, FakeRm::start("3.4.1").await);
    for (rm, cookie) in [(&first, "hadoop.auth=first; Path=/"), (&second, "hadoop.auth=second")] {
        rm.set_cookie(HeaderValue::from_static(cookie));
    }
    let cluster = cluster(&[&first.url, &second.url]);
    for (standby, active) in [(&first, &second), (&second, &first), (&first, &second)] {
        standby.set_standby(Some("standby"));
        active.set_standby(None);
        assert_eq!(lookup(&cluster).await.unwrap().source.endpoint, active.url);
    }
    for (rm, own) in [(&first, "hadoop.auth=first"), (&second, "hadoop.auth=second")] {
        let seen = rm.seen("/");
        assert!(seen.iter().all(|request| ["", own].contains(&request.header("cookie"))));
        assert_eq!(rm.seen("/apps/").last().unwrap().header("cookie"), own);
    }
}

#[tokio::test]
async fn an_expired_session_is_dropped() {
    let rm = FakeRm::start("3.4.1").await;
    rm.set_cookie(HeaderValue::from_static("hadoop.auth=old"));
    rm.instead(|request| (!request.header("cookie").is_empty()).then(|| reply(401, &[], "")));
    let credentials = Credentials::UserName("a b".to_owned());
    lookup(&open(Config { credentials, ..config(&[&rm.url]) })).await.unwrap();
    assert!(rm.seen("/").iter().all(|request| request.target.ends_with("?user.name=a+b")));
}

#[tokio::test]
async fn what_is_not_an_answer_is_never_not_found() {
    let cases: [(u16, &str, &str); 3] = [
        (404, "<html>starting</html>", "HTTP 404"),
        (200, "<html>sign in</html>", "not JSON"),
        (200, "", "over 1 MiB"),
    ];
    let check = async |(status, body, cause): (u16, &'static str, &str)| {
        let rm = FakeRm::start("3.4.1").await;
        rm.instead(move |request| {
            let body = if body.is_empty() { " ".repeat(2 << 20) } else { body.to_owned() };
            request.target.contains("/apps/").then(|| reply(status, &[], body))
        });
        let error = lookup(&cluster(&[&rm.url])).await.unwrap_err();
        assert_eq!(error.reason(), ErrorReason::UpstreamError);
        assert!(error.to_string().contains(cause), "{error}");
    };
    futures::future::join_all(cases.map(check)).await;
}

#[tokio::test]
async fn a_standby_that_is_asked_alone_names_the_active_one() {
    for version in ["2.6.5", "3.4.1"] {
        let rm = FakeRm::start(version).await;
        rm.set_standby(Some("standby"));
        let error = lookup(&cluster(&[&rm.url])).await.unwrap_err().to_string();
        assert!(error.contains("standby; it says that http://"), "{error}");
    }
}

#[tokio::test]
async fn a_search_takes_a_list_in_any_shape_and_filters_it() {
    let app = |number, name| {
        format!(
            r#"{{"id":"application_1_{number}","name":"{name}","state":"RUNNING","progress":NaN}}"#
        )
    };
    let many =
        format!(r#"{{"app":[{},7,{},{}]}}"#, app(9999, "a&b"), app(10_000, "a&b"), app(1, "c"));
    for (list, expected) in [
        (many, &["application_1_10000", "application_1_9999"][..]),
        (format!(r#"{{"app":{}}}"#, app(1, "a&b")), &["application_1_1"]),
        ("null".into(), &[]),
        ("{}".into(), &[]),
    ] {
        let rm = FakeRm::start("2.2.0").await;
        rm.instead(move |it| {
            it.target
                .contains("name=a%26b")
                .then(|| reply(200, &[], format!(r#"{{"apps":{list}}}"#)))
        });
        let found =
            cluster(&[&rm.url]).search(&Search { name: Some("a&b".into()), tag: None }).await;
        assert_eq!(Vec::from_iter(found.unwrap().items.into_iter().map(|it| it.id)), expected);
    }
}
