//! Starting every part of the operator, and stopping them all when one fails.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::Router;
use kube::{Client, Config};
use prometheus_client::registry::Registry;
use tokio::{net::TcpListener, sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::info;

use super::{dedicated_runtime::DedicatedRuntime, heartbeat::Heartbeat, probes::Probes};
use crate::{
    controller::{
        self, Clients, Clock, PlannerHandle, Replica, Settings, WatchHealth, follow_applications,
        follow_yarn_clusters, keep_certificate,
    },
    server::{self, Callers},
    workload::Kinds,
    yarn::Clusters,
};

/// Far longer than any step of the planner takes.
const PLANNER_STUCK_AFTER: Duration = Duration::from_secs(600);

pub struct Options {
    pub kube: Config,
    pub settings: Settings,
    pub clock: Clock,
    /// For the probes, the metrics and the other routes.
    pub listener: TcpListener,
    pub tls: Option<Arc<rustls::ServerConfig>>,
    pub webhook_listener: Option<TcpListener>,
}

/// Runs until `shutdown`, or until a part fails: with one missing, it must not go on looking healthy.
pub async fn run(options: Options, shutdown: CancellationToken) -> anyhow::Result<()> {
    let Options { kube, settings, clock, listener, tls, webhook_listener } = options;
    // The planner and the dispatcher block their threads, and neither may delay the other or the Lease.
    let lease = DedicatedRuntime::start("lease", &kube)?;
    let admissions = DedicatedRuntime::start("admissions", &kube)?;
    let dispatch = DedicatedRuntime::start("pods", &kube)?;
    let clients =
        Clients { election: lease.client, bookings: admissions.client, pods: dispatch.client };
    let mut registry = Registry::default();
    let kinds = settings.workload_kinds.clone();
    let Replica { election, bookings, pods, planner, gauges, watch_health } =
        Replica::new(clients, settings, clock, &mut registry);

    let mut tasks = Tasks { running: JoinSet::new(), shutdown: shutdown.clone() };
    let client = controller::client(kube)?;
    let serves_webhook = webhook_listener.is_some();
    if let Some(listener) = webhook_listener {
        start_webhook(&mut tasks, &client, kinds.clone(), listener)?;
    }
    let callers = Arc::new(Callers::new(client.clone()));
    let clusters = start_application_lookups(&mut tasks, &client, kinds, &planner, &watch_health);
    let planner_heartbeat = Heartbeat::start(&admissions.handle, PLANNER_STUCK_AFTER);
    let routes = Router::new()
        .merge(server::applications(clusters, callers.clone(), client, &mut registry))
        .merge(query_routes(planner.clone(), callers))
        .merge(server::health(Probes {
            planner,
            planner_heartbeat,
            watch_health,
            serves_webhook,
            gauges,
            registry,
        }));
    tasks.spawn(server::serve(listener, routes, tls, shutdown.clone()));

    let election = election.run(shutdown.clone());
    tasks.running.spawn_on(async { Ok(election.await?) }, &lease.handle);
    tasks.running.spawn_on(never_failing(bookings.run(shutdown.clone())), &admissions.handle);
    let pods = shutdown.run_until_cancelled_owned(pods.run());
    tasks.running.spawn_on(never_failing(pods), &dispatch.handle);
    tasks.join().await
}

fn start_webhook(
    tasks: &mut Tasks,
    client: &Client,
    kinds: Kinds,
    listener: TcpListener,
) -> anyhow::Result<()> {
    let (serving, current) = watch::channel(None);
    let tls = Some(server::tls_from_channel(current)?);
    tasks.spawn(server::serve(listener, server::webhook(kinds), tls, tasks.shutdown.clone()));
    tasks.spawn_until_shutdown(keep_certificate(client.clone(), serving));
    Ok(())
}

fn start_application_lookups(
    tasks: &mut Tasks,
    client: &Client,
    kinds: Kinds,
    planner: &PlannerHandle,
    watch_health: &WatchHealth,
) -> Clusters {
    let clusters = Clusters::default();
    tasks.spawn_until_shutdown(follow_yarn_clusters(
        client.clone(),
        client.default_namespace().to_owned(),
        clusters.clone(),
        planner.leading(),
        watch_health.clone(),
    ));
    tasks.spawn_until_shutdown(follow_applications(
        client.clone(),
        clusters.clone(),
        kinds,
        planner.clone(),
    ));
    clusters
}

fn query_routes(planner: PlannerHandle, callers: Arc<Callers>) -> Router {
    let answer = move |query| {
        let planner = planner.clone();
        async move { planner.query(query).await }
    };
    server::queries(answer, callers)
}

struct Tasks {
    running: JoinSet<anyhow::Result<()>>,
    shutdown: CancellationToken,
}

impl Tasks {
    /// For one that finishes what it is doing at shutdown.
    fn spawn(&mut self, task: impl Future + Send + 'static) {
        self.running.spawn(never_failing(task));
    }

    fn spawn_until_shutdown(&mut self, task: impl Future + Send + 'static) {
        self.spawn(self.shutdown.clone().run_until_cancelled_owned(task));
    }

    /// The first to end, ends the rest. Gives the first failure.
    async fn join(mut self) -> anyhow::Result<()> {
        let mut outcome = Ok(());
        while let Some(ended) = self.running.join_next().await {
            self.shutdown.cancel();
            outcome = outcome.and(ended.context("a part of the operator failed").flatten());
        }
        info!("stopped");
        outcome
    }
}

async fn never_failing(task: impl Future) -> anyhow::Result<()> {
    task.await;
    Ok(())
}
