//! `laycan run`: the operator, wired together from its parts.

use std::{
    io::IsTerminal,
    net::SocketAddr,
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use kube::Client;
use prometheus_client::registry::Registry;
use tokio::{
    select,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;
use tracing::info;
use tracing_subscriber::EnvFilter;

use super::{own_thread::OwnThread, serve_am, serve_pods::PodArgs};
use crate::{
    cli::support::{connect::KubeArgs, listen},
    controller::{Clock, Controller, Settings, Shared},
    engine::parse_duration,
    server,
};

/// Run the operator
///
/// In a cluster, or anywhere with a kubeconfig once the CRDs are installed. Replicas elect a leader
/// by a Lease in the namespace, so all of them must be given the same one.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  laycan run --kubeconfig ~/.kube/config --listen 127.0.0.1:8080"
)]
pub(super) struct Args {
    /// Where to serve /healthz, /readyz, /metrics and the other routes; :PORT is every interface
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = listen::address)]
    listen: SocketAddr,

    /// How to write the log; RUST_LOG sets its level
    #[arg(long, value_enum, default_value_t = LogFormat::Text, value_name = "FORMAT")]
    log_format: LogFormat,

    /// The name of the Lease
    #[arg(long, value_name = "NAME", default_value = "laycan")]
    lease_name: String,

    /// How long a crashed leader keeps its successor waiting
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = lease_duration)]
    lease_duration: Duration,

    /// Decide and write nothing, such as while a backup is being restored
    #[arg(long, env = "LAYCAN_HOLD")]
    hold: bool,

    #[command(flatten)]
    tls: listen::TlsArgs,

    #[command(flatten)]
    pods: PodArgs,

    #[command(flatten)]
    kube: KubeArgs,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum LogFormat {
    Text,
    Json,
}

fn lease_duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = parse_duration(text).filter(|seconds| (2..=3600).contains(seconds));
    seconds
        .map(|seconds| Duration::from_secs(seconds.unsigned_abs()))
        .ok_or("expected a duration from 2s to 1h")
}

pub(super) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    start_logging(args.log_format);
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let tls = args.tls.load()?;
    let config = args.kube.config().await?;
    let client = Client::try_from(config.clone())?;
    let listener = listen::bind(args.listen).await?;
    info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");

    let settings = Settings {
        identity: identity(),
        lease_namespace: client.default_namespace().into(),
        lease_name: args.lease_name,
        lease_duration: args.lease_duration,
        hold: args.hold,
    };
    let mut registry = Registry::default();
    let admissions = OwnThread::start("admissions", &config)?;
    let controller = Controller::new(
        admissions.client,
        settings,
        Clock::new(jiff::Timestamp::now),
        &mut registry,
    );
    let (shutdown, ready) = (CancellationToken::new(), Arc::new(AtomicBool::new(false)));

    // These run until the process ends.
    let mut background = JoinSet::new();
    background.spawn(report_readiness(controller.shared(), ready.clone()));
    let callers = Arc::new(server::Callers::new(client.clone()));
    let shared = controller.shared();
    let planning = server::planning(
        move |question| shared.planner().answer(question, shared.clock().now()),
        callers.clone(),
    );
    let masters = serve_am::start(&client, &controller, callers, &mut registry, &mut background);

    // These finish what they are doing when asked to shut down.
    let mut foreground = JoinSet::new();
    args.pods.start(&config, &controller, &mut registry, &mut foreground, &shutdown).await?;
    let router = server::health(ready, Arc::new(registry)).merge(masters).merge(planning);
    foreground.spawn(server::serve(listener, router, tls, shutdown.clone()));
    foreground.spawn_on(controller.run(shutdown.clone()), &admissions.runtime);

    let failure = select! {
        _ = terminate.recv() => None,
        _ = interrupt.recv() => None,
        Some(Err(failure)) = foreground.join_next() => Some(failure),
        failure = first_failure(&mut background) => Some(failure),
    };
    info!("shutting down");
    shutdown.cancel();
    while foreground.join_next().await.is_some() {}
    failure.map_or(Ok(ExitCode::SUCCESS), |failure| {
        Err(failure).context("a part of the operator failed")
    })
}

/// An operator with a part missing must not go on looking healthy.
async fn first_failure(tasks: &mut JoinSet<()>) -> tokio::task::JoinError {
    loop {
        match tasks.join_next().await {
            Some(Err(failure)) => return failure,
            Some(Ok(())) => {}
            None => std::future::pending().await,
        }
    }
}

/// A replica is ready once it has listed everything, leader or not, and then stays so.
async fn report_readiness(shared: Shared, ready: Arc<AtomicBool>) {
    while !shared.planner().is_synced() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    ready.store(true, Ordering::Relaxed);
    info!("ready");
}

/// The pod's name, and enough to tell this process from the pod's last.
fn identity() -> String {
    let host: String =
        std::env::var("HOSTNAME").unwrap_or_else(|_| "laycan".into()).chars().take(96).collect();
    format!("{host}_{}-{:x}", std::process::id(), jiff::Timestamp::now().as_nanosecond())
}

fn start_logging(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| EnvFilter::new("info,kube_client=off,kube_runtime=off"));
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let logger = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .with_ansi(colour);
    match format {
        LogFormat::Text => logger.with_target(false).init(),
        LogFormat::Json => logger.json().flatten_event(true).init(),
    }
}
