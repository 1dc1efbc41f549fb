//! `atEnd`, from the Reservation's spec to the eviction.

use serde_json::json;

use super::cluster::{Cluster, GPU, asking_for};
use crate::{
    api::{Timestamp, reason::PodReason},
    engine::{DAY, HOUR},
    model::{RELEASE_ANNOTATION, pod::RESERVATION_LABEL},
};

#[test]
fn only_stop_evicts_and_only_once_the_last_request_is_over() {
    let mut cluster = Cluster::new();
    let request =
        |name, duration| json!({"name": name, "duration": duration, "resources": {GPU: 1}});
    for (name, at_end) in [("stops", "Stop"), ("borrows", "Borrow")] {
        let requests = [request("short", "1h"), request("long", "2h")];
        let start = Timestamp(cluster.now);
        cluster.reserve(name, json!({"start": start, "atEnd": at_end, "requests": requests}));
        cluster.gated_pod(name, json!({RESERVATION_LABEL: name}), asking_for(2));
    }
    cluster.wait(0);
    cluster.wait(2 * HOUR - 1);
    assert_eq!((cluster.released.len(), cluster.evicted.len()), (2, 0));

    // The release is never seen here, so show it as a new leader would find it.
    cluster.dispatcher = Default::default();
    for name in ["stops", "borrows"] {
        let record = json!({"queues": ["pool", "team"], "reservationUid": name, "booked": true});
        let annotations = json!({RELEASE_ANNOTATION: record.to_string()});
        cluster.pod(name, json!({"namespace": "ml", "annotations": annotations}), asking_for(2));
    }
    cluster.wait(0);
    assert!(cluster.evicted.is_empty());
    cluster.wait(1);
    assert_eq!(cluster.evicted, ["stops"]);

    cluster.gated_pod("again", json!({RESERVATION_LABEL: "stops"}), asking_for(1));
    cluster.wait(DAY);
    assert_eq!(cluster.events["again"].reason, PodReason::BookingOver.into());
    assert_eq!((cluster.released.len(), cluster.evicted.len()), (2, 1));
}

#[test]
fn each_occurrence_stops_its_own_pods() {
    // The next occurrence follows at once, is upcoming, or is far off.
    for (schedule, duration, length) in
        [("0 * * * *", "1h", HOUR), ("0 * * * *", "30m", HOUR / 2), ("0 */6 * * *", "1h", HOUR)]
    {
        let mut cluster = Cluster::new();
        let request = json!({"name": "workers", "duration": duration, "resources": {GPU: 2}});
        let recurrence = json!({"schedule": schedule});
        cluster.reserve(
            "series",
            json!({"recurrence": recurrence, "atEnd": "Stop", "requests": [request]}),
        );
        cluster.wait(0);
        cluster.wait(6 * HOUR - cluster.now % (6 * HOUR));
        let record = json!({
            "queues": ["pool", "team"], "reservationUid": "series", "booked": true, "at": cluster.now,
        });
        let annotations = json!({RELEASE_ANNOTATION: record.to_string()});
        cluster.pod("first", json!({"namespace": "ml", "annotations": annotations}), asking_for(1));
        cluster.wait(length - 1);
        assert!(cluster.evicted.is_empty(), "{schedule} for {duration}");
        cluster.wait(1);
        assert_eq!(cluster.evicted, ["first"], "{schedule} for {duration}");

        cluster.gated_pod("second", json!({RESERVATION_LABEL: "series"}), asking_for(1));
        cluster.wait(1);
        let follows_at_once = schedule == "0 * * * *" && length == HOUR;
        assert_eq!(cluster.released.len(), usize::from(follows_at_once));
        assert_eq!(cluster.evicted, ["first"]);
    }
}
