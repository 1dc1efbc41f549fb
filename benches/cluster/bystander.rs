//! One namespace stores each of the costliest inputs, while another books and runs pods.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use laycan::engine::DAY;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    costly::{Case, INPUTS, LEAF, NODES_PER_RACK, NodeFault, Then, title},
    harness::{
        Cluster, GPU, LEASE, NODE, OPERATOR_NAMESPACE, Operator, POD, QUEUE, RESERVATION,
        gated_pod, gpu_queue, in_seconds, is_gated, queue, reservation,
    },
    meters::{Milestones, Usage},
    report::{header, is_wanted, row},
    subject::{GPUS, IN_FLIGHT, QUIET},
};

const NAMESPACE: &str = "research";
const PAUSE: Duration = Duration::from_millis(200);

/// The longest that the bystander waited.
#[derive(Default)]
struct Waits {
    other_root: Duration,
    same_root: Duration,
    pod: Duration,
}

/// How far the costly input has come.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    BeingStored,
    Stored,
    Done,
}

/// `costly-3` runs only the third input.
pub async fn measure() {
    let inputs = INPUTS.iter().zip(1..);
    let inputs =
        inputs.filter(|(_, number)| is_wanted("costly") || is_wanted(&format!("costly-{number}")));
    for (index, (input, _)) in inputs.enumerate() {
        if index == 0 {
            header(&["Input", "Another root", "The same root", "A booked pod", "Peak MiB"]);
        }
        let midnight = (Timestamp::now().as_second() / DAY + 2) * DAY;
        let (waits, peak) = run(input.2(input.1, midnight)).await;
        let seconds = |wait: Duration| format!("{:.2} s", wait.as_secs_f64());
        let waits = [waits.other_root, waits.same_root, waits.pod].map(seconds);
        row(&[&title(input, input.1), &waits[0], &waits[1], &waits[2], &format!("{peak:.0}")]);
    }
}

async fn run(case: Case) -> (Waits, f64) {
    let cluster = &Cluster::local().await;
    let tenant = cluster.tenant(NAMESPACE).await;
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}});
    cluster.apply(account).await;
    cluster.apply(gpu_queue(QUIET, GPUS)).await;
    stream::iter(0..case.nodes).for_each_concurrent(IN_FLIGHT, |it| add_node(cluster, it)).await;
    let operator = cluster.start_operator(&[]).await;
    let (shared, others) = case.queues.split_at(2);
    let add_queue =
        |(name, spec): &(String, Value)| cluster.create(QUEUE, queue(name, spec.clone()));
    stream::iter(shared).for_each(add_queue).await;
    cluster.wait_for_condition(QUEUE, LEAF, "Ready", "True").await;
    let term = lease_term(cluster).await;

    let stage = Cell::new(Stage::BeingStored);
    let costly = async {
        stream::iter(others).for_each_concurrent(IN_FLIGHT, add_queue).await;
        let api = cluster.api_in(RESERVATION, NAMESPACE);
        let create = async |(index, spec): (usize, &Value)| {
            let object = serde_json::from_value(reservation(&format!("job-{index}"), spec.clone()));
            api.create(&Default::default(), &object.unwrap()).await.unwrap();
        };
        // The first two may be there to stand in the way of the rest.
        let requests = || stream::iter(case.requests.iter().enumerate());
        requests().take(2).for_each(create).await;
        requests().skip(2).for_each_concurrent(IN_FLIGHT, create).await;
        until_it_is_calm(&operator).await;
        stage.set(Stage::Stored);
        match &case.then {
            Then::Nothing => {}
            Then::NodesJoin => {
                cluster.add_node("unrelated", json!({}), json!({GPU: "8"})).await;
                until_it_is_calm(&operator).await;
                add_node(cluster, case.nodes).await;
            }
            Then::DeleteTheFirst => drop(api.delete("job-0", &Default::default()).await.unwrap()),
            Then::AskForSlack => {
                let tenant = tenant.through(&operator.address.to_string());
                tenant.run("extend job-0 2h").await.expect(3, &["It could run until"]);
            }
            Then::EditTheRoot(spec) => cluster.patch(QUEUE, "pool", json!({"spec": spec})).await,
            Then::NodesHave(fault, count) => {
                let each = |index| give_fault(cluster, index, *fault);
                stream::iter(0..*count).for_each_concurrent(IN_FLIGHT, each).await;
            }
        }
        until_it_is_calm(&operator).await;
        stage.set(Stage::Done);
    };
    let ((), decisions, pod) =
        tokio::join!(costly, book_until(cluster, &stage), run_pods_until(cluster, &stage));
    assert!(operator.is_leader().await && lease_term(cluster).await == term, "{}", operator.log());
    (Waits { pod, ..decisions }, Usage::of(operator.pid()).peak_mebibytes)
}

async fn add_node(cluster: &Cluster, index: usize) {
    let labels = json!({"rack": format!("r{}", index / NODES_PER_RACK)});
    let room = json!({GPU: "8", "cpu": "96", "memory": "1Ti"});
    cluster.add_node(&node_name(index), labels, room).await;
}

fn node_name(index: usize) -> String {
    format!("node-{index:04}")
}

async fn give_fault(cluster: &Cluster, index: usize, fault: NodeFault) {
    let name = &node_name(index);
    let set = |spec: Value| cluster.patch(NODE, name, json!({"spec": spec}));
    match fault {
        NodeFault::Cordon => set(json!({"unschedulable": true})).await,
        NodeFault::Taint => {
            set(json!({"taints": [{"key": "example.com/faulty", "effect": "NoSchedule"}]})).await;
        }
        NodeFault::LostGpu => {
            cluster.patch_status(NODE, name, json!({"allocatable": {GPU: "7"}})).await;
        }
    }
}

async fn lease_term(cluster: &Cluster) -> Value {
    let leases = cluster.api_in(LEASE, OPERATOR_NAMESPACE).list(&Default::default()).await.unwrap();
    leases.iter().map(|lease| lease.data["spec"]["acquireTime"].clone()).collect()
}

/// Until a second in which it used little CPU and wrote little more than the bystander needs.
async fn until_it_is_calm(operator: &Operator) {
    let read = async || {
        let writes = operator.metric("laycan_writes_total", &[]).await.unwrap_or(0.0);
        (Usage::of(operator.pid()).cpu_seconds, writes)
    };
    loop {
        let before = read().await;
        sleep(Duration::from_secs(1)).await;
        let after = read().await;
        if after.0 - before.0 < 0.3 && after.1 - before.1 < 45.0 {
            break;
        }
    }
}

fn one_gpu(name: &str, queue: &str, start: Timestamp, duration: &str) -> Value {
    let requests = json!([{"name": "main", "resources": {GPU: 1}, "duration": duration}]);
    reservation(name, json!({"queueName": queue, "start": start, "requests": requests}))
}

/// From creating each request to its answer, be that yes or no.
async fn book_until(cluster: &Cluster, stage: &Cell<Stage>) -> Waits {
    let mut answers = Milestones::watch(cluster, RESERVATION, |object| {
        Vec::from_iter(object.data["status"]["phase"].is_string().then_some(()))
    });
    let mut waits = Waits::default();
    for round in (0..).take_while(|_| stage.get() != Stage::Done) {
        for (queue, longest) in [(QUIET, &mut waits.other_root), (LEAF, &mut waits.same_root)] {
            let (name, started) = (format!("{queue}-{round}"), Instant::now());
            // Until the input is stored, it keeps out of its way. Then it books in the midst of it.
            let request = if stage.get() == Stage::BeingStored {
                one_gpu(&name, queue, in_seconds(88 * DAY + 60 * round), "20s")
            } else {
                one_gpu(&name, queue, in_seconds((3 + round * 7 % 77) * DAY), "12h")
            };
            cluster.create(RESERVATION, request).await;
            *longest = (answers.of(&name, ()).await - started).max(*longest);
            sleep(PAUSE).await;
        }
    }
    waits
}

/// From the start of each booking under the other root to its pod's release.
async fn run_pods_until(cluster: &Cluster, stage: &Cell<Stage>) -> Duration {
    let mut released =
        Milestones::watch(cluster, POD, |pod| Vec::from_iter((!is_gated(&pod.data)).then_some(())));
    let mut latest = Duration::ZERO;
    for round in (0..).take_while(|_| stage.get() != Stage::Done) {
        let (name, start) = (format!("pod-{round}"), in_seconds(3));
        let due = Instant::now() + Timestamp::now().duration_until(start).unsigned_abs();
        cluster.create(RESERVATION, one_gpu(&name, QUIET, start, "20s")).await;
        cluster.create(POD, gated_pod(&name, ("reservation", &name), 1)).await;
        latest = latest.max(released.of(&name, ()).await.saturating_duration_since(due));
    }
    latest
}
