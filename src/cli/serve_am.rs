//! The part of `laycan run` that finds applications' masters, and the listener's TLS.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use clap::Args;
use kube::Client;
use prometheus_client::registry::Registry;
use tokio::task::JoinSet;

use crate::am::Clusters;
use crate::controller::{Controller, follow_applications, follow_yarn_clusters};
use crate::server::{self, Callers};

/// Starts following YarnClusters and linked applications, and gives the routes that use them.
pub(super) fn start(
    client: &Client,
    controller: &Controller,
    callers: Arc<Callers>,
    registry: &mut Registry,
    background: &mut JoinSet<()>,
) -> Router {
    let clusters = Clusters::default();
    background.spawn(follow_yarn_clusters(
        client.clone(),
        client.default_namespace().to_owned(),
        clusters.clone(),
        controller.leading(),
    ));
    background.spawn(follow_applications(
        client.clone(),
        clusters.clone(),
        controller.shared(),
        controller.leading(),
    ));
    server::masters(clusters, callers, client.clone(), registry)
}

#[derive(Args)]
pub(super) struct TlsArgs {
    /// Serve HTTPS instead of HTTP, with this PEM certificate chain; a renewed file is picked up
    #[arg(long, value_name = "FILE", requires = "tls_key_file")]
    tls_cert_file: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_key_file: Option<PathBuf>,
}

impl TlsArgs {
    pub fn load(&self) -> anyhow::Result<Option<Arc<rustls::ServerConfig>>> {
        let files = self.tls_cert_file.as_ref().zip(self.tls_key_file.as_ref());
        files.map(|(chain, key)| server::tls_from_files(chain, key)).transpose()
    }
}
