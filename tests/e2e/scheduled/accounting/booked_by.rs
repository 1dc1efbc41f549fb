//! The annotation that says who booked, with the chart's webhook and without it.

use serde_json::{Value, json};

use crate::{harness::*, scheduled::workloads::chart};

const BOOKED_BY: &str = "laycan.dev/booked-by";

fn named(mut object: Value, user: &str) -> Value {
    object["metadata"]["annotations"][BOOKED_BY] = json!(user);
    object
}

/// Who the object would say has booked, once `user` had done that to it.
async fn signed(
    cluster: &Cluster,
    user: &str,
    verb: &str,
    object: &Value,
) -> Result<Value, String> {
    let words = [verb, "--as", user, "--dry-run=server", "-o=json", "-f", "-"];
    let stored: Value =
        serde_json::from_str(&cluster.try_kubectl(&words, &object.to_string()).await?).unwrap();
    Ok(stored["metadata"]["annotations"][BOOKED_BY].clone())
}

#[tokio::test]
async fn a_name_is_true_or_absent() {
    let cluster = Cluster::scheduled().await;
    let operator = cluster.start_operator(&["--webhook-listen=127.0.0.1:0"]).await;
    chart::apply(&cluster, chart::render(&[], chart::POLICIES).await).await;
    cluster
        .kubectl(&[
            "create",
            "rolebinding",
            "users",
            "--clusterrole=edit",
            "--user=ann",
            "--user=bob",
        ])
        .await;
    cluster.create(QUEUE, gpu_queue("pool", 8)).await;
    let booking = gpu_reservation("train", "pool", 1, tomorrow(), "1h");
    let forged = named(booking.clone(), "bob");

    eventually("the policy", async || match signed(&cluster, "ann", "create", &forged).await {
        Err(error) if error.contains("must be ann or absent") => Ok(()),
        other => Err(format!("{other:?}")),
    })
    .await;
    assert_eq!(signed(&cluster, "ann", "create", &booking).await, Ok(Value::Null));

    chart::install_webhooks(&cluster, &operator).await;
    eventually("the webhook", async || signed(&cluster, "ann", "create", &forged).await).await;
    cluster.try_kubectl(&["create", "--as=ann", "-f", "-"], &forged.to_string()).await.unwrap();
    let mut stored = cluster.wait_for_phase("train", "Admitted").await;
    assert_eq!(stored["metadata"]["annotations"][BOOKED_BY], "ann");
    stored["metadata"]["annotations"] = Value::Null;
    for edit in [stored.clone(), named(stored.clone(), "bob")] {
        assert_eq!(signed(&cluster, "bob", "replace", &edit).await.unwrap(), "ann");
    }
    // As when an admin restores a backup.
    cluster
        .create(RESERVATION, named(gpu_reservation("restored", "pool", 1, tomorrow(), "1h"), "bob"))
        .await;
    assert_eq!(
        cluster.get(RESERVATION, "restored").await["metadata"]["annotations"][BOOKED_BY],
        "bob"
    );

    // A name that was put on a Job before it booked counts for nothing.
    let container = json!({"name": "app", "image": "none", "resources": {"limits": {GPU: "1"}}});
    let template = json!({"spec": {"restartPolicy": "Never", "containers": [container]}});
    let metadata =
        json!({"name": "job", "annotations": {"laycan.dev/duration": "1h", BOOKED_BY: "bob"}});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"suspend": true, "template": template}});
    cluster.try_kubectl(&["create", "--as=ann", "-f", "-"], &job.to_string()).await.unwrap();
    cluster.kubectl(&["label", "job/job", "laycan.dev/book=pool", "--as=ann"]).await;
    let of_job = eventually("the Job's Reservation", async || {
        cluster
            .list(RESERVATION)
            .await
            .into_iter()
            .find(|it| name_of(it).starts_with("job-"))
            .ok_or("none".into())
    })
    .await;
    assert_eq!(of_job["metadata"]["annotations"][BOOKED_BY], "ann");

    operator.kill();
    assert!(
        signed(&cluster, "bob", "replace", &named(stored, "bob"))
            .await
            .unwrap_err()
            .contains("must be ann")
    );
    assert_eq!(
        signed(&cluster, "bob", "create", &gpu_reservation("later", "pool", 1, tomorrow(), "1h"))
            .await,
        Ok(Value::Null)
    );
}
