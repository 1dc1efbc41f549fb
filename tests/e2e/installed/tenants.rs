//! With the install's RBAC and nothing but a kubeconfig, a tenant reaches the operator.

use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn tenants_ask_through_the_service_proxy() {
    let cluster = Cluster::installed().await;
    cluster.create(QUEUE, gpu_queue("shared", 8)).await;
    cluster.wait_for_condition(QUEUE, "shared", "Ready", "True").await;
    let start = tomorrow();
    cluster.create(RESERVATION, gpu_reservation("secret", "shared", 8, start, "1h")).await;
    let end = cluster.wait_for_phase("secret", "Admitted").await["status"]["end"].take();

    let namespace = "laycan-e2e-tenant";
    let with_token = cluster.tenant(namespace).await;
    for tenant in [with_token, cluster.certified_tenant(namespace).await] {
        // A standby may answer, a moment behind the leader.
        let fit = eventually("a no", async || {
            let said =
                tenant.run(&format!("fit -q shared --gpus 1 --for 1h --at {start} -o json")).await;
            if said.code == 3 { Ok(said.json()) } else { Err(said.text) }
        });
        assert_eq!(fit.await["openings"][0]["start"], end);
        let timeline = tenant.run("timeline -o json").await.json();
        assert_eq!(timeline["reservations"], json!([]));
        assert_eq!(timeline["queues"][0]["resources"][GPU]["bookable"][0][1], 8);
    }
    cluster.kubectl(&["delete", "namespace", namespace, "--wait=false"]).await;
}
