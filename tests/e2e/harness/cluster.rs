//! A cluster with laycan's CRDs and RBAC: a throwaway one, or the one that
//! `LAYCAN_E2E_CONTEXT` names. The current context is never used.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::AsyncWriteExt,
    sync::{Mutex, MutexGuard},
};

use super::{
    LAYCAN, Operator, QUEUE, RESERVATION, eventually,
    nodes::TEST_NODE,
    plane::{ControlPlane, PATH},
    printed, repo,
};

pub const OPERATOR_NAMESPACE: &str = "laycan-system";
/// The user that the operator acts as, for `kubectl --as`.
pub const OPERATOR_ACCOUNT: &str = "system:serviceaccount:laycan-system:laycan";
const CONTEXT_VARIABLE: &str = "LAYCAN_E2E_CONTEXT";

/// Queues and the Lease span a cluster, so tests take turns on a named one.
static NAMED_CLUSTER: Mutex<()> = Mutex::const_new(());

/// It lasts for as long as a test is using it.
static SHARED_CLUSTER: Mutex<Weak<Cluster>> = Mutex::const_new(Weak::new());

pub struct Cluster {
    /// A cluster admin, whose default namespace is [`Self::namespace`].
    pub client: Client,
    /// Where `api` and `create` put objects: at first `default`, or `laycan-e2e` on a named cluster.
    /// A change of it does not reach kubectl.
    pub namespace: String,
    /// The admin's kubeconfig.
    pub kubeconfig: PathBuf,
    /// A test that shared this cluster has failed.
    keeps_logs: AtomicBool,
    // These drop in order: operator, control plane, files.
    operator: Option<Operator>,
    host: Host,
    dir: TempDir,
}

enum Host {
    Own(ControlPlane),
    Shared(Arc<Cluster>),
    Named {
        _turn: MutexGuard<'static, ()>,
        /// Set once the cluster is known to hold nothing that we might delete.
        ours_to_clean: bool,
    },
}

impl Cluster {
    /// A cluster on which an operator runs: the named one if there is one, else a new one.
    pub async fn any() -> Self {
        let mut cluster = Self::named_or_local().await;
        if !cluster.has_operator_pods().await {
            cluster.start_own_operator().await;
        }
        cluster
    }

    /// The same, but no operator is started.
    pub async fn named_or_local() -> Self {
        let Ok(context) = std::env::var(CONTEXT_VARIABLE) else { return Self::local().await };
        let cluster = Self::named(&context).await;
        if cluster.has_operator_pods().await { cluster } else { cluster.with_laycan().await }
    }

    /// The named cluster, on which the operator runs as pods.
    pub async fn installed() -> Self {
        let context = std::env::var(CONTEXT_VARIABLE).expect("run these tests with `make e2e`");
        let cluster = Self::named(&context).await;
        assert!(cluster.has_operator_pods().await, "laycan is not installed in {context}");
        cluster
    }

    /// A new etcd and API server. No operator runs until the test starts one.
    pub async fn local() -> Self {
        Self::bare().await.with_laycan().await
    }

    /// As [`Self::local`], with a scheduler and a controller manager.
    pub async fn scheduled() -> Self {
        Self::own(&["--full"]).await.with_laycan().await
    }

    /// As [`Self::scheduled`], with an operator, and shared with the tests that run at the same time.
    /// Each must keep to pools and names of its own.
    pub async fn shared() -> Self {
        let mut running = SHARED_CLUSTER.lock().await;
        let host = match running.upgrade() {
            Some(host) => host,
            None => {
                let mut host = Self::scheduled().await;
                host.operator = Some(host.start_operator(&[]).await);
                Arc::new(host)
            }
        };
        *running = Arc::downgrade(&host);
        // A client of its own, for a client stops with the runtime of the test that made it.
        let dir = TempDir::with_prefix("laycan-e2e-").unwrap();
        fs::copy(&host.kubeconfig, dir.path().join("kubeconfig")).unwrap();
        Self::connect(Host::Shared(host), dir).await
    }

    /// A new etcd and API server that know nothing of laycan.
    pub async fn bare() -> Self {
        Self::own(&[]).await
    }

    async fn own(flags: &[&str]) -> Self {
        let dir = TempDir::with_prefix("laycan-e2e-").unwrap();
        let plane = ControlPlane::up(dir.path(), flags).await;
        Self::connect(Host::Own(plane), dir).await
    }

    async fn named(context: &str) -> Self {
        assert!(!context.is_empty(), "{CONTEXT_VARIABLE} is empty");
        let host = Host::Named { _turn: NAMED_CLUSTER.lock().await, ours_to_clean: false };
        let dir = TempDir::with_prefix("laycan-e2e-").unwrap();
        let mut view = Command::new("kubectl");
        view.env("PATH", &*PATH).args(["config", "view", "--minify", "--flatten", "-o=json"]);
        let config = printed(view.args(["--context", context]).output()).unwrap();
        let mut config: Value = serde_json::from_str(&config).unwrap();
        config["contexts"][0]["context"]["namespace"] = json!("laycan-e2e");
        fs::write(dir.path().join("kubeconfig"), config.to_string()).unwrap();

        let mut cluster = Self::connect(host, dir).await;
        match cluster.api(QUEUE).list(&Default::default()).await {
            Ok(queues) => assert!(
                queues.items.is_empty(),
                "{context} has Queues. These tests restart the operator and delete every Queue, \
                 so they run only where there are none"
            ),
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            Err(error) => panic!("cannot reach {context}: {error}"),
        }
        if let Host::Named { ours_to_clean, .. } = &mut cluster.host {
            *ours_to_clean = true;
        }
        cluster.apply("{apiVersion: v1, kind: Namespace, metadata: {name: laycan-e2e}}").await;
        cluster
    }

    async fn connect(host: Host, dir: TempDir) -> Self {
        #[allow(deprecated, reason = "ring is the provider that kube uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let kubeconfig = dir.path().join("kubeconfig");
        let parsed = Kubeconfig::read_from(&kubeconfig).unwrap();
        let options = KubeConfigOptions::default();
        let config = Config::from_custom_kubeconfig(parsed, &options).await.unwrap();
        let namespace = config.default_namespace.clone();
        let client = Client::try_from(config).unwrap();
        Self { client, namespace, kubeconfig, keeps_logs: false.into(), operator: None, host, dir }
    }

    /// Applies the binary's CRDs, and the part of `deploy/install.yaml` that a process needs.
    async fn with_laycan(self) -> Self {
        const KINDS: [&str; 6] = [
            "Namespace",
            "ServiceAccount",
            "ClusterRole",
            "ClusterRoleBinding",
            "Role",
            "RoleBinding",
        ];
        let crds = printed(Command::new(LAYCAN).arg("crds").output()).unwrap();
        let install = fs::read_to_string(repo("deploy/install.yaml")).unwrap();
        let mut objects: Vec<Value> = serde_saphyr::from_multiple(&install).unwrap();
        objects.retain(|object| KINDS.iter().any(|kind| object["kind"] == *kind));
        objects.extend(serde_saphyr::from_multiple::<Value>(&crds).unwrap());
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        let apply = ["apply", "--server-side", "--validate=false", "-f", "-"];
        self.try_kubectl(&apply, &list.to_string()).await.unwrap();
        eventually("the CRDs to be served", async || {
            let served = self.client.list_api_group_resources(QUEUE.api_version).await;
            let served = served.map_err(|error| error.to_string())?.resources;
            for crd in objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition")
            {
                let plural = &crd["spec"]["names"]["plural"];
                served
                    .iter()
                    .find(|resource| *plural == resource.name)
                    .ok_or(format!("no {plural}"))?;
            }
            Ok(())
        })
        .await;
        self
    }

    pub fn is_own(&self) -> bool {
        !matches!(self.host, Host::Named { .. })
    }

    pub async fn has_operator_pods(&self) -> bool {
        let get =
            ["get", "deployment/laycan", "-n", OPERATOR_NAMESPACE, "-o=name", "--ignore-not-found"];
        !self.is_own() && !self.kubectl(&get).await.is_empty()
    }

    /// A kubeconfig that acts as a service account, in its namespace.
    pub async fn kubeconfig_for(&self, namespace: &str, account: &str) -> PathBuf {
        let create = ["create", "token", account, "-n", namespace, "--duration=6h"];
        let token = self.kubectl(&create).await;
        let admin = fs::read_to_string(&self.kubeconfig).unwrap();
        let mut config: Value = serde_saphyr::from_str(&admin).unwrap();
        config["users"][0]["user"] = json!({"token": token.trim()});
        config["contexts"][0]["context"]["namespace"] = json!(namespace);
        let path = self.dir.path().join(format!("kubeconfig-{}", fastrand::u64(..)));
        fs::write(&path, config.to_string()).unwrap();
        path
    }

    /// Starts a replica under the operator's service account, and waits until it is ready.
    pub async fn start_operator(&self, args: &[&str]) -> Operator {
        let kubeconfig = self.kubeconfig_for(OPERATOR_NAMESPACE, "laycan").await;
        let operator = Operator::spawn(&kubeconfig, args).await;
        operator.wait_until_ready().await;
        operator
    }

    async fn start_own_operator(&mut self) {
        // A short lease, because the next operator has to wait it out.
        self.operator = Some(self.start_operator(&["--lease-duration=5s"]).await);
    }

    /// Ends every replica that [`Self::any`] provided, abruptly, and waits for new ones.
    pub async fn restart_operator(&mut self) {
        if let Some(operator) = self.operator.take() {
            operator.kill();
            self.start_own_operator().await;
        } else {
            let pods = ["-n", OPERATOR_NAMESPACE, "pods", "-l", "app.kubernetes.io/name=laycan"];
            self.kubectl(&[&["delete", "--now"], &pods[..]].concat()).await;
            self.wait_for_rollout().await;
        }
    }

    /// `request` is "VERB RESOURCE [FLAG...]".
    pub async fn may(&self, user: &str, request: &str) -> bool {
        let mut args = vec!["auth", "can-i", "--as", user];
        args.extend(request.split(' '));
        match self.try_kubectl(&args, "").await {
            Ok(_) => true,
            Err(complaint) => {
                // A mistyped resource is also a no, but not a silent one.
                assert!(complaint.is_empty(), "{request}: {complaint}");
                false
            }
        }
    }

    pub async fn wait_for_rollout(&self) {
        let status = ["rollout", "status", "deployment/laycan", "--timeout=3m", "-n"];
        self.kubectl(&[&status[..], &[OPERATOR_NAMESPACE]].concat()).await;
    }

    /// Kills `etcd` or `kube-apiserver`.
    pub async fn crash(&self, program: &str) {
        self.plane().run("stop", &[program]).await;
    }

    /// Starts it again, on the same data and ports.
    pub async fn revive(&self, program: &str) {
        self.plane().run("start", &[program]).await;
    }

    fn plane(&self) -> &ControlPlane {
        match &self.host {
            Host::Own(plane) => plane,
            Host::Shared(_) | Host::Named { .. } => {
                panic!("this test needs a control plane of its own")
            }
        }
    }

    fn kubectl_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        command.env("PATH", &*PATH).env("KUBECONFIG", &self.kubeconfig);
        command.env("KUBECACHEDIR", self.dir.path().join("cache"));
        command.current_dir(repo("")).args(args);
        command
    }

    /// Runs kubectl as the admin, from the top of the repository, with `input` on its
    /// standard input. Gives its output, or its complaint.
    pub async fn try_kubectl(&self, args: &[&str], input: &str) -> Result<String, String> {
        let mut command = tokio::process::Command::from(self.kubectl_command(args));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let feed = async move { stdin.write_all(input.as_bytes()).await };
        let (_, output) = tokio::join!(feed, child.wait_with_output());
        printed(output)
    }

    /// The object as it would be stored, in JSON.
    pub async fn dry_run(&self, object: &Value) -> Result<String, String> {
        let create = ["create", "--dry-run=server", "--validate=false", "-o=json", "-f", "-"];
        self.try_kubectl(&create, &object.to_string()).await
    }

    pub async fn kubectl(&self, args: &[&str]) -> String {
        let outcome = self.try_kubectl(args, "").await;
        outcome.unwrap_or_else(|error| panic!("kubectl {}: {error}", args.join(" ")))
    }

    /// `kubectl apply` of YAML or JSON; the error is what the user would read.
    pub async fn try_apply(&self, manifests: impl ToString) -> Result<String, String> {
        // The marker keeps kubectl from taking YAML that opens with a brace for JSON.
        let manifests = format!("---\n{}", manifests.to_string());
        self.try_kubectl(&["apply", "-f", "-"], &manifests).await
    }

    pub async fn apply(&self, manifests: impl ToString) {
        if let Err(error) = self.try_apply(manifests).await {
            panic!("kubectl apply: {error}");
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Host::Shared(host) = &self.host {
            host.keeps_logs.fetch_or(std::thread::panicking(), Ordering::Relaxed);
        } else if std::thread::panicking() || *self.keeps_logs.get_mut() {
            self.dir.disable_cleanup(true);
            eprintln!("logs are kept in {}", self.dir.path().display());
        }
        if let Host::Named { ours_to_clean: true, .. } = self.host {
            // It releases the Lease, which the next test's operator would otherwise wait out.
            if let Some(operator) = self.operator.take() {
                operator.terminate_blocking();
            }
            let reservations = format!(
                "/apis/{}/namespaces/{}/reservations",
                RESERVATION.api_version, self.namespace
            );
            for args in [
                &["delete", "--raw", &reservations][..],
                &["delete", "queues", "--all", "--wait=false"],
                &["delete", "nodes", "-l", TEST_NODE],
            ] {
                if let Err(error) = printed(self.kubectl_command(args).output()) {
                    eprintln!("could not clean up: {error}");
                }
            }
        }
    }
}
