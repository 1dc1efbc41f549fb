//! The manifests and commands that the docs show, on a real API server.

use serde_json::{Value, json};

use crate::{
    blocks::{Block, blocks},
    harness::*,
};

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
    marked.retain(|block| block.exit.is_some() && !block.needs_kubelet);
    assert!(!marked.is_empty());
    for page in marked.chunk_by(|a, b| a.page == b.page) {
        let cluster = Cluster::local().await;
        let _operator = cluster.start_operator(&[]).await;
        let shell = Shell::new(&cluster);
        for block in page {
            let Some(script) = block.script() else {
                cluster.apply(objects(&cluster, block).await.expect("an object")).await;
                continue;
            };
            let (code, said) = shell.run(&script).await;
            assert_eq!(code, block.exit, "{}:\n{said}", block.place());
        }
    }
}
