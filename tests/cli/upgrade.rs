//! What an earlier release stored is read whole, and none of it is rewritten.

use serde_json::Value;

use crate::support::{NOW, Simulated, repository, simulate};

/// Compares the status of each object of these kinds with what `simulate` makes of it at `now`.
fn assert_unchanged(file: &str, kinds: &[&str], now: impl Fn(&[Value]) -> String) -> usize {
    let text = std::fs::read(repository("tests/cli/stored").join(file)).unwrap();
    let stored: Value = serde_json::from_slice(&text).unwrap();
    let stored = stored["items"].as_array().unwrap();
    let Simulated(read) = simulate(&text, &now(stored));

    let compared: Vec<_> =
        stored.iter().filter(|object| kinds.iter().any(|kind| object["kind"] == *kind)).collect();
    for object in &compared {
        let name = &object["metadata"]["name"];
        let is_it =
            |other: &&Value| other["kind"] == object["kind"] && other["metadata"]["name"] == *name;
        let found = read["items"].as_array().unwrap().iter().find(is_it);
        assert_eq!(found.map(|found| &found["status"]), Some(&object["status"]), "{name}");
    }
    compared.len()
}

/// The file is what that release's `simulate -o json` printed at [`NOW`], and the Nodes.
#[test]
fn the_statuses_that_a_release_simulated_stand_as_they_are() {
    // A little later, so that a status which is made anew shows in its times.
    let now = |_: &[Value]| NOW.replace("00Z", "01Z");
    assert_eq!(assert_unchanged("0.1.0.json", &["Queue", "Reservation"], now), 9);
}

/// The file is from `hack/stored-fixture.sh`. The simulation starts the whole operator on it.
#[test]
fn the_reservations_that_a_release_left_in_a_cluster_stand_as_they_are() {
    let after_the_last_renewal = |objects: &[Value]| {
        let lease = objects.iter().find(|object| object["kind"] == "Lease").unwrap();
        let renewed: jiff::Timestamp =
            lease["spec"]["renewTime"].as_str().unwrap().parse().unwrap();
        jiff::Timestamp::from_second(renewed.as_second() + 5).unwrap().to_string()
    };
    assert_eq!(
        assert_unchanged("0.1.0-cluster.json", &["Reservation"], after_the_last_renewal),
        32
    );
}

/// The file is what that release's `simulate -o json` printed at [`NOW`].
#[test]
fn a_series_keeps_the_days_that_a_release_booked_though_a_cron_job_has_others() {
    let text = std::fs::read(repository("tests/cli/stored/0.1.0-every-day.json")).unwrap();
    // A Friday, past the end of what was stored.
    let next_start = |text: &[u8]| {
        let Simulated(read) = simulate(text, "2027-01-15T12:00:00Z");
        read["items"][1]["status"]["start"].clone()
    };
    assert_eq!(next_start(&text), "2027-01-16T00:00:00Z");

    let mut new: Value = serde_json::from_slice(&text).unwrap();
    new["items"][1].as_object_mut().unwrap().remove("status");
    assert_eq!(next_start(new.to_string().as_bytes()), "2027-01-18T00:00:00Z");
}
