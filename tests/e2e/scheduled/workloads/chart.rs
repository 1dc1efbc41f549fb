//! Parts of the chart, applied to a control plane on which the operator is a process.

use serde_json::{Value, json};

use crate::harness::*;

/// Values that add the kind `Render`.
pub const MORE_KINDS: &str = "--values=tests/deploy/more-kinds.yaml";
pub const POLICIES: &[&str] = &["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];

/// The chart's objects of these kinds.
pub async fn render(flags: &[&str], kinds: &[&str]) -> Vec<Value> {
    let mut helm = tool("helm");
    helm.args(["template", "deploy/chart", "--kube-version=1.34.0", "-n", OPERATOR_NAMESPACE]);
    let text = printed(helm.args(flags).output().await).unwrap();
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(&text).unwrap();
    objects.retain(|object| kinds.iter().any(|kind| object["kind"] == *kind));
    objects
}

pub async fn apply(cluster: &Cluster, objects: Vec<Value>) {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let apply = ["apply", "--server-side", "--validate=false", "-f", "-"];
    cluster.try_kubectl(&apply, &list).await.unwrap();
}

/// The chart's webhooks, which reach `operator` by URL.
pub async fn install_webhooks(cluster: &Cluster, operator: &Operator) {
    let log = operator.log();
    let line = log.lines().find(|line| line.contains("serving the webhook")).unwrap();
    let address = serde_json::from_str::<Value>(line).unwrap()["address"].take();
    let mut objects = render(&[], &["Secret", "MutatingWebhookConfiguration"]).await;
    for webhook in
        objects.iter_mut().filter_map(|it| it.get_mut("webhooks")?.as_array_mut()).flatten()
    {
        let path = webhook["clientConfig"]["service"]["path"].as_str().unwrap();
        let url = format!("https://{}{path}", address.as_str().unwrap());
        webhook["clientConfig"] = json!({"url": url});
    }
    apply(cluster, objects).await;
}
