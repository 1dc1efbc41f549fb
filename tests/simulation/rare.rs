//! Situations that few seeds reach, put to the planner directly.

use laycan::{
    api::Phase,
    planner::{Input, Kind, Planner, WatchEvent, WriteBody},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::promises::{
    Time, timestamp,
    workload::{self, GPU, NODES},
};
use crate::story::EPOCH;

/// With its name for a UID.
fn applied<T: DeserializeOwned, Key>(mut object: Value) -> WatchEvent<T, Key> {
    object["metadata"]["uid"] = object["metadata"]["name"].clone();
    object["metadata"]["generation"] = json!(1);
    WatchEvent::Applied(serde_json::from_value(object).unwrap())
}

fn planner_with(reservation: &Value, now: Time) -> Planner {
    let mut inputs = vec![
        Input::Queue(WatchEvent::Listed([].into())),
        Input::Reservation(WatchEvent::Listed([].into())),
        Input::Node(WatchEvent::Listed([].into())),
        Input::Record(WatchEvent::Listed([].into())),
        Input::Namespace(WatchEvent::Listed([].into())),
        Input::OtherPods(Default::default()),
        Input::Reservation(applied(reservation.clone())),
    ];
    inputs.extend(workload::queues(EPOCH).into_iter().map(applied).map(Input::Queue));
    inputs.extend(NODES.map(|name| {
        let node = applied::<k8s_openapi::api::core::v1::Node, _>(workload::node(name, true));
        Input::Node(node.map(Into::into))
    }));
    let mut planner = Planner::default();
    inputs.into_iter().for_each(|input| planner.observe(input, now));
    planner
}

fn on_the_rack(name: &str, pods: u32, gpus: u32) -> Value {
    let request = json!({"name": "a", "resources": {GPU: gpus}, "count": pods, "duration": "1m"});
    workload::reservation(
        "red",
        name,
        json!({"queueName": "rack", "start": timestamp(EPOCH), "requests": [request]}),
    )
}

fn booked_on_every_node(name: &str, gpus: u32) -> Value {
    let mut object = on_the_rack(name, 3, gpus);
    let allocation = json!({
        "request": "a", "start": timestamp(EPOCH), "end": timestamp(EPOCH + 60), "count": 3,
        "nodes": NODES.map(|name| json!({"name": name, "count": 1})),
    });
    let booking = json!({"spec": object["spec"], "queues": ["rack"], "allocations": [allocation]});
    object["status"] = json!({"booking": booking});
    object
}

#[test]
fn a_relist_that_hid_a_deletion_puts_nothing_at_risk() {
    let now = EPOCH - 600;
    let mut planner = planner_with(&booked_on_every_node("gone", 4), now);
    planner.observe(Input::Reservation(applied(booked_on_every_node("next", 4))), now);
    planner.step(now, 0);
    planner.observe(Input::Reservation(WatchEvent::Listed(["next".into()].into())), now);
    let writes = planner.step(now, 48);
    let reasons = writes.iter().filter_map(|write| match &write.body {
        WriteBody::ReservationStatus(status) => Some(status.reason.clone()),
        _ => None,
    });
    assert_eq!(reasons.collect::<Vec<_>>(), [None]);
}

#[test]
fn what_a_faster_clock_finished_stays_finished() {
    for (phase, first_seen) in [("Completed", EPOCH), ("Expired", EPOCH + 60)] {
        let mut job = on_the_rack("job", 1, 1);
        let mut fast = planner_with(&job, first_seen);
        fast.run_to_completion(first_seen, |_| {});
        fast.run_to_completion(EPOCH + 60, |_| {});
        job["status"] = json!(fast.reservation_status("job"));
        assert_eq!(job["status"]["phase"], phase);

        let writes = planner_with(&job, EPOCH + 55).step(EPOCH + 55, 10);
        assert!(writes.iter().all(|write| write.target.kind == Kind::Queue), "{writes:?}");
    }
}

#[test]
fn a_request_is_answered_once_nodes_are_cleared_for_it() {
    let (spread, now) = (booked_on_every_node("spread", 1), EPOCH - 600);
    let mut planner = planner_with(&spread, now);
    planner.run_to_completion(now, |_| {});
    planner.observe(Input::Reservation(applied(on_the_rack("whole", 1, 4))), now);
    planner.run_to_completion(now, |_| {});
    assert_eq!(planner.reservation_status("whole").unwrap().phase, Some(Phase::Admitted));
}
