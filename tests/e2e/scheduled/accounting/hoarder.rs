//! One team books nearly all of 256 GPUs and runs nothing, while three others have work.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::*;

const TEAMS: [&str; 3] = ["vision", "speech", "search"];
const LEAD_TIME: Duration = Duration::from_secs(30);

/// Of the pods that are bound, and whose names begin with `prefix`.
async fn gpus_of(cluster: &Cluster, prefix: &str) -> u32 {
    let pods = cluster.list(POD).await;
    let bound = pods
        .iter()
        .filter(|pod| name_of(pod).starts_with(prefix) && pod["spec"]["nodeName"].is_string());
    let gpus = |pod: &Value| {
        pod["spec"]["containers"][0]["resources"]["limits"][GPU]
            .as_str()
            .unwrap()
            .parse::<u32>()
            .unwrap()
    };
    bound.map(gpus).sum()
}

async fn wait_for_gpus(cluster: &Cluster, prefix: &str, least: u32) -> u32 {
    eventually(&format!("{least} GPUs of pods {prefix}*"), async || {
        let gpus = gpus_of(cluster, prefix).await;
        if gpus >= least { Ok(gpus) } else { Err(gpus.to_string()) }
    })
    .await
}

#[tokio::test]
async fn a_hoarders_gpus_run_the_pods_of_others_until_its_own_come() {
    let cluster = Cluster::scheduled().await;
    let _operator = cluster.start_operator(&[]).await;
    let lead_time = format!("{}s", LEAD_TIME.as_secs());
    let spec = json!({"placement": "Nodes", "leadTime": lead_time, "bookUpTo": "Maximum", "idle": {"lendAfter": "3s"}});
    cluster.add_pool("pool", 32, spec).await;
    for team in TEAMS.into_iter().chain(["hoarder"]) {
        cluster
            .create(
                QUEUE,
                queue(team, json!({"parentName": "pool", "capacity": {"default": "1w"}})),
            )
            .await;
    }
    let mut hoard = gpu_reservation("hoard", "hoarder", 8, in_seconds(0), "1d");
    hoard["spec"]["requests"][0]["count"] = json!(31);
    cluster.create(RESERVATION, hoard).await;
    cluster.wait_for_phase("hoard", "Active").await;

    for (team, gpus) in TEAMS.into_iter().zip([8, 4, 2]) {
        for index in 0..96 / gpus {
            cluster.create(POD, gated_pod(&format!("{team}-{index}"), ("queue", team), gpus)).await;
        }
    }
    let lent = wait_for_gpus(&cluster, "", 244).await;
    cluster.wait_for(QUEUE, "pool", "borrowed", |it| it["status"]["borrowed"][GPU] == "256").await;
    cluster.admin().run("timeline -q pool").await.expect(0, &["BORROWED", "248/256       256"]);

    let began = Instant::now();
    for index in 0..8 {
        cluster.create(POD, gated_pod(&format!("own-{index}"), ("reservation", "hoard"), 8)).await;
    }
    wait_for_gpus(&cluster, "own-", 64).await;
    let (waited, busy) = (began.elapsed(), gpus_of(&cluster, "").await);
    println!(
        "{lent} GPUs ran pods; the owner's were bound after {waited:.1?}, and {busy} ran then"
    );
    assert!(waited < LEAD_TIME && busy >= 244, "{waited:?}, {busy}");

    cluster.wait_for(RESERVATION, "hoard", "in use", |it| it["status"]["lent"][GPU] == "184").await;
    let table = cluster.kubectl(&["get", "lcr", "hoard"]).await;
    assert!(table.contains("USES") && table.contains(" 64 nvidia.com/gpu "), "{table}");
}
