//! What users do to Jobs that book themselves.

use serde_json::{Value, json};

use crate::{
    job_controller::job,
    promises::{
        stored::{has_job_finished, seconds, text},
        workload::{NAMESPACES, STOPPED_BY_OWNER},
    },
    store::Key,
    world::World,
};

/// A few names, used again and again.
const NAMES: usize = 12;

/// One action, drawn from the seed.
pub fn act(world: &mut World) {
    let slot = world.rng.usize(..NAMES);
    let mut new = draw_job(world, &format!("j{slot}"));
    new["metadata"]["namespace"] = json!(NAMESPACES[slot % 2]);
    let key = Key::of(&new);
    let Some(stored) = world.store.get(&key) else { return world.store.apply(new) };
    let has_finished = has_job_finished(stored);
    let is_suspended_by_user = stored["metadata"]["annotations"][STOPPED_BY_OWNER].is_string();
    let is_running = stored["spec"]["suspend"] != true;
    match world.rng.u8(..10) {
        _ if is_suspended_by_user => resume(world, &key),
        choice if has_finished || choice < 2 => {
            world.store.delete(&key);
            world.store.apply(new);
        }
        2..5 => extend(world, &key, 30),
        5..8 if is_running => suspend(world, &key),
        8 => delete_reservation(world, &key),
        _ => {}
    }
}

/// Most end well before their time, and some overrun it.
fn draw_job(world: &mut World, name: &str) -> Value {
    let duration = world.rng.i64(30..150);
    let runs_for = world.rng.choice([5, duration / 2, duration - 5, duration + 60]).unwrap();
    let mut job = job(name, world.rng.u32(1..=3), world.rng.u32(2..=4), duration, runs_for);
    if world.chance(15) {
        job["metadata"]["labels"]["laycan.dev/book"] = json!("ml");
    }
    let annotations = &mut job["metadata"]["annotations"];
    if world.chance(40) {
        annotations["laycan.dev/restartable"] = json!("true");
    }
    if world.chance(20) {
        annotations["laycan.dev/at-end"] = json!("Stop");
    }
    if world.chance(25) {
        let key = world.rng.choice(["laycan.dev/start", "laycan.dev/earliest-start"]).unwrap();
        let delay = world.rng.i64(10..200);
        annotations[key] = world.in_seconds(delay);
    }
    job
}

pub fn extend(world: &mut World, job: &Key, by: i64) {
    world.store.update(job, |job| {
        let duration = &mut job["metadata"]["annotations"]["laycan.dev/duration"];
        *duration = json!(format!("{}s", seconds(text(duration)) + by));
    });
}

pub fn suspend(world: &mut World, job: &Key) {
    set_suspend(world, job, true, json!("true"));
}

pub fn resume(world: &mut World, job: &Key) {
    set_suspend(world, job, false, Value::Null);
}

fn set_suspend(world: &mut World, job: &Key, suspend: bool, mark: Value) {
    let patch = json!({"metadata": {"annotations": {STOPPED_BY_OWNER: mark}}, "spec": {"suspend": suspend}});
    world.store.update(job, |job| json_patch::merge(job, &patch));
}

pub fn delete_reservation(world: &mut World, job: &Key) {
    if let Some(key) = reservation_of(world, job) {
        world.store.request_deletion(&key);
    }
}

pub fn reservation_of(world: &World, job: &Key) -> Option<Key> {
    let uid = &world.store.get(job)?["metadata"]["uid"];
    let mut all = world.store.list("reservations");
    all.find(|it| it["metadata"]["ownerReferences"][0]["uid"] == *uid).map(Key::of)
}
