//! `docs/tutorial.md` as it is written, up to a Job that runs on a real kubelet.

use crate::{blocks::blocks, harness::*};

#[tokio::test]
async fn the_tutorial_ends_with_a_running_job() {
    let cluster = Cluster::installed().await;
    let shell = Shell::new(&cluster);
    // The node of `hack/kubelet.sh` can pull nothing, and has a busybox under a tag of its own.
    let is_offline = cluster.list(NODE).await.iter().any(|node| name_of(node) == "laycan-test");
    let image = if is_offline { "image: busybox:e2e" } else { "image: busybox" };

    let mut steps = blocks();
    steps.retain(|block| block.page == "docs/tutorial.md" && block.exit.is_some());
    let mut transcript = String::new();
    for block in steps {
        let script = block.script().unwrap().replace("image: busybox", image);
        let (code, said) = shell.run(&script).await;
        transcript += &said;
        assert_eq!(code, block.exit, "{}:\n{transcript}", block.place());
    }
    println!("{transcript}");
    assert!(transcript.contains(" Running "), "{transcript}");
}
