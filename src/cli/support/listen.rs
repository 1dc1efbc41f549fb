//! Where and how a command listens.

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::Context;
use tokio::net::TcpListener;

use crate::server;

pub(crate) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let full = match text.rsplit_once(':') {
        Some(("", port)) => format!("0.0.0.0:{port}"),
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        _ => text.into(),
    };
    full.parse().map_err(|_| "expected an IP address and a port, like 127.0.0.1:8080")
}

pub(crate) async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

#[derive(clap::Args)]
pub(crate) struct TlsArgs {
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
