//! Someone at a terminal, who runs `laycan` with a kubeconfig of their own.

use std::{fs, path::PathBuf, process::Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Cluster, Kind, LAYCAN};

#[derive(Clone)]
pub struct User {
    kubeconfig: PathBuf,
    /// The operator's URL, where there is no Service to reach it by.
    server: Option<String>,
}

#[derive(Debug)]
pub struct Said {
    pub code: i32,
    /// Standard output, then standard error.
    pub text: String,
}

impl Said {
    #[track_caller]
    pub fn expect(self, code: i32, phrases: &[&str]) -> Self {
        let has_all = phrases.iter().all(|phrase| self.text.contains(phrase));
        let Self { code: got, text } = &self;
        assert!(*got == code && has_all, "expected {code} and {phrases:?}, got {got} and\n{text}");
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

impl User {
    pub fn through(&self, address: &str) -> Self {
        Self { server: Some(format!("http://{address}")), ..self.clone() }
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(LAYCAN);
        command.args(words.split(' ')).env_clear();
        command.env("KUBECONFIG", &self.kubeconfig).env("TZ", "UTC");
        command.envs(self.server.iter().map(|url| ("LAYCAN_SERVER", url)));
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub async fn run(&self, words: &str) -> Said {
        let output = self.command(words).output().await.unwrap();
        Said {
            code: output.status.code().unwrap(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        }
    }
}

impl Cluster {
    pub fn admin(&self) -> User {
        User { kubeconfig: self.kubeconfig.clone(), server: None }
    }

    /// One who has a token, and may edit the Reservations of `namespace` and no others.
    pub async fn tenant(&self, namespace: &str) -> User {
        self.apply(format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: {namespace}}}}}
---
{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: tenant, namespace: {namespace}}}}}"
        ))
        .await;
        self.grant(namespace, "laycan-edit", &format!("system:serviceaccount:{namespace}:tenant"))
            .await;
        User { kubeconfig: self.kubeconfig_for(namespace, "tenant").await, server: None }
    }

    /// One who has a client certificate and the role `edit`. It takes a controller manager.
    pub async fn certified_tenant(&self, namespace: &str) -> User {
        const REQUEST: Kind = Kind::cluster("certificates.k8s.io/v1", "certificatesigningrequests");
        let (name, key) =
            (format!("user-{}", fastrand::u32(..)), rcgen::KeyPair::generate().unwrap());
        let mut params = rcgen::CertificateParams::default();
        params.distinguished_name.push(rcgen::DnType::CommonName, &*name);
        let request = params.serialize_request(&key).unwrap().pem().unwrap();
        let spec = json!({
            "request": BASE64_STANDARD.encode(request),
            "signerName": "kubernetes.io/kube-apiserver-client",
            "usages": ["client auth"],
        });
        let kind = "CertificateSigningRequest";
        let request = json!({"apiVersion": REQUEST.api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        self.create(REQUEST, request).await;
        self.kubectl(&["certificate", "approve", &name]).await;
        let is_signed = |request: &Value| request["status"]["certificate"].is_string();
        let signed = self.wait_for(REQUEST, &name, "signed", is_signed).await;
        self.grant(namespace, "edit", &name).await;

        let admin = fs::read_to_string(&self.kubeconfig).unwrap();
        let mut config: Value = serde_saphyr::from_str(&admin).unwrap();
        config["users"][0]["user"] = json!({
            "client-certificate-data": signed["status"]["certificate"],
            "client-key-data": BASE64_STANDARD.encode(key.serialize_pem()),
        });
        config["contexts"][0]["context"]["namespace"] = json!(namespace);
        let kubeconfig = self.kubeconfig.with_file_name(name);
        fs::write(&kubeconfig, config.to_string()).unwrap();
        User { kubeconfig, server: None }
    }

    async fn grant(&self, namespace: &str, role: &str, user: &str) {
        self.apply(json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": {"name": role, "namespace": namespace},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "User", "name": user}],
        }))
        .await;
    }
}
