//! What the clients and the servers share.

mod flights;

pub(crate) use flights::Flights;

#[expect(
    deprecated,
    reason = "it lacks post-quantum key exchange, but is the provider that kube uses"
)]
pub(crate) fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Makes [`crypto`] the process's own, unless it has one.
pub(crate) fn install_crypto() {
    let _ = crypto().install_default();
}
