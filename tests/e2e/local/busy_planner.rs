//! The operator in this process, so that the planner's thread can be held up through its clock.

use std::{
    sync::{Arc, RwLock},
    thread,
    time::Duration,
};

use jiff::Timestamp;
use kube::{Config, config::Kubeconfig};
use laycan::{
    controller::{Clock, Settings},
    operator::{self, Options},
};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::harness::*;

const LEASE_SECONDS: i64 = 5;

#[tokio::test]
#[expect(clippy::await_holding_lock, reason = "the lock is what holds up the planner's thread")]
async fn the_lease_is_kept_and_booked_pods_start_while_the_planner_is_stuck() {
    let cluster = Cluster::local().await;
    cluster.kubectl(&["create", "serviceaccount", "default"]).await;
    let pause = Arc::new(RwLock::new(()));
    let its_pause = pause.clone();
    let clock = Clock::new(move || {
        let _waited = (thread::current().name() == Some("admissions")).then(|| its_pause.read());
        Timestamp::now()
    });
    let kubeconfig = Kubeconfig::read_from(&cluster.kubeconfig).unwrap();
    let options = Options {
        kube: Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await.unwrap(),
        settings: Settings {
            identity: "in-process".into(),
            lease_namespace: cluster.namespace.clone(),
            lease_name: "laycan".into(),
            lease_duration: Duration::from_secs(LEASE_SECONDS.unsigned_abs()),
            hold: false,
            calendar_only: false,
            workload_kinds: Default::default(),
        },
        clock,
        listener: TcpListener::bind("127.0.0.1:0").await.unwrap(),
        tls: None,
        webhook_listener: None,
    };
    let shutdown = CancellationToken::new();
    let running = tokio::spawn(operator::run(options, shutdown.clone()));
    cluster.add_pool("pool", 1, json!({})).await;
    cluster.create(RESERVATION, gpu_reservation("train", "pool", 8, in_seconds(0), "1h")).await;
    cluster.create(POD, gated_pod("first", ("reservation", "train"), 4)).await;
    cluster.wait_for(POD, "first", "released", |pod| !is_gated(pod)).await;
    let before = cluster.get(LEASE, "laycan").await;

    let stuck = pause.write().unwrap();
    let until = Timestamp::now().as_second() + 2 * LEASE_SECONDS;
    cluster.create(RESERVATION, gpu_reservation("next", "pool", 8, tomorrow(), "1h")).await;
    let is_late = |lease: &Value| time(&lease["spec"]["renewTime"]).as_second() > until;
    let after = cluster.wait_for(LEASE, "laycan", "renewed", is_late).await;
    assert_eq!(after["spec"]["acquireTime"], before["spec"]["acquireTime"]);
    cluster.create(POD, gated_pod("second", ("reservation", "train"), 4)).await;
    cluster.wait_for(POD, "second", "released", |pod| !is_gated(pod)).await;
    assert!(cluster.get(RESERVATION, "next").await["status"]["phase"].is_null());

    drop(stuck);
    cluster.wait_for_phase("next", "Admitted").await;
    shutdown.cancel();
    running.await.unwrap().unwrap();
}
