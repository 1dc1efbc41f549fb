//! No input holds up another's for long. Work is counted, never timed.

use std::collections::HashSet;

use super::world::{World, gpus, hour};
use crate::{
    api::Timestamp,
    engine::{MAX_STEPS, Seconds},
    planner::Kind,
};

const SHARING: &str = "sharing: {window: 7d, average: 25%, peak: 75%}";

pub fn hourly(more: &str, requests: &str) -> String {
    format!("recurrence: {{schedule: '5 * * * *', {more}}}, {requests}")
}

pub fn stages(count: usize) -> String {
    let stage = |index| format!("{{name: s{index}, resources: {{gpu: 1}}, duration: 1m}}");
    format!(
        "requestPolicy: Ordered, requests: [{}]",
        Vec::from_iter((0..count).map(stage)).join(", ")
    )
}

impl World {
    /// Steps until `name` has an answer. Gives the work and the writes that went before.
    pub fn cost_until_answer(&mut self, name: &str) -> (u64, usize) {
        let (mut work, before) = (0, self.writes);
        while self.status(name)["phase"].is_null() {
            for write in self.planner.step(self.now, 1) {
                self.store(write, true);
            }
            work += self.planner.last_work();
        }
        (work, self.writes - before - 1)
    }

    /// Lets so much time pass. Gives the work of the step that took the most.
    pub fn most_work_in_a_step(&mut self, seconds: Seconds) -> u64 {
        let (end, mut most) = (self.now + seconds, 0);
        while let Some(time) = self.planner.next_wakeup().filter(|time| *time <= end) {
            self.now = self.now.max(time);
            for write in self.planner.step(self.now, 1) {
                self.store(write, true);
            }
            most = most.max(self.planner.last_work());
        }
        self.now = end;
        most
    }

    /// Of all that there is to decide now.
    fn work(&mut self) -> u64 {
        let mut work = 0;
        while self.planner.next_wakeup().is_some_and(|time| time <= self.now) {
            for write in self.planner.step(self.now, 64) {
                self.store(write, true);
            }
            work += self.planner.last_work();
        }
        work
    }
}

#[test]
fn a_backlog_is_overtaken_by_another_namespace_only_after_a_round() {
    for (backlog, ahead) in [(100, 100), (400, 125)] {
        let mut world = World::new("capacity: {gpu: 1000}");
        (0..backlog).for_each(|index| world.submit(&format!("a/{index}"), &gpus(1, "1h")));
        world.submit("b/one", &gpus(1, "1h"));
        assert_eq!(world.cost_until_answer("b/one").1, ahead);
    }
}

#[test]
fn a_namespace_keeps_its_own_order_through_the_rounds() {
    let mut world = World::new("capacity: {gpu: 300}");
    for index in 0..200 {
        for namespace in ["a", "b"] {
            world.submit(
                &format!("{namespace}/{index}"),
                &format!("start: {}, {}", hour(1), gpus(1, "1h")),
            );
        }
    }
    world.pass(0);
    for namespace in ["a", "b"] {
        let is_booked = |index| world.state(&format!("{namespace}/{index}")) == "Admitted";
        assert_eq!(Vec::from_iter((0..200).filter(|it| is_booked(*it))), Vec::from_iter(0..150));
    }
}

#[test]
fn costly_waiters_delay_a_new_request_by_one_round_at_most() {
    let mut world = World::new("capacity: {gpu: 1}, horizon: 30d");
    world.queue("other", "capacity: {gpu: 8}");
    world.book_at("first", 24, &gpus(1, "1h"));
    world.book_at("last", 24 * 29, &gpus(1, "1h"));
    (0..30).for_each(|index| world.submit(&format!("a/{index}"), &hourly("", &stages(16))));
    let each = world.work() / 30;
    assert_eq!(world.state("a/29"), "Waitlisted/Overcommit");

    world.remove(Kind::Reservation, "first");
    world.submit("b/near", &gpus(1, "1m"));
    world.submit("b/far", &format!("queueName: other, {}", gpus(1, "1m")));
    assert!(world.cost_until_answer("b/far").0 <= 2 * each);
    assert!(world.cost_until_answer("b/near").0 <= 2_500_000 + each);
    assert!(30 * each > 2_500_000 + 5 * each, "{each} is too cheap to show anything");
}

#[test]
fn a_root_with_cheap_requests_gets_as_much_work_as_one_with_costly_ones() {
    let mut world = World::new("capacity: {gpu: 8}, horizon: 30d");
    world.queue("other", "capacity: {gpu: 100}");
    (0..5).for_each(|index| world.submit(&format!("a/{index}"), &hourly("", &stages(16))));
    (0..10).for_each(|index| {
        world.submit(&format!("b/{index}"), &format!("queueName: other, {}", gpus(1, "1m")))
    });
    world.cost_until_answer("b/9");
    assert_eq!(world.state("a/3"), "");
}

#[test]
fn an_hourly_series_is_admitted_under_the_usual_sharing() {
    let mut world = World::new(&format!("capacity: {{gpu: 8, cpu: 64, memory: 1Ti}}, {SHARING}"));
    let pod = "requests: [{name: w, resources: {gpu: 1, cpu: 8, memory: 64Gi}, duration: 10m}]";
    world.submit("series", &hourly("", pod));
    assert!(world.work() < 200_000);
    assert_eq!(world.state("series"), "Admitted");
}

#[test]
fn the_occurrences_of_a_series_count_against_each_other_in_an_average() {
    let mut world =
        World::new("capacity: {gpu: 8}, horizon: 3d, sharing: {window: 1d, average: 25%}");
    assert_eq!(world.book("a/over", &hourly("", &gpus(4, "31m"))), "Waitlisted/SharingLimit");
    assert_eq!(world.book("a/at", &hourly("", &gpus(4, "30m"))), "Admitted");
}

#[test]
fn ten_times_the_bookings_past_an_average_cost_at_most_fifteen_times_the_work() {
    let [few, many] = [150, 1500].map(|count| work_under_sharing(count, count / 8));
    assert!(many <= 15 * few, "{few} and {many}");
}

#[test]
fn ten_times_the_bookings_within_an_average_cost_at_most_fifteen_times_the_work() {
    let [few, many] = [150, 1500].map(|count| work_under_sharing(count, count / 3));
    assert!(many <= 15 * few, "{few} and {many}");
}

fn work_under_sharing(bookings: u32, capacity: u32) -> u64 {
    let mut world = World::new(&format!("capacity: {{gpu: {capacity}}}, {SHARING}"));
    let mut rng = fastrand::Rng::with_seed(1);
    for index in 0..bookings {
        let request = gpus(rng.u32(1..=4), &format!("{}m", rng.u32(60..700)));
        let start = Timestamp(world.now + 60 * rng.i64(1..30_000));
        world.submit(&index.to_string(), &format!("start: {start}, {request}"));
    }
    world.work()
}

#[test]
fn a_namespace_holds_no_more_waves_than_its_root_allows() {
    let mut world = World::new("capacity: {gpu: 100}, horizon: 1d, maxWavesPerNamespace: 50");
    let series = hourly("", &gpus(1, "1m"));
    // Those that are still being written count too.
    ["a/1", "a/2", "a/3", "b/1"].iter().for_each(|name| world.submit(name, &series));
    world.pass(0);
    let states = ["a/1", "a/2", "a/3", "b/1"].map(|name| world.state(name));
    assert_eq!(states, ["Admitted", "Admitted", "Waitlisted/WaveLimit", "Admitted"]);
    assert!(world.message("a/3").contains("past the 50 waves that maxWavesPerNamespace"));
    assert_eq!(
        world.book("a/skip", &hourly("onConflict: Skip", &gpus(1, "1m"))),
        "Waitlisted/WaveLimit"
    );
    assert_eq!(world.book("a/at", &stages(2)), "Active");
    assert_eq!(world.book("a/past", &gpus(1, "1h")), "Waitlisted/WaveLimit");

    world.restart();
    assert_eq!(world.state("a/3"), "Waitlisted/WaveLimit");
    world.delete("a/1");
    assert_eq!(world.state("a/3"), "Admitted");
    world.queue("pool", "capacity: {gpu: 100}, horizon: 1d, maxWavesPerNamespace: 51");
    assert_eq!(world.state("a/past"), "Active");
}

#[test]
fn a_wave_counts_by_the_sums_that_are_kept_of_it() {
    let mut world =
        World::new("capacity: {gpu: 8, a: 8, b: 8, c: 8}, horizon: 1d, maxWavesPerNamespace: 8");
    let limited = format!("bookUpTo: Maximum, {SHARING}");
    world.queue("q1", &format!("parentName: pool, {limited}"));
    world.queue("q2", &format!("parentName: q1, {limited}"));
    // Seven sums for each of four resources.
    let spec =
        "queueName: q2, requests: [{name: w, resources: {gpu: 1, a: 1, b: 1, c: 1}, duration: 1m}]";
    let states = ["1", "2", "3"].map(|name| world.book(name, spec));
    assert_eq!(states, ["Active", "Active", "Waitlisted/WaveLimit"]);
    world.queue(
        "pool",
        "capacity: {gpu: 8, a: 8, b: 8, c: 8}, horizon: 1d, maxWavesPerNamespace: 9",
    );
    assert_eq!(world.state("3"), "Active");
}

#[test]
fn each_named_node_counts_as_a_wave() {
    let mut world = World::with_nodes(3, "placement: Nodes, maxWavesPerNamespace: 3");
    let pods = |count| {
        format!("requests: [{{name: w, count: {count}, resources: {{gpu: 8}}, duration: 1h}}]")
    };
    assert_eq!(world.book("a/past", &pods(3)), "Waitlisted/WaveLimit");
    assert_eq!(world.book("b/at", &pods(2)), "Active");
}

#[test]
fn a_lowered_limit_takes_nothing_back_and_lets_a_series_roll_on() {
    let mut world = World::new("capacity: {gpu: 8}, horizon: 2d");
    world.book("series", &hourly("", &gpus(1, "1m")));
    world.book("running", &gpus(1, "1d"));
    world.pass_until(1, 0);
    world.queue("pool", "capacity: {gpu: 8}, horizon: 2d, maxWavesPerNamespace: 1");
    assert_eq!(world.book("running", &gpus(1, "30h")), "Active");
    world.pass_until(24 * 5, 0);
    // It may not grow, so its last occurrence waits until its first is past.
    assert_eq!(
        world.status("series")["booking"]["skipped"],
        serde_json::json!([Timestamp(world.now + 47 * 3600 + 300)])
    );
}

#[test]
fn a_change_under_one_root_computes_no_other_again() {
    let mut world = World::with_nodes(2, "");
    world.queue("other", "capacity: {gpu: 8}");
    world.queue("child", "parentName: other, capacity: {gpu: 1w}");
    let path = |world: &World| world.planner.term.queues.tree().path("child").unwrap().clone();
    let before = path(&world);
    world.node("n2", 8);
    world.queue("leaf", "parentName: pool");
    assert!(std::sync::Arc::ptr_eq(&before, &path(&world)));

    world.queue("invalid", "parentName: child, capacity: {gpu: many}");
    assert!(!path(&world).queue.is_leaf);
    world.remove(Kind::Queue, "invalid");
    world.pass(0);
    assert_eq!(path(&world), before);
}

#[test]
fn a_backlog_is_served_between_roots_that_have_one_request_at_a_time() {
    let mut world = World::new("capacity: {gpu: 100}");
    world.queue("other", "capacity: {gpu: 100}");
    (0..50).for_each(|index| world.submit(&format!("a/{index}"), &gpus(1, "1h")));
    for index in 0..20 {
        let name = format!("b/{index}");
        world.submit(&name, &format!("queueName: other, {}", gpus(1, "1h")));
        world.cost_until_answer(&name);
    }
    assert_eq!(world.state("a/5"), "Active");
}

#[test]
fn a_request_overtakes_extensions_only_if_it_takes_none_of_their_new_time() {
    let mut world = World::new("capacity: {gpu: 130}, horizon: 1d");
    let daily = |count| {
        format!("recurrence: {{schedule: '0 12 * * *', onConflict: Skip}}, {}", gpus(count, "1h"))
    };
    (0..130).for_each(|index| world.submit(&format!("a/{index}"), &daily(1)));
    world.pass(0);
    world.now += 13 * 3600;
    world.submit("b/new", &daily(5));
    world.submit("b/soon", &gpus(1, "1m"));
    assert_eq!(world.cost_until_answer("b/soon").1, 125);
    world.pass(1);
    assert_eq!(world.state("b/new"), "Waitlisted/Overcommit");
}

#[test]
fn room_that_is_made_for_a_request_is_not_taken_as_its_round_ends() {
    for earlier in 115..126 {
        let mut world = World::with_nodes(2, "placement: Nodes");
        let pod = |gpus| {
            format!(
                "start: {}, requests: [{{name: w, resources: {{gpu: {gpus}}}, duration: 1h}}]",
                hour(9)
            )
        };
        for (name, gpus) in [("left", 2), ("gone", 6), ("right", 2)] {
            world.book(name, &pod(gpus));
        }
        world.delete("gone");
        (0..earlier).for_each(|index| world.submit(&format!("a/{index}"), &gpus(99, "1h")));
        world.submit("a/whole", &pod(8));
        world.submit("b/later", &pod(8));
        let moved_for_it = loop {
            let writes = world.planner.step(world.now, 1);
            let first = writes.first().map(|write| write.target.name.to_string());
            writes.into_iter().for_each(|write| world.store(write, true));
            if matches!(first.as_deref(), Some("left" | "right")) {
                let reservations = world.planner.term.store.reservations();
                break reservations.iter().find(|it| it.defrag.is_some()).unwrap().id.clone();
            }
        };
        world.pass(0);
        assert_eq!(
            world.state(&format!("{}/{}", moved_for_it.namespace, moved_for_it.name)),
            "Admitted"
        );
    }
}

#[test]
fn a_booking_that_changes_its_root_counts_in_full_there() {
    let mut world = World::new("capacity: {gpu: 8}, maxWavesPerNamespace: 1");
    world.queue("other", "capacity: {gpu: 8}");
    world.book_at("first", 1, &gpus(1, "1h"));
    world.book_at("second", 1, &format!("queueName: other, {}", gpus(1, "1h")));
    assert_eq!(world.book_at("second", 1, &gpus(1, "1h")), "Admitted/WaveLimit");
}

#[test]
fn a_series_is_admitted_once_what_is_left_of_it_is_within_the_limit() {
    let mut world = World::new("capacity: {gpu: 8}, maxWavesPerNamespace: 10");
    let series = hourly(&format!("until: {}", hour(12)), &gpus(1, "1m"));
    assert_eq!(world.book("series", &series), "Waitlisted/WaveLimit");
    world.pass_until(2, 0);
    assert_eq!(world.state("series"), "Admitted");
}

#[test]
fn an_early_start_is_found_behind_more_than_one_check_can_go_through() {
    let mut world = World::new("capacity: {gpu: 2}");
    world.book("first", &gpus(1, "1d"));
    world.book("second", &gpus(1, "1d"));
    // Only a search shows that the later stages have no room.
    let whole = stages(16).replace("gpu: 1", "gpu: 2").replacen("gpu: 2", "gpu: 1", 1);
    (0..600).for_each(|index| {
        world.submit(&format!("a/{index}"), &format!("startEarly: true, {whole}"))
    });
    world.submit("b/long", &format!("startEarly: true, {}", gpus(1, "1h")));
    world.pass(10);
    world.delete("first");
    assert_eq!(world.state("b/long"), "Admitted");
    world.pass(10);
    assert_eq!(world.state("b/long"), "Active");
}

#[test]
fn a_series_of_too_many_waves_is_refused_without_a_search() {
    let mut world = World::new("capacity: {gpu: 1}");
    let waves =
        "requests: [{name: w, count: 256, gangSize: 1, resources: {gpu: 1}, duration: 10s}]";
    world.submit("series", &hourly("onConflict: Skip", waves));
    assert!(world.work() < 1000);
    assert_eq!(world.state("series"), "Waitlisted/WaveLimit");
    assert!(world.message("series").contains("more than the 50000 waves"));
}

#[test]
fn the_nodes_of_a_series_share_their_timelines_beside_other_bookings() {
    let mut world = World::with_nodes(80, "placement: Nodes");
    let pods = |name, count, gpus| {
        format!("{{name: {name}, count: {count}, resources: {{gpu: {gpus}}}, duration: 10m}}")
    };
    world.book_at("before", 3, &format!("requests: [{}]", pods("w", 1, 1)));
    let both = format!("requests: [{}, {}]", pods("workers", 80, 6), pods("launcher", 1, 1));
    assert_eq!(world.book("series", &hourly("", &both)), "Admitted");
    // GPUs and pod slots, on the launcher's node and on all others.
    let count = |world: &World| world.planner.term.store.ledger().nodes.count_series_timelines();
    assert_eq!(count(&world), 4);

    world.delete("series");
    assert_eq!(count(&world), 0);
}

#[test]
fn the_occurrences_of_a_series_in_waves_share_their_lists_of_nodes() {
    let mut world = World::with_nodes(8, "placement: Nodes, horizon: 2d");
    let pods = |name| {
        format!("{{name: {name}, count: 4, gangSize: 1, resources: {{gpu: 8}}, duration: 1m}}")
    };
    let both = format!("requestPolicy: Together, requests: [{}, {}]", pods("a"), pods("b"));
    assert_eq!(world.book("series", &hourly("", &both)), "Admitted");
    let uid = world.object("series")["metadata"]["uid"].as_str().unwrap();
    let reservation = world.planner.term.store.reservations().get(&uid.into()).unwrap();
    let waves = &reservation.booking().unwrap().waves;
    let lists: HashSet<_> = waves.iter().map(|wave| wave.nodes.identity()).collect();
    assert_eq!((waves.len(), lists.len()), (96, 2));
}

/// Sixteen requests, each of `count` pods that may run in waves.
fn in_waves(count: u32, duration: &str) -> String {
    let request = |index: usize| {
        let gpus = [3, 8, 1][index % 3];
        format!(
            "{{name: r{index}, count: {count}, gangSize: 1, resources: {{gpu: {gpus}, cpu: {gpus}}}, \
             duration: {duration}}}"
        )
    };
    format!("requests: [{}]", Vec::from_iter((0..16).map(request)).join(", "))
}

/// One search, and a little to explain it.
const MOST_IN_A_STEP: u64 = MAX_STEPS + MAX_STEPS / 5;

#[test]
fn the_searches_that_explain_a_no_share_one_budget() {
    let sharing = "sharing: {window: 7d, average: 50%}";
    let mut world = World::with_nodes(32, &format!("placement: Nodes, horizon: 366d, {sharing}"));
    world.book_at("in-the-way", 9, &gpus(256, "3h"));
    let spec = format!("start: {}, requestPolicy: Any, {}", hour(9), in_waves(8000, "3h"));
    world.submit("large", &spec);
    let (work, _) = world.cost_until_answer("large");
    assert_eq!(world.state("large"), "Waitlisted/Overcommit");
    assert!((MAX_STEPS..MOST_IN_A_STEP).contains(&work), "{work}");
}

#[test]
fn choosing_nodes_stops_when_its_search_is_out_of_steps() {
    let mut world = World::with_nodes(1000, "placement: Nodes");
    world.submit("large", &format!("start: {}, {}", hour(9), in_waves(2000, "3h")));
    let (work, _) = world.cost_until_answer("large");
    assert_eq!(world.state("large"), "Waitlisted/SearchLimit");
    assert!(work < MOST_IN_A_STEP, "{work}");
}

#[test]
fn later_waves_in_a_rack_are_searched_for_in_that_rack_alone() {
    let mut world = World::with_nodes(0, "placement: Nodes");
    for index in 0..1000 {
        world.put_node(&format!("n{index}"), 8, &[("rack", &format!("r{}", index / 16))]);
    }
    world.pass(1);
    let pods = "{name: w, count: 4000, gangSize: 1, resources: {gpu: 8}, duration: 1m}";
    world.submit("waves", &format!("start: {}, colocateBy: [rack], requests: [{pods}]", hour(9)));
    let (work, _) = world.cost_until_answer("waves");
    assert_eq!(world.state("waves"), "Admitted");
    assert!(work < MAX_STEPS / 2, "{work}");
}
