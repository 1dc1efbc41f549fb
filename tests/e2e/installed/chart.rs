//! The Helm chart, on an empty API server.

use crate::harness::*;

#[tokio::test]
async fn the_chart_installs_upgrades_and_leaves_the_bookings_when_uninstalled() {
    let cluster = Cluster::bare().await;
    let helm = async |args: &[&str]| {
        let mut helm = tool("helm");
        helm.env("KUBECONFIG", &cluster.kubeconfig).args(args).args(["-n", "calendar"]);
        printed(helm.output().await).unwrap()
    };
    helm(&["install", "any-name", "deploy/chart", "--create-namespace"]).await;
    cluster
        .kubectl(&["wait", "--for=condition=Established", "crds", "--all", "--timeout=2m"])
        .await;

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
