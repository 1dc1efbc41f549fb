//! Which servers a bundle of certificates vouches for.

use std::sync::Arc;

use rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

use super::{connection::ConfigError, crypto_provider, text::root_cause};

pub(super) fn trusting(pem: &[u8]) -> Result<ClientConfig, ConfigError> {
    let certificates = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    let certificates = certificates.ok().filter(|all| !all.is_empty());
    let certificates = certificates.ok_or(ConfigError::EmptyCaBundle)?;
    let failed = |error: &dyn std::error::Error| ConfigError::Tls { cause: root_cause(error) };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.clone());
    let provider = Arc::new(crypto_provider());
    let issuers = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(&provider));
    let bundle = Bundle { certificates, issuers: issuers.build().map_err(|it| failed(&it))? };
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.map_err(|error| failed(&error))?.dangerous();
    Ok(config.with_custom_certificate_verifier(Arc::new(bundle)).with_no_client_auth())
}

/// A server whose own certificate is in the bundle is trusted as it is. Those that `openssl` and
/// `keytool` sign themselves are often marked as a CA, or name no host in the way that is now required.
#[derive(Debug)]
struct Bundle {
    certificates: Vec<CertificateDer<'static>>,
    issuers: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for Bundle {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.certificates.iter().any(|trusted| trusted == own) {
            return Ok(ServerCertVerified::assertion());
        }
        self.issuers.verify_server_cert(own, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.issuers.verify_tls12_signature(message, own, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.issuers.verify_tls13_signature(message, own, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.issuers.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
    use rustls::{
        ServerConfig,
        pki_types::PrivateKeyDer,
        sign::{CertifiedKey, SingleCertAndKey},
    };
    use tokio_rustls::{TlsAcceptor, TlsConnector};

    use super::*;

    /// As `openssl req -x509` makes it: a CA, with no alternative name.
    fn self_signed() -> (rcgen::Certificate, KeyPair) {
        let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        (params.self_signed(&key).unwrap(), key)
    }

    async fn connects(
        bundle: &rcgen::Certificate,
        shown: &rcgen::Certificate,
        key: &KeyPair,
    ) -> bool {
        let provider = Arc::new(crypto_provider());
        let key = provider
            .key_provider
            .load_private_key(PrivateKeyDer::Pkcs8(key.serialize_der().into()));
        let identity =
            SingleCertAndKey::from(CertifiedKey::new(vec![shown.der().clone()], key.unwrap()));
        let server =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let server = server.unwrap().with_no_client_auth().with_cert_resolver(Arc::new(identity));
        let client = TlsConnector::from(Arc::new(trusting(bundle.pem().as_bytes()).unwrap()));
        let (near, far) = tokio::io::duplex(1 << 16);
        let accepting = TlsAcceptor::from(Arc::new(server)).accept(far);
        tokio::join!(client.connect("rm".try_into().unwrap(), near), accepting).0.is_ok()
    }

    #[tokio::test]
    async fn a_certificate_in_the_bundle_is_trusted_from_whoever_has_its_key() {
        let ((known, key), (other, other_key)) = (self_signed(), self_signed());
        assert!(connects(&known, &known, &key).await);
        assert!(!connects(&known, &known, &other_key).await);
        assert!(!connects(&known, &other, &other_key).await);
    }
}
