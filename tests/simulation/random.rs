//! One run from a seed: requests and faults, then a calm in which everything must be decided.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    faults::{FaultRates, Flaw, ReplicaFault, break_allocation, give_newer_value},
    job_users, node_faults, nodes, pods,
    promises::workload::{self, GPU, Mix, NODES, Workload},
    replica,
    store::Key,
    story::EPOCH,
    world::{self, SharedWorld, World},
};

/// Longer than a list or a watch that hangs, a takeover and a skewed clock together.
const RECOVERY: Duration = Duration::from_secs(240);
/// A list or a watch of pods may hang for a minute, and no status shows that.
const LONGEST_HANG: Duration = Duration::from_secs(80);
/// For how long pods are watched once all is calm.
const CALM: Duration = Duration::from_secs(240);

pub const PROFILES: u64 = 12;

#[derive(Debug, PartialEq)]
pub struct Report {
    pub failure: Option<String>,
    /// Of every revision.
    pub digest: u64,
    pub counts: BTreeMap<&'static str, u64>,
}

/// What a run has most of. Some faults take minutes to show, and a busy run would delete the
/// Reservation first. The chances are out of a hundred, at each of the users' actions.
#[derive(Clone, Copy, Debug)]
struct Profile {
    mix: Mix,
    /// These come at once, before any fault, so that a slow run has a full calendar too.
    first_actions: u32,
    actions: u32,
    /// The most seconds between two actions.
    longest_pause: u64,
    always_has_network_faults: bool,
    has_pods: bool,
    /// The action is on a Job, and not on a Reservation.
    job: u8,
    outage: u8,
    /// The leader is cut off until it has lost the Lease, and stays up.
    handover: u8,
    capacity_change: u8,
    node_fault: u8,
    placement_switch: u8,
    unreadable_booking: u8,
    /// The root that has nodes lends and releases idle bookings. It is drawn once.
    idle_rule: u8,
}

impl Profile {
    /// Seeds take the profiles in turn, so that a few cover them all.
    fn of(seed: u64) -> Self {
        let busy = Self {
            mix: Mix { application: 10, ..Mix::default() },
            first_actions: 0,
            actions: 70,
            longest_pause: 5,
            always_has_network_faults: true,
            has_pods: false,
            job: 0,
            outage: 12,
            handover: 0,
            capacity_change: 0,
            node_fault: 0,
            placement_switch: 0,
            unreadable_booking: 0,
            idle_rule: 0,
        };
        let on_nodes = Mix { queues: &["rack"], ..Mix::default() };
        match seed % PROFILES {
            0 | 1 => busy,
            2 => Self { unreadable_booking: 8, ..busy },
            3 => Self { longest_pause: 12, capacity_change: 8, placement_switch: 2, ..busy },
            4 => Self {
                mix: Mix { minutes_ahead: 14, ..on_nodes },
                first_actions: 30,
                actions: 18,
                longest_pause: 90,
                always_has_network_faults: false,
                capacity_change: 25,
                node_fault: 25,
                placement_switch: 25,
                ..busy
            },
            5 => Self {
                mix: Mix { series: 80, application: 100, ..Mix::default() },
                actions: 24,
                longest_pause: 80,
                always_has_network_faults: false,
                outage: 5,
                handover: 60,
                ..busy
            },
            6 => Self {
                mix: Mix { minutes_ahead: 3, application: 20, idle_timeout: 20, ..on_nodes },
                actions: 30,
                longest_pause: 12,
                has_pods: true,
                placement_switch: 3,
                idle_rule: 50,
                ..busy
            },
            7 => Self {
                mix: Mix { minutes_ahead: 4, idle_timeout: 10, ..Mix::default() },
                actions: 40,
                longest_pause: 8,
                has_pods: true,
                capacity_change: 5,
                unreadable_booking: 2,
                idle_rule: 50,
                ..busy
            },
            8 => Self {
                mix: Mix { minutes_ahead: 3, series: 0, ..on_nodes },
                actions: 40,
                longest_pause: 15,
                has_pods: true,
                job: 85,
                capacity_change: 3,
                ..busy
            },
            9 => Self {
                mix: Mix { minutes_ahead: 3, series: 0, ..on_nodes },
                first_actions: 10,
                actions: 10,
                always_has_network_faults: false,
                has_pods: true,
                job: 90,
                placement_switch: 3,
                ..busy
            },
            // With and without network faults.
            _ => Self {
                mix: Mix { minutes_ahead: 3, ..on_nodes },
                first_actions: 6,
                actions: 20,
                longest_pause: 15,
                always_has_network_faults: seed % PROFILES == 11,
                has_pods: true,
                job: 30,
                node_fault: 60,
                placement_switch: 2,
                ..busy
            },
        }
    }
}

pub fn simulate(seed: u64, flaw: Option<Flaw>) -> Report {
    world::run(seed, async {
        let mut run = Run::new(seed, flaw);
        let unfinished = run.play().await.err();
        let (mut world, mut digest) = (run.world.lock(), DefaultHasher::new());
        world.store.log.hash(&mut digest);
        let mut counts = std::mem::take(&mut world.fault_counts);
        counts.extend(&world.store.checker.seen);
        Report {
            failure: world.store.violation.take().or(unfinished),
            digest: digest.finish(),
            counts,
        }
    })
}

struct Run {
    world: SharedWorld,
    profile: Profile,
    users: Workload,
    /// As they are when nothing is wrong.
    queues: Vec<Value>,
}

impl Run {
    fn new(seed: u64, flaw: Option<Flaw>) -> Self {
        let (mut rng, profile) = (Rng::with_seed(seed), Profile::of(seed));
        let epoch = EPOCH + rng.i64(0..3600);
        let skew = rng.choice([0, 0, 2, 45]).unwrap();
        let mut world = World::new(rng, epoch, skew);
        world.flaw = flaw;
        if profile.always_has_network_faults || world.chance(20) {
            world.rates = FaultRates::draw(&mut world.rng);
        }
        world.time.log(format_args!("{profile:?}, {:?}, clocks up to {skew} s off", world.rates));
        let queues = world.set_up_cluster();
        if profile.placement_switch > 0 && world.chance(75) {
            switch_placement(&mut world);
        }
        if world.chance(profile.idle_rule) {
            let mut rack = node_faults::rack(&world);
            rack["spec"]["idle"] = json!({"lendAfter": "10s", "releaseAfter": "80s"});
            world.store.apply(rack);
        }
        let mut users = Workload::new(seed, 14);
        users.mix = profile.mix;
        Self { world: Arc::new(Mutex::new(world)), profile, users, queues }
    }

    async fn play(&mut self) -> Result<(), String> {
        let replicas = if self.profile.handover > 0 { 2 } else { self.world.lock().rng.u8(2..=3) };
        for _ in 0..replicas {
            replica::start(&self.world);
        }
        nodes::start(&self.world);
        pods::start(&self.world, self.profile.has_pods);
        for _ in 0..self.profile.first_actions {
            self.act(1).await?;
        }
        for _ in 0..self.profile.actions {
            self.inject_faults();
            self.act(self.profile.longest_pause).await?;
        }
        self.recover().await?;
        if self.profile.has_pods && self.profile.node_fault > 0 {
            self.watch_pods_while_nodes_fail().await?;
        }
        self.restore_capacity();
        self.wait_until_settled().await?;
        if self.profile.has_pods {
            self.watch_pods().await?;
        }
        let until = self.world.lock().time.now() - RECOVERY.as_secs().cast_signed();
        self.eventually(|world| world.store.checker.usage.unrecorded(until)).await?;
        self.delete_jobs().await?;
        self.fill_the_pools().await
    }

    /// One action by a user, and a pause.
    async fn act(&mut self, longest_pause: u64) -> Result<(), String> {
        let pause = {
            let mut world = self.world.lock();
            if world.chance(self.profile.job) {
                job_users::act(&mut world);
            } else {
                let action = self.users.next(world.time.now());
                world.perform(action);
            }
            world.up_to(longest_pause)
        };
        sleep(pause).await;
        self.world.lock().store.violation.clone().map_or(Ok(()), Err)
    }

    fn inject_faults(&self) {
        let world = &mut self.world.lock();
        if world.chance(self.profile.outage) {
            cause_outage(world);
        }
        if world.chance(self.profile.handover) {
            cut_off_leader(world);
        }
        if world.chance(self.profile.capacity_change) {
            change_capacity(world, &self.queues, self.profile.mix.queues);
        }
        if world.chance(self.profile.node_fault) {
            node_faults::inflict(world);
        }
        if world.chance(self.profile.placement_switch) {
            switch_placement(world);
        }
        if world.chance(self.profile.unreadable_booking) {
            make_a_booking_unreadable(world);
        }
    }

    async fn recover(&self) -> Result<(), String> {
        self.world.lock().stop_faults();
        let quiet_at = self.world.lock().quiet_at;
        sleep_until(quiet_at).await;
        self.eventually(|world| world.store.checker.unreported()).await?;
        mend_bookings(&mut self.world.lock());
        // The checker cannot tell until when a node that is away counts as in its maintenance.
        if self.world.lock().store.checker.has_nodes_away() {
            node_faults::cancel_maintenance(&mut self.world.lock());
        }
        self.wait_until_settled().await
    }

    async fn wait_until_settled(&self) -> Result<(), String> {
        self.eventually(|world| world.store.checker.unfinished(world.time.now())).await
    }

    /// The placement stays as it was last switched.
    fn restore_capacity(&self) {
        let mut world = self.world.lock();
        for queue in self.queues.iter().filter(|queue| queue["spec"]["placement"].is_null()) {
            world.store.apply(queue.clone());
        }
        node_faults::mend_all(&mut world);
    }

    /// The users go on, and nothing fails but nodes.
    async fn watch_pods_while_nodes_fail(&mut self) -> Result<(), String> {
        sleep(LONGEST_HANG).await;
        self.world.lock().store.checker.set_only_nodes_fail(true);
        let end = Instant::now() + CALM;
        while Instant::now() < end {
            node_faults::inflict(&mut self.world.lock());
            self.act(30).await?;
        }
        self.world.lock().store.checker.set_only_nodes_fail(false);
        Ok(())
    }

    /// The users go on, with no faults.
    async fn watch_pods(&mut self) -> Result<(), String> {
        sleep(LONGEST_HANG).await;
        let now = self.world.lock().time.now();
        self.world.lock().store.checker.begin_calm(now);
        let end = Instant::now() + CALM;
        while Instant::now() < end {
            self.act(30).await?;
        }
        Ok(())
    }

    /// Shows that no finalizer is left behind.
    async fn delete_jobs(&self) -> Result<(), String> {
        let jobs: Vec<_> = self.world.lock().store.list("jobs").map(Key::of).collect();
        for job in &jobs {
            self.world.lock().store.delete(job);
        }
        self.eventually(|world| {
            let mut stored = world.store.checker.reservations();
            let left = stored.find(|object| object["metadata"]["ownerReferences"].is_array())?;
            Some(format!("a deleted Job's Reservation is still there: {left}"))
        })
        .await
    }

    /// Shows that no charge has been left behind.
    async fn fill_the_pools(&self) -> Result<(), String> {
        let everything = {
            let mut world = self.world.lock();
            let stored: Vec<_> = world.store.checker.reservations().cloned().collect();
            for action in stored.iter().flat_map(workload::withdraw) {
                world.perform(action);
            }
            let everything =
                workload::everything(world.time.now() + world.store.skew, &self.queues[0]);
            for object in &everything {
                world.store.apply(object.clone());
            }
            everything
        };
        self.eventually(|world| {
            let mut stored =
                everything.iter().map(|object| world.store.get(&Key::of(object)).unwrap());
            let refused = stored.find(|object| object["status"]["booking"].is_null())?;
            Some(format!("an empty pool cannot be filled: {refused}"))
        })
        .await
    }

    async fn eventually(&self, problem: impl Fn(&World) -> Option<String>) -> Result<(), String> {
        let deadline = Instant::now() + RECOVERY;
        loop {
            let Some(problem) = problem(&self.world.lock()) else {
                return Ok(());
            };
            if Instant::now() > deadline {
                return Err(format!("long after the last fault, {problem}"));
            }
            sleep(Duration::from_secs(2)).await;
        }
    }
}

/// Of the Lease, the API server or a replica.
fn cause_outage(world: &mut World) {
    match world.rng.u8(..10) {
        0..3 => {
            world.record_fault("Leases deleted", "");
            world.store.delete(&Key::lease());
        }
        3 => {
            let length = world.up_to(30);
            world.record_fault("outages", format_args!("{length:?}"));
            world.down_until = world.down_until.max(Instant::now() + length);
            world.quiet_at = world.quiet_at.max(world.down_until);
        }
        _ => {
            let index = match world.leader() {
                Some(leader) if world.chance(75) => leader,
                _ => world.rng.usize(..world.replicas.len()),
            };
            let fault = (ReplicaFault::draw(&mut world.rng), world.rng.u32(..40));
            world.replicas[index].next_fault = Some(fault);
        }
    }
}

fn cut_off_leader(world: &mut World) {
    if let Some(leader) = world.leader() {
        let fault = ReplicaFault::Partition(Duration::from_secs(16));
        world.replicas[leader].next_fault = Some((fault, 0));
    }
}

fn change_capacity(world: &mut World, queues: &[Value], in_use: &[&str]) {
    let mut queue = world.rng.choice(queues).unwrap().clone();
    let name = queue["metadata"]["name"].clone();
    if world.rng.bool() || name == "rack" || in_use == ["rack"] {
        world.record_fault("nodes lost or back", "");
        let node = workload::node(world.rng.choice(NODES).unwrap(), world.chance(40));
        return world.store.apply(node);
    }
    if world.chance(33) {
        world.record_fault("queues deleted", &name);
        world.store.delete(&Key::of(&queue));
        if world.rng.bool() {
            return;
        }
    } else if name == "pool" {
        world.record_fault("roots resized", "");
        queue["spec"]["capacity"][GPU] = json!(world.rng.u8(8..=16));
    } else {
        world.record_fault("shares changed", &name);
        let (range, unit) = if world.rng.bool() { (5..=25, '%') } else { (1..=5, 'w') };
        queue["spec"]["capacity"][GPU] = json!(format!("{}{unit}", world.rng.u8(range)));
    }
    world.store.apply(queue);
}

fn switch_placement(world: &mut World) {
    let mut rack = node_faults::rack(world);
    let placement = if rack["spec"]["placement"] == "Nodes" { "Pool" } else { "Nodes" };
    world.record_fault("switches of placement", placement);
    rack["spec"]["placement"] = json!(placement);
    world.store.apply(rack);
}

fn make_a_booking_unreadable(world: &mut World) {
    let now = world.time.now();
    let live = world.store.checker.bookings().filter(|booking| {
        !booking.is_unreadable && booking.waves.iter().any(|wave| wave.end > now)
    });
    let keys: Vec<_> = live.map(|booking| Key::of(&booking.object)).collect();
    let Some(key) = world.rng.choice(keys) else { return };
    world.record_fault("bookings made unreadable", format_args!("{key:?}"));
    let spoil = if world.rng.bool() { give_newer_value } else { break_allocation };
    world.store.update(&key, |reservation| spoil(&mut reservation["status"]["booking"]));
}

fn mend_bookings(world: &mut World) {
    let unreadable = world.store.checker.bookings().filter(|booking| booking.is_unreadable);
    let mended: Vec<_> =
        unreadable.map(|booking| (Key::of(&booking.object), booking.booking.clone())).collect();
    for (key, booking) in mended {
        world.store.update(&key, |reservation| reservation["status"]["booking"] = booking);
    }
}
