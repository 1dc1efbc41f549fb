//! What the page shows, in Chromium.

use futures::StreamExt;
use jiff::SignedDuration;
use serde_json::json;

use super::{chromium::*, setup::*};
use crate::harness::*;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[tokio::test]
async fn the_page_shows_the_cluster_and_follows_it() {
    let cluster = Cluster::local().await;
    let mut operator = cluster.start_operator(&["--lease-duration=4s"]).await;
    let tenant = cluster.tenant("vision").await;
    for namespace in ["language", "serving"] {
        cluster.kubectl(&["create", "namespace", namespace]).await;
    }
    fill_a_week(&cluster).await;
    let budget = json!({"period": "Month", "hours": {GPU: 150_000}});
    cluster.patch(QUEUE, "gpu-pool", json!({"spec": {"budget": budget}})).await;
    let ((_page, link), browser) = (ui(&cluster.admin()).await, Chromium::start().await);
    browser.open(&link).await;
    browser.reads("#count", "1 waiting").await;
    browser.reads("#rows", "at risk").await;
    browser.reads("#rows .row", "nvidia.com/gpu").await;
    browser.reads("#charts", " of 128, ").await;
    browser.reads("#figures", "of 256").await;
    browser.reads("#notes", "hours left until").await;
    browser.reads("#range", "Europe/Berlin").await;

    // With the keyboard alone.
    browser.tab_to("#charts").await;
    browser.press(&format!("{PAGE_DOWN}{RIGHT}")).await;
    browser.reads("#reading", "of 256 nvidia.com/gpu booked").await;
    browser.press(ENTER).await;
    assert_ne!(browser.evaluate("$('[name=at]').value").await, "");
    browser.fill("[name=at]", "").await;
    browser.click("#queue").await;
    browser.tab_to("#bookings").await;
    browser.press(&format!("{DOWN}{DOWN}")).await;
    browser.reads("#details", "running").await;
    browser.tab_to("[name=gpus]").await;
    browser.press(&format!("64{TAB}1d")).await;
    browser.reads("#answer", "Fits: 8 pods of 8 nvidia.com/gpu for 1d").await;
    browser.click("#queue").await;
    browser.keep_picture("calendar.png").await;

    let paper = "getComputedStyle(document.documentElement).backgroundColor";
    assert_eq!(browser.evaluate(paper).await, "rgb(255, 255, 255)");
    let dark = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
    browser.devtools("Emulation.setEmulatedMedia", dark).await;
    assert_eq!(browser.evaluate(paper).await, "rgb(20, 23, 28)");

    // The view survives a filter and a reload.
    browser.click("[data-pan='0.5']").await;
    browser.fill("#filter", "at risk").await;
    let count = browser.reads("#count", "0 waiting").await;
    let range = browser.reads("#range", "").await;
    eventually("the address", async || {
        let hash = browser.evaluate("location.hash").await.to_string();
        (hash.contains("at+risk") && !hash.contains("secret")).then_some(()).ok_or(hash)
    })
    .await;
    browser.reload().await;
    browser.reads("#count", &count).await;
    browser.reads("#range", &range).await;
    browser.fill("#filter", "").await;

    // A queue that does not exist has its own place, and its name stays text.
    let mut hostile = gpu_reservation("hostile", "vision", 1, tomorrow(), "1h");
    hostile["spec"]["queueName"] = json!(MARKUP);
    cluster.create(RESERVATION, hostile).await;
    browser.reads("#queues", "does not exist").await;
    assert!(!browser.reads("#rows", "").await.contains("hostile"));
    browser.click("#queues > :last-child").await;
    browser.reads("#rows", "QueueNotFound").await;
    browser.click(".row").await;
    browser.reads("#details", &format!("no queue named \"{MARKUP}\"")).await;
    assert_eq!(browser.evaluate("document.images.length").await, 1);

    browser.click("[value=serving]").await;
    browser.click("[data-now]").await;
    browser.reads("#charts", "peak 64 of 64").await;
    browser.resize(390, 800).await;
    browser.drag("touch", "canvas", 50, 50).await;
    browser.reads("#reading", "of 64 nvidia.com/gpu booked").await;
    assert_eq!(browser.evaluate("$('[name=at]').value").await, "");
    browser.click("#close").await;
    browser.click(".row").await;
    browser.reads("#details", "32 nvidia.com/gpu").await;
    assert!(browser.evaluate("document.documentElement.scrollWidth").await.as_i64() <= Some(390));
    assert!(browser.evaluate("$('#axis').children.length").await.as_i64() >= Some(6));

    assert_eq!(browser.complaints().await, json!([]));
    browser.resize(1280, 860).await;

    operator.signal("STOP");
    browser.reads("#trouble", "s ago: no operator is renewing its Lease").await;
    operator.signal("CONT");

    let (tenants_page, link) = ui(&tenant.through(&operator.address)).await;
    browser.open(&link).await;
    browser.reads("#figures", "of 256").await;
    let shown = browser.reads("body", "diffusion-xl").await;
    assert!(!shown.contains("pretrain") && shown.contains("only namespace vision is named"));

    operator.signal("STOP");
    browser.reads("#trouble", "s ago: no answer from the operator").await;
    operator.kill();
    browser.reads("#trouble", "cannot ask the operator").await;
    cluster.kubectl(&["delete", "rolebinding", "laycan-edit", "-n", "vision"]).await;
    browser.reads("#trouble", "cannot list resource").await;
    assert!(!browser.reads("#answer", "").await.contains("Fits"));
    cluster.crash("kube-apiserver").await;
    browser.reads("#trouble", "no answer from the API server").await;
    drop(tenants_page);
    browser.reads("#trouble", "no longer running").await;
}

#[tokio::test]
async fn it_shows_stages_nodes_maintenance_and_the_past() {
    let cluster = Cluster::local().await;
    let _operator = cluster.start_operator(&[]).await;
    let (admin, at) = (cluster.admin(), clock());
    for node in ["n1", "n2"] {
        cluster.add_node(node, json!({}), json!({GPU: "8"})).await;
    }
    cluster.create(QUEUE, queue("pool", json!({"nodeSelector": {}, "placement": "Nodes"}))).await;
    cluster.wait_for(QUEUE, "pool", "16 GPUs", |it| it["status"]["guaranteed"][GPU] == "16").await;
    cluster.kubectl(&["apply", "-f", "examples/three-stages.yaml"]).await;
    let request = json!({"name": "a", "count": 2, "resources": {GPU: 8}, "duration": "1h"});
    let daily = json!({"queueName": "pool", "earliestStart": at(1), "recurrence": {"schedule": "0 3 * * *"}, "requests": [request]});
    cluster.create(RESERVATION, reservation("daily", daily)).await;
    cluster.wait_for_phase("daily", "Admitted").await;
    admin
        .run(&format!("maintenance firmware -q pool --nodes n2 --at {} --for 1d", at(48)))
        .await
        .expect(0, &[]);
    let month =
        jiff::Zoned::now().first_of_month().unwrap().timestamp() - SignedDuration::from_hours(240);
    let row = json!({"queue": "pool", "namespace": "ml", "user": "ann", "booked": "360000"});
    let spec = json!({"start": month, "end": month + SignedDuration::from_hours(24), "resources": [GPU], "rows": [row]});
    cluster.apply(json!({"apiVersion": "laycan.dev/v1alpha1", "kind": "UsageRecord", "metadata": {"name": "old"}, "spec": spec})).await;

    let ((_page, link), browser) = (ui(&admin).await, Chromium::start().await);
    browser.open(&link).await;
    browser.reads("#rows", "32 nvidia.com/gpu").await;
    browser.click(".row").await;
    browser.reads("#details", "train: 4 pods, 128 cpu, 32 nvidia.com/gpu").await;
    // Refused, and so not what the bar shows.
    cluster
        .kubectl(&[
            "patch",
            "lcr",
            "finetune",
            "--type=json",
            "-p",
            r#"[{"op":"add","path":"/spec/requests/1/count","value":9}]"#,
        ])
        .await;
    browser.reads("#rows", "32 nvidia.com/gpu · edit refused").await;

    browser.click("[value=pool]").await;
    browser.reads("#notes", "Maintenance firmware").await;
    browser.reads("#rows", "at risk").await;
    assert_eq!(browser.evaluate("document.querySelectorAll('.span.risk').length").await, 1);
    let timeline = admin.run("timeline -q pool").await.expect(0, &["━"]).text;
    assert!(
        timeline
            .lines()
            .any(|line| line.contains("daily") && line.contains('!') && line.contains('━')),
        "{timeline}"
    );
    browser.click("#by-node").await;
    browser.reads("#count", "2 nodes").await;
    browser.click("[id='node:n2']").await;
    browser.reads("#details", "default/daily ×1").await;
    assert_eq!(browser.evaluate("document.querySelectorAll('.span.maintenance').length").await, 1);
    browser.click("#usage summary").await;
    browser.reads("#usage", "pool · ml · ann\t100").await;

    // In Berlin the hour from 02:00 came twice on that night, and never on the second.
    for (night, hours) in
        [("2026-10-24T23:00Z", "01 02 02 03"), ("2026-03-28T23:00Z", "00 01 03 04")]
    {
        let labels = format!("Promise.all([import('./view.js'), import('./axis.js')]).then(([{{view}}, {{drawAxis}}]) => {{
            Object.assign(view, {{start: Date.parse('{night}') / 1000, length: 4 * 3600}});
            return drawAxis(190).map((tick) => new Date(tick * 1000).toTimeString().slice(0, 2)).join(' ');
        }})");
        assert_eq!(browser.evaluate(&labels).await, hours);
    }
}

/// With `BOOKINGS=10000 RUST_TEST_NOCAPTURE=1`, it prints what a frame costs with that many.
#[tokio::test]
async fn only_the_rows_in_sight_are_drawn() {
    let count: i64 = std::env::var("BOOKINGS").map_or(300, |count| count.parse().unwrap());
    let cluster = Cluster::local().await;
    let _operator = cluster.start_operator(&[]).await;
    for node in 0..256 {
        cluster.add_node(&format!("n{node}"), json!({}), json!({GPU: "16"})).await;
    }
    cluster.create(QUEUE, queue("pool", json!({"nodeSelector": {}, "placement": "Nodes"}))).await;
    cluster
        .wait_for(QUEUE, "pool", "its nodes", |it| it["status"]["guaranteed"][GPU] == "4096")
        .await;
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

    let ((_page, link), browser) = (ui(&cluster.admin()).await, Chromium::start().await);
    browser.open(&link).await;
    browser.reads("#charts", "of 4096").await;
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
    for rows in ["booked", "256 nodes"] {
        browser.reads("#count", rows).await;
        let before = seconds_busy().await;
        browser.evaluate(zoom).await;
        let each = (seconds_busy().await - before) * 1000.0 / 20.0;
        println!(
            "{count} bookings, rows of {rows}: {each:.1} ms of the page's thread for a frame of zooming"
        );
        browser.click("#by-node").await;
    }
}
