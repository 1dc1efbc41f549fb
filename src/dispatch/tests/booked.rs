//! Pods that name a Reservation.

use serde_json::json;

use super::world::{GPU, World, gpus};
use crate::{
    api::reason::{PodReason, RiskReason},
    dispatch::{ActionKind, ActionResult},
    engine::{Allocation, Span},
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
fn a_pod_on_the_node_of_a_later_wave_is_in_the_way_until_that_wave() {
    let mut world = World::new(2, true);
    world.book("train", (0, 500), (1, 8), &["n0"]);
    world.join("worker", "train", 8);
    world.run_until(10);
    let waves = &mut world.bookings[0].waves;
    waves.push(Allocation { span: Span::new(400, 500), origin: 400, ..waves[0].clone() });
    waves[0].span.end = 400;
    waves[0].nodes = [("n1".into(), 1)].into_iter().collect();
    world.book("later", (300, 400), (1, 8), &["n0"]);

    world.run_until(240);
    assert_eq!((world.risks(), world.victims()), (vec![RiskReason::Fragmented], vec![]));
    let unbooked = &world.usage.unbooked["n0"];
    let in_the_way =
        unbooked.iter().find(|used| used.span.contains(300) && used.cost.get(GPU) == 8);
    assert_eq!(in_the_way.map(|used| (used.span.end, used.can_be_evicted)), Some((400, false)));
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
fn a_risk_does_not_lapse_while_the_planner_offers_room() {
    let mut world = World::new(1, true);
    world.put("borrower", Some("b"), 8, "n0");
    world.book("train", (0, 500), (1, 8), &["lost"]);
    world.join("worker", "train", 8);
    world.run_until(5);
    assert_eq!(world.risks(), [RiskReason::PodsLate]);
    world.root.is_offering_room = true;
    world.run_until(6);
    assert_eq!(world.risks(), [RiskReason::PodsLate]);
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
fn a_risk_does_not_lapse_while_the_pod_goes_on_to_wait_for_lent_room() {
    let mut world = World::new(1, true);
    world.put("in-the-way", None, 8, "n0");
    world.book("train", (0, 500), (1, 8), &["n0"]);
    world.bookings[0].idle.lend_after = Some(5);
    world.run_until(20);
    world.join("worker", "train", 8);
    world.run_until(25);
    assert_eq!(world.risks(), [RiskReason::ForeignPods]);
    world.remove("in-the-way");
    world.put("borrower", Some("b"), 8, "n0");
    world.run_until(26);
    assert_eq!(world.risks(), [RiskReason::PodsLate]);
}
