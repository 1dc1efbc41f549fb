//! Workloads that book themselves: their tries, and how they are stopped.

use serde_json::json;

use super::world::{GPU, World};
use crate::{
    engine::{Capacity, DAY, HOUR},
    model::workload::{Activity, WorkloadOrder},
};

const TOMORROW: (i64, i64) = (DAY, DAY + HOUR);

#[test]
fn a_try_runs_into_its_booking_and_is_then_covered() {
    for start in [30, 1000, DAY] {
        let mut world = World::new(2, false);
        world.submit("job", (start, start + HOUR), (2, 8), &[]);
        world.run_until(2);
        assert_eq!(world.nodes_of("job"), ["n0", "n1"], "{start}");
        assert!(world.usage.reservations.is_empty() && world.usage.with_pods.contains("job-0"));

        world.restart();
        world.now = (start - 65).max(3);
        world.run_until(start + 10);
        assert_eq!(world.orders(), ["0 job Borrow"]);
        assert_eq!(world.usage.reservations["job-0"].get(GPU), 16);
        assert!(world.evicted.is_empty() && world.events.is_empty());
    }
}

#[test]
fn a_try_needs_a_gap_that_grows_with_its_longest_run() {
    // The lead time of a minute comes on top.
    for (longest_run, duration, gap) in [(0, HOUR, 300), (400, HOUR, 800), (400, 100, 100)] {
        for (booked_from, is_tried) in [(gap + 60, true), (gap + 59, false)] {
            for names_nodes in [false, true] {
                let mut world = World::new(1, names_nodes);
                world.book("train", (booked_from, 10_000), (1, 4), &["n0"]);
                world.submit("job", (DAY, DAY + duration + 60), (1, 5), &["n0"]);
                world.edit_job("job", |job| job.has_run_for(longest_run));
                world.step();
                assert_eq!(world.jobs["job"].is_running(), is_tried, "{gap} {booked_from}");
            }
        }
    }
}

#[test]
fn a_try_is_not_given_room_that_it_would_be_the_first_to_lose() {
    let mut world = World::new(1, false);
    world.put("older", Some("a"), 4, "n0");
    world.book("train", (100, 1000), (1, 4), &[]);
    world.submit("job", TOMORROW, (1, 4), &[]);
    world.run_until(5);
    assert!(world.orders.is_empty());
    world.remove("older");
    world.step();
    assert_eq!(world.orders(), ["5 job Borrow"]);
}

#[test]
fn a_try_keeps_to_the_rules_for_borrowers() {
    let rules: [fn(&mut World); 4] = [
        |world| world.root.has_unknown_room = true,
        |world| world.edit_job("job", |job| job.info.queue = "pool".into()),
        |world| world.put("foreign", None, 1, "n0"),
        |world| {
            let maximum = &mut world.queues.get_mut("a").unwrap().maximum;
            maximum.named.insert(GPU.into(), Capacity::Absolute(15));
        },
    ];
    for (index, rule) in rules.iter().enumerate() {
        let mut world = World::new(2, false);
        world.submit("job", TOMORROW, (2, 8), &[]);
        rule(&mut world);
        world.run_until(2);
        assert!(world.orders.is_empty(), "rule {index}");
    }
}

#[test]
fn the_least_tried_goes_first_and_its_room_is_kept_until_its_last_pod_comes() {
    let mut world = World::new(2, false);
    world.submit("a", TOMORROW, (2, 8), &[]);
    world.edit_job("a", |job| job.has_run_for(10));
    world.submit("b", (2 * DAY, 3 * DAY), (2, 8), &[]);
    world.edit_job("b", |job| (job.obeys, job.pods_to_create) = (false, 0));
    world.step();
    world.borrow("lone", "b", 1);
    world.run_until(10);
    assert_eq!(world.standing_orders["b"], WorkloadOrder::Borrow);
    for pods in 0..=2 {
        world.edit_job("b", |job| (job.obeys, job.pods_to_create) = (true, pods));
        world.run_until(world.now + 10);
        assert_eq!((world.nodes_of("b").len(), world.held()), (pods, vec!["lone"]));
        world.restart();
    }
    assert_eq!(world.orders(), ["0 b Borrow"]);
}

#[test]
fn room_is_kept_when_the_pods_are_seen_before_their_workload() {
    let mut world = World::new(1, false);
    world.submit("job", (1000, 5000), (1, 8), &[]);
    world.edit_job("job", |job| (job.obeys, job.deletes_pods) = (false, false));
    world.step();
    world.borrow("lone", "b", 1);
    world.join("job-early", "job", 8);
    world.run_until(3);
    assert_eq!(world.held(), ["job-early", "lone"]);
    world.edit_job("job", |job| job.obeys = true);
    world.run_until(5);
    assert_eq!(world.held(), ["lone"]);
}

#[test]
fn room_is_not_kept_for_ever() {
    for (obeys, lent_at) in [(false, 60), (true, 301)] {
        let mut world = World::new(1, false);
        world.submit("job", TOMORROW, (1, 8), &[]);
        world.edit_job("job", |job| (job.obeys, job.pods_to_create) = (obeys, 0));
        world.run_until(1);
        world.borrow("lone", "b", 1);
        world.now = lent_at - 1;
        world.step();
        assert_eq!((world.held(), world.next_change), (vec!["lone"], Some(lent_at)));
        world.run_until(lent_at);
        assert!(world.held().is_empty() && world.standing_orders.is_empty());
    }
}

#[test]
fn pods_that_are_larger_than_their_template_are_stopped_and_tried_ever_less_often() {
    let mut world = World::new(1, false);
    world.submit("job", TOMORROW, (2, 4), &[]);
    world.edit_job("job", |job| job.pod_size = 5);
    world.run_until(200);
    assert_eq!(
        world.orders(),
        [
            "0 job Borrow",
            "5 job Stop",
            "35 job Borrow",
            "40 job Stop",
            "100 job Borrow",
            "105 job Stop"
        ]
    );
    assert!(world.usage.with_pods.is_empty());
}

#[test]
fn a_try_that_the_scheduler_will_not_bind_is_stopped() {
    let mut world = World::new(1, false);
    world.submit("job", TOMORROW, (1, 8), &[]);
    world.step();
    let pod = world.live_pods("job").remove(0);
    world.unschedulable.push(pod);
    world.run_until(70);
    assert_eq!(world.orders(), ["0 job Borrow", "60 job Stop"]);
}

/// A try of two pods, one of whose nodes is booked from 1000.
fn try_in_the_way() -> World {
    let mut world = World::new(2, true);
    world.book("train", (1000, 2000), (1, 8), &["n0"]);
    world.submit("job", TOMORROW, (2, 8), &["n0", "n1"]);
    world
}

fn run_to_the_start(world: &mut World) {
    world.run_until(2);
    world.now = 939;
    world.run_until(999);
}

#[test]
fn a_workload_is_stopped_whole_and_none_of_its_pods_is_evicted() {
    let mut world = try_in_the_way();
    run_to_the_start(&mut world);
    assert_eq!(world.orders(), ["0 job Borrow", "940 job Stop"]);
    assert!(world.evicted.is_empty() && world.pods.is_empty() && world.risks().is_empty());
}

#[test]
fn an_order_stands_until_it_is_obeyed_and_pods_that_stay_are_evicted() {
    for is_suspended in [false, true] {
        let mut world = try_in_the_way();
        world.edit_job("job", |job| (job.grace, job.deletes_pods) = (600, false));
        world.run_until(1);
        world.edit_job("job", |job| job.obeys = is_suspended);
        run_to_the_start(&mut world);
        assert_eq!(world.standing_orders.contains_key("job"), !is_suspended);
        assert_eq!(world.evicted.iter().map(|(time, _)| *time).collect::<Vec<_>>(), [945]);
        assert!(world.pods.values().all(|pod| pod["spec"]["nodeName"] != "n0"));
        assert_eq!(world.held().len(), usize::from(!is_suspended), "a replacement stays gated");
    }
}

#[test]
fn a_grace_that_is_too_long_is_cut_only_where_the_room_is_needed() {
    let mut world = try_in_the_way();
    world.edit_job("job", |job| job.grace = 600);
    run_to_the_start(&mut world);
    assert_eq!(world.evicted.iter().map(|(time, _)| *time).collect::<Vec<_>>(), [941]);
    let nodes: Vec<_> = world.pods.values().map(|pod| &pod["spec"]["nodeName"]).collect();
    assert_eq!(nodes, [&json!("n1")]);
    assert!(world.risks().is_empty());
}

#[test]
fn the_gated_pods_of_a_suspended_workload_stay_gated_even_in_its_booking() {
    let mut world = World::new(1, false);
    world.submit("job", (0, HOUR), (1, 8), &[]);
    world.edit_job("job", |job| {
        (job.obeys, job.deletes_pods, job.info.activity) = (false, false, Activity::Suspended);
    });
    world.join("job-left", "job", 8);
    world.run_until(10);
    assert_eq!(world.held(), ["job-left"]);
}

#[test]
fn the_newest_try_is_stopped_first_and_an_overrun_last() {
    for has_nodes in [true, false] {
        let mut world = World::new(4, false);
        world.submit("overrun", (0, 70), (1, 8), &[]);
        world.edit_job("overrun", |job| job.never_borrows());
        world.run_until(1);
        world.borrow("backfilled", "a", 8);
        world.edit("backfilled", |pod| pod["spec"]["activeDeadlineSeconds"] = json!(HOUR));
        // The older is the smaller, and would go first if size decided.
        for (day, name, size) in [(1, "older", 7), (2, "newer", 8)] {
            world.submit(name, (day * DAY, day * DAY + HOUR), (1, size), &[]);
            world.run_until(world.now + 5);
        }
        if !has_nodes {
            world.root.selector = None;
        }
        world.orders.clear();
        for now in [100, 200, 300, 400] {
            world.now = now;
            world.book(&format!("from-{now}"), (now + 60, 5000), (1, 7), &[]);
            world.run_until(now + 15);
        }
        assert_eq!(world.orders(), ["100 newer Stop", "200 older Stop", "400 overrun Stop"]);
        assert_eq!(world.evicted, [(300, "backfilled".into())]);
    }
}

#[test]
fn a_try_prefers_the_nodes_of_its_own_booking() {
    let mut world = World::new(4, true);
    world.submit("job", (200, HOUR), (2, 4), &["n1", "n3"]);
    world.run_until(2);
    assert_eq!(world.nodes_of("job"), ["n1", "n3"]);
}

#[test]
fn a_try_on_other_nodes_runs_on_until_another_booking_needs_them() {
    let mut world = World::new(2, true);
    world.put("squatter", Some("b"), 8, "n1");
    // With no room for it twice, it would be stopped if it were counted twice.
    world.queues.get_mut("a").unwrap().maximum.named.insert(GPU.into(), Capacity::Absolute(8));
    world.submit("job", (100, HOUR), (1, 8), &["n1"]);
    world.run_until(120);
    assert_eq!((world.nodes_of("job"), world.victims()), (vec!["n0"], vec![]));
    assert_eq!(world.usage.reservations["job-0"].get(GPU), 8);

    world.book("train", (200, 500), (1, 8), &["n0"]);
    world.join("worker", "train", 8);
    world.run_until(200);
    assert_eq!(world.orders(), ["0 job Borrow", "140 job Stop"]);
    assert_eq!((world.nodes_of("job"), world.node_of("worker")), (vec!["n1"], Some("n0")));
}

#[test]
fn thousands_of_vast_workloads_do_not_hold_up_one_of_another_namespace() {
    let mut world = World::new(20, true);
    for n in 0..2400 {
        // Some fail on the sums, and some only on the nodes.
        let pods = if n % 2 == 0 { (100_000, 1) } else { (21, 5) };
        world.submit(&format!("vast{n}"), TOMORROW, pods, &[]);
    }
    // As the longest, it is the last in line.
    world.submit("small", (DAY, 2 * DAY), (2, 1), &[]);
    world.edit_job("small", |job| job.info.namespace = "other".into());
    let plan = world.run_cycle(usize::MAX);
    assert_eq!(plan.workloads.orders, [("small-0".into(), WorkloadOrder::Borrow)].into());
    assert!(plan.actions.is_empty() && plan.events.is_empty());
}

#[test]
fn a_pod_that_kueue_starts_without_the_gate_is_covered_before_and_after_it_is_bound() {
    for (names_nodes, node) in [(false, "n0"), (true, "n0"), (true, "n1")] {
        let mut world = World::new(2, names_nodes);
        world.submit("job", (0, HOUR), (1, 8), &["n0"]);
        world.put("other", Some("b"), 8, if node == "n0" { "n1" } else { "n0" });
        world.edit_job("job", |job| {
            (job.info.may_have_ungated_pods, job.obeys) = (true, false);
            job.info.activity = Activity::Running { since: 0, is_restartable: false };
        });
        world.join("job-0", "job", 8);
        world.edit("job-0", |pod| pod["spec"]["schedulingGates"] = json!(null));
        world.unschedulable.push("job-0".into());
        world.run_until(2);
        world.unschedulable.clear();
        world.run_until(100);
        assert_eq!((world.orders(), world.nodes_of("job")), (vec![], vec![node]), "{names_nodes}");
        assert_eq!(world.usage.reservations["job-0"].get(GPU), 8);
        assert_eq!(world.last_reason("job-0"), None);
    }
}
