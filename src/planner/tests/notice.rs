//! Nothing is moved or revoked that has not been announced as revocable for two minutes.

use serde_json::json;

use super::world::{World, gpus, hour, linked_series};
use crate::{api::Timestamp, engine::MINUTE, planner::Kind};

const FIVE_GPUS: &str = "requests: [{name: w, resources: {gpu: 5}, duration: 1h}]";

#[test]
fn a_risk_that_cannot_revoke_does_not_count_as_notice_of_one_that_can() {
    let mut world = World::with_nodes(2, "");
    for name in ["a", "b", "c"] {
        assert_eq!(world.book_at(name, 2, FIVE_GPUS), "Admitted");
    }
    world.queue("pool", "nodeSelector: {}, placement: Nodes");
    assert_eq!(world.condition("c", "AtRisk")["reason"], "Fragmented");
    assert_eq!(world.status("c")["risk"], json!({"source": "Capacity"}));

    world.pass_until(2, -10 * MINUTE);
    let since = Timestamp(world.now);
    world.node("n1", 0);
    assert_eq!(world.status("c")["risk"]["revocable"], json!([{"start": hour(2), "since": since}]));
    assert_eq!(world.heard("c"), ["Admitted", "AtRisk", "AtRisk"]);
    world.pass(MINUTE);
    world.restart();
    world.pass(MINUTE - 2);
    assert_eq!(world.state("c"), "Admitted/AtRisk");
    world.pass(1);
    assert_eq!(world.state("c"), "Waitlisted/Revoked");
}

#[test]
fn notice_for_one_occurrence_is_no_notice_for_another() {
    let window = format!("{{start: {}, end: {}, capacity: {{gpu: 0}}}}", hour(48), hour(72));
    let mut world = World::with_nodes(1, "horizon: 4d");
    world.book("daily", &format!("recurrence: {{schedule: '0 2 * * *'}}, {}", gpus(8, "1h")));
    world.queue("pool", &format!("nodeSelector: {{}}, horizon: 4d, capacityWindows: [{window}]"));
    assert_eq!(world.status("daily")["risk"]["revocable"][0]["start"], hour(50));

    // The node is away for a minute, shortly before today's occurrence.
    world.pass_until(2, -10 * MINUTE);
    world.node("n0", 0);
    assert_eq!(world.status("daily")["risk"]["revocable"][0]["start"], hour(2));
    world.pass(MINUTE);
    world.node("n0", 8);
    world.pass_until(2, 0);
    assert_eq!(world.hours("daily"), (2, 3));
    assert!(!world.heard("daily").contains(&"OccurrenceSkipped"));
    let announced = json!([{"start": hour(50), "since": hour(0)}]);
    assert_eq!(world.status("daily")["risk"]["revocable"], announced);
}

#[test]
fn notice_that_the_first_release_gave_still_counts() {
    let mut world = World::with_nodes(1, "");
    world.book_at("job", 1, &gpus(8, "1h"));
    world.pass_until(1, -10 * MINUTE);
    world.node("n0", 0);
    world.edit_status("job", |status| status["risk"] = json!(null));
    let writes = world.writes;
    world.restart();
    world.pass(2 * MINUTE - 2);
    assert_eq!(world.writes, writes);
    world.pass(1);
    assert_eq!(world.condition("job", "Ready")["reason"], "Revoked");
}

#[test]
fn a_warning_that_is_stored_late_counts_from_when_it_is_stored() {
    let mut world = World::with_nodes(1, "");
    world.book_at("job", 1, &gpus(8, "1h"));
    world.pass_until(1, -14 * MINUTE);
    world.put_node("n0", 0, &[]);
    let warning = world.planner.step(world.now, 64);
    world.now += 3 * MINUTE;
    warning.into_iter().for_each(|write| world.store(write, true));
    world.pass(2 * MINUTE - 1);
    assert_eq!(world.state("job"), "Admitted/AtRisk");
    world.pass(1);
    assert_eq!(world.condition("job", "Ready")["reason"], "Revoked");
}

#[test]
fn a_new_leader_allows_for_a_warning_that_was_stored_late_but_only_for_two_minutes() {
    for (restarts, revoked_after) in [(1, 3 * MINUTE), (3, 4 * MINUTE)] {
        let mut world = World::with_nodes(1, "");
        world.book_at("job", 1, &gpus(8, "1h"));
        world.pass_until(1, -14 * MINUTE);
        world.put_node("n0", 0, &[]);
        let (since, warning) = (world.now, world.planner.step(world.now, 64));
        world.now += 20;
        warning.into_iter().for_each(|write| world.store(write, true));
        for restart in 1..=restarts {
            world.pass(since + restart * MINUTE - world.now);
            world.begin_term();
        }
        world.pass(since + revoked_after - 1 - world.now);
        assert_eq!(world.state("job"), "Admitted/AtRisk");
        world.pass(1);
        assert_eq!(world.condition("job", "Ready")["reason"], "Revoked");
    }
}

#[test]
fn revoked_occurrences_are_listed_in_order_and_no_more_than_other_skips() {
    let mut world = World::new("capacity: {gpu: 8}, horizon: 2h");
    world.book("often", &format!("recurrence: {{schedule: '* * * * *'}}, {}", gpus(8, "30s")));
    world.remove(Kind::Queue, "pool");
    world.pass(30 * MINUTE);
    let skipped = world.status("often")["booking"]["skipped"].as_array().unwrap();
    assert_eq!(skipped.len(), 20);
    assert!(skipped.is_sorted_by_key(|tick| tick.as_str()));
}

#[test]
fn the_release_of_one_occurrence_leaves_the_notice_for_another() {
    let window = format!("{{start: {}, end: {}, capacity: {{gpu: 0}}}}", hour(48), hour(72));
    let mut world = World::with_nodes(1, "horizon: 4d");
    world.book("daily", &linked_series("1h"));
    world.queue("pool", &format!("nodeSelector: {{}}, horizon: 4d, capacityWindows: [{window}]"));
    world.pass_until(2, MINUTE);
    world.end_application("daily");
    world.pass(0);
    assert_eq!(world.hours("daily"), (26, 27));
    let announced = json!([{"start": hour(50), "since": hour(0)}]);
    assert_eq!(world.status("daily")["risk"]["revocable"], announced);
}

#[test]
fn a_root_that_is_created_again_below_another_is_not_short() {
    let risk_after = |change_leaf: fn(&mut World)| {
        let mut world = World::new("capacity: {gpu: 8}");
        world.queue("leaf", "parentName: pool, capacity: {gpu: 8}");
        world.book_at("job", 0, &format!("queueName: leaf, {}", gpus(8, "4h")));
        world.pass(MINUTE);
        change_leaf(&mut world);
        world.remove(Kind::Queue, "pool");
        world.queue("top", "capacity: {gpu: 4}");
        world.queue("pool", "parentName: top, capacity: {gpu: 4}");
        world.restart();
        world.pass(MINUTE);
        world.condition("job", "AtRisk")["reason"].clone()
    };
    assert_eq!(risk_after(|world| world.remove(Kind::Queue, "leaf")), "QueueNotFound");
    assert_eq!(
        risk_after(|world| world.queue("leaf", "parentName: pool, capacity: {gpu: many}")),
        "NoShortage"
    );
}

#[test]
fn the_release_of_one_occurrence_leaves_the_notice_for_those_that_have_lost_their_node() {
    let mut world = World::with_nodes(0, "horizon: 3d, placement: Nodes");
    world.put_node("n0", 8, &[]);
    world.put_node("small-1", 4, &[]);
    world.node("small-2", 4);
    let series = "recurrence: {schedule: '0 2 * * *'}, application: {spark: {name: etl}}";
    world.book("daily", &format!("{series}, {FIVE_GPUS}"));
    world.pass_until(2, MINUTE);
    world.node("n0", 0);
    let heard = world.heard("daily").len();
    assert_eq!(world.condition("daily", "AtRisk")["status"], "True");
    world.end_application("daily");
    world.pass(0);
    assert_eq!(world.hours("daily"), (26, 27));
    assert!(!world.heard("daily")[heard..].contains(&"NoLongerAtRisk"));
}
