//! `list`, `describe`, `release` and `cancel`, and the flags of `book` and `fit`.

use jiff::SignedDuration;
use serde_json::json;

use crate::harness::*;

async fn with_one_queue() -> (Cluster, Operator) {
    let cluster = Cluster::local().await;
    let operator = cluster.start_operator(&[]).await;
    cluster.create(QUEUE, queue("pool", json!({"capacity": {GPU: 8, "memory": "1Ti"}}))).await;
    cluster.wait_for_condition(QUEUE, "pool", "Ready", "True").await;
    (cluster, operator)
}

#[tokio::test]
async fn a_tenant_looks_after_bookings_with_no_yaml() {
    let (cluster, operator) = with_one_queue().await;
    let user = cluster.tenant("ml").await;
    user.run("list").await.expect(0, &["Nothing is booked"]);
    user.run("book train --gpus 8 --for 1-12:00:00").await.expect(0, &["Active", "for 1d12h"]);
    user.run("book gone --gpus 8 --for 1h --at +1h --no-waitlist")
        .await
        .expect(3, &["Not booked", "withdrawn"]);
    user.run("book late --gpus 8 --for 1h --at +1h")
        .await
        .expect(3, &["It stays", "laycan cancel late -n ml"]);
    let listed =
        user.run("list").await.expect(0, &["8 nvidia.com/gpu", "Waitlisted, Overcommit"]).text;
    assert!(!listed.contains("gone"), "{listed}");
    user.run("list -A").await.expect(1, &["forbidden"]);
    user.run("describe train").await.expect(0, &["workers: 1 pod", "laycan release train -n ml"]);

    // The command that it advises works as printed.
    user.run("describe late").await.expect(0, &["In its way", "Would fit"]);
    let advice = user.run("describe late -o json").await.json()["next"][0]["command"].take();
    let words = shlex::split(advice.as_str().unwrap()).unwrap();
    cluster.kubectl(&words[1..].iter().map(String::as_str).collect::<Vec<_>>()).await;
    eventually("a yes", async || {
        let said = user.run("describe late").await.text;
        said.contains("late: Admitted").then_some(()).ok_or(said)
    })
    .await;

    user.run("release late").await.expect(1, &["not running"]);
    user.run("extend late --until +3d").await.expect(0, &["Extended"]);
    user.run("extend late --until +2d").await.expect(1, &["already"]);
    user.run("release train").await.expect(0, &["Released: ml/train"]);
    user.run("release train").await.expect(1, &["over already"]);
    user.run("book again --gpus 8 --until +2h --no-waitlist").await.expect(0, &["Active"]);
    assert!(!user.run("list").await.expect(0, &[]).text.contains("train"));
    user.run("list --all").await.expect(0, &["train", "Completed"]);
    user.run("cancel late --on tomorrow").await.expect(1, &["not a series"]);
    user.run("cancel late").await.expect(0, &["Cancelled"]);
    for words in ["cancel late", "release late"] {
        user.run(words).await.expect(1, &["not found"]);
    }
    user.run("describe late").await.expect(1, &["has no Reservation"]);
    user.run("cancel ../queues/pool").await.expect(1, &["not the name of a Reservation"]);

    user.run("book early --gpus 8 --for 1h --after +9d --start-early").await.expect(0, &[]);
    let extended = user.run("extend early 1h -o json").await.expect(0, &[]).json();
    assert!(extended["end"].as_str().unwrap() > &*in_seconds(9 * 86_400).to_string());
    let early = cluster.kubectl(&["get", "lcr", "early", "-n=ml", "-o=jsonpath={.spec}"]).await;
    assert!(!early.contains("startEarly"), "{early}");

    operator.kill();
    user.run("book --gpus 1 --for 1h --no-waitlist --timeout 1s")
        .await
        .expect(1, &["is withdrawn"]);
    assert!(!user.run("list").await.expect(0, &[]).text.contains("Undecided"));

    cluster.create(QUEUE, queue("closed", json!({"capacity": {GPU: 8}, "state": "Closed"}))).await;
    user.run("book --gpus 1 --for 1h --dry-run").await.expect(0, &["queueName: pool"]);
    cluster.create(QUEUE, gpu_queue("other", 8)).await;
    user.run("book --gpus 1 --for 1h")
        .await
        .expect(1, &["name a queue with -q: there are other, pool"]);
}

#[tokio::test]
async fn a_series_is_booked_skipped_and_exported() {
    let (cluster, _operator) = with_one_queue().await;
    let admin = cluster.admin();
    let now = in_seconds(0);
    let day =
        |days: i64| (now + jiff::SignedDuration::from_hours(days * 24)).strftime("%F").to_string();
    let words = format!(
        "book daily --gpus 8 --for 2:00:00 --every @daily --after {} --until {} --remind 1h --stop-at-end",
        day(2),
        day(6)
    );
    admin.run(&words).await.expect(0, &[]);
    let spec = cluster.get(RESERVATION, "daily").await["spec"].take();
    assert_eq!(
        json!([spec["remindBefore"], spec["atEnd"], spec["recurrence"]["timeZone"]]),
        json!(["1h", "Stop", "UTC"])
    );
    let events = async || admin.run("list -o ics").await.expect(0, &["BEGIN:VCALENDAR\r\n"]).text;
    let start = format!("DTSTART:{}T000000Z", day(3).replace('-', ""));
    let before = events().await;
    assert!(before.contains(&start) && before.matches("BEGIN:VEVENT").count() == 4, "{before}");

    admin.run(&format!("cancel daily --on {}", day(3))).await.expect(0, &["Skipped"]);
    admin
        .run(&format!("cancel daily --on {}", day(3)))
        .await
        .expect(1, &["has none then; the next is on"]);
    let after = events().await;
    assert!(!after.contains(&start) && after.matches("BEGIN:VEVENT").count() == 3, "{after}");
    admin.run(&format!("book --gpus 8 --for 2h --at {}", day(3))).await.expect(0, &[]);
}

#[tokio::test]
async fn fit_and_book_agree() {
    let (cluster, _operator) = with_one_queue().await;
    let (admin, origin) = (cluster.admin(), tomorrow());
    let at = |hours| origin + SignedDuration::from_hours(hours);
    admin.run(&format!("book --gpus 8 --for 1h --at {}", at(10))).await.expect(0, &[]);
    let window = format!("--gpus 8 --for 2h --after {} --by {}", at(0), at(3));
    assert_eq!(
        admin.run(&format!("fit {window} -o json")).await.json()["openings"][0]["freeUntil"],
        json!(at(10))
    );
    for flags in [
        format!("{window} --latest"),
        window,
        format!("--gpus 8 --at {} --until {}", at(5), at(7)),
        format!("--gpus 8 --for 1w --after {} --start-early", at(0)),
        "--gpus 1 --for 1h --on zone=a".into(),
        "--gpus 1 --for 1h --same rack".into(),
        "--gpus 8 --for 1h --every @daily".into(),
        "--gpus 9 --for 1h".into(),
    ] {
        let fit = admin.run(&format!("fit {flags} -o json")).await;
        let booked = admin
            .run(&format!("book {flags} --no-waitlist -o json"))
            .await
            .expect(fit.code, &[])
            .json();
        assert_eq!(booked["status"]["reason"], fit.json()["reason"], "{flags}");
        if fit.code == 0 {
            assert_eq!(booked["status"]["start"], fit.json()["openings"][0]["start"], "{flags}");
        }
    }
    for command in ["fit", "book"] {
        let run = async |flags: &str| admin.run(&format!("{command} {flags}")).await;
        run("--gpus 1 --for 1h --every @daily --start-early")
            .await
            .expect(1, &["cannot be combined"]);
        run("--gpus 1 --for 2:00").await.expect(1, &["--for \"2:00\"", "2:00:00"]);
        run("--memory 512 --for 1h").await.expect(0, &["write 512Gi"]);
    }
}
