//! Other projects' CRDs and controllers, as `hack/tools.sh` fetches them.

use std::{
    fs::{self, File},
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Mutex,
};

use serde_json::Value;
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

impl Cluster {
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
