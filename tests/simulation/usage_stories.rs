//! What is recorded, against figures that can be worked out by hand.

use std::time::Duration;

use serde_json::json;

use crate::{
    faults::ReplicaFault,
    pod_stories::gpu_pod,
    pods::{QUEUE_LABEL, RESERVATION_LABEL},
    promises::usage::Recorded,
    story::{Story, at, reservation},
};

#[test]
fn leaders_that_fail_count_nothing_twice_and_lose_little() {
    const FAULTS: [ReplicaFault; 4] = [
        ReplicaFault::Crash,
        ReplicaFault::Terminate,
        ReplicaFault::Pause(Duration::from_secs(90)),
        ReplicaFault::Partition(Duration::from_secs(90)),
    ];
    /// The minute that was being counted, and the time with no leader.
    const LOST_BY_A_FAULT: i64 = 60 + 20;

    Story::tell(2, async |story| {
        let spec = json!({"queueName": "rack", "start": at(30)});
        let booking = story.apply(reservation("job", 2, 4, "1100s", spec));
        let booked = story.apply(gpu_pod("booked", (RESERVATION_LABEL, "job"), 3));
        story.run_until(30).await;
        let borrower = story.apply(gpu_pod("borrower", (QUEUE_LABEL, "rack"), 2));
        for (fault, second) in FAULTS.into_iter().zip([179, 400, 659, 900]) {
            story.run_until(second).await;
            story.fail_leader(fault).await;
        }
        story.run_until(1100).await;
        for key in [&booked, &borrower, &booking] {
            story.world().store.delete(key);
        }
        story.run_until(1500).await;

        let Recorded { booked, used, borrowed } = story.world().store.checker.usage.recorded("red");
        let held = 1070 - 4 * LOST_BY_A_FAULT..=1070;
        assert_eq!(booked, 8 * 1070);
        assert!(held.contains(&(used / 3)) && held.contains(&(borrowed / 2)), "{used}, {borrowed}");

        // Once the last are merged, nothing more is written.
        story.run_until(2200).await;
        let records = || story.world().store.list("usagerecords").cloned().collect::<Vec<_>>();
        let merged = records();
        story.run_until(2500).await;
        assert_eq!((merged.len(), &merged), (2, &records()));
    });
}
