//! `remindBefore`, `recurrence.except`, and the idle rule that a booking keeps.

use serde_json::json;

use super::world::{World, gpus, hour};

fn reminders<'a>(world: &'a World, name: &str) -> Vec<&'a str> {
    world.heard(name).into_iter().filter(|reason| reason.ends_with("Soon")).collect()
}

fn daily(except: &[i64]) -> String {
    let except = json!(except.iter().map(|it| hour(*it)).collect::<Vec<_>>());
    format!(
        "recurrence: {{schedule: '0 12 * * *', until: {}, except: {except}}}, {}",
        hour(4 * 24),
        gpus(8, "2h")
    )
}

#[test]
fn each_reminder_comes_once_whatever_restarts() {
    let mut world = World::new("capacity: {gpu: 8}");
    world.book_at("train", 3, &format!("remindBefore: 1h, {}", gpus(8, "4h")));
    for (hours, seconds, heard) in
        [(2, -1, 0), (2, 0, 1), (3, 0, 1), (6, -1, 1), (6, 0, 2), (8, 0, 2)]
    {
        world.pass_until(hours, seconds);
        world.restart();
        assert_eq!(reminders(&world, "train"), ["StartsSoon", "EndsSoon"][..heard]);
    }
}

#[test]
fn each_occurrence_has_its_reminders() {
    let mut world = World::new("capacity: {gpu: 8}");
    world.book("daily", &format!("remindBefore: 10m, {}", daily(&[36])));
    world.pass_until(100, 0);
    assert_eq!(reminders(&world, "daily"), ["StartsSoon", "EndsSoon"].repeat(3));
}

#[test]
fn an_exception_frees_its_occurrence_even_in_a_closed_queue() {
    let mut world = World::new("capacity: {gpu: 8}");
    world.book("daily", &daily(&[]));
    assert!(world.message("daily").ends_with(&format!("through {}", hour(4 * 24))));
    world.queue("pool", "capacity: {gpu: 8}, state: Closed");
    assert_eq!(world.book("daily", &daily(&[12, 60])), "Admitted");
    assert_eq!(world.hours("daily"), (36, 38));

    world.queue("pool", "capacity: {gpu: 8}");
    assert_eq!(world.book_at("other", 60, &gpus(8, "2h")), "Admitted");
    assert_eq!(world.book("daily", &daily(&[12])), "Admitted/Overcommit");
    assert_eq!(world.book("daily", &daily(&[60])), "Admitted");
    assert_eq!(world.hours("daily"), (12, 14));
}

#[test]
fn an_exception_that_is_no_tick_is_refused() {
    let mut world = World::new("capacity: {gpu: 8}");
    assert_eq!(world.book("daily", &daily(&[24])), "Rejected/InvalidSpec");
    let message = world.message("daily");
    assert!(
        message.starts_with("spec.recurrence.except[0]") && message.ends_with(&hour(36)),
        "{message}"
    );
}

#[test]
fn a_booking_keeps_the_idle_rule_that_it_was_admitted_under() {
    let mut world = World::new("capacity: {gpu: 8}");
    world.queue("team", "parentName: pool, capacity: {gpu: 100%}");
    let spec = |duration| format!("queueName: team, {}", gpus(1, duration));
    world.book_at("before", 1, &spec("1h"));
    world.queue("pool", "capacity: {gpu: 8}, idle: {lendAfter: 10m}");
    world.book_at("after", 1, &spec("1h"));
    world.queue("pool", "capacity: {gpu: 8}, idle: {releaseAfter: 1m}");
    world.book_at("before", 1, &spec("2h"));
    world.book_at("after", 1, &spec("2h"));
    assert!(world.status("before")["booking"]["idle"].is_null());
    assert_eq!(world.status("after")["booking"]["idle"], json!({"lendAfter": "10m"}));
}
