//! Budgets and `sharing`, which remember what was deleted.

use serde_json::json;

use super::world::{World, gpus, hour};
use crate::{
    engine::{HOUR, Resources},
    model::accounting::{Consumer, Rate},
    planner::Input,
};

fn with_budget(budget: &str) -> World {
    let mut world = World::new(&format!("capacity: {{gpu: 16}}, budget: {{{budget}}}"));
    world.queue("team", "parentName: pool, capacity: {gpu: 100%}");
    world
}

fn in_team(count: u32, duration: &str) -> String {
    format!("queueName: team, {}", gpus(count, duration))
}

fn figures(world: &mut World) -> [String; 3] {
    world.pass(61);
    ["spent", "booked", "left"]
        .map(|field| world.status("pool")["budget"][field]["gpu"].as_str().unwrap().into())
}

#[test]
fn a_booking_past_the_budget_says_what_is_left_and_when_that_renews() {
    let mut world = with_budget("period: Week, hours: {gpu: 100}");
    assert_eq!(world.book_at("first", 1, &in_team(8, "10h")), "Admitted");
    assert_eq!(world.book_at("second", 24, &in_team(3, "7h")), "Waitlisted/OverBudget");
    let expected = format!(
        "the budget of queue pool has 20 gpu hours left until it renews at {}, 1 short of the 21 wanted; \
         it would fit from 2027-01-10T17:20:00Z",
        hour(168)
    );
    assert_eq!(world.message("second"), expected);
    assert_eq!(figures(&mut world), ["0", "80", "20"]);
    assert_eq!(world.status("pool")["budget"]["renews"], hour(168));

    world.delete("first");
    world.pass(2);
    assert_eq!(world.state("second"), "Admitted");
}

#[test]
fn deleting_a_booking_gives_back_only_the_time_to_come() {
    let mut world = with_budget("period: Week, hours: {gpu: 100}");
    world.book_at("first", 1, &in_team(8, "10h"));
    world.pass_until(6, 30);
    world.delete("first");
    assert_eq!(world.book_at("at-once", 24, &in_team(6, "10h")), "Waitlisted/OverBudget");
    assert_eq!(figures(&mut world), ["40.066", "0", "59.933"]);

    world.write_records();
    world.restart();
    assert_eq!(figures(&mut world), ["40.066", "0", "59.933"]);
    assert_eq!(world.book_at("smaller", 24, &in_team(5, "10h")), "Admitted");
}

#[test]
fn a_booking_that_is_recorded_and_still_stored_counts_once() {
    let mut world = with_budget("period: Month, hours: {gpu: 100}");
    world.book_at("first", 1, &in_team(8, "10h"));
    world.pass_until(50, 0);
    world.write_records();
    assert_eq!(figures(&mut world), ["80", "0", "20"]);
    world.restart();
    assert_eq!(figures(&mut world), ["80", "0", "20"]);
}

#[test]
fn each_period_is_charged_the_time_in_it_when_the_clocks_change() {
    let mut world = with_budget("period: Day, timeZone: Europe/Berlin, hours: {gpu: 23}");
    let mut book = |name, start: &str, duration| {
        world.book(name, &format!("start: 2027-03-{start}, {}", in_team(1, duration)))
    };
    // The 28th has 23 hours, so this has two before it and two after.
    assert_eq!(book("across", "27T22:00:00+01:00", "27h"), "Admitted");
    assert_eq!(book("sunday", "28T12:00:00+02:00", "1s"), "Waitlisted/OverBudget");
    assert_eq!(book("saturday", "27T00:00:00+01:00", "21h"), "Admitted");
    assert_eq!(book("monday", "29T00:00:00+02:00", "21h1s"), "Waitlisted/OverBudget");
}

#[test]
fn with_no_fixed_start_it_is_booked_for_when_the_budget_allows() {
    let mut world = with_budget("period: Day, hours: {gpu: 16}");
    world.book("today", &in_team(8, "2h"));
    world.book("tomorrow", &in_team(8, "1h"));
    assert_eq!(world.hours("tomorrow"), (24, 25));
    assert_eq!(world.book("never", &in_team(8, "5h")), "Waitlisted/OverBudget");
    assert!(world.status("never")["earliestFit"].is_null());
}

#[test]
fn borrowed_time_counts_and_takes_no_booking_away() {
    let mut world = with_budget("period: Week, hours: {gpu: 100}");
    world.book_at("booked", 48, &in_team(8, "10h"));
    let consumer = Consumer { namespace: "a".into(), path: "pool/team".into(), user: "".into() };
    let rate = Rate { borrowed: Resources::from_iter([("gpu", 10)]), ..Rate::default() };
    world.observe(Input::Rates([(consumer, rate)].into()));
    world.pass(3 * HOUR);
    world.observe(Input::Rates([].into()));
    world.pass(1);
    world.observe(Input::Usage(Box::default()));
    assert_eq!(figures(&mut world), ["30", "80", "0"]);
    let calendar = world.planner.calendar(&Default::default(), world.now);
    assert_eq!(calendar.spent_budgets["pool"].resources, ["gpu".into()]);

    assert_eq!(world.book_at("booked", 50, &in_team(8, "9h")), "Admitted");
    assert_eq!(world.book_at("booked", 50, &in_team(8, "10h")), "Admitted/OverBudget");
}

#[test]
fn a_series_skips_the_occurrences_that_a_period_cannot_pay_for() {
    let mut world = with_budget("period: Week, hours: {gpu: 5}");
    let series =
        format!("recurrence: {{schedule: '0 12 * * *', onConflict: Skip}}, {}", in_team(1, "1h"));
    assert_eq!(world.book("daily", &series), "Admitted");
    let skipped = &world.status("daily")["booking"]["skipped"].as_array().unwrap()[..3];
    assert_eq!(json!(skipped), json!([5, 6, 12].map(|day| hour(24 * day + 12))));
}

#[test]
fn a_bad_budget_names_its_field() {
    let world = with_budget("period: Day, timeZone: Mars/Olympus, hours: {gpu: 1}");
    assert!(world.message("pool").starts_with("spec.budget.timeZone"), "{}", world.message("pool"));
    let world = with_budget("period: Day, hours: {gpus: 1}");
    assert!(world.message("pool").contains("spec.budget.hours names gpus"));
}

#[test]
fn deleting_a_finished_booking_does_not_reset_sharing() {
    for is_restarted in [false, true] {
        let mut world = World::new("capacity: {gpu: 8}, sharing: {window: 1d, average: 25%}");
        world.book_at("a/first", 0, &gpus(8, "6h"));
        world.pass_until(7, 0);
        world.delete("a/first");
        if is_restarted {
            world.write_records();
            world.restart();
        }
        assert_eq!(world.book_at("a/again", 8, &gpus(8, "1h")), "Waitlisted/SharingLimit");
        assert_eq!(world.status("a/again")["earliestFit"], hour(24));
        assert_eq!(world.book_at("b/other", 8, &gpus(8, "1h")), "Admitted");
    }
}

#[test]
fn what_could_never_meet_a_limit_on_sharing_is_rejected() {
    let mut world =
        World::new("capacity: {gpu: 8}, sharing: {window: 1d, average: 25%, peak: 75%}");
    let rejected = "Rejected/ExceedsSharingLimit";
    assert_eq!(world.book("long", &gpus(4, "13h")), rejected);
    assert_eq!(world.book_at("wide", 1, &gpus(7, "1h")), rejected);
    assert_eq!(
        world.book("daily", &format!("recurrence: {{schedule: '@daily'}}, {}", gpus(4, "13h"))),
        rejected
    );
    world.queue("pool", "capacity: {gpu: 8}");
    assert_eq!(world.state("long"), "Active");
}
