//! Who may use the page.
//!
//! It acts with someone's credentials, so no other site in their browser may reach it: not by a
//! request across origins, and not by pointing a name of its own at loopback.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use subtle::ConstantTimeEq;

use crate::server::{ApiError, HttpReason, bearer_token};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

pub(crate) enum Login {
    /// Whoever sends it acts as the kubeconfig.
    Secret(String),
    /// A login proxy adds the viewer's own token to each request.
    ViewersToken,
}

impl Login {
    pub fn with_new_secret() -> Result<Self, getrandom::Error> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes)?;
        Ok(Self::Secret(BASE64_URL_SAFE_NO_PAD.encode(bytes)))
    }
}

/// Whom a request acts as: this token or, with none, the kubeconfig.
#[derive(Clone)]
pub(super) struct ActsAs(pub Option<Arc<str>>);

pub(super) async fn log_in(
    State(login): State<Arc<Login>>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let unknown = |message| Err(ApiError::new(HttpReason::Unauthorized, message));
    let token = match (&*login, bearer_token(request.headers())) {
        (Login::Secret(secret), Some(sent)) if secret.as_bytes().ct_eq(sent.as_bytes()).into() => {
            None
        }
        (Login::Secret(_), _) => return unknown("open the whole link that laycan ui has printed"),
        (Login::ViewersToken, Some(token)) => Some(token.into()),
        (Login::ViewersToken, None) => {
            return unknown("the login proxy has passed on no bearer token");
        }
    };
    request.extensions_mut().insert(ActsAs(token));
    Ok(next.run(request).await)
}

/// Any site may link to it. A browser that does not say where a request is from still lets no
/// other site write, since writes are JSON and no other origin is allowed.
pub(super) async fn refuse_other_sites(
    State(login): State<Arc<Login>>,
    request: Request,
    next: Next,
) -> Response {
    let site = request.headers().get("sec-fetch-site");
    let is_own = request.uri().path() == "/"
        || site.is_none_or(|site| site == "same-origin" || site == "none");
    let has_own_host = matches!(*login, Login::ViewersToken) || is_for_loopback(request.headers());
    let mut response = if is_own && has_own_host {
        next.run(request).await
    } else {
        let message = "this page answers only to itself, at its own address";
        ApiError::new(HttpReason::Forbidden, message).into_response()
    };
    for (name, value) in HEADERS {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any port will do, so that the page works through an SSH tunnel.
fn is_for_loopback(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST);
    let host = host.and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| {
        let address = host.host().trim_matches(['[', ']']).parse();
        host.host() == "localhost" || address.is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
    })
}
