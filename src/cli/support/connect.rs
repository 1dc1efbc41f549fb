//! Reaching a cluster, as kubectl would.

use std::path::PathBuf;

use anyhow::Context;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use super::output::warn;
use crate::api::Unreadable;

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct KubeArgs {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,

    /// The namespace [default: the context's, or the pod's]
    #[arg(short, long, value_name = "NAME")]
    pub namespace: Option<String>,
}

impl KubeArgs {
    /// Its `default_namespace` is the one to work in.
    pub async fn config(&self) -> anyhow::Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        let mut config = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
            }
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            (None, None) => Config::infer()
                .await
                .context("no cluster to use; pass --kubeconfig or set KUBECONFIG")?,
        };
        if let Some(namespace) = &self.namespace {
            config.default_namespace.clone_from(namespace);
        }
        // kube would repeat a throttled request for minutes, unseen by whoever made it.
        config.default_retry = false;
        Ok(config)
    }

    pub async fn client(&self) -> anyhow::Result<Client> {
        Ok(self.config().await?.try_into()?)
    }
}

/// Says that a command goes on without an object.
pub(crate) fn warn_unreadable(kind: &str, unreadable: &Unreadable) {
    warn(&format!("leaving out {kind} {}: {unreadable}", unreadable.object()));
}
