//! The life of a Job that books itself, with the planner, the dispatcher and its controller together.
//!
//! The pool has 3 nodes of 4 GPUs, and a lead time of 20 s.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    faults::ReplicaFault,
    job_controller::job,
    job_users,
    promises::{
        Time,
        stored::{condition, has_finished, text, time},
        workload::{self, GPU},
    },
    store::Key,
    story::{EPOCH, Story, at, reservation},
};

/// With the checker holding laycan to every promise from the first second on.
fn tell(story: impl AsyncFnOnce(&Story)) {
    Story::tell(1, async |this| {
        this.world().store.checker.begin_calm(EPOCH);
        story(this).await;
    });
}

/// One that needs the whole pool.
fn whole(name: &str, duration: Time, runs_for: Time) -> Value {
    job(name, 3, 4, duration, runs_for)
}

fn annotated(mut job: Value, key: &str, value: Value) -> Value {
    job["metadata"]["annotations"][format!("laycan.dev/{key}")] = value;
    job
}

fn restartable(job: Value) -> Value {
    annotated(job, "restartable", json!("true"))
}

impl Story {
    /// Gives the Job and its promised start, in seconds from the beginning.
    async fn submit(&self, job: Value) -> (Key, Time) {
        let job = self.apply(job);
        self.wait_for("promised", || self.promise(&job).is_some()).await;
        let promise = self.promise(&job).unwrap();
        (job, promise)
    }

    fn promise(&self, job: &Key) -> Option<Time> {
        let annotations = &self.get(job)["metadata"]["annotations"];
        annotations.get("laycan.dev/promised-start").map(|start| time(start) - EPOCH)
    }

    fn booking(&self, job: &Key) -> Value {
        let key = job_users::reservation_of(&self.world(), job);
        key.map(|key| self.get(&key)).unwrap_or_default()
    }

    fn is_suspended(&self, job: &Key) -> bool {
        self.get(job)["spec"]["suspend"] == true
    }

    fn running_pods(&self, job: &Key) -> usize {
        let is_its = |pod: &&Value| pod["metadata"]["ownerReferences"][0]["name"] == job.name;
        let is_running = |pod: &&Value| pod["spec"]["nodeName"].is_string() && !has_finished(pod);
        self.world().store.list("pods").filter(is_its).filter(is_running).count()
    }

    async fn wait_until_running(&self, job: &Key) {
        let wanted = self.get(job)["spec"]["parallelism"].take();
        self.wait_for(&format!("{job:?} running"), || wanted == self.running_pods(job)).await;
    }

    async fn wait_for_event(&self, job: &Key, reason: &str) {
        self.wait_for(reason, || self.has_event(job, reason)).await;
    }

    /// For a minute, so that a long Job which needs the whole pool is booked after it.
    async fn book_a_node_at_400(&self) -> Key {
        let spec = json!({"queueName": "rack", "start": at(400)});
        let key = self.apply(reservation("in-the-way", 1, 4, "60s", spec));
        self.wait_for_phase(&key, "Admitted").await;
        key
    }

    fn second(&self) -> Time {
        self.world().time.now() - EPOCH
    }
}

#[test]
fn an_early_end_starts_the_shortest_job_that_waits_and_delays_no_other() {
    tell(async |story| {
        let (first, start) = story.submit(whole("first", 300, 30)).await;
        let (long, long_start) = story.submit(whole("long", 200, 30)).await;
        let (short, short_start) = story.submit(whole("short", 100, 30)).await;
        assert_eq!((long_start, short_start), (start + 320, start + 540));
        story.wait_for_event(&short, "Promised").await;
        story.wait_until_running(&first).await;

        story.wait_until_running(&short).await;
        assert!(story.second() < 40 && story.is_suspended(&long));
        story.wait_until_running(&long).await;
        assert_eq!(story.promise(&long), Some(long_start));
        for job in [first, short] {
            let booking = story.booking(&job);
            assert_eq!(booking["status"]["phase"], "Completed");
            assert_eq!(booking["metadata"]["finalizers"], json!([]));
        }
    });
}

#[test]
fn a_job_that_overruns_is_stopped_only_for_the_next_and_waits_for_a_new_duration() {
    tell(async |story| {
        let (slow, _) = story.submit(whole("slow", 30, 500)).await;
        story.run_until(100).await;
        assert_eq!(story.running_pods(&slow), 3);

        let (next, _) = story.submit(whole("next", 60, 20)).await;
        story.wait_until_running(&next).await;
        assert!(story.is_suspended(&slow) && story.has_event(&slow, "TimeLimit"));
        story.run_until(200).await;
        assert!(story.is_suspended(&slow));

        job_users::extend(&mut story.world(), &slow, 600);
        story.wait_until_running(&slow).await;
        assert!(story.promise(&slow) >= Some(200));
    });
}

#[test]
fn a_job_gets_its_whole_duration_and_the_next_still_starts_on_time() {
    tell(async |story| {
        let (slow, start) = story.submit(whole("slow", 60, 500)).await;
        let (next, next_start) = story.submit(whole("next", 60, 20)).await;
        story.run_until(start + 60).await;
        assert!(!story.is_suspended(&slow));
        assert!(story.world().store.events.iter().all(|event| event["type"] == "Normal"));
        story.run_until(next_start + 3).await;
        assert_eq!((story.running_pods(&slow), story.running_pods(&next)), (0, 3));
    });
}

#[test]
fn a_restartable_job_that_stops_at_its_end_is_booked_again() {
    tell(async |story| {
        let job = restartable(annotated(whole("slow", 30, 500), "at-end", json!("Stop")));
        let (slow, start) = story.submit(job).await;
        let first = story.booking(&slow)["metadata"]["uid"].take();
        story.wait_for_event(&slow, "TimeLimit").await;
        assert!(story.second() >= start + 30);
        story.wait_for("promised again", || story.promise(&slow) > Some(start)).await;
        story.wait_until_running(&slow).await;
        assert_ne!(story.booking(&slow)["metadata"]["uid"], first);
    });
}

#[test]
fn a_raised_duration_extends_the_booking_or_says_why_not() {
    tell(async |story| {
        let (job, start) = story.submit(whole("train", 100, 500)).await;
        let later = story.apply(reservation(
            "later",
            1,
            1,
            "60s",
            json!({"queueName": "rack", "start": at(200)}),
        ));
        story.wait_for_phase(&later, "Admitted").await;
        story.wait_until_running(&job).await;
        let end = || time(&story.booking(&job)["status"]["end"]) - EPOCH;

        job_users::extend(&mut story.world(), &job, 50);
        story.wait_for_event(&job, "Extended").await;
        assert_eq!(end(), start + 170);
        job_users::extend(&mut story.world(), &job, 50);
        story.wait_for_event(&job, "Overcommit").await;
        assert_eq!((end(), story.running_pods(&job)), (start + 170, 3));
    });
}

#[test]
fn a_restartable_job_borrows_whole_is_stopped_whole_and_keeps_its_promise() {
    tell(async |story| {
        story.book_a_node_at_400().await;
        let (job, start) = story.submit(restartable(whole("sweep", 500, 450))).await;
        assert_eq!(start, 460);
        story.wait_until_running(&job).await;
        assert!(story.has_event(&job, "Borrowing"));

        story.run_until(400).await;
        assert!(story.has_event(&job, "Preempted") && story.running_pods(&job) == 0);
        story.run_until(463).await;
        assert_eq!(story.running_pods(&job), 3);
    });
}

#[test]
fn one_that_is_borrowing_when_its_booking_starts_continues() {
    tell(async |story| {
        let in_the_way = story.book_a_node_at_400().await;
        let (job, _) = story.submit(restartable(whole("sweep", 500, 450))).await;
        story.wait_until_running(&job).await;
        let pods = || story.world().store.list("pods").cloned().collect::<Vec<_>>();
        story.run_until(30).await;
        let before = pods();

        story.world().store.delete(&in_the_way);
        story.wait_for_event(&job, "Started").await;
        story.run_until(100).await;
        assert_eq!(pods(), before);
    });
}

#[test]
fn a_users_suspend_stands_and_keeps_the_booking() {
    tell(async |story| {
        let (job, _) = story.submit(whole("train", 200, 500)).await;
        story.wait_until_running(&job).await;
        job_users::suspend(&mut story.world(), &job);
        story.wait_for_event(&job, "SuspendedByUser").await;
        story.run_until(60).await;
        assert_eq!(story.booking(&job)["status"]["phase"], "Active");
        job_users::resume(&mut story.world(), &job);
        story.wait_until_running(&job).await;
    });
}

#[test]
fn one_that_its_user_resumes_too_soon_is_suspended_again_and_takes_no_node() {
    tell(async |story| {
        let (job, _) = story.submit(annotated(whole("train", 60, 30), "start", at(100))).await;
        job_users::suspend(&mut story.world(), &job);
        job_users::resume(&mut story.world(), &job);
        story.wait_for_event(&job, "SuspendedAgain").await;
        story.run_until(99).await;
        assert!(story.is_suspended(&job) && story.running_pods(&job) == 0);
        story.wait_until_running(&job).await;
    });
}

#[test]
fn a_deleted_job_holds_its_room_until_its_pods_have_gone() {
    tell(async |story| {
        let (first, _) = story.submit(whole("first", 300, 500)).await;
        let (next, _) = story.submit(whole("next", 300, 500)).await;
        story.wait_until_running(&first).await;
        story.world().store.delete(&first);
        story.wait_for("resumed", || !story.is_suspended(&next)).await;
        assert_eq!(story.running_pods(&first), 0);
        story.wait_for("one left", || story.world().store.list("reservations").count() == 1).await;
    });
}

#[test]
fn a_job_whose_reservation_is_deleted_is_stopped_and_booked_again() {
    tell(async |story| {
        let (job, start) = story.submit(whole("train", 300, 500)).await;
        story.wait_until_running(&job).await;
        job_users::delete_reservation(&mut story.world(), &job);
        story.wait_for_event(&job, "BookingLost").await;
        story.wait_for("promised again", || story.promise(&job) > Some(start)).await;
        story.wait_until_running(&job).await;
    });
}

#[test]
fn a_refusal_reaches_the_job_which_is_booked_once_it_is_mended() {
    tell(async |story| {
        let mut vague = whole("vague", 60, 30);
        json_patch::merge(
            &mut vague,
            &json!({"metadata": {"annotations": {"laycan.dev/duration": null}}}),
        );
        let mut misplaced = whole("misplaced", 60, 30);
        misplaced["metadata"]["labels"]["laycan.dev/book"] = json!("missing");
        let refused = [
            ("NoDuration", vague),
            ("QueueNotFound", misplaced),
            ("InvalidWorkload", annotated(whole("typo", 60, 30), "duration", json!("an hour"))),
            ("ExceedsCapacity", job("large", 4, 4, 60, 30)),
        ];
        let mut jobs = Vec::new();
        for (reason, job) in refused {
            let job = story.apply(job);
            story.wait_for_event(&job, reason).await;
            assert!(story.is_suspended(&job) && story.promise(&job).is_none());
            jobs.push(job);
        }

        story.edit_rack(json!({"defaultDuration": "90s"}));
        story.apply(workload::queue("missing", json!({"capacity": {GPU: 12}})));
        for job in &jobs[..2] {
            story.wait_until_running(job).await;
        }
        assert_eq!(text(&story.booking(&jobs[0])["spec"]["requests"][0]["duration"]), "1m50s");
    });
}

#[test]
fn a_leader_that_dies_at_any_step_loses_no_job_and_books_none_twice() {
    for steps in (0..48).step_by(2) {
        Story::tell(2, async |story| {
            story.run_until(3).await;
            let leader = story.world().leader().unwrap();
            story.world().replicas[leader].next_fault = Some((ReplicaFault::Crash, steps));
            let job = story.apply(whole("train", 300, 2));
            let is_complete = || condition(&story.get(&job), "Complete")["status"] == "True";
            story.wait_for("complete", is_complete).await;
            story
                .wait_for("freed", || story.booking(&job)["metadata"]["finalizers"] == json!([]))
                .await;
            assert!(story.world().fault_counts.contains_key("crashes"), "after {steps} steps");
        });
    }
}

#[test]
fn a_job_that_overruns_can_still_be_extended() {
    tell(async |story| {
        let (slow, start) = story.submit(whole("slow", 30, 500)).await;
        story.run_until(100).await;
        assert_eq!(story.booking(&slow)["status"]["phase"], "Completed");
        job_users::extend(&mut story.world(), &slow, 270);
        story.wait_for_event(&slow, "Extended").await;
        let (_, next_start) = story.submit(whole("next", 60, 20)).await;
        assert_eq!(next_start, start + 320);
        story.run_until(start + 299).await;
        assert!(story.running_pods(&slow) == 3 && !story.has_event(&slow, "TimeLimit"));
    });
}

#[test]
fn a_lowered_duration_is_told_of_and_can_be_raised_again() {
    tell(async |story| {
        let (job, _) = story.submit(whole("train", 600, 500)).await;
        story.run_until(60).await;
        job_users::extend(&mut story.world(), &job, -598);
        story.wait_for_event(&job, "Shortened").await;
        job_users::extend(&mut story.world(), &job, 598);
        story.wait_for_event(&job, "Extended").await;
        assert_eq!(story.running_pods(&job), 3);
    });
}

/// A pod's affinity for one node.
fn requiring(node: &str) -> Value {
    let term =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}})
}

#[test]
fn a_job_does_not_start_in_a_booking_that_a_refused_edit_has_outdated() {
    let annotations = |annotations| json!({"metadata": {"annotations": annotations}});
    let pods = |spec| json!({"spec": {"template": {"spec": spec}}});
    // A longer duration that is refused would not keep it from starting.
    let mut with_fewer_tolerations = annotations(json!({"laycan.dev/duration": "9000s"}));
    json_patch::merge(&mut with_fewer_tolerations, &pods(json!({"tolerations": []})));
    for (edit, reason) in [
        (annotations(json!({"laycan.dev/earliest-start": at(9000)})), "BeyondHorizon"),
        (annotations(json!({"laycan.dev/earliest-start": "monday"})), "InvalidWorkload"),
        (json!({"metadata": {"labels": {"laycan.dev/book": "missing"}}}), "QueueNotFound"),
        (annotations(json!({"laycan.dev/deadline": at(100)})), "Expired"),
        (pods(json!({"nodeSelector": {"zone": "none"}})), "NoNodeFits"),
        (pods(json!({"affinity": requiring("elsewhere")})), "NoNodeFits"),
        (json!({"spec": {"parallelism": 4, "completions": 4}}), "ExceedsCapacity"),
        (with_fewer_tolerations, "BeyondHorizon"),
    ] {
        tell(async |story| {
            story.submit(whole("first", 300, 30)).await;
            let mut edited = whole("edited", 100, 30);
            json_patch::merge(
                &mut edited,
                &pods(json!({"tolerations": [{"key": "spot", "operator": "Exists"}]})),
            );
            let (edited, _) = story.submit(edited).await;
            let (last, _) = story.submit(whole("last", 200, 30)).await;
            story.world().store.update(&edited, |job| json_patch::merge(job, &edit));
            story.wait_for_event(&edited, reason).await;
            story.wait_until_running(&last).await;
            assert!(story.second() < 60 && !story.has_event(&edited, "Started"), "{edit}");
            assert_eq!(story.promise(&edited), None);
        });
    }
}

#[test]
fn a_job_that_loses_its_booking_after_its_exact_start_takes_the_next_that_is_free() {
    tell(async |story| {
        let (job, _) = story.submit(annotated(whole("train", 300, 500), "start", at(20))).await;
        story.submit(whole("next", 100, 90)).await;
        story.run_until(200).await;
        job_users::delete_reservation(&mut story.world(), &job);
        story.wait_for("promised again", || story.promise(&job) > Some(20)).await;
        assert_eq!(story.booking(&job)["spec"]["earliestStart"], at(20));
    });
}

#[test]
fn a_job_is_booked_on_the_node_that_its_affinity_requires() {
    tell(async |story| {
        let on_n3 = |name| {
            let mut job = job(name, 1, 4, 100, 30);
            job["spec"]["template"]["spec"]["affinity"] = requiring("n3");
            job
        };
        let (first, start) = story.submit(on_n3("first")).await;
        let (second, second_start) = story.submit(on_n3("second")).await;
        assert_eq!(second_start, start + 120);
        for job in [first, second] {
            story.wait_until_running(&job).await;
            let booked = &story.booking(&job)["status"]["booking"]["allocations"][0];
            assert_eq!(booked["nodes"], json!([{"name": "n3", "count": 1}]));
        }
    });
}

#[test]
fn a_time_limit_of_its_own_may_be_as_long_as_the_queue_allows() {
    tell(async |story| {
        story.edit_rack(json!({"maxDuration": "100s"}));
        story.run_until(2).await;
        let mut job = whole("limited", 100, 30);
        job["metadata"]["annotations"].as_object_mut().unwrap().remove("laycan.dev/duration");
        job["spec"]["activeDeadlineSeconds"] = json!(100);
        let (job, _) = story.submit(job).await;
        assert_eq!(story.booking(&job)["spec"]["requests"][0]["duration"], "2m10s");
    });
}

#[test]
fn a_job_that_the_watch_has_yet_to_show_keeps_the_booking_that_another_leader_made() {
    // What that leader sends, from a run in which the Job has the same UID.
    let mut made = Value::Null;
    tell(async |story| {
        story.run_until(5).await;
        let (job, _) = story.submit(annotated(whole("train", 60, 30), "start", at(100))).await;
        made = story.booking(&job);
        made.as_object_mut().unwrap().remove("status");
    });
    tell(async |story| {
        story.run_until(5).await;
        story.stall_watches("jobs", 20);
        let job = story.apply(annotated(whole("train", 60, 30), "start", at(100)));
        assert_eq!(
            story.get(&job)["metadata"]["uid"],
            made["metadata"]["ownerReferences"][0]["uid"]
        );
        let booking = story.apply(made);
        story.run_until(20).await;
        assert_eq!(story.status(&booking)["phase"], "Admitted");
        story.wait_for("promised", || story.promise(&job) == Some(100)).await;
    });
}

#[test]
fn a_job_that_lost_its_label_while_nobody_led_loses_its_booking() {
    tell(async |story| {
        let (job, _) = story.submit(annotated(whole("train", 60, 30), "start", at(100))).await;
        let booking = Key::of(&story.booking(&job));
        story.world().store.is_checked = false;
        story.stall_watches("jobs", 60);
        story.world().store.update(&job, |job| job["metadata"]["labels"] = json!({}));
        story.fail_leader(ReplicaFault::Crash).await;
        story.wait_for_phase(&booking, "Completed").await;
        assert!(story.second() < 60);
    });
}

#[test]
fn a_deleted_job_is_not_booked_again_though_the_watch_has_yet_to_show_that() {
    tell(async |story| {
        story.run_until(5).await;
        let job = story.apply(annotated(whole("train", 60, 30), "start", at(100)));
        // It shows the Job, and nothing after.
        tokio::time::sleep(Duration::from_millis(1)).await;
        story.stall_watches("jobs", 30);
        story.run_until(8).await;
        story.world().store.delete(&job);
        let bookings = || story.world().store.list("reservations").count();
        story.wait_for("collected", || bookings() == 0).await;
        story.run_until(30).await;
        assert_eq!(story.world().store.checker.seen["admissions"], 1);
    });
}

#[test]
fn a_copy_of_a_jobs_reservation_in_another_namespace_leaves_the_job_its_own() {
    tell(async |story| {
        let (job, _) = story.submit(annotated(whole("train", 60, 30), "start", at(100))).await;
        let mut copy = story.booking(&job);
        let metadata = json!({"namespace": "blue", "ownerReferences": null});
        json_patch::merge(&mut copy, &json!({"metadata": metadata, "status": null}));
        story.apply(copy);
        story.run_until(90).await;
        story.wait_until_running(&job).await;
    });
}

#[test]
fn a_preempted_job_with_a_long_grace_keeps_its_promise() {
    tell(async |story| {
        story.book_a_node_at_400().await;
        let mut job = restartable(whole("sweep", 500, 2000));
        job["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = json!(600);
        let (job, start) = story.submit(job).await;
        story.run_until(start + 3).await;
        assert!(story.has_event(&job, "Preempted") && !story.is_suspended(&job));
    });
}

#[test]
fn a_raised_lead_time_does_not_cost_a_job_its_start() {
    tell(async |story| {
        let (job, _) = story.submit(annotated(whole("train", 60, 30), "start", at(300))).await;
        story.edit_rack(json!({"leadTime": "200s"}));
        story.run_until(299).await;
        story.wait_until_running(&job).await;
    });
}

#[test]
fn a_new_priority_does_not_bring_in_the_queues_new_default() {
    tell(async |story| {
        story.edit_rack(json!({"defaultDuration": "300s"}));
        let mut job = whole("train", 300, 500);
        job["metadata"]["annotations"].as_object_mut().unwrap().remove("laycan.dev/duration");
        let (job, start) = story.submit(job).await;
        story.edit_rack(json!({"defaultDuration": "30s"}));
        story.run_until(100).await;
        story.world().store.update(&job, |it| *it = annotated(it.take(), "priority", json!("1")));
        story.run_until(110).await;
        let booking = story.booking(&job);
        assert_eq!(booking["status"]["booking"]["spec"]["priority"], 1);
        assert_eq!(time(&booking["status"]["end"]) - EPOCH, start + 320);
    });
}
