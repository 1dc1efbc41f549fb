//! `laycan ui`, in Chromium. `SCREENSHOTS=directory` keeps a picture of it there.

use futures::StreamExt;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::chromium::*;
use crate::harness::*;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

async fn ui(user: &User) -> Server {
    Server::start(user.command("ui --listen 127.0.0.1:0"), r"127.0.0.1:(\d+)/").await
}

async fn keep_picture(browser: &Chromium) {
    if let Some(directory) = std::env::var_os("SCREENSHOTS") {
        let path = std::path::Path::new(&directory).join("calendar.png");
        std::fs::write(path, browser.screenshot().await).unwrap();
    }
}

/// So many hours after the present hour began.
fn clock() -> impl Fn(i64) -> Timestamp {
    let hour = Timestamp::from_second(in_seconds(0).as_second() / 3600 * 3600).unwrap();
    move |hours| hour + SignedDuration::from_hours(hours)
}

/// A week on 256 GPUs, with one request that waits and one booking that maintenance puts at risk.
async fn fill_a_week(cluster: &Cluster) {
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

#[tokio::test]
async fn the_page_shows_the_cluster_and_follows_it() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    let tenant = cluster.tenant("vision").await;
    for namespace in ["language", "serving"] {
        cluster.kubectl(&["create", "namespace", namespace]).await;
    }
    fill_a_week(&cluster).await;
    let (page, browser) = (ui(&cluster.admin()).await, Chromium::start().await);
    browser.open(&page).await;
    browser.reads("#count", "at risk, 1 waiting").await;
    browser.reads("#rows", "AtRisk").await;
    browser.reads("#charts", "of 256").await;
    browser.reads("#range", "Europe/Berlin").await;

    // With the keyboard alone.
    browser.tab_to("#bookings").await;
    browser.press(DOWN).await;
    browser.reads("#details", "revoked 15m before its start").await;
    browser.tab_to("[name=gpus]").await;
    browser.press(&format!("64{TAB}1d{ENTER}")).await;
    browser.reads("#answer", "Fits: 8 pods of 8 nvidia.com/gpu for 1d").await;
    browser.click("#queue").await;
    keep_picture(&browser).await;
    let paper = "getComputedStyle(document.documentElement).backgroundColor";
    assert_eq!(browser.evaluate(paper).await, "rgb(255, 255, 255)");
    let dark = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
    browser.devtools("Emulation.setEmulatedMedia", dark).await;
    assert_eq!(browser.evaluate(paper).await, "rgb(20, 23, 28)");

    // The form's YAML books what the form foretold, and the page shows that by itself.
    let foretold = browser.reads("#answer button", "free until").await;
    cluster.apply(browser.reads("#answer pre", "kind: Reservation").await).await;
    browser.click("#filter").await;
    browser.press("my-booking").await;
    browser.reads("#count", "1 booked, 0 at risk, 0 waiting").await;
    browser.press(&format!("{TAB}{DOWN}")).await;
    browser.reads("#details", foretold.split(" free").next().unwrap()).await;

    let mut hostile = gpu_reservation("my-booking-2", "vision", 1, tomorrow(), "1h");
    hostile["spec"]["queueName"] = json!(MARKUP);
    cluster.create(RESERVATION, hostile).await;
    browser.reads("#rows", "QueueNotFound").await;
    browser.press(HOME).await;
    browser.reads("#details", &format!("no queue named \"{MARKUP}\"")).await;
    assert_eq!(browser.evaluate("document.images.length").await, 1);
    cluster.delete(RESERVATION, "my-booking-2").await;
    browser.reads("#details", "Choose a booking").await;

    let in_a_parent = gpu_reservation("my-booking-3", "research", 1, tomorrow(), "1h");
    cluster.create(RESERVATION, in_a_parent).await;
    browser.reads("#count", "1 booked, 0 at risk, 0 waiting, 1 rejected").await;
    cluster.delete(RESERVATION, "my-booking-3").await;

    let length = "import('./view.js').then(({view}) => Math.round(view.length / 3600))";
    browser.press("++++++++++").await;
    assert_eq!(browser.evaluate(length).await, 1);
    let start = "import('./view.js').then(({view}) => view.start)";
    let before = browser.evaluate(start).await.as_f64();
    browser.press(RIGHT).await;
    assert!(browser.evaluate(start).await.as_f64() > before);
    browser.click("[data-length=Infinity]").await;
    assert!(browser.evaluate(length).await.as_i64() >= Some(90 * 24));
    browser.tab_to("[value=serving]").await;
    browser.press(ENTER).await;
    browser.reads("#charts", "peak 64 of 64").await;
    assert_eq!(browser.complaints().await, json!([]));
    browser.tab_to("[name=for]").await;
    browser.press(&format!("--by{ENTER}")).await;
    browser.reads("#answer", "For \"--by\": ").await;

    let tenants_page = ui(&tenant.through(&operator.address)).await;
    browser.open(&tenants_page).await;
    browser.reads("#charts", "of 256").await;
    let shown = browser.reads("body", "diffusion-xl").await;
    assert!(!shown.contains("pretrain") && shown.contains("only namespace vision is named"));
    browser.click("#fit button").await;
    browser.reads("#answer", "namespace: vision").await;
    operator.kill();
    browser.reads("#trouble", "cannot ask the operator").await;
    browser.reads("#charts:empty + * #count", "booked").await;
    cluster.crash("kube-apiserver").await;
    browser.reads("#trouble", "Not up to date: no answer from the API server").await;
    drop(tenants_page);
    browser.reads("#trouble", "no longer running").await;
}

#[tokio::test]
async fn other_sites_cannot_reach_it() {
    let cluster = Cluster::local().await;
    cluster.admin().run("ui --listen :8642").await.expect(2, &["only on loopback"]);
    let page = ui(&cluster.admin()).await;
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    for (name, value, status) in [
        ("host", "localhost:9000", 200),
        ("host", "[::1]:9000", 200),
        ("host", "rebound.example", 403),
        ("host", "127.0.0.1.example", 403),
        ("sec-fetch-site", "cross-site", 403),
        ("sec-fetch-site", "same-site", 403),
    ] {
        let request = http.get(format!("http://127.0.0.1:{}/api/state", page.port));
        let response = request.header(name, value).send().await.unwrap();
        assert_eq!(response.status(), status, "{name}: {value}");
        let policy = &response.headers()["content-security-policy"];
        assert!(policy.as_bytes().starts_with(b"default-src 'none'"));
    }
}

/// With `BOOKINGS=10000 RUST_TEST_NOCAPTURE=1`, it prints what a frame costs with that many.
#[tokio::test]
async fn only_the_rows_in_sight_are_drawn() {
    let count: i64 = std::env::var("BOOKINGS").map_or(300, |count| count.parse().unwrap());
    let cluster = Cluster::local().await;
    let _operator = cluster.start_operator(&[]).await;
    cluster.create(QUEUE, gpu_queue("pool", 1024)).await;
    let (cluster, first) = (&cluster, tomorrow());
    let book = |index: i64| {
        let start = first + SignedDuration::from_secs(index * 80 * 86_400 / count);
        let gpus = 1 + u32::try_from(index * 7 % 16).unwrap();
        cluster.create(
            RESERVATION,
            gpu_reservation(&format!("job-{index}"), "pool", gpus, start, "5h"),
        )
    };
    futures::stream::iter(0..count).for_each_concurrent(8, book).await;
    let last = format!("job-{}", count - 1);
    cluster.wait_for_phase(&last, "Admitted").await;

    let (page, browser) = (ui(&cluster.admin()).await, Chromium::start().await);
    browser.open(&page).await;
    browser.reads("#charts", "of 1024").await;
    browser.click("[data-length=Infinity]").await;
    browser.reads("#count", &format!("{count} booked")).await;
    browser.tab_to("#bookings").await;
    browser.press(END).await;
    browser.reads("#details", &last).await;
    browser.reads("#rows", &last).await;
    assert!(browser.evaluate("$('#rows').children.length").await.as_i64() < Some(50));

    // CPU time, which other work on the machine leaves alone.
    let threads = json!({"timeDomain": "threadTicks"});
    browser.devtools("Performance.disable", json!({})).await;
    browser.devtools("Performance.enable", threads).await;
    let zoom = "import('./view.js').then(async ({view, show}) => {
        for (let frame = 0; frame < 20; frame++) {
            show(view.start, view.length * 0.999);
            await new Promise(requestAnimationFrame);
        }
    })";
    let seconds_busy = async || {
        let metrics = browser.devtools("Performance.getMetrics", json!({})).await;
        let mut metrics = metrics["metrics"].as_array().unwrap().iter();
        let busy = metrics.find(|it| it["name"] == "TaskDuration").unwrap();
        busy["value"].as_f64().unwrap()
    };
    let before = seconds_busy().await;
    browser.evaluate(zoom).await;
    let each = (seconds_busy().await - before) * 1000.0 / 20.0;
    println!("{count} bookings: {each:.1} ms of the page's thread for a frame of zooming");
}
