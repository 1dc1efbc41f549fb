//! Pods that come before their wave, or outlive it.

use serde_json::json;

use super::world::{World, gpus};
use crate::api::reason::{PodReason, RiskReason};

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

fn with_a_former_borrower_in_a_wave_without_nodes() -> World {
    let mut world = World::new(1, true);
    world.book("nowhere", (0, 500), (1, 4), &[]);
    world.join("first", "nowhere", 4);
    world.join("second", "nowhere", 4);
    world.run_until(10);
    assert_eq!(world.node_of("second"), Some("n0"));
    world.remove("first");
    world
}

#[test]
fn a_former_borrower_in_a_wave_without_nodes_makes_way_for_the_booking_that_has_its_node() {
    let mut world = with_a_former_borrower_in_a_wave_without_nodes();
    world.book("next", (200, 500), (1, 8), &["n0"]);
    world.join("promised", "next", 8);
    world.run_until(200);
    assert_eq!((world.victims(), world.node_of("promised")), (vec!["second"], Some("n0")));
}

#[test]
fn former_borrowers_on_one_node_together_leave_what_is_promised_there() {
    let mut world = World::new(1, true);
    world.book("nowhere", (0, 500), (2, 2), &[]);
    for pod in ["first", "second", "third", "fourth"] {
        world.join(pod, "nowhere", 2);
    }
    world.run_until(10);
    world.remove("first");
    world.remove("second");
    world.book("next", (200, 500), (1, 6), &["n0"]);
    let warned = (11..200).any(|time| {
        world.run_until(time);
        world.victims().is_empty() && world.risks().contains(&RiskReason::Fragmented)
    });
    assert!(warned);
    world.join("promised", "next", 6);
    world.run_until(200);
    assert_eq!((world.victims().len(), world.node_of("promised")), (1, Some("n0")));
}

#[test]
fn a_former_borrower_in_a_wave_without_nodes_is_not_evicted_for_another_such_wave() {
    let mut world = with_a_former_borrower_in_a_wave_without_nodes();
    world.book("next", (200, 500), (1, 8), &[]);
    world.join("waiting", "next", 8);
    world.run_until(210);
    assert_eq!(world.victims(), [""; 0]);
}

#[test]
fn a_small_pod_that_began_as_a_borrower_leaves_a_large_place_to_its_pod() {
    for has_large_pod in [true, false] {
        let mut world = World::new(2, true);
        world.book("train", (0, 500), (1, 2), &["n0"]);
        world.book("train", (100, 500), (1, 2), &["n1"]);
        world.book("train", (200, 500), (1, 6), &["n0"]);
        let later: Vec<_> = world.bookings.drain(1..).flat_map(|it| it.waves).collect();
        world.bookings[0].waves.extend(later);
        world.put("foreign", None, 8, "n1");
        world.join("first", "train", 2);
        world.join("second", "train", 2);
        world.run_until(10);
        assert_eq!(world.node_of("second"), Some("n0"));
        world.run_until(110);
        if has_large_pod {
            world.join("large", "train", 6);
        }
        world.run_until(201);
        assert_eq!(world.victims(), if has_large_pod { vec!["second"] } else { vec![] });
        assert_eq!(world.held(), [""; 0]);
    }
}

#[test]
fn the_place_of_a_terminating_pod_is_not_counted_on_for_another_booking() {
    let mut world = World::new(1, true);
    world.book("train", (0, 500), (1, 4), &["n0"]);
    world.join("worker", "train", 4);
    world.put("borrower", Some("b"), 4, "n0");
    world.run_until(10);
    world
        .edit("worker", |pod| pod["metadata"]["deletionTimestamp"] = json!("1970-01-01T00:00:40Z"));
    world.book("later", (60, 500), (1, 4), &["n0"]);
    world.run_until(12);
    assert_eq!(world.victims(), ["borrower"]);
}

#[test]
fn a_pod_of_a_wave_shorter_than_its_grace_is_gone_by_the_next_start() {
    for (end, next) in [(12, 12), (12, 30), (40, 40), (50, 75), (70, 100)] {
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
    assert_eq!(world.usage.pods["train-0"].placed, [("n0".into(), [(gpus(8), 1)].into())].into());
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
