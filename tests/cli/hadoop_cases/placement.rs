//! From `TestGreedyReservationAgent` and `TestAlignedPlanner`, with a minute for their step.
//!
//! The verdicts are Hadoop's, but for one that is marked. The places follow laycan's rules: it does
//! not spread a request over its window, and `Any` goes by the order listed from either end.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{MINUTE, ZERO, at, containers, edit, fixed, queue, reservation, simulate, verdict};

/// What a plan of 100 containers already holds: start, end and containers.
type Load = &'static [(i64, i64, i64)];
/// Containers in each pod, pods, pods in a gang, and duration.
type Stage = (i64, i64, i64, i64);

const EMPTY: Load = &[];
const BASIC: Load = &[(0, 2, 10), (2, 5, 20), (5, 7, 10), (5, 12, 5)];
const WALLED: Load = &[(0, 2, 10), (2, 5, 20), (5, 7, 10), (5, 12, 5), (30, 32, 100)];
const HUMP: Load = &[(0, 2, 10), (2, 5, 20), (5, 7, 10)];
const BUSY: Load = &[(11, 14, 90)];
const UNEVEN: Load = &[(10, 11, 70), (11, 12, 80), (12, 13, 60)];
const AFTER_EARLY: Load = &[(11, 14, 90), (7, 11, 20)];
const AFTER_LATE: Load = &[(11, 14, 90), (8, 10, 20), (14, 16, 20)];
const PIPELINE: &[Stage] = &[(2, 10, 1, 10), (1, 10, 10, 20), (2, 10, 1, 10), (1, 10, 10, 20)];

/// The load, the policy, the window, the stages, and the waves for `Earliest` and for `Latest`,
/// each as `start-end:pods`. A refusal has none.
type Case = (Load, &'static str, (i64, i64), &'static [Stage], [&'static str; 2]);

#[rustfmt::skip]
const CASES: [Case; 26] = [
    (BASIC, "Independent", (5, 20), &[(2, 10, 5, 10)], ["5-15:10", "10-20:10"]),
    (WALLED, "Ordered", (0, 70), PIPELINE, ["0-10:10 10-30:10 32-42:10 42-62:10", "0-10:10 10-30:10 40-50:10 50-70:10"]),
    (WALLED, "OrderedNoGap", (0, 70), PIPELINE, [""; 2]),
    (BASIC, "OrderedNoGap", (0, 60), PIPELINE, ["0-10:10 10-30:10 30-40:10 40-60:10"; 2]),
    (BASIC, "Independent", (100, 120), &[(1, 200, 10, 10)], ["100-110:100 110-120:100"; 2]),
    (BASIC, "Any", (100, 120), &[(1, 5, 5, 10), (2, 10, 5, 10), (1, 110, 110, 10)], ["100-110:5", "110-120:5"]),
    (BASIC, "Any", (100, 120), &[(1, 35, 5, 30), (1, 110, 110, 10)], [""; 2]),
    (BASIC, "Independent", (100, 120), &[(1, 5, 5, 10), (2, 10, 10, 20)], ["100-110:5 100-120:10", "100-120:10 110-120:5"]),
    (BASIC, "Independent", (100, 120), &[(1, 55, 5, 10), (2, 55, 5, 20)], [""; 2]),
    (HUMP, "Ordered", (5, 20), &[(2, 10, 5, 10)], ["5-15:10", "10-20:10"]),
    (BUSY, "OrderedNoGap", (10, 15), &[(1, 20, 20, 1), (1, 20, 20, 1)], [""; 2]),
    // Hadoop refuses this one: it pins the last stage to the deadline and never goes back.
    (BUSY, "OrderedNoGap", (10, 13), &[(1, 20, 20, 1), (1, 10, 10, 1)], ["10-11:20 11-12:10"; 2]),
    (BUSY, "Ordered", (10, 15), &[(1, 20, 20, 2), (1, 20, 20, 1)], [""; 2]),
    (BUSY, "Any", (10, 15), &[(1, 20, 20, 3), (1, 20, 20, 2)], [""; 2]),
    (BUSY, "Any", (10, 15), &[(1, 20, 20, 1), (1, 20, 20, 2)], ["10-11:20", "14-15:20"]),
    (BUSY, "Independent", (10, 15), &[(1, 20, 20, 1), (1, 20, 20, 1)], ["10-11:20 10-11:20", "14-15:20 14-15:20"]),
    (BUSY, "Independent", (10, 15), &[(1, 20, 20, 1), (1, 20, 20, 2)], [""; 2]),
    (EMPTY, "Independent", (10, 15), &[(1, 20, 20, 10)], [""; 2]),
    (UNEVEN, "Independent", (10, 13), &[(1, 80, 10, 1)], ["10-11:30 11-12:20 12-13:30", "10-11:20 11-12:20 12-13:40"]),
    (&[(10, 11, 13)], "Independent", (10, 12), &[(1, 1, 1, 1)], ["10-11:1", "11-12:1"]),
    (EMPTY, "Independent", (0, 97), &[(1, 7, 1, 10)], ["0-10:7", "87-97:7"]),
    (EMPTY, "Ordered", (10, 35), &[(1, 20, 20, 10), (1, 20, 20, 10)], ["10-20:20 20-30:20", "15-25:20 25-35:20"]),
    (BUSY, "Ordered", (7, 16), &[(1, 20, 20, 2), (1, 20, 20, 2)], ["7-9:20 9-11:20", "9-11:20 14-16:20"]),
    (AFTER_EARLY, "Ordered", (14, 16), &[(1, 100, 100, 2)], ["14-16:100"; 2]),
    (AFTER_LATE, "Ordered", (14, 16), &[(1, 100, 100, 2)], [""; 2]),
    (&[(10, 11, 100)], "Independent", (10, 14), &[(1, 100, 1, 2)], ["11-13:100", "12-14:100"]),
];

fn plan(case: &str, load: Load, percent: i64) -> Vec<Value> {
    let limit = format!("{percent}%");
    let sharing = json!({"window": "100m", "average": limit, "peak": limit});
    let spec = json!({"capacity": containers(100), "horizon": "3d", "sharing": sharing});
    let booked = load.iter().enumerate().map(|(n, (start, end, count))| {
        let spec = fixed(start * MINUTE, end * MINUTE, containers(*count));
        reservation(case, &format!("load{n}"), "others", spec)
    });
    booked.chain([queue(case, spec)]).collect()
}

fn flexible(policy: &str, preference: &str, window: (i64, i64), stages: &[Stage]) -> Value {
    let request = |(n, (size, count, gang, duration)): (usize, &Stage)| {
        json!({
            "name": format!("stage{n}"), "resources": containers(*size),
            "count": count, "gangSize": gang, "duration": format!("{duration}m"),
        })
    };
    json!({
        "earliestStart": at(window.0 * MINUTE), "deadline": at(window.1 * MINUTE),
        "requestPolicy": policy, "timePreference": preference,
        "requests": stages.iter().enumerate().map(request).collect::<Vec<_>>(),
    })
}

/// The same window on every day from the first.
fn daily(mut spec: Value, (from, until): (i64, i64)) -> Value {
    spec.as_object_mut().unwrap().remove("deadline");
    spec["recurrence"] = json!({
        "schedule": format!("{} {} * * *", from % 60, from / 60),
        "finishBy": format!("{:02}:{:02}", until / 60, until % 60),
    });
    spec
}

fn waves(reservation: &Value) -> String {
    let allocations = reservation["status"]["booking"]["allocations"].as_array();
    let waves = allocations.into_iter().flatten().map(|wave| {
        let [start, end] = ["start", "end"].map(|edge| {
            let time: Timestamp = wave[edge].as_str().unwrap().parse().unwrap();
            (time.as_second() - ZERO) / MINUTE
        });
        format!("{start}-{end}:{}", wave["count"])
    });
    waves.collect::<Vec<_>>().join(" ")
}

#[test]
fn requests_are_placed_once_and_daily() {
    let (mut objects, mut expected) = (Vec::new(), Vec::new());
    for (row, (load, policy, window, stages, places)) in CASES.into_iter().enumerate() {
        for (preference, places) in ["Earliest", "Latest"].into_iter().zip(places) {
            let spec = flexible(policy, preference, window, stages);
            let case = format!("row{row}-{}", preference.to_lowercase());
            let series = format!("{case}-daily");
            for (case, spec) in [(&series, daily(spec.clone(), window)), (&case, spec)] {
                objects.extend(plan(case, load, 100));
                objects.push(reservation(case, "new", "u1", spec));
            }
            expected.push((case, places));
        }
    }
    let decided = simulate(objects);
    for (_, load) in decided.iter().filter(|(name, _)| name.contains("-load")) {
        assert_eq!(verdict(load), "yes", "{load}");
    }
    for (case, places) in expected {
        let [once, daily] = ["new", "daily-new"].map(|name| &decided[&format!("{case}-{name}")]);
        assert_eq!(waves(once), places, "{once}");
        assert_eq!(verdict(once) == "yes", !places.is_empty(), "{once}");
        assert_eq!(verdict(daily), verdict(once), "{daily}");
    }
}

#[test]
fn a_users_limit_moves_a_request_aside_or_refuses_it() {
    for (preference, expected) in
        [("Earliest", ["5-15:20", "15-25:20", ""]), ("Latest", ["90-100:20", "80-90:20", ""])]
    {
        let mut objects = plan("plan", BASIC, 40);
        for (name, pods) in [("a", 20), ("b", 20), ("c", 45)] {
            let spec = flexible("Independent", preference, (5, 100), &[(2, pods, pods, 10)]);
            objects.push(reservation("plan", name, "u3", spec));
        }
        let decided = simulate(objects);
        let places = ["plan-a", "plan-b", "plan-c"].map(|name| waves(&decided[name]));
        assert_eq!(places, expected);
    }
}

#[test]
fn an_update_may_take_the_room_of_its_old_version() {
    let spec = |window| flexible("Independent", "Latest", window, &[(1, 100, 1, 2)]);
    let mut objects = plan("plan", EMPTY, 100);
    objects.push(reservation("plan", "edited", "u1", spec((10, 14))));
    let decided = simulate(objects);
    assert_eq!(waves(&decided["plan-edited"]), "12-14:100");
    assert_eq!(waves(&edit(decided, "plan-edited", spec((11, 13)))), "11-13:100");
}
