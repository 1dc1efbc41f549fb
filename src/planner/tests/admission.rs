//! One-off bookings: the answers, the waitlist, the phases and the write protocol.

use std::collections::HashSet;

use serde_json::json;

use super::world::{T0, World, gpus, hour, other_pods};
use crate::{
    engine::{DAY, HOUR},
    planner::{Input, Kind, Outcome, Planner, WatchEvent},
};

const EIGHT: &str = "capacity: {gpu: 8}, maxPriority: 10";

#[test]
fn a_no_says_why_and_when() {
    let mut world = World::new(EIGHT);
    assert_eq!(world.book_at("a/secret", 2, &gpus(6, "4h")), "Admitted");
    assert_eq!(world.book_at("b/late", 1, &gpus(4, "2h")), "Waitlisted/Overcommit");
    let status = world.status("b/late");
    let shortfall =
        json!({"queue": "pool", "resource": "gpu", "at": hour(2), "wanted": "4", "free": "2"});
    assert_eq!((&status["shortfall"], &status["earliestFit"]), (&shortfall, &json!(hour(6))));
    assert!(world.message("b/late").contains("2 short of the 4 wanted"));
    assert!(!status.to_string().contains("secret"));
    assert_eq!(world.book_at("b/late", 6, &gpus(4, "2h")), "Admitted");
}

#[test]
fn every_phase_comes_on_time() {
    let mut world = World::new(EIGHT);
    world.book_at("job", 1, &format!("{}, ttlSecondsAfterFinished: 60", gpus(8, "1h")));
    world.book(
        "waiter",
        &format!("earliestStart: {}, deadline: {}, {}", hour(1), hour(2), gpus(1, "45m")),
    );
    for (hours, seconds, demand, waiter) in [
        (1, -1, "Admitted", "Waitlisted/Overcommit"),
        (1, 0, "Active", "Waitlisted/Overcommit"),
        (1, 900, "Active", "Waitlisted/Overcommit"),
        (1, 901, "Active", "Expired/Expired"),
        (2, 0, "Completed", "Expired/Expired"),
        (2, 59, "Completed", "Expired/Expired"),
        (2, 60, "", "Expired/Expired"),
    ] {
        world.pass_until(hours, seconds);
        assert_eq!(
            [world.state("job"), world.state("waiter")],
            [demand, waiter],
            "{hours}h {seconds}s"
        );
    }
    assert_eq!(world.heard("job"), ["Admitted", "Started", "Completed"]);
    assert_eq!(world.writes, 5);
}

#[test]
fn a_start_that_has_passed_books_the_remainder() {
    let mut world = World::new(EIGHT);
    assert_eq!(world.book_at("late", -1, &gpus(8, "3h")), "Active");
    assert_eq!(world.hours("late"), (0, 2));
    assert_eq!(world.book_at("gone", -3, &gpus(1, "3h")), "Expired/Expired");
    assert_eq!(world.book_at("behind", 1, &gpus(8, "3h")), "Waitlisted/Overcommit");
    world.pass_until(2, 0);
    assert_eq!(world.hours("behind"), (2, 4));
}

#[test]
fn waiters_are_promoted_by_capped_priority_then_age() {
    let mut world = World::new(EIGHT);
    world.book_at("holder", 1, &gpus(8, "1h"));
    for (name, priority) in [("low", 0), ("first", 10), ("capped", 1000)] {
        let spec = format!("{}, priority: {priority}", gpus(8, "1h"));
        assert_eq!(world.book_at(name, 1, &spec), "Waitlisted/Overcommit");
    }
    for (leaves, enters) in [("holder", "first"), ("first", "capped"), ("capped", "low")] {
        world.delete(leaves);
        assert_eq!(world.state(enters), "Admitted");
    }
}

#[test]
fn an_earliest_fit_that_another_takes_is_brought_up_to_date() {
    let mut world = World::new(EIGHT);
    world.book_at("holder", 1, &gpus(8, "1h"));
    world.book_at("waiter", 1, &gpus(8, "1h"));
    world.book_at("quicker", 2, &gpus(8, "1h"));
    world.pass(1);
    assert_eq!(world.status("waiter")["earliestFit"], hour(3));
}

#[test]
fn a_booking_must_fit_every_ancestor() {
    let mut world = World::new("capacity: {gpu: 8}, bookUpTo: Maximum");
    world.queue("left", "parentName: pool, capacity: {gpu: 1w}");
    world.queue("right", "parentName: pool, capacity: {gpu: 1w}, bookUpTo: Guaranteed");
    let spec = |queue: &str, count| format!("queueName: {queue}, {}", gpus(count, "1h"));
    assert_eq!(world.book_at("big", 1, &spec("right", 5)), "Rejected/ExceedsCapacity");
    assert_eq!(world.book_at("borrows", 1, &spec("left", 6)), "Admitted");
    assert_eq!(world.book_at("own", 1, &spec("right", 3)), "Waitlisted/Overcommit");
    assert_eq!(world.status("own")["shortfall"]["queue"], "pool");
    assert_eq!(world.book_at("inner", 1, &spec("pool", 1)), "Rejected/NotALeaf");
}

#[test]
fn each_refusal_lifts_when_its_cause_does() {
    let leaf = "parentName: team, capacity: {gpu: 100%}";
    let team = |more: &str| format!("parentName: pool, capacity: {{gpu: 100%}}, {more}");
    let mut world = World::new(EIGHT);
    let spec = format!("queueName: leaf, {}", gpus(8, "1h"));
    assert_eq!(world.book_at("a/job", 1, &spec), "Waitlisted/QueueNotFound");
    for (queue, spec, state) in [
        ("leaf", leaf.into(), "Waitlisted/QueueNotReady"),
        (
            "team",
            team("namespaceSelector: {matchLabels: {team: b}}"),
            "Rejected/NamespaceNotAllowed",
        ),
        ("team", team("state: Closed"), "Waitlisted/QueueClosed"),
        ("team", team("maxCapacity: {gpu: 0.5}"), "Waitlisted/QueueNotReady"),
        ("team", team("maxCapacity: {gpu: 0}"), "Rejected/ExceedsCapacity"),
        ("team", team("namespaceSelector: {matchLabels: {team: a}}"), "Admitted"),
    ] {
        world.queue(queue, &spec);
        assert_eq!(world.state("a/job"), state, "{spec}");
    }
}

#[test]
fn the_horizon_rolls_up_to_a_waiter() {
    let mut world = World::new("capacity: {gpu: 8}, horizon: 1d");
    assert_eq!(world.book_at("far", 30, &gpus(1, "1h")), "Waitlisted/BeyondHorizon");
    world.book("long", &gpus(8, "20h"));
    assert_eq!(world.book("next", &gpus(8, "10h")), "Waitlisted/Overcommit");
    world.pass_until(6, -1);
    assert_eq!(world.state("next"), "Waitlisted/Overcommit");
    world.pass_until(7, -1);
    assert_eq!(
        (world.hours("next"), world.state("far").as_str()),
        ((20, 30), "Waitlisted/BeyondHorizon")
    );
    world.pass(1);
    assert_eq!(world.state("far"), "Admitted");
}

#[test]
fn a_cycle_of_queues_stops_no_other() {
    let mut world = World::new(EIGHT);
    for (name, parent) in [("red", "blue"), ("blue", "red"), ("z", "z")] {
        world.queue(name, &format!("parentName: {parent}"));
    }
    for name in ["red", "blue", "z"] {
        assert_eq!(world.condition(name, "Ready")["reason"], "Cycle");
    }
    assert_eq!(world.book("job", &gpus(8, "1h")), "Active");
}

#[test]
fn amounts_are_exact_or_refused() {
    let mut world = World::new("capacity: {cpu: 300, gpu: 9223372036854775807}");
    let pods = |count, resources| {
        format!("requests: [{{name: w, count: {count}, resources: {{{resources}}}, duration: 1h}}]")
    };
    assert_eq!(world.book_at("exact", 1, &pods(1000, "cpu: 300m")), "Admitted");
    assert_eq!(world.book_at("credit", 1, &pods(1, "cpu: -1")), "Rejected/InvalidSpec");
    assert_eq!(world.book_at("more", 1, &pods(1, "cpu: 1m")), "Waitlisted/Overcommit");
    assert_eq!(
        world.book_at("wraps", 1, &pods(2, "gpu: 9223372036854775807")),
        "Rejected/InvalidSpec"
    );
    assert_eq!(world.book_at("all", 1, &pods(1, "gpu: 9223372036854775807")), "Admitted");
    assert_eq!(
        world.book_at("again", 1, &pods(1, "gpu: 9223372036854775807")),
        "Waitlisted/Overcommit"
    );
    assert_eq!(world.book_at("half", 1, &pods(1, "gpu: 0.5")), "Rejected/InvalidSpec");
    assert!(world.message("half").contains("spec.requests[0].resources.gpu"));
    assert_eq!(world.book_at("typo", 1, &pods(1, "gpus: 1")), "Rejected/ExceedsCapacity");
    assert_eq!(world.message("typo"), "pool pool has no gpus; it has cpu, gpu");
    world.queue("exa", "capacity: {cpu: 1E}");
    assert_eq!(world.condition("exa", "Ready")["reason"], "InvalidCapacity");
}

#[test]
fn memory_in_bare_bytes_is_booked_with_a_warning() {
    let mut world = World::new("capacity: {memory: 65536}");
    assert_eq!(
        world.book("job", "requests: [{name: w, resources: {memory: 4096}, duration: 1h}]"),
        "Active"
    );
    assert!(world.message("job").ends_with("for MiB, write 4096Mi"));
    assert!(world.message("pool").ends_with("for MiB, write 65536Mi"));
    assert_eq!(world.heard("job"), ["Admitted", "SuspiciousQuantity"]);
}

#[test]
fn a_root_follows_its_nodes() {
    let mut world = World::with_nodes(2, "");
    world.queue("younger", "nodeSelector: {}");
    let pod = |gpus| format!("requests: [{{name: w, resources: {{gpu: {gpus}}}, duration: 1h}}]");
    assert_eq!(world.book_at("wide", 5, &pod(9)), "Rejected/NoNodeFits");
    world.node("n1", 0);
    assert_eq!(world.book_at("all", 1, &gpus(16, "1h")), "Rejected/ExceedsCapacity");
    world.node("n1", 8);
    assert_eq!(world.state("all"), "Admitted");
    world.observe(other_pods("DaemonSet", &["n0"], &["cpu: 500m"]));
    world.pass(2);
    assert_eq!(world.status("pool")["guaranteed"], json!({"cpu": "127500m", "gpu": "16"}));
    assert!(world.status("younger")["guaranteed"].is_null());
}

#[test]
fn nodes_not_yet_listed_are_unknown_rather_than_none() {
    let mut world = World::with_nodes(1, "");
    world.book_at("job", 1, &gpus(8, "1h"));
    world.planner = Planner::default();
    world.observe(Input::Queue(WatchEvent::Listed(HashSet::new())));
    world.observe(Input::Reservation(WatchEvent::Listed(HashSet::new())));
    world.observe(Input::Namespace(WatchEvent::Listed(HashSet::new())));
    world.observe(Input::OtherPods(Default::default()));
    world.queue("pool", "nodeSelector: {}");
    world.submit("job", &format!("start: {}, {}", hour(1), gpus(8, "1h")));
    assert!(world.planner.step(T0 + HOUR / 2, 64).is_empty());
}

#[test]
fn a_write_holds_its_capacity_until_its_fate_is_known() {
    let mut world = World::new(EIGHT);
    let all = format!("start: {}, {}", hour(1), gpus(8, "1h"));
    world.submit("lost", &all);
    let lost = world.planner.step(world.now, 64).remove(0);
    assert!(lost.takes_capacity);
    world.pass(60);
    assert_eq!(world.book("rival", &all), "Waitlisted/Overcommit");
    // A relist that shows the same version settles nothing.
    let stored = world.objects[&(Kind::Reservation, "lost".into())].clone();
    world.observe(Input::Reservation(WatchEvent::Applied(serde_json::from_value(stored).unwrap())));
    world.pass(60);
    assert_eq!(world.state("rival"), "Waitlisted/Overcommit");
    world.observe(Input::Written(lost.target, Outcome::Refused));
    world.pass(0);
    assert_eq!(world.state("rival"), "Admitted");
}

#[test]
fn a_late_event_does_not_undo_a_booking() {
    let mut world = World::new(EIGHT);
    world.submit("job", &gpus(8, "1h"));
    let early = world.objects[&(Kind::Reservation, "job".into())].clone();
    world.pass(0);
    world.observe(Input::Reservation(WatchEvent::Applied(serde_json::from_value(early).unwrap())));
    assert_eq!(world.book_at("rival", 0, &gpus(1, "1h")), "Waitlisted/Overcommit");
}

#[test]
fn a_flood_under_one_root_does_not_delay_another() {
    let mut world = World::new("capacity: {gpu: 1000}");
    world.queue("quiet", EIGHT);
    (0..500).for_each(|index| world.submit(&format!("flood-{index}"), &gpus(1, "1h")));
    world.submit("lone", &format!("queueName: quiet, {}", gpus(1, "1h")));
    assert!(world.planner.step(world.now, 4).iter().any(|write| &*write.target.name == "lone"));
}

#[test]
fn with_nothing_changing_nothing_is_written() {
    let mut world = World::new(EIGHT);
    world.book("holder", &gpus(8, "10d"));
    world.book("waiter", &format!("deadline: {}, {}", hour(120), gpus(1, "1h")));
    world.book("huge", &gpus(9, "1h"));
    world.pass(DAY);
    world.restart();
    world.pass(DAY);
    assert_eq!(world.writes, 3);
}

#[test]
fn a_users_text_is_never_taken_for_laycans_own() {
    let mut world = World::new("capacity: {gpu: 8}");
    world.book("job", &format!("queueName: 'a. Warning: b', {}", gpus(1, "1h")));
    assert_eq!(world.heard("job"), ["QueueNotFound"]);
    world.queue("unrelated", "capacity: {gpu: 1}");
    world.pass(60);
    assert_eq!(world.writes, 1);
}

#[test]
fn a_queue_that_is_not_ready_has_the_reason_of_what_is_wrong() {
    let mut world = World::new("capacity: {gpu: 0.5}");
    let selector = "namespaceSelector: {matchExpressions: [{key: a, operator: Near}]}";
    world.queue("choosy", &format!("capacity: {{gpu: 1}}, {selector}"));
    world.queue("q1", "capacity: {gpu: 1}");
    for depth in 2..=11 {
        world.queue(&format!("q{depth}"), &format!("parentName: q{}", depth - 1));
    }
    let reasons =
        ["pool", "choosy", "q10", "q11"].map(|name| &world.condition(name, "Ready")["reason"]);
    assert_eq!(reasons, ["InvalidCapacity", "InvalidSpec", "Open", "TooDeep"]);
}
