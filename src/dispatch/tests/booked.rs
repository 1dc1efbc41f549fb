//! Pods that name a Reservation.

use serde_json::json;

use super::world::{World, gpus};
use crate::{
    api::reason::{PodReason, RiskReason},
    dispatch::{ActionKind, ActionResult},
    model::calendar::AtEnd,
};

#[test]
fn pods_are_released_at_the_start_and_only_as_far_as_booked() {
    let mut world = World::new(1, false);
    world.book("train", (100, 500), (2, 2), &[]);
    world.book("other", (100, 500), (1, 4), &[]);
    ["p1", "p2", "p3"].iter().for_each(|pod| world.join(pod, "train", 2));
    world.join("typo", "trian", 1);
    world.run_until(99);
    assert_eq!(world.held(), ["p1", "p2", "p3", "typo"]);
    assert_eq!(
        (world.last_reason("p1"), world.last_reason("typo")),
        (Some(PodReason::WaitingForStart), Some(PodReason::ReservationNotFound))
    );
    world.run_until(100);
    assert_eq!(world.held(), ["p3", "typo"]);

    world.restart();
    world.run_until(110);
    assert_eq!(world.held(), ["p3", "typo"]);
    assert_eq!(world.usage.reservations["train-0"], gpus(4));

    world.edit("p1", |pod| pod["metadata"]["deletionTimestamp"] = json!("1970-01-01T00:02:00Z"));
    world.run_until(119);
    assert_eq!(world.held(), ["p3", "typo"], "a terminating pod stays charged");
    world.run_until(121);
    assert_eq!(world.held(), ["typo"]);
}

#[test]
fn a_release_whose_reply_was_lost_stays_charged_and_is_repeated() {
    let mut world = World::new(1, false);
    world.book("train", (0, 500), (1, 8), &[]);
    world.join("z", "train", 8);
    let first = world.run_cycle(0).actions;
    world.dispatcher.record_result(&first[0], ActionResult::Unsettled, 0);
    world.join("a", "train", 8);
    world.now = 5;
    assert_eq!(world.run_cycle(0).actions, first);
    assert!(matches!(first[0].kind, ActionKind::Release { booked: true, .. }));
}

#[test]
fn a_new_reservation_of_the_same_name_adopts_no_pod() {
    let mut world = World::new(1, false);
    world.book("train", (0, 500), (1, 8), &[]);
    world.join("old", "train", 8);
    world.run_until(5);
    world.bookings.clear();
    world.book("train", (5, 500), (1, 8), &[]);
    world.join("new", "train", 8);
    world.run_until(20);
    assert_eq!((world.victims(), world.node_of("new")), (vec!["old"], Some("n0")));
}

#[test]
fn a_device_that_is_not_booked_makes_a_borrower() {
    let mut world = World::new(1, false);
    world.book("small", (0, 500), (1, 0), &[]);
    world.bookings[0].named = ["cpu".into()].into();
    world.bookings[0].waves[0].pod = [("cpu", 1000)].into_iter().collect();
    world.book("large", (0, 500), (1, 8), &[]);
    world.join("greedy", "small", 8);
    world.step();
    assert_eq!(world.held(), ["greedy"]);
    assert!(world.events[0].1.message.starts_with("its Reservation books no nvidia.com/gpu"));
}

#[test]
fn where_bookings_meet_the_first_is_warned_and_drained_in_its_own_time() {
    let mut world = World::new(1, false);
    world.book("first", (0, 300), (1, 8), &[]);
    world.book("second", (300, 600), (1, 8), &[]);
    world.join("early", "first", 8);
    world.join("late", "second", 8);
    world.run_until(5);
    assert_eq!(world.last_reason("early"), Some(PodReason::EvictionAhead));
    world.run_until(255);
    assert_eq!(world.evicted, [(240, "early".into())]);
    world.join("replacement", "first", 8);
    world.run_until(256);
    assert_eq!(world.last_reason("replacement"), Some(PodReason::BookingEnding));
    world.run_until(300);
    assert_eq!((world.held(), world.node_of("late")), (vec!["replacement"], Some("n0")));
    world.run_until(700);
    assert_eq!(world.victims(), ["early"], "with nothing to follow, a pod runs on as a borrower");
}

#[test]
fn pods_go_to_their_nodes_and_follow_a_move() {
    let mut world = World::new(4, true);
    world.book("train", (0, 500), (2, 8), &["n1", "n3"]);
    world.put("squatter", None, 1, "n3");
    world.join("p1", "train", 8);
    world.join("p2", "train", 8);
    world.run_until(2);
    assert_eq!((world.node_of("p1"), world.node_of("p2")), (Some("n1"), None));
    assert_eq!(world.risks(), [RiskReason::ForeignPods]);

    world.bookings[0].waves[0].nodes = [("n1".into(), 1), ("n2".into(), 1)].into_iter().collect();
    world.run_until(6);
    assert_eq!((world.victims(), world.node_of("p2")), (vec![], Some("n2")));

    // A pod on a dead node never finishes terminating.
    std::sync::Arc::make_mut(&mut world.root.nodes).remove("n1");
    world.bookings[0].waves[0].nodes = [("n0".into(), 1), ("n2".into(), 1)].into_iter().collect();
    world.sticky.push("p1".into());
    world.edit("p1", |pod| pod["metadata"]["deletionTimestamp"] = json!("1970-01-01T00:00:06Z"));
    world.join("p4", "train", 8);
    world.run_until(7);
    assert_eq!(world.node_of("p4"), Some("n0"));
}

#[test]
fn a_pod_whose_node_is_lost_before_it_is_bound_is_evicted_only_if_it_will_be_made_again() {
    let mut world = World::new(4, true);
    world.book("train", (0, 500), (2, 8), &["n0", "n1"]);
    for name in ["bare", "owned"] {
        world.join(name, "train", 8);
        world.unschedulable.push(name.into());
    }
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "j", "controller": true});
    world.edit("owned", |pod| pod["metadata"]["ownerReferences"] = json!([owner]));
    world.run_until(1);
    std::sync::Arc::make_mut(&mut world.root.nodes).retain(|name, _| **name > *"n1");
    world.bookings[0].waves[0].nodes = [("n2".into(), 1), ("n3".into(), 1)].into_iter().collect();
    world.run_until(20);
    assert_eq!((world.victims(), world.risks()), (vec!["owned"], vec![RiskReason::PodsLate]));
}

#[test]
fn a_booking_is_idle_only_after_its_timeout_with_no_pod() {
    let mut world = World::new(1, false);
    world.book("train", (10, 500), (1, 8), &[]);
    world.bookings[0].idle_timeout = Some(20);
    world.run_until(29);
    assert!(world.usage.idle.is_empty());
    world.join("pod", "train", 1);
    world.run_until(100);
    world.remove("pod");
    world.run_until(119);
    assert!(world.usage.idle.is_empty());
    world.run_until(120);
    assert_eq!(world.usage.idle["train-0"].origin, 10);
}

#[test]
fn at_end_stop_evicts_at_the_end_even_after_a_restart_and_releases_no_replacement() {
    for (back_at, evicted_at) in [(90, 101), (5000, 5001)] {
        let mut world = World::new(2, false);
        world.book("train", (0, 100), (1, 8), &[]);
        world.bookings[0].at_end = AtEnd::Stop(100);
        world.join("booked", "train", 8);
        world.join("surplus", "train", 1);
        world.run_until(1);
        world.now = back_at;
        world.restart();
        // One cycle asks how the booking ends, and the next is told.
        world.step();
        while world.evicted.is_empty() && world.now < evicted_at {
            world.now += 1;
            world.step();
        }
        assert_eq!(world.evicted, [(evicted_at, "booked".into()), (evicted_at, "surplus".into())]);
        world.join("replacement", "train", 8);
        world.run_until(evicted_at + 20);
        assert_eq!(world.held(), ["replacement"]);
        assert_eq!(world.last_reason("replacement"), Some(PodReason::BookingOver));
    }
}

#[test]
fn a_pod_that_a_budget_keeps_past_its_stop_is_told_and_evicted_once_it_can_be() {
    let mut world = World::new(1, false);
    world.book("train", (0, 10), (1, 8), &[]);
    world.bookings[0].at_end = AtEnd::Stop(10);
    world.join("pod", "train", 8);
    world.protected = vec!["pod".into()];
    world.run_until(22);
    assert_eq!((world.refusals, world.last_reason("pod")), (3, Some(PodReason::EvictionRefused)));
    world.protected.clear();
    world.run_until(30);
    assert_eq!(world.victims(), ["pod"]);
}

#[test]
fn a_booking_made_at_short_notice_does_not_pass_its_wait_on_to_an_earlier_promise() {
    for names_nodes in [false, true] {
        let mut world = World::new(1, names_nodes);
        world.put("borrower", Some("b"), 4, "n0");
        world.book("promised", (100, 900), (1, 4), &["n0"]);
        world.join("promised-0", "promised", 4);
        world.run_until(97);
        world.book("sudden", (97, 900), (1, 4), &["n0"]);
        world.join("sudden-0", "sudden", 4);
        world.run_until(100);
        assert_eq!((world.node_of("promised-0"), world.held()), (Some("n0"), vec!["sudden-0"]));
        world.run_until(109);
        assert_eq!(world.node_of("sudden-0"), Some("n0"));
    }
}

#[test]
fn a_pod_with_a_long_grace_puts_no_booking_at_risk_that_starts_after_it() {
    let mut world = World::new(1, true);
    world.put("slow", Some("b"), 8, "n0");
    world.edit("slow", |pod| pod["metadata"]["deletionTimestamp"] = "1970-01-01T00:05:00Z".into());
    world.book("later", (1800, 3600), (1, 8), &["n0"]);
    world.run_until(10);
    assert_eq!(world.risks(), []);
    world.book("sooner", (200, 300), (1, 8), &["n0"]);
    world.run_until(20);
    assert_eq!(world.risks(), [RiskReason::StuckPods]);
}

/// `train` has a wave on `n0` until 100, and another on `n1` from `second`. Its first pod runs on.
fn with_a_pod_left_over(second: i64) -> World {
    let mut world = World::new(2, true);
    world.book("train", (second, 500), (1, 8), &["n1"]);
    let later = world.bookings.pop().unwrap().waves;
    world.book("train", (0, 100), (1, 8), &["n0"]);
    world.bookings[0].waves.extend(later);
    world.join("old", "train", 8);
    world
}

#[test]
fn the_node_of_a_wave_is_not_lent_while_a_pod_of_an_earlier_wave_runs_elsewhere() {
    let mut world = with_a_pod_left_over(130);
    world.run_until(110);
    world.borrow("borrower", "b", 8);
    world.run_until(140);
    assert_eq!(world.held(), ["borrower"]);

    world.remove("old");
    world.join("new", "train", 8);
    world.run_until(141);
    assert_eq!((world.node_of("new"), world.victims()), (Some("n1"), vec![]));
}

#[test]
fn a_pod_of_an_earlier_wave_gives_its_node_to_the_booking_that_has_it_next() {
    for (second, next) in [(100, 100), (130, 200)] {
        let mut world = with_a_pod_left_over(second);
        world.book("next", (next, 500), (1, 8), &["n0"]);
        world.join("late", "next", 8);
        world.run_until(next);
        assert_eq!((world.victims(), world.node_of("late")), (vec!["old"], Some("n0")));
    }
}

#[test]
fn a_pod_whose_wave_has_ended_makes_way_though_a_wave_beside_it_goes_on() {
    let mut world = with_a_pod_left_over(0);
    world.bookings[0].waves[1].request = "others".into();
    // The first pod has the wave that lasts.
    world.join("second", "train", 8);
    world.run_until(1);
    world.remove("old");
    world.book("next", (200, 500), (1, 8), &["n0"]);
    world.join("new", "next", 8);
    world.run_until(201);
    assert_eq!(world.node_of("new"), Some("n0"));
    assert_eq!(world.victims(), ["second"]);
}

#[test]
fn a_pod_whose_wave_has_no_nodes_takes_none_that_another_booking_needs() {
    let mut world = World::new(2, true);
    world.book("nowhere", (0, 500), (2, 4), &[]);
    world.book("nowhere", (300, 600), (2, 4), &["n0", "n0"]);
    let next_wave = world.bookings.remove(1).waves;
    world.bookings[0].waves.extend(next_wave);
    world.book("later", (200, 300), (1, 6), &["n0"]);
    world.put("foreign", None, 4, "n1");
    world.join("first", "nowhere", 4);
    world.join("second", "nowhere", 4);
    world.join("promised", "later", 6);
    world.run_until(200);
    assert_eq!(world.held(), ["second"]);
    assert_eq!((world.node_of("first"), world.node_of("promised")), (Some("n1"), Some("n0")));
    assert_eq!(world.last_reason("second"), Some(PodReason::WaitingForRoom));
}

#[test]
fn a_booking_is_at_risk_before_its_pod_is_evicted_from_a_node_that_it_borrows() {
    let mut world = World::new(3, true);
    world.book("train", (0, 500), (1, 8), &["lost"]);
    world.join("worker", "train", 8);
    world.run_until(10);
    assert_eq!(world.node_of("worker"), Some("n0"));

    world.book("later", (300, 400), (1, 8), &["n0"]);

    world.bookings[0].waves[0].nodes = [("n1".into(), 1)].into_iter().collect();
    world.run_until(224);
    assert_eq!(world.risks(), []);
    world.run_until(225);
    assert_eq!((world.risks(), world.victims()), (vec![RiskReason::Fragmented], vec![]));
    world.now = 240;
    let plans = [world.run_cycle(0), world.run_cycle(0)];
    assert_eq!(
        plans.each_ref().map(|plan| (plan.actions.len(), plan.usage.risks.len())),
        [(1, 1), (0, 1)]
    );
    world.restart();
    world.run_until(300);
    assert_eq!((world.risks(), world.victims()), (vec![], vec!["worker"]));
}

#[test]
fn a_booked_pod_on_another_bookings_node_stays_and_puts_that_booking_at_risk() {
    let mut world = World::new(2, true);
    world.book("train", (0, 500), (1, 8), &["n0"]);
    world.join("worker", "train", 8);
    world.run_until(10);
    world.bookings[0].waves[0].nodes = [("n1".into(), 1)].into_iter().collect();
    world.book("later", (300, 400), (1, 8), &["n0"]);
    world.run_until(239);
    assert_eq!(world.risks(), []);
    world.run_until(240);
    assert_eq!((world.risks(), world.victims()), (vec![RiskReason::Fragmented], vec![]));
    assert!(world.usage.risks.contains_key("later-10"));
}

#[test]
fn a_pod_of_a_wave_shorter_than_its_grace_is_gone_by_the_next_start() {
    for (end, next) in [(12, 12), (12, 30), (40, 40)] {
        let mut world = World::new(1, true);
        world.book("brief", (10, end), (1, 8), &["n0"]);
        world.book("next", (next, 500), (1, 8), &["n0"]);
        world.join("slow", "brief", 8);
        world.edit("slow", |pod| pod["spec"]["terminationGracePeriodSeconds"] = json!(50));
        world.join("prompt", "next", 8);
        world.run_until(next + 1);
        assert_eq!((next, world.node_of("prompt")), (next, Some("n0")));
    }
}

#[test]
fn a_pod_that_runs_on_into_a_wave_on_its_node_keeps_its_place_through_a_cordon() {
    let mut world = with_a_pod_left_over(100);
    world.bookings[0].waves[1].nodes = world.bookings[0].waves[0].nodes.clone();
    world.run_until(110);
    std::sync::Arc::make_mut(&mut world.root.nodes).remove("n0");
    world.run_until(111);
    assert_eq!(world.usage.pods["train-0"].placed, [("n0".into(), gpus(8))].into());
}

/// `next` is promised half of the only node from 100. `train` has the other half, and at 95 its pod is
/// told to go by 105.
fn with_a_pod_terminating_past_a_start(names_nodes: bool, train_ends: i64) -> World {
    let mut world = World::new(1, names_nodes);
    world.book("train", (0, train_ends), (1, 4), &["n0"]);
    world.book("next", (100, 500), (1, 4), &["n0"]);
    world.join("old", "train", 4);
    world.join("promised", "next", 4);
    world.run_until(95);
    world.edit("old", |pod| pod["metadata"]["deletionTimestamp"] = json!("1970-01-01T00:01:45Z"));
    world
}

#[test]
fn no_borrower_takes_the_room_of_a_start_in_exchange_for_that_of_a_terminating_pod() {
    for names_nodes in [false, true] {
        let mut world = with_a_pod_terminating_past_a_start(names_nodes, 90);
        world.borrow("borrower", "b", 4);
        world.run_until(100);
        assert_eq!((world.node_of("promised"), world.held()), (Some("n0"), vec!["borrower"]));
        world.run_until(106);
        assert_eq!(world.node_of("borrower"), Some("n0"));
    }
}

#[test]
fn a_replacement_does_not_pass_its_wait_on_to_a_booking_that_is_about_to_start() {
    for names_nodes in [false, true] {
        let mut world = with_a_pod_terminating_past_a_start(names_nodes, 500);
        world.join("new", "train", 4);
        world.run_until(100);
        assert_eq!((world.node_of("promised"), world.held()), (Some("n0"), vec!["new"]));
        world.run_until(106);
        assert_eq!(world.node_of("new"), Some("n0"));
    }
}

#[test]
fn a_pod_whose_room_is_lent_does_not_pass_its_wait_on_to_a_booking_that_is_about_to_start() {
    for names_nodes in [false, true] {
        let mut world = World::new(1, names_nodes);
        world.book("idle", (0, 500), (1, 4), &["n0"]);
        world.bookings[0].idle.lend_after = Some(10);
        world.book("next", (100, 500), (1, 4), &["n0"]);
        world.borrow("borrower", "b", 4);
        world.join("promised", "next", 4);
        world.run_until(95);
        world.join("returning", "idle", 4);
        world.run_until(100);
        assert_eq!((world.node_of("promised"), world.held()), (Some("n0"), vec!["returning"]));
        world.run_until(108);
        assert_eq!(world.node_of("returning"), Some("n0"));
    }
}

#[test]
fn a_late_pod_keeps_its_booking_at_risk_until_it_is_bound() {
    let mut world = World::new(1, true);
    world.put("borrower", Some("b"), 8, "n0");
    world.book("train", (0, 500), (1, 8), &["n0"]);
    world.join("worker", "train", 8);
    world.unschedulable.push("worker".into());
    for now in 3..=12 {
        world.run_until(now);
        assert_eq!((now, world.risks()), (now, vec![RiskReason::PodsLate]));
    }
    assert_eq!(world.held(), [""; 0]);
    world.unschedulable.clear();
    world.run_until(13);
    assert_eq!(world.risks(), []);
}

#[test]
fn a_pod_is_late_in_time_though_the_clock_of_the_api_server_is_ahead() {
    let mut world = World::new(1, true);
    world.put("borrower", Some("b"), 8, "n0");
    world.book("train", (0, 500), (1, 8), &["n0"]);
    world.now = 45;
    world.join("worker", "train", 8);
    world.now = 0;
    world.run_until(2);
    assert_eq!(world.risks(), []);
    world.edit("worker", |pod| pod["metadata"]["labels"]["own"] = json!("label"));
    world.run_until(3);
    assert_eq!(world.risks(), [RiskReason::PodsLate]);
}

#[test]
fn the_node_of_a_wave_is_cleared_while_a_pod_of_an_earlier_wave_terminates_elsewhere() {
    let mut world = with_a_pod_left_over(170);
    world.put("borrower", Some("b"), 8, "n1");
    world.run_until(105);
    world.edit("old", |pod| pod["metadata"]["deletionTimestamp"] = json!("1970-01-01T00:02:50Z"));
    world.run_until(170);
    world.join("new", "train", 8);
    world.run_until(171);
    assert_eq!(
        (world.evicted.clone(), world.node_of("new")),
        (vec![(110, "borrower".into())], Some("n1"))
    );
}

#[test]
fn a_pod_of_a_short_wave_makes_way_if_it_is_too_late_for_a_borrower_to() {
    for (start, victim) in [(80, "borrower"), (94, "brief-0")] {
        let mut world = World::new(1, true);
        world.put("borrower", Some("b"), 4, "n0");
        world.put("without-gpus", Some("b"), 0, "n0");
        world.edit("without-gpus", |pod| pod["spec"]["terminationGracePeriodSeconds"] = json!(50));
        world.book("brief", (start, 100), (1, 4), &["n0"]);
        world.book("next", (100, 500), (1, 4), &["n0"]);
        world.join("brief-0", "brief", 4);
        world.join("next-0", "next", 4);
        world.run_until(100);
        assert_eq!((world.victims(), world.node_of("next-0")), (vec![victim], Some("n0")));
    }
}

#[test]
fn a_move_near_its_end_does_not_make_a_booking_a_short_one() {
    let mut world = World::new(1, true);
    world.book("train", (90, 100), (1, 8), &["n0"]);
    world.bookings[0].waves[0].origin = -500;
    world.book("next", (100, 500), (1, 8), &["n0"]);
    world.now = 90;
    world.join("replacement", "train", 8);
    world.step();
    assert_eq!(world.last_reason("replacement"), Some(PodReason::BookingEnding));
}

#[test]
fn a_booking_that_may_lend_keeps_its_free_room_from_one_made_at_short_notice() {
    let mut world = World::new(1, true);
    world.put("borrower", Some("b"), 4, "n0");
    world.book("old", (0, 500), (1, 4), &["n0"]);
    world.bookings[0].idle.lend_after = Some(50);
    world.join("first", "old", 4);
    world.run_until(95);
    world.book("sudden", (100, 500), (1, 4), &["n0"]);
    world.remove("first");
    world.join("second", "old", 4);
    world.run_until(96);
    assert_eq!(world.node_of("second"), Some("n0"));
}

#[test]
fn a_replacement_does_not_wait_for_a_booking_whose_pods_have_all_come() {
    let mut world = World::new(1, true);
    world.book("neighbour", (0, 500), (1, 4), &["n0"]);
    world.book("train", (0, 500), (2, 2), &["n0", "n0"]);
    world.join("beside", "neighbour", 4);
    ["quick", "slow"].iter().for_each(|pod| world.join(pod, "train", 2));
    world.run_until(5);
    world.remove("quick");
    world.edit("slow", |pod| pod["metadata"]["deletionTimestamp"] = json!("1970-01-01T00:00:14Z"));
    ["a", "b"].iter().for_each(|pod| world.join(pod, "train", 2));
    world.run_until(6);
    assert_eq!((world.node_of("a"), world.held()), (Some("n0"), vec!["b"]));
}

#[test]
fn a_booking_made_at_short_notice_does_not_take_the_place_between_two_pods_of_another() {
    let mut world = World::new(1, true);
    world.put("borrower", Some("b"), 4, "n0");
    world.book("old", (0, 500), (1, 4), &["n0"]);
    world.join("first", "old", 4);
    world.run_until(100);
    world.book("sudden", (100, 500), (1, 4), &["n0"]);
    world.join("sudden-0", "sudden", 4);
    world.run_until(102);
    world.remove("first");
    world.run_until(103);
    world.join("second", "old", 4);
    world.run_until(104);
    assert_eq!((world.node_of("second"), world.held()), (Some("n0"), vec!["sudden-0"]));
}

#[test]
fn a_pod_that_is_early_for_its_wave_borrows_no_node_that_another_booking_is_about_to_need() {
    let mut world = World::new(3, true);
    world.book("train", (100, 500), (2, 8), &["n0", "n1"]);
    let later = world.bookings.pop().unwrap().waves;
    world.book("train", (0, 100), (1, 8), &["n0"]);
    world.bookings[0].waves.extend(later);
    world.join("old", "train", 8);
    world.book("now", (0, 100), (1, 8), &["n1"]);
    world.book("next", (100, 500), (1, 8), &["n2"]);
    world.run_until(90);
    world.join("early", "train", 8);
    world.run_until(99);
    assert_eq!(world.held(), ["early"]);
    world.run_until(100);
    assert_eq!(world.node_of("early"), Some("n1"));
}
