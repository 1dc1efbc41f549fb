//! The same world with no random faults, for tests that tell one story.

use std::{sync::Arc, time::Duration};

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::{
    faults::ReplicaFault,
    nodes,
    promises::{
        Time,
        workload::{self, GPU},
    },
    replica,
    store::Key,
    world::{self, SharedWorld, World},
};

/// On the hour.
pub const EPOCH: Time = 1_800_000_000;

pub struct Story(SharedWorld);

impl Story {
    /// Tells a story on the workload's cluster, and gives what the checker found.
    pub fn verdict(replicas: u8, story: impl AsyncFnOnce(&Self)) -> Option<String> {
        world::run(0, async {
            let mut world = World::new(Rng::with_seed(0), EPOCH, 0);
            world.set_up_cluster();
            let this = Self::start(world, replicas);
            story(&this).await;
            this.world().store.violation.take()
        })
    }

    /// The same, for a story in which every promise is kept.
    pub fn tell(replicas: u8, story: impl AsyncFnOnce(&Self)) {
        if let Some(violation) = Self::verdict(replicas, story) {
            panic!("{violation}");
        }
    }

    pub fn start(world: World, replicas: u8) -> Self {
        let world = Arc::new(Mutex::new(world));
        for _ in 0..replicas {
            replica::start(&world);
        }
        nodes::start(&world);
        Self(world)
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock()
    }

    pub fn apply(&self, object: Value) -> Key {
        let key = Key::of(&object);
        self.world().store.apply(object);
        key
    }

    /// Sets its spec to the workload's, with `changes`.
    pub fn edit_rack(&self, changes: Value) -> Key {
        let mut rack = workload::rack();
        json_patch::merge(&mut rack["spec"], &changes);
        self.apply(rack)
    }

    pub fn get(&self, key: &Key) -> Value {
        self.world().store.get(key).cloned().unwrap_or_default()
    }

    pub fn status(&self, key: &Key) -> Value {
        self.get(key)["status"].take()
    }

    /// Lets the simulated time pass until so many seconds after [`EPOCH`].
    pub async fn run_until(&self, second: Time) {
        let left = EPOCH + second - self.world().time.now();
        sleep(Duration::from_secs(left.try_into().expect("that time has passed"))).await;
    }

    /// For at most a simulated minute.
    pub async fn wait_for(&self, what: &str, holds: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !holds() {
            let violation = self.world().store.violation.clone();
            assert!(Instant::now() < deadline, "never {what}; the checker found {violation:?}");
            sleep(Duration::from_millis(200)).await;
        }
    }

    pub async fn wait_for_phase(&self, key: &Key, phase: &str) {
        self.wait_for(&format!("{key:?} {phase}"), || self.status(key)["phase"] == phase).await;
    }

    pub fn has_event(&self, key: &Key, reason: &str) -> bool {
        let is_it =
            |event: &Value| event["regarding"]["name"] == key.name && event["reason"] == reason;
        self.world().store.events.iter().any(is_it)
    }

    pub fn stall_watches(&self, plural: &str, seconds: u64) {
        let until = Instant::now() + Duration::from_secs(seconds);
        self.world().stalled_until.insert(plural.into(), until);
    }

    /// Waits until another process has taken the Lease.
    pub async fn fail_leader(&self, fault: ReplicaFault) {
        let holder = || self.get(&Key::lease())["spec"]["holderIdentity"].take();
        let (before, leader) = (holder(), self.world().leader().unwrap());
        self.world().replicas[leader].next_fault = Some((fault, 0));
        self.wait_for("another leader", || holder() != before).await;
    }
}

/// A Reservation of `pods` pods of `gpus` GPUs each, in the namespace `red`.
pub fn reservation(name: &str, pods: u32, gpus: u32, duration: &str, mut spec: Value) -> Value {
    spec["requests"] =
        json!([{"name": "a", "count": pods, "resources": {GPU: gpus}, "duration": duration}]);
    workload::reservation("red", name, spec)
}

/// So many seconds after [`EPOCH`].
pub fn at(second: Time) -> Value {
    json!(crate::promises::timestamp(EPOCH + second))
}
