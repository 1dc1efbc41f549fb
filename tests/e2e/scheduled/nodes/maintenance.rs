//! `laycan maintenance`.

use serde_json::json;

use super::story::*;
use crate::harness::*;

#[tokio::test]
async fn a_dry_run_says_who_would_move_and_who_would_suffer() {
    let story = Story::new("works", 3, json!({})).await;
    let admin = story.admin();
    story.book(story.request("train", 1, 8, 7200)).await;
    story.book(story.request("tune", 1, 8, 7200)).await;
    let command = |rest: &str| format!("maintenance firmware -q works --at +2h --for 6h {rest}");

    admin.run(&command("--nodes works-7")).await.expect(1, &["no node named \"works-7\""]);
    let both = admin.run(&command("--nodes works-0,works-1 --dry-run")).await;
    both.expect(
        3,
        &[
            "works/train: from works-0 to works-2",
            "At risk:\n  works/tune",
            "works-1 has maintenance",
        ],
    );
    assert!(story.get(QUEUE, "works").await["spec"]["maintenance"].is_null());

    admin.run(&command("--nodes works-0")).await.expect(0, &["Scheduled", "no booking at risk"]);
    story.wait_for_nodes("train", &[2]).await;
    assert_eq!(
        story.ask(story.request("third", 1, 8, 7200)).await["status"]["phase"],
        "Waitlisted"
    );
    admin.run("maintenance firmware -q works --cancel").await.expect(0, &["Cancelled"]);
    story.wait_for_nodes("third", &[0]).await;
}

#[tokio::test]
async fn a_node_that_goes_down_in_its_maintenance_is_not_counted_twice() {
    let story = Story::new("down", 2, json!({"placement": "Pool"})).await;
    story.book(story.request("after", 2, 8, 7200)).await;
    story
        .admin()
        .run("maintenance power -q down --nodes down-0 --at now --for 1h")
        .await
        .expect(0, &[]);
    story.wait_for_gpus(8).await;
    // It is still up, and emptier than the other will be.
    for name in ["a", "b"] {
        assert_eq!(story.start_pod(gated_pod(name, ("queue", story.name), 2)).await, story.node(1));
    }
    story.set_node_ready(&story.node(0), false).await;
    story.wait_for_node_changes().await;
    story.wait_for_gpus(8).await;
    story.book(story.request("later", 2, 8, 14_400)).await;
    assert_eq!(condition(&story.get(RESERVATION, "after").await, "AtRisk")["status"], "False");
}
