//! The real controller, on a machine that can pause or crash between any two of its steps.

use std::{future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration};

use futures::future::join;
use jiff::SignedDuration;
use laycan::controller::{Clients, Clock, Replica, Settings, follow_spark_applications};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    network,
    world::{Shared, Weather, World},
};

pub const LEASE_NAME: &str = "laycan";
pub const LEASE_NAMESPACE: &str = "laycan-system";
/// More steps than this at one instant are a loop that never waits.
const SPINNING: u32 = 20_000;

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Pause(Duration),
    Crash,
    Terminate,
    /// It runs on, and cannot reach the API server.
    Partition(Duration),
}

impl Mishap {
    pub fn draw(world: &mut World) -> Self {
        let length = world.up_to(30) + Duration::from_secs(world.rng.u64(..20));
        world
            .rng
            .choice([
                Self::Pause(length),
                Self::Pause(length),
                Self::Crash,
                Self::Crash,
                Self::Terminate,
                Self::Partition(length),
            ])
            .unwrap()
    }
}

pub struct Machine {
    pub name: String,
    /// What is to happen, after how many more steps.
    fuse: Mutex<Option<(Mishap, u32)>>,
    cut_off_until: Mutex<Instant>,
}

impl Machine {
    /// Runs one process after another, for ever.
    pub fn boot(world: &Shared, index: usize) -> Arc<Self> {
        let machine = Arc::new(Self {
            name: format!("replica{index}"),
            fuse: Mutex::default(),
            cut_off_until: Instant::now().into(),
        });
        let (world, own) = (world.clone(), machine.clone());
        tokio::spawn(async move {
            for life in 0.. {
                own.run_process(&world, life).await;
                let pause = world.lock().up_to(8);
                sleep(pause).await;
            }
        });
        machine
    }

    pub fn befall(&self, mishap: Mishap, steps: u32) {
        *self.fuse.lock() = Some((mishap, steps));
    }

    pub fn cut_off_until(&self) -> Instant {
        *self.cut_off_until.lock()
    }

    pub fn calm(world: &mut World, machines: &[Arc<Self>]) {
        world.weather = Weather::default();
        machines.iter().for_each(|machine| *machine.fuse.lock() = None);
    }

    fn burn_fuse(&self) -> Option<Mishap> {
        let mut fuse = self.fuse.lock();
        let (mishap, steps) = fuse.take()?;
        *fuse = steps.checked_sub(1).map(|steps| (mishap, steps));
        fuse.is_none().then_some(mishap)
    }

    async fn run_process(self: &Arc<Self>, world: &Shared, life: u32) {
        let (timeline, offset) = {
            let mut world = world.lock();
            let most = world.skew * 1000;
            (world.timeline, SignedDuration::from_millis(world.rng.i64(-most..=most)))
        };
        let settings = Settings {
            identity: format!("{}_{life}", self.name),
            lease_namespace: LEASE_NAMESPACE.into(),
            lease_name: LEASE_NAME.into(),
            lease_duration: Duration::from_secs(15),
            hold: false,
            calendar_only: false,
        };
        timeline.note(format_args!("{} starts, its clock {offset:#} ahead", settings.identity));
        let clock = Clock::new(move || timeline.instant() + offset);
        let client = network::client(world.clone(), self.clone());
        let clients =
            Clients { election: client.clone(), bookings: client.clone(), pods: client.clone() };
        let Replica { election, bookings, pods, planner, .. } =
            Replica::new(clients, settings, clock, &mut Default::default());
        let shutdown = CancellationToken::new();
        let mut process = pin!(async {
            let graceful = join(election.run(shutdown.clone()), bookings.run(shutdown.clone()));
            // A seed replays only if every `select!`, here and in the operator, is `biased`.
            tokio::select! {
                biased;
                (elected, ()) = graceful => elected.unwrap(),
                Some(never) = shutdown.run_until_cancelled(pods.run()) => match never {},
                never = follow_spark_applications(client, planner) => match never {},
            }
        });
        let mut streak = (Instant::now(), 0);
        loop {
            let step = poll_fn(|context| {
                streak =
                    (Instant::now(), if streak.0 == Instant::now() { streak.1 + 1 } else { 0 });
                if streak.1 > SPINNING {
                    world.lock().store.violation.get_or_insert(format!("{} spins", self.name));
                    return Poll::Ready(None);
                }
                match self.burn_fuse() {
                    Some(mishap) => Poll::Ready(Some(mishap)),
                    None => process.as_mut().poll(context).map(|()| None),
                }
            });
            let Some(mishap) = step.await else { return };
            let (what, length) = match mishap {
                Mishap::Pause(length) => ("pauses", length),
                Mishap::Partition(length) => ("partitions", length),
                Mishap::Crash => ("crashes", Duration::ZERO),
                Mishap::Terminate => ("shutdowns", Duration::ZERO),
            };
            {
                let mut world = world.lock();
                world.fault(what, format_args!("{} for {length:?}", self.name));
                world.quiet_at = world.quiet_at.max(Instant::now() + length);
            }
            match mishap {
                Mishap::Pause(_) => sleep(length).await,
                Mishap::Partition(_) => *self.cut_off_until.lock() = Instant::now() + length,
                Mishap::Crash => return,
                Mishap::Terminate => shutdown.cancel(),
            }
        }
    }
}
