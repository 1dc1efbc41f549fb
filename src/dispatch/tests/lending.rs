//! Borrowers.

use serde_json::json;

use super::world::{GPU, World};
use crate::{api::reason::PodReason, engine::Capacity};

fn lasting(world: &mut World, pod: &str, seconds: i64) {
    world.edit(pod, |pod| pod["spec"]["activeDeadlineSeconds"] = json!(seconds));
}

#[test]
fn a_queue_borrows_up_to_its_maximum_and_the_neediest_goes_first() {
    let mut world = World::new(1, false);
    world.queues.get_mut("a").unwrap().maximum.named.insert(GPU.into(), Capacity::Absolute(6));
    (1..=4).for_each(|n| world.borrow(&format!("a{n}"), "a", 2));
    world.borrow("huge", "a", 7);
    world.borrow("lost", "c", 1);
    world.run_until(1);
    assert_eq!(world.held(), ["a4", "huge", "lost"]);
    assert_eq!(
        ["a4", "huge", "lost"].map(|pod| world.last_reason(pod)),
        [
            Some(PodReason::WaitingForRoom),
            Some(PodReason::ExceedsMaximum),
            Some(PodReason::QueueNotFound)
        ]
    );

    world.borrow("b1", "b", 2);
    world.borrow("b2", "b", 2);
    world.remove("a1");
    world.run_until(100);
    assert_eq!(world.held(), ["a4", "huge", "lost"]);
    assert!(world.evicted.is_empty(), "queues never evict each other");
}

#[test]
fn a_stated_run_time_is_backfilled_only_where_it_ends_in_time() {
    for names_nodes in [false, true] {
        let mut world = World::new(1, names_nodes);
        world.book("train", (10_000, 20_000), (1, 6), &["n0"]);
        for (pod, seconds) in [("a-long", 15_000), ("b-long", 15_000), ("c-short", 9_000)] {
            world.borrow(pod, "b", 2);
            lasting(&mut world, pod, seconds);
        }
        world.borrow("d-open", "b", 2);
        world.run_until(1);
        assert_eq!(
            (world.held(), world.last_reason("b-long")),
            (vec!["b-long"], Some(PodReason::WouldNotEndInTime))
        );
    }
}

#[test]
fn inside_the_lead_time_only_what_ends_first_is_lent() {
    let mut world = World::new(1, false);
    world.book("train", (50, 500), (1, 8), &[]);
    world.borrow("open", "b", 1);
    world.borrow("quick", "b", 1);
    lasting(&mut world, "quick", 20);
    world.run_until(25);
    assert_eq!((world.held(), world.victims()), (vec!["open"], vec![]));
}

#[test]
fn small_pods_do_not_starve_a_large_one() {
    let mut world = World::new(1, false);
    (0..4).for_each(|n| world.put(&format!("s{n}"), Some("a"), 2, "n0"));
    world.borrow("large", "a", 8);
    for n in 0..12 {
        world.borrow(&format!("s{}", n + 4), "a", 2);
        world.remove(&format!("s{n}"));
        world.run_until(world.now + 10);
    }
    assert_eq!(world.node_of("large"), Some("n0"));
    assert!(
        world.events.iter().any(|(_, event)| event.reason == PodReason::YieldingToLargerPod.into())
    );
}

/// Node `n0` has 2 GPUs free, `n1` has 6 until a booking takes it whole, and a pod that wants 6 for
/// longer than that has been overtaken.
#[test]
fn room_is_set_aside_only_where_the_large_pod_can_use_it() {
    let mut world = World::new(2, true);
    world.book("train", (1000, 2000), (1, 8), &["n1"]);
    world.put("old0", Some("a"), 6, "n0");
    world.put("old1", Some("a"), 2, "n1");
    world.borrow("large", "a", 6);
    lasting(&mut world, "large", 5000);
    world.run_until(1);
    world.put("filler", Some("a"), 6, "n1");
    world.borrow("overtaker", "b", 1);
    world.run_until(40);
    world.remove("filler");
    world.borrow("small", "b", 6);
    world.run_until(41);
    assert_eq!((world.held(), world.node_of("small")), (vec!["large"], Some("n1")));
}

#[test]
fn a_victim_and_the_booking_that_waits_for_it_take_their_room_once() {
    let mut world = World::new(2, true);
    world.put("victim", Some("a"), 8, "n0");
    world.book("late", (0, 500), (1, 8), &["n0"]);
    world.borrow("other", "b", 8);
    world.run_until(1);
    assert_eq!((world.node_of("victim"), world.node_of("other")), (Some("n0"), Some("n1")));
}

#[test]
fn pods_stay_charged_when_their_queue_is_deleted_and_are_recharged_when_resized() {
    let mut world = World::new(1, false);
    world.borrow("orphan", "b", 6);
    world.step();
    world.queues.remove("b");
    world.borrow("waiter", "a", 4);
    world.restart();
    world.run_until(2);
    assert_eq!((world.held(), world.usage.queues["pool"].get(GPU)), (vec!["waiter"], 6));

    world.edit("orphan", |pod| {
        pod["spec"]["containers"][0]["resources"]["requests"][GPU] = json!("4")
    });
    world.step();
    assert!(world.held().is_empty());
}

#[test]
fn borrowers_are_packed_where_they_block_the_least() {
    let mut world = World::new(3, true);
    world.book("train", (1000, 2000), (1, 8), &["n0"]);
    (0..8).for_each(|n| world.borrow(&format!("p{n}"), "b", 1));
    world.borrow("picky", "b", 1);
    world
        .edit("picky", |pod| pod["spec"]["nodeSelector"] = json!({"kubernetes.io/hostname": "n2"}));
    world.borrow("impossible", "b", 1);
    world.edit("impossible", |pod| pod["spec"]["nodeSelector"] = json!({"zone": "moon"}));
    world.step();
    assert!((0..8).all(|n| world.node_of(&format!("p{n}")) == Some("n1")));
    assert_eq!(
        (world.node_of("picky"), world.last_reason("impossible")),
        (Some("n2"), Some(PodReason::NoNodeFits))
    );
}
