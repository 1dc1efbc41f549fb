//! Backup and restore, by the steps of `docs/operations.md`.

use serde_json::{Value, json};

use crate::harness::*;

async fn back_up(cluster: &Cluster) -> Value {
    let dump = cluster.kubectl(&["get", "laycan,usagerecords", "-A", "-o=json"]).await;
    let mut list: Value = serde_json::from_str(&dump).unwrap();
    for object in list["items"].as_array_mut().unwrap() {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.retain(|field, _| !["uid", "resourceVersion"].contains(&field.as_str()));
    }
    list
}

#[tokio::test]
async fn bookings_survive_a_move_to_a_new_cluster() {
    let start = tomorrow();
    let old = Cluster::local().await;
    let operator = old.start_operator(&[]).await;
    old.apply(gpu_queue("pool", 8)).await;
    old.apply(gpu_reservation("running", "pool", 8, in_seconds(-60), "1h")).await;
    let running = old.wait_for_phase("running", "Active").await;
    // Edited, since a restore starts its generation again from 1.
    old.apply(gpu_reservation("winner", "pool", 4, start, "1h")).await;
    old.apply(gpu_reservation("winner", "pool", 8, start, "1h")).await;
    let winner = old.wait_for_phase("winner", "Admitted").await;
    // Restored first and first by name, so it would win a fresh contest.
    old.apply(gpu_reservation("loser", "pool", 8, start, "1h")).await;
    old.wait_for_phase("loser", "Waitlisted").await;
    let minute = json!({"start": "2027-01-01T00:00:00Z", "end": "2027-01-01T00:01:00Z", "resources": [], "rows": []});
    old.apply(json!({"apiVersion": "laycan.dev/v1alpha1", "kind": "UsageRecord", "metadata": {"name": "past"}, "spec": minute})).await;
    let mut backup = back_up(&old).await;
    drop((operator, old));

    let new = Cluster::local().await;
    let history = History::of(&new, RESERVATION).await;
    let held = new.start_operator(&["--hold"]).await;
    let apply = ["apply", "--server-side", "--force-conflicts", "-f", "-"];
    new.try_kubectl(&apply, &backup.to_string()).await.unwrap();
    let unrestored = new.list(RESERVATION).await;
    assert!(unrestored.iter().all(is_unjudged), "{unrestored:?}");
    assert_eq!(
        new.kubectl(&["get", "usagerecords/past", "-o=jsonpath={.spec.end}"]).await,
        minute["end"]
    );
    backup["items"].as_array_mut().unwrap().retain(|object| object["kind"] != "UsageRecord");
    new.try_kubectl(&[&apply[..], &["--subresource=status"]].concat(), &backup.to_string())
        .await
        .unwrap();
    assert_eq!(held.metric("laycan_writes_total", &[]).await.unwrap_or(0.0), 0.0);

    // As in a rolling update, the held replica is still there when the next one starts.
    let _operator = new.start_operator(&[]).await;
    new.apply(gpu_reservation("newcomer", "pool", 1, start, "1h")).await;
    new.wait_for_phase("newcomer", "Waitlisted").await;
    for (before, phase) in [(running, "Active"), (winner, "Admitted")] {
        let after = new.wait_for_phase(name_of(&before), phase).await;
        assert_eq!(after["status"]["booking"], before["status"]["booking"]);
    }
    assert!(!history.ever_in("Admitted").contains("loser"));

    new.delete(RESERVATION, "winner").await;
    new.wait_for_phase("loser", "Admitted").await;
}
