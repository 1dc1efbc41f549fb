//! The one TLS provider of the process. The layers above use it for their clients and servers too.

use rustls::crypto::{
    CryptoProvider,
    ring::{self, kx_group},
};

#[expect(
    deprecated,
    reason = "it lacks post-quantum key exchange, but is the provider that kube uses"
)]
pub(crate) fn crypto_provider() -> CryptoProvider {
    // By default P-384 is first, which takes milliseconds of CPU for each connection.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    CryptoProvider { kx_groups, ..ring::default_provider() }
}

/// Makes [`crypto_provider`] the process's default, unless it has one.
pub(crate) fn install_crypto_provider() {
    let _ = crypto_provider().install_default();
}
