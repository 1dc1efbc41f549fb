//! The users' own controllers: they make pods for bookings, borrowers, and Spark drivers.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    promises::{
        Time,
        stored::{Amounts, Wave, has_finished, is_gated, key, requests, text, time},
        timestamp,
        workload::{EXITS_AT, GPU, NAMESPACES},
    },
    store::Key,
    world::{OTHER_NODE, SharedWorld, World},
};

pub const RESERVATION_LABEL: &str = "laycan.dev/reservation";
pub const QUEUE_LABEL: &str = "laycan.dev/queue";
/// The root that has nodes.
const QUEUE: &str = "rack";
/// A booking's pods are made this long before it starts.
const HEAD_START: Time = 6;

/// A gated pod with that label.
pub fn pod(namespace: &str, name: &str, label: (&str, &str), requests: Value) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name, "labels": {label.0: label.1}},
        "spec": {
            "schedulingGates": [{"name": "laycan.dev/admission"}],
            "terminationGracePeriodSeconds": 10,
            "containers": [{"name": "main", "resources": {"requests": requests}}],
        },
        "status": {"phase": "Pending"},
    })
}

/// Replaces the last run of that name. It does not go through laycan.
pub fn run_driver(world: &mut World, namespace: &str, name: &str, until: Time) {
    let id = format!("run-{}", world.store.log.len());
    let driver = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {
            "namespace": namespace, "name": name,
            "labels": {"spark-role": "driver", "spark-app-selector": id},
            "annotations": {EXITS_AT: timestamp(until)},
        },
        "spec": {"nodeName": OTHER_NODE, "containers": [{"name": "main"}]},
        "status": {"phase": "Pending"},
    });
    world.store.delete(&Key::of(&driver));
    world.store.apply(driver);
}

/// Starts the Spark drivers' controller, and if asked, those of booked pods and borrowers.
pub fn start(world: &SharedWorld, with_pods: bool) {
    let world = world.clone();
    tokio::spawn(async move {
        let mut last_runs = BTreeMap::new();
        loop {
            sleep(Duration::from_secs(2)).await;
            let mut world = world.lock();
            start_drivers(&mut world, &mut last_runs);
            if with_pods {
                clean_up(&mut world);
                create_booked_pods(&mut world);
                create_borrower(&mut world);
            }
        }
    });
}

/// One run for each wave, which ends early, on time or late. `last_runs` has, for each driver, the
/// start of the wave that it last ran for.
fn start_drivers(world: &mut World, last_runs: &mut BTreeMap<Key, Time>) {
    let now = world.time.now();
    let mut due = Vec::new();
    for booking in world.store.checker.bookings() {
        let name = booking.booking["spec"]["application"]["spark"]["name"].as_str();
        let wave = booking.waves.iter().find(|wave| (wave.start..wave.end).contains(&now));
        if let (Some(name), Some(wave)) = (name, wave) {
            let (namespace, name) = (booking.namespace().into(), name.into());
            due.push((Key { plural: "pods".into(), namespace, name }, wave.began, wave.end));
        }
    }
    for (driver, began, end) in due {
        if last_runs.get(&driver) < Some(&began)
            && world.store.get(&driver).is_none_or(has_finished)
        {
            let until = world.rng.i64(now..end + 20);
            run_driver(world, &driver.namespace, &driver.name, until);
            last_runs.insert(driver, began);
        }
    }
}

/// Deletes the pods that have finished, and those that never started and are no longer wanted.
fn clean_up(world: &mut World) {
    let is_done = |pod: &&Value| {
        let is_too_late = time(&pod["metadata"]["annotations"][EXITS_AT]) <= world.time.now();
        pod["metadata"]["labels"]["spark-role"].is_null()
            && pod["metadata"]["ownerReferences"][0]["kind"] != "Job"
            && (has_finished(pod) || (is_too_late && pod["spec"]["nodeName"].is_null()))
    };
    let done: Vec<_> = world.store.list("pods").filter(is_done).map(Key::of).collect();
    for key in done {
        world.store.delete(&key);
    }
}

/// Keeps as many pods as each booking has room for, replacing any that is evicted. A booking
/// with an `idleTimeout` or an idle rule is left unused in every other minute.
fn create_booked_pods(world: &mut World) {
    let now = world.time.now();
    let mut present = BTreeMap::<(String, Amounts), i64>::new();
    for pod in world.store.list("pods") {
        let metadata = &pod["metadata"];
        if let Some(name) = metadata["labels"][RESERVATION_LABEL].as_str() {
            let reservation = format!("{}/{name}", text(&metadata["namespace"]));
            *present.entry((reservation, requests(pod))).or_default() += 1;
        }
    }
    let mut missing = Vec::<(Key, Wave)>::new();
    for booking in world.store.checker.bookings().filter(|booking| booking.queue() == QUEUE) {
        let is_left_unused = (booking.booking["spec"]["idleTimeout"].is_string()
            || booking.booking["idle"].is_object())
            && now / 60 % 2 == 0;
        if is_left_unused || booking.job_uid().is_some() {
            continue;
        }
        let is_wanted = |wave: &&Wave| (wave.start - HEAD_START..wave.end - 10).contains(&now);
        for wave in booking.waves.iter().filter(is_wanted) {
            let spare = present.entry((key(&booking.object), wave.pod.clone())).or_default();
            for _ in *spare..wave.count {
                missing.push((Key::of(&booking.object), wave.clone()));
            }
            *spare = (*spare - wave.count).max(0);
        }
    }
    for (reservation, wave) in missing {
        let mut requests = json!({GPU: wave.pod[GPU].to_string()});
        if let Some(millicores) = wave.pod.get("cpu") {
            requests["cpu"] = json!(format!("{millicores}m"));
        }
        let overrun = if world.chance(30) { world.rng.i64(1..60) } else { -5 };
        let label = (RESERVATION_LABEL, &*reservation.name);
        create(world, &reservation.namespace, label, requests, wave.end + overrun);
    }
}

fn create_borrower(world: &mut World) {
    let is_waiting =
        |pod: &&Value| pod["metadata"]["labels"][QUEUE_LABEL].is_string() && is_gated(pod);
    if world.store.list("pods").filter(is_waiting).count() >= 2 || !world.chance(25) {
        return;
    }
    let namespace = world.rng.choice(NAMESPACES).unwrap();
    let requests = json!({GPU: world.rng.u8(1..=4).to_string()});
    let until = world.time.now() + world.rng.i64(30..240);
    create(world, namespace, (QUEUE_LABEL, QUEUE), requests, until);
}

fn create(world: &mut World, namespace: &str, label: (&str, &str), requests: Value, until: Time) {
    let name = format!("{}-{}", label.1, world.store.log.len());
    let mut pod = pod(namespace, &name, label, requests);
    pod["metadata"]["annotations"] = json!({EXITS_AT: timestamp(until)});
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "all", "uid": "all", "controller": true});
    pod["metadata"]["ownerReferences"] = json!([owner]);
    pod["spec"]["terminationGracePeriodSeconds"] = json!(world.rng.choice([1, 10, 30]));
    if label.0 == QUEUE_LABEL && world.chance(25) {
        pod["spec"]["activeDeadlineSeconds"] = json!(until - world.time.now());
    }
    world.store.apply(pod);
}
