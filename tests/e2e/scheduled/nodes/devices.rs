//! GPUs that a DRA driver offers in ResourceSlices, and that pods claim.

use serde_json::{Value, json};

use super::story::*;
use crate::harness::*;

const DRIVER: &str = "gpu.example.com";

/// Two nodes that each have 8 GPUs and a device of another type, and templates that claim them.
async fn pool_of_slices(name: &'static str) -> Story {
    let devices = json!({"resource": GPU, "deviceClassName": name, "driver": DRIVER, "attributes": {"type": "gpu"}});
    let story = Story::new(name, 2, json!({"devices": [devices]})).await;
    let object = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name, "namespace": story.name}, "spec": spec});
    let expression =
        format!("device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'");
    let mut objects = vec![object(
        "DeviceClass",
        name,
        json!({"selectors": [{"cel": {"expression": expression}}]}),
    )];
    for node in [story.node(0), story.node(1)] {
        story
            .patch_status(NODE, &node, json!({"allocatable": {GPU: null}, "capacity": {GPU: null}}))
            .await;
        let device = |index| json!({"name": format!("d{index}"), "attributes": {"type": {"string": if index < 8 { "gpu" } else { "nic" }}}});
        let pool = json!({"name": node, "generation": 1, "resourceSliceCount": 1});
        let spec = json!({"driver": DRIVER, "nodeName": node, "pool": pool, "devices": Vec::from_iter((0..9).map(device))});
        objects.push(object("ResourceSlice", &node, spec));
    }
    for (template, exactly) in [
        ("eight", json!({"deviceClassName": name, "count": 8})),
        ("all", json!({"deviceClassName": name, "allocationMode": "All"})),
        ("other", json!({"deviceClassName": "unlisted"})),
    ] {
        let spec =
            json!({"spec": {"devices": {"requests": [{"name": "gpus", "exactly": exactly}]}}});
        objects.push(object("ResourceClaimTemplate", template, spec));
    }
    story.apply(json!({"apiVersion": "v1", "kind": "List", "items": objects})).await;
    story.wait_for_node_changes().await;
    story.wait_for_gpus(16).await;
    story
}

fn claim(spec: &mut Value, template: &str) {
    spec["resourceClaims"] = json!([{"name": "gpus", "resourceClaimTemplateName": template}]);
    spec["containers"][0]["resources"] = json!({"claims": [{"name": "gpus"}]});
}

fn claiming(mut pod: Value, template: &str) -> Value {
    claim(&mut pod["spec"], template);
    pod
}

#[tokio::test]
async fn claims_are_lent_and_taken_back() {
    let story = pool_of_slices("claims").await;
    for name in ["borrower-0", "borrower-1"] {
        story.start_pod(claiming(gated_pod(name, ("queue", story.name), 0), "eight")).await;
    }
    story.create(POD, claiming(gated_pod("third", ("queue", story.name), 0), "eight")).await;
    assert!(story.wait_for_pod_event("third", "WaitingForRoom").await.contains(GPU));

    let nodes = story.book(story.request("train", 1, 8, 3)).await;
    assert_eq!(
        [story.start_pod(claiming(booked_pod("worker", "train", 0), "eight")).await],
        *nodes
    );
    assert_eq!(story.pods_named("borrower").await.len(), 1);
    story.wait_for(RESERVATION, "train", "used", |it| it["status"]["used"][GPU] == "8").await;
    story.admin().run("fit -q claims --gpus 16 --at +2h --for 1h").await.expect(0, &[]);
}

#[tokio::test]
async fn a_job_books_what_it_claims_and_other_claims_are_refused() {
    let story = pool_of_slices("job-claims").await;
    for (template, why) in [
        ("all", "allocationMode All"),
        ("other", "\"unlisted\""),
        ("missing", "no ResourceClaimTemplate"),
    ] {
        story.create(POD, claiming(gated_pod(template, ("queue", story.name), 0), template)).await;
        assert!(story.wait_for_pod_event(template, "UncountableClaim").await.contains(why));
        assert!(is_gated(&story.get(POD, template).await));
    }
    for template in ["all", "eight"] {
        let mut job = booking_job(&format!("job-{template}"), story.name, 2, 0);
        claim(&mut job["spec"]["template"]["spec"], template);
        story.create(JOB, job).await;
    }
    story.wait_for_event(JOB, "job-all", |event| event["reason"] == "UncountableClaim").await;
    story.run_pod(&story.pod_of("job-eight", "").await).await;
    let [reservation] = &story.list(RESERVATION).await[..] else { panic!("one Job is booked") };
    assert_eq!(reservation["spec"]["requests"][0]["resources"], json!({GPU: "8"}));
}
