//! The API server is the only store, so losing the operator loses nothing.

use std::{collections::BTreeSet, ops::Range};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::api::{Api, DynamicObject};

use crate::harness::*;

async fn create_rivals(api: &Api<DynamicObject>, numbers: Range<u32>, start: Timestamp) {
    stream::iter(numbers)
        .for_each_concurrent(8, async |number| {
            let rival = gpu_reservation(&format!("rival-{number:03}"), "pool", 1, start, "1h");
            let rival = serde_json::from_value(rival).unwrap();
            api.create(&Default::default(), &rival).await.unwrap();
        })
        .await;
}

#[tokio::test]
async fn of_300_rivals_for_100_gpus_exactly_100_win_though_the_operator_is_killed() {
    let mut cluster = Cluster::any().await;
    let (api, start) = (cluster.api(RESERVATION), tomorrow());
    cluster.apply(gpu_queue("pool", 100)).await;
    cluster.wait_for_condition(QUEUE, "pool", "Ready", "True").await;
    let history = History::of(&cluster, RESERVATION).await;

    // The rest are held back until the kill, so that it cannot come after the last admission.
    let kill_midway = async {
        eventually("a first few admissions", async || match history.ever_in("Admitted").len() {
            10.. => Ok(()),
            few => Err(few.to_string()),
        })
        .await;
        tokio::join!(cluster.restart_operator(), create_rivals(&api, 90..300, start));
    };
    tokio::join!(create_rivals(&api, 0..90, start), kill_midway);

    let admitted = eventually("a verdict on every rival", async || {
        let rivals = cluster.list(RESERVATION).await;
        let named = |phase: &str| -> BTreeSet<_> {
            let in_phase = rivals.iter().filter(|rival| rival["status"]["phase"] == phase);
            in_phase.map(|rival| name_of(rival).to_owned()).collect()
        };
        let (admitted, waiting) = (named("Admitted"), named("Waitlisted"));
        let ever_admitted = history.ever_in("Admitted");
        assert!(ever_admitted.len() <= 100, "{} were told yes", ever_admitted.len());
        if (admitted.len(), waiting.len(), ever_admitted.len()) == (100, 200, 100) {
            Ok(admitted)
        } else {
            Err(format!("{} admitted and {} waiting", admitted.len(), waiting.len()))
        }
    })
    .await;
    assert_eq!(history.ever_in("Admitted"), admitted);
}

#[tokio::test]
async fn a_restart_rewrites_no_reservation() {
    let mut cluster = Cluster::any().await;
    let start = tomorrow();
    cluster.apply(gpu_queue("pool", 8)).await;
    let mut before = Vec::new();
    for (name, queue, gpus, start, phase) in [
        ("active", "pool", 8, in_seconds(-60), "Active"),
        ("admitted", "pool", 8, start, "Admitted"),
        ("waiting", "pool", 8, start, "Waitlisted"),
        ("lost", "nowhere", 8, start, "Waitlisted"),
        ("rejected", "pool", 9, start, "Rejected"),
        ("expired", "pool", 1, in_seconds(-7200), "Expired"),
    ] {
        cluster.create(RESERVATION, gpu_reservation(name, queue, gpus, start, "1h")).await;
        before.push(cluster.wait_for_phase(name, phase).await);
    }

    cluster.restart_operator().await;
    // A verdict on a newcomer, then its queue's status, which is written last, show that
    // the new leader has been through everything.
    cluster.create(RESERVATION, gpu_reservation("newcomer", "pool", 1, start, "1h")).await;
    cluster.wait_for_phase("newcomer", "Waitlisted").await;
    cluster.apply(gpu_queue("another", 1)).await;
    cluster.wait_for_condition(QUEUE, "another", "Ready", "True").await;

    for object in before {
        assert_eq!(cluster.get(RESERVATION, name_of(&object)).await, object);
    }
}

#[tokio::test]
async fn a_refused_edit_keeps_its_booking_across_a_restart() {
    let mut cluster = Cluster::any().await;
    let start = tomorrow();
    cluster.apply(gpu_queue("pool", 8)).await;
    cluster.apply(gpu_reservation("neighbour", "pool", 4, start, "1h")).await;
    cluster.apply(gpu_reservation("edited", "pool", 4, start, "1h")).await;
    cluster.wait_for_phase("neighbour", "Admitted").await;
    let booking = cluster.wait_for_phase("edited", "Admitted").await["status"]["booking"].take();
    assert!(booking.is_object());

    cluster.apply(gpu_reservation("edited", "pool", 6, start, "1h")).await;
    let refused = cluster.wait_for_condition(RESERVATION, "edited", "Ready", "False").await;
    assert_eq!(condition(&refused, "Ready")["reason"], "Overcommit");
    assert_eq!(condition(&refused, "Admitted")["status"], "True");
    assert_eq!(refused["status"]["booking"], booking);

    cluster.restart_operator().await;
    cluster.apply(gpu_reservation("rival", "pool", 4, start, "1h")).await;
    let rival = cluster.wait_for_phase("rival", "Waitlisted").await;
    assert_eq!(rival["status"]["shortfall"]["free"], "0");
    assert_eq!(cluster.get(RESERVATION, "edited").await["status"]["booking"], booking);

    // The edit is still wanted, and is made once it fits.
    cluster.delete(RESERVATION, "rival").await;
    cluster.delete(RESERVATION, "neighbour").await;
    let grown = cluster.wait_for_condition(RESERVATION, "edited", "Ready", "True").await;
    assert_ne!(grown["status"]["booking"], booking);
}
