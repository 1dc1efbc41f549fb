//! Who waits while pods terminate in booked room.

use serde_json::json;

use super::world::World;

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
