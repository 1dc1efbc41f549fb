//! The Helm chart, on an empty API server.

use serde_json::{Value, json};

use crate::harness::*;

async fn helm(cluster: &Cluster, args: &[&str]) -> String {
    let mut helm = tool("helm");
    helm.env("KUBECONFIG", &cluster.kubeconfig).args(args).args(["-n", "calendar"]);
    printed(helm.output().await).unwrap()
}

#[tokio::test]
async fn the_chart_installs_upgrades_and_leaves_the_bookings_when_uninstalled() {
    let cluster = Cluster::bare().await;
    let helm = async |args: &[&str]| helm(&cluster, args).await;
    helm(&["install", "any-name", "deploy/chart", "--create-namespace"]).await;
    cluster.wait_for_crds().await;

    // The rights are those of the namespace that it was installed in.
    let _operator = Operator::spawn(&cluster.kubeconfig_for("calendar", "laycan").await, &[]).await;
    cluster.create(QUEUE, gpu_queue("pool", 8)).await;
    cluster.create(RESERVATION, gpu_reservation("kept", "pool", 8, tomorrow(), "1h")).await;
    let kept = cluster.wait_for_phase("kept", "Admitted").await;

    let values = "--set=hold=true,image.repository=registry.example/laycan,image.tag=next,nodeSelector.role=infra";
    helm(&["upgrade", "any-name", "deploy/chart", values]).await;
    let deployments = cluster.api_in(Kind::namespaced("apps/v1", "deployments"), "calendar");
    let pod = &deployments.get("laycan").await.unwrap().data["spec"]["template"]["spec"];
    assert_eq!(pod["nodeSelector"]["role"], "infra");
    assert_eq!(pod["containers"][0]["image"], "registry.example/laycan:next");
    assert!(pod["containers"][0]["env"].to_string().contains("LAYCAN_HOLD"));

    helm(&["upgrade", "any-name", "deploy/chart", "--set-json=image.tag=20261226"]).await;
    let pod = &deployments.get("laycan").await.unwrap().data["spec"]["template"]["spec"];
    assert_eq!(pod["containers"][0]["image"], "laycan:20261226");

    helm(&["uninstall", "any-name"]).await;
    assert!(deployments.get_opt("laycan").await.unwrap().is_none());
    assert_eq!(cluster.get(RESERVATION, "kept").await, kept);
}

async fn queue_readers(cluster: &Cluster) -> Vec<Value> {
    let bindings = Kind::cluster("rbac.authorization.k8s.io/v1", "clusterrolebindings");
    let binding = cluster.get(bindings, "laycan-queue-reader").await;
    binding["subjects"].as_array().unwrap().iter().map(|it| it["name"].clone()).collect()
}

#[tokio::test]
async fn on_gke_only_a_new_install_keeps_out_other_google_accounts() {
    let cluster = Cluster::bare().await;
    let helm = async |args: &[&str]| helm(&cluster, args).await;
    let crds = ["apply", "--server-side", "-f", "crds"];
    cluster.kubectl(&crds).await;
    let install = ["install", "laycan", "deploy/chart", "--create-namespace"];
    helm(&[&install[..], &["--take-ownership", "--force-conflicts"]].concat()).await;
    assert_eq!(queue_readers(&cluster).await, ["system:authenticated"]);

    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let names = json!({"plural": "managedcertificates", "kind": "ManagedCertificate"});
    let of_gke = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "managedcertificates.networking.gke.io"},
        "spec": {"group": "networking.gke.io", "scope": "Cluster", "names": names, "versions": [version]},
    });
    cluster.apply(of_gke).await;
    cluster.wait_for_crds().await;
    assert!(helm(&["upgrade", "laycan", "deploy/chart"]).await.contains("Google account"));
    assert_eq!(queue_readers(&cluster).await, ["system:authenticated"]);

    helm(&["uninstall", "laycan"]).await;
    helm(&install).await;
    assert_eq!(queue_readers(&cluster).await, ["system:serviceaccounts"]);
}
