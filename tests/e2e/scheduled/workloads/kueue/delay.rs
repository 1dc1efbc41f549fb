//! Keeping a write inside the API server, by a webhook that is slow to answer.

use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use crate::harness::*;

/// It accepts a connection and says nothing. When that closes, the write goes on.
pub struct ReadyAnswers {
    listener: TcpListener,
    held: Option<TcpStream>,
}

impl ReadyAnswers {
    pub async fn hold(cluster: &Cluster) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let rule = json!({
            "apiGroups": ["kueue.x-k8s.io"], "apiVersions": ["*"],
            "resources": ["workloads/status"], "operations": ["UPDATE"],
        });
        let is_ready = "object.status.?admissionChecks.orValue([]).exists(it, it.state == 'Ready') && \
                        oldObject.status.?admissionChecks.orValue([]).all(it, it.state != 'Ready')";
        let webhook = json!({
            "name": "delay.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "failurePolicy": "Ignore", "timeoutSeconds": 9, "rules": [rule],
            "clientConfig": {"url": format!("https://{}", listener.local_addr().unwrap())},
            "matchConditions": [{"name": "turns-ready", "expression": is_ready}],
        });
        cluster
            .apply(json!({
                "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
                "metadata": {"name": "delay"}, "webhooks": [webhook],
            }))
            .await;
        Self { listener, held: None }
    }

    pub async fn wait_for_one(&mut self) {
        let accepted = tokio::time::timeout(PATIENCE, self.listener.accept());
        self.held = Some(accepted.await.expect("a Ready on its way").unwrap().0);
    }

    pub fn let_go(self) {}
}
