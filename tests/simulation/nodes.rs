//! A model scheduler and kubelet. Like the checker, they take nothing from laycan.

use std::{cmp::Reverse, time::Duration};

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    job_controller,
    promises::{
        stored::{
            Amounts, amounts, condition, has_finished, is_gated, items, requests, text, time,
        },
        workload::{EXITS_AT, GPU},
    },
    store::Key,
    world::{SharedWorld, World},
};

/// Runs both, the Job controller and the checker's own clock, once a second.
pub fn start(world: &SharedWorld) {
    let world = world.clone();
    tokio::spawn(async move {
        // Out of step with the operator, whose passes are at the top of each second.
        sleep(Duration::from_millis(400)).await;
        loop {
            {
                let mut world = world.lock();
                run_kubelets(&mut world);
                job_controller::run(&mut world);
                schedule(&mut world);
                world.store.tick();
            }
            sleep(Duration::from_secs(1)).await;
        }
    });
}

/// No pod here tolerates a taint.
fn takes_pods(node: &Value) -> bool {
    condition(node, "Ready")["status"] == "True"
        && node["spec"]["unschedulable"] != true
        && items(&node["spec"]["taints"]).next().is_none()
}

fn run_kubelets(world: &mut World) {
    let now = world.time.now();
    let nodes = world.store.snapshot("nodes", |node| condition(node, "Ready")["status"] != "False");
    let up: Vec<_> = nodes.iter().map(|node| &node["metadata"]["name"]).collect();
    for pod in &world.store.snapshot("pods", |pod| pod["spec"]["nodeName"].is_string()) {
        let key = Key::of(pod);
        let is_due = |field: &Value| field.is_string() && time(field) <= now;
        if is_due(&pod["metadata"]["deletionTimestamp"]) {
            world.store.delete(&key);
        } else if has_finished(pod) {
            continue;
        } else if !up.contains(&&pod["spec"]["nodeName"]) {
            finish(world, &key, "Failed");
        } else if is_due(&pod["metadata"]["annotations"][EXITS_AT]) {
            finish(world, &key, "Succeeded");
        } else if pod["status"]["phase"] != "Running" {
            let started = world.in_seconds(0);
            world.store.update(&key, |pod| {
                pod["status"]["phase"] = json!("Running");
                pod["status"]["startTime"] = started;
            });
        }
    }
}

fn finish(world: &mut World, key: &Key, phase: &str) {
    let container = json!({
        "name": "main", "image": "none", "imageID": "", "ready": false, "restartCount": 0,
        "state": {"terminated": {"exitCode": i32::from(phase == "Failed"), "finishedAt": world.in_seconds(0)}},
    });
    world.store.update(key, |pod| {
        pod["status"]["phase"] = json!(phase);
        pod["status"]["containerStatuses"] = json!([container]);
    });
}

/// Binds each pod to the node that it prefers, or else to the emptiest, as Kubernetes does.
fn schedule(world: &mut World) {
    let is_schedulable = |pod: &Value| pod["spec"]["nodeName"].is_null() && !is_gated(pod);
    for pod in world.store.snapshot("pods", is_schedulable) {
        let affinity = &pod["spec"]["affinity"]["nodeAffinity"];
        let required = &affinity["requiredDuringSchedulingIgnoredDuringExecution"];
        let preferred = &affinity["preferredDuringSchedulingIgnoredDuringExecution"];
        let mut candidates = Vec::new();
        for node in world.store.list("nodes").filter(|node| takes_pods(node)) {
            let free = free_on(world, node);
            let fits = requests(&pod).iter().all(|(resource, wanted)| *wanted <= free[resource]);
            let is_allowed = required.is_null()
                || items(&required["nodeSelectorTerms"]).any(|term| matches(term, node));
            if fits && is_allowed {
                let is_preferred = items(preferred).any(|term| matches(&term["preference"], node));
                candidates
                    .push((Reverse((is_preferred, free[GPU])), text(&node["metadata"]["name"])));
            }
        }
        let node = candidates.into_iter().min().map(|(_, name)| json!(name));
        world.store.update(&Key::of(&pod), |pod| {
            let mut scheduled = json!({"type": "PodScheduled", "status": "True"});
            match node {
                Some(node) => pod["spec"]["nodeName"] = node,
                None => {
                    (scheduled["status"], scheduled["reason"]) =
                        (json!("False"), json!("Unschedulable"))
                }
            }
            pod["status"]["conditions"] = json!([scheduled]);
        });
    }
}

fn free_on(world: &World, node: &Value) -> Amounts {
    let mut free = amounts(&node["status"]["allocatable"]);
    for pod in world.store.list("pods") {
        if pod["spec"]["nodeName"] == node["metadata"]["name"] && !has_finished(pod) {
            for (resource, amount) in requests(pod) {
                *free.get_mut(&resource).unwrap() -= amount;
            }
        }
    }
    free
}

fn matches(term: &Value, node: &Value) -> bool {
    let holds = |requirement: &Value, value: &Value| {
        let is_listed = items(&requirement["values"]).any(|listed| listed == value);
        match text(&requirement["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => !value.is_null(),
            other => panic!("the model scheduler has no operator {other}"),
        }
    };
    let metadata = &node["metadata"];
    items(&term["matchExpressions"]).all(|one| holds(one, &metadata["labels"][text(&one["key"])]))
        && items(&term["matchFields"]).all(|one| holds(one, &metadata["name"]))
}
