//! All that one run's tasks share. They take turns on one thread and a paused clock, and draw from
//! generators that are made from the seed, so it fixes the run.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    faults::{FaultRates, Flaw, ReplicaFault, up_to},
    promises::{
        Time, timestamp,
        workload::{self, Action, GPU, NAMESPACES, NODES},
    },
    store::{Key, Store},
    time::TrueTime,
};

/// The node that is in no pool. Spark drivers run there, as do the pods of roots without nodes.
pub const OTHER_NODE: &str = "other";

pub type SharedWorld = Arc<Mutex<World>>;

pub struct World {
    pub time: TrueTime,
    pub rng: Rng,
    pub store: Store,
    pub rates: FaultRates,
    pub flaw: Option<Flaw>,
    pub replicas: Vec<ReplicaState>,
    /// Until then, the API server answers nobody.
    pub down_until: Instant,
    /// By then, every request that is on its way will have arrived.
    pub quiet_at: Instant,
    /// Status writes to each of these arrive just after that instant, in the order sent.
    pub held_until: BTreeMap<Key, Instant>,
    /// The watches of each of these plurals show nothing until that instant.
    pub stalled_until: BTreeMap<String, Instant>,
    /// The version and the remaining objects of each list that has more pages.
    pub lists: Vec<(usize, Vec<Value>)>,
    pub fault_counts: BTreeMap<&'static str, u64>,
}

pub struct ReplicaState {
    /// What is to happen to it, after how many more steps.
    pub next_fault: Option<(ReplicaFault, u32)>,
    pub cut_off_until: Instant,
}

impl World {
    /// Empty, with no faults. No replica's clock is more than `skew` from the true time.
    pub fn new(rng: Rng, epoch: Time, skew: Time) -> Self {
        let time = TrueTime::starting_at(epoch);
        Self {
            time,
            rng,
            store: Store::new(time, skew),
            rates: FaultRates::default(),
            flaw: None,
            replicas: Vec::new(),
            down_until: Instant::now(),
            quiet_at: Instant::now(),
            held_until: BTreeMap::new(),
            stalled_until: BTreeMap::new(),
            lists: Vec::new(),
            fault_counts: BTreeMap::new(),
        }
    }

    /// Creates the workload's namespaces, nodes and queues, and gives the queues.
    pub fn set_up_cluster(&mut self) -> Vec<Value> {
        for name in NAMESPACES {
            let metadata = json!({"name": name, "labels": {"kubernetes.io/metadata.name": name}});
            self.store
                .apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
        }
        for name in NODES {
            self.store.apply(workload::node(name, true));
        }
        let mut other = workload::node(OTHER_NODE, true);
        other["metadata"]["labels"] = json!({"kubernetes.io/hostname": OTHER_NODE});
        other["status"]["allocatable"] = json!({GPU: "1000", "cpu": "10000", "pods": "1000"});
        self.store.apply(other);
        let queues = workload::queues(self.time.now());
        for queue in &queues {
            self.store.apply(queue.clone());
        }
        queues
    }

    pub fn perform(&mut self, action: Action) {
        if let Action::Recreate(object) | Action::Delete(object) = &action {
            self.store.delete(&Key::of(object));
        }
        if let Action::Recreate(object) | Action::Apply(object) = action {
            self.store.apply(object);
        }
    }

    /// The index of the replica that holds the Lease.
    pub fn leader(&self) -> Option<usize> {
        let holder = self.store.get(&Key::lease())?["spec"]["holderIdentity"].as_str()?;
        holder.strip_prefix("replica")?.split_once('_')?.0.parse().ok()
    }

    pub fn stop_faults(&mut self) {
        self.rates = FaultRates::default();
        for replica in &mut self.replicas {
            replica.next_fault = None;
        }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn up_to(&mut self, seconds: u64) -> Duration {
        up_to(&mut self.rng, seconds)
    }

    /// The true time, as an object would state it.
    pub fn in_seconds(&self, seconds: Time) -> Value {
        json!(timestamp(self.time.now() + seconds))
    }

    pub fn record_fault(&mut self, what: &'static str, detail: impl fmt::Display) {
        self.time.log(format_args!("{what}: {detail}"));
        *self.fault_counts.entry(what).or_default() += 1;
    }
}

/// Runs `future` on one thread and a paused clock.
pub fn run<T>(seed: u64, future: impl Future<Output = T>) -> T {
    // The operator draws from the thread's own generator.
    fastrand::seed(seed);
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(future)
}
