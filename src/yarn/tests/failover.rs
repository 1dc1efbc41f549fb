use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::*;

#[tokio::test]
async fn both_kinds_of_standby_are_left_and_the_active_is_remembered() {
    for (version, standby) in [("2.6.5", "standby"), ("3.4.1", "standby"), ("3.4.1", "alone")] {
        let (first, second) = (FakeRm::start(version).await, FakeRm::start(version).await);
        second.set_standby(Some("standby"));
        let cluster = cluster(&[&first.url, &second.url]);
        assert_eq!(lookup(&cluster).await.unwrap().source.endpoint, first.url);

        first.set_standby(Some(standby));
        second.set_standby(None);
        for _ in 0..3 {
            assert_eq!(lookup(&cluster).await.unwrap().source.endpoint, second.url);
        }
        assert_eq!(first.seen("/apps/").len(), 2, "{version} {standby}");
    }
}

#[tokio::test]
async fn dead_and_silent_endpoints_do_not_hide_the_active() {
    let (silent, active) = (FakeRm::start("3.4.1").await, FakeRm::start("3.4.1").await);
    silent.freeze(true);
    // Bound but not listening, so it refuses connections and the port stays ours.
    let dead = tokio::net::TcpSocket::new_v4().unwrap();
    dead.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let dead_url = format!("http://{}", dead.local_addr().unwrap());
    let found = lookup(&cluster(&[&dead_url, &silent.url, &active.url])).await;
    assert_eq!(found.unwrap().source.endpoint, active.url);
}

#[tokio::test]
async fn an_active_that_falls_silent_is_left_for_its_successor() {
    let (first, second) = (FakeRm::start("3.4.1").await, FakeRm::start("3.4.1").await);
    second.set_standby(Some("standby"));
    let cluster = cluster(&[&first.url, &second.url]);
    lookup(&cluster).await.unwrap();
    first.freeze(true);
    second.set_standby(None);
    assert_eq!(lookup(&cluster).await.unwrap().source.endpoint, second.url);
}

#[tokio::test]
async fn a_slow_active_is_waited_for() {
    let rm = FakeRm::start("3.4.1").await;
    let cluster = cluster(&[&rm.url]);
    lookup(&cluster).await.unwrap();
    rm.freeze(true);
    let thaw_once_suspected = async {
        while rm.seen("/info").len() < 2 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        rm.freeze(false);
    };
    let (found, ()) = tokio::join!(lookup(&cluster), thaw_once_suspected);
    assert!(found.is_ok());
    assert_eq!(rm.seen("/apps/").len(), 2);
}

#[tokio::test]
async fn with_no_active_every_endpoint_is_listed() {
    let (old, new) = (FakeRm::start("2.6.5").await, FakeRm::start("3.4.1").await);
    let silent = FakeRm::start("3.4.1").await;
    old.set_standby(Some("alone"));
    new.set_standby(Some("alone"));
    silent.freeze(true);
    let cluster = cluster(&[&old.url, &new.url, &silent.url]);
    let error = lookup(&cluster).await.unwrap_err();
    assert_eq!(error.reason(), ErrorReason::NoActiveResourceManager);
    let listed: Vec<_> = error.failures().iter().map(|f| (&f.endpoint, &*f.error)).collect();
    assert_eq!(
        listed,
        [(&old.url, "standby"), (&new.url, "standby"), (&silent.url, "no answer in time")]
    );
    new.set_standby(None);
    assert!(lookup(&cluster).await.is_ok());
}

#[tokio::test]
async fn a_404_from_one_that_is_stepping_down_is_not_believed() {
    let (first, second) = (FakeRm::start("2.6.5").await, FakeRm::start("2.6.5").await);
    second.set_standby(Some("standby"));
    let cluster = cluster(&[&first.url, &second.url]);
    lookup(&cluster).await.unwrap();
    first.set_standby(Some("standby"));
    first
        .instead(|request| request.target.contains("/apps/").then(|| recorded("2.6.5", "unknown")));
    second.set_standby(None);
    assert_eq!(lookup(&cluster).await.unwrap().source.endpoint, second.url);
}

#[tokio::test]
async fn a_redirect_is_reported_and_not_followed() {
    let (rm, elsewhere) = (FakeRm::start("3.4.1").await, FakeRm::start("3.4.1").await);
    let target = format!("{}/sign-in", elsewhere.url);
    rm.instead(move |_| Some(reply(302, &[("location", &target)], "")));
    let error = lookup(&cluster(&[&rm.url])).await.unwrap_err();
    assert!(error.to_string().contains("/sign-in, which is not followed"), "{error}");
    assert!(elsewhere.seen("/").is_empty());
}

#[tokio::test]
async fn a_search_says_not_found_only_if_every_cluster_does() {
    let rm = FakeRm::start("3.4.1").await;
    let clusters = || [Err(Error::ClusterBeingRead), Ok(cluster(&[&rm.url]))];
    assert!(first_found(clusters(), &FakeRm::id()).await.is_ok());
    let unknown = "application_1_0002".parse().unwrap();
    let error = first_found(clusters(), &unknown).await.err().unwrap();
    assert_eq!(error.reason(), ErrorReason::ClusterNotReady);
}

#[tokio::test]
async fn an_application_that_vanishes_is_asked_for_again_before_it_is_given_up() {
    let rm = FakeRm::start("2.6.5").await;
    let cluster = cluster(&[&rm.url]);
    lookup(&cluster).await.unwrap();
    let denials = AtomicU32::new(0);
    rm.instead(move |request| {
        let denied = request.target.contains("/apps/") && denials.fetch_add(1, Relaxed) < 2;
        denied.then(|| recorded("2.6.5", "unknown"))
    });
    assert!(lookup(&cluster).await.is_ok());
    rm.set_app("unknown");
    assert_eq!(lookup(&cluster).await.unwrap_err().reason(), ErrorReason::NotFound);
}
