//! A fault of nodes under a long series is mended in steps of bounded work, the nearest first.

use serde_json::json;

use super::{
    bounds::{hourly, stages},
    world::{T0, World, hour},
};
use crate::{
    api::Timestamp,
    engine::{HOUR, MAX_STEPS, MINUTE},
};

/// One pass, and to go through the booking and store it.
const MOST_IN_A_STEP: u64 = MAX_STEPS * 3 / 4;

fn pods(count: u32, gpus: u32, duration: &str) -> String {
    format!(
        "requests: [{{name: w, count: {count}, resources: {{gpu: {gpus}}}, duration: {duration}}}]"
    )
}

fn names_node(world: &World, name: &str, node: &str) -> bool {
    json!(world.allocations(name)).to_string().contains(&format!("\"{node}\""))
}

fn first_revocable(world: &World, name: &str) -> Option<i64> {
    let start = world.status(name)["risk"]["revocable"][0]["start"].as_str()?;
    Some(start.parse::<Timestamp>().unwrap().0)
}

#[test]
fn a_series_leaves_a_tainted_node_in_one_write() {
    let mut world = World::with_nodes(33, "placement: Nodes, horizon: 30d");
    world.book("series", &hourly("", &pods(32, 8, "10m")));
    world.pass(MINUTE);
    assert!(names_node(&world, "series", "n0"));

    let before = world.writes;
    world.taint("n0");
    let work = world.most_work_in_a_step(2);
    assert!(work < MOST_IN_A_STEP, "{work}");
    assert_eq!((world.state("series"), world.writes - before), ("Admitted".into(), 1));
    assert!(!names_node(&world, "series", "n0"));
}

#[test]
fn an_occurrence_does_not_follow_the_others_to_a_node_that_is_booked_then() {
    let mut world = World::with_nodes(2, "placement: Nodes, horizon: 1d");
    world.book("series", &hourly("", &pods(1, 8, "10m")));
    world.book_at("other", 9, &pods(1, 8, "1h"));

    world.taint("n0");
    world.pass(2);
    assert_eq!(world.state("series"), "Admitted/AtRisk");
    let message = world.condition("series", "AtRisk")["message"].as_str().unwrap();
    assert!(message.contains("occurrence of 2027-01-04T09:05:00Z"), "{message}");
}

#[test]
fn a_series_that_cannot_leave_a_tainted_node_costs_one_pass() {
    let mut world = World::with_nodes(32, "placement: Nodes, horizon: 30d");
    world.book("series", &hourly("", &pods(32, 8, "10m")));

    world.taint("n0");
    let work = world.most_work_in_a_step(2);
    assert!(work < MOST_IN_A_STEP, "{work}");
    assert_eq!(world.state("series"), "Admitted/AtRisk");
}

#[test]
fn a_series_of_stages_leaves_a_lost_node_over_several_writes() {
    let mut world = World::with_nodes(0, "placement: Nodes, horizon: 30d");
    ["n0", "n1"].iter().for_each(|name| world.put_node(name, 8, &[("rack", "a")]));
    world.pass(1);
    world.book("series", &hourly("", &format!("colocateBy: [rack], {}", stages(16))));
    assert!(names_node(&world, "series", "n0"));

    let before = world.writes;
    world.put_node("n0", 0, &[("rack", "a")]);
    let work = world.most_work_in_a_step(2);
    assert!(work < MOST_IN_A_STEP, "{work}");
    assert!((2..6).contains(&(world.writes - before)), "{}", world.writes - before);
    assert!(!names_node(&world, "series", "n0"));
    assert_eq!(world.heard("series").iter().filter(|it| **it == "AtRisk").count(), 0);
}

#[test]
fn an_occurrence_past_one_pass_is_found_to_be_at_risk_as_it_comes_nearer() {
    // The spare nodes are too small for a pod, and keep the pool's sum from being short.
    let mut world = World::with_nodes(32, "placement: Nodes, horizon: 10d");
    (0..16).for_each(|index| world.put_node(&format!("spare{index}"), 2, &[]));
    world.book("older", &hourly("", &pods(32, 5, "10m")));
    let later = format!("earliestStart: {}, {}", hour(1), pods(32, 3, "10m"));
    world.book("newer", &hourly("", &later));

    (0..32).for_each(|index| world.put_node(&format!("n{index}"), 7, &[]));
    let work = world.most_work_in_a_step(2);
    assert!(work < MOST_IN_A_STEP, "{work}");
    assert_eq!(first_revocable(&world, "newer"), Some(T0 + HOUR + 5 * MINUTE));

    world.now = T0 + 200 * HOUR + 30 * MINUTE;
    world.pass(2);
    assert_eq!(first_revocable(&world, "newer"), Some(T0 + 201 * HOUR + 5 * MINUTE));
    assert_eq!(world.state("older"), "Admitted");
}

#[test]
fn on_a_shrunk_node_one_that_gives_way_takes_no_room_from_those_behind_it() {
    let mut world = World::with_nodes(1, "placement: Nodes");
    world.node("spare", 1);
    let names = ["first", "second", "third", "fourth"];
    for (name, start) in names.into_iter().zip(5..) {
        world.book_at(name, start, &pods(1, 4, "2h"));
    }

    world.node("n0", 7);
    assert_eq!(
        names.map(|name| world.state(name)),
        ["Admitted", "Admitted/AtRisk", "Admitted", "Admitted/AtRisk"]
    );
}

#[test]
fn making_room_for_a_large_series_has_a_budget() {
    let mut world = World::with_nodes(128, "placement: Nodes");
    world.book_at("in-the-way", 80 * 24, &pods(128, 5, "4h"));
    world.submit("series", &hourly("", &pods(64, 4, "10m")));

    let work = world.most_work_in_a_step(0);
    assert_eq!(world.state("series"), "Waitlisted/Fragmented");
    assert!(work < 3 * MAX_STEPS, "{work}");
}

#[test]
fn maintenance_that_is_far_off_is_seen_at_once() {
    let mut world = World::with_nodes(64, "placement: Nodes");
    world.book("series", &hourly("", &pods(64, 8, "10m")));

    let (start, end) = (hour(80 * 24), hour(80 * 24 + 1));
    let entry = format!("{{name: all, nodeSelector: {{}}, start: {start}, end: {end}}}");
    world.queue("pool", &format!("nodeSelector: {{}}, placement: Nodes, maintenance: [{entry}]"));
    assert_eq!(first_revocable(&world, "series"), Some(T0 + 80 * 24 * HOUR + 5 * MINUTE));
    assert_eq!(world.condition("series", "AtRisk")["reason"], "Maintenance");
}

#[test]
fn a_repair_in_several_writes_keeps_to_one_spare_node() {
    let mut world = World::with_nodes(128, "placement: Nodes");
    world.book("series", &hourly("", &pods(128, 8, "10m")));
    // From its second day on, the other would leave the smaller gaps.
    ["spare-a", "spare-b"].iter().for_each(|name| world.put_node(name, 8, &[("name", name)]));
    world.pass(MINUTE);
    let on_b = pods(1, 8, "40m").replace("name: w", "name: w, nodeSelector: {name: spare-b}");
    let schedule = "recurrence: {schedule: '20 * * * *'}";
    assert_eq!(
        world.book("other", &format!("{schedule}, earliestStart: {}, {on_b}", hour(24))),
        "Admitted"
    );

    let before = world.writes;
    world.node("n0", 0);
    assert!(world.writes - before > 1);
    assert_eq!(
        ["n0", "spare-a", "spare-b"].map(|node| names_node(&world, "series", node)),
        [false, true, false]
    );
}

#[test]
fn a_node_that_shrinks_under_a_pending_write_is_checked_again_once_that_is_stored() {
    let mut world = World::with_nodes(1, "placement: Nodes");
    world.node("spare", 1);
    world.book_at("older", 10, &pods(1, 4, "2h"));
    world.book_at("newer", 12, &pods(1, 4, "2h"));
    world.submit("older", &format!("start: {}, {}", hour(10), pods(1, 4, "4h")));
    let pending = world.planner.step(world.now, 64);

    world.node("n0", 7);
    assert_eq!(world.state("newer"), "Admitted");
    pending.into_iter().for_each(|write| world.store(write, true));
    world.pass(1);
    assert_eq!(["older", "newer"].map(|name| world.state(name)), ["Admitted", "Admitted/AtRisk"]);
}

#[test]
fn in_a_short_pool_the_later_occurrences_of_many_series_count_as_they_come_nearer() {
    let mut world = World::new("capacity: {gpu: 20}");
    (0..20).for_each(|index| world.submit(&index.to_string(), &hourly("", &pods(1, 1, "10m"))));
    world.pass(0);

    world.queue("pool", "capacity: {gpu: 19}");
    let risk = world
        .planner
        .term
        .shortages
        .risk_to(&world.object("19")["metadata"]["uid"].as_str().unwrap().into());
    assert_eq!(risk.unwrap().periods.len(), 1001);

    world.now = T0 + 1500 * HOUR + 30 * MINUTE;
    world.pass(2);
    assert_eq!(first_revocable(&world, "19"), Some(T0 + 1501 * HOUR + 5 * MINUTE));
    assert_eq!(world.state("18"), "Admitted");
}
