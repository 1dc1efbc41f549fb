//! A released Kueue as a process: its own default configuration, but for the changes in [`spawn`].
//!
//! Its webhooks are not registered, so the API server never calls it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tokio::process::Child;

use crate::harness::{Cluster, free_port, manifests_of, printed, spawn_controller};

/// Kueue leaves the Jobs of its own namespace alone.
const NAMESPACE: &str = "kueue-system";

fn read_yaml(path: &Path) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

fn certificates(cluster: &Cluster) -> PathBuf {
    cluster.kubeconfig.with_file_name("kueue-certificates")
}

pub async fn install(cluster: &Cluster) {
    let mut crds = Vec::new();
    for file in fs::read_dir(manifests_of("kueue", "crds")).unwrap() {
        let mut crd = read_yaml(&file.unwrap().path());
        // Kueue starts only once it has put its CA into these. With one version, nothing is converted.
        crd["spec"]["versions"].as_array_mut().unwrap().retain(|it| it["storage"] == true);
        let service = json!({"namespace": NAMESPACE, "name": "kueue-webhook-service"});
        let webhook =
            json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}});
        crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
        crds.push(crd);
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": crds}).to_string();
    cluster.try_kubectl(&["create", "--validate=false", "-f", "-"], &list).await.unwrap();
    cluster.wait_for_crds().await;

    // Kueue fills the Secret, and waits for a kubelet to mount it. Any certificate will do instead.
    cluster.kubectl(&["create", "namespace", NAMESPACE]).await;
    cluster
        .kubectl(&["create", "secret", "generic", "kueue-webhook-server-cert", "-n", NAMESPACE])
        .await;
    fs::create_dir(certificates(cluster)).unwrap();
    let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=kueue -keyout tls.key -out tls.crt";
    let mut openssl = Command::new("openssl");
    printed(openssl.args(request.split(' ')).current_dir(certificates(cluster)).output()).unwrap();
}

pub fn spawn(cluster: &Cluster, kubeconfig: &Path) -> Child {
    let mut config = read_yaml(&manifests_of("kueue", "config.yaml"));
    config["namespace"] = json!(NAMESPACE);
    config["integrations"] = json!({"frameworks": ["batch/job"]});
    // Below 0, there is no limit.
    config["clientConnection"]["qps"] = json!(-1);
    // It is killed, and started again on a backlog.
    config["leaderElection"]["leaderElect"] = json!(false);
    config["controller"]["cacheSyncTimeout"] = json!(3_600_000_000_000_u64);
    // Its servers are turned off or kept to loopback.
    config["health"] = json!({"healthProbeBindAddress": "0"});
    config["metrics"] = json!({"bindAddress": "0"});
    config["featureGates"] = json!({"VisibilityOnDemand": false});
    config["webhook"] =
        json!({"host": "127.0.0.1", "port": free_port(), "certDir": certificates(cluster)});
    spawn_controller("kueue", kubeconfig, &config)
}
