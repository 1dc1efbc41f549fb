//! A long search for a series pauses, and goes on in later steps.

use fastrand::Rng;

use super::{
    bounds::{hourly, stages},
    world::{World, gpus, hour},
};
use crate::planner::{Kind, admission::try_admit};

const POOL: &str = "capacity: {gpu: 1}, horizon: 90d";

impl World {
    fn one_step(&mut self) -> u64 {
        for write in self.planner.step(self.now, 64) {
            self.store(write, true);
        }
        self.planner.last_work()
    }

    /// Submits `a/series`, and stops once its search is past the first two days.
    fn with_paused_series(mut self) -> Self {
        self.submit("a/series", &hourly("", &stages(16)));
        self.one_step();
        assert_eq!(self.state("a/series"), "");
        self
    }
}

fn on_the_first_day(more: &str) -> String {
    format!("start: {}, {more}{}", hour(9), gpus(1, "1h"))
}

#[test]
fn another_root_is_answered_meanwhile_and_its_own_root_afterwards() {
    let mut world = World::new(POOL);
    world.queue("other", "capacity: {gpu: 1}");
    let mut world = world.with_paused_series();
    world.submit("b/near", &on_the_first_day(""));
    world.submit("b/far", &on_the_first_day("queueName: other, "));
    world.one_step();
    let states = |world: &World| ["b/far", "a/series", "b/near"].map(|name| world.state(name));
    assert_eq!(states(&world), ["Admitted", "", ""]);
    world.pass(0);
    assert_eq!(states(&world), ["Admitted", "Admitted", "Waitlisted/Overcommit"]);
}

#[test]
fn room_that_is_taken_meanwhile_is_not_booked_twice() {
    let mut world = World::new(&format!("{POOL}, maxPriority: 5")).with_paused_series();
    assert_eq!(world.book("b/urgent", &on_the_first_day("priority: 5, ")), "Admitted");
    assert_eq!(world.state("a/series"), "Waitlisted/Overcommit");
}

#[test]
fn room_that_is_freed_meanwhile_is_used() {
    let mut world = World::new(POOL);
    world.book("first", &on_the_first_day(""));
    let mut world = world.with_paused_series();
    world.remove(Kind::Reservation, "first");
    world.pass(0);
    assert_eq!(world.state("a/series"), "Admitted");
}

#[test]
fn capacity_that_is_lost_meanwhile_is_not_booked() {
    let mut world = World::new(POOL).with_paused_series();
    let window = format!("{{start: {}, end: {}, capacity: {{gpu: 0}}}}", hour(9), hour(10));
    world.queue("pool", &format!("{POOL}, capacityWindows: [{window}]"));
    assert_eq!(world.state("a/series"), "Rejected/ExceedsCapacity");
}

#[test]
fn a_spec_that_is_edited_meanwhile_is_searched_for_afresh() {
    let mut world = World::new(POOL).with_paused_series();
    world.book("a/series", &hourly("", &stages(16)).replace("'5 ", "'30 "));
    let start = world.allocations("a/series")[0]["start"].as_str().unwrap();
    assert_eq!(start, "2027-01-04T00:30:00Z");
}

#[test]
fn a_search_goes_on_when_the_clock_has_moved() {
    let mut at_once = World::new(POOL);
    at_once.book("a/series", &hourly("", &stages(16)));
    let mut world = World::new(POOL).with_paused_series();
    while world.state("a/series").is_empty() {
        world.now += 1;
        world.one_step();
    }
    assert_eq!(world.state("a/series"), "Admitted");
    assert_eq!(world.allocations("a/series"), at_once.allocations("a/series"));
}

#[test]
fn the_figures_of_a_waiting_series_are_brought_up_to_date_across_a_pause() {
    let mut world = World::new(POOL);
    world.book_at("first", 9, &gpus(1, "1h"));
    world.book_at("second", 30, &gpus(1, "1h"));
    assert_eq!(world.book("a/series", &hourly("", &stages(16))), "Waitlisted/Overcommit");
    assert!(world.message("a/series").contains("the occurrence of 2027-01-04T09:05:00Z"));
    world.delete("first");
    world.pass(60);
    assert!(world.message("a/series").contains("the occurrence of 2027-01-05T06:05:00Z"));
}

#[test]
fn changes_between_all_its_steps_do_not_keep_it_from_its_answer() {
    let mut world = World::new(POOL);
    let start = |index: i64| hour(index).replace(":00:00", ":40:00");
    for index in 0..4 {
        world.book(&format!("{index}"), &format!("start: {}, {}", start(index), gpus(1, "1m")));
    }
    let mut world = world.with_paused_series();
    for index in 0..3 {
        world.remove(Kind::Reservation, &format!("{index}"));
        world.one_step();
    }
    assert_eq!(world.state("a/series"), "Admitted");
}

#[test]
fn an_hourly_series_of_sixteen_stages_is_admitted_under_sharing_in_short_steps() {
    let sharing = "sharing: {window: 7d, average: 25%, peak: 75%}";
    let mut world = World::new(&format!("capacity: {{gpu: 8, cpu: 64}}, horizon: 30d, {sharing}"));
    world.submit("series", &hourly("", &stages(16).replace("gpu: 1", "gpu: 1, cpu: 8")));
    let mut steps = Vec::new();
    while world.state("series").is_empty() {
        steps.push(world.one_step());
    }
    assert_eq!(world.state("series"), "Admitted");
    let (all, most) = (steps.iter().sum::<u64>(), steps.iter().max().unwrap());
    assert!(2 * most < all, "{steps:?}");
}

#[test]
fn a_search_that_pauses_books_what_one_that_does_not_would() {
    let mut admitted = 0;
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let placement = ["Pool", "Nodes"][rng.usize(..2)];
        let sharing = ["", ", sharing: {window: 1d, average: 10%}"][rng.usize(..2)];
        let mut world =
            World::with_nodes(3, &format!("placement: {placement}, horizon: 8d{sharing}"));
        for index in 0..8 {
            world.book_at(&format!("b/{index}"), rng.i64(0..190), &gpus(rng.u32(1..20), "2h"));
        }
        let request = |index| {
            format!(
                "{{name: r{index}, count: {}, gangSize: 1, resources: {{gpu: {}}}, duration: 3m}}",
                rng.u32(2..12),
                rng.u32(1..=4)
            )
        };
        let requests = Vec::from_iter((0..3).map(request)).join(", ");
        world.submit("a/series", &hourly("onConflict: Skip", &format!("requests: [{requests}]")));

        let mut cx = world.planner.context();
        let series = cx.reservations.iter().find(|it| &*it.id.name == "series").unwrap();
        let id = series.id.clone();
        let at_once = try_admit(&mut cx, &id.namespace, series.spec.as_ref().unwrap(), None).ok();
        drop(cx);
        while world.state("a/series").is_empty() {
            world.one_step();
        }
        let stored = world.planner.term.store.reservations().get(&id.uid).unwrap().booking();
        assert_eq!(stored.map(|it| &**it), at_once.as_ref(), "seed {seed}");
        admitted += usize::from(at_once.is_some());
    }
    assert!(admitted > 6, "{admitted}");
}
