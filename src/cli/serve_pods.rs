//! The part of `laycan run` that makes pods honour the bookings.

use std::net::SocketAddr;

use kube::Config;
use prometheus_client::registry::Registry;
use tokio::{sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::info;

use super::own_thread::OwnThread;
use crate::{
    cli::support::listen,
    controller::{Controller, Pods, keep_certificate},
    server,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Pods")]
pub(super) struct PodArgs {
    /// Keep the calendar, and neither release nor evict any pod
    #[arg(long)]
    calendar_only: bool,

    /// Serve the webhook that gates pods here, over TLS. It needs the chart's
    /// MutatingWebhookConfiguration and Secret
    #[arg(long, value_name = "ADDR", value_parser = listen::address, conflicts_with = "calendar_only")]
    webhook_listen: Option<SocketAddr>,
}

impl PodArgs {
    /// The tasks end at `shutdown`.
    pub async fn start(
        &self,
        config: &Config,
        controller: &Controller,
        registry: &mut Registry,
        tasks: &mut JoinSet<()>,
        shutdown: &CancellationToken,
    ) -> anyhow::Result<()> {
        if let Some(address) = self.webhook_listen {
            let listener = listen::bind(address).await?;
            info!(address = %listener.local_addr()?, "serving the webhook");
            let (serving, current) = watch::channel(None);
            let tls = Some(server::tls_from_channel(current)?);
            tasks.spawn(server::serve(listener, server::webhook(), tls, shutdown.clone()));
            let keeper = shutdown
                .clone()
                .run_until_cancelled_owned(keep_certificate(config.clone().try_into()?, serving));
            tasks.spawn(async { _ = keeper.await });
        }
        let OwnThread { runtime, client } = OwnThread::start("pods", config)?;
        let pods = Pods::new(client, controller, !self.calendar_only, registry);
        let dispatch = shutdown.clone().run_until_cancelled_owned(pods.run());
        tasks.spawn_on(async { _ = dispatch.await }, &runtime);
        Ok(())
    }
}
