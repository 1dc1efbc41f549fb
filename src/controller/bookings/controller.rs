//! Standing by and leading, in turn.

use std::convert::Infallible;

use futures::FutureExt;
use k8s_openapi::api::{
    core::v1::{Namespace, Node},
    resource::v1::ResourceSlice,
};
use kube::{Api, Client};
use prometheus_client::registry::Registry;
use tokio::{
    select,
    sync::{mpsc, watch},
};
use tokio_util::sync::CancellationToken;
use tracing::info;

use super::{
    handle::PlannerHandle,
    message::{self, Message, Sender},
    metrics::Metrics,
    owner::PlannerOwner,
    record_writer::write_records,
    term::Term,
    write_loop::WriteLoop,
};
use crate::{
    api::{Lenient, Queue, Stored, UndecodedReservation, UsageRecord},
    controller::{
        client::{Backlog, EventQueue, Watch, WatchHealth, name, run_together, uid},
        clock::Clock,
        leader::{InFlightWrites, WritePermit, invalidate_writes},
    },
};

/// Every replica feeds its watches to its own planner. The leader also writes what that proposes.
pub struct BookingController {
    context: Context,
    planner: PlannerOwner,
    permits: mpsc::UnboundedReceiver<WritePermit>,
}

struct Context {
    /// It must not retry by itself: only the controller knows whether a write may still be sent.
    client: Client,
    identity: String,
    clock: Clock,
    handle: PlannerHandle,
    watch_health: WatchHealth,
    metrics: Metrics,
    events: EventQueue,
    term: watch::Sender<Option<Term>>,
    leading: watch::Sender<bool>,
}

impl BookingController {
    pub(crate) fn new(
        client: Client,
        identity: &str,
        clock: Clock,
        permits: mpsc::UnboundedReceiver<WritePermit>,
        watch_health: WatchHealth,
        registry: &mut Registry,
    ) -> Self {
        let (sender, inbox) = message::channel();
        let has_synced = watch::Sender::new(false);
        let term = watch::Sender::new(None);
        let leading = watch::Sender::new(false);
        let handle = PlannerHandle {
            sender,
            has_synced: has_synced.subscribe(),
            term: term.subscribe(),
            leading: leading.subscribe(),
        };
        let context = Context {
            events: EventQueue::new(client.clone(), identity),
            metrics: Metrics::register(registry),
            identity: identity.to_owned(),
            clock: clock.clone(),
            client,
            handle,
            watch_health,
            term,
            leading,
        };
        Self { context, planner: PlannerOwner::new(clock, inbox, has_synced), permits }
    }

    pub(crate) fn handle(&self) -> PlannerHandle {
        self.context.handle.clone()
    }

    /// Runs until `shutdown`, or until the election ends. It blocks its thread while the planner works.
    pub async fn run(self, shutdown: CancellationToken) {
        let Self { context, mut planner, mut permits } = self;
        let stand_by_and_lead = async {
            loop {
                let standing_by = context.stand_by(&mut planner, &mut permits);
                let Some(Some(permit)) = shutdown.run_until_cancelled(standing_by).await else {
                    return;
                };
                let validity = permit.validity().clone();
                select! {
                    biased;
                    () = validity.ended() => {}
                    () = context.lead(&mut planner, permit, &shutdown) => {}
                }
                context.publish_term(None);
            }
        };
        select! {
            biased;
            () = stand_by_and_lead => {}
            never = context.watch_nodes_and_namespaces() => match never {},
            never = context.events.deliver() => match never {},
        }
    }
}

impl Context {
    /// Until this replica is elected, or the election ends.
    async fn stand_by(
        &self,
        planner: &mut PlannerOwner,
        permits: &mut mpsc::UnboundedReceiver<WritePermit>,
    ) -> Option<WritePermit> {
        let channels = planner.begin_term();
        select! {
            biased;
            permit = permits.recv() => permit,
            never = planner.stand_by() => match never {},
            never = Box::pin(self.watch_own_resources(&channels.sender, Backlog::default())) => match never {},
        }
    }

    async fn lead(
        &self,
        planner: &mut PlannerOwner,
        permit: WritePermit,
        shutdown: &CancellationToken,
    ) {
        let inherited = permit.in_flight_writes();
        select! {
            biased;
            () = shutdown.cancelled() => return,
            () = invalidate_writes(&self.client, &inherited) => {}
            never = planner.stand_by() => match never {},
        }
        permit.record_now(InFlightWrites::none());

        // Only a list made from here on is sure to show all that earlier leaders stored.
        let channels = planner.begin_term();
        let sender = channels.sender.clone();
        let term = Term { validity: permit.validity().clone(), channels };
        self.publish_term(Some(term.clone()));
        info!(identity = self.identity, "leading");
        let backlog = Backlog::default();
        let writes = WriteLoop::new(
            &self.client,
            &self.metrics,
            &self.events,
            planner,
            permit,
            backlog.clone(),
        );
        select! {
            biased;
            () = writes.run(shutdown) => {}
            never = Box::pin(self.watch_own_resources(&sender, backlog)) => match never {},
            never = Box::pin(write_records(&self.client, &term, &self.clock)) => match never {},
        }
    }

    fn publish_term(&self, term: Option<Term>) {
        self.leading.send_replace(term.is_some());
        self.term.send_replace(term);
    }

    /// Begins with a fresh list.
    async fn watch_own_resources(&self, planner: &Sender, backlog: Backlog) -> Infallible {
        let queues = Watch::new(Api::<Stored<Queue>>::all(self.client.clone()), uid)
            .with_health(&self.watch_health)
            .run(|change| planner.observe(change));
        let reservations = Watch::new(Api::<UndecodedReservation>::all(self.client.clone()), uid)
            .in_batches_during(backlog)
            .with_health(&self.watch_health)
            .run(|change| {
                self.metrics.time_decision(&change, *self.leading.borrow());
                planner.send(Message::Reservation(change.map(Box::new)));
            });
        // The calendar works without their CRD.
        let records = Watch::new(Api::<Lenient<UsageRecord>>::all(self.client.clone()), name)
            .optional()
            .with_health(&self.watch_health)
            .run(|change| planner.observe(change));
        run_together([queues.boxed(), records.boxed(), reservations.boxed()]).await
    }

    async fn watch_nodes_and_namespaces(&self) -> Infallible {
        let planner = &self.handle.sender;
        let nodes = Watch::new(Api::<Lenient<Node>>::all(self.client.clone()), name)
            .with_health(&self.watch_health)
            .run(|change| planner.observe(change));
        let namespaces = Watch::new(Api::<Lenient<Namespace>>::all(self.client.clone()), name)
            .with_health(&self.watch_health)
            .run(|change| planner.observe(change));
        // A cluster before 1.34 has none.
        let slices = Watch::new(Api::<Lenient<ResourceSlice>>::all(self.client.clone()), name)
            .optional()
            .with_health(&self.watch_health)
            .run(|change| planner.observe(change));
        run_together([nodes.boxed(), slices.boxed(), namespaces.boxed()]).await
    }
}
