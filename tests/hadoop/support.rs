//! An operator in front of YARN, and ways to ask either of them.

use std::fs;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::harness::{Cluster, Kind, LAYCAN, Operator, condition, eventually, is_current, repo};

pub const YARN_CLUSTER: Kind = Kind::cluster("laycan.dev/v1alpha1", "yarnclusters");
pub const DRIVER: &str = r#"{"remoteId":"socket://127.0.0.1:9100","services":[]}"#;

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    /// Null unless the body is JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// With `RECORD` set, saves it for the unit tests, with `id` replaced by theirs.
    pub fn record(&self, version: &str, name: &str, id: &str) {
        if std::env::var_os("RECORD").is_none_or(|value| value.is_empty()) {
            return;
        }
        let kept = ["content-type", "location", "refresh", "www-authenticate"];
        let header = |name| Some((name, self.headers.get(name)?.to_str().unwrap()));
        let headers: Value = kept.into_iter().filter_map(header).collect();
        let saved = json!({"status": self.status, "headers": headers, "body": self.body});
        let dir = repo(&format!("tests/hadoop/recorded/{version}"));
        fs::create_dir_all(&dir).unwrap();
        let text = format!("{saved:#}\n").replace(id, "application_1_0001");
        fs::write(dir.join(format!("{name}.json")), text).unwrap();
    }
}

pub fn client() -> reqwest::ClientBuilder {
    #[allow(deprecated, reason = "ring is the provider that kube uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.redirect(reqwest::redirect::Policy::none())
}

pub async fn send(request: reqwest::RequestBuilder) -> Answer {
    let response = request.header("accept", "application/json").send().await.unwrap();
    Answer {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        body: response.text().await.unwrap(),
    }
}

pub async fn get(url: String) -> Answer {
    send(client().build().unwrap().get(url)).await
}

/// Tells the master to unregister with this final status. It goes around laycan, which would refuse.
pub async fn finish(web_proxy: &str, id: &str, final_status: &str) {
    let answer = get(format!("{web_proxy}/proxy/{id}/finish/{final_status}")).await;
    assert_eq!(answer.body, final_status);
}

/// Runs `laycan am` with nothing in its environment but `environment`.
pub async fn laycan_am(args: &[&str], environment: &[(&str, &str)]) -> Result<String, String> {
    let mut command = tokio::process::Command::new(LAYCAN);
    command.env_clear().envs(environment.iter().copied());
    let output = command.arg("am").args(args).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

pub struct Laycan {
    pub operator: Operator,
    pub kube: Cluster,
    /// Of an account that may use every cluster's routes.
    pub token: String,
}

impl Laycan {
    pub async fn start() -> Self {
        let kube = Cluster::local().await;
        let operator = kube.start_operator(&[]).await;
        for command in [
            "create serviceaccount client",
            "create clusterrolebinding client --clusterrole=laycan-yarn-client --serviceaccount=default:client",
        ] {
            kube.kubectl(&command.split(' ').collect::<Vec<_>>()).await;
        }
        let token = kube.kubectl(&["create", "token", "client"]).await.trim().to_owned();
        Self { operator, kube, token }
    }

    pub async fn add_cluster(&self, name: &str, spec: Value) {
        let object = json!({"apiVersion": YARN_CLUSTER.api_version, "kind": "YarnCluster",
            "metadata": {"name": name}, "spec": spec});
        self.kube.apply(object).await;
    }

    /// Waits for `Ready` to have this reason, and gives the object.
    pub async fn wait_for_cluster(&self, name: &str, reason: &str) -> Value {
        let holds =
            |object: &Value| is_current(object) && condition(object, "Ready")["reason"] == reason;
        self.kube.wait_for(YARN_CLUSTER, name, reason, holds).await
    }

    /// Puts a ConfigMap or a Secret in the operator's namespace.
    pub async fn store(&self, kind: &str, name: &str, key: &str, content: impl AsRef<[u8]>) {
        use base64::prelude::{BASE64_STANDARD, Engine};
        let value = match kind {
            "Secret" => BASE64_STANDARD.encode(content),
            _ => String::from_utf8_lossy(content.as_ref()).into_owned(),
        };
        let object = json!({"apiVersion": "v1", "kind": kind, "data": {key: value},
            "metadata": {"name": name, "namespace": crate::harness::OPERATOR_NAMESPACE}});
        self.kube.apply(object).await;
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.operator.address)
    }

    pub async fn get(&self, path: &str) -> Answer {
        send(client().build().unwrap().get(self.url(path)).bearer_auth(&self.token)).await
    }

    pub async fn wait_for_phase(&self, cluster: &str, id: &str, phase: &str) -> Value {
        eventually(&format!("{id} to be {phase}"), async || {
            let answer = self.get(&format!("/v1/yarn/{cluster}/apps/{id}")).await;
            let found = answer.json();
            if found["phase"] == phase { Ok(found) } else { Err(answer.body) }
        })
        .await
    }
}
