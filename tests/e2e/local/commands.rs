//! `fit`, `book`, `extend`, `queues` and `timeline`, for an admin and for a tenant.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::*;

/// The quickstart's queues, of which `research` has 16 GPUs.
async fn quickstart() -> (Cluster, Operator) {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    cluster.kubectl(&["apply", "-f", "examples/quickstart/queues.yaml"]).await;
    let has_gpus = |queue: &Value| queue["status"]["guaranteed"][GPU] == "16";
    cluster.wait_for(QUEUE, "research", "16 GPUs", has_gpus).await;
    (cluster, operator)
}

fn hours_from(origin: Timestamp) -> impl Fn(i64) -> Timestamp {
    move |hours| origin + SignedDuration::from_hours(hours)
}

#[tokio::test]
async fn an_admin_asks_books_and_extends() {
    let (cluster, _operator) = quickstart().await;
    let (admin, at) = (cluster.admin(), hours_from(tomorrow()));
    let all = "-q research --gpus 16";
    let said = admin.run(&format!("book first {all} --for 4h --after {}", at(0))).await;
    said.expect(0, &["Admitted: default/first", "2 pods of 8 nvidia.com/gpu", " UTC"]);
    let said = admin.run(&format!("book second {all} --for 4h --at {}", at(7))).await;
    said.expect(0, &[]);

    let fit = async |flags: String| admin.run(&format!("fit {all} -o json {flags}")).await;
    let said = fit(format!("--for 2h --after {}", at(0))).await.expect(0, &[]);
    let openings = json!([
        {"start": at(4), "end": at(6), "freeUntil": at(7)},
        {"start": at(11), "end": at(13), "freeUntil": null},
    ]);
    assert_eq!(said.json()["openings"], openings);
    let said = fit(format!("--for 2h --at {}", at(1))).await.expect(3, &["Overcommit"]);
    assert_eq!(said.json()["openings"], openings);
    assert_eq!(cluster.list(RESERVATION).await.len(), 2, "fit booked something");
    admin.run("fit -q research --gpus 24 --for 1h").await.expect(3, &["ExceedsCapacity"]);
    admin.run("fit -q reserch --gpus 1 --for 1h").await.expect(1, &["no queue named \"reserch\""]);
    admin.run("book -q reserch --gpus 1 --for 1h").await.expect(1, &["no queue named"]);

    // It would fit after `second`, but an extension never moves a booking.
    let before = cluster.get(RESERVATION, "first").await;
    admin.run("extend first 5h").await.expect(3, &["Not extended", "laycan extend first 3h"]);
    let after = cluster.wait_for_condition(RESERVATION, "first", "Ready", "True").await;
    assert_eq!(after["spec"], before["spec"]);
    assert_eq!(after["status"]["booking"], before["status"]["booking"]);
    admin.run("extend first 3h").await.expect(0, &["Extended"]);
    let status = cluster.get(RESERVATION, "first").await["status"].take();
    assert_eq!([&status["start"], &status["end"]], [&json!(at(0)), &json!(at(7))]);
    admin.run("extend first 1h --waitlist").await.expect(3, &["cannot run any longer"]);
    cluster.delete(RESERVATION, "second").await;
    let longer = |first: &Value| first["status"]["end"] == json!(at(8));
    cluster.wait_for(RESERVATION, "first", "longer", longer).await;

    let said = admin.run(&format!("book late {all} --for 1h --at {}", at(1))).await;
    said.expect(3, &["Waitlisted", "it would fit from", "laycan cancel late"]);
    admin.run("extend late 1h").await.expect(1, &["it is Waitlisted"]);
    admin.run("extend nobody 1h").await.expect(1, &["\"nobody\" not found"]);
    admin.run("book now -q serving --gpus 4 --for 1h --by +90m").await.expect(0, &["Active"]);
    admin.run("extend now 2h").await.expect(0, &[]);

    let phrases = ["default/first", "16/16", "█", "Not booked", "default/late"];
    admin.run("timeline").await.expect(0, &phrases);
    let said = admin.run("timeline -q serving").await.expect(0, &["default/now"]);
    assert!(!said.text.contains("first"), "{}", said.text);
    let is_booked = |queue: &Value| queue["status"]["booked"][GPU] == "4";
    cluster.wait_for(QUEUE, "serving", "booked", is_booked).await;
    let said = admin.run(&format!("queues -r {GPU}")).await.expect(0, &[]);
    let last: Vec<_> = said.text.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(last[..6], ["└─serving", GPU, "1w", "48", "64", "4"]);

    for words in ["queues", "timeline -q gpu-pool --for 12h"] {
        let narrow = admin.command(words).env("COLUMNS", "64").output().await;
        let narrow = printed(narrow).unwrap();
        assert!(narrow.lines().all(|line| line.chars().count() <= 64), "{narrow}");
    }
}

#[tokio::test]
async fn a_tenant_gets_the_same_answers_and_no_names() {
    let (cluster, operator) = quickstart().await;
    let (admin, at) = (cluster.admin(), hours_from(tomorrow()));
    let (alone, _) = tokio::join!(cluster.tenant("ml"), cluster.tenant("rival"));
    let tenant = alone.through(&operator.address);
    let all = "-q research --gpus 16 --for 4h";
    admin.run(&format!("-n rival book secret {all} --at {}", at(6))).await.expect(0, &[]);
    alone.run(&format!("book mine {all} --at {}", at(0))).await.expect(0, &["ml/mine"]);

    let fit = format!("fit {all} --after {} -o json", at(0));
    assert_eq!(tenant.run(&fit).await.json(), admin.run(&fit).await.json());
    let timeline = format!("timeline --from {} -o json", at(0));
    let totals = admin.run(&timeline).await.json()["queues"].take();
    assert_eq!(tenant.run(&timeline).await.json()["queues"], totals);
    for (words, code, phrase) in [
        (&*format!("fit {all} --at {}", at(6)), 3, "Overcommit"),
        ("extend mine 3h", 3, "laycan extend mine 2h"),
        ("timeline", 0, "only namespace ml is named"),
        (&timeline, 0, "mine"),
        ("timeline -A", 1, "may not list"),
        ("queues", 0, "research"),
    ] {
        let text = tenant.run(words).await.expect(code, &[phrase]).text;
        assert!(!text.contains("secret") && !text.contains("rival"), "{text}");
    }

    // No Service leads to this operator.
    for words in [&*fit, "timeline"] {
        alone.run(words).await.expect(1, &["only the operator can answer", "--server"]);
    }
    alone.run("extend mine 3h").await.expect(3, &["cannot say how far"]);

    let token = cluster.kubectl(&["create", "token", "tenant", "-n", "ml"]).await;
    let http = http_client();
    let spec = r#"{"queueName":"research","requests":[]}"#;
    for (path, token, status) in [
        ("/v1/queues/research/load", token.trim(), 200),
        ("/v1/queues/research/load", "made-up", 401),
        ("/v1/queues/research/load?from=soon", token.trim(), 400),
        ("/v1/queues/research/load?until=2001-01-01T00:00:00Z", token.trim(), 400),
        ("/v1/queues/nowhere/load", token.trim(), 404),
        ("/v1/namespaces/rival/reservations/secret/slack", token.trim(), 403),
        (&format!("/v1/namespaces/rival/fit?spec={spec}"), token.trim(), 403),
        ("/v1/namespaces/ml/fit?spec=1", token.trim(), 400),
    ] {
        let request = http.get(format!("http://{}{path}", operator.address));
        let response = request.bearer_auth(token).send().await.unwrap();
        assert_eq!(response.status(), status, "{path}");
        assert!(response.json::<Value>().await.unwrap().is_object());
    }
    assert_eq!(operator.get("/v1/queues/research/load").await.0, 401);

    let address = operator.address.clone();
    operator.kill();
    tenant.run(&fit).await.expect(1, &["cannot ask the operator at", &address]);
    let said = alone.run(&format!("book later {all} --timeout 1s")).await;
    said.expect(1, &["no answer after 1s"]);
}

#[tokio::test]
async fn an_admin_sees_what_a_node_holds() {
    let cluster = Cluster::local().await;
    let _operator = cluster.start_operator(&[]).await;
    for node in ["a", "b"] {
        cluster.add_node(node, json!({}), json!({GPU: "4"})).await;
    }
    cluster.create(QUEUE, queue("pool", json!({"nodeSelector": {}, "placement": "Nodes"}))).await;
    let has_gpus = |queue: &Value| queue["status"]["guaranteed"][GPU] == "8";
    cluster.wait_for(QUEUE, "pool", "8 GPUs", has_gpus).await;
    let admin = cluster.admin();
    admin.run("fit -q pool --gpus 8 --for 1h").await.expect(3, &["NoNodeFits", "--pods"]);
    admin.run("timeline --node a").await.expect(0, &["No booking names node a"]);
    admin.run("timeline --node c").await.expect(1, &["\"c\" not found"]);

    admin.run("book wide -q pool --gpus 6 --pods 2 --for 2h --at +30d").await.expect(0, &[]);
    admin.run("fit -q pool --gpus 2 --for 1h --at +30d").await.expect(3, &["Fragmented"]);
    admin.run("timeline --node a").await.expect(0, &["default/wide     3  ", "The last of these"]);
    let on_b = admin.run("timeline --node b -o json").await.json();
    assert_eq!(on_b["reservations"][0]["waves"][0]["nodes"], json!({"b": 1}));
}

#[tokio::test]
async fn submit_names_the_kind_that_the_cluster_lacks() {
    let (cluster, _operator) = quickstart().await;
    let container = json!({"name": "main", "image": "none", "resources": {"limits": {GPU: "1"}}});
    let job = json!({"spec": {"template": {"spec": {"containers": [container]}}}});
    let set = json!({
        "apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": {"name": "set"},
        "spec": {"replicatedJobs": [{"name": "all", "template": job}]},
    });
    let file = cluster.kubeconfig.with_file_name("set.json");
    std::fs::write(&file, set.to_string()).unwrap();
    let said =
        cluster.admin().run(&format!("submit {} -q research --for 1h", file.display())).await;
    said.expect(1, &["does not serve jobset.x-k8s.io/v1alpha2 JobSet"]);
}
