//! What the dispatcher learns from the planner, and when.

use serde_json::json;

use super::cluster::{Cluster, GPU, asking_for};
use crate::{
    api::{Phase, reason::PodReason},
    engine::{DAY, HOUR},
    model::{
        RELEASE_ANNOTATION,
        pod::{QUEUE_LABEL, RESERVATION_LABEL},
    },
};

#[test]
fn only_the_pods_of_an_upcoming_booking_need_no_request() {
    let mut cluster = Cluster::new();
    cluster.book("now", 0, "1h", json!({GPU: 1}));
    cluster.book("tomorrow", DAY, "1h", json!({GPU: 1}));
    cluster.book("too-large", DAY, "1h", json!({GPU: 9}));
    for name in ["now", "tomorrow", "too-large", "missing"] {
        cluster.gated_pod(name, json!({RESERVATION_LABEL: name}), asking_for(1));
    }
    cluster.run_cycle();
    assert_eq!(cluster.released, ["now"]);
    assert!(cluster.events.is_empty());

    cluster.run_cycle();
    assert_eq!(cluster.events["tomorrow"].reason, PodReason::WaitingForStart.into());
    assert_eq!(cluster.events["too-large"].reason, PodReason::ReservationNotAdmitted.into());
    assert_eq!(cluster.events["missing"].reason, PodReason::ReservationNotFound.into());
}

#[test]
fn a_stated_run_time_waits_for_the_ledger_and_is_held_against_it() {
    for placement in ["Pool", "Nodes"] {
        let mut cluster = Cluster::new();
        cluster.queue("pool", json!({"nodeSelector": {}, "placement": placement}));
        cluster.book("train", DAY, "1h", json!({GPU: 8}));
        for (name, run_time) in [("short", DAY - HOUR), ("long", DAY + HOUR)] {
            let mut spec = asking_for(1);
            spec["activeDeadlineSeconds"] = json!(run_time);
            cluster.gated_pod(name, json!({QUEUE_LABEL: "team"}), spec);
        }
        cluster.run_cycle();
        assert!(cluster.released.is_empty() && cluster.events.is_empty(), "{placement}");

        cluster.run_cycle();
        assert_eq!(cluster.released, ["short"], "{placement}");
        assert_eq!(cluster.events["long"].reason, PodReason::WouldNotEndInTime.into());
    }
}

#[test]
fn room_is_cleared_and_kept_clear_however_many_starts_come_first() {
    let mut cluster = Cluster::new();
    cluster.queue("pool", json!({"nodeSelector": {}, "leadTime": "10m"}));
    let mut running = asking_for(4);
    running["nodeName"] = json!("n0");
    let record = json!({RELEASE_ANNOTATION: r#"{"queues": ["pool", "team"]}"#});
    cluster.pod("first", json!({"namespace": "ml", "annotations": record}), running);
    cluster.wait(1);

    for second in 100..250 {
        cluster.book(&format!("small-{second}"), second, "1s", json!({"cpu": 1}));
    }
    cluster.book("train", 300, "1h", json!({GPU: 8}));
    cluster.gated_pod("second", json!({QUEUE_LABEL: "team"}), asking_for(4));
    cluster.wait(0);
    assert_eq!(cluster.status("small-249").phase, Some(Phase::Admitted));
    assert_eq!(cluster.evicted, ["first"]);
    assert!(cluster.released.is_empty());
    assert_eq!(cluster.events["second"].reason, PodReason::WaitingForRoom.into());
}

#[test]
fn the_ledger_is_asked_for_only_where_a_pod_could_run() {
    let mut cluster = Cluster::new();
    cluster.queue("other", json!({"parentName": "pool"}));
    for (name, gpus, run_time) in [("small", 1, DAY), ("too-large", 9, 10_000 * DAY)] {
        let mut spec = asking_for(gpus);
        spec["activeDeadlineSeconds"] = json!(run_time);
        cluster.gated_pod(name, json!({QUEUE_LABEL: "team"}), spec);
    }
    cluster.run_cycle();
    let request = &cluster.request.booked_load["pool"];
    assert_eq!(request.queues, ["pool".into(), "team".into()].into());
    assert!((DAY..DAY + HOUR).contains(&request.run_time));
}

#[test]
fn nothing_is_lent_while_a_booking_cannot_be_read() {
    let mut cluster = Cluster::new();
    cluster.book("sound", 0, "1h", json!({GPU: 1}));
    cluster.wait(0);
    cluster.store_unreadable_booking("broken");
    for name in ["sound", "broken"] {
        cluster.gated_pod(name, json!({RESERVATION_LABEL: name}), asking_for(1));
    }
    cluster.gated_pod("borrower", json!({QUEUE_LABEL: "team"}), asking_for(1));
    cluster.wait(1);
    assert_eq!(cluster.released, ["sound"]);
    assert_eq!(cluster.events["broken"].reason, PodReason::BookingUnreadable.into());
    assert_eq!(cluster.events["borrower"].reason, PodReason::LendingSuspended.into());

    cluster.delete_all_reservations();
    cluster.wait(1);
    assert_eq!(cluster.released, ["sound", "borrower"]);
}
