//! A control plane that lasts as long as its value, by way of `hack/control-plane.sh`.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use super::{path_with, printed, repo};

/// A `PATH` with the Kubernetes programs on it, fetched once for all tests.
pub static PATH: LazyLock<String> =
    LazyLock::new(|| path_with(&["etcd", "kube-apiserver", "kubectl"]));

pub struct ControlPlane {
    dir: PathBuf,
}

impl ControlPlane {
    /// Writes an admin's `kubeconfig` into `dir`.
    pub async fn up(dir: &Path, flags: &[&str]) -> Self {
        let plane = Self { dir: dir.to_owned() };
        plane.run("up", flags).await;
        plane
    }

    pub async fn run(&self, verb: &str, args: &[&str]) {
        let mut command = tokio::process::Command::from(self.command(verb));
        if let Err(error) = printed(command.args(args).output().await) {
            panic!("control-plane.sh {verb} {args:?}: {error}");
        }
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(repo("hack/control-plane.sh"));
        command.env("PATH", &*PATH).arg(verb).arg(&self.dir);
        command
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        if let Err(error) = printed(self.command("down").output()) {
            eprintln!("could not stop the control plane: {error}");
        }
    }
}
