//! One replica decides, another takes over, and neither gives up on an API server.

use std::time::Instant;

use jiff::Timestamp;
use serde_json::Value;

use crate::harness::*;

/// A pool of 8 GPUs, of which `first` holds 6 at the time given.
async fn book_most(cluster: &Cluster) -> (Timestamp, Value) {
    let start = tomorrow();
    cluster.create(QUEUE, gpu_queue("pool", 8)).await;
    cluster.create(RESERVATION, gpu_reservation("first", "pool", 6, start, "1h")).await;
    (start, cluster.wait_for_phase("first", "Admitted").await)
}

/// Shows that whoever leads now decides, and knows of the earlier booking.
async fn assert_booking_stands(cluster: &Cluster, (start, first): (Timestamp, Value)) {
    cluster.create(RESERVATION, gpu_reservation("too-big", "pool", 3, start, "1h")).await;
    cluster.wait_for_phase("too-big", "Waitlisted").await;
    cluster.create(RESERVATION, gpu_reservation("the-rest", "pool", 2, start, "1h")).await;
    cluster.wait_for_phase("the-rest", "Admitted").await;
    assert_eq!(cluster.get(RESERVATION, "first").await["status"], first["status"]);
}

/// The leader, then its standby.
async fn pair(cluster: &Cluster, args: &[&str]) -> [Operator; 2] {
    let mut replicas = [cluster.start_operator(args).await, cluster.start_operator(args).await];
    let leader = leader_of(&replicas).await;
    replicas.swap(0, leader);
    replicas
}

async fn lease(cluster: &Cluster) -> Value {
    let lease = cluster.api_in(LEASE, OPERATOR_NAMESPACE).get("laycan").await;
    serde_json::json!(lease.unwrap())
}

#[tokio::test]
async fn sigterm_hands_over_without_waiting_for_the_lease() {
    let cluster = Cluster::local().await;
    // Longer than any test waits, so only a release lets the standby in.
    let [leader, standby] = pair(&cluster, &["--lease-duration=10m"]).await;
    let booking = book_most(&cluster).await;
    let before = lease(&cluster).await;

    let signalled = Instant::now();
    assert!(leader.terminate().await.success());
    leader_of(std::slice::from_ref(&standby)).await;
    println!("handover after SIGTERM: {:.2?}", signalled.elapsed());

    assert_booking_stands(&cluster, booking).await;
    let after = lease(&cluster).await;
    assert_eq!(after["metadata"]["uid"], before["metadata"]["uid"]);
    assert_ne!(after["spec"]["holderIdentity"], before["spec"]["holderIdentity"]);
}

#[tokio::test]
async fn after_a_crash_the_standby_waits_out_the_lease_and_takes_over() {
    let cluster = Cluster::local().await;
    let [leader, standby] = pair(&cluster, &[]).await;
    let booking = book_most(&cluster).await;

    leader.kill();
    let killed = Instant::now();
    let last_renewal = time(&lease(&cluster).await["spec"]["renewTime"]);
    leader_of(std::slice::from_ref(&standby)).await;
    println!("handover after SIGKILL: {:.2?}", killed.elapsed());

    // A leader that is only cut off goes on writing for two thirds of its lease.
    let acquired = time(&lease(&cluster).await["spec"]["acquireTime"]);
    assert!(
        acquired.as_second() - last_renewal.as_second() > 10,
        "{last_renewal}, then {acquired}"
    );
    assert_booking_stands(&cluster, booking).await;
}

#[tokio::test]
async fn a_standby_is_ready_and_writes_nothing() {
    let cluster = Cluster::local().await;
    let [leader, standby] = pair(&cluster, &["--lease-duration=10m"]).await;
    assert_booking_stands(&cluster, book_most(&cluster).await).await;

    assert_eq!(standby.get("/healthz").await.0, 200);
    assert_eq!(standby.get("/readyz").await.0, 200);
    assert_eq!(standby.metric("laycan_writes_total", &[]).await.unwrap_or(0.0), 0.0);
    assert!(leader.metric("laycan_writes_total", &[]).await > Some(0.0));

    // A standby that leaves does not release what is not its own.
    let holder = lease(&cluster).await["spec"]["holderIdentity"].take();
    assert!(standby.terminate().await.success());
    assert_eq!(lease(&cluster).await["spec"]["holderIdentity"], holder);
}

#[tokio::test]
async fn an_outage_longer_than_the_lease_is_ridden_out() {
    let cluster = Cluster::local().await;
    let mut replicas = pair(&cluster, &["--lease-duration=5s"]).await;
    let booking = book_most(&cluster).await;
    let kubeconfig = cluster.kubeconfig_for(OPERATOR_NAMESPACE, "laycan").await;

    cluster.crash("kube-apiserver").await;
    cluster.crash("etcd").await;
    let mut latecomer = Operator::spawn(&kubeconfig, &["--lease-duration=5s"]).await;
    for replica in &replicas {
        eventually("the leader to stand down", async || {
            if replica.is_leader().await { Err("it leading".into()) } else { Ok(()) }
        })
        .await;
        // A liveness probe that failed now would only add restarts to the outage.
        assert_eq!(replica.get("/healthz").await.0, 200);
    }
    assert_eq!(latecomer.get("/readyz").await.0, 503);

    cluster.revive("etcd").await;
    cluster.revive("kube-apiserver").await;
    assert_booking_stands(&cluster, booking).await;
    latecomer.wait_until_ready().await;
    for replica in replicas.iter_mut().chain([&mut latecomer]) {
        assert!(replica.is_running());
        let lines = replica.log().lines().count();
        assert!(lines < 2000, "{lines} lines of log: it did not back off");
    }
}
