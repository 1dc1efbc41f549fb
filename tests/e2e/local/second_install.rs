//! A cluster has one leader, whichever Lease each `laycan run` is given.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::*;

const SHORT: &str = "--lease-duration=5s";

/// As the admin, with its Lease in `default`, as on a laptop.
async fn laptop(cluster: &Cluster, args: &[&str]) -> Operator {
    Operator::spawn(&cluster.kubeconfig, &[&[SHORT], args].concat()).await
}

async fn assert_refuses(mut second: Operator, lease: &str) {
    assert_eq!(second.wait_for_exit().await.code(), Some(1));
    let log = second.log();
    assert!(log.contains(&format!("leads this cluster, by the Lease {lease}.")), "{log}");
    assert!(!log.contains("\"leading\""), "{log}");
}

/// A Lease as version 0.1.0 keeps it, which makes no claim on the cluster.
fn unclaimed_lease(writes: &str) -> Value {
    json!({
        "apiVersion": LEASE.api_version,
        "kind": "Lease",
        "metadata": {"name": "laycan", "annotations": {"laycan.dev/unsettled-writes": writes}},
        "spec": {"holderIdentity": "old", "leaseDurationSeconds": 5},
    })
}

async fn while_renewing<T>(cluster: &Cluster, work: impl Future<Output = T>) -> T {
    let renew = async {
        let mut ticks = tokio::time::interval(std::time::Duration::from_millis(500));
        loop {
            ticks.tick().await;
            let now = format!("{:.6}", Timestamp::now());
            cluster.patch(LEASE, "laycan", json!({"spec": {"renewTime": now}})).await;
        }
    };
    tokio::select! {
        done = work => done,
        never = renew => never,
    }
}

#[tokio::test]
async fn a_second_refuses_to_start_until_the_first_has_gone() {
    let cluster = Cluster::local().await;
    let first = cluster.start_operator(&[SHORT]).await;
    leader_of(std::slice::from_ref(&first)).await;
    assert_refuses(laptop(&cluster, &[]).await, "laycan-system/laycan").await;
    let renamed = laptop(&cluster, &["-n", OPERATOR_NAMESPACE, "--lease-name=other"]).await;
    assert_refuses(renamed, "laycan-system/laycan").await;

    // One that is only paused is deposed, and does not lead again beside its successor.
    let mut paused = first;
    paused.signal("STOP");
    let successor = laptop(&cluster, &[]).await;
    leader_of(std::slice::from_ref(&successor)).await;
    paused.signal("CONT");
    assert_eq!(paused.wait_for_exit().await.code(), Some(1));

    // The install's own permissions are enough to take over from a Lease that has died elsewhere.
    successor.kill();
    let _again = cluster.start_operator(&[SHORT]).await;
    cluster.create(QUEUE, gpu_queue("pool", 8)).await;
    cluster.wait_for_condition(QUEUE, "pool", "Ready", "True").await;
}

#[tokio::test]
async fn of_several_that_start_together_one_leads() {
    let cluster = Cluster::local().await;
    let (a, b, c) = tokio::join!(
        laptop(&cluster, &["--lease-name=a"]),
        laptop(&cluster, &["--lease-name=b"]),
        laptop(&cluster, &["--lease-name=c"]),
    );
    let mut all = [a, b, c];
    let winner = eventually("all but one to refuse", async || {
        let running: Vec<_> = (0..all.len()).filter(|index| all[*index].is_running()).collect();
        if let [winner] = running[..] { Ok(winner) } else { Err(format!("{running:?}")) }
    })
    .await;
    leader_of(&all[winner..=winner]).await;
    assert_eq!(all.iter().filter(|one| one.log().contains("\"leading\"")).count(), 1);
}

#[tokio::test]
async fn an_install_that_makes_no_claim_is_waited_for_and_fenced() {
    let cluster = Cluster::local().await;
    cluster.create(RESERVATION, gpu_reservation("late", "pool", 1, tomorrow(), "1h")).await;
    let metadata = cluster.get(RESERVATION, "late").await["metadata"].take();
    let [uid, version] = ["uid", "resourceVersion"].map(|key| metadata[key].as_str().unwrap());
    cluster.create(LEASE, unclaimed_lease(&format!("default/late/{uid}/{version}\n"))).await;
    let kubeconfig = cluster.kubeconfig_for(OPERATOR_NAMESPACE, "laycan").await;
    let refusal = async {
        assert_refuses(Operator::spawn(&kubeconfig, &[SHORT]).await, "default/laycan").await;
    };
    while_renewing(&cluster, refusal).await;

    let operator = cluster.start_operator(&[SHORT]).await;
    cluster.wait_for_phase("late", "Waitlisted").await;
    assert!(operator.log().contains("voiding writes"), "{}", operator.log());

    // Any tenant could make such a Lease, so it raises an alarm and stops nothing, even at a restart.
    let alarm = async {
        operator.terminate().await;
        let operator = cluster.start_operator(&[SHORT]).await;
        eventually("the other to be reported", async || {
            let others = operator.metric("laycan_other_installs", &[]).await;
            if others == Some(1.0) { Ok(()) } else { Err(format!("{others:?}")) }
        })
        .await;
        assert!(operator.log().contains("default/laycan") && operator.is_leader().await);
    };
    while_renewing(&cluster, alarm).await;
}

#[tokio::test]
async fn without_the_permission_to_check_it_warns_and_leads() {
    let cluster = Cluster::local().await;
    let roles = Kind::cluster("rbac.authorization.k8s.io/v1", "clusterroles");
    let mut rules = cluster.get(roles, "laycan").await["rules"].take();
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["leases"]));
    cluster.patch(roles, "laycan", json!({"rules": rules})).await;
    let operator = cluster.start_operator(&[]).await;
    leader_of(std::slice::from_ref(&operator)).await;
    assert!(operator.log().contains("cannot check that no other laycan is running"));
}
