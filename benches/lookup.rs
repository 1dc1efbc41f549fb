//! What laycan adds to asking a real ResourceManager: latency, upstream requests and memory.
//!
//! `make bench-lookup` runs it. Linux only, since it reads the operator's memory from `/proc`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code, unused_imports)]
#[path = "../tests/e2e/harness/mod.rs"]
mod harness;
mod report;
#[allow(dead_code, unused_imports)]
#[path = "../tests/hadoop/servers/mod.rs"]
mod servers;
#[allow(dead_code)]
#[path = "../tests/hadoop/support.rs"]
mod support;

use std::time::{Duration, Instant};

use futures::future::join_all;
use reqwest::{Client, RequestBuilder};
use serde_json::json;
use servers::Site;
use support::{Laycan, client};

const ROUNDS: usize = 200;
/// Longer than laycan shares an answer, so that every timed lookup reaches the ResourceManager.
const PAUSE: Duration = Duration::from_millis(120);
const BURST: usize = 200;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let site = Site::new("3.4.1");
    let (rm, mut node, laycan) =
        tokio::join!(site.start(&["resourcemanager"]), site.start_node(), Laycan::start());
    let id = node.command("submit wordcount managed").await;
    laycan.add_cluster("prod", json!({"resourceManagers": [rm.url]})).await;
    laycan.wait_for_phase("prod", &id, "Running").await;

    let http = client().build().unwrap();
    let direct = || http.get(format!("{}/ws/v1/cluster/apps/{id}", rm.url));
    let through = || ask(&http, &laycan, &format!("/v1/yarn/prod/apps/{id}"));
    latency(&laycan, direct, through).await;
    burst(&laycan, through).await;
    memory(&http, &laycan, &id).await;
}

fn ask(http: &Client, laycan: &Laycan, path: &str) -> RequestBuilder {
    http.get(laycan.url(path)).bearer_auth(&laycan.token)
}

async fn timed(request: RequestBuilder) -> Duration {
    let started = Instant::now();
    let response = request.header("accept", "application/json").send().await.unwrap();
    response.error_for_status().unwrap().bytes().await.unwrap();
    started.elapsed()
}

async fn upstream_requests(laycan: &Laycan) -> f64 {
    let requests = laycan.operator.metric("laycan_yarn_requests_total", &[]);
    requests.await.unwrap()
}

async fn latency(
    laycan: &Laycan,
    direct: impl Fn() -> RequestBuilder,
    through: impl Fn() -> RequestBuilder,
) {
    for _ in 0..2000 {
        timed(direct()).await;
    }
    let before = upstream_requests(laycan).await;
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (request, samples) in [direct(), through()].into_iter().zip(&mut samples) {
            tokio::time::sleep(PAUSE / 2).await;
            samples.push(timed(request).await);
        }
    }
    let sent = upstream_requests(laycan).await - before;
    assert!(sent >= ROUNDS as f64, "some lookups were answered from memory");
    let [direct, through] = samples.map(|samples| report::percentile_ms(samples, 50));
    let (added, ratio) = (through - direct, through / direct);
    println!(
        "median lookup: {direct:.2} ms direct, {through:.2} ms through laycan ({added:+.2} ms, {ratio:.2}x)"
    );
}

async fn burst(laycan: &Laycan, through: impl Fn() -> RequestBuilder) {
    tokio::time::sleep(PAUSE).await;
    let before = upstream_requests(laycan).await;
    join_all((0..BURST).map(|_| timed(through()))).await;
    let sent = upstream_requests(laycan).await - before;
    println!("{BURST} concurrent lookups: {sent} upstream request(s)");
}

async fn memory(http: &Client, laycan: &Laycan, id: &str) {
    for mebibytes in [1, 64, 2048] {
        let page = ask(http, laycan, &format!("/proxy/{id}/api/v1/mebibytes/{mebibytes}"));
        let (mut page, mut bytes) = (page.send().await.unwrap(), 0u64);
        while let Some(chunk) = page.chunk().await.unwrap() {
            bytes += chunk.len() as u64;
        }
        assert_eq!(bytes, mebibytes << 20);
        let peak = report::peak_mebibytes(laycan.operator.pid());
        println!("peak memory after a {mebibytes} MiB body: {peak:.0} MiB");
    }
}
