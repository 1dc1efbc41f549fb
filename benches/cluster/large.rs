//! 100,000 Reservations, 2,000 Queues and 5,000 named Nodes: memory, a restart, and a quiet minute.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    harness::{
        Cluster, GPU, Operator, QUEUE, RESERVATION, eventually, queue, reservation, tomorrow,
    },
    meters::{Usage, api_writes_where},
    report::row,
    subject::IN_FLIGHT,
};

const RESERVATIONS: usize = 100_000;
const NODES: usize = 5000;
const QUEUES: usize = 2000;
/// The root's children. The other queues are theirs.
const DIVISIONS: usize = 40;
/// With the starts within so many days, about a fifth are refused.
const DAYS: i64 = 6;
const QUIET: Duration = Duration::from_secs(60);

/// One or two pods of 1, 2, 4 or 8 GPUs, for 1 to 12 hours.
fn request(index: usize, first_start: Timestamp) -> Value {
    let mut rng = fastrand::Rng::with_seed(index as u64);
    let gpus = 1 << rng.u32(..4);
    let spec = json!({
        "queueName": format!("q{}", rng.usize(DIVISIONS..QUEUES - 1)),
        "start": first_start + SignedDuration::from_mins(rng.i64(0..DAYS * 24 * 60)),
        "requests": [{
            "name": "workers",
            "count": rng.u32(1..=2),
            "resources": {GPU: gpus, "cpu": 8 * gpus},
            "duration": format!("{}h", rng.u32(1..=12)),
        }],
    });
    reservation(&format!("job-{index}"), spec)
}

async fn fill(cluster: &Cluster) {
    let add_node = async |index| {
        cluster.add_node(&format!("node-{index}"), json!({}), json!({GPU: "8"})).await
    };
    stream::iter(0..NODES).for_each_concurrent(IN_FLIGHT, add_node).await;
    cluster.create(QUEUE, queue("pool", json!({"nodeSelector": {}, "placement": "Nodes"}))).await;
    let add_queue = |index: usize| {
        let parent =
            if index < DIVISIONS { "pool".into() } else { format!("q{}", index % DIVISIONS) };
        let spec = json!({"parentName": parent, "capacity": {"default": "1w"}});
        cluster.create(QUEUE, queue(&format!("q{index}"), spec))
    };
    stream::iter(0..QUEUES - 1).for_each_concurrent(IN_FLIGHT, add_queue).await;
    let first_start = tomorrow();
    let add = |index| cluster.create(RESERVATION, request(index, first_start));
    stream::iter(0..RESERVATIONS).for_each_concurrent(IN_FLIGHT, add).await;
}

/// Until the figures of the waiters have caught up: five seconds with no write and little work.
async fn until_it_rests(operator: &Operator) {
    let mut last = None;
    loop {
        let writes = operator.metric("laycan_writes_total", &[]).await;
        let cpu = Usage::of(operator.pid()).cpu_seconds;
        sleep(Duration::from_secs(5)).await;
        let is_calm = Usage::of(operator.pid()).cpu_seconds - cpu < 0.1;
        if std::mem::replace(&mut last, writes) == writes && writes.is_some() && is_calm {
            break;
        }
    }
}

/// When the operator first logged `message`.
async fn logged(operator: &Operator, message: &str) -> Timestamp {
    eventually(message, async || {
        let log = operator.log();
        let mut records = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let record = records.find(|record| record["message"] == message).ok_or("no such line")?;
        Ok(record["timestamp"].as_str().unwrap().parse().unwrap())
    })
    .await
}

pub async fn measure() {
    let cluster = Cluster::local().await;
    // With no Lease to go by, the first leader would void every Reservation before deciding it.
    let earlier = cluster.start_operator(&[]).await;
    assert!(earlier.terminate().await.success());
    fill(&cluster).await;
    let first = cluster.start_operator(&[]).await;
    until_it_rests(&first).await;
    assert_eq!(first.metric("laycan_reservations", &[]).await, Some(RESERVATIONS as f64));
    let refused = first.metric("laycan_reservations", &[("phase", "Waitlisted")]).await.unwrap();
    let deciding = Usage::of(first.pid()).peak_mebibytes;
    assert!(first.terminate().await.success());

    // It stands behind no waiter, since each has a fixed start and an obstacle that is still there.
    cluster.create(RESERVATION, request(RESERVATIONS, tomorrow())).await;
    let second = cluster.start_operator(&[]).await;
    let (listening, listed) = (logged(&second, "listening").await, logged(&second, "ready").await);
    let delay = logged(&second, "decided").await.duration_since(listed).as_secs_f64();
    until_it_rests(&second).await;

    let is_no_lease = |series: &str| !series.contains("resource=\"leases\"");
    let (writes, cpu) =
        (api_writes_where(&cluster, is_no_lease).await, Usage::of(second.pid()).cpu_seconds);
    let began = Instant::now();
    sleep(QUIET).await;
    let usage = Usage::of(second.pid());
    let share = 100.0 * (usage.cpu_seconds - cpu) / began.elapsed().as_secs_f64();
    let writes = api_writes_where(&cluster, is_no_lease).await - writes;

    let line = |what: &str, figure: String| row(&[&format!("Large: {what}"), &figure, "", ""]);
    let restarted = usage.peak_mebibytes;
    let what = format!(
        "peak MiB deciding them all ({:.0}% wait), and after a restart",
        100.0 * refused / RESERVATIONS as f64
    );
    line(&what, format!("{deciding:.0}, {restarted:.0}"));
    let what = format!(
        "from the last list, {:.0} s after the start, to a new decision",
        listed.duration_since(listening).as_secs_f64()
    );
    line(&what, format!("{delay:.2} s"));
    line("writes in a quiet minute, but for Leases", format!("{writes}"));
    line("share of a core in that minute", format!("{share:.2}%"));
}
