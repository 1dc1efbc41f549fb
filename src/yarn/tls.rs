//! The one TLS provider of the process. The layers above use it for their clients and servers too.

use rustls::crypto::CryptoProvider;

#[expect(
    deprecated,
    reason = "it lacks post-quantum key exchange, but is the provider that kube uses"
)]
pub(crate) fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Makes [`crypto_provider`] the process's default, unless it has one.
pub(crate) fn install_crypto_provider() {
    let _ = crypto_provider().install_default();
}
