//! The real operator, in a process that can pause or crash between any two of its steps.

use std::{future::poll_fn, pin::pin, task::Poll, time::Duration};

use futures::future::join;
use jiff::SignedDuration;
use laycan::controller::{Clients, Clock, Replica, Settings, follow_spark_applications};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    faults::ReplicaFault,
    network,
    store::{LEASE_NAME, LEASE_NAMESPACE},
    world::{ReplicaState, SharedWorld},
};

/// More steps than this at one instant are a loop that never waits.
const SPINNING: u32 = 20_000;

/// Adds a replica, which runs one process after another for ever.
pub fn start(world: &SharedWorld) {
    let index = world.lock().replicas.len();
    world.lock().replicas.push(ReplicaState { next_fault: None, cut_off_until: Instant::now() });
    let world = world.clone();
    tokio::spawn(async move {
        for restarts in 0.. {
            run_process(&world, index, restarts).await;
            let pause = world.lock().up_to(8);
            sleep(pause).await;
        }
    });
}

/// The controller, the pods loop and the application poller.
async fn operator(client: kube::Client, identity: String, clock: Clock, stop: CancellationToken) {
    let settings = Settings {
        identity,
        lease_namespace: LEASE_NAMESPACE.into(),
        lease_name: LEASE_NAME.into(),
        lease_duration: Duration::from_secs(15),
        hold: false,
        calendar_only: false,
        workload_kinds: Default::default(),
    };
    let clients =
        Clients { election: client.clone(), bookings: client.clone(), pods: client.clone() };
    let Replica { election, bookings, pods, planner, .. } =
        Replica::new(clients, settings, clock, &mut Default::default());
    let graceful = join(election.run(stop.clone()), bookings.run(stop.clone()));
    // A seed replays only if every `select!`, here and in the operator, is `biased`.
    tokio::select! {
        biased;
        (elected, ()) = graceful => elected.unwrap(),
        Some(never) = stop.run_until_cancelled(pods.run()) => match never {},
        never = follow_spark_applications(client, planner) => match never {},
    }
}

async fn run_process(world: &SharedWorld, index: usize, restarts: u32) {
    let (time, offset) = {
        let mut world = world.lock();
        let most = world.store.skew * 1000;
        (world.time, SignedDuration::from_millis(world.rng.i64(-most..=most)))
    };
    let identity = format!("replica{index}_{restarts}");
    time.log(format_args!("{identity} starts, its clock {offset:#} ahead"));
    let clock = Clock::new(move || time.instant() + offset);
    let stop = CancellationToken::new();
    let client = network::client(world.clone(), index);
    let mut process = pin!(operator(client, identity, clock, stop.clone()));

    let (mut last_step, mut steps_at_once) = (Instant::now(), 0);
    loop {
        let until_fault = poll_fn(|context| {
            steps_at_once = if last_step == Instant::now() { steps_at_once + 1 } else { 0 };
            last_step = Instant::now();
            if steps_at_once > SPINNING {
                world.lock().store.violation.get_or_insert(format!("replica{index} spins"));
                return Poll::Ready(None);
            }
            if let Some(fault) = take_due_fault(world, index) {
                return Poll::Ready(Some(fault));
            }
            process.as_mut().poll(context).map(|()| None)
        });
        let Some(fault) = until_fault.await else { return };
        record(world, index, fault);
        match fault {
            ReplicaFault::Pause(length) => sleep(length).await,
            ReplicaFault::Partition(length) => {
                world.lock().replicas[index].cut_off_until = Instant::now() + length;
            }
            ReplicaFault::Crash => return,
            ReplicaFault::Terminate => stop.cancel(),
        }
    }
}

/// Counts one step.
fn take_due_fault(world: &SharedWorld, index: usize) -> Option<ReplicaFault> {
    let next = &mut world.lock().replicas[index].next_fault;
    let (fault, steps) = next.take()?;
    if steps == 0 {
        return Some(fault);
    }
    *next = Some((fault, steps - 1));
    None
}

fn record(world: &SharedWorld, index: usize, fault: ReplicaFault) {
    let (what, length) = match fault {
        ReplicaFault::Pause(length) => ("pauses", length),
        ReplicaFault::Partition(length) => ("partitions", length),
        ReplicaFault::Crash => ("crashes", Duration::ZERO),
        ReplicaFault::Terminate => ("shutdowns", Duration::ZERO),
    };
    let mut world = world.lock();
    world.record_fault(what, format_args!("replica{index} for {length:?}"));
    world.quiet_at = world.quiet_at.max(Instant::now() + length);
}
