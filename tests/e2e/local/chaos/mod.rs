//! Real replicas behind faulty proxies, on a control plane that crashes, with every stored revision
//! checked. See `docs/safety.md`.

mod audit;
mod proxy;
mod sabotage;

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use audit::Audit;
use kube::{
    Api,
    api::{DynamicObject, Patch},
};
use proxy::{Proxy, Sabotage, Tally};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::{
    harness::{
        Cluster, LEASE, NODE, OPERATOR_NAMESPACE, Operator, QUEUE, RESERVATION, eventually, name_of,
    },
    promises::workload::{self, Action, NAMESPACES, NODES, Workload},
};

const LEASE_DURATION: Duration = Duration::from_secs(3);
/// Between one user's request and the next.
const PACE: Duration = Duration::from_millis(200);
const WITH_A_HELD_WRITE: &str = "faults with a write held";

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

struct Replica {
    process: Operator,
    proxy: Proxy,
}

impl Replica {
    async fn start(cluster: &Cluster, tally: &Tally, sabotage: Option<Sabotage>) -> Self {
        let proxy = Proxy::start(cluster, tally, sabotage).await;
        Self { process: Self::spawn(&proxy).await, proxy }
    }

    async fn spawn(proxy: &Proxy) -> Operator {
        let lease = format!("--lease-duration={}s", LEASE_DURATION.as_secs());
        Operator::spawn(&proxy.kubeconfig, &[&lease]).await
    }

    async fn kill_and_replace(&mut self) {
        self.process.signal("KILL");
        self.process = Self::spawn(&self.proxy).await;
    }
}

/// The first of `replicas` that believes that it leads. While faults go on none need, and then any
/// will do.
async fn leader(replicas: &mut [Replica]) -> &mut Replica {
    let search = eventually("a leader", async || {
        for (index, replica) in replicas.iter().enumerate() {
            if replica.process.is_leader().await {
                return Ok(index);
            }
        }
        Err("none".into())
    });
    let index = timeout(10 * LEASE_DURATION, search).await;
    &mut replicas[index.unwrap_or_else(|_| fastrand::usize(..replicas.len()))]
}

#[derive(Clone, Copy)]
enum Fault {
    Kill,
    Stop,
    DeleteLease,
    Restart(&'static str),
}

impl Fault {
    const ALL: [Self; 5] = [
        Self::Kill,
        Self::Stop,
        Self::Restart("kube-apiserver"),
        Self::DeleteLease,
        Self::Restart("etcd"),
    ];

    async fn inflict(self, cluster: &Cluster, replicas: &mut [Replica], tally: &Tally) {
        // If the leader sends a booking in time, that is held until after any takeover.
        let leader = leader(replicas).await;
        let link = leader.proxy.link.clone();
        let (mut held, before) = (link.held.subscribe(), *link.held.borrow());
        link.hold_matching.send_replace(Some(r#""booking""#));
        if timeout(LEASE_DURATION / 2, held.wait_for(|held| *held > before)).await.is_ok() {
            tally.count(WITH_A_HELD_WRITE);
        }
        let takeover = LEASE_DURATION + Duration::from_millis(fastrand::u64(500..2500));
        match self {
            Self::Kill => {
                tally.count("SIGKILL");
                leader.kill_and_replace().await;
                sleep(takeover).await;
            }
            Self::Stop => {
                tally.count("SIGSTOP");
                leader.process.signal("STOP");
                sleep(takeover).await;
                leader.process.signal("CONT");
            }
            Self::DeleteLease => {
                tally.count("Lease deleted");
                let leases = cluster.api_in(LEASE, OPERATOR_NAMESPACE);
                eventually("the Lease to be deleted", async || {
                    leases
                        .delete("laycan", &Default::default())
                        .await
                        .map_err(|error| error.to_string())
                })
                .await;
                sleep(takeover / 2).await;
            }
            Self::Restart(program) => {
                tally.count(program);
                cluster.crash(program).await;
                cluster.revive(program).await;
            }
        }
        link.hold_matching.send_replace(None);
    }
}

fn home(cluster: &Cluster, object: &Value) -> Api<DynamicObject> {
    cluster.api_in(RESERVATION, object["metadata"]["namespace"].as_str().unwrap())
}

async fn perform(cluster: &Cluster, action: &Action) -> kube::Result<()> {
    let (Action::Apply(object) | Action::Recreate(object) | Action::Delete(object)) = action;
    let (api, name) = (home(cluster, object), name_of(object));
    let outcome = if let Action::Apply(_) = action {
        let patch = json!([{"op": "replace", "path": "/spec", "value": object["spec"]}]);
        let patch = Patch::<()>::Json(serde_json::from_value(patch).unwrap());
        api.patch(name, &Default::default(), &patch).await.map(drop)
    } else {
        api.delete(name, &Default::default()).await.map(drop)
    };
    match (outcome, action) {
        (Err(kube::Error::Api(status)), Action::Delete(_)) if status.code == 404 => return Ok(()),
        (Err(kube::Error::Api(status)), _) if status.code == 404 => {}
        (Ok(()), Action::Recreate(_)) => {}
        (outcome, _) => return outcome,
    }
    let object = serde_json::from_value(object.clone()).unwrap();
    api.create(&Default::default(), &object).await.map(drop)
}

/// Gives the queues, and the audit of all that is stored.
async fn set_up(cluster: &Cluster) -> (Vec<Value>, Audit) {
    let (nodes, queues) = (NODES.map(|name| workload::node(name, true)), workload::queues(now()));
    for namespace in NAMESPACES {
        cluster.kubectl(&["create", "namespace", namespace]).await;
    }
    for node in &nodes {
        cluster.create(NODE, node.clone()).await;
        cluster.patch(NODE, name_of(node), json!({"spec": {"taints": null}})).await;
    }
    for queue in &queues {
        cluster.create(QUEUE, queue.clone()).await;
    }
    (queues, Audit::start(cluster, &nodes))
}

/// Waits until the checker has seen a request that is made now, and finds nothing left to do.
async fn settle(cluster: &Cluster, audit: &Audit) {
    let name = format!("marker-{}", fastrand::u64(..));
    let request = json!({"name": "none", "resources": {"cpu": 1}, "duration": "1s"});
    let marker =
        workload::reservation("red", &name, json!({"queueName": "nowhere", "requests": [request]}));
    retry(cluster, &Action::Apply(marker)).await;
    eventually("everything to be decided", async || {
        assert_eq!(audit.violation(), None);
        let checker = &audit.findings.lock().unwrap().checker;
        checker.reservations().find(|object| name_of(object) == name).ok_or("no marker")?;
        checker.unfinished(now()).map_or(Ok(()), Err)
    })
    .await;
}

async fn retry(cluster: &Cluster, action: &Action) {
    eventually("a request to succeed", async || {
        perform(cluster, action).await.map_err(|error| error.to_string())
    })
    .await;
}

/// Every kind of fault once, or again and again for `CHAOS_MINUTES`. `SEED` gives other requests.
#[tokio::test]
async fn no_fault_breaks_a_promise() {
    let minutes = std::env::var("CHAOS_MINUTES").map_or(0, |minutes| minutes.parse().unwrap());
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    fastrand::seed(seed);
    let (cluster, tally) = (Cluster::local().await, Tally::default());
    let (queues, audit) = set_up(&cluster).await;
    let mut replicas = Vec::new();
    for _ in 0..3 {
        replicas.push(Replica::start(&cluster, &tally, None).await);
    }
    let set_flaky = |replicas: &[Replica], flaky| {
        for replica in replicas {
            replica.proxy.link.flaky.store(flaky, Ordering::Relaxed);
        }
    };

    let users = async {
        let mut workload = Workload::new(seed, 40);
        loop {
            match timeout(Duration::from_secs(5), perform(&cluster, &workload.next(now()))).await {
                Ok(Ok(())) => tally.count("requests"),
                Ok(Err(kube::Error::Api(status))) if status.code == 422 => panic!("{status}"),
                _ => tally.count("requests that failed"),
            }
            assert_eq!(audit.violation(), None);
            sleep(PACE).await;
        }
    };
    let started = Instant::now();
    let faults = async {
        set_flaky(&replicas, true);
        for fault in Fault::ALL {
            fault.inflict(&cluster, &mut replicas, &tally).await;
        }
        while started.elapsed() < Duration::from_mins(minutes) {
            sleep(Duration::from_millis(fastrand::u64(2000..12_000))).await;
            // Restarts are slow, and little is written meanwhile.
            let faults = Fault::ALL
                .into_iter()
                .chain([Fault::Stop, Fault::Kill])
                .filter(|fault| !matches!(fault, Fault::Restart(_)) || fastrand::bool());
            let fault = fastrand::choice(faults.collect::<Vec<_>>()).unwrap();
            fault.inflict(&cluster, &mut replicas, &tally).await;
        }
    };
    tokio::select! {
        () = faults => {}
        () = users => {}
    }

    set_flaky(&replicas, false);
    let (faulty_for, faults_ended) = (started.elapsed(), Instant::now());
    settle(&cluster, &audit).await;
    let recovery = faults_ended.elapsed();
    let stored: Vec<_> = audit.findings.lock().unwrap().checker.reservations().cloned().collect();
    for object in stored {
        for action in workload::withdraw(&object) {
            retry(&cluster, &action).await;
        }
    }
    for object in workload::everything(now(), &queues[0]) {
        retry(&cluster, &Action::Apply(object.clone())).await;
        eventually("the whole of a pool to be free", async || {
            let stored = json!(home(&cluster, &object).get(name_of(&object)).await.unwrap());
            stored["status"].get("booking").map(drop).ok_or(stored.to_string())
        })
        .await;
    }
    settle(&cluster, &audit).await;

    let seen = audit.findings.lock().unwrap().checker.seen.clone();
    println!(
        "{faulty_for:.0?} of faults: {:#?}\nstored: {seen:#?}\nall decided {recovery:.1?} later",
        tally.counts()
    );
    assert!(seen["admissions"] > 4 && seen["voided writes"] > 0, "too little happened");
    assert!(tally.counts().contains_key(WITH_A_HELD_WRITE), "no fault met a held write");
    assert!(replicas.iter_mut().all(|replica| replica.process.is_running()));
}
