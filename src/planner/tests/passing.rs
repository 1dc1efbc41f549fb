//! A long list of repairs holds up no request, and loses no room to one.

use serde_json::json;

use super::world::{World, gpus, hour};
use crate::{api::Timestamp, engine::HOUR, planner::Kind};

const BOOKINGS: i64 = 500;
/// The writes of a namespace in one round, and those of the repairs.
const OWN_ROUND: usize = 125;
const ROUND: usize = 63;

fn on_a_fast_node(start: &str, duration: &str) -> String {
    format!(
        "start: {start}, requests: [{{name: w, resources: {{gpu: 8}}, duration: {duration}, \
         nodeSelector: {{fast: 'yes'}}}}]"
    )
}

fn on_any_node(start: i64, duration: &str) -> String {
    let requests = format!("requests: [{{name: w, resources: {{gpu: 8}}, duration: {duration}}}]");
    format!("start: {}, {requests}", hour(start))
}

/// `a/N` has hour N on `n0`, and its only other node is `n1`. The nodes `n2` and `n3` are free too.
fn bookings_on_one_node() -> World {
    let mut world = World::with_nodes(0, "placement: Nodes");
    for name in ["n0", "n1"] {
        world.put_node(name, 8, &[("fast", "yes")]);
    }
    world.put_node("n2", 8, &[]);
    world.node("n3", 8);
    for index in 1..=BOOKINGS {
        world.submit(&format!("a/{index}"), &on_a_fast_node(&hour(index), "1h"));
    }
    world.pass(1);
    assert!((1..=BOOKINGS).all(|index| world.is_on(&format!("a/{index}"), "n0")));
    world
}

impl World {
    fn is_on(&self, name: &str, node: &str) -> bool {
        self.allocations(name)[0]["nodes"].to_string().contains(node)
    }

    fn lose_n0(&mut self) {
        self.put_node("n0", 0, &[("fast", "yes")]);
    }

    fn writes_until(&mut self, is_done: impl Fn(&Self) -> bool) -> usize {
        let before = self.writes;
        while !is_done(self) {
            assert!(self.planner.next_wakeup().is_some_and(|time| time <= self.now));
            for write in self.planner.step(self.now, 1) {
                self.store(write, true);
            }
        }
        self.writes - before
    }

    fn assert_all_have_moved(&mut self) {
        self.pass(1);
        for name in (1..=BOOKINGS).map(|index| format!("a/{index}")) {
            assert_eq!(self.state(&name), "Admitted", "{name}");
            assert!(self.is_on(&name, "n1"), "{name}");
        }
    }
}

#[test]
fn a_request_waits_for_one_round_of_repairs_and_for_those_in_its_own_time() {
    let mut world = bookings_on_one_node();
    world.lose_n0();
    world.submit("b/new", &on_any_node(400, "3h"));
    assert_eq!(world.cost_until_answer("b/new").1, ROUND + 3);
    assert_eq!(world.state("b/new"), "Admitted");
    world.assert_all_have_moved();
}

#[test]
fn a_request_does_not_take_the_only_node_of_a_repair_that_it_has_passed() {
    let mut world = bookings_on_one_node();
    world.lose_n0();
    world.submit("b/new", &on_a_fast_node(&hour(400), "1h"));
    assert_eq!(world.cost_until_answer("b/new").1, ROUND + 1);
    assert_eq!(world.state("b/new"), "Waitlisted/Fragmented");
    world.assert_all_have_moved();
}

#[test]
fn a_series_waits_only_for_the_repairs_during_its_occurrences() {
    let mut world = bookings_on_one_node();
    world.lose_n0();
    world.submit("b/daily", &format!("recurrence: {{schedule: '0 0 * * *'}}, {}", gpus(8, "1h")));
    let passed = (ROUND as i64 + 1..=BOOKINGS).filter(|index| index % 24 == 0).count();
    assert_eq!(world.cost_until_answer("b/daily").1, ROUND + passed);
    world.assert_all_have_moved();
}

#[test]
fn a_request_that_needs_every_repair_first_holds_up_no_other_namespace() {
    let mut world = bookings_on_one_node();
    world.lose_n0();
    world.submit("b/long", &on_any_node(1, &format!("{BOOKINGS}h")));
    world.submit("short", &on_any_node(BOOKINGS, "1h"));
    // A round for the repairs, and one for `b`.
    assert!(world.cost_until_answer("short").1 <= ROUND + OWN_ROUND + 1);
    world.assert_all_have_moved();
    assert_eq!([world.state("short"), world.state("b/long")], ["Admitted"; 2]);
}

#[test]
fn an_edit_of_a_booking_that_waits_for_its_repair_is_answered_within_a_round() {
    let mut world = bookings_on_one_node();
    world.book("b/own", &on_a_fast_node(&hour(BOOKINGS + 1), "1h"));
    world.lose_n0();
    // It reaches back into the time of `a/500`, which has the first claim on `n1`.
    world.submit("b/own", &on_any_node(BOOKINGS, "2h"));
    let writes = world.writes_until(|world| world.status("b/own")["observedGeneration"] == 2);
    assert_eq!(writes, ROUND + 2);
    assert_eq!(world.hours("b/own"), (BOOKINGS, BOOKINGS + 2));
    world.assert_all_have_moved();
}

#[test]
fn a_request_that_needs_an_edited_booking_moved_first_gets_its_answer() {
    let mut world = bookings_on_one_node();
    world.book("edited", &on_a_fast_node(&hour(BOOKINGS + 1), "1h"));
    world.lose_n0();
    world.submit("edited", &on_any_node(1, &format!("{}h", BOOKINGS + 1)));
    world.submit("b/new", &on_any_node(BOOKINGS + 1, "1h"));
    world.assert_all_have_moved();
    assert_eq!([world.state("edited"), world.state("b/new")], ["Admitted"; 2]);
}

#[test]
fn the_edit_of_a_running_booking_does_not_take_the_only_node_of_a_repair() {
    let mut world = bookings_on_one_node();
    let start = Timestamp(world.now).to_string();
    world.book("b/running", &on_a_fast_node(&start, "30m"));
    world.lose_n0();
    world.submit("b/running", &on_a_fast_node(&start, "400h"));
    world.writes_until(|world| world.is_on(&format!("a/{BOOKINGS}"), "n1"));
    world.assert_all_have_moved();
    assert_eq!(world.state("b/running"), "Active/Fragmented");
}

#[test]
fn a_repair_that_a_request_needs_takes_no_node_from_one_of_a_higher_priority() {
    let mut world = bookings_on_one_node();
    let half = |start, priority| {
        let spec = on_a_fast_node(&hour(start), "2h").replace("gpu: 8", "gpu: 4");
        format!("priority: {priority}, {spec}")
    };
    world.book("a/high", &half(600, -1));
    world.book("a/low", &half(601, -2));
    assert!(world.is_on("a/high", "n0") && world.is_on("a/low", "n0"));
    // Only one of the two fits beside it.
    world.book("a/beside", &on_a_fast_node(&hour(601), "1h").replace("gpu: 8", "gpu: 4"));
    world.lose_n0();
    world.submit("b/new", &on_any_node(602, "1h"));
    world.assert_all_have_moved();
    assert!(world.is_on("a/high", "n1") && world.is_on("a/low", "n0"));
}

#[test]
fn a_booking_keeps_its_turn_to_start_early_while_repairs_go_ahead_of_it() {
    let mut world = bookings_on_one_node();
    world.put_node("n3", 0, &[]);
    let slow = |duration: &str| {
        let request = format!(
            "{{name: w, resources: {{gpu: 8}}, duration: {duration}, nodeSelector: {{slow: 'yes'}}}}"
        );
        format!("startEarly: true, requests: [{request}]")
    };
    world.put_node("n2", 8, &[("slow", "yes")]);
    world.pass(1);
    for (name, duration) in [("b/first", "300h"), ("b/short", "200h"), ("b/long", "201h")] {
        world.book(name, &slow(duration));
    }
    world.lose_n0();
    world.remove(Kind::Reservation, "b/first");
    world.assert_all_have_moved();
    assert_eq!([world.state("b/short"), world.state("b/long")], ["Active", "Admitted"]);
}

#[test]
fn a_repair_goes_ahead_of_the_others_once_its_booking_is_about_to_start() {
    let mut world = bookings_on_one_node();
    let start = world.now + HOUR / 2;
    world.book("b/young", &on_a_fast_node(&Timestamp(start).to_string(), "1m"));
    world.lose_n0();
    world.writes_until(|world| world.is_on(&format!("a/{}", ROUND + 10), "n1"));
    assert!(world.is_on("b/young", "n0"));

    world.now = start - 30;
    // The round that is under way ends first.
    assert!(world.writes_until(|world| world.is_on("b/young", "n1")) <= ROUND);
    assert!(world.is_on(&format!("a/{BOOKINGS}"), "n0"));
}

#[test]
fn a_request_passes_the_warnings_of_a_shortage() {
    let mut world = World::new("capacity: {gpu: 2}");
    for index in 1..=BOOKINGS {
        world.submit(&format!("a/{index}"), &format!("start: {}, {}", hour(index), gpus(2, "30m")));
    }
    world.pass(1);
    world.put(Kind::Queue, "pool", json!({"capacity": {"gpu": 1}}));
    world.submit("b/new", &format!("start: {}, {}", hour(BOOKINGS + 1), gpus(1, "1h")));
    assert_eq!(world.cost_until_answer("b/new").1, ROUND);
    assert_eq!(world.state("b/new"), "Admitted");
    world.pass(1);
    assert_eq!(world.condition(&format!("a/{BOOKINGS}"), "AtRisk")["status"], "True");
}

#[test]
fn no_yes_is_written_while_a_booking_in_its_time_has_yet_to_be_repaired() {
    for seed in 0..4 {
        let (mut rng, mut world) =
            (fastrand::Rng::with_seed(seed), World::with_nodes(4, "placement: Nodes"));
        let mut any_spec = |may_be_flexible: bool| {
            let start = if may_be_flexible && rng.bool() { "earliestStart" } else { "start" };
            let (gpus, hours) = (1 << rng.u32(1..4), rng.u32(1..9));
            let request = format!("{{name: w, resources: {{gpu: {gpus}}}, duration: {hours}h}}");
            format!("{start}: {}, requests: [{request}]", hour(rng.i64(1..500)))
        };
        let booked = Vec::from_iter((0..300).map(|index| format!("a/{index}")));
        booked.iter().for_each(|name| world.submit(name, &any_spec(false)));
        world.pass(1);
        world.put_node("n0", 0, &[]);
        let mut asked = Vec::from_iter((0..20).map(|index| format!("b/{index}")));
        asked.iter().for_each(|name| world.submit(name, &any_spec(true)));

        let mut passed = 0;
        while !asked.is_empty() {
            let name = asked.remove(0);
            world.cost_until_answer(&name);
            if world.state(&name) != "Admitted" {
                continue;
            }
            let (start, end) = world.hours(&name);
            for other in booked.iter().filter(|it| world.state(it) == "Admitted") {
                if world.is_on(other, "n0") && world.condition(other, "AtRisk")["status"] != "True"
                {
                    let (other_start, other_end) = world.hours(other);
                    assert!(other_end <= start || end <= other_start, "{seed}: {name}, {other}");
                    passed += 1;
                }
            }
        }
        assert!(passed > 0, "seed {seed} shows nothing");
    }
}
