//! Finding masters, as far as it needs no Hadoop.

mod spark;
mod tls;
mod yarn_cluster;

use serde_json::{Value, json};

use crate::harness::*;

async fn ask(operator: &Operator, path: &str, token: Option<&str>) -> (u16, Value) {
    let client = http_client();
    let mut request = client.get(format!("http://{}{path}", operator.address));
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

async fn wait_for_answer(operator: &Operator, path: &str, token: Option<&str>, reason: &str) {
    eventually(reason, async || {
        let (_, answer) = ask(operator, path, token).await;
        (answer["reason"] == reason).then_some(()).ok_or(answer.to_string())
    })
    .await;
}

/// The token of a new account with one RBAC rule.
async fn account(cluster: &Cluster, name: &str, rule: Value) -> String {
    let rbac = "rbac.authorization.k8s.io";
    let (version, metadata) = (format!("{rbac}/v1"), json!({"name": name}));
    let items = json!([
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
        {"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]},
        {"apiVersion": version, "kind": "ClusterRoleBinding", "metadata": metadata,
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "default"}]},
    ]);
    cluster.apply(json!({"apiVersion": "v1", "kind": "List", "items": items})).await;
    cluster.kubectl(&["create", "token", name]).await.trim().to_owned()
}
