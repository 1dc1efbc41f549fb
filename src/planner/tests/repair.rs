//! Capacity windows, and what happens when capacity is lost.

use serde_json::json;

use super::world::{World, gpus, hour};
use crate::{engine::MINUTE, planner::Kind};

fn window(from: i64, to: i64, capacity: &str) -> String {
    format!(
        "capacityWindows: [{{start: {}, end: {}, capacity: {{{capacity}}}}}]",
        hour(from),
        hour(to)
    )
}

#[test]
fn children_are_split_anew_inside_a_window() {
    let mut world =
        World::new(&format!("capacity: {{gpu: 16, cpu: 8}}, {}", window(10, 20, "gpu: 50%")));
    world.queue(
        "red",
        &format!("parentName: pool, capacity: {{default: 1w}}, {}", window(30, 40, "gpu: 12")),
    );
    world.queue("blue", "parentName: pool, capacity: {default: 1w}");
    let spec = |queue: &str, count| format!("queueName: {queue}, {}", gpus(count, "2h"));
    assert_eq!(world.book_at("down", 9, &spec("red", 5)), "Rejected/ExceedsCapacity");
    assert_eq!(world.status("down")["earliestFit"], hour(20));
    world.book("loan", &spec("red", 12));
    assert_eq!(world.hours("loan"), (30, 32));
    assert_eq!(world.book_at("lender", 30, &spec("blue", 5)), "Rejected/ExceedsCapacity");
    world.pass_until(10, 0);
    assert_eq!(world.status("blue")["guaranteed"], json!({"cpu": "4", "gpu": "4"}));
}

#[test]
fn a_smaller_share_only_blocks_new_bookings() {
    let mut world = World::new("capacity: {gpu: 8}");
    world.queue("team", "parentName: pool, capacity: {gpu: 8}");
    world.book_at("job", 1, &format!("queueName: team, {}", gpus(8, "1h")));
    for broken in ["{gpu: 2}", "{gpu: 0.5}"] {
        world.queue("team", &format!("parentName: pool, capacity: {broken}"));
        world.pass(25 * MINUTE);
        assert_eq!(world.state("job"), "Admitted");
    }
}

#[test]
fn no_more_give_way_than_the_shortage_needs() {
    let mut world = World::with_nodes(2, "maxPriority: 9");
    world.book_at("active", 0, &gpus(4, "9h"));
    for (name, count, priority) in
        [("large", 6, 0), ("small", 1, 0), ("newest", 2, 0), ("urgent", 2, 9)]
    {
        world.book_at(name, 5, &format!("{}, priority: {priority}", gpus(count, "1h")));
    }
    world.node("n1", 0);
    let states = |world: &World| {
        ["active", "urgent", "large", "small", "newest"].map(|name| world.state(name))
    };
    assert_eq!(
        states(&world),
        ["Active", "Admitted", "Admitted/AtRisk", "Admitted", "Admitted/AtRisk"]
    );
    world.node("n1", 8);
    assert_eq!(states(&world), ["Active", "Admitted", "Admitted", "Admitted", "Admitted"]);
    assert_eq!(world.heard("large"), ["Admitted", "AtRisk", "NoLongerAtRisk"]);
}

#[test]
fn at_risk_then_moved_or_revoked() {
    let mut world = World::with_nodes(2, "");
    world.book_at("keeps", 2, &gpus(8, "1h"));
    world.book_at("fixed", 2, &gpus(4, "1h"));
    world.book("flexible", &format!("earliestStart: {}, {}", hour(2), gpus(4, "1h")));
    world.node("n1", 0);
    world.pass(MINUTE);
    // The two minutes count from the status, so a planner that is built from it goes on with them.
    world.restart();
    world.pass(MINUTE - 1);
    assert_eq!(world.hours("flexible"), (2, 3));
    world.pass(1);
    assert_eq!((world.state("flexible"), world.hours("flexible")), ("Admitted".into(), (3, 4)));
    assert_eq!(world.heard("flexible"), ["Admitted", "AtRisk", "Moved"]);

    world.pass_until(2, -15 * MINUTE - 1);
    assert_eq!(world.state("fixed"), "Admitted/AtRisk");
    world.pass(5);
    assert_eq!(
        (world.state("fixed"), world.allocations("fixed").len()),
        ("Waitlisted/Revoked".into(), 0)
    );
    world.node("n1", 8);
    assert_eq!(world.state("fixed"), "Admitted");
}

#[test]
fn an_active_booking_stays() {
    let mut world = World::with_nodes(2, "");
    world.book("job", &gpus(16, "2h"));
    world.node("n1", 0);
    world.pass_until(1, 0);
    assert_eq!(world.state("job"), "Active/AtRisk");
    world.pass_until(2, 0);
    assert_eq!(world.state("job"), "Completed");
}

#[test]
fn a_rolling_upgrade_cancels_nothing_next_month() {
    let mut world = World::with_nodes(4, "");
    world.book("flexible", &format!("earliestStart: {}, {}", hour(720), gpus(32, "1h")));
    for node in ["n0", "n1", "n2", "n3"] {
        world.node(node, 0);
        world.pass(30 * MINUTE);
        world.node(node, 8);
    }
    assert_eq!((world.state("flexible"), world.hours("flexible")), ("Admitted".into(), (720, 721)));
}

#[test]
fn a_flapping_node_causes_no_storm() {
    let mut world = World::with_nodes(2, "");
    world.book_at("job", 9, &gpus(16, "1h"));
    for _ in 0..200 {
        world.node("n1", 0);
        world.node("n1", 8);
        world.pass(2);
    }
    world.pass(MINUTE);
    assert_eq!((world.state("job"), world.writes), ("Admitted".into(), 5));
}

#[test]
fn a_series_loses_only_the_occurrences_that_are_short() {
    let mut world = World::new("capacity: {gpu: 8}");
    world.book("daily", &format!("recurrence: {{schedule: '0 2 * * *'}}, {}", gpus(8, "1h")));
    world.queue("pool", &format!("capacity: {{gpu: 8}}, {}", window(24, 48, "gpu: 4")));
    world.pass_until(2, 0);
    assert_eq!(world.state("daily"), "Active/AtRisk");
    world.pass_until(26, -15 * MINUTE);
    assert_eq!((world.state("daily"), world.hours("daily")), ("Admitted".into(), (50, 51)));
    assert_eq!(world.status("daily")["booking"]["skipped"], json!([hour(26)]));
}

#[test]
fn a_booking_whose_queue_is_gone_stays_charged_until_it_is_revoked() {
    let mut world = World::new("capacity: {gpu: 8}");
    for name in ["red", "blue"] {
        world.queue(name, "parentName: pool, capacity: {gpu: 1w}");
    }
    world.book_at("orphan", 1, &format!("queueName: red, {}", gpus(4, "1h")));
    world.remove(Kind::Queue, "red");
    world.restart();
    assert_eq!(world.condition("orphan", "AtRisk")["reason"], "QueueNotFound");
    assert_eq!(
        world.book_at("heir", 1, &format!("queueName: blue, {}", gpus(8, "1h"))),
        "Waitlisted/Overcommit"
    );
    world.pass(45 * MINUTE);
    assert_eq!([world.state("orphan"), world.state("heir")], ["Waitlisted/Revoked", "Admitted"]);
}

#[test]
fn a_node_that_comes_and_goes_rewrites_no_waiter_and_one_that_stays_does() {
    let mut world = World::with_nodes(2, "");
    for name in ["holder", "waiter"] {
        world.book_at(name, 1, &gpus(16, "1h"));
    }
    world.pass(MINUTE);
    let writes = world.writes;
    world.node("spare", 8);
    world.node("spare", 0);
    world.pass(MINUTE);
    assert_eq!(world.writes, writes);
    world.node("n2", 8);
    world.pass(6);
    assert_eq!(world.status("waiter")["shortfall"]["free"], "8");
    world.node("n3", 8);
    assert_eq!(world.state("waiter"), "Admitted");
}
