//! The YarnCluster resource, and who may ask about one.

use serde_json::{Value, json};

use super::{account, ask, wait_for_answer};
use crate::harness::*;

const YARN_CLUSTER: Kind = Kind::cluster("laycan.dev/v1alpha1", "yarnclusters");

fn yarn_cluster(name: &str, spec: Value) -> Value {
    json!({"apiVersion": YARN_CLUSTER.api_version, "kind": "YarnCluster",
        "metadata": {"name": name}, "spec": spec})
}

#[tokio::test]
async fn mistakes_in_a_yarn_cluster_are_refused_or_reported() {
    let cluster = Cluster::local().await;
    let with =
        |field: &str, value: Value| json!({"yarnSite": {"configMapName": "site"}, field: value});
    let mut lent = with("authentication", json!({"basic": {"secretName": "knox"}}));
    lent["access"] = json!("Anonymous");
    for (spec, complaint) in [
        (json!({}), "exactly one of resourceManagers and yarnSite"),
        (json!({"resourceManagers": ["rm:8088"]}), "spec.resourceManagers[0]"),
        (with("authentication", json!({})), "exactly one of userName"),
        (with("caBundle", json!({"key": "k"})), "exactly one of configMapName"),
        (with("proxy", json!({"allowedPaths": ["/a/**/b"]})), "allowedPaths[0]"),
        (lent, "would lend the credentials"),
    ] {
        let refusal = cluster.try_apply(yarn_cluster("bad", spec)).await.unwrap_err();
        assert!(refusal.contains(complaint), "{refusal}");
    }
    cluster.kubectl(&["apply", "--dry-run=server", "-f", "examples/yarn"]).await;

    let _operator = cluster.start_operator(&[]).await;
    let paths = json!({"allowedPaths": ["/", "/**", "/a/*/b/", "/a/**"]});
    cluster.create(YARN_CLUSTER, yarn_cluster("prod", with("proxy", paths))).await;
    let missing = cluster.wait_for_condition(YARN_CLUSTER, "prod", "Ready", "False").await;
    let message = &condition(&missing, "Ready")["message"];
    assert_eq!(message, "ConfigMap laycan-system/site does not exist");
    let empty = "--from-literal=yarn-site.xml=<configuration/>";
    cluster.kubectl(&["create", "configmap", "site", "-n", OPERATOR_NAMESPACE, empty]).await;
    let stalled = cluster.wait_for_condition(YARN_CLUSTER, "prod", "Stalled", "True").await;
    let message = condition(&stalled, "Ready")["message"].as_str().unwrap();
    assert!(message.starts_with("spec.yarnSite: neither"), "{message}");
}

#[tokio::test]
async fn callers_are_checked_for_each_cluster_and_application() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    // It has no ResourceManager to dial, so a caller who passes gets a 503.
    let spec = json!({"yarnSite": {"configMapName": "absent"}});
    cluster.create(YARN_CLUSTER, yarn_cluster("prod", spec)).await;
    cluster.wait_for_condition(YARN_CLUSTER, "prod", "Ready", "False").await;
    let grant = |subresource: &str, name: &str| {
        json!({"apiGroups": ["laycan.dev"], "verbs": ["get"], "resourceNames": [name],
            "resources": [format!("yarnclusters/{subresource}")]})
    };
    let reader = account(&cluster, "reader", grant("apps", "prod")).await;
    let owner = account(&cluster, "owner", grant("proxy", "prod/application_1_0001")).await;
    let (reader, owner) = (Some(&*reader), Some(&*owner));
    let app = "/v1/yarn/prod/apps/application_1_0001";
    let page = "/proxy/application_1_0001/api/v1/";
    wait_for_answer(&operator, app, reader, "ClusterNotReady").await;
    wait_for_answer(&operator, page, owner, "ClusterNotReady").await;

    for (path, token, status) in [
        (app, None, 401),
        (app, Some("made-up"), 401),
        (app, owner, 403),
        (page, None, 401),
        (page, reader, 403),
        ("/proxy/application_1_0002/api/v1/", owner, 403),
        ("/v1/yarn/prod/proxy/application_1_0001/api/v1/", owner, 503),
        ("/v1/yarn/prod/proxy/application_1_0001/api/v1/", reader, 403),
        ("/v1/yarn/other/apps/application_1_0001", None, 401),
        ("/v1/yarn/other/apps/application_1_0001", reader, 403),
        ("/v1/yarn/prod/apps/nonsense", reader, 400),
        ("/proxy/application_1_0001/api/v1/a%2Fb", owner, 400),
        ("/v1/namespaces/default/spark/etl", reader, 403),
    ] {
        let (answered, body) = ask(&operator, path, token).await;
        assert_eq!(answered, status, "{path}: {body}");
    }
    let refused = operator.metric("laycan_lookups_total", &[("outcome", "Unauthorized")]).await;
    assert_eq!(refused, Some(4.0));

    for (access, reason) in [("Anonymous", "ClusterNotReady"), ("Kubernetes", "Unauthorized")] {
        cluster.patch(YARN_CLUSTER, "prod", json!({"spec": {"access": access}})).await;
        wait_for_answer(&operator, page, None, reason).await;
    }
    cluster.delete(YARN_CLUSTER, "prod").await;
    wait_for_answer(&operator, app, reader, "NotFound").await;
}

#[tokio::test]
async fn bookings_work_without_the_yarn_cluster_crd() {
    let cluster = Cluster::local().await;
    cluster.kubectl(&["delete", "crd", "yarnclusters.laycan.dev"]).await;
    let operator = cluster.start_operator(&[]).await;
    cluster.create(QUEUE, gpu_queue("pool", 1)).await;
    cluster.create(RESERVATION, gpu_reservation("train", "pool", 1, tomorrow(), "1h")).await;
    cluster.wait_for_phase("train", "Admitted").await;
    wait_for_answer(&operator, "/proxy/application_1_0001/", None, "NotFound").await;
}
