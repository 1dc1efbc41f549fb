//! Jobs and pods that Kueue manages, from their creation to bound pods.

mod delay;
mod site;

use serde_json::{Value, json};
use site::*;

use super::{
    manifests::{Edit, pod, pod_template},
    stories::run_pods,
};
use crate::{blocks::blocks, harness::*};

fn is_inactive(workload: &Value) -> bool {
    workload["spec"]["active"] == false
}

fn uid(object: &Value) -> &Value {
    &object["metadata"]["uid"]
}

/// The cases share one Kueue, which is slow to start.
#[tokio::test]
async fn kueues_jobs_get_a_promised_start() {
    let mut site = Site::new().await;
    site.cluster.add_pool("first", 1, json!({})).await;
    let log = site.operator.as_ref().unwrap().log();
    assert!(!log.contains("admissionchecks"), "{log}");

    site.install_kueue().await;
    the_set_up_in_the_docs_works(&site).await;
    tokio::join!(
        a_job_waits_and_starts_early_when_the_one_ahead_finishes(&site),
        a_job_starts_when_its_annotation_says_and_is_extended_by_another(&site),
        an_evicted_job_gives_its_booking_up_and_is_booked_again(&site),
        a_refusal_reaches_the_job_and_gives_its_quota_back(&site),
        a_job_out_of_time_is_deactivated(&site),
        a_deleted_job_frees_its_room_and_a_deleted_booking_is_made_again(&site),
        a_flavor_decides_which_nodes_are_booked(&site),
        a_plain_pod_is_charged_to_its_booking(&site),
        a_job_that_needs_no_booking_is_let_through(&site),
        a_job_waits_for_a_pool_that_has_no_nodes_yet(&site),
    );
    a_plain_pod_that_has_both_gates_is_released(&site).await;
    a_ready_that_is_on_its_way_does_not_land_after_an_eviction(&site).await;
    let log = site.operator.as_ref().unwrap().log();
    assert!(!log.contains("cannot write") && !log.contains("cannot watch work"), "{log}");
}

async fn the_set_up_in_the_docs_works(site: &Site) {
    let cluster = &site.cluster;
    cluster.add_node("documented", json!({"pool": "gpu"}), json!({GPU: "8"})).await;
    let mut page = blocks();
    page.retain(|block| block.page == "docs/kueue.md" && block.text.starts_with("apiVersion"));
    for block in &page {
        eventually(&block.place(), async || cluster.try_apply(&block.text).await).await;
    }
    run_pods(cluster, "train", 1).await;
    site.wait_until_used(&site.booking("train").await, 8).await;
}

async fn a_job_waits_and_starts_early_when_the_one_ahead_finishes(site: &Site) {
    let cluster = &site.cluster;
    site.add_queues("sooner", 2, json!({}), json!({})).await;
    cluster.create(JOB, queued_job("ahead", "sooner", 2, 3600)).await;
    let pods = run_pods(cluster, "ahead", 2).await;
    let ahead = site.booking("ahead").await;
    assert_eq!(ahead["spec"]["requests"][0]["duration"], "1h2m10s");
    site.wait_until_used(&ahead, 16).await;

    cluster.create(JOB, queued_job("behind", "sooner", 2, 600)).await;
    let behind = site.booking("behind").await;
    assert_eq!(behind["status"]["promisedStart"], ahead["status"]["end"]);
    let start = behind["status"]["promisedStart"].as_str().unwrap();
    assert!(site.cluster.job_event("behind", "Promised").await.contains(start));
    let says_when = |it: &Value| check(it)["message"].to_string().contains(start);
    assert_eq!(check(&site.workload("behind", "told when", says_when).await)["state"], "Pending");
    assert_eq!(cluster.get(JOB, "behind").await["spec"]["suspend"], true);

    for pod in &pods {
        cluster.patch_status(POD, pod, json!({"phase": "Succeeded"})).await;
    }
    run_pods(cluster, "behind", 2).await;
    site.wait_until_used(&behind, 16).await;
    let ended = cluster.wait_for_phase(name_of(&ahead), "Completed").await;
    assert_eq!(ended["status"]["application"]["finalStatus"], "SUCCEEDED");
}

async fn a_job_starts_when_its_annotation_says_and_is_extended_by_another(site: &Site) {
    let cluster = &site.cluster;
    site.add_queues("timed", 1, json!({}), json!({})).await;
    let start = in_seconds(15);
    let job = queued_job("timed", "timed", 1, 86_400).annotate("", "duration", "1h");
    cluster.create(JOB, job.annotate("", "start", &start.to_string())).await;
    let pod = run_pods(cluster, "timed", 1).await.remove(0);
    assert!(time(&cluster.get(POD, &pod).await["metadata"]["creationTimestamp"]) >= start);

    cluster.kubectl(&["annotate", "--overwrite", "job/timed", "laycan.dev/duration=2h"]).await;
    site.cluster.job_event("timed", "Extended").await;
    let end = time(&site.booking("timed").await["status"]["end"]);
    assert_eq!(end.as_second() - start.as_second(), 2 * 3600 + 120);
    assert_eq!(cluster.pods_named("timed-").await, [pod]);
}

async fn an_evicted_job_gives_its_booking_up_and_is_booked_again(site: &Site) {
    let cluster = &site.cluster;
    site.add_queues("evicting", 1, json!({}), json!({})).await;
    let mut job = queued_job("evicted", "evicting", 1, 3600);
    job["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = json!(100);
    cluster.create(JOB, job).await;
    let pod = run_pods(cluster, "evicted", 1).await.remove(0);
    let first = site.booking("evicted").await;

    let set_policy = async |policy: &str| {
        cluster.patch(CLUSTER_QUEUE, "evicting", json!({"spec": {"stopPolicy": policy}})).await;
    };
    set_policy("HoldAndDrain").await;
    let is_told = |it: &Value| it["status"]["application"]["state"] == "KILLED";
    let held = cluster.wait_for(RESERVATION, name_of(&first), "told of it", is_told).await;
    assert_eq!(held["status"]["phase"], "Active", "it has a pod yet");
    let is_leaving = |it: &Value| it["metadata"]["deletionTimestamp"].is_string();
    cluster.wait_for(POD, &pod, "terminating", is_leaving).await;
    cluster.reap_pod(&pod).await;
    cluster.wait_for_phase(name_of(&first), "Completed").await;
    cluster.wait_until_gone(POD, &pod).await;

    set_policy("None").await;
    run_pods(cluster, "evicted", 1).await;
    let second = site.booking("evicted").await;
    assert_ne!(uid(&second), uid(&first));
    site.wait_until_used(&second, 8).await;
}

async fn a_refusal_reaches_the_job_and_gives_its_quota_back(site: &Site) {
    let cluster = &site.cluster;
    site.add_queues("refusing", 1, json!({}), json!({})).await;
    cluster.create(JOB, queued_job("large", "refusing", 2, 3600)).await;
    assert!(site.cluster.job_event("large", "ExceedsCapacity").await.contains("refusing"));
    let has_no_quota = |it: &Value| is_inactive(it) && it["status"]["admission"].is_null();
    site.workload("large", "deactivated", has_no_quota).await;

    // This one is mended by an edit, so it waits.
    let mut vague = queued_job("vague", "refusing", 1, 1);
    vague["metadata"]["labels"] = json!({QUEUE_NAME: "refusing"});
    cluster.create(JOB, vague).await;
    let says_why = |it: &Value| check(it)["message"].to_string().contains("NoDuration");
    site.workload("vague", "told why", says_why).await;
    cluster.kubectl(&["annotate", "job/vague", "laycan.dev/duration=1h"]).await;
    run_pods(cluster, "vague", 1).await;
}

async fn a_job_out_of_time_is_deactivated(site: &Site) {
    let cluster = &site.cluster;
    site.add_queues("limit", 1, json!({"leadTime": "4s"}), json!({})).await;
    let job = queued_job("slow", "limit", 1, 3600).annotate("", "duration", "20s");
    cluster.create(JOB, job.annotate("", "at-end", "Stop")).await;
    let pod = run_pods(cluster, "slow", 1).await.remove(0);
    assert!(site.cluster.job_event("slow", "TimeLimit").await.contains("delete Workload"));
    let is_out = |it: &Value| is_inactive(it) && it["status"]["admission"].is_null();
    let workload = site.workload("slow", "deactivated", is_out).await;
    cluster.wait_until_gone(POD, &pod).await;

    cluster.kubectl(&["annotate", "--overwrite", "job/slow", "laycan.dev/duration=1h"]).await;
    cluster.delete(WORKLOAD, name_of(&workload)).await;
    run_pods(cluster, "slow", 1).await;
}

async fn a_deleted_job_frees_its_room_and_a_deleted_booking_is_made_again(site: &Site) {
    let cluster = &site.cluster;
    site.add_queues("deleting", 1, json!({}), json!({})).await;
    cluster.create(JOB, queued_job("deleted", "deleting", 1, 3600)).await;
    run_pods(cluster, "deleted", 1).await;
    let deleted = site.booking("deleted").await;
    cluster.create(JOB, queued_job("heir", "deleting", 1, 3600)).await;
    let first = site.booking("heir").await;

    cluster.kubectl(&["delete", "job", "deleted"]).await;
    let pod = run_pods(cluster, "heir", 1).await.remove(0);
    cluster.wait_until_gone(RESERVATION, name_of(&deleted)).await;

    cluster.delete(RESERVATION, name_of(&first)).await;
    site.cluster.job_event("heir", "BookingLost").await;
    cluster.wait_until_gone(POD, &pod).await;
    run_pods(cluster, "heir", 1).await;
    assert_ne!(uid(&site.booking("heir").await), uid(&first));
}

async fn a_flavor_decides_which_nodes_are_booked(site: &Site) {
    let cluster = &site.cluster;
    let one_node = json!({"kubernetes.io/hostname": "flavored-2"});
    site.add_queues("flavored", 3, json!({"placement": "Nodes"}), one_node).await;
    cluster.create(JOB, queued_job("picky", "flavored", 1, 3600)).await;
    let pod = run_pods(cluster, "picky", 1).await.remove(0);
    assert_eq!(cluster.get(POD, &pod).await["spec"]["nodeName"], "flavored-2");
    let end = site.booking("picky").await["status"]["end"].take();
    cluster.create(JOB, queued_job("likewise", "flavored", 1, 3600)).await;
    assert_eq!(site.booking("likewise").await["status"]["promisedStart"], end);
}

async fn a_job_that_needs_no_booking_is_let_through(site: &Site) {
    let cluster = &site.cluster;
    site.add_queues("through", 1, json!({}), json!({})).await;
    cluster
        .create(RESERVATION, gpu_reservation("by-hand", "through", 8, in_seconds(0), "1h"))
        .await;
    let mut named = queued_job("named", "through", 1, 600);
    named["spec"]["template"]["metadata"]["labels"] = json!({"laycan.dev/reservation": "by-hand"});
    cluster.create(JOB, named).await;
    run_pods(cluster, "named", 1).await;
    site.wait_until_used(&cluster.get(RESERVATION, "by-hand").await, 8).await;

    let mut free = queued_job("free", "through", 1, 600);
    free["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({});
    cluster.create(JOB, free).await;
    site.workload("free", "admitted", |it| condition(it, "Admitted")["status"] == "True").await;
}

async fn a_job_waits_for_a_pool_that_has_no_nodes_yet(site: &Site) {
    let cluster = &site.cluster;
    site.add_queues("coming", 1, json!({}), json!({})).await;
    cluster.kubectl(&["label", "node", "coming-0", "pool-"]).await;
    let is_empty = |it: &Value| it["status"]["maximum"][GPU].as_str().is_none_or(|it| it == "0");
    cluster.wait_for(QUEUE, "coming", "empty", is_empty).await;
    cluster.create(JOB, queued_job("eager", "coming", 1, 600)).await;
    let says_why = |it: &Value| check(it)["message"].to_string().contains("ExceedsCapacity");
    site.workload("eager", "told why", says_why).await;
    cluster.kubectl(&["label", "node", "coming-0", "pool=coming"]).await;
    run_pods(cluster, "eager", 1).await;
}

fn queued_pod(name: &str, queue: &str) -> Value {
    let mut pod = pod().named(name).annotate("", "duration", "1h");
    pod["metadata"]["labels"] = json!({QUEUE_NAME: queue});
    pod["spec"] = pod_template(8)["spec"].take();
    pod
}

async fn a_plain_pod_is_charged_to_its_booking(site: &Site) {
    let cluster = &site.cluster;
    site.add_queues("plain", 1, json!({"placement": "Nodes"}), json!({})).await;
    cluster.kubectl(&["taint", "node", "plain-0", "laycan.dev/pool=:NoSchedule"]).await;
    cluster.create(POD, queued_pod("lone", "plain")).await;
    assert_eq!(cluster.run_pod("lone").await, "plain-0");
    let booking = site.booking("lone").await;
    site.wait_until_used(&booking, 8).await;

    cluster.create(POD, queued_pod("next", "plain")).await;
    assert_eq!(site.booking("next").await["status"]["promisedStart"], booking["status"]["end"]);
    cluster.patch_status(POD, "lone", json!({"phase": "Succeeded"})).await;
    assert_eq!(cluster.run_pod("next").await, "plain-0");
    let is_alarm = |it: &&Value| {
        (it["reason"] == "AtRisk" && it["regarding"]["uid"] == *uid(&booking))
            || it["reason"] == "NotGated"
    };
    assert_eq!(cluster.list(EVENT).await.iter().find(is_alarm), None);
}

/// As in a namespace that has the label `laycan.dev/queue`.
async fn a_plain_pod_that_has_both_gates_is_released(site: &Site) {
    site.add_queues("gated", 1, json!({}), json!({})).await;

    site.cluster.create(POD, queued_pod("both", "gated").label("", "queue", "gated")).await;
    assert_eq!(site.cluster.run_pod("both").await, "gated-0");
    site.wait_until_used(&site.booking("both").await, 8).await;
}

async fn a_ready_that_is_on_its_way_does_not_land_after_an_eviction(site: &Site) {
    let cluster = &site.cluster;
    let mut delayed = delay::ReadyAnswers::hold(cluster).await;
    site.add_queues("stale", 1, json!({}), json!({})).await;
    cluster.create(JOB, queued_job("stale", "stale", 1, 3600)).await;
    delayed.wait_for_one().await;

    let workload = site.workload("stale", "there", |_| true).await;
    cluster.patch(WORKLOAD, name_of(&workload), json!({"spec": {"active": false}})).await;
    site.workload("stale", "evicted", |it| condition(it, "Evicted")["status"] == "True").await;
    delayed.let_go();

    // laycan makes no other write for it until that one has ended.
    let booking = site.booking("stale").await;
    let is_done = |it: &Value| it["metadata"]["finalizers"].is_null();
    cluster.wait_for(RESERVATION, name_of(&booking), "given up", is_done).await;
    assert_eq!(check(&cluster.get(WORKLOAD, name_of(&workload)).await)["state"], "Pending");
    assert!(cluster.pods_named("stale-").await.is_empty());
}

#[tokio::test]
async fn a_promise_outlasts_a_restart_of_either_side() {
    let mut site = Site::new().await;
    site.install_kueue().await;
    site.add_queues("pool", 2, json!({}), json!({})).await;
    site.cluster.create(JOB, queued_job("running", "pool", 1, 3600)).await;
    site.cluster.create(POD, queued_pod("plain", "pool")).await;
    let pod = run_pods(&site.cluster, "running", 1).await.remove(0);
    site.cluster.run_pod("plain").await;
    site.cluster.create(JOB, queued_job("waiting", "pool", 1, 600)).await;
    for job in ["running", "plain"] {
        site.wait_until_used(&site.booking(job).await, 8).await;
    }
    let (first, before) = (site.booking("waiting").await, site.cluster.list(RESERVATION).await);

    site.operator.take().unwrap().kill();
    site.kill_kueue().await;
    site.start_kueue().await;
    site.start_operator().await;
    site.cluster.create(JOB, queued_job("late", "pool", 1, 7200)).await;
    let late = site.booking("late").await;
    let mut after = site.cluster.list(RESERVATION).await;
    after.retain(|it| uid(it) != uid(&late));
    assert_eq!(after, before);

    // Room comes free while Kueue is down, and its webhook with it.
    site.kill_kueue().await;
    site.cluster.patch_status(POD, &pod, json!({"phase": "Succeeded"})).await;
    site.start_kueue().await;
    let pod = run_pods(&site.cluster, "waiting", 1).await.remove(0);
    assert_eq!(uid(&site.booking("waiting").await), uid(&first));

    // An eviction and a return that laycan does not see.
    site.operator.take().unwrap().kill();
    let workload = site.workload("waiting", "there", |_| true).await;
    for is_active in [false, true] {
        let patch = json!({"spec": {"active": is_active}});
        site.cluster.patch(WORKLOAD, name_of(&workload), patch).await;
        let has_followed = |it: &Value| it["status"]["admission"].is_object() == is_active;
        site.workload("waiting", "to follow", has_followed).await;
    }
    site.cluster.wait_until_gone(POD, &pod).await;
    site.start_operator().await;
    let is_new = |it: &Value| uid(it) != uid(&first) && it["status"]["booking"].is_object();
    site.cluster.wait_for(RESERVATION, name_of(&first), "made anew", is_new).await;
}
