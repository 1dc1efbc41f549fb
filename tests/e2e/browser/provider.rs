//! An OpenID Connect provider that logs in whomever the test names.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Form, Json, Router,
    extract::Query,
    response::Redirect,
    routing::{get, post},
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use parking_lot::Mutex;
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair},
};
use serde_json::json;
use tokio::net::TcpListener;

use crate::harness::in_seconds;

pub const CLIENT_ID: &str = "laycan";

type Fields = HashMap<String, String>;

pub struct Provider {
    pub issuer: String,
    /// Of the issuer, in PEM.
    pub certificate: String,
    /// Who is logged in next.
    pub user: Mutex<&'static str>,
    key: EcdsaKeyPair,
}

impl Provider {
    /// It runs until the test ends.
    pub async fn start() -> Arc<Self> {
        // The API server insists on TLS, and the browser would not trust the certificate.
        let secure = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let plain = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).unwrap();
        let provider = Arc::new(Self {
            issuer: format!("https://{}", secure.local_addr().unwrap()),
            certificate: identity.cert.pem(),
            user: Mutex::default(),
            key: EcdsaKeyPair::from_pkcs8(&ES256, key.as_ref(), &SystemRandom::new()).unwrap(),
        });
        let routes = provider.routes(&format!("http://{}", plain.local_addr().unwrap()));
        tokio::spawn(axum::serve(plain, routes.clone()).into_future());
        let cryptography = rustls::crypto::CryptoProvider::get_default().unwrap().clone();
        let tls = rustls::ServerConfig::builder_with_provider(cryptography)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let tls = tls.with_single_cert(
            vec![identity.cert.der().clone()],
            identity.signing_key.serialize_der().try_into().unwrap(),
        );
        let tls = tokio_rustls::TlsAcceptor::from(Arc::new(tls.unwrap()));
        tokio::spawn(async move {
            while let Ok((stream, _)) = secure.accept().await {
                let Ok(stream) = tls.accept(stream).await else { continue };
                let service = TowerToHyperService::new(routes.clone());
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new()
                        .serve_connection(TokioIo::new(stream), service),
                );
            }
        });
        provider
    }

    fn routes(self: &Arc<Self>, plain: &str) -> Router {
        let issuer = &self.issuer;
        let discovery = json!({
            "issuer": issuer, "jwks_uri": format!("{issuer}/keys"),
            "authorization_endpoint": format!("{plain}/authorize"), "token_endpoint": format!("{issuer}/token"),
            "id_token_signing_alg_values_supported": ["ES256"],
        });
        let (x, y) = self.key.public_key().as_ref()[1..].split_at(32);
        let keys = json!({"keys": [{"kty": "EC", "crv": "P-256", "alg": "ES256", "x": BASE64.encode(x), "y": BASE64.encode(y)}]});
        let (for_code, for_token) = (self.clone(), self.clone());
        let authorize = async move |Query(fields): Query<Fields>| {
            let answer = [("code", *for_code.user.lock()), ("state", &*fields["state"])];
            Redirect::to(
                reqwest::Url::parse_with_params(&fields["redirect_uri"], answer).unwrap().as_str(),
            )
        };
        let token = async move |Form(fields): Form<Fields>| {
            Json(
                json!({"access_token": "unused", "token_type": "Bearer", "expires_in": 3600, "id_token": for_token.token_of(&fields["code"])}),
            )
        };
        Router::new()
            .route("/.well-known/openid-configuration", get(Json(discovery)))
            .route("/keys", get(Json(keys)))
            .route("/authorize", get(authorize))
            .route("/token", post(token))
    }

    pub fn token_of(&self, user: &str) -> String {
        let claims = json!({
            "iss": self.issuer, "aud": CLIENT_ID, "sub": user, "exp": in_seconds(3600).as_second(),
            "email": user, "email_verified": true, "groups": [], "preferred_username": user,
        });
        let signed =
            [json!({"alg": "ES256"}), claims].map(|it| BASE64.encode(it.to_string())).join(".");
        let signature = self.key.sign(&SystemRandom::new(), signed.as_bytes()).unwrap();
        format!("{signed}.{}", BASE64.encode(signature))
    }
}
