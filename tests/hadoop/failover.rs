//! A real pair of ResourceManagers, failed over while lookups run.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    harness::eventually,
    servers::{Jvm, Site},
    support::{DRIVER, Laycan, YARN_CLUSTER, get},
};

#[tokio::test]
async fn a_standby_that_answers_200_with_refresh() {
    fail_over("2.6.5", 200, "refresh").await;
}

#[tokio::test]
async fn a_standby_that_answers_307() {
    fail_over("3.4.1", 307, "location").await;
}

async fn fail_over(version: &'static str, standby_status: u16, standby_header: &str) {
    let site = Site::new(version).failover(&["rm1", "rm2"]);
    let (mut first, mut second, laycan) = tokio::join!(
        site.start_as("rm1", &["resourcemanager"]),
        site.start_as("rm2", &["resourcemanager"]),
        Laycan::start(),
    );
    let urls = [first.url.clone(), second.url.clone()];
    laycan.add_cluster("ha", json!({"resourceManagers": urls, "access": "Anonymous"})).await;
    none_is_active(&laycan, version, &urls).await;

    first.command("active").await;
    let mut node = site.start_node().await;
    let id = node.command("submit wordcount managed").await;
    laycan.wait_for_phase("ha", &id, "Running").await;
    let standby = get(format!("{}/ws/v1/cluster/apps/{id}", second.url)).await;
    assert_eq!(standby.status, standby_status);
    assert!(standby.headers.contains_key(standby_header));
    standby.record(version, "standby", &id);

    let (answers, done) = (RefCell::new(Vec::new()), Cell::new(false));
    let lookups = async {
        while !done.get() {
            let answer = get(laycan.url(&format!("/v1/yarn/ha/apps/{id}"))).await;
            answers.borrow_mut().push(answer.json());
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
    };
    let followed_to = async |rm: &Jvm| {
        eventually("lookups to follow", async || {
            let last = answers.borrow().last().cloned().unwrap_or_default();
            let followed = last["source"]["endpoint"] == rm.url && last["phase"] == "Running";
            followed.then_some(()).ok_or(last.to_string())
        })
        .await;
        // As REEF asks: no token, and a trailing slash.
        let page = get(laycan.url(&format!("/proxy/{id}/Reef/v1/Driver/"))).await;
        assert_eq!(page.body, DRIVER);
    };
    let failovers = async {
        followed_to(&first).await;
        first.command("standby").await;
        second.command("active").await;
        followed_to(&second).await;
        second.command("standby").await;
        first.command("active").await;
        followed_to(&first).await;
        first.kill().await;
        second.command("active").await;
        followed_to(&second).await;
        done.set(true);
    };
    tokio::join!(lookups, failovers);

    // A takeover that outlasts laycan's patience may be a 503 or a 504. Nothing else may go wrong.
    let answers = answers.into_inner();
    let (found, failed): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer["id"] == id);
    println!("{version}: {} lookups answered, {} refused", found.len(), failed.len());
    for answer in failed {
        let reason = &answer["reason"];
        assert!(reason == "NoActiveResourceManager" || reason == "Timeout", "{answer}");
    }
    for answer in found {
        assert!(answer["phase"] == "Running" || answer["phase"] == "Pending", "{answer}");
    }
    let has_moved = |cluster: &Value| cluster["status"]["active"] == urls[1];
    laycan.kube.wait_for(YARN_CLUSTER, "ha", "the second active", has_moved).await;
}

async fn none_is_active(laycan: &Laycan, version: &str, urls: &[String; 2]) {
    laycan.wait_for_cluster("ha", "NoActiveResourceManager").await;
    let id = "application_1_0001";
    let each = json!(urls.each_ref().map(|url| json!({"endpoint": url, "error": "standby"})));
    // A JVM that has just started may be too slow to say so at first.
    eventually("both to be listed as standby", async || {
        let refusal = get(laycan.url(&format!("/v1/yarn/ha/apps/{id}"))).await;
        assert_eq!(refusal.status, 503);
        (refusal.json()["endpoints"] == each).then_some(()).ok_or(refusal.body)
    })
    .await;

    let alone = get(format!("{}/ws/v1/cluster/apps/{id}", urls[0])).await;
    assert_eq!((alone.status, alone.headers.get("location")), (307, None));
    alone.record(version, "alone", id);
    get(format!("{}/ws/v1/cluster/info", urls[0])).await.record(version, "standby-info", id);
}
