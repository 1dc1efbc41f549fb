//! Other projects' CRDs and controllers, as `hack/tools.sh` fetches them.

use std::{
    fs::{self, File},
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Mutex,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::process::Child;

use super::{Cluster, printed, repo, tool};

/// Two tests must not fill the same cache at once.
static FETCHING: Mutex<()> = Mutex::new(());

/// A file or directory of a project's, such as `crds`.
pub fn manifests_of(project: &str, name: &str) -> PathBuf {
    let _turn = FETCHING.lock();
    let fetched = Command::new(repo("hack/tools.sh")).args(["--manifests", project]).output();
    let directory = printed(fetched).unwrap_or_else(|error| panic!("{error}"));
    Path::new(directory.trim_end()).join(name)
}

/// For a program that cannot be given port 0 and asked what it got.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Starts `jobset` or `kueue`, which is killed when dropped. Its configuration and its log go
/// beside `kubeconfig`. `config` must keep each of its servers to loopback, or turn it off.
pub fn spawn_controller(program: &str, kubeconfig: &Path, config: &Value) -> Child {
    let config_file = kubeconfig.with_extension(format!("{program}.json"));
    fs::write(&config_file, config.to_string()).unwrap();
    let log = File::create(kubeconfig.with_extension(format!("{program}.log"))).unwrap();
    let mut command = tool(program);
    command.arg("--kubeconfig").arg(kubeconfig).arg("--config").arg(config_file);
    command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
    command.kill_on_drop(true).spawn().unwrap()
}

/// Where a controller serves its webhooks.
pub struct WebhookServer {
    port: u16,
    directory: PathBuf,
    certificate: String,
}

impl WebhookServer {
    pub fn new(cluster: &Cluster, project: &str) -> Self {
        let certified = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let directory = cluster.kubeconfig.with_file_name(project);
        fs::create_dir_all(&directory).unwrap();
        fs::write(directory.join("tls.crt"), certified.cert.pem()).unwrap();
        fs::write(directory.join("tls.key"), certified.signing_key.serialize_pem()).unwrap();
        Self { port: free_port(), directory, certificate: certified.cert.pem() }
    }

    /// Turns the controller's other servers off too.
    pub fn configure(&self, config: &mut Value) {
        config["leaderElection"] = json!({"leaderElect": false});
        config["internalCertManagement"] = json!({"enable": false});
        config["health"] = json!({"healthProbeBindAddress": "0"});
        config["metrics"] = json!({"bindAddress": "0"});
        config["webhook"] =
            json!({"host": "127.0.0.1", "port": self.port, "certDir": self.directory});
    }

    /// Has the API server call the project's webhooks for these resources.
    pub async fn register(&self, cluster: &Cluster, project: &str, resources: &[&str]) {
        let text = fs::read_to_string(manifests_of(project, "webhooks.yaml")).unwrap();
        let mut configurations: Vec<Value> = serde_saphyr::from_multiple(&text).unwrap();
        for configuration in &mut configurations {
            configuration["metadata"]["name"] = json!(project);
            let webhooks = configuration["webhooks"].as_array_mut().unwrap();
            webhooks
                .retain(|it| resources.iter().any(|name| it["rules"][0]["resources"][0] == *name));
            for webhook in webhooks {
                let path = webhook["clientConfig"]["service"]["path"].as_str().unwrap();
                webhook["clientConfig"] = json!({
                    "url": format!("https://127.0.0.1:{}{path}", self.port),
                    "caBundle": BASE64_STANDARD.encode(&self.certificate),
                });
            }
        }
        cluster.apply(json!({"apiVersion": "v1", "kind": "List", "items": configurations})).await;
    }
}

/// Kueue leaves the jobs of its own namespace alone.
const KUEUE_NAMESPACE: &str = "kueue-system";

/// A released Kueue with its own default configuration, but for what is set here.
pub fn spawn_kueue(kubeconfig: &Path, webhooks: &WebhookServer, frameworks: &[&str]) -> Child {
    let mut config = read_yaml(&manifests_of("kueue", "config.yaml"));
    config["namespace"] = json!(KUEUE_NAMESPACE);
    config["integrations"] = json!({"frameworks": frameworks});
    // Below 0, there is no limit.
    config["clientConnection"]["qps"] = json!(-1);
    // A benchmark starts it on a large backlog.
    config["controller"]["cacheSyncTimeout"] = json!(3_600_000_000_000_u64);
    config["featureGates"] = json!({"VisibilityOnDemand": false});
    webhooks.configure(&mut config);
    // If not, it wants a certificate under /etc. It serves the one in its directory either way.
    config["internalCertManagement"] = json!({"enable": true});
    spawn_controller("kueue", kubeconfig, &config)
}

fn read_yaml(path: &Path) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

impl Cluster {
    /// What Kueue needs in order to start.
    pub async fn install_for_kueue(&self) {
        // Kueue starts only once it has filled this Secret, and put its CA into its CRDs.
        self.kubectl(&["create", "namespace", KUEUE_NAMESPACE]).await;
        let secret =
            ["create", "secret", "generic", "kueue-webhook-server-cert", "-n", KUEUE_NAMESPACE];
        self.kubectl(&secret).await;
        let service = json!({"namespace": KUEUE_NAMESPACE, "name": "kueue-webhook-service"});
        let webhook =
            json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": service}});

        let mut crds = Vec::new();
        for file in fs::read_dir(manifests_of("kueue", "crds")).unwrap() {
            let mut crd = read_yaml(&file.unwrap().path());
            // With one version, nothing is converted.
            crd["spec"]["versions"].as_array_mut().unwrap().retain(|it| it["storage"] == true);
            crd["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
            crds.push(crd);
        }
        let list = json!({"apiVersion": "v1", "kind": "List", "items": crds}).to_string();
        self.try_kubectl(&["create", "--validate=false", "-f", "-"], &list).await.unwrap();
        self.wait_for_crds().await;
    }

    pub async fn install_crds_of(&self, projects: &[&str]) {
        for project in projects {
            let crds = manifests_of(project, "crds");
            let apply = ["apply", "--server-side", "--validate=false", "-f"];
            self.kubectl(&[&apply[..], &[crds.to_str().unwrap()]].concat()).await;
        }
        self.wait_for_crds().await;
    }

    pub async fn wait_for_crds(&self) {
        let wait = ["wait", "--for=condition=Established", "crds", "--all", "--timeout=2m"];
        // It fails at once on a CRD that has no conditions yet.
        super::eventually("the CRDs", async || self.try_kubectl(&wait, "").await).await;
    }
}
