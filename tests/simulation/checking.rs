//! The checker itself, given revisions that break each promise, and some that only seem to.

use serde_json::{Value, json};

use crate::{
    job_controller::job,
    pods::{QUEUE_LABEL, RESERVATION_LABEL, pod},
    promises::{
        Checker, Time,
        workload::{self, GPU, NODES},
    },
    story::{EPOCH, at, reservation},
};

fn verdict(revisions: &[(Time, &Value)], until: Time) -> Result<(), String> {
    checker_after(revisions, until).map(drop)
}

/// Shows the checker each revision at its second, and each second up to `until`.
fn checker_after(revisions: &[(Time, &Value)], until: Time) -> Result<Checker, String> {
    let mut checker = Checker::default();
    for object in workload::queues(EPOCH).into_iter().chain(NODES.map(|n| workload::node(n, true)))
    {
        checker.observe(&object, false, EPOCH..=EPOCH)?;
    }
    checker.begin_calm(EPOCH);
    for second in 0..=until {
        let now = EPOCH + second;
        for (_, object) in revisions.iter().filter(|(stored, _)| *stored == second) {
            checker.observe(object, false, now..=now)?;
        }
        checker.tick(now..=now)?;
    }
    Ok(checker)
}

#[track_caller]
fn assert_kept(revisions: &[(Time, &Value)]) {
    assert_eq!(verdict(revisions, 400), Ok(()));
}

#[track_caller]
fn assert_broken(revisions: &[(Time, &Value)], problem: &str) {
    let found = verdict(revisions, 400).unwrap_err();
    assert!(found.starts_with(problem), "{found}");
}

/// A pod of `gpus` for 100 s, booked from second 180.
fn booked(name: &str, gpus: u32, mut spec: Value) -> Value {
    let mut allocation = json!({"request": "a", "start": at(180), "end": at(280), "count": 1});
    if spec["queueName"] == "rack" {
        allocation["nodes"] = json!([{"name": "n1", "count": 1}]);
    }
    if spec["recurrence"].is_null() {
        spec["start"] = at(180);
    }
    let mut object = reservation(name, 1, gpus, "100s", spec);
    object["metadata"]["creationTimestamp"] = at(0);
    object["status"] = json!({"booking": {"spec": object["spec"], "allocations": [allocation]}});
    object
}

/// As [`booked`], with a second request for one pod on `n2`.
fn on_both_nodes(gpus: u32, second_gpus: u32, seconds: Time) -> Value {
    let mut job = booked("job", gpus, json!({"queueName": "rack"}));
    let resources = json!({GPU: second_gpus.to_string()});
    let request =
        json!({"name": "b", "count": 1, "resources": resources, "duration": format!("{seconds}s")});
    job["spec"]["requests"].as_array_mut().unwrap().push(request);
    job["spec"]["requestPolicy"] = json!("Together");
    job["status"]["booking"]["spec"] = job["spec"].clone();
    let allocations = job["status"]["booking"]["allocations"].as_array_mut().unwrap();
    let on_n2 =
        json!({"request": "b", "end": at(180 + seconds), "nodes": [{"name": "n2", "count": 1}]});
    allocations.push(patched(&allocations[0], on_n2));
    job
}

fn patched(object: &Value, patch: Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, &patch);
    object
}

fn at_risk(object: &Value, reason: &str) -> Value {
    // The checker takes no notice of the operator's own account of the time.
    let risk = json!({"type": "AtRisk", "status": "True", "reason": reason, "lastTransitionTime": at(-999)});
    patched(object, json!({"status": {"conditions": [risk]}}))
}

fn cut_short(object: &Value, second: Time) -> Value {
    let mut object = object.clone();
    object["status"]["booking"]["allocations"][0]["end"] = at(second);
    object
}

fn gated(label: (&str, &str)) -> Value {
    let pod = pod("red", "worker", label, json!({GPU: "4"}));
    patched(&pod, json!({"metadata": {"uid": "worker", "creationTimestamp": at(0)}}))
}

fn bound(pod: &Value) -> Value {
    patched(pod, json!({"spec": {"schedulingGates": null, "nodeName": "n1"}}))
}

#[test]
fn a_weight_is_a_limit() {
    let job = |gpus| booked("job", gpus, json!({"queueName": "ml"}));
    assert_kept(&[(0, &job(8))]);
    assert_broken(&[(0, &job(9))], r#"promise 1: Queue("ml") has 9 of 8"#);
}

#[test]
fn a_node_is_a_limit_and_every_pod_needs_one() {
    let [first, second] =
        ["first", "second"].map(|name| booked(name, 4, json!({"queueName": "rack"})));
    assert_broken(&[(0, &first), (1, &second)], r#"promise 1: Node("n1") has 8 of 4"#);
    let mut nowhere = first;
    nowhere["status"]["booking"]["allocations"][0]["nodes"].take();
    assert_broken(&[(0, &nowhere)], "promise 1: a pod has no node");
}

#[test]
fn a_sharing_peak_is_a_limit() {
    let job = |gpus| booked("job", gpus, json!({"queueName": "lab"}));
    assert_kept(&[(0, &job(1))]);
    assert_broken(&[(0, &job(10))], "promise 1: Tenant");
}

#[test]
fn a_sharing_average_is_a_limit() {
    let [first, second] =
        ["first", "second"].map(|name| booked(name, 8, json!({"queueName": "lab"})));
    let mut second = patched(&second, json!({"spec": {"start": at(80)}}));
    second["status"]["booking"]["spec"] = second["spec"].clone();
    second["status"]["booking"]["allocations"][0]["start"] = at(80);
    let second = cut_short(&second, 180);
    assert_kept(&[(0, &first)]);
    let found = verdict(&[(0, &first), (1, &second)], 1).unwrap_err();
    assert!(found.contains("-seconds booked in the 300 s"), "{found}");
}

#[test]
fn not_even_an_edit_takes_time_that_was_used() {
    let job = booked("job", 2, json!({"queueName": "ml"}));
    let active = patched(&job, json!({"status": {"phase": "Active"}}));
    let smaller = booked("job", 1, json!({"queueName": "ml"}));
    assert_kept(&[(0, &job), (100, &smaller)]);
    assert_broken(
        &[(0, &job), (200, &active), (201, &smaller)],
        "promise 2: it lost time already used",
    );
}

#[test]
fn a_record_of_usage_has_no_more_than_was_booked_or_held() {
    let job = booked("job", 2, json!({"queueName": "ml"}));
    let record = |field: &str, seconds: u32| {
        let rows = [json!({"namespace": "red", field: seconds.to_string()})];
        let spec = json!({"start": at(0), "end": at(300), "resources": [GPU], "rows": rows});
        json!({"kind": "UsageRecord", "metadata": {"name": "record"}, "spec": spec})
    };
    assert_kept(&[(0, &job), (300, &record("booked", 200))]);
    assert_broken(&[(0, &job), (300, &record("booked", 201))], "usage: record has");
    assert_broken(&[(0, &job), (300, &record("used", 1))], "usage: record has");
}

#[test]
fn what_is_over_stays_over() {
    let job = booked("job", 1, json!({"queueName": "ml"}));
    let in_phase = |phase: &str| patched(&job, json!({"status": {"phase": phase}}));
    assert_broken(
        &[(0, &job), (280, &in_phase("Completed")), (281, &in_phase("Admitted"))],
        "promise 2: it had finished",
    );
    let mut checker = checker_after(&[], 0).unwrap();
    let with_ttl = patched(&job, json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    let with_ttl = patched(&with_ttl, json!({"status": {"booking": {"spec": with_ttl["spec"]}}}));
    assert_eq!(checker.observe(&with_ttl, false, EPOCH..=EPOCH), Ok(()));
    let deleted = checker.observe(&with_ttl, true, EPOCH..=EPOCH).unwrap_err();
    assert!(deleted.starts_with("promise 2: deleted before its end"), "{deleted}");
}

#[test]
fn what_is_left_undone_is_named() {
    let left = |revisions: &[(Time, &Value)], second| {
        checker_after(revisions, second).unwrap().unfinished(EPOCH + second).unwrap_or_default()
    };
    let job = booked("job", 4, json!({"queueName": "rack"}));
    let edited = patched(&job, json!({"metadata": {"generation": 2}}));
    let refused = json!({"status": {"booking": null, "reason": "Overcommit"}});
    assert_eq!(left(&[(0, &job)], 1), "");
    assert!(left(&[(0, &job), (1, &edited)], 1).contains("has no answer"));
    assert!(left(&[(0, &job)], 200).contains("should be Active"));
    assert!(left(&[(0, &job)], 300).contains("should be Completed"));
    assert!(left(&[(0, &patched(&job, refused))], 1).contains("waits although it fits"));
    let loss = workload::node("n1", false);
    assert!(left(&[(0, &job), (1, &loss)], 2).contains("a shortage is not announced"));
}

#[test]
fn an_unreadable_booking_still_holds_its_room() {
    let [first, second] =
        ["first", "second"].map(|name| booked(name, 8, json!({"queueName": "ml"})));
    let mut unreadable = first.clone();
    unreadable["status"]["booking"]["allocations"] = json!([{
        "request": "a", "start": at(0), "end": at(1), "count": 1, "repeatAfter": "1fortnight",
    }]);
    assert_kept(&[(0, &first), (1, &unreadable), (2, &first)]);
    assert_broken(
        &[(0, &first), (1, &unreadable), (2, &second)],
        r#"promise 1: Queue("ml") has 16 of 8"#,
    );
}

#[test]
fn a_yes_that_does_not_stay_a_yes_is_caught() {
    let whole = booked("job", 1, json!({"queueName": "ml"}));
    let short = cut_short(&whole, 250);
    assert_kept(&[(0, &whole), (1, &whole)]);
    assert_broken(&[(0, &short)], "promise 2: it is not booked for what it asked");
    assert_broken(&[(0, &whole), (1, &short)], "promise 2: it lost what it had");
    let priority =
        json!({"spec": {"priority": 1}, "status": {"booking": {"spec": {"priority": 1}}}});
    assert_broken(
        &[(0, &whole), (1, &patched(&short, priority))],
        "promise 2: it lost what it had",
    );
    assert_broken(&[(0, &at_risk(&whole, "CapacityLost"))], "promise 2: at risk with no shortage");
}

#[test]
fn a_start_moves_only_sooner_whole_and_when_asked() {
    let promised = |spec| {
        let job = patched(&booked("job", 1, spec), json!({"status": {"promisedStart": at(180)}}));
        patched(
            &job,
            json!({"spec": {"start": null}, "status": {"booking": {"spec": {"start": null}}}}),
        )
    };
    let moved = |job: &Value, start, end| {
        let mut job = cut_short(job, end);
        job["status"]["booking"]["allocations"][0]["start"] = at(start);
        job
    };
    let (fixed, early) = (
        promised(json!({"queueName": "ml"})),
        promised(json!({"queueName": "ml", "startEarly": true})),
    );
    let lost = "promise 2: it lost what it had";
    assert_kept(&[(0, &early), (50, &moved(&early, 50, 150))]);
    let mut in_parts = cut_short(&early, 200);
    let rest =
        json!({"request": "a", "began": at(180), "start": at(200), "end": at(280), "count": 1});
    in_parts["status"]["booking"]["allocations"].as_array_mut().unwrap().push(rest);
    assert_kept(&[(0, &early), (1, &in_parts), (50, &moved(&early, 50, 150))]);
    assert_broken(&[(0, &fixed), (50, &moved(&fixed, 50, 150))], lost);
    assert_broken(&[(0, &early), (50, &moved(&early, 50, 140))], lost);
    assert_broken(&[(0, &early), (50, &moved(&early, 190, 290))], lost);
    assert_broken(&[(0, &moved(&early, 190, 290))], "promise 2: it starts later than promised");
    let reworded = patched(&early, json!({"status": {"promisedStart": at(200)}}));
    assert_broken(&[(0, &early), (1, &reworded)], "promise 2: its promised start has changed");
}

#[test]
fn a_job_runs_from_the_start_of_its_booking_for_its_duration() {
    let gate = json!({"spec": {"schedulingGates": [{"name": "laycan.dev/admission"}]}});
    let waiting = patched(
        &job("job", 1, 4, 80, 80),
        json!({"metadata": {"uid": "job"}, "spec": {"template": gate}}),
    );
    let running = patched(&waiting, json!({"spec": {"suspend": false}}));
    let owner = json!({"metadata": {"uid": "booking", "ownerReferences": [{"uid": "job"}]}});
    let booking = patched(&booked("job", 4, json!({"queueName": "rack"})), owner);
    let after = |later: &[(Time, &Value)]| {
        verdict(&[&[(0, &waiting), (0, &booking)], later].concat(), 400).err().unwrap_or_default()
    };
    assert_eq!(after(&[(181, &running), (260, &waiting)]), "");
    assert!(after(&[(179, &running)]).contains("resumed before its booking"));
    assert!(after(&[(190, &running)]).contains("not resumed on time"));
    assert!(after(&[(180, &running), (259, &waiting)]).contains("stopped inside its booking"));
    assert!(
        after(&[(180, &running), (200, &cut_short(&booking, 200))]).contains("it lost what it had")
    );
    let by_user = json!({"metadata": {"annotations": {workload::STOPPED_BY_OWNER: "true"}}});
    let [paused, undone] = [&waiting, &running].map(|job| patched(job, by_user.clone()));
    assert_eq!(after(&[(180, &running), (200, &paused)]), "");
    assert!(
        after(&[(180, &running), (200, &paused), (201, &undone)]).contains("suspend was undone")
    );
    let extended = cut_short(&booking, 380);
    assert_eq!(after(&[(181, &running), (259, &extended), (260, &waiting)]), "");
    assert!(
        after(&[(181, &running), (250, &extended), (260, &waiting)]).contains("stopped inside")
    );
    let second = patched(&booking, json!({"metadata": {"name": "second"}}));
    assert!(after(&[(1, &second)]).contains("booked twice"));
}

#[test]
fn only_two_minutes_of_a_shortage_are_notice() {
    let job = booked("job", 1, json!({"queueName": "rack"}));
    let (fragmented, short) = (at_risk(&job, "Fragmented"), at_risk(&job, "NodeLost"));
    let revoked = patched(&job, json!({"status": {"booking": null}}));
    let loss = workload::node("n2", false);
    let lost = "promise 2: it lost what it had";
    assert_kept(&[(0, &job), (1, &loss), (1, &short), (121, &revoked)]);
    assert_broken(&[(0, &job), (1, &loss), (1, &short), (120, &revoked)], lost);
    assert_broken(&[(0, &fragmented), (130, &loss), (130, &revoked)], lost);
    assert_broken(&[(0, &fragmented), (130, &loss), (130, &short), (131, &revoked)], lost);
    assert_broken(
        &[(0, &job), (1, &loss), (1, &short), (60, &job), (61, &short), (130, &revoked)],
        lost,
    );
}

#[test]
fn an_application_ends_only_the_occurrence_that_it_ran_in() {
    let spec = json!({
        "queueName": "ml",
        "recurrence": {"schedule": "1,3 * * * *"},
        "application": {"spark": {"name": "etl"}},
    });
    let series = booked("series", 1, spec);
    let released = cut_short(&series, 200);
    let ended = |second| {
        let container = json!({"state": {"terminated": {"finishedAt": at(second)}}});
        let patch = json!({
            "metadata": {"name": "etl"},
            "status": {"phase": "Succeeded", "containerStatuses": [container]},
        });
        patched(&gated(("spark-role", "driver")), patch)
    };
    assert_kept(&[(0, &series), (190, &ended(190)), (200, &released)]);
    assert_broken(&[(0, &series), (90, &ended(90)), (200, &released)], "promise 2: it lost");
}

#[test]
fn the_idle_rule_needs_its_whole_time_with_no_pod() {
    let job = booked("job", 4, json!({"queueName": "rack", "idleTimeout": "30s"}));
    let worker = bound(&gated((RESERVATION_LABEL, "job")));
    assert_kept(&[(0, &job), (210, &cut_short(&job, 210))]);
    assert_broken(&[(0, &job), (209, &cut_short(&job, 209))], "promise 2: it lost");
    assert_broken(&[(0, &job), (180, &worker), (250, &cut_short(&job, 250))], "promise 2: it lost");
}

#[test]
fn release_after_counts_only_the_pods_that_the_booking_can_hold() {
    let worker = bound(&gated((RESERVATION_LABEL, "job")));
    let rule = json!({"releaseAt": at(210), "booking": {"idle": {"releaseAfter": "30s"}}});
    let [small, large] = [2, 4].map(|gpus| {
        patched(&booked("job", gpus, json!({"queueName": "rack"})), json!({"status": rule}))
    });
    assert_kept(&[(0, &small), (180, &worker), (210, &cut_short(&small, 210))]);
    let in_use = [(0, &large), (180, &worker), (210, &cut_short(&large, 210))];
    assert_broken(&in_use, "promise 2: it lost");
}

#[test]
fn a_booked_pod_must_be_bound_on_time_or_its_booking_be_at_risk() {
    let job = booked("job", 4, json!({"queueName": "rack"}));
    let worker = gated((RESERVATION_LABEL, "job"));
    assert_kept(&[(0, &job), (0, &worker), (181, &bound(&worker))]);
    assert_kept(&[(0, &job), (0, &worker), (181, &at_risk(&job, "StuckPods"))]);
    assert_broken(
        &[(0, &job), (0, &worker), (190, &bound(&worker))],
        "promise 4: pod red/worker is not bound on time",
    );
}

#[test]
fn a_booked_pod_may_be_evicted_only_to_shut_down() {
    let job = booked("job", 4, json!({"queueName": "rack"}));
    let worker = gated((RESERVATION_LABEL, "job"));
    let running = bound(&worker);
    let evicted = patched(&running, json!({"metadata": {"deletionTimestamp": at(280)}}));
    assert_kept(&[(0, &job), (0, &worker), (180, &running), (260, &evicted)]);
    assert_broken(
        &[(0, &job), (0, &worker), (180, &running), (259, &evicted)],
        "promise 4: pod red/worker was evicted",
    );
}

#[test]
fn free_room_must_be_lent() {
    let borrower = gated((QUEUE_LABEL, "rack"));
    assert_kept(&[(0, &borrower), (2, &bound(&borrower))]);
    assert_broken(&[(0, &borrower)], "promise 4: free room is not lent");
    let too_large = pod("red", "large", (QUEUE_LABEL, "rack"), json!({GPU: "5"}));
    assert_kept(&[(0, &patched(&too_large, json!({"metadata": {"creationTimestamp": at(0)}})))]);
}

#[test]
fn a_pod_that_is_not_bound_may_be_evicted_only_once_its_booking_has_moved() {
    let job = booked("job", 4, json!({"queueName": "rack"}));
    let worker = gated((RESERVATION_LABEL, "job"));
    let released = patched(&worker, json!({"spec": {"schedulingGates": null}}));
    let evicted = patched(&released, json!({"metadata": {"deletionTimestamp": at(183)}}));
    let mut moved = job.clone();
    moved["status"]["booking"]["allocations"][0]["nodes"][0]["name"] = json!("n2");
    let after = |booking| {
        let revisions =
            [(0, &job), (0, &worker), (181, &released), (182, booking), (183, &evicted)];
        verdict(&revisions, 183).err().unwrap_or_default()
    };
    assert_eq!(after(&moved), "");
    assert!(after(&job).contains("was evicted inside its booking"));
}

#[test]
fn a_pod_that_is_made_in_lent_room_may_wait_for_the_lead_time() {
    let job = booked("job", 4, json!({"queueName": "rack"}));
    let job = patched(&job, json!({"status": {"booking": {"idle": {"lendAfter": "10s"}}}}));
    let worker = patched(
        &gated((RESERVATION_LABEL, "job")),
        json!({"metadata": {"creationTimestamp": at(200)}}),
    );
    let late = at_risk(&job, "PodsLate");
    assert_kept(&[(0, &job), (200, &worker), (202, &late), (220, &bound(&worker))]);
    assert_broken(
        &[(0, &job), (200, &worker), (202, &late), (240, &bound(&worker))],
        "promise 4: pod red/worker is not bound on time",
    );
}

#[test]
fn a_pod_may_wait_for_a_place_that_a_fellow_of_another_size_has() {
    let job = on_both_nodes(3, 2, 100);
    let sized = |name: &str, gpus: &str| {
        let pod = pod("red", name, (RESERVATION_LABEL, "job"), json!({GPU: gpus}));
        patched(&pod, json!({"metadata": {"uid": name, "creationTimestamp": at(0)}}))
    };
    let (worker, fellow, late) =
        (sized("worker", "3"), sized("fellow", "2"), at_risk(&job, "PodsLate"));
    let with_fellow_on = |node: &str, status: &Value| {
        let running = patched(&bound(&fellow), json!({"spec": {"nodeName": node}}));
        let revisions = [(0, &job), (0, &worker), (0, &fellow), (180, &running), (182, status)];
        verdict(&revisions, 200).err().unwrap_or_default()
    };
    assert_eq!(with_fellow_on("n1", &late), "");
    assert!(with_fellow_on("n1", &job).contains("worker is not bound on time"));
    assert!(with_fellow_on("n2", &late).contains("worker is not bound on time"));
}

#[test]
fn a_pod_whose_own_wave_is_ending_may_be_evicted_though_a_later_wave_has_room_elsewhere() {
    let job = on_both_nodes(4, 4, 200);
    let worker = gated((RESERVATION_LABEL, "job"));
    let evicted_from = |node: &str| {
        let running = patched(&bound(&worker), json!({"spec": {"nodeName": node}}));
        let evicted = patched(&running, json!({"metadata": {"deletionTimestamp": at(280)}}));
        let revisions = [(0, &job), (0, &worker), (180, &running), (260, &evicted)];
        verdict(&revisions, 260).err().unwrap_or_default()
    };
    assert_eq!(evicted_from("n1"), "");
    assert!(evicted_from("n2").contains("was evicted inside its booking"));
}

#[test]
fn free_room_need_not_be_lent_while_a_booking_has_stuck_pods() {
    let job = booked("job", 4, json!({"queueName": "rack"}));
    let (stuck, borrower) = (at_risk(&job, "StuckPods"), gated((QUEUE_LABEL, "rack")));
    assert_kept(&[(0, &stuck), (0, &borrower)]);
    assert_broken(&[(0, &job), (0, &borrower)], "promise 4: free room is not lent");
}

#[test]
fn under_pool_a_pod_may_wait_for_a_node_that_the_scheduler_gave_to_a_smaller_fellow() {
    let rack = patched(&workload::rack(), json!({"spec": {"placement": "Pool"}}));
    let unbound_until = |second: Time, fellow_gpus: u32| {
        let mut job = on_both_nodes(4, fellow_gpus, 100);
        for wave in job["status"]["booking"]["allocations"].as_array_mut().unwrap() {
            wave["nodes"].take();
        }
        let fellow =
            pod("red", "fellow", (RESERVATION_LABEL, "job"), json!({GPU: fellow_gpus.to_string()}));
        let fellow =
            patched(&fellow, json!({"metadata": {"uid": "fellow", "creationTimestamp": at(0)}}));
        let (worker, late) = (gated((RESERVATION_LABEL, "job")), at_risk(&job, "Unschedulable"));
        let revisions = [
            (0, &rack),
            (0, &job),
            (0, &worker),
            (0, &fellow),
            (180, &bound(&fellow)),
            (183, &late),
        ];
        verdict(&revisions, second).err().unwrap_or_default()
    };
    assert_eq!(unbound_until(205, 3), "");
    assert!(unbound_until(210, 3).contains("worker is not bound on time"));
    assert!(unbound_until(205, 4).contains("worker is not bound on time"));
}

#[test]
fn a_pod_may_wait_for_the_place_of_a_fellow_that_ran_on_another_node() {
    let job = booked("job", 4, json!({"queueName": "rack"}));
    let worker = gated((RESERVATION_LABEL, "job"));
    let next = json!({"metadata": {"name": "next", "uid": "next", "creationTimestamp": at(210)}});
    let next = patched(&worker, next);
    let after_a_fellow_on = |node: &str| {
        let released = json!({"laycan.dev/released": r#"{"booked": true}"#});
        let running = json!({"metadata": {"annotations": released}, "spec": {"nodeName": node}});
        let running = patched(&bound(&worker), running);
        let done = patched(&running, json!({"status": {"phase": "Succeeded"}}));
        let revisions = [(0, &job), (0, &worker), (180, &running), (210, &done), (210, &next)];
        verdict(&revisions, 230).err().unwrap_or_default()
    };
    assert_eq!(after_a_fellow_on("n2"), "");
    assert!(after_a_fellow_on("n1").contains("next is not bound on time"));
}
