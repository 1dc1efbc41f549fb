//! A rollout, here to the ports of a private GKE cluster and to TLS, and back.

use std::cell::Cell;

use serde_json::json;

use crate::harness::*;

/// Creates pods that opt in for as long as it takes, none of which may be refused.
async fn roll_out(cluster: &Cluster, values: &[&str]) {
    let mut helm = tool("helm");
    helm.args(["template", "laycan", "deploy/chart", "--kube-version=1.34.0"]);
    let manifests = printed(helm.args(["-n", OPERATOR_NAMESPACE]).args(values).output().await);
    let is_done = Cell::new(false);
    let rollout = async {
        let apply = ["apply", "--server-side", "-f", "-"];
        cluster.try_kubectl(&apply, &manifests.unwrap()).await.unwrap();
        cluster.wait_for_rollout().await;
        super::deployment::replicas(cluster).await;
        is_done.set(true);
    };
    let creations = async {
        let pod = labelled_pod("probe", ("queue", "any"), 1);
        let mut answers = Vec::new();
        while !is_done.get() {
            answers.push(cluster.dry_run(&pod).await);
        }
        answers
    };
    let ((), mut answers) = tokio::join!(rollout, creations);
    println!("{} pods were created in the rollout", answers.len());
    answers.retain(|answer| !answer.as_ref().is_ok_and(|pod| pod.contains(GATE)));
    assert_eq!(answers, []);
}

#[tokio::test]
async fn no_pod_is_refused_in_a_rollout_to_other_ports_and_tls() {
    let cluster = Cluster::installed().await;
    let certified = rcgen::generate_simple_self_signed(["laycan".to_owned()]).unwrap();
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls",
        "metadata": {"name": "e2e-tls", "namespace": OPERATOR_NAMESPACE},
        "stringData": {"tls.crt": certified.cert.pem(), "tls.key": certified.signing_key.serialize_pem()},
    });
    cluster.try_kubectl(&["apply", "-f", "-"], &secret.to_string()).await.unwrap();
    cluster.create(QUEUE, gpu_queue("shared", 8)).await;
    let namespace = "laycan-e2e-tls";
    let tenant = cluster.tenant(namespace).await;

    roll_out(&cluster, &["--set=ports.http=443,ports.webhook=10250,tls.secretName=e2e-tls"]).await;
    let said = tenant.run("fit -q shared --gpus 1 --for 1h").await;
    roll_out(&cluster, &[]).await;
    assert_eq!(said.code, 0, "{}", said.text);
    cluster.kubectl(&["delete", "namespace", namespace, "--wait=false"]).await;
}
