//! A reader of the docs, who types their commands at the top of the repository.

use std::{fs, os::unix::fs::symlink, path::PathBuf, process::Stdio};

use tempfile::TempDir;
use tokio::process::Command;

use super::{Cluster, LAYCAN, PATH, repo};

pub struct Shell {
    /// Stands in for the repository, so that what a command writes stays out of the real one.
    home: TempDir,
    kubeconfig: PathBuf,
}

impl Shell {
    /// It acts as the cluster's admin, and has `laycan` and the plugin on its `PATH`.
    pub fn new(cluster: &Cluster) -> Self {
        let home = TempDir::new().unwrap();
        for name in ["crds", "deploy", "examples", "hack", "tests"] {
            symlink(repo(name), home.path().join(name)).unwrap();
        }
        fs::create_dir(home.path().join("bin")).unwrap();
        for name in ["bin/laycan", "bin/kubectl-laycan"] {
            symlink(LAYCAN, home.path().join(name)).unwrap();
        }
        Self { home, kubeconfig: cluster.kubeconfig.clone() }
    }

    /// Stops at the first command that fails. Gives the exit code, and all that was printed.
    pub async fn run(&self, script: &str) -> (Option<i32>, String) {
        let home = self.home.path();
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(home);
        bash.env("PATH", format!("{}/bin:{}", home.display(), *PATH));
        bash.env("KUBECONFIG", &self.kubeconfig).env("HOME", home);
        let output = bash.stdin(Stdio::null()).output().await.unwrap();
        let said = [output.stdout, output.stderr].concat();
        (output.status.code(), String::from_utf8_lossy(&said).into_owned())
    }
}
