//! The planner and the dispatcher together: what each tells the other, and what pods then get.

use serde_json::{Value, json};

use crate::{
    pods::{QUEUE_LABEL, RESERVATION_LABEL, pod},
    promises::{
        stored::{amount, condition},
        workload::{self, GPU},
    },
    store::Key,
    story::{EPOCH, Story, at, reservation},
};

pub fn gpu_pod(name: &str, label: (&str, &str), gpus: u32) -> Value {
    pod("red", name, label, json!({GPU: gpus.to_string()}))
}

#[test]
fn a_held_pod_is_told_why() {
    Story::tell(1, async |story| {
        let only_blue = json!({"matchLabels": {"kubernetes.io/metadata.name": "blue"}});
        let spec = json!({"capacity": {GPU: 8, "cpu": 8}, "namespaceSelector": only_blue});
        story.apply(workload::queue("private", spec));
        let mut held = Vec::new();
        for (reason, label) in [
            ("NamespaceNotAllowed", (QUEUE_LABEL, "private")),
            ("NotALeaf", (QUEUE_LABEL, "pool")),
            ("NoQueue", ("app", "web")),
            ("QueueNotFound", (QUEUE_LABEL, "missing")),
            ("ReservationNotFound", (RESERVATION_LABEL, "missing")),
        ] {
            let pod = story.apply(gpu_pod(&reason.to_lowercase(), label, 1));
            story.wait_for(reason, || story.has_event(&pod, reason)).await;
            held.push(pod);
        }

        let allowed =
            story.apply(pod("blue", "allowed", (QUEUE_LABEL, "private"), json!({GPU: "1"})));
        story.wait_for_phase(&allowed, "Running").await;
        for pod in held {
            assert!(story.get(&pod)["spec"]["schedulingGates"].is_array(), "{pod:?}");
        }
    });
}

#[test]
fn what_pods_use_reaches_the_statuses() {
    Story::tell(1, async |story| {
        let rack = story.apply(workload::rack());
        let booking = story.apply(reservation("job", 2, 2, "5m", json!({"queueName": "rack"})));
        story.wait_for_phase(&booking, "Active").await;
        let booked = story.apply(gpu_pod("booked", (RESERVATION_LABEL, "job"), 2));
        story.apply(gpu_pod("borrower", (QUEUE_LABEL, "rack"), 3));
        let used = |key| story.status(key)["used"].get(GPU).map_or(0, |gpus| amount(GPU, gpus));
        story.wait_for("in use", || (used(&booking), used(&rack)) == (2, 5)).await;

        story.world().store.delete(&booked);
        story.wait_for("given up", || (used(&booking), used(&rack)) == (0, 3)).await;
    });
}

#[test]
fn only_a_booking_with_no_pod_is_released_as_idle() {
    Story::tell(1, async |story| {
        story.world().store.checker.begin_calm(EPOCH);
        let spec = json!({"queueName": "rack", "start": at(10), "idleTimeout": "30s"});
        let [used, unused] =
            ["used", "unused"].map(|name| story.apply(reservation(name, 1, 4, "5m", spec.clone())));
        story.apply(gpu_pod("worker", (RESERVATION_LABEL, "used"), 4));

        story.run_until(39).await;
        assert_eq!(story.status(&unused)["phase"], "Active");
        story.run_until(60).await;
        assert_eq!(story.status(&unused)["phase"], "Completed");
        assert!(story.has_event(&unused, "ReleasedUnused"));
        assert_eq!(story.status(&used)["phase"], "Active");
    });
}

#[test]
fn a_borrower_makes_way_in_time_for_a_booked_pod() {
    Story::tell(1, async |story| {
        story.world().store.checker.begin_calm(EPOCH);
        story.apply(reservation("job", 3, 4, "5m", json!({"queueName": "rack", "start": at(60)})));
        let borrower = story.apply(gpu_pod("borrower", (QUEUE_LABEL, "rack"), 4));
        let booked =
            ["a", "b", "c"].map(|name| story.apply(gpu_pod(name, (RESERVATION_LABEL, "job"), 4)));

        story.run_until(39).await;
        assert_eq!(story.status(&borrower)["phase"], "Running");
        story.run_until(61).await;
        assert!(story.get(&borrower).is_null() && story.has_event(&borrower, "Evicted"));
        for pod in booked {
            assert!(story.get(&pod)["spec"]["nodeName"].is_string(), "{pod:?}");
        }
    });
}

#[test]
fn a_foreign_pod_puts_a_booking_at_risk_and_never_revokes_it() {
    Story::tell(1, async |story| {
        let spec = json!({"queueName": "rack", "start": at(600)});
        let booking = story.apply(reservation("job", 3, 4, "5m", spec));
        story.wait_for_phase(&booking, "Admitted").await;
        let mut foreign = gpu_pod("foreign", ("app", "web"), 1);
        foreign["spec"]["schedulingGates"] = json!([]);
        foreign["spec"]["nodeName"] = json!("n1");
        let foreign = story.apply(foreign);
        let risk = || condition(&story.get(&booking), "AtRisk")["reason"].clone();

        story.run_until(150).await;
        assert_eq!(risk(), "ForeignPods");
        story.world().store.delete(&foreign);
        story.wait_for("safe again", || risk() == "NoShortage").await;
    });
}

#[test]
fn a_pod_is_not_in_the_way_of_its_own_next_occurrence() {
    Story::tell(1, async |story| {
        story.run_until(5).await;
        let spec = json!({"queueName": "rack", "recurrence": {"schedule": "1,2,3 * * * *"}});
        story.apply(reservation("series", 3, 4, "50s", spec));
        let worker = story.apply(gpu_pod("worker", (RESERVATION_LABEL, "series"), 4));
        story.run_until(200).await;
        assert_eq!(story.status(&worker)["phase"], "Running");
        assert!(!story.has_event(&worker, "EvictionAhead") && !story.has_event(&worker, "Evicted"));
    });
}

#[test]
fn room_that_a_waiter_gets_is_not_lent_first() {
    Story::tell(1, async |story| {
        let spec = json!({"queueName": "rack", "start": at(0)});
        let large = story.apply(reservation("large", 3, 4, "10m", spec.clone()));
        story.wait_for_phase(&large, "Active").await;
        let waiter = story.apply(reservation("waiter", 2, 4, "10m", spec.clone()));
        let borrower = story.apply(gpu_pod("borrower", (QUEUE_LABEL, "rack"), 4));
        story.run_until(60).await;
        story.world().held_until.insert(
            waiter.clone(),
            tokio::time::Instant::now() + std::time::Duration::from_secs(1),
        );
        story.apply(reservation("large", 1, 4, "10m", spec));
        story.run_until(90).await;
        assert_eq!(story.status(&waiter)["phase"], "Active");
        assert!(story.get(&borrower)["spec"]["schedulingGates"].is_array());
    });
}

#[test]
fn a_booking_that_was_used_is_released_as_idle_and_not_as_unused() {
    Story::tell(1, async |story| {
        let spec = json!({"queueName": "rack", "start": at(10), "idleTimeout": "30s"});
        let booking = story.apply(reservation("job", 1, 4, "5m", spec));
        let worker = story.apply(gpu_pod("worker", (RESERVATION_LABEL, "job"), 4));
        story.run_until(13).await;
        story.world().store.delete(&worker);
        story.run_until(60).await;
        assert!(
            story.has_event(&booking, "ReleasedIdle")
                && !story.has_event(&booking, "ReleasedUnused")
        );
    });
}

#[test]
fn a_booking_that_moves_to_other_nodes_is_told() {
    Story::tell(1, async |story| {
        let booking = story.apply(reservation(
            "job",
            1,
            4,
            "5m",
            json!({"queueName": "rack", "start": at(600)}),
        ));
        story.wait_for_phase(&booking, "Admitted").await;
        let node = story.status(&booking)["booking"]["allocations"][0]["nodes"][0]["name"].take();
        story.apply(workload::node(node.as_str().unwrap(), false));
        story.wait_for("told", || story.has_event(&booking, "MovedToOtherNodes")).await;
    });
}

/// Two requests of `rack` in one Reservation, each as pods, GPUs for each, and a duration.
fn two_requests(name: &str, requests: [(u32, u32, &str); 2], mut spec: Value) -> Value {
    let named = requests.into_iter().zip(["a", "b"]).map(|((count, gpus, duration), name)| {
        json!({"name": name, "count": count, "resources": {GPU: gpus}, "duration": duration})
    });
    spec["requests"] = named.collect();
    workload::reservation("red", name, spec)
}

fn on_n1_and_n2(mut reservation: Value) -> Value {
    for (request, node) in ["n1", "n2"].into_iter().enumerate() {
        reservation["spec"]["requests"][request]["nodeSelector"] =
            json!({"kubernetes.io/hostname": node});
    }
    reservation
}

fn cordon(story: &Story, node: &Value) {
    let node = Key::of(&workload::node(node.as_str().unwrap(), true));
    story.world().store.update(&node, |node| node["spec"]["unschedulable"] = json!(true));
}

fn first_node(story: &Story, booking: &Key, wave: usize) -> Value {
    story.status(booking)["booking"]["allocations"][wave]["nodes"][0]["name"].take()
}

#[test]
fn a_running_booking_is_given_the_node_of_its_pod_before_any_other_can_be() {
    Story::tell(1, async |story| {
        story.edit_rack(json!({"placement": "Pool"}));
        let later = story.apply(reservation(
            "later",
            2,
            4,
            "1m",
            json!({"queueName": "rack", "start": at(120)}),
        ));
        story.run_until(2).await;
        let running = story.apply(reservation("running", 1, 4, "5m", json!({"queueName": "rack"})));
        let worker = story.apply(gpu_pod("worker", (RESERVATION_LABEL, "running"), 4));
        story.run_until(20).await;
        story.edit_rack(json!({"placement": "Nodes"}));
        story.run_until(25).await;

        let node = story.get(&worker)["spec"]["nodeName"].take();
        assert_eq!(first_node(story, &running, 1), node);
        let others = story.status(&later)["booking"]["allocations"][0]["nodes"].take();
        assert!(others[1].is_object() && others[0]["name"] != node && others[1]["name"] != node);
    });
}

#[test]
fn two_small_pods_keep_their_own_places_and_that_of_a_large_one_moves() {
    Story::tell(1, async |story| {
        let now = json!({"queueName": "rack", "start": at(0)});
        let job = story.apply(two_requests("job", [(2, 1, "5m"), (1, 2, "5m")], now));
        let small =
            ["a", "b"].map(|name| story.apply(gpu_pod(name, (RESERVATION_LABEL, "job"), 1)));
        story.run_until(10).await;
        let node = first_node(story, &job, 1);
        assert!(small.iter().all(|pod| story.get(pod)["spec"]["nodeName"] == node));

        cordon(story, &node);
        story.run_until(20).await;
        let large = story.apply(gpu_pod("large", (RESERVATION_LABEL, "job"), 2));
        story.run_until(22).await;
        assert!(story.get(&large)["spec"]["nodeName"].is_string());
        let status = story.status(&job);
        let waves = status["booking"]["allocations"].as_array().unwrap();
        let mut of_small = waves.iter().filter(|wave| wave["request"] == "a");
        assert!(
            of_small.all(|wave| wave["nodes"] == json!([{"name": node, "count": 2}])),
            "{status}"
        );
    });
}

#[test]
fn a_pod_that_outlives_its_wave_takes_no_room_from_those_of_a_longer_one() {
    Story::tell(1, async |story| {
        story.edit_rack(json!({"placement": "Pool"}));
        let now = json!({"queueName": "rack", "start": at(0)});
        story.apply(two_requests("job", [(2, 4, "2m"), (2, 2, "5m")], now));
        story.apply(reservation(
            "next",
            2,
            4,
            "1m",
            json!({"queueName": "rack", "start": at(120)}),
        ));
        let large =
            ["a", "b"].map(|name| story.apply(gpu_pod(name, (RESERVATION_LABEL, "job"), 4)));
        story.run_until(5).await;
        let small =
            ["c", "d"].map(|name| story.apply(gpu_pod(name, (RESERVATION_LABEL, "job"), 2)));
        story.run_until(125).await;
        assert!(large.iter().all(|pod| story.has_event(pod, "Evicted")));
        assert!(small.iter().all(|pod| story.status(pod)["phase"] == "Running"));
    });
}

#[test]
fn a_pod_that_comes_as_its_wave_ends_waits_for_the_next_on_its_other_node() {
    Story::tell(1, async |story| {
        let spec = json!({"queueName": "rack", "start": at(0), "requestPolicy": "OrderedNoGap"});
        story.apply(on_n1_and_n2(two_requests("job", [(1, 4, "2m"), (1, 4, "2m")], spec)));
        story.run_until(115).await;
        let worker = story.apply(gpu_pod("worker", (RESERVATION_LABEL, "job"), 4));
        story.run_until(123).await;
        assert_eq!(story.get(&worker)["spec"]["nodeName"], "n2");
    });
}

#[test]
fn of_two_alike_places_a_pod_takes_the_one_that_lasts() {
    for (durations, node) in [(["1m", "5m"], "n2"), (["5m", "1m"], "n1")] {
        Story::tell(1, async |story| {
            let spec = json!({"queueName": "rack", "start": at(0)});
            story.apply(on_n1_and_n2(two_requests("job", durations.map(|it| (1, 4, it)), spec)));
            let worker = story.apply(gpu_pod("worker", (RESERVATION_LABEL, "job"), 4));
            story.wait_for_phase(&worker, "Running").await;
            assert_eq!(story.get(&worker)["spec"]["nodeName"], node);
        });
    }
}

#[test]
fn of_two_waves_on_a_cordoned_node_the_longer_stays_with_the_pod() {
    Story::tell(1, async |story| {
        let now = json!({"queueName": "rack", "start": at(0)});
        let booking = story.apply(two_requests("job", [(1, 2, "2m"), (1, 2, "5m")], now));
        let worker = story.apply(gpu_pod("worker", (RESERVATION_LABEL, "job"), 2));
        story.run_until(10).await;
        let name = story.get(&worker)["spec"]["nodeName"].take();
        assert_eq!(
            [0, 1].map(|wave| first_node(story, &booking, wave)),
            [name.clone(), name.clone()]
        );

        cordon(story, &name);
        story.run_until(20).await;
        let waves = story.status(&booking)["booking"]["allocations"].take();
        let moved =
            waves.as_array().unwrap().iter().filter(|wave| wave["nodes"][0]["name"] != name);
        assert_eq!(Vec::from_iter(moved.map(|wave| &wave["request"])), ["a"]);
    });
}

#[test]
fn a_refused_edit_is_not_rewritten_each_time_that_better_nodes_are_looked_for() {
    Story::tell(1, async |story| {
        for name in ["a", "b", "c"] {
            story.apply(gpu_pod(name, (QUEUE_LABEL, "rack"), 4));
        }
        let spec =
            json!({"queueName": "rack", "earliestStart": at(0), "requestPolicy": "OrderedNoGap"});
        let booking = story.apply(reservation(
            "job",
            1,
            4,
            "1m",
            json!({"queueName": "rack", "start": at(60)}),
        ));
        story.run_until(5).await;
        story.apply(two_requests("job", [(1, 4, "5m"), (4, 4, "1m")], spec));
        story.run_until(12).await;
        let before = story.get(&booking);
        story.run_until(38).await;
        assert!(before["status"]["shortfall"].is_object(), "{before}");
        assert_eq!(story.get(&booking), before);
    });
}
