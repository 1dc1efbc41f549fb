//! `spec.application`: a booking follows its application on a real ResourceManager.

use serde_json::{Value, json};

use crate::{
    harness::{Cluster, QUEUE, RESERVATION, gpu_queue, gpu_reservation, in_seconds},
    servers::Site,
    support::{Laycan, finish},
};

async fn book(kube: &Cluster, name: &str, gpus: u32, link: Option<(&str, &str)>) {
    let mut booking = gpu_reservation(name, "pool", gpus, in_seconds(0), "2h");
    if let Some((cluster, id)) = link {
        booking["spec"]["application"] = json!({"yarn": {"clusterName": cluster, "id": id}});
    }
    kube.create(RESERVATION, booking).await;
}

/// Waits until a field of `status.application` contains `text`, and gives the whole status.
async fn shows(kube: &Cluster, name: &str, field: &str, text: &str) -> Value {
    let holds = |booking: &Value| {
        let value = booking["status"]["application"][field].as_str();
        value.is_some_and(|value| value.contains(text))
    };
    kube.wait_for(RESERVATION, name, text, holds).await["status"].take()
}

#[tokio::test]
async fn the_master_shows_and_only_its_end_frees_the_booking() {
    let site = Site::new("2.10.2");
    let (rm, mut node, laycan) =
        tokio::join!(site.start(&["resourcemanager"]), site.start_node(), Laycan::start());
    let id = node.command("submit wordcount managed").await;
    let kube = &laycan.kube;
    laycan.add_cluster("prod", json!({"resourceManagers": [rm.url]})).await;
    let selector = json!({"matchLabels": {"team": "other"}});
    let theirs = json!({"resourceManagers": [rm.url], "namespaceSelector": selector});
    laycan.add_cluster("theirs", theirs).await;
    kube.create(QUEUE, gpu_queue("pool", 12)).await;

    book(kube, "train", 8, Some(("prod", &id))).await;
    book(kube, "unknown", 1, Some(("prod", "application_1_0002"))).await;
    book(kube, "foreign", 1, Some(("theirs", &id))).await;
    let running = shows(kube, "train", "state", "RUNNING").await;
    assert_eq!(running["application"]["master"]["rpcAddress"], "localhost:9100");
    shows(kube, "unknown", "message", "no such application").await;
    let foreign = shows(kube, "foreign", "message", "namespaceSelector").await;
    assert_eq!(foreign["application"].get("master"), None);
    book(kube, "next", 8, None).await;
    kube.wait_for_phase("next", "Waitlisted").await;

    // It accepts connections and answers nothing. Lookups hang while admissions go on.
    rm.signal("STOP");
    book(kube, "meanwhile", 1, Some(("prod", &id))).await;
    let admitted = kube.wait_for_phase("meanwhile", "Active").await;
    assert_eq!(admitted["status"]["application"].get("message"), None);
    let silent = shows(kube, "train", "message", "no answer in time").await;
    assert_eq!([&silent["phase"], &silent["end"]], [&running["phase"], &running["end"]]);
    assert_eq!(silent["application"]["master"], running["application"]["master"]);
    rm.signal("CONT");

    finish(&rm.url, &id, "SUCCEEDED").await;
    let ended = kube.wait_for_phase("train", "Completed").await["status"]["application"].take();
    assert_eq!((&ended["finalStatus"], ended.get("message")), (&json!("SUCCEEDED"), None));
    kube.wait_for_phase("next", "Active").await;
    for untouched in ["unknown", "foreign"] {
        assert_eq!(kube.get(RESERVATION, untouched).await["status"]["phase"], "Active");
    }
}
