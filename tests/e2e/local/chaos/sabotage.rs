//! Two requests for all of a queue, and the first one's yes arrives last. That is harmless, unless
//! the proxy takes a safeguard away.

use serde_json::json;

use super::{
    Action, Audit, Cluster, Replica, Sabotage, Tally, eventually, home, name_of, now, retry,
    set_up, settle,
};
use crate::promises::{timestamp, workload};

const WRITES_TO_FIRST: Option<&str> = Some(r#""name":"first""#);

async fn late_yes(cluster: &Cluster, audit: &Audit, fail_over: bool, sabotage: Option<Sabotage>) {
    let request =
        json!({"name": "all", "resources": {workload::GPU: 8}, "count": 1, "duration": "1m"});
    let spec = json!({"queueName": "ml", "start": timestamp(now() + 600), "requests": [request]});
    let [first, mut second] =
        ["first", "second"].map(|name| workload::reservation("red", name, spec.clone()));
    second["spec"]["priority"] = json!(1);
    let tally = Tally::default();
    let start = async || {
        let replica = Replica::start(cluster, &tally, sabotage).await;
        replica.proxy.link.hold_matching.send_replace(WRITES_TO_FIRST);
        replica
    };

    let mut replica = start().await;
    let link = replica.proxy.link.clone();
    let held = async |wanted: fn(usize) -> bool| {
        eventually("the held writes", async || {
            let held = *link.held.borrow();
            wanted(held).then_some(()).ok_or(held.to_string())
        })
        .await;
    };
    retry(cluster, &Action::Apply(first.clone())).await;
    held(|count| count > 0).await;
    if fail_over {
        replica.process.signal("KILL");
    }
    retry(cluster, &Action::Apply(second.clone())).await;
    if fail_over {
        replica = start().await;
    }
    eventually("an answer to the second", async || {
        let stored = json!(home(cluster, &second).get(name_of(&second)).await.unwrap());
        stored["status"].get("phase").map(drop).ok_or(stored.to_string())
    })
    .await;
    link.hold_matching.send_replace(None);
    held(|count| count == 0).await;
    replica.proxy.link.hold_matching.send_replace(None);

    if sabotage.is_none() {
        settle(cluster, audit).await;
        retry(cluster, &Action::Delete(first)).await;
        retry(cluster, &Action::Delete(second)).await;
    }
}

async fn overcommits_only_with(sabotage: Sabotage, fail_over: bool) {
    let cluster = Cluster::local().await;
    let (_, audit) = set_up(&cluster).await;
    late_yes(&cluster, &audit, fail_over, None).await;
    late_yes(&cluster, &audit, fail_over, Some(sabotage)).await;
    let violation =
        eventually("a violation", async || audit.violation().ok_or("none".into())).await;
    assert!(violation.contains(r#"promise 1: Queue("ml") has 16 of 8"#), "{violation}");
}

#[tokio::test]
async fn without_the_fence_the_checker_finds_an_overcommit() {
    overcommits_only_with(Sabotage::NoFence, true).await;
}

#[tokio::test]
async fn with_a_lost_write_freed_the_checker_finds_an_overcommit() {
    overcommits_only_with(Sabotage::FreeOnRead, false).await;
}
