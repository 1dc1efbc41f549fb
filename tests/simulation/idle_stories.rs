//! Lending and releasing idle bookings, and what a budget keeps from being lent.

use serde_json::{Value, json};

use crate::{
    faults::ReplicaFault,
    pod_stories::gpu_pod,
    pods::{QUEUE_LABEL, RESERVATION_LABEL, pod},
    promises::{stored::text, workload::GPU},
    store::Key,
    story::{Story, at, reservation},
};

/// All of the rack, from second 10.
fn hoard(story: &Story) -> Key {
    story.apply(reservation("hoard", 3, 4, "15m", json!({"queueName": "rack", "start": at(10)})))
}

fn borrowers(story: &Story, count: usize, gpus: u32) -> Vec<Key> {
    (0..count)
        .map(|index| {
            story.apply(gpu_pod(&format!("borrower-{index}"), (QUEUE_LABEL, "rack"), gpus))
        })
        .collect()
}

fn running(story: &Story, pods: &[Key]) -> usize {
    let is_running = |pod: &Value| {
        pod["spec"]["nodeName"].is_string() && pod["metadata"]["deletionTimestamp"].is_null()
    };
    pods.iter().filter(|pod| is_running(&story.get(pod))).count()
}

#[test]
fn idle_room_is_lent_and_comes_back_within_the_lead_time() {
    for placement in ["Nodes", "Pool"] {
        Story::tell(1, async |story| {
            story.edit_rack(json!({"placement": placement, "idle": {"lendAfter": "30s"}}));
            let booking = hoard(story);
            story.wait_for_phase(&booking, "Admitted").await;
            let borrowers = borrowers(story, 6, 2);
            story.run_until(39).await;
            assert_eq!(running(story, &borrowers), 0);
            story.run_until(55).await;
            assert_eq!(running(story, &borrowers), 6, "{placement}");
            assert_eq!(story.status(&booking)["lent"], json!({GPU: "12"}));

            let own = [story.apply(gpu_pod("own", (RESERVATION_LABEL, "hoard"), 4))];
            story.run_until(55 + 20).await;
            assert_eq!((running(story, &own), running(story, &borrowers)), (1, 4), "{placement}");
            story.run_until(120).await;
            assert_eq!(running(story, &borrowers), 4);
            assert!(!story.has_event(&booking, "AtRisk"), "{placement}");
            assert_eq!(story.status(&booking)["usedSummary"], "4 nvidia.com/gpu");
        });
    }
}

#[test]
fn what_a_pod_leaves_of_its_node_is_lent_too_and_each_part_waits_its_own_time() {
    Story::tell(1, async |story| {
        story.edit_rack(json!({"idle": {"lendAfter": "30s"}}));
        let booking = hoard(story);
        story.wait_for_phase(&booking, "Admitted").await;
        let own = [("a", 4), ("b", 4), ("c", 1)]
            .map(|(name, gpus)| story.apply(gpu_pod(name, (RESERVATION_LABEL, "hoard"), gpus)));
        let borrowers = borrowers(story, 8, 1);
        story.run_until(60).await;
        assert_eq!((running(story, &own), running(story, &borrowers)), (3, 3));
        story.world().store.delete(&own[0]);
        story.run_until(89).await;
        assert_eq!(running(story, &borrowers), 3);
        story.run_until(95).await;
        assert_eq!(running(story, &borrowers), 7);
    });
}

#[test]
fn a_borrower_that_states_a_run_time_gets_idle_room_too() {
    Story::tell(1, async |story| {
        story.edit_rack(json!({"idle": {"lendAfter": "30s"}}));
        story.wait_for_phase(&hoard(story), "Admitted").await;
        let mut borrower = gpu_pod("borrower", (QUEUE_LABEL, "rack"), 4);
        borrower["spec"]["activeDeadlineSeconds"] = json!(3600);
        let borrower = [story.apply(borrower)];
        story.run_until(50).await;
        assert_eq!(running(story, &borrower), 1);
    });
}

#[test]
fn a_new_leader_evicts_nobody_from_lent_room() {
    Story::tell(2, async |story| {
        story.edit_rack(json!({"idle": {"lendAfter": "30s"}}));
        story.wait_for_phase(&hoard(story), "Admitted").await;
        let borrowers = borrowers(story, 3, 4);
        story.run_until(60).await;
        story.fail_leader(ReplicaFault::Crash).await;
        story.run_until(180).await;
        assert_eq!(running(story, &borrowers), 3);
    });
}

#[test]
fn a_pod_with_no_gpu_does_not_keep_an_idle_booking_and_the_warning_comes_once() {
    Story::tell(2, async |story| {
        // The checker takes any pod for use.
        story.world().store.is_checked = false;
        story.edit_rack(json!({"idle": {"releaseAfter": "4m"}}));
        let booking = hoard(story);
        story.apply(pod("red", "sleeper", (RESERVATION_LABEL, "hoard"), json!({"cpu": "1"})));
        story.run_until(128).await;
        assert!(!story.has_event(&booking, "ReleaseAhead"));
        story.run_until(140).await;
        assert_eq!(story.status(&booking)["releaseAt"], at(250));
        story.fail_leader(ReplicaFault::Crash).await;
        story.run_until(249).await;
        assert_eq!(story.status(&booking)["phase"], "Active");
        story.run_until(252).await;
        assert_eq!(story.status(&booking)["phase"], "Completed");
        let reasons: Vec<_> = story
            .world()
            .store
            .events
            .iter()
            .map(|it| text(&it["reason"]).to_owned())
            .filter(|it| it.starts_with("Release"))
            .collect();
        assert_eq!(reasons, ["ReleaseAhead", "ReleasedIdle"]);
    });
}

#[test]
fn a_pod_that_comes_after_the_warning_keeps_the_booking() {
    Story::tell(1, async |story| {
        story.edit_rack(json!({"idle": {"releaseAfter": "2m"}}));
        let booking = hoard(story);
        story.run_until(100).await;
        assert!(story.has_event(&booking, "ReleaseAhead"));
        story.apply(gpu_pod("own", (RESERVATION_LABEL, "hoard"), 1));
        story.run_until(300).await;
        assert_eq!(story.status(&booking)["phase"], "Active");
        assert!(story.status(&booking)["releaseAt"].is_null());
    });
}

#[test]
fn a_rule_that_is_added_later_leaves_a_booking_alone() {
    Story::tell(1, async |story| {
        let booking = hoard(story);
        story.wait_for_phase(&booking, "Admitted").await;
        story.edit_rack(json!({"idle": {"lendAfter": "10s", "releaseAfter": "20s"}}));
        let borrowers = borrowers(story, 1, 1);
        story.run_until(120).await;
        assert_eq!(story.status(&booking)["phase"], "Active");
        assert_eq!(running(story, &borrowers), 0);
    });
}

#[test]
fn a_spent_budget_gates_new_borrowers_and_stops_none() {
    Story::tell(1, async |story| {
        story.edit_rack(json!({"budget": {"period": "Day", "hours": {GPU: 0.2}}}));
        story.apply(reservation("job", 1, 4, "1m", json!({"queueName": "rack", "start": at(200)})));
        let first = borrowers(story, 1, 4);
        story.run_until(150).await;
        let late = [story.apply(gpu_pod("late", (QUEUE_LABEL, "rack"), 1))];
        let booked = [story.apply(gpu_pod("booked", (RESERVATION_LABEL, "job"), 4))];
        story.run_until(210).await;
        assert_eq!([&first[..], &late, &booked].map(|pods| running(story, pods)), [1, 0, 1]);
        assert!(story.has_event(&late[0], "OverBudget"));
    });
}
