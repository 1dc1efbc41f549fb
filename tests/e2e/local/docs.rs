//! The manifests and commands that the docs show, on a real API server.

#[path = "../../cli/blocks.rs"]
mod blocks;

use std::path::Path;

use blocks::{Block, blocks};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::*;

/// Other kinds need CRDs that only their own projects install.
const KNOWN: [&str; 4] = ["laycan.dev/v1alpha1", "v1", "apps/v1", "batch/v1"];

/// A `List` of the block's whole objects, once their namespaces exist.
async fn objects(cluster: &Cluster, block: &Block) -> Option<String> {
    let parsed = serde_saphyr::from_multiple::<Value>(&block.text);
    let mut objects = parsed.unwrap_or_else(|error| panic!("{}: {error}", block.place()));
    objects.retain(|it| {
        it["kind"].is_string() && KNOWN.iter().any(|known| it["apiVersion"] == *known)
    });
    for object in &objects {
        let name = object["metadata"]["namespace"].as_str().unwrap_or("default");
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}});
        cluster
            .apply(json!({"apiVersion": "v1", "kind": "List", "items": [namespace, account]}))
            .await;
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    (!objects.is_empty()).then(|| list.to_string())
}

#[tokio::test]
async fn the_manifests_in_the_docs_are_accepted() {
    let (cluster, mut accepted) = (Cluster::local().await, 0);
    for block in blocks().iter().filter(|block| block.language == "yaml") {
        if let Some(list) = objects(&cluster, block).await {
            let apply = ["apply", "--dry-run=server", "-f", "-"];
            let outcome = cluster.try_kubectl(&apply, &list).await;
            outcome.unwrap_or_else(|error| panic!("{}: {error}", block.place()));
            accepted += 1;
        }
    }
    assert!(accepted > 0);
}

#[tokio::test]
async fn the_marked_blocks_run() {
    let mut marked = blocks();
    marked.retain(|block| block.exit.is_some());
    assert!(!marked.is_empty());
    for page in marked.chunk_by(|a, b| a.page == b.page) {
        let cluster = Cluster::local().await;
        let _operator = cluster.start_operator(&[]).await;
        let home = stand_in_for_the_repository();
        for block in page {
            let Some(script) = block.script() else {
                cluster.apply(objects(&cluster, block).await.expect("an object")).await;
                continue;
            };
            let mut bash = Command::new("bash");
            bash.args(["-eo", "pipefail", "-c", &script]).current_dir(&home);
            bash.env("PATH", format!("{}/bin:{}", home.path().display(), *PATH));
            bash.env("KUBECONFIG", &cluster.kubeconfig).env("HOME", home.path());
            let output = bash.stdin(std::process::Stdio::null()).output().await.unwrap();
            let said = [output.stdout, output.stderr].concat();
            let said = String::from_utf8_lossy(&said);
            assert_eq!(output.status.code(), block.exit, "{}:\n{said}", block.place());
        }
    }
}

/// What a block writes stays out of the real one. Its `bin` holds `laycan` and the plugin.
fn stand_in_for_the_repository() -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    let link = |target: &Path, name| std::os::unix::fs::symlink(target, home.path().join(name));
    for name in ["crds", "deploy", "examples", "hack", "tests"] {
        link(&repo(name), name).unwrap();
    }
    std::fs::create_dir(home.path().join("bin")).unwrap();
    for name in ["bin/laycan", "bin/kubectl-laycan"] {
        link(Path::new(LAYCAN), name).unwrap();
    }
    home
}
