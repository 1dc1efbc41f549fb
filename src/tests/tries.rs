//! A workload's try, against the planner's ledger.

use std::sync::Arc;

use serde_json::{Value, json};

use super::cluster::{Cluster, GPU, asking_for};
use crate::{
    api::Timestamp,
    engine::{DAY, HOUR, Resources},
    model::{
        RELEASE_ANNOTATION,
        pod::RESERVATION_LABEL,
        workload::{Activity, BorrowRequest, PodGroup, WorkloadInfo, WorkloadOrder},
    },
};

/// Of the Reservation `job`, with one pod of 8 GPUs.
fn workload(activity: Activity) -> WorkloadInfo {
    let cost = Resources::from_iter([(GPU, 8), ("pods", 1)]);
    let group = PodGroup {
        name: "workers".into(),
        count: 1,
        cost,
        grace: 30,
        constraints: Arc::default(),
        claims: None,
    };
    WorkloadInfo {
        reservation_uid: "job".into(),
        reservation_name: "job".into(),
        namespace: "ml".into(),
        created: 0,
        queue: "team".into(),
        pod_groups: [group].into(),
        activity,
        may_have_ungated_pods: false,
    }
}

#[test]
fn a_gap_beyond_the_lookahead_is_closed_by_other_bookings_but_not_by_its_own() {
    for placement in ["Pool", "Nodes"] {
        for (other_starts_in, is_tried) in [(2 * HOUR, false), (DAY, true)] {
            let mut cluster = Cluster::new();
            cluster.queue("pool", json!({"nodeSelector": {}, "placement": placement}));
            cluster.book("job", 3 * HOUR, "10h", json!({GPU: 8}));
            cluster.book("other", other_starts_in, "30m", json!({GPU: 1}));
            let start = cluster.now + 3 * HOUR;
            let request = BorrowRequest { duration: 9 * HOUR, longest_run: 2 * HOUR, start };
            cluster.dispatcher.observe_workload(workload(Activity::MayBorrow(request)));
            cluster.wait(0);
            let order = cluster.orders.get("job").copied();
            assert_eq!(order, is_tried.then_some(WorkloadOrder::Borrow), "{placement}");
        }
    }
}

#[test]
fn a_try_is_released_before_its_booking_is_upcoming_and_stopped_for_a_later_request() {
    let mut cluster = Cluster::new();
    cluster.book("job", DAY, "1h", json!({GPU: 8}));
    let running = Activity::Running { since: cluster.now, is_restartable: true };
    cluster.dispatcher.observe_workload(workload(running));
    cluster.gated_pod("worker", json!({RESERVATION_LABEL: "job"}), asking_for(8));
    cluster.run_cycle();
    assert_eq!(cluster.released, ["worker"]);

    cluster.book("urgent", 60, "1h", json!({GPU: 1}));
    cluster.wait(0);
    assert_eq!(cluster.orders["job"], WorkloadOrder::Stop);
    assert!(cluster.evicted.is_empty());
}

/// A try of the Reservation `job`, which is booked for the third hour from now.
fn running_early(placement: &str, at_end: &str) -> Cluster {
    let mut cluster = Cluster::new();
    cluster.queue("pool", json!({"nodeSelector": {}, "placement": placement}));
    let request = json!({"name": "workers", "duration": "1h", "resources": {GPU: 8}});
    let start = Timestamp(cluster.now + 2 * HOUR);
    cluster.reserve("job", json!({"start": start, "atEnd": at_end, "requests": [request]}));
    let running = Activity::Running { since: cluster.now, is_restartable: true };
    cluster.dispatcher.observe_workload(workload(running));
    let record = json!({"queues": ["pool", "team"], "reservationUid": "job", "at": cluster.now});
    let annotations = json!({RELEASE_ANNOTATION: record.to_string()});
    cluster.pod("worker", json!({"namespace": "ml", "annotations": annotations}), on_the_node());
    cluster.wait(0);
    cluster
}

fn on_the_node() -> Value {
    let mut spec = asking_for(8);
    spec["nodeName"] = json!("n0");
    spec
}

#[test]
fn a_try_runs_through_its_booking_and_past_it_until_its_room_is_booked() {
    for placement in ["Pool", "Nodes"] {
        let mut cluster = running_early(placement, "Borrow");
        // To just before the start, the start, the end, and long after.
        for seconds in [2 * HOUR - 1, 1, HOUR, DAY] {
            cluster.wait(seconds);
            assert!(cluster.orders.is_empty(), "{placement} after {seconds}");
        }
        cluster.book("next", 60, "1h", json!({GPU: 1}));
        cluster.wait(0);
        assert_eq!(cluster.orders["job"], WorkloadOrder::Stop, "{placement}");
        assert!(cluster.evicted.is_empty());

        // Nobody suspends it here.
        cluster.wait(5);
        assert_eq!(cluster.evicted, ["worker"], "{placement}");
    }
}

#[test]
fn a_workload_that_stops_at_its_end_is_suspended_and_not_evicted() {
    let mut cluster = running_early("Pool", "Stop");
    cluster.wait(3 * HOUR - 1);
    assert!(cluster.orders.is_empty());
    cluster.wait(1);
    assert_eq!(cluster.orders["job"], WorkloadOrder::Stop);
    assert!(cluster.evicted.is_empty());
}

#[test]
fn a_closed_queue_gives_no_try() {
    let mut cluster = Cluster::new();
    cluster.book("job", DAY, "1h", json!({GPU: 8}));
    cluster.wait(0);
    cluster.team_queue(json!({"state": "Closed"}));
    let request = BorrowRequest { duration: HOUR, longest_run: 0, start: cluster.now + DAY };
    cluster.dispatcher.observe_workload(workload(Activity::MayBorrow(request)));
    cluster.wait(1);
    assert!(cluster.orders.is_empty());
    cluster.team_queue(json!({}));
    cluster.wait(1);
    assert_eq!(cluster.orders["job"], WorkloadOrder::Borrow);
}
