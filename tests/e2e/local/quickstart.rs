//! The examples, as `kubectl get` and Prometheus show them.

use serde_json::Value;

use crate::harness::*;

/// The cell under `column`, in the row of a kubectl table that mentions `name`.
fn cell(table: &str, name: &str, column: &str) -> String {
    let header = table.lines().next().unwrap();
    let at = format!("  {header}  ").find(&format!("  {column}  "));
    let at = at.unwrap_or_else(|| panic!("no {column} in\n{table}"));
    let row = table.lines().find(|row| row.starts_with(&format!("{name} "))).unwrap();
    let rest: String = row.chars().skip(at).collect();
    rest.split("  ").next().unwrap().to_owned()
}

async fn quickstart() -> (Operator, Cluster) {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    cluster.kubectl(&["apply", "-f", "examples/quickstart/queues.yaml"]).await;
    cluster.wait_for_condition(QUEUE, "research", "Ready", "True").await;
    cluster.kubectl(&["apply", "-f", "examples/quickstart/train.yaml"]).await;
    cluster.wait_for_phase("train", "Active").await;
    cluster.kubectl(&["apply", "-f", "examples/quickstart/waiter.yaml"]).await;
    cluster.wait_for_phase("sweep", "Waitlisted").await;
    let is_booked = |queue: &Value| queue["status"]["booked"][GPU] == "16";
    cluster.wait_for(QUEUE, "research", "16 GPUs booked", is_booked).await;
    (operator, cluster)
}

#[tokio::test]
async fn printer_columns_tell_the_story() {
    let (_operator, cluster) = quickstart().await;
    let train = cluster.get(RESERVATION, "train").await;

    let table = cluster.kubectl(&["get", "lcr"]).await;
    assert_eq!(cell(&table, "train", "QUEUE"), "research");
    assert_eq!(cell(&table, "train", "PHASE"), "Active");
    assert_eq!(cell(&table, "train", "START"), train["status"]["start"]);
    assert_eq!(cell(&table, "train", "END"), train["status"]["end"]);
    assert_eq!(cell(&table, "sweep", "PHASE"), "Waitlisted");
    assert_eq!(cell(&table, "sweep", "REASON"), "Overcommit");

    let table = cluster.kubectl(&["get", "lcq"]).await;
    assert_eq!(cell(&table, "research", "PARENT"), "gpu-pool");
    assert_eq!(cell(&table, "research", "READY"), "True");

    let everything = cluster.kubectl(&["get", "laycan", "-A"]).await;
    for name in ["queue.laycan.dev/gpu-pool", "reservation.laycan.dev/sweep"] {
        assert!(everything.contains(name), "{everything}");
    }
}

#[tokio::test]
async fn metrics_follow_the_calendar_and_forget_what_is_deleted() {
    let (operator, cluster) = quickstart().await;
    let expect = async |name: &str, labels: &[(&str, &str)], wanted: Option<f64>| {
        eventually(&format!("{name} {labels:?} to be {wanted:?}"), async || {
            let seen = operator.metric(name, labels).await;
            if seen == wanted { Ok(()) } else { Err(operator.get("/metrics").await.1) }
        })
        .await;
    };
    let gpus = [("queue", "research"), ("resource", GPU)];
    expect("laycan_leader", &[], Some(1.0)).await;
    expect("laycan_queue_booked", &gpus, Some(16.0)).await;
    expect("laycan_queue_guaranteed", &gpus, Some(16.0)).await;
    expect("laycan_reservations", &[("phase", "Waitlisted")], Some(1.0)).await;
    expect("laycan_decisions_total", &[("reason", "Overcommit")], Some(1.0)).await;
    expect("laycan_reservations_at_risk", &[], Some(0.0)).await;

    // An alert on a metric that is not there would never fire.
    let alerts = std::fs::read_to_string(repo("deploy/chart/files/alerts.yaml")).unwrap();
    let page = operator.get("/metrics").await.1;
    let words = alerts.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    for name in words.filter(|word| word.starts_with("laycan_")) {
        // One that names objects has no series while there are none to name.
        let declared = format!("# TYPE {} ", name.trim_end_matches("_total"));
        assert!(
            page.contains(&declared) || page.contains(&format!("\n{name}")),
            "no metric {name}"
        );
    }

    cluster.delete(QUEUE, "research").await;
    expect("laycan_queue_guaranteed", &gpus, None).await;
    expect("laycan_reservations_at_risk", &[], Some(1.0)).await;
}

#[tokio::test]
async fn the_api_server_accepts_every_example() {
    let cluster = Cluster::local().await;
    let apply = ["apply", "--dry-run=server", "--recursive", "-f", "examples"];
    let accepted = cluster.kubectl(&apply).await;
    assert!(accepted.contains("reservation.laycan.dev/train"), "{accepted}");
}
