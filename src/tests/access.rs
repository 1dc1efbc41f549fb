//! A pod borrows only where its namespace could book.

use serde_json::{Value, json};

use super::cluster::{Cluster, GPU, asking_for};
use crate::{
    api::{Phase, reason::PodReason},
    model::pod::{QUEUE_LABEL, RESERVATION_LABEL},
};

/// Shuts the namespace `ml` out of the queue `team`.
type ShutOut = fn(&mut Cluster);

fn only_for_others() -> Value {
    json!({"matchLabels": {"team": "other"}})
}

fn denials() -> [(ShutOut, PodReason); 5] {
    [
        (
            |it| it.team_queue(json!({"namespaceSelector": only_for_others()})),
            PodReason::NamespaceNotAllowed,
        ),
        (
            |it| {
                it.queue(
                    "pool",
                    json!({"nodeSelector": {}, "namespaceSelector": only_for_others()}),
                )
            },
            PodReason::NamespaceNotAllowed,
        ),
        (|it| it.queue("child", json!({"parentName": "team"})), PodReason::NotALeaf),
        (|it| it.team_queue(json!({"state": "Closed"})), PodReason::QueueClosed),
        (
            |it| it.queue("pool", json!({"nodeSelector": {}, "state": "Closed"})),
            PodReason::QueueClosed,
        ),
    ]
}

#[test]
fn the_pods_of_a_finished_reservation_borrow_only_while_their_namespace_may() {
    for (shut_out, reason) in denials() {
        let mut cluster = Cluster::new();
        cluster.book("train", 10, "1m", json!({GPU: 1}));
        cluster.wait(0);
        cluster.wait(100);
        assert_eq!(cluster.status("train").phase, Some(Phase::Completed));
        cluster.gated_pod("allowed", json!({RESERVATION_LABEL: "train"}), asking_for(1));
        cluster.wait(1);

        shut_out(&mut cluster);
        cluster.gated_pod("denied", json!({RESERVATION_LABEL: "train"}), asking_for(1));
        cluster.wait(1);
        assert_eq!(cluster.released, ["allowed"], "{reason}");
        assert_eq!(cluster.events["denied"].reason, reason.into());
        assert!(cluster.evicted.is_empty(), "{reason}");
    }
}

#[test]
fn a_booking_still_runs_in_a_queue_that_admits_no_borrower() {
    for (shut_out, reason) in denials() {
        let mut cluster = Cluster::new();
        cluster.book("train", 10, "1h", json!({GPU: 1}));
        cluster.wait(0);
        shut_out(&mut cluster);
        cluster.gated_pod("booked", json!({RESERVATION_LABEL: "train"}), asking_for(1));
        cluster.gated_pod("extra", json!({RESERVATION_LABEL: "train"}), asking_for(1));
        cluster.gated_pod("borrower", json!({QUEUE_LABEL: "team"}), asking_for(1));
        cluster.wait(10);
        assert_eq!(cluster.released, ["booked"], "{reason}");
        assert_eq!(cluster.events["extra"].reason, reason.into());
        assert_eq!(cluster.events["borrower"].reason, reason.into());
    }
}

#[test]
fn a_pod_that_names_no_queue_borrows_in_that_of_its_namespace() {
    let mut cluster = Cluster::new();
    cluster.gated_pod("pod", json!({}), asking_for(1));
    cluster.wait(1);
    assert_eq!(cluster.events["pod"].reason, PodReason::NoQueue.into());
    cluster.namespace("ml", json!({QUEUE_LABEL: "team"}));
    cluster.wait(1);
    assert_eq!(cluster.released, ["pod"]);
}
