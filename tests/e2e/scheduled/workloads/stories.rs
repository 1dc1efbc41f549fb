//! The life of a Job that books itself, with the real Job controller, scheduler and garbage collector.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::manifests::{Edit, cron_job, job, pod_template};
use crate::harness::*;

/// Suspended, with `pods` pods that each take a whole node.
fn booking_job(name: &str, queue: &str, pods: u32, duration: &str) -> Value {
    let mut job = job().named(name).label("", "book", queue).annotate("", "duration", duration);
    job["spec"] = json!({"suspend": true, "parallelism": pods, "completions": pods, "template": pod_template(8)});
    job
}

fn is_suspended(job: &Value) -> bool {
    job["spec"]["suspend"] == true
}

async fn promise(cluster: &Cluster, job: &str) -> Timestamp {
    let start = |job: &Value| job["metadata"]["annotations"]["laycan.dev/promised-start"].clone();
    time(&start(&cluster.wait_for(JOB, job, "promised", |job| start(job).is_string()).await))
}

async fn reservation_of(cluster: &Cluster, job: &str) -> String {
    eventually(&format!("the Reservation of {job}"), async || {
        let all = cluster.list(RESERVATION).await;
        let own = all.iter().find(|it| it["metadata"]["ownerReferences"][0]["name"] == job);
        own.map(|it| name_of(it).to_owned()).ok_or(format!("{} others", all.len()))
    })
    .await
}

/// Waits until the Job has so many pods, and runs them.
pub(super) async fn run_pods(cluster: &Cluster, job: &str, count: usize) -> Vec<String> {
    let pods = eventually(&format!("{count} pods of {job}"), async || {
        let pods = cluster.pods_named(&format!("{job}-")).await;
        if pods.len() == count { Ok(pods) } else { Err(format!("{pods:?}")) }
    })
    .await;
    for pod in &pods {
        cluster.run_pod(pod).await;
    }
    pods
}

#[tokio::test]
async fn a_job_is_promised_a_start_and_starts_sooner_when_the_one_ahead_ends() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("sooner", 2, json!({})).await;
    let mut ahead = booking_job("ahead", "sooner", 2, "12h");
    ahead["spec"]["backoffLimit"] = json!(0);
    cluster.create(JOB, ahead).await;
    let start = promise(cluster, "ahead").await;
    cluster.create(JOB, booking_job("behind", "sooner", 2, "1h")).await;
    let promised = promise(cluster, "behind").await;
    assert_eq!(promised.as_second() - start.as_second(), 12 * 3600 + 120);
    assert!(cluster.job_event("behind", "Promised").await.contains(&promised.to_string()));
    let pods = run_pods(cluster, "ahead", 2).await;

    cluster.patch_status(POD, &pods[0], json!({"phase": "Failed"})).await;
    for pod in run_pods(cluster, "behind", 2).await {
        cluster.patch_status(POD, &pod, json!({"phase": "Succeeded"})).await;
    }
    for (job, final_status) in [("ahead", "FAILED"), ("behind", "SUCCEEDED")] {
        let booking =
            cluster.wait_for_phase(&reservation_of(cluster, job).await, "Completed").await;
        assert_eq!(booking["status"]["application"]["finalStatus"], final_status);
    }
    assert_eq!(promise(cluster, "behind").await, promised);
}

#[tokio::test]
async fn a_job_keeps_its_booking_between_pods_and_gives_it_up_with_its_last() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("counting", 1, json!({})).await;
    let mut job = booking_job("twice", "counting", 1, "1h");
    job["spec"]["completions"] = json!(2);
    cluster.create(JOB, job).await;
    let first = run_pods(cluster, "twice", 1).await.remove(0);
    let booking = reservation_of(cluster, "twice").await;
    cluster.patch_status(POD, &first, json!({"phase": "Succeeded"})).await;
    let second = eventually("its second pod", async || {
        let pods = cluster.pods_named("twice-").await;
        pods.into_iter().find(|pod| *pod != first).ok_or("one pod".to_owned())
    })
    .await;
    cluster.run_pod(&second).await;
    assert_eq!(cluster.get(RESERVATION, &booking).await["status"]["phase"], "Active");

    cluster.patch_status(POD, &second, json!({"phase": "Succeeded"})).await;
    cluster.wait_for_phase(&booking, "Completed").await;
    let is_complete = |job: &Value| condition(job, "Complete")["status"] == "True";
    assert!(!is_suspended(&cluster.wait_for(JOB, "twice", "complete", is_complete).await));
}

#[tokio::test]
async fn a_deleted_job_keeps_its_room_until_its_pods_have_gone() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("deleting", 1, json!({})).await;
    let mut deleted = booking_job("deleted", "deleting", 1, "1h");
    deleted["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = json!(100);
    cluster.create(JOB, deleted).await;
    let pod = run_pods(cluster, "deleted", 1).await.remove(0);
    let booking = reservation_of(cluster, "deleted").await;
    cluster.create(JOB, booking_job("heir", "deleting", 1, "1h")).await;
    promise(cluster, "heir").await;

    cluster.kubectl(&["delete", "job", "deleted"]).await;
    let is_told = |it: &Value| {
        it["metadata"]["deletionTimestamp"].is_string()
            && it["status"]["application"]["state"] == "KILLED"
    };
    let held = cluster.wait_for(RESERVATION, &booking, "told of the end", is_told).await;
    assert_eq!(held["status"]["phase"], "Active");
    assert!(is_suspended(&cluster.get(JOB, "heir").await));
    cluster.reap_pod(&pod).await;
    run_pods(cluster, "heir", 1).await;
    cluster.wait_until_gone(RESERVATION, &booking).await;
}

#[tokio::test]
async fn a_job_out_of_time_is_booked_again_by_an_edit_and_then_extended_and_suspended() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("limit", 1, json!({"leadTime": "4s"})).await;
    cluster.create(JOB, booking_job("slow", "limit", 1, "8s").annotate("", "at-end", "Stop")).await;
    let start = promise(cluster, "slow").await;
    let pod = run_pods(cluster, "slow", 1).await.remove(0);
    assert!(cluster.job_event("slow", "TimeLimit").await.contains("laycan.dev/duration"));
    assert!(Timestamp::now().as_second() >= start.as_second() + 8);
    cluster.wait_until_gone(POD, &pod).await;

    let set_duration = async |duration: &str| {
        let annotation = format!("laycan.dev/duration={duration}");
        cluster.kubectl(&["annotate", "--overwrite", "job", "slow", &annotation]).await;
    };
    set_duration("1h").await;
    let pod = run_pods(cluster, "slow", 1).await.remove(0);
    set_duration("2h").await;
    cluster.job_event("slow", "Extended").await;
    let status = &cluster.get(RESERVATION, &reservation_of(cluster, "slow").await).await["status"];
    assert_eq!(time(&status["end"]).as_second() - time(&status["start"]).as_second(), 7204);

    cluster.patch(JOB, "slow", json!({"spec": {"suspend": true}})).await;
    cluster.job_event("slow", "SuspendedByUser").await;
    cluster.wait_until_gone(POD, &pod).await;
    assert!(is_suspended(&cluster.get(JOB, "slow").await));
    cluster.patch(JOB, "slow", json!({"spec": {"suspend": false}})).await;
    run_pods(cluster, "slow", 1).await;
}

#[tokio::test]
async fn a_restartable_job_borrows_and_is_suspended_whole_for_a_booking() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("tries", 2, json!({"leadTime": "5s"})).await;
    cluster
        .create(RESERVATION, gpu_reservation("tries-later", "tries", 8, in_seconds(3600), "1h"))
        .await;
    cluster.wait_for_phase("tries-later", "Admitted").await;
    cluster
        .create(JOB, booking_job("sweep", "tries", 2, "2h").annotate("", "restartable", "true"))
        .await;
    let promised = promise(cluster, "sweep").await;
    let pods = run_pods(cluster, "sweep", 2).await;
    cluster.job_event("sweep", "Borrowing").await;

    cluster
        .create(RESERVATION, gpu_reservation("tries-now", "tries", 8, in_seconds(4), "10m"))
        .await;
    cluster.job_event("sweep", "Preempted").await;
    for pod in pods {
        cluster.wait_until_gone(POD, &pod).await;
    }
    assert_eq!(promise(cluster, "sweep").await, promised);
}

#[tokio::test]
async fn a_job_that_ran_before_it_got_the_label_is_booked_once_it_is_suspended() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("adopting", 1, json!({"defaultDuration": "1h"})).await;
    let mut job = job().named("adopted");
    job["spec"]["template"]["spec"]["nodeSelector"] = json!({"pool": "adopting"});
    cluster.create(JOB, job).await;
    let pod = run_pods(cluster, "adopted", 1).await.remove(0);
    cluster.kubectl(&["label", "job", "adopted", "laycan.dev/book=adopting"]).await;
    cluster.job_event("adopted", "NotSuspended").await;
    assert!(!is_suspended(&cluster.get(JOB, "adopted").await));

    cluster.patch(JOB, "adopted", json!({"spec": {"suspend": true}})).await;
    cluster.wait_until_gone(POD, &pod).await;
    let pod = run_pods(cluster, "adopted", 1).await.remove(0);
    let labels = &cluster.get(POD, &pod).await["metadata"]["labels"];
    assert_eq!(labels["laycan.dev/reservation"], reservation_of(cluster, "adopted").await);
}

#[tokio::test]
async fn a_cron_jobs_job_books_itself() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("nightly", 1, json!({})).await;
    let mut cron_job = cron_job().named("nightly").label("/spec/jobTemplate", "book", "nightly");
    cron_job["spec"]["jobTemplate"]["spec"]["suspend"] = json!(true);
    cron_job["spec"]["jobTemplate"]["spec"]["activeDeadlineSeconds"] = json!(3600);
    cluster.apply(cron_job).await;
    cluster.kubectl(&["create", "job", "tonight", "--from=cronjob/nightly"]).await;
    run_pods(cluster, "tonight", 1).await;
    let booking = cluster.get(RESERVATION, &reservation_of(cluster, "tonight").await).await;
    assert_eq!(booking["spec"]["requests"][0]["duration"], "1h2m10s");
}

#[tokio::test]
async fn the_end_of_a_job_frees_a_booking_that_was_made_by_hand() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("by-hand", 1, json!({})).await;
    let mut booking = gpu_reservation("by-hand", "by-hand", 1, in_seconds(2), "1h");
    let workload = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "linked"});
    booking["spec"]["application"] = json!({"workload": workload});
    cluster.create(RESERVATION, booking).await;
    let mut job = job().named("linked").label("/spec/template", "reservation", "by-hand");
    job["spec"]["template"]["spec"]["schedulingGates"] = json!([{"name": GATE}]);
    cluster.create(JOB, job).await;
    let pod = run_pods(cluster, "linked", 1).await.remove(0);
    cluster.patch_status(POD, &pod, json!({"phase": "Succeeded"})).await;
    cluster.wait_for_phase("by-hand", "Completed").await;
}

#[tokio::test]
async fn submit_prints_the_promise_or_the_refusal() {
    let cluster = &Cluster::shared().await;
    cluster.add_pool("submit", 1, json!({"maxDuration": "1d"})).await;
    let nobody = json!({"matchLabels": {"team": "nobody"}});
    cluster
        .create(QUEUE, queue("private", json!({"capacity": {GPU: 8}, "namespaceSelector": nobody})))
        .await;
    cluster.wait_for_condition(QUEUE, "private", "Ready", "True").await;
    let submit = async |name: &str, flags: &str| {
        let mut job = job().named(name);
        job["spec"]["template"] = pod_template(8);
        let file = cluster.kubeconfig.with_file_name(name);
        std::fs::write(&file, job.to_string()).unwrap();
        cluster.admin().run(&format!("submit {} {flags}", file.display())).await
    };
    submit("now", "-q submit --for 1d").await.expect(0, &["Promised: Job default/now starts now"]);
    submit("then", "-q submit --for 1h").await.expect(0, &["Promised: Job default/then starts by"]);
    submit("then", "-q submit --for 1h").await.expect(1, &["already exists"]);
    for (name, flags, reason) in [
        ("vague", "-q submit", "NoDuration"),
        ("endless", "-q submit --for 2d", "ExceedsMaxDuration"),
        ("hurried", "-q submit --for 1h --by +2h", "Overcommit"),
        ("stranger", "-q private --for 1h", "NamespaceNotAllowed"),
    ] {
        submit(name, flags).await.expect(3, &["Not booked", reason]);
        cluster.job_event(name, reason).await;
        assert!(is_suspended(&cluster.get(JOB, name).await));
    }
}

#[tokio::test]
async fn a_leader_killed_in_a_backlog_loses_no_job_and_books_none_twice() {
    const JOBS: usize = 40;
    let cluster = &Cluster::scheduled().await;
    let leader = cluster.start_operator(&["--lease-duration=5s"]).await;
    cluster.add_pool("pool", 1, json!({})).await;
    let names: Vec<_> = (0..JOBS).map(|index| format!("job{index}")).collect();
    let create =
        async |name: &String| cluster.create(JOB, booking_job(name, "pool", 1, "1h")).await;
    let kill = async {
        reservation_of(cluster, "job0").await;
        leader.kill();
    };
    tokio::join!(futures::future::join_all(names.iter().map(create)), kill);

    let _successor = cluster.start_operator(&["--lease-duration=5s"]).await;
    let mut starts = Vec::new();
    for name in &names {
        starts.push(promise(cluster, name).await.as_second());
    }
    starts.sort_unstable();
    assert!(starts.windows(2).all(|pair| pair[1] - pair[0] == 3720), "{starts:?}");
    assert_eq!(cluster.list(RESERVATION).await.len(), JOBS);
}

#[tokio::test]
async fn a_new_leader_frees_the_booking_of_a_job_that_has_lost_its_label() {
    let cluster = &Cluster::scheduled().await;
    let leader = cluster.start_operator(&["--lease-duration=5s"]).await;
    cluster.add_pool("pool", 1, json!({})).await;
    let later =
        booking_job("later", "pool", 1, "1h").annotate("", "start", &tomorrow().to_string());
    cluster.create(JOB, later).await;
    promise(cluster, "later").await;
    let booking = reservation_of(cluster, "later").await;
    leader.kill();
    cluster.kubectl(&["label", "job", "later", "laycan.dev/book-"]).await;
    let _successor = cluster.start_operator(&["--lease-duration=5s"]).await;
    cluster.wait_for_phase(&booking, "Completed").await;
}
