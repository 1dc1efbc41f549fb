//! A cluster has one leader, whichever Lease each `laycan run` is given.

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, api::Patch};
use serde_json::{Value, json};

use crate::harness::*;

const SHORT: &str = "--lease-duration=5s";
const ROLES: Kind = Kind::cluster("rbac.authorization.k8s.io/v1", "clusterroles");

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

fn leases(cluster: &Cluster, namespace: &str) -> Api<Lease> {
    Api::namespaced(cluster.client.clone(), namespace)
}

async fn create_lease(cluster: &Cluster, namespace: &str, lease: Value) {
    let lease = serde_json::from_value(lease).unwrap();
    leases(cluster, namespace).create(&Default::default(), &lease).await.unwrap();
}

/// A Lease as version 0.1.0 keeps it, which makes no claim on the cluster.
fn unclaimed_lease(writes: &str) -> Value {
    json!({
        "metadata": {"name": "laycan", "annotations": {"laycan.dev/unsettled-writes": writes}},
        "spec": {"holderIdentity": "old", "leaseDurationSeconds": 5},
    })
}

async fn while_renewing<T>(cluster: &Cluster, namespace: &str, work: impl Future<Output = T>) -> T {
    let renew = async {
        let mut ticks = tokio::time::interval(std::time::Duration::from_millis(500));
        loop {
            ticks.tick().await;
            let now = format!("{:.6}", Timestamp::now());
            let patch = Patch::Merge(json!({"spec": {"renewTime": now}}));
            leases(cluster, namespace).patch("laycan", &Default::default(), &patch).await.unwrap();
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

    // One that is only paused loses its Lease, and does not lead again beside its successor.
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
    let old = unclaimed_lease(&format!("default/late/{uid}/{version}\n"));
    create_lease(&cluster, OPERATOR_NAMESPACE, old).await;
    let refusal = async {
        assert_refuses(laptop(&cluster, &[]).await, "laycan-system/laycan").await;
    };
    while_renewing(&cluster, OPERATOR_NAMESPACE, refusal).await;

    let operator = laptop(&cluster, &[]).await;
    cluster.wait_for_phase("late", "Waitlisted").await;
    assert!(operator.log().contains("voiding writes"), "{}", operator.log());
}

#[tokio::test]
async fn a_lease_in_a_tenants_namespace_stops_nothing() {
    let cluster = Cluster::local().await;
    create_lease(&cluster, "default", unclaimed_lease("*")).await;
    let install = async {
        let operator = cluster.start_operator(&[SHORT]).await;
        leader_of(std::slice::from_ref(&operator)).await;
        assert!(!operator.log().contains("default/laycan"), "{}", operator.log());
    };
    while_renewing(&cluster, "default", install).await;
}

#[tokio::test]
async fn without_the_permission_to_claim_it_warns_and_leads_and_claims_once_it_may() {
    let cluster = Cluster::local().await;
    let rules = cluster.get(ROLES, "laycan").await["rules"].take();
    let mut fewer = rules.as_array().unwrap().clone();
    fewer.retain(|rule| rule["resources"] != json!(["leases"]));
    cluster.patch(ROLES, "laycan", json!({"rules": fewer})).await;
    let operator = cluster.start_operator(&[SHORT]).await;
    leader_of(std::slice::from_ref(&operator)).await;
    assert!(operator.log().contains("cannot check that no other laycan is running"));
    assert!(operator.log().contains("leading without a claim"));

    cluster.patch(ROLES, "laycan", json!({"rules": rules})).await;
    let claim = eventually("the claim", async || {
        leases(&cluster, "kube-public").get("laycan-cluster").await.map_err(|e| e.to_string())
    })
    .await;
    assert_eq!(claim.spec.unwrap().holder_identity.unwrap(), "laycan-system/laycan");
}

#[tokio::test]
async fn a_claim_whose_lease_may_not_be_read_is_an_error() {
    let cluster = Cluster::local().await;
    let spec = json!({"holderIdentity": "default/elsewhere"});
    let claim = json!({"metadata": {"name": "laycan-cluster"}, "spec": spec});
    create_lease(&cluster, "kube-public", claim).await;
    let mut rules = cluster.get(ROLES, "laycan").await["rules"].take();
    for rule in rules.as_array_mut().unwrap() {
        if rule["resources"] == json!(["leases"]) {
            rule["resourceNames"] = json!(["laycan-cluster"]);
        }
    }
    cluster.patch(ROLES, "laycan", json!({"rules": rules})).await;
    let kubeconfig = cluster.kubeconfig_for(OPERATOR_NAMESPACE, "laycan").await;
    let mut operator = Operator::spawn(&kubeconfig, &[SHORT]).await;
    assert_eq!(operator.wait_for_exit().await.code(), Some(1));
    let log = operator.log();
    assert!(log.contains("its Lease default/elsewhere cannot be read"), "{log}");
}
