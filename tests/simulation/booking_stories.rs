//! Promises 1 and 2, in the situations that have broken them or could.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    faults::{Flaw, ReplicaFault, break_allocation, give_newer_value},
    pods::run_driver,
    promises::{stored::condition, workload},
    store::{Key, LEASE_NAME, LEASE_NAMESPACE},
    story::{EPOCH, Story, at, reservation},
};

/// Two requests for all of a queue. The first one's yes arrives after its sender has crashed and a
/// successor has answered the second.
fn late_yes(flaw: Option<Flaw>) -> Option<String> {
    Story::verdict(1, async |story| {
        let spec = json!({"queueName": "ml", "start": at(600)});
        let first = story.apply(reservation("first", 1, 8, "1m", spec.clone()));
        story.world().flaw = flaw;
        story.world().held_until.insert(first, Instant::now() + Duration::from_secs(60));
        story.run_until(3).await;

        story.world().replicas[0].next_fault = Some((ReplicaFault::Crash, 0));
        story.run_until(4).await;
        let mut second = reservation("second", 1, 8, "1m", spec);
        second["spec"]["priority"] = json!(1);
        story.apply(second);
        story.run_until(75).await;
    })
}

#[test]
fn without_the_fence_the_checker_finds_an_overcommit() {
    assert_eq!(late_yes(None), None);
    let failure = late_yes(Some(Flaw::NoFence)).expect("the checker saw nothing wrong");
    assert!(failure.contains(r#"promise 1: Queue("ml") has 16 of 8"#), "{failure}");
}

#[test]
fn a_booking_that_was_told_it_stays_booked_gets_notice_of_a_later_shortage() {
    Story::tell(1, async |story| {
        story.edit_rack(json!({"placement": "Pool"}));
        let spec = json!({"queueName": "rack", "start": at(600)});
        let keys = ["a", "b", "c", "d"]
            .map(|name| story.apply(reservation(name, 1, 3, "1m", spec.clone())));
        let last = &keys[3];
        story.wait_for_phase(last, "Admitted").await;
        story.edit_rack(json!({"placement": "Nodes"}));

        story.run_until(150).await;
        assert_eq!(condition(&story.get(last), "AtRisk")["reason"], "Fragmented");
        story.apply(workload::node("n1", false));
        story.run_until(260).await;
        assert_eq!(story.status(last)["phase"], "Admitted");
        story.run_until(280).await;
        assert_eq!(story.status(last)["reason"], "Revoked");
    });
}

#[test]
fn a_leader_that_returns_does_not_end_a_later_run_of_an_application() {
    Story::tell(2, async |story| {
        let partition = ReplicaFault::Partition(Duration::from_secs(16));
        let spec = json!({
            "queueName": "ml",
            "recurrence": {"schedule": "1,3 * * * *"},
            "application": {"spark": {"name": "etl"}},
        });
        let series = story.apply(reservation("series", 1, 1, "100s", spec));
        story.run_until(60).await;
        run_driver(&mut story.world(), "red", "etl", EPOCH + 80);
        story.run_until(100).await;
        assert_eq!(story.status(&series)["application"]["ended"], true);
        assert_eq!(story.status(&series)["phase"], "Admitted");
        let first_leader = story.world().leader();
        story.fail_leader(partition).await;

        story.run_until(180).await;
        run_driver(&mut story.world(), "red", "etl", EPOCH + 600);
        story.run_until(200).await;
        story.fail_leader(partition).await;
        assert_eq!(story.world().leader(), first_leader);
        story.run_until(250).await;
        assert_eq!(story.status(&series)["phase"], "Active");
        assert_eq!(story.status(&series)["application"]["state"], "RUNNING");
    });
}

fn unreadable_booking_keeps_its_room(corrupt: fn(&mut Value)) {
    Story::tell(1, async |story| {
        let spec = json!({"queueName": "ml", "start": at(600)});
        let first = story.apply(reservation("first", 1, 8, "1m", spec.clone()));
        story.wait_for_phase(&first, "Admitted").await;
        let booking = story.status(&first)["booking"].take();
        let corrupted =
            story.world().store.update(&first, |first| corrupt(&mut first["status"]["booking"]));
        story.fail_leader(ReplicaFault::Crash).await;

        let second = story.apply(reservation("second", 1, 8, "1m", spec));
        story.wait_for_phase(&second, "Waitlisted").await;
        let risk = |key: &Key| condition(&story.get(key), "AtRisk")["reason"].clone();
        story.wait_for("reported", || risk(&first) == "UnreadableBooking").await;
        assert_eq!(story.status(&first)["booking"], corrupted["status"]["booking"]);

        story.world().store.update(&first, |first| first["status"]["booking"] = booking);
        story.wait_for("readable again", || risk(&first) == "NoShortage").await;
        story.world().store.delete(&first);
        story.wait_for_phase(&second, "Admitted").await;
    });
}

#[test]
fn a_booking_with_a_newer_value_keeps_its_room_over_a_restart() {
    unreadable_booking_keeps_its_room(give_newer_value);
}

#[test]
fn a_booking_with_a_broken_allocation_keeps_its_room_over_a_restart() {
    unreadable_booking_keeps_its_room(break_allocation);
}

#[test]
fn a_backlog_is_answered_with_one_write_each_though_its_leader_crashes() {
    const BACKLOG: usize = 120;
    Story::tell(2, async |story| {
        let submit = |index: usize| {
            let spec = json!({"queueName": "ml", "start": at(600 + 10 * index as i64)});
            story.apply(reservation(&format!("job-{index}"), 1, 8, "10s", spec))
        };
        let answers = || {
            let world = story.world();
            let revisions = world.store.log.iter().filter(|it| it.plural == "reservations");
            let objects = revisions.map(|it| serde_json::from_slice::<Value>(&it.event).unwrap());
            objects.filter(|event| event["object"]["status"]["phase"] == "Admitted").count()
        };
        story.run_until(5).await;
        let keys: Vec<_> = (0..BACKLOG).map(submit).collect();
        while answers() < BACKLOG / 3 {
            assert!(story.world().time.now() < EPOCH + 65, "the backlog is not answered");
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        assert!(answers() < BACKLOG, "there is no backlog left to crash in");
        story.fail_leader(ReplicaFault::Crash).await;
        for key in keys.iter().chain([&submit(BACKLOG)]) {
            story.wait_for_phase(key, "Admitted").await;
        }
        assert_eq!(answers(), BACKLOG + 1);
    });
}

#[test]
fn a_leader_whose_clock_is_behind_its_predecessors_keeps_the_lease() {
    Story::tell(2, async |story| {
        let lease = story.apply(json!({
            "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
            "metadata": {"namespace": LEASE_NAMESPACE, "name": LEASE_NAME},
            "spec": {"renewTime": at(100), "leaseTransitions": 0},
        }));
        story.run_until(90).await;
        assert_eq!(story.get(&lease)["spec"]["leaseTransitions"], 1);
    });
}

#[test]
fn a_later_run_with_the_same_id_releases_its_own_occurrence() {
    Story::tell(1, async |story| {
        let spec = json!({
            "queueName": "ml",
            "recurrence": {"schedule": "1,3 * * * *"},
            "application": {"spark": {"name": "etl"}},
        });
        let series = story.apply(reservation("series", 1, 1, "100s", spec));
        let driver = Key { plural: "pods".into(), namespace: "red".into(), name: "etl".into() };
        for start in [60, 180] {
            story.run_until(start).await;
            run_driver(&mut story.world(), "red", "etl", EPOCH + start + 20);
            story.world().store.update(&driver, |pod| {
                pod["metadata"]["labels"]["spark-app-selector"] = json!("same")
            });
            story.run_until(start + 40).await;
            assert_eq!(story.status(&series)["phase"], "Admitted", "from {start}");
        }
    });
}
