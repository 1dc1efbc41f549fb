//! From `TestNoOverCommitPolicy` and `TestCapacityOverTimePolicy`, in several of their revisions.

use serde_json::{Value, json};

use super::{
    CORES, HOUR, MEMORY, MINUTE, at, containers, edit, fixed, queue, reservation, simulate, verdict,
};

/// Of 1,000 containers. Under the quota, a user may have 75% at once and 25% over a day.
fn plan(name: &str, has_quota: bool) -> Value {
    let mut spec = json!({"capacity": containers(1000), "horizon": "5d"});
    if has_quota {
        spec["sharing"] = json!({"window": "1d", "average": "25%", "peak": "75%"});
    }
    queue(name, spec)
}

fn series(schedule: &str, duration: i64, count: i64) -> Value {
    json!({
        "earliestStart": at(0),
        "recurrence": {"schedule": schedule},
        "requests": fixed(0, duration, containers(count))["requests"],
    })
}

/// A series whose occurrences would overlap is invalid. Hadoop's API refuses it too, but its tests
/// go round the API.
const OVERLAP: &str = "InvalidSpec";

/// Whether under the quota; the duration, the containers and how often one user submits them; and
/// the verdict on the last submission when it is made once, every two hours, and daily.
const SUBMISSIONS: [(bool, i64, i64, usize, [&str; 3]); 22] = [
    (false, HOUR, 250, 1, ["yes"; 3]),
    (false, HOUR, 1000, 1, ["yes"; 3]),
    (false, HOUR, 1100, 1, ["capacity"; 3]),
    (false, HOUR, 250, 4, ["yes"; 3]),
    (false, HOUR, 250, 5, ["capacity"; 3]),
    (true, HOUR, 250, 1, ["yes"; 3]),
    (true, MINUTE, 740, 1, ["yes"; 3]),
    (true, HOUR, 760, 1, ["peak"; 3]),
    (true, HOUR, 1100, 1, ["capacity"; 3]),
    (true, MINUTE, 250, 3, ["yes"; 3]),
    (true, MINUTE, 250, 4, ["peak"; 3]),
    // Hadoop refuses these two one-offs, though no window holds more than 25%.
    (true, 25 * HOUR, 250, 1, ["yes", OVERLAP, OVERLAP]),
    (true, 25 * HOUR, 50, 5, ["yes", OVERLAP, OVERLAP]),
    (true, 2 * HOUR, 250, 1, ["yes"; 3]),
    (true, 2 * HOUR, 260, 1, ["yes", "average", "yes"]),
    (true, 24 * HOUR, 260, 1, ["average", OVERLAP, "average"]),
    (true, 48 * HOUR, 260, 1, ["average", OVERLAP, OVERLAP]),
    (true, HOUR, 510, 1, ["yes", "average", "yes"]),
    (true, 12 * HOUR, 510, 1, ["average", OVERLAP, "average"]),
    (true, 24 * HOUR, 510, 1, ["average", OVERLAP, "average"]),
    (true, 12 * HOUR, 500, 1, ["yes", OVERLAP, "yes"]),
    (true, 12 * HOUR + 1, 500, 1, ["average", OVERLAP, "average"]),
];

#[test]
fn submissions_by_one_user() {
    let (mut objects, mut expected) = (Vec::new(), Vec::new());
    for (row, (has_quota, duration, count, times, verdicts)) in SUBMISSIONS.into_iter().enumerate()
    {
        let specs = [
            ("once", fixed(0, duration, containers(count))),
            ("two-hourly", series("0 */2 * * *", duration, count)),
            ("daily", series("0 0 * * *", duration, count)),
        ];
        for ((period, spec), last) in specs.into_iter().zip(verdicts) {
            let case = format!("row{row}-{period}");
            objects.push(plan(&case, has_quota));
            for time in 1..=times {
                objects.push(reservation(&case, &time.to_string(), "u1", spec.clone()));
                let verdict = if time == times || last == OVERLAP { last } else { "yes" };
                expected.push((format!("{case}-{time}"), verdict));
            }
        }
    }
    let decided = simulate(objects);
    for (name, expected) in expected {
        assert_eq!(verdict(&decided[&name]), expected, "{}", decided[&name]);
    }
}

/// The verdict on each of `specs`, submitted in turn by the users beside them.
fn verdicts(has_quota: bool, specs: &[(&str, Value)]) -> Vec<String> {
    let each = specs.iter().enumerate();
    let each =
        each.map(|(n, (user, spec))| reservation("plan", &n.to_string(), user, spec.clone()));
    let decided = simulate(each.chain([plan("plan", has_quota)]).collect());
    let verdict = |n| verdict(&decided[&format!("plan-{n}")]).to_owned();
    (0..specs.len()).map(verdict).collect()
}

#[test]
fn the_fifth_user_of_a_quarter_finds_no_room() {
    let specs = ["u1", "u2", "u3", "u4", "u5"].map(|user| (user, fixed(0, HOUR, containers(250))));
    for has_quota in [false, true] {
        let expected = ["yes", "yes", "yes", "yes", "capacity"];
        assert_eq!(verdicts(has_quota, &specs), expected);
    }
}

#[test]
fn one_resource_over_the_limit_is_enough() {
    let half = ("u1", fixed(0, HOUR, containers(500)));
    let cores = ("u1", fixed(0, HOUR, json!({MEMORY: 1024, CORES: 501})));
    assert_eq!(verdicts(false, &[half, cores]), ["yes", "capacity"]);
}

#[test]
fn a_daily_series_may_cross_midnight() {
    let specs = ["u1"; 3].map(|user| (user, series("30 23 * * *", HOUR, 50)));
    assert_eq!(verdicts(true, &specs), ["yes"; 3]);
}

#[test]
fn an_update_is_judged_without_its_old_version() {
    // Each is (first hour, last hour, containers): the old version, a neighbour, the new version.
    let cases = [
        (true, (0, 21, 200), None, (0, 21, 300), "average"),
        (true, (0, 21, 200), None, (0, 21, 280), "yes"),
        (true, (0, 8, 100), Some((30, 40, 100)), (0, 9, 700), "average"),
        (true, (0, 10, 100), Some((14, 24, 100)), (0, 10, 400), "yes"),
        (true, (0, 10, 100), Some((14, 24, 100)), (0, 10, 510), "average"),
        (false, (0, 2, 800), None, (1, 3, 1000), "yes"),
    ];
    let spec = |(start, end, count)| fixed(start * HOUR, end * HOUR, containers(count));
    for (has_quota, old, neighbour, new, expected) in cases {
        let mut objects = vec![plan("plan", has_quota)];
        objects.push(reservation("plan", "edited", "u1", spec(old)));
        objects.extend(neighbour.map(|n| reservation("plan", "neighbour", "u1", spec(n))));
        let edited = edit(simulate(objects), "plan-edited", spec(new));
        assert_eq!(verdict(&edited), expected, "{edited}");
        let kept = spec(if expected == "yes" { new } else { old });
        let cores =
            |spec: &Value| spec["requests"][0]["resources"][CORES].to_string().replace('"', "");
        assert_eq!(cores(&edited["status"]["booking"]["spec"]), cores(&kept));
    }
}
