//! Promises 1 and 2, in the situations that have broken them or could.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use crate::{
    faults::{Flaw, ReplicaFault},
    story::{Story, at, reservation},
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
