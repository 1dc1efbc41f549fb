//! The checker itself, given revisions that break promise 2.

use serde_json::{Value, json};

use crate::promises::{
    Checker, Time, timestamp,
    workload::{self, GPU},
};

const NOW: Time = 1_800_000_000;

/// A request for a minute, booked for `seconds`.
fn booked_for(seconds: Time) -> Value {
    let (start, end) = (timestamp(NOW + 600), timestamp(NOW + 600 + seconds));
    let request = json!({"name": "a", "resources": {GPU: 1}, "count": 1, "duration": "1m"});
    let spec = json!({"queueName": "ml", "start": start, "requests": [request]});
    let allocation = json!({"request": "a", "start": start, "end": end, "count": 1});
    let mut object = workload::reservation("red", "job", spec.clone());
    object["status"] = json!({"booking": {"spec": spec, "allocations": [allocation]}});
    object
}

fn verdict(revisions: &[Value]) -> Result<(), String> {
    let mut checker = Checker::default();
    let mut all = workload::queues(NOW).into_iter().chain(revisions.iter().cloned());
    all.try_for_each(|object| checker.observe(&object, false, NOW..=NOW))
}

#[test]
fn a_yes_that_does_not_stay_a_yes_is_caught() {
    let (whole, short) = (booked_for(60), booked_for(30));
    let mut at_risk = whole.clone();
    at_risk["status"]["conditions"] = json!([{"type": "AtRisk", "status": "True"}]);
    assert_eq!(verdict(&[whole.clone(), whole.clone()]), Ok(()));
    for (revisions, problem) in [
        (vec![short.clone()], "it is not booked for what it asked"),
        (vec![whole.clone(), short], "it lost what it had"),
        (vec![whole, at_risk], "at risk with no shortage"),
    ] {
        let found = verdict(&revisions).unwrap_err();
        assert!(found.starts_with(&format!("promise 2: {problem}")), "{found}");
    }
}
