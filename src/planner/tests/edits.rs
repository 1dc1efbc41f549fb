//! Editing a Reservation that holds a booking.

use serde_json::json;

use super::world::{World, gpus, hour};
use crate::{engine::HOUR, planner::Kind};

fn world() -> World {
    World::new("capacity: {gpu: 8}")
}

#[test]
fn an_edit_is_judged_without_its_earlier_version() {
    let mut world = world();
    world.book_at("job", 1, &gpus(6, "2h"));
    assert_eq!(world.book_at("job", 2, &gpus(8, "2h")), "Admitted");
    assert_eq!(world.hours("job"), (2, 4));
    assert_eq!(world.book_at("before", 1, &gpus(8, "1h")), "Admitted");
}

#[test]
fn a_refused_edit_keeps_its_booking_and_waits() {
    let mut world = world();
    world.book_at("job", 1, &gpus(4, "1h"));
    world.book_at("other", 1, &gpus(4, "1h"));
    assert_eq!(world.book_at("job", 1, &gpus(6, "1h")), "Admitted/Overcommit");
    world.restart();
    assert_eq!(world.condition("job", "Admitted")["status"], "True");
    assert_eq!(world.book_at("third", 1, &gpus(1, "1h")), "Waitlisted/Overcommit");
    world.delete("other");
    assert_eq!(
        (world.state("job"), &world.allocations("job")[0]["count"]),
        ("Admitted".into(), &json!(6))
    );
}

#[test]
fn what_an_edit_gives_up_is_free_only_once_that_is_stored() {
    let mut world = world();
    world.book_at("job", 1, &gpus(8, "1h"));
    world.submit("job", &format!("start: {}, {}", hour(2), gpus(8, "1h")));
    let moved = world.planner.step(world.now, 64).remove(0);
    assert_eq!(world.book_at("old", 1, &gpus(1, "1h")), "Waitlisted/Overcommit");
    assert_eq!(world.book_at("new", 2, &gpus(1, "1h")), "Waitlisted/Overcommit");
    world.store(moved, false);
    world.pass(0);
    assert_eq!([world.state("old"), world.state("new")], ["Admitted", "Waitlisted/Overcommit"]);
}

#[test]
fn an_unreadable_spec_keeps_its_booking() {
    let mut world = world();
    world.book_at("job", 1, &gpus(8, "1h"));
    world.put(Kind::Reservation, "job", json!({"queueName": "pool", "requests": 7}));
    world.restart();
    assert_eq!(world.state("job"), "Admitted/InvalidSpec");
    assert!(world.message("job").starts_with("spec.requests cannot be read"));
    assert_eq!(world.book_at("rival", 1, &gpus(1, "1h")), "Waitlisted/Overcommit");
}

#[test]
fn an_active_booking_is_lengthened_from_its_own_start() {
    let mut world = world();
    world.book("job", &gpus(4, "2h"));
    world.pass(HOUR);
    assert_eq!(world.book("job", &gpus(4, "3h")), "Active");
    assert_eq!((world.hours("job"), world.allocations("job").len()), ((0, 3), 1));
    assert_eq!(world.book("job", &gpus(4, "30m")), "Completed");
    assert_eq!(world.hours("job"), (0, 1));
}

#[test]
fn time_already_used_stays_as_it_was() {
    let mut world = world();
    world.book_at("job", 0, &gpus(4, "4h"));
    world.pass(HOUR);
    world.book_at("job", 0, "requests: [{name: w, resources: {gpu: 8}, duration: 4h}]");
    world.restart();
    let used = json!({"request": "w", "start": hour(0), "end": hour(1), "count": 4, "resources": {"gpu": "1"}});
    let rest =
        json!({"request": "w", "start": hour(1), "end": hour(4), "count": 1, "began": hour(0)});
    assert_eq!(world.allocations("job"), [used, rest]);

    assert_eq!(world.book_at("job", 9, &gpus(4, "4h")), "Active/InvalidSpec");
    assert!(world.message("job").starts_with("spec.start cannot change"));
    assert_eq!(world.hours("job"), (0, 4));
}

#[test]
fn a_finished_booking_is_not_booked_afresh() {
    let mut world = world();
    world.book("job", &gpus(4, "1h"));
    world.pass(2 * HOUR);
    assert_eq!(world.book("job", &gpus(4, "9h")), "Completed/AlreadyFinished");
    assert_eq!(world.book("job", &format!("{}, ttlSecondsAfterFinished: 0", gpus(4, "1h"))), "");
}

#[test]
fn a_new_priority_moves_nothing() {
    let mut world = world();
    world.book("first", &gpus(8, "2h"));
    world.book("job", &gpus(8, "1h"));
    world.delete("first");
    assert_eq!(world.book("job", &format!("{}, priority: 5", gpus(8, "1h"))), "Admitted");
    assert_eq!(world.hours("job"), (2, 3));
}

#[test]
fn lengthening_a_running_stage_pushes_the_next() {
    let stages = |first: &str| {
        let stage = |name, duration| {
            format!("{{name: {name}, resources: {{gpu: 8}}, duration: {duration}}}")
        };
        format!("requestPolicy: Ordered, requests: [{}, {}]", stage("a", first), stage("b", "1h"))
    };
    let mut world = world();
    world.book("job", &stages("2h"));
    world.pass(HOUR);
    assert_eq!(world.book("job", &stages("3h")), "Active");
    assert_eq!(
        (world.hours("job"), &world.allocations("job")[1]["start"]),
        ((0, 4), &json!(hour(3)))
    );
}

#[test]
fn an_edit_that_leaves_nothing_under_way_is_a_new_promise() {
    let stages = |first: &str| {
        let first = format!("{{name: a, resources: {{gpu: 4}}, duration: {first}}}");
        let second = "{name: b, resources: {gpu: 8}, duration: 1h}";
        format!("requestPolicy: Ordered, requests: [{first}, {second}]")
    };
    let mut world = world();
    world.book_at("other", 0, &gpus(4, "2h"));
    world.pass(HOUR);
    assert_eq!(world.book_at("job", 0, &stages("2h")), "Active");
    assert_eq!(world.status("job")["promisedStart"], hour(1));
    assert_eq!(world.book_at("job", 0, &stages("30m")), "Admitted");
    assert_eq!(world.hours("job"), (2, 3));
    assert_eq!(world.status("job")["promisedStart"], hour(2));
}

#[test]
fn an_applications_end_releases_one_occurrence() {
    let mut world = world();
    let linked = "application: {spark: {name: etl}}, recurrence: {schedule: '0 1 * * *'}";
    world.book("job", &format!("{linked}, {}", gpus(8, "4h")));
    world.pass_until(2, 0);
    world.end_application("job");
    world.pass(0);
    assert_eq!(world.book_at("next", 2, &gpus(8, "3h")), "Active");
    world.pass_until(26, 0);
    assert_eq!((world.state("job"), world.hours("job")), ("Active".into(), (25, 29)));
}
