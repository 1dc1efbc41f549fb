//! One run: a storm of requests and faults, then a calm in which everything must be decided.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    promises::{
        timestamp,
        workload::{self, Action, GPU, NAMESPACES, NODES, Workload},
    },
    replica::{LEASE_NAME, LEASE_NAMESPACE, Machine, Mishap},
    store::Key,
    world::{Sabotage, Shared, World},
};

/// Longer than a list or a watch that hangs, a takeover and a skewed clock together.
const RECOVERY: Duration = Duration::from_secs(240);

#[derive(Debug, PartialEq)]
pub struct Report {
    pub failure: Option<String>,
    /// Of every revision.
    pub digest: u64,
    pub counts: BTreeMap<&'static str, u64>,
}

fn runtime() -> tokio::runtime::Runtime {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap()
}

/// Two requests for all of a queue. The first one's yes arrives after its sender has crashed and a
/// successor has answered the second. Gives what the checker found.
pub fn late_yes(sabotage: Option<Sabotage>) -> Option<String> {
    runtime().block_on(async {
        let mut world = World::new(0, sabotage, false);
        world.furnish();
        let request = json!({"name": "all", "resources": {GPU: 8}, "count": 1, "duration": "1m"});
        let start = timestamp(world.timeline.now() + 600);
        let spec = json!({"queueName": "ml", "start": start, "requests": [request]});
        let [first, mut second] =
            ["first", "second"].map(|name| workload::reservation("red", name, spec.clone()));
        second["spec"]["priority"] = json!(1);
        world.jams.insert(Key::of(&first), Instant::now() + Duration::from_secs(60));
        world.store.apply(first);
        Machine::calm(&mut world, &[]);

        let world = Arc::new(Mutex::new(world));
        let machine = Machine::boot(&world, 0);
        sleep(Duration::from_secs(3)).await;
        machine.befall(Mishap::Crash, 0);
        world.lock().store.apply(second);
        sleep(Duration::from_secs(70)).await;
        world.lock().store.violation.take()
    })
}

pub fn simulate(seed: u64, sabotage: Option<Sabotage>, verbose: bool) -> Report {
    runtime().block_on(async {
        let world = Arc::new(Mutex::new(World::new(seed, sabotage, verbose)));
        let unfinished = play(&world, seed).await.err();
        let (mut world, mut digest) = (world.lock(), DefaultHasher::new());
        world.store.log.hash(&mut digest);
        let mut counts = std::mem::take(&mut world.faults);
        counts.extend(&world.store.checker.seen);
        Report {
            failure: world.store.violation.take().or(unfinished),
            digest: digest.finish(),
            counts,
        }
    })
}

async fn play(world: &Shared, seed: u64) -> Result<(), String> {
    let (queues, replicas, shifting) = {
        let mut world = world.lock();
        let queues = world.furnish();
        (queues, world.rng.usize(2..=3), world.chance(30))
    };
    let machines: Vec<_> = (0..replicas).map(|index| Machine::boot(world, index)).collect();

    // A shortage takes minutes to run its course, so those runs are longer and less busy.
    let (steps, pause) = if shifting { (70, 12) } else { (70, 5) };
    let mut users = Workload::new(seed, 14);
    for _ in 0..steps {
        let pause = {
            let mut world = world.lock();
            let action = users.next(world.timeline.now());
            world.perform(action);
            if world.chance(12) {
                world.strike(&machines);
            }
            if shifting && world.chance(8) {
                world.shift_capacity(&queues);
            }
            world.store.violation.clone().map_or(Ok(()), Err)?;
            world.up_to(pause)
        };
        sleep(pause).await;
    }

    Machine::calm(&mut world.lock(), &machines);
    let quiet_at = world.lock().quiet_at;
    sleep_until(quiet_at).await;
    eventually(world, |world| world.store.checker.unfinished(world.timeline.now())).await?;

    let everything = {
        let mut world = world.lock();
        for stored in world.store.checker.reservations().cloned().collect::<Vec<_>>() {
            workload::withdraw(&stored).into_iter().for_each(|action| world.perform(action));
        }
        queues.iter().for_each(|queue| world.store.apply(queue.clone()));
        NODES.iter().for_each(|name| world.store.apply(workload::node(name, true)));
        let everything = workload::everything(world.timeline.now() + world.skew, &queues[0]);
        everything.iter().for_each(|object| world.store.apply(object.clone()));
        everything
    };
    eventually(world, |world| {
        let mut stored = everything.iter().map(|object| world.store.get(&Key::of(object)).unwrap());
        let refused = stored.find(|object| object["status"]["booking"].is_null())?;
        Some(format!("an empty pool cannot be filled: {refused}"))
    })
    .await
}

async fn eventually(
    world: &Shared,
    unfinished: impl Fn(&World) -> Option<String>,
) -> Result<(), String> {
    let deadline = Instant::now() + RECOVERY;
    loop {
        let Some(problem) = unfinished(&world.lock()) else {
            return Ok(());
        };
        if Instant::now() > deadline {
            return Err(format!("long after the last fault, {problem}"));
        }
        sleep(Duration::from_secs(2)).await;
    }
}

impl World {
    /// Gives the queues.
    fn furnish(&mut self) -> Vec<Value> {
        let queues = workload::queues(self.timeline.now());
        let namespaces = NAMESPACES.map(
            |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        );
        let nodes = NODES.map(|name| workload::node(name, true));
        for object in namespaces.into_iter().chain(nodes).chain(queues.clone()) {
            self.store.apply(object);
        }
        queues
    }

    fn perform(&mut self, action: Action) {
        if let Action::Recreate(object) | Action::Delete(object) = &action {
            self.store.delete(&Key::of(object));
        }
        if let Action::Recreate(object) | Action::Apply(object) = action {
            self.store.apply(object);
        }
    }

    fn strike(&mut self, machines: &[Arc<Machine>]) {
        let lease = Key {
            plural: "leases".into(),
            namespace: LEASE_NAMESPACE.into(),
            name: LEASE_NAME.into(),
        };
        match self.rng.u8(..10) {
            0..3 => {
                self.fault("Leases deleted", "");
                self.store.delete(&lease);
            }
            3 => {
                let length = self.up_to(30);
                self.fault("outages", format_args!("{length:?}"));
                self.down_until = self.down_until.max(Instant::now() + length);
                self.quiet_at = self.quiet_at.max(self.down_until);
            }
            _ => {
                let holder = self
                    .store
                    .get(&lease)
                    .and_then(|lease| lease["spec"]["holderIdentity"].as_str());
                let leader = machines
                    .iter()
                    .find(|machine| holder.is_some_and(|holder| holder.starts_with(&machine.name)));
                let victim =
                    leader.filter(|_| self.chance(75)).or(self.rng.choice(machines)).unwrap();
                victim.befall(Mishap::draw(self), self.rng.u32(..40));
            }
        }
    }

    fn shift_capacity(&mut self, queues: &[Value]) {
        let mut queue = self.rng.choice(queues).unwrap().clone();
        self.fault("changes of capacity", "");
        match (self.rng.u8(..6), queue["metadata"]["name"].as_str()) {
            (0..3, _) | (_, Some("rack")) => {
                let node = workload::node(self.rng.choice(NODES).unwrap(), self.chance(30));
                return self.store.apply(node);
            }
            (3, _) => {
                self.store.delete(&Key::of(&queue));
                if self.rng.bool() {
                    return;
                }
            }
            (_, Some("pool")) => queue["spec"]["capacity"][GPU] = json!(self.rng.u8(8..=16)),
            _ => queue["spec"]["capacity"][GPU] = json!(format!("{}%", self.rng.u8(5..=25))),
        }
        self.store.apply(queue);
    }
}
