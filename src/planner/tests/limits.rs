//! Each limit that the planner enforces, at the limit and one past it. The schemas' are in `tests/cli`.

use super::world::{World, gpus, hour};
use crate::api::Timestamp;

#[test]
fn durations_and_the_horizon() {
    let mut world = World::new("capacity: {gpu: 8}, horizon: 366d");
    assert_eq!(world.book("at", &gpus(1, "366d")), "Active");
    assert_eq!(world.book("past", &gpus(1, "366d1s")), "Rejected/InvalidSpec");
    assert!(world.message("past").ends_with("is past the limit of 366d"));
    world.queue("pool", "capacity: {gpu: 8}, horizon: 366d1s");
    assert!(world.message("pool").starts_with("spec.horizon"));
}

#[test]
fn waves() {
    let mut world = World::new("capacity: {gpu: 1}");
    let pods = |count| {
        format!(
            "requests: [{{name: w, count: {count}, gangSize: 1, resources: {{gpu: 1}}, duration: 1m}}]"
        )
    };
    assert_eq!(world.book("at", &pods(256)), "Active");
    assert_eq!(world.allocations("at").len(), 256);
    assert_eq!(world.book("past", &pods(257)), "Rejected/InvalidSpec");
    assert!(world.message("past").contains("limit of 256 waves"));
}

#[test]
fn occurrences() {
    let mut world = World::new("capacity: {gpu: 8}");
    let minutes = |count: i64| {
        let until = Timestamp(super::world::T0 + 60 * count);
        format!("recurrence: {{schedule: '* * * * *', until: {until}}}, {}", gpus(1, "1m"))
    };
    assert_eq!(world.book("at", &minutes(2500)), "Active");
    for past in [2501, 1_000_000] {
        assert_eq!(world.book("past", &minutes(past)), "Rejected/InvalidSpec");
        assert!(world.message("past").contains("limit of 2500 occurrences"));
    }
}

#[test]
fn tree_depth() {
    let mut world = World::new("capacity: {gpu: 8}");
    world.queue("q2", "parentName: pool, capacity: {gpu: 8}");
    for depth in 3..=11 {
        world.queue(
            &format!("q{depth}"),
            &format!("parentName: q{}, capacity: {{gpu: 8}}", depth - 1),
        );
    }
    assert_eq!(world.condition("q10", "Ready")["status"], "True");
    assert!(world.message("q11").contains("limit of 10 levels"));
}

#[test]
fn the_size_of_a_status() {
    let mut world = World::new("capacity: {gpu: 1}");
    let stages = |count| {
        let stage = |index| {
            format!(
                "{{name: s{index}, count: 256, gangSize: 1, resources: {{gpu: 1}}, duration: 1s}}"
            )
        };
        format!(
            "requestPolicy: Ordered, requests: [{}]",
            Vec::from_iter((0..count).map(stage)).join(", ")
        )
    };
    assert_eq!(world.book("at", &stages(5)), "Active");
    assert!((100 << 10..128 << 10).contains(&world.status("at").to_string().len()));
    assert_eq!(world.book("past", &stages(6)), "Rejected/InvalidSpec");
    assert!(world.message("past").contains("limit of 128 KiB"));
}

#[test]
fn a_year_long_window_full_of_small_gaps_is_searched_to_its_end() {
    let mut world = World::new("capacity: {gpu: 8}, horizon: 366d");
    let series = format!(
        "recurrence: {{schedule: '0 */4 * * *', until: {}}}, {}",
        hour(364 * 24),
        gpus(8, "3h")
    );
    assert_eq!(world.book("series", &series), "Active");
    assert_eq!(
        world.book("job", &format!("deadline: {}, {}", hour(366 * 24), gpus(1, "61m"))),
        "Admitted"
    );
    assert_eq!(world.hours("job").0, 364 * 24 - 1);
}
