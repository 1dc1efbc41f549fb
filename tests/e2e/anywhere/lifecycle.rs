//! What the clock alone does to a Reservation.

use jiff::{Timestamp, tz::Offset};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn phases_follow_the_clock_and_a_ttl_deletes() {
    let cluster = Cluster::any().await;
    cluster.apply(gpu_queue("pool", 8)).await;
    cluster.wait_for_condition(QUEUE, "pool", "Ready", "True").await;
    let history = History::of(&cluster, RESERVATION).await;

    let (start, end, expiry) = (in_seconds(12), in_seconds(20), in_seconds(24));
    let mut brief = gpu_reservation("brief", "pool", 8, start, "8s");
    brief["spec"]["ttlSecondsAfterFinished"] = json!(4);
    cluster.create(RESERVATION, brief).await;
    cluster.wait_for_phase("brief", "Admitted").await;
    cluster.create(RESERVATION, gpu_reservation("too-late", "pool", 8, start, "8s")).await;

    cluster.wait_until_gone(RESERVATION, "brief").await;
    assert!(Timestamp::now() >= expiry, "deleted early");
    let phases = history.phases("brief");
    let names: Vec<_> = phases.iter().map(|(phase, _)| phase.as_str()).collect();
    assert_eq!(names, ["Admitted", "Active", "Completed"]);
    assert!((start..end).contains(&phases[1].1), "{phases:?}, from {start} to {end}");
    assert!(phases[2].1 >= end, "{phases:?}, until {end}");

    // Finished too, but with no TTL.
    cluster.wait_for_phase("too-late", "Expired").await;
}

#[tokio::test]
async fn a_start_may_carry_any_utc_offset() {
    let cluster = Cluster::any().await;
    let start = tomorrow();
    cluster.apply(gpu_queue("pool", 8)).await;
    for (name, minutes) in [("kathmandu", 345), ("st-johns", -210)] {
        let offset = Offset::from_seconds(minutes * 60).unwrap();
        let mut local = gpu_reservation(name, "pool", 1, start, "1h");
        local["spec"]["start"] = json!(start.display_with_offset(offset).to_string());
        cluster.apply(local).await;
        let admitted = cluster.wait_for_phase(name, "Admitted").await;
        assert_eq!(admitted["status"]["start"], json!(start));
    }
}
