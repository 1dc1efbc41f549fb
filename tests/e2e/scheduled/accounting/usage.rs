//! `laycan usage`, for an admin and for a tenant.

use std::time::Instant;

use serde_json::{Value, json};

use crate::harness::*;

const RECORD: Kind = Kind::cluster("laycan.dev/v1alpha1", "usagerecords");

fn record(name: &str, start: i64, end: i64, resources: &[&str], rows: Vec<Value>) -> Value {
    let [start, end] = [start, end].map(|second| jiff::Timestamp::from_second(second).unwrap());
    let spec = json!({"start": start, "end": end, "resources": resources, "rows": rows});
    json!({"apiVersion": RECORD.api_version, "kind": "UsageRecord", "metadata": {"name": name}, "spec": spec})
}

#[tokio::test]
async fn use_is_recorded_outlives_all_else_and_shows_a_tenant_only_its_own() {
    let cluster = Cluster::scheduled().await;
    let operator = cluster.start_operator(&[]).await;
    let (admin, tenant) = (cluster.admin(), cluster.tenant("lab").await.through(&operator.address));
    // March 2025, and a record that cannot be read.
    let rows = vec![
        json!({"queue": "old/ml", "namespace": "lab", "user": "=ann", "booked": "360000", "used": "36000"}),
    ];
    cluster.create(RECORD, record("march", 1_740_787_200, 1_743_465_600, &[GPU], rows)).await;
    cluster
        .create(
            RECORD,
            record("odd", 0, 60, &[GPU], vec![json!({"queue": "old", "booked": "much"})]),
        )
        .await;

    cluster.add_pool("pool", 2, json!({"budget": {"period": "Month", "hours": {GPU: 1000}}})).await;
    let mut booking = gpu_reservation("train", "pool", 8, in_seconds(0), "1h");
    booking["metadata"]["annotations"] = json!({"laycan.dev/booked-by": "bob"});
    cluster.create(RESERVATION, booking).await;
    cluster.wait_for_phase("train", "Active").await;
    for (name, label, gpus) in
        [("worker", ("reservation", "train"), 4), ("borrower", ("queue", "pool"), 2)]
    {
        cluster.create(POD, gated_pod(name, label, gpus)).await;
        cluster.run_pod(name).await;
    }
    cluster
        .wait_for(QUEUE, "pool", "borrowed from", |it| it["status"]["borrowed"][GPU] == "2")
        .await;
    admin.run("queues").await.expect(0, &["nvidia.com/gpu hours left until"]);
    super::dashboard::check(&cluster, &operator).await;
    cluster.kubectl(&["delete", "pods,reservations.laycan.dev,queues.laycan.dev", "--all"]).await;

    let usage = async |user: &User, flags: &str| {
        let output = user.command(&format!("usage -o json {flags}")).output().await.unwrap();
        serde_json::from_str::<Value>(&printed(Ok(output)).unwrap()).unwrap()["rows"].take()
    };
    let rows = eventually("a record", async || {
        let rows = usage(&admin, "--from -1h").await;
        let is_whole = rows[0]["borrowedHours"].as_f64() > Some(0.0)
            && rows[1]["usedHours"].as_f64() > Some(0.0);
        if is_whole { Ok(rows) } else { Err(rows.to_string()) }
    })
    .await;
    assert_eq!(
        json!([rows[0]["user"], rows[1]["user"], rows[1]["queue"], rows[1]["namespace"]]),
        json!(["", "bob", "pool", "default"])
    );
    assert!(
        rows[1]["bookedHours"].as_f64().unwrap()
            >= 2.0 * rows[1]["usedHours"].as_f64().unwrap() - 0.001,
        "{rows}"
    );

    assert_eq!(usage(&tenant, "--from -1h").await, json!([]));
    tenant
        .run("usage --month 2025-03")
        .await
        .expect(0, &["in namespace lab only", "=ann", "100.00"]);
    tenant
        .run("usage --month 2025-03 --by user -o csv")
        .await
        .expect(0, &["'=ann,nvidia.com/gpu,100,10,0"]);
    tenant
        .run("usage -n default")
        .await
        .expect(1, &["may not list reservations in namespace default"]);
    admin
        .run("usage --from 2025-03-10")
        .await
        .expect(0, &["estimated", "leaving out UsageRecord odd"]);
}

#[tokio::test]
#[ignore = "a measurement: make bench-pods"]
async fn a_year_of_a_thousand_users() {
    let cluster = Cluster::local().await;
    let (mut random, mut end, mut bytes) =
        (fastrand::Rng::with_seed(1), in_seconds(0).as_second() / 60 * 60, 0);
    // The most that are kept at once.
    for (count, length) in [(20, 60), (8, 900), (30, 3600), (66, 86_400), (10, 30 * 86_400)] {
        for _ in 0..count {
            let mut numbers = || {
                [64_000, 1 << 39, 8]
                    .map(|most: i128| (random.i128(1..=most) * i128::from(length)).to_string())
                    .join(" ")
            };
            let rows = (0..1000).map(|user| {
                let (team, name) = (user % 100, format!("first.last-{user}@example.com"));
                json!({"queue": format!("gpus/research/team-{team}"), "namespace": format!("team-{team}"), "user": name, "booked": numbers(), "used": numbers(), "borrowed": numbers()})
            });
            let record = record(
                &format!("r{end}"),
                end - length,
                end,
                &["cpu", "memory", GPU],
                rows.collect(),
            );
            bytes += record.to_string().len();
            cluster.create(RECORD, record).await;
            end -= length;
        }
    }
    let began = Instant::now();
    let said = cluster
        .admin()
        .run("usage --from -400d --by queue -r nvidia.com/gpu -o csv")
        .await
        .expect(0, &[]);
    println!("{} MiB of records, read in {:.1?}", bytes >> 20, began.elapsed());
    assert_eq!(said.text.lines().count(), 101);
}
