//! TLS for a listener, with a certificate that may be replaced while it runs.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio::sync::watch;
use tracing::warn;

use crate::yarn::crypto_provider;

const REREAD_AFTER: Duration = Duration::from_secs(5);

/// Serves the PEM chain and key in these files, and picks up their renewal.
pub(crate) fn tls_from_files(chain: &Path, key: &Path) -> anyhow::Result<Arc<ServerConfig>> {
    serving(Files {
        current: Mutex::new((Instant::now(), read(chain, key)?)),
        chain: chain.to_owned(),
        key: key.to_owned(),
    })
}

/// Serves whichever certificate `current` holds.
pub(crate) fn tls_from_channel(
    current: watch::Receiver<Option<Arc<CertifiedKey>>>,
) -> anyhow::Result<Arc<ServerConfig>> {
    serving(Channel(current))
}

fn serving(certificate: impl ResolvesServerCert + 'static) -> anyhow::Result<Arc<ServerConfig>> {
    let config = ServerConfig::builder_with_provider(Arc::new(crypto_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(certificate));
    Ok(Arc::new(config))
}

#[derive(Debug)]
struct Channel(watch::Receiver<Option<Arc<CertifiedKey>>>);

impl ResolvesServerCert for Channel {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.borrow().clone()
    }
}

#[derive(Debug)]
struct Files {
    chain: PathBuf,
    key: PathBuf,
    current: Mutex<(Instant, Arc<CertifiedKey>)>,
}

impl ResolvesServerCert for Files {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let (read_at, certificate) = &mut *self.current.lock();
        if read_at.elapsed() > REREAD_AFTER {
            *read_at = Instant::now();
            match read(&self.chain, &self.key) {
                Ok(renewed) => *certificate = renewed,
                Err(error) => warn!("keeping the old certificate: {error:#}"),
            }
        }
        Some(Arc::clone(certificate))
    }
}

fn read(chain: &Path, key: &Path) -> anyhow::Result<Arc<CertifiedKey>> {
    let (chain_name, key_name) = (chain.display(), key.display());
    let chain: Vec<_> = CertificateDer::pem_file_iter(chain)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read certificates from {chain_name}"))?;
    ensure!(!chain.is_empty(), "{chain_name} holds no PEM certificate");
    let key = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("cannot read a private key from {key_name}"))?;
    let certified = CertifiedKey::from_der(chain, key, &crypto_provider())
        .with_context(|| format!("{key_name} is not the key of {chain_name}"))?;
    Ok(Arc::new(certified))
}
