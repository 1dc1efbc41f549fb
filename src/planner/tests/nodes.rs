//! `placement: Nodes`.

use std::{collections::BTreeMap, sync::Arc};

use super::world::{World, gpus, hour, other_pods};
use crate::{
    engine::{ALWAYS, HOUR, MINUTE, UnbookedUse},
    model::{BookingPods, Usage},
    planner::{Input, Outcome, STEPS_PER_RECONCILE, Write},
};

fn world(nodes: usize) -> World {
    World::with_nodes(nodes, "placement: Nodes")
}

fn pods(count: u32, gpus: u32, duration: &str) -> String {
    format!(
        "requests: [{{name: w, count: {count}, resources: {{gpu: {gpus}}}, duration: {duration}}}]"
    )
}

/// Of its last allocation: `n0*2 n1*1`.
fn places(world: &World, name: &str) -> String {
    let nodes = world.allocations(name).last().and_then(|wave| wave["nodes"].as_array());
    let nodes = nodes
        .into_iter()
        .flatten()
        .map(|node| format!("{}*{}", node["name"].as_str().unwrap(), node["count"]));
    nodes.collect::<Vec<_>>().join(" ")
}

#[test]
fn two_nodes_of_eight_do_not_hold_three_pods_of_five() {
    let mut world = world(2);
    assert_eq!(world.book_at("job", 1, &pods(3, 5, "1h")), "Waitlisted/Fragmented");
    assert!(world.message("job").contains("only 2 of the 3 pods"));
    assert!(world.status("job")["earliestFit"].is_null());
    world.node("n2", 8);
    assert_eq!(places(&world, "job"), "n0*1 n1*1 n2*1");
}

#[test]
fn small_pods_leave_whole_nodes_free() {
    let mut world = world(2);
    for index in 0..8 {
        world.book_at(&format!("small-{index}"), 1, &gpus(1, "1h"));
    }
    world.book_at("large", 1, &pods(1, 8, "1h"));
    assert_eq!(places(&world, "large"), "n1*1");
}

#[test]
fn pod_slots_and_daemon_sets_count() {
    let mut world = world(1);
    world.observe(other_pods("DaemonSet", &["n0"], &["", ""]));
    world.pass(1);
    let tiny = |count| {
        format!("requests: [{{name: w, count: {count}, resources: {{cpu: 1m}}, duration: 1h}}]")
    };
    assert_eq!(world.book_at("job", 1, &tiny(15)), "Waitlisted/Fragmented");
    assert_eq!(world.book_at("job", 1, &tiny(14)), "Admitted");
}

#[test]
fn an_earliest_fit_holds_on_nodes() {
    let mut world = world(2);
    world.book_at("short", 0, &pods(1, 5, "2h"));
    world.book_at("long", 0, &pods(1, 5, "3h"));
    assert_eq!(world.book_at("job", 1, &pods(1, 6, "1h")), "Waitlisted/Fragmented");
    assert_eq!(world.status("job")["earliestFit"], hour(2));
}

/// Two pods of four GPUs, each alone on its node from hour 1 to 2.
fn scattered() -> World {
    let mut world = world(2);
    for name in ["left", "filler", "right"] {
        world.book_at(name, 1, &pods(1, 4, "1h"));
    }
    world.delete("filler");
    assert_eq!([places(&world, "left"), places(&world, "right")], ["n0*1", "n1*1"]);
    world
}

#[test]
fn bookings_that_have_not_started_make_way() {
    let mut world = scattered();
    world.submit("large", &format!("start: {}, {}", hour(1), pods(1, 8, "1h")));
    world.submit("younger", &format!("start: {}, {}", hour(1), pods(1, 4, "1h")));
    let mut moves = world.planner.step(world.now, 64);
    assert_eq!(Vec::from_iter(moves.iter().map(|write| &*write.target.name)), ["left"]);
    assert!(moves[0].takes_capacity && world.planner.step(world.now, 64).is_empty());
    world.store(moves.remove(0), true);
    world.pass(0);
    assert_eq!(
        ["left", "right", "large"].map(|name| places(&world, name)),
        ["n1*1", "n1*1", "n0*1"]
    );
    assert_eq!(
        (world.hours("left"), world.state("younger")),
        ((1, 2), "Waitlisted/Overcommit".into())
    );
}

#[test]
fn a_move_does_not_have_every_waiter_judged_again() {
    let mut world = scattered();
    for index in 0..100 {
        let state = world.book_at(&format!("waiter-{index}"), 1, &pods(2, 8, "1h"));
        assert_eq!(state, "Waitlisted/Overcommit");
    }
    world.submit("large", &format!("start: {}, {}", hour(1), pods(1, 8, "1h")));
    let write = only_write(&mut world, "left");
    world.store(write, true);
    only_write(&mut world, "large");
    assert!(world.planner.steps < 100 * STEPS_PER_RECONCILE, "{}", world.planner.steps);
}

#[test]
fn bookings_that_have_started_stay_put() {
    let mut world = scattered();
    world.pass(HOUR);
    assert_eq!(world.book_at("large", 1, &pods(1, 8, "1h")), "Waitlisted/Fragmented");
}

#[test]
fn a_request_may_choose_its_nodes() {
    let mut world = world(1);
    world.put_node("z", 8, &[("model", "h100")]);
    world.pass(1);
    let on = |model: &str| whole_node(&format!("model: {model}"));
    world.book_at("job", 1, &on("h100"));
    assert_eq!(places(&world, "job"), "z*1");
    assert_eq!(world.book_at("second", 1, &on("h100")), "Waitlisted/Fragmented");
    assert_eq!(world.book_at("none", 1, &on("b200")), "Rejected/NoNodeFits");
    world.queue("pool", "nodeSelector: {}");
    assert_eq!([world.state("job"), world.state("second")], ["Admitted", "Rejected/InvalidSpec"]);
}

#[test]
fn a_lost_node_is_replaced_at_the_same_time_or_is_a_risk() {
    let mut world = world(3);
    world.book_at("running", 0, &pods(2, 8, "3h"));
    world.pass(HOUR);
    world.node("n0", 0);
    assert_eq!(
        (world.state("running"), places(&world, "running")),
        ("Active".into(), "n1*1 n2*1".into())
    );
    assert_eq!(
        (world.hours("running"), &world.allocations("running")[0]["end"]),
        ((0, 3), &hour(1).into())
    );
    world.node("n1", 0);
    assert_eq!(world.condition("running", "AtRisk")["reason"], "NodeLost");
    world.node("n0", 8);
    world.pass(1);
    assert_eq!(
        (world.state("running"), places(&world, "running")),
        ("Active".into(), "n0*1 n2*1".into())
    );
}

#[test]
fn only_the_booking_on_the_lost_node_is_at_risk() {
    let mut world = world(2);
    world.book_at("older", 1, &pods(1, 8, "1h"));
    world.book_at("newer", 1, &pods(1, 8, "1h"));
    world.node("n0", 0);
    world.pass(45 * MINUTE);
    assert_eq!([world.state("older"), world.state("newer")], ["Waitlisted/Revoked", "Admitted"]);
}

#[test]
fn foreign_pods_move_a_booking_but_never_revoke_it() {
    let mut world = world(2);
    world.book_at("job", 1, &pods(1, 8, "1h"));
    let squat = |world: &mut World, nodes: &[&str]| {
        world.observe(other_pods("ReplicaSet", nodes, &["gpu: '1'"]));
        world.pass(1);
    };
    squat(&mut world, &["n0"]);
    assert_eq!((world.state("job"), places(&world, "job")), ("Admitted".into(), "n1*1".into()));
    squat(&mut world, &["n0", "n1"]);
    world.pass(HOUR);
    assert_eq!(
        (world.state("job"), &world.condition("job", "AtRisk")["reason"]),
        ("Active/AtRisk".into(), &"ForeignPods".into())
    );
}

#[test]
fn a_running_booking_steps_aside_for_pods_at_most_twice_in_a_second() {
    let mut world = world(2);
    world.book("job", &pods(1, 8, "1h"));
    world.pass(10);
    let crowd = |world: &mut World, node: &str| {
        let cost = [("gpu", 1)].into_iter().collect();
        let used = UnbookedUse { span: ALWAYS, cost, can_be_evicted: false };
        let unbooked = Arc::new(BTreeMap::from([(node.into(), vec![used])]));
        world.observe(Input::Usage(Box::new(Usage { unbooked, ..Usage::default() })));
        world.pass(0);
        places(world, "job")
    };
    assert_eq!(crowd(&mut world, "n0"), "n1*1");
    assert_eq!(crowd(&mut world, "n1"), "n0*1");
    assert_eq!(crowd(&mut world, "n0"), "n0*1");
    world.pass(1);
    assert_eq!(places(&world, "job"), "n1*1");
}

#[test]
fn a_booking_that_has_gone_back_to_its_pod_on_a_cordoned_node_stays_for_that_second() {
    let mut world = world(2);
    world.book("job", &pods(1, 8, "1h"));
    world.pass(10);
    world.observe(Input::Usage(Box::default()));
    world.cordon("n0");
    world.pass(0);
    assert_eq!(places(&world, "job"), "n1*1");

    let uid = world.object("job")["metadata"]["uid"].as_str().unwrap().into();
    let placed = [("n0".into(), [([("gpu", 8)].into_iter().collect(), 1)].into())].into();
    let pods = [(uid, BookingPods { placed, waiting: Vec::new() })].into();
    for usage in [Usage { pods, ..Usage::default() }, Usage::default()] {
        world.observe(Input::Usage(Box::new(usage)));
        world.pass(0);
        assert_eq!(places(&world, "job"), "n0*1");
    }
    world.pass(1);
    assert_eq!(places(&world, "job"), "n1*1");
}

#[test]
fn an_extension_keeps_its_nodes() {
    let mut world = world(2);
    world.book_at("first", 0, &pods(1, 8, "1h"));
    world.book_at("job", 0, &pods(1, 8, "2h"));
    world.pass(HOUR);
    assert_eq!(world.book_at("job", 0, &pods(1, 8, "4h")), "Active");
    assert_eq!((places(&world, "job"), world.allocations("job").len()), ("n1*1".into(), 1));
}

#[test]
fn a_series_keeps_to_the_same_nodes() {
    let mut world = world(4);
    world.book("hourly", &format!("recurrence: {{schedule: '30 * * * *'}}, {}", pods(2, 8, "20m")));
    world.node("n0", 0);
    assert_eq!(
        (world.allocations("hourly").len(), places(&world, "hourly")),
        (1, "n1*1 n2*1".into())
    );
}

#[test]
fn switching_placement_loses_no_booking() {
    let mut world = World::with_nodes(2, "");
    for name in ["x", "y", "z"] {
        world.book_at(name, 1, &pods(1, 5, "1h"));
    }
    world.queue("pool", "nodeSelector: {}, placement: Nodes");
    world.pass(50 * MINUTE);
    assert_eq!(
        ["x", "y", "z"].map(|name| world.state(name)),
        ["Admitted", "Admitted", "Admitted/AtRisk"]
    );
    assert_eq!(["x", "y", "z"].map(|name| places(&world, name)), ["n0*1", "n1*1", ""]);
    world.queue("pool", "nodeSelector: {}");
    assert_eq!(
        ["x", "z"].map(|name| (world.state(name), places(&world, name))),
        [(); 2].map(|()| ("Admitted".into(), String::new()))
    );
}

#[test]
fn a_node_that_is_lost_while_its_booking_is_being_written_is_replaced() {
    let mut world = world(2);
    world.submit("job", &format!("start: {}, {}", hour(1), pods(1, 8, "1h")));
    let write = world.planner.step(world.now, 64).remove(0);
    world.node("n0", 0);
    world.store(write, true);
    world.pass(0);
    assert_eq!(places(&world, "job"), "n1*1");
}

/// Only `n0` will do for the request. `left` is in its way, and `right` in the way of `left`.
fn chained() -> World {
    let mut world = world(3);
    let labels = [("n0", "a", "x"), ("n1", "b", "x"), ("n2", "b", "y")];
    for (node, model, zone) in labels {
        world.put_node(node, 8, &[("model", model), ("zone", zone)]);
    }
    world.pass(1);
    world.book_at("left", 1, &whole_node("zone: x"));
    world.book_at("right", 1, &whole_node("model: b"));
    assert_eq!(["left", "right"].map(|name| places(&world, name)), ["n0*1", "n1*1"]);
    world.submit("job", &format!("start: {}, {}", hour(1), whole_node("model: a")));
    world
}

fn whole_node(selector: &str) -> String {
    pods(1, 8, "1h").replace("name: w", &format!("name: w, nodeSelector: {{{selector}}}"))
}

/// Takes a step, which must write this Reservation and no other.
fn only_write(world: &mut World, name: &str) -> Write {
    let mut writes = world.planner.step(world.now, 64);
    assert_eq!(Vec::from_iter(writes.iter().map(|write| &*write.target.name)), [name]);
    writes.remove(0)
}

#[test]
fn a_move_waits_until_its_place_has_been_left() {
    let mut world = chained();
    for name in ["right", "left", "job"] {
        let write = only_write(&mut world, name);
        assert!(world.planner.step(world.now, 64).is_empty());
        world.store(write, true);
    }
    assert_eq!(["job", "left", "right"].map(|name| places(&world, name)), ["n0*1", "n1*1", "n2*1"]);
}

#[test]
fn a_chain_of_moves_ends_when_one_is_refused() {
    let mut world = chained();
    let write = only_write(&mut world, "right");
    world.observe(Input::Written(write.target, Outcome::Refused));
    world.pass(0);
    assert_eq!(["job", "left", "right"].map(|name| places(&world, name)), ["", "n0*1", "n1*1"]);
    world.pass(MINUTE);
    assert_eq!(places(&world, "job"), "n0*1");
}

#[test]
fn a_new_leader_finishes_a_chain_of_moves() {
    let mut world = chained();
    let write = only_write(&mut world, "right");
    world.store(write, true);
    world.restart();
    assert_eq!(["job", "left", "right"].map(|name| places(&world, name)), ["n0*1", "n1*1", "n2*1"]);
}

#[test]
fn a_booking_that_was_still_being_written_makes_way_afterwards() {
    let mut world = world(2);
    world.put_node("n0", 8, &[("model", "a")]);
    world.pass(1);
    world.submit("small", &format!("start: {}, {}", hour(1), pods(1, 4, "1h")));
    world.submit("job", &format!("start: {}, {}", hour(1), whole_node("model: a")));
    let mut writes = world.planner.step(world.now, 64);
    world.store(writes.remove(1), true);
    world.pass(2);
    assert_eq!(world.state("job"), "Waitlisted/Fragmented");
    world.store(writes.remove(0), true);
    world.pass(2);
    assert_eq!(["job", "small"].map(|name| places(&world, name)), ["n0*1", "n1*1"]);
}
