//! The reconcile loop: watches, leadership, the clock, writes and Events. All I/O, no decisions.
//!
//! Every replica feeds its watches to its own planner. The one that holds the Lease also carries out
//! what the planner proposes. It is all one future that spawns nothing, so a test can pause it or
//! drop it at any await, as a machine might.

mod application;
mod certificate;
mod clock;
mod events;
mod fence;
mod lease;
mod list;
mod metrics;
mod pods;
mod shared;
mod term;
mod throttle;
mod watches;
mod writer;
mod yarn;

use std::{convert::Infallible, time::Duration};

pub(crate) use application::follow_applications;
pub use application::follow_spark_applications;
pub(crate) use certificate::keep_certificate;
pub use clock::Clock;
use events::Outbox;
use kube::Client;
use lease::{Lease, Record};
pub(crate) use list::list;
use metrics::Metrics;
pub use pods::Pods;
use prometheus_client::registry::Registry;
pub use shared::Shared;
use tokio::{select, sync::watch};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};
pub(crate) use watches::{Watchable, follow, name, uid};
pub(crate) use yarn::follow_yarn_clusters;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Of this process, and of no other.
    pub identity: String,
    pub lease_namespace: String,
    pub lease_name: String,
    pub lease_duration: Duration,
    /// Watch, but never lead: for while a backup is being restored.
    pub hold: bool,
}

pub struct Controller {
    /// It must not retry by itself: only the controller knows whether a write may still be sent.
    client: Client,
    settings: Settings,
    shared: Shared,
    metrics: Metrics,
    outbox: Outbox,
    leading: watch::Sender<bool>,
}

impl Controller {
    pub fn new(client: Client, settings: Settings, clock: Clock, registry: &mut Registry) -> Self {
        let shared = Shared::new(clock);
        Self {
            metrics: Metrics::register(registry, shared.clone()),
            outbox: Outbox::new(client.clone(), &settings.identity),
            leading: watch::Sender::new(false),
            client,
            settings,
            shared,
        }
    }

    /// The planner. It decides nothing until it has also been told the nodes' overhead.
    pub fn shared(&self) -> Shared {
        self.shared.clone()
    }

    /// Whether this replica may write.
    pub fn leading(&self) -> watch::Receiver<bool> {
        self.leading.subscribe()
    }

    /// Runs until `shutdown`, riding out whatever the API server does, then hands the Lease over.
    pub async fn run(self, shutdown: CancellationToken) {
        select! {
            biased;
            () = self.take_turns(&shutdown) => {}
            never = watches::follow_surroundings(&self.client, &self.shared) => match never {},
            never = self.outbox.deliver() => match never {},
        }
    }

    async fn take_turns(&self, shutdown: &CancellationToken) {
        while !shutdown.is_cancelled() {
            let mut lease = select! {
                biased;
                () = shutdown.cancelled() => return,
                lease = self.await_lease() => lease,
                never = watches::follow_bookings(&self.client, &self.shared, &self.metrics) => match never {},
                never = self.stand_by() => match never {},
            };
            let (record, wanted) = watch::channel(lease.inherited());
            let (stored, recorded) = watch::channel(0);
            select! {
                biased;
                cause = lease.keep(wanted, stored) => warn!(%cause, "no longer the leader"),
                () = self.lead(&record, recorded, shutdown) => {}
            }
            self.set_leading(false);
            if shutdown.is_cancelled() {
                let unsettled = record.borrow().clone();
                lease.release(&unsettled).await;
            }
        }
    }

    async fn await_lease(&self) -> Lease {
        if self.settings.hold {
            warn!("holding: nothing is decided or written until laycan runs without --hold");
            std::future::pending::<()>().await;
        }
        Lease::acquire(&self.client, &self.settings, self.shared.clock()).await
    }

    /// Keeps the planner's view of capacity fresh, for those who ask it questions.
    async fn stand_by(&self) -> Infallible {
        loop {
            self.shared.step(0);
            self.shared.observed().await;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn lead(
        &self,
        record: &watch::Sender<Record>,
        recorded: watch::Receiver<u64>,
        shutdown: &CancellationToken,
    ) {
        let inherited = record.borrow().clone();
        if shutdown.run_until_cancelled(fence::void(&self.client, &inherited)).await.is_none() {
            return;
        }
        record.send_modify(|record| record.replace([]));
        // Only a list made from here on is sure to show all that earlier leaders stored.
        self.shared.planner().begin_term();
        self.set_leading(true);
        info!(identity = self.settings.identity, "leading");
        select! {
            biased;
            () = term::serve(self, record, recorded, shutdown) => {}
            never = watches::follow_bookings(&self.client, &self.shared, &self.metrics) => match never {},
        }
    }

    fn set_leading(&self, leading: bool) {
        self.metrics.set_leading(leading);
        self.leading.send_replace(leading);
    }
}

/// Doubles from a tenth of a second to five seconds.
fn backoff(failures: u32) -> Duration {
    Duration::from_millis(100 << failures.min(6)).min(Duration::from_secs(5))
}
