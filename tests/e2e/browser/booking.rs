//! Booking on the page, and looking after the booking there.

use serde_json::json;

use super::{chromium::*, setup::*};
use crate::harness::*;

#[tokio::test]
async fn a_researcher_books_extends_releases_and_cancels() {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    for name in ["first", "second"] {
        cluster.create(QUEUE, queue(name, json!({"capacity": {GPU: 8, "memory": "1Ti"}}))).await;
        cluster.wait_for_condition(QUEUE, name, "Ready", "True").await;
    }
    let user = cluster.tenant("ml").await.through(&operator.address);
    let stored = async || user.run("list --all -o json").await.json()["reservations"].take();
    let ((_page, link), browser) = (ui(&user).await, Chromium::start().await);
    browser.open(&link).await;
    browser.reads("#answer", "Fits").await;

    // What is dragged is what is booked, in the queue on show.
    browser.click("[value=second].queue").await;
    browser.reads("#charts", "of 8").await;
    browser.drag("mouse", "canvas", 30, 40).await;
    browser.reads("#answer", "Fits: 1 pod of 8 nvidia.com/gpu for 1").await;
    let start = browser.evaluate("new Date($('[name=at]').value).getTime() / 1000").await;
    let yaml = browser.evaluate("$('#yaml').textContent").await.to_string();
    assert!(
        ["start:", "namespace: ml", "queueName: second"].iter().all(|it| yaml.contains(it)),
        "{yaml}"
    );
    browser.click("#book").await;
    browser.reads("#outcome", "Booked: second-").await;
    assert_eq!(stored().await[0]["waves"][0]["start"], start);

    // The same again does not fit, and waits only on request.
    browser.reads("#answer", "Overcommit").await;
    assert_ne!(browser.evaluate("$('#yaml').textContent").await.to_string(), yaml);
    browser.reads("#book", "Join the waitlist").await;
    browser.click("#book").await;
    browser.reads("#details", "waiting").await;
    assert_eq!(stored().await.as_array().unwrap().len(), 2);
    browser.confirm("[value=cancel]").await;
    browser.reads("#outcome", "Cancelled").await;
    browser.reads("#answer", "Overcommit").await;
    browser.click("#answer button").await;
    browser.reads("#answer", "Fits").await;

    browser.click("#more summary").await;
    browser.fill("[name=memory]", "512").await;
    browser.reads("#answer", "Memory \"512\" is in bytes").await;
    browser.fill("[name=for]", "--by").await;
    assert!(!browser.reads("#answer", "").await.contains("Fits"));
    browser.reads("#answer", "For \"--by\": ").await;
    for (field, text) in
        [("[name=memory]", ""), ("[name=at]", ""), ("#name", "now"), ("[name=for]", "1.5h")]
    {
        browser.fill(field, text).await;
    }
    browser.reads("#answer", "for 1h30m").await;
    browser.click("#book").await;
    browser.reads("#details", "running").await;
    browser.click("[value=extend]").await;
    browser.reads("#outcome", "Extended").await;
    browser.fill("#extend-by", "1w").await;
    browser.click("[value=extend]").await;
    browser.reads("#outcome", "It could run").await;
    browser.confirm("[value=release]").await;
    browser.reads("#outcome", "Released now").await;
    user.run("describe now").await.expect(0, &["Completed"]);

    browser.evaluate("$('#fit-queue').value = 'first'").await;
    browser.fill("[name=every]", "0 22 * * *").await;
    browser.reads("#answer", "at each").await;
    browser.click("#book").await;
    browser.reads("#details", "more occurrences").await;
    browser.confirm("[value=skip]").await;
    browser.reads("#outcome", "22:00 CE").await;
    browser.reads("#outcome", "Skipped first-").await;

    // An occurrence whose first stage has begun can no longer be skipped.
    let offered = "import('./actions.js').then(({ offerActions }) => {
        const wave = (tick, after) => ({ tick, start: Date.now() / 1000 + after });
        offerActions({ waves: [wave(1, -600), wave(1, 600), wave(2, 9000)] });
        return [...$('#skipping select').options].map((option) => Date.parse(option.value));
    })";
    assert_eq!(browser.evaluate(offered).await, json!([2000]));
}

#[tokio::test]
async fn neither_another_site_nor_another_local_user_can_act_through_it() {
    let cluster = Cluster::local().await;
    let (page, link) = ui(&cluster.admin()).await;
    let secret = format!("Bearer {}", link.split_once("secret=").unwrap().1);
    let http = http_client();
    let url = |route: &str| format!("http://127.0.0.1:{}/api/{route}", page.port);
    for (name, value, status) in [
        ("host", "localhost:9000", 200),
        ("host", "[::1]:9000", 200),
        ("host", "rebound.example", 403),
        ("host", "127.0.0.1.example", 403),
        ("sec-fetch-site", "cross-site", 403),
        ("sec-fetch-site", "same-site", 403),
    ] {
        let request = http.get(url("state")).header("authorization", &secret);
        let response = request.header(name, value).send().await.unwrap();
        assert_eq!(response.status(), status, "{name}: {value}");
        let policy = &response.headers()["content-security-policy"];
        assert!(policy.as_bytes().starts_with(b"default-src 'none'"));
    }
    for request in [
        http.get(url("state")),
        http.post(url("book")),
        http.post(url("change")).bearer_auth("guess"),
    ] {
        assert_eq!(request.send().await.unwrap().status(), 401);
    }
    // As another site's form could send it.
    let plain = http.post(url("book")).header("authorization", &secret).body("{}");
    assert_eq!(plain.send().await.unwrap().status(), 415);
}
