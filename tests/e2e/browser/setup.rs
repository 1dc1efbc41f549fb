//! `laycan ui`, and a calendar for it to show.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::chromium::Server;
use crate::harness::*;

/// Gives the link that it prints too.
pub async fn ui(user: &User) -> (Server, String) {
    let page = Server::start(user.command("ui --listen 127.0.0.1:0"), r"127.0.0.1:(\d+)/").await;
    let link = page.line.split(' ').find(|word| word.starts_with("http")).unwrap().to_owned();
    (page, link)
}

/// So many hours after the present hour began.
pub fn clock() -> impl Fn(i64) -> Timestamp {
    let hour = Timestamp::from_second(in_seconds(0).as_second() / 3600 * 3600).unwrap();
    move |hours| hour + SignedDuration::from_hours(hours)
}

/// A week on 256 GPUs, with one request that waits and one booking that maintenance puts at risk.
pub async fn fill_a_week(cluster: &Cluster) {
    let (admin, at) = (cluster.admin(), clock());
    let capacity = json!({"cpu": 2048, "memory": "16Ti", GPU: 256});
    cluster.create(QUEUE, queue("gpu-pool", json!({"capacity": capacity}))).await;
    for (name, parent, share) in [
        ("research", "gpu-pool", "75%"),
        ("language", "research", "2w"),
        ("vision", "research", "1w"),
        ("serving", "gpu-pool", "1w"),
    ] {
        let spec = json!({"parentName": parent, "capacity": {"default": share}});
        cluster.create(QUEUE, queue(name, spec)).await;
        cluster.wait_for_condition(QUEUE, name, "Ready", "True").await;
    }
    for (name, queue, gpus, start, hours, code) in [
        ("chat-fleet", "serving", 32, 0, 150, 0),
        ("pretrain-7b", "language", 96, 0, 52, 0),
        ("segmenter", "vision", 40, 0, 20, 0),
        ("tokenizer-ablation", "language", 32, 9, 18, 0),
        ("diffusion-xl", "vision", 48, 30, 44, 0),
        ("launch-day", "serving", 32, 44, 16, 0),
        ("reward-model", "language", 64, 58, 22, 0),
        ("video-encoder", "vision", 32, 90, 48, 0),
        ("long-context", "language", 128, 100, 30, 0),
        ("distil", "language", 48, 136, 20, 0),
        ("pretrain-30b", "language", 128, 24, 18, 3),
    ] {
        let size = format!("--gpus {gpus} --cpu {} --memory {}Gi", gpus * 6, gpus * 40);
        let words =
            format!("book {name} -n {queue} -q {queue} {size} --for {hours}h --at {}", at(start));
        admin.run(&words).await.expect(code, &[]);
    }
    let request = json!({"name": "eval", "count": 2, "resources": {GPU: 8, "cpu": 96, "memory": "512Gi"}, "duration": "5h"});
    let nightly = json!({"queueName": "vision", "recurrence": {"schedule": "0 0 * * *"}, "requests": [request]});
    cluster.create(RESERVATION, reservation("nightly-eval", nightly)).await;
    cluster.wait_for_condition(RESERVATION, "nightly-eval", "Ready", "True").await;
    let window = json!({"start": at(112), "end": at(124), "capacity": {GPU: 128}});
    cluster.patch(QUEUE, "gpu-pool", json!({"spec": {"capacityWindows": [window]}})).await;
}
