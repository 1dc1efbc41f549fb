use std::{
    io,
    sync::atomic::{AtomicBool, Ordering},
};

use axum::{
    body::Body,
    http::{HeaderMap, Response},
};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use super::*;
use crate::yarn::proxy::{ProxyPath, fetch};

async fn get(
    cluster: &Arc<Cluster>,
    path: &str,
    headers: HeaderMap,
) -> Result<Response<Body>, Error> {
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let path = ProxyPath::parse(path, query)?;
    Ok(fetch(cluster, &FakeRm::id(), &path, &headers).await?.map(Body::from_stream))
}

async fn driver(cluster: &Arc<Cluster>) -> Result<Response<Body>, Error> {
    get(cluster, "Reef/v1/Driver/", HeaderMap::new()).await
}

async fn text(page: Response<Body>) -> Bytes {
    axum::body::to_bytes(page.into_body(), usize::MAX).await.unwrap()
}

fn on_proxy(rm: &FakeRm, answer: impl Fn() -> Response<Body> + Send + 'static) {
    rm.instead(move |request| request.target.starts_with("/proxy/").then(&answer));
}

#[tokio::test]
async fn only_listed_headers_pass_either_way() {
    let rm = FakeRm::start("3.4.1").await;
    let from_master = [
        ("content-type", "text/html"),
        ("set-cookie", "hadoop.auth=planted"),
        ("refresh", "5"),
        ("www-authenticate", "Basic"),
        ("location", "http://elsewhere.invalid/"),
    ];
    on_proxy(&rm, move || reply(418, &from_master, "tea"));
    let from_caller =
        ["accept", "authorization", "cookie", "x-forwarded-for", "x-hadoop-delegation-token"];
    let headers = from_caller.map(|name| (name.parse().unwrap(), HeaderValue::from_static("mine")));
    let cluster = cluster(&[&rm.url]);
    let page = get(&cluster, "api/v1/a%20b/?x=1&doAs=yarn", headers.into_iter().collect());
    let page = page.await.unwrap();

    let sent = &rm.seen("/proxy/")[0];
    assert_eq!(sent.target, "/proxy/application_1_0001/api/v1/a%20b/?x=1");
    let arrived = from_caller.map(|name| sent.header(name));
    assert_eq!(arrived, ["mine", "", "checked_application_1_0001=true", "", ""]);

    let mut names: Vec<_> = page.headers().keys().map(|name| name.as_str()).collect();
    names.sort();
    assert_eq!(
        names.join(" "),
        "cache-control content-length content-security-policy content-type x-content-type-options"
    );
    assert_eq!(page.status(), 418);
    assert_eq!(text(page).await, "tea");
    lookup(&cluster).await.unwrap();
    assert_eq!(rm.seen("/apps/").last().unwrap().header("cookie"), "");
}

#[tokio::test]
async fn a_standby_is_recognised_on_the_proxy_path() {
    for (version, standby) in [("2.6.5", "standby"), ("3.4.1", "standby"), ("3.4.1", "alone")] {
        let (first, second) = (FakeRm::start(version).await, FakeRm::start(version).await);
        second.set_standby(Some("standby"));
        let cluster = cluster(&[&first.url, &second.url]);
        lookup(&cluster).await.unwrap();
        // The first steps down between the lookup and the page.
        let stepped_down = AtomicBool::new(false);
        first.instead(move |request| {
            stepped_down.fetch_or(request.target.starts_with("/proxy/"), Ordering::Relaxed);
            let recording =
                if request.target.ends_with("/info") { "standby-info" } else { standby };
            stepped_down.load(Ordering::Relaxed).then(|| recorded(version, recording))
        });
        second.set_standby(None);
        assert_eq!(text(driver(&cluster).await.unwrap()).await, "the master's page");
        assert_eq!((first.seen("/proxy/").len(), second.seen("/proxy/").len()), (1, 1));
    }
}

#[tokio::test]
async fn nothing_is_fetched_for_an_unlisted_path_or_without_a_master() {
    let rm = FakeRm::start("3.4.1").await;
    let cluster = cluster(&[&rm.url]);
    let kill = get(&cluster, "Reef/v1/kill", HeaderMap::new()).await;
    assert_eq!(kill.unwrap_err().reason(), ErrorReason::PathNotAllowed);
    rm.set_app("accepted");
    assert_eq!(driver(&cluster).await.unwrap_err().reason(), ErrorReason::NoMaster);
    assert!(rm.seen("/proxy/").is_empty());
    rm.set_app("finished-failed");
    assert_eq!(driver(&cluster).await.unwrap_err().reason(), ErrorReason::NoMaster);
}

#[tokio::test]
async fn the_web_proxys_redirect_is_returned_as_data() {
    let (rm, history) = (FakeRm::start("3.4.1").await, FakeRm::start("3.4.1").await);
    let target = history.url.clone();
    on_proxy(&rm, move || reply(302, &[("location", &target)], ""));
    let error = driver(&cluster(&[&rm.url])).await.unwrap_err();
    assert!(error.to_string().ends_with(&history.url), "{error}");
    assert!(history.seen("/").is_empty());
}

#[tokio::test]
async fn the_start_of_a_body_arrives_before_its_end_exists() {
    let rm = FakeRm::start("3.4.1").await;
    on_proxy(&rm, || {
        let start = stream::iter([Ok::<_, io::Error>("start")]);
        reply(200, &[], Body::from_stream(start.chain(stream::pending())))
    });
    let cluster = cluster(&[&rm.url]);
    // More than may stream at once: each gives its place back when the caller leaves.
    for _ in 0..70 {
        let mut body = driver(&cluster).await.unwrap().into_body().into_data_stream();
        assert_eq!(body.next().await.unwrap().unwrap(), "start");
    }
}

#[tokio::test]
async fn an_endless_body_ends_in_an_error() {
    let rm = FakeRm::start("3.4.1").await;
    on_proxy(&rm, || {
        let chunks = stream::repeat_with(|| Ok::<_, io::Error>(vec![0; 1 << 16]));
        reply(200, &[], Body::from_stream(chunks))
    });
    let body = driver(&cluster(&[&rm.url])).await.unwrap().into_body();
    let drained = body.into_data_stream().try_for_each(async |_| Ok(())).await;
    assert!(drained.unwrap_err().to_string().contains("the page is over"));
}

#[tokio::test]
async fn knox_gets_back_the_route_that_it_put_into_the_tracking_url() {
    let knox = FakeRm::start("3.4.1").await;
    let app = r#"{"app":{"state":"RUNNING","trackingUrl":"https://knox/rm/proxy/application_1_0001/?_=AAx-Y&doAs=a"}}"#;
    knox.instead(move |it| {
        it.target.ends_with("/apps/application_1_0001").then(|| reply(200, &[], app))
    });
    get(&cluster(&[&knox.url]), "api/v1/jobs?_=123&a=b", HeaderMap::new()).await.unwrap();
    assert!(knox.seen("/proxy/")[0].target.ends_with("/api/v1/jobs?a=b&_=AAx-Y"));
}
