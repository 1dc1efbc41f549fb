//! An API server whose priority and fairness leaves the operator little room.

use futures::future::join_all;
use serde_json::json;

use crate::harness::*;

const BACKLOG: usize = 200;
/// Of the server's 600 seats, this share is 3.
const SQUEEZE: &str = "
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: squeezed}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: squeezed}
spec:
  matchingPrecedence: 50
  priorityLevelConfiguration: {name: squeezed}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: laycan-system, name: laycan}}]
      resourceRules:
        - {verbs: [update], apiGroups: [laycan.dev], resources: [reservations/status], namespaces: ['*']}
        - {verbs: [patch], apiGroups: [''], resources: [pods], namespaces: ['*']}
";

#[tokio::test]
async fn a_backlog_is_worked_off_with_few_requests_turned_away() {
    let cluster = Cluster::local().await;
    cluster.apply(SQUEEZE).await;
    cluster.apply(gpu_queue("pool", 1000)).await;
    let request = |index| gpu_reservation(&format!("job-{index}"), "pool", 1, tomorrow(), "1h");
    join_all((0..BACKLOG).map(|index| cluster.create(RESERVATION, request(index)))).await;

    let operator = cluster.start_operator(&[]).await;
    eventually("all to be admitted", async || {
        let admitted = operator.metric("laycan_reservations", &[("phase", "Admitted")]).await;
        (admitted == Some(BACKLOG as f64)).then_some(()).ok_or(format!("{admitted:?}"))
    })
    .await;
    let throttled = operator.metric("laycan_writes_total", &[("outcome", "throttled")]).await;
    assert!(throttled.is_some_and(|count| count < BACKLOG as f64 / 5.0), "{throttled:?}");

    // Only the end of a backlog gets Events, and they go out in order.
    cluster.create(RESERVATION, request(BACKLOG)).await;
    cluster.wait_for_event(RESERVATION, &format!("job-{BACKLOG}"), |_| true).await;
    let events = cluster.list(EVENT).await.len();
    assert!(events < 40, "{events} Events");
}

#[tokio::test]
async fn held_pods_are_released_with_few_requests_turned_away() {
    let cluster = Cluster::local().await;
    cluster.apply(SQUEEZE).await;
    cluster.kubectl(&["create", "serviceaccount", "default"]).await;
    let pod = |index| gated_pod(&format!("pod-{index}"), ("queue", "pool"), 1);
    join_all((0..BACKLOG).map(|index| cluster.create(POD, pod(index)))).await;
    for node in 0..BACKLOG / 8 {
        cluster.add_node(&format!("node-{node}"), json!({}), json!({GPU: "8"})).await;
    }
    cluster.apply(queue("pool", json!({"nodeSelector": {}}))).await;

    let operator = cluster.start_operator(&[]).await;
    eventually("all to be released", async || {
        let held = cluster.list(POD).await.into_iter().filter(is_gated).count();
        (held == 0).then_some(()).ok_or(format!("{held} held"))
    })
    .await;
    let throttled = operator.metric("laycan_pod_actions_total", &[("outcome", "unsettled")]).await;
    assert!(throttled.is_some_and(|count| count < BACKLOG as f64 / 5.0), "{throttled:?}");
}
