//! The calendar page: its files, and the guard around them and their data.
//!
//! The page shows what its user's kubeconfig may read, so no other site in that user's browser may
//! reach it: not by a request across origins, and not by pointing a name of its own at loopback.

mod data;

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    http::{HeaderMap, HeaderValue, header, uri::Authority},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
    routing::get,
};
pub(crate) use data::{PageCalendar, PageStatus};

use super::{ApiError, HttpReason};

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 9] = [
    ("/", "text/html; charset=utf-8", include_str!("index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page.css")),
    ("/icon.svg", "image/svg+xml", include_str!("icon.svg")),
    ("/main.js", SCRIPT, include_str!("main.js")),
    ("/bookings.js", SCRIPT, include_str!("bookings.js")),
    ("/charts.js", SCRIPT, include_str!("charts.js")),
    ("/common.js", SCRIPT, include_str!("common.js")),
    ("/fit.js", SCRIPT, include_str!("fit.js")),
    ("/view.js", SCRIPT, include_str!("view.js")),
];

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

pub(crate) fn page(calendar: Arc<impl PageCalendar>) -> Router {
    let mut router = Router::new().nest("/api", data::routes(calendar));
    for (path, kind, text) in FILES {
        router = router.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)));
    }
    router.layer(from_fn(guard))
}

async fn guard(request: Request, next: Next) -> Response {
    let mut response = if is_ours(request.headers(), request.uri().path()) {
        next.run(request).await
    } else {
        let message = "this page answers only to itself, at localhost or a loopback address";
        ApiError::new(HttpReason::Forbidden, message).into_response()
    };
    for (name, value) in HEADERS {
        (response.headers_mut()).insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Any port will do, so that the page works through an SSH tunnel. Any site may link to it.
fn is_ours(headers: &HeaderMap, path: &str) -> bool {
    let host = headers.get(header::HOST);
    let host = host.and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_loopback = host.is_some_and(|host| {
        let address = host.host().trim_matches(['[', ']']).parse();
        host.host() == "localhost" || address.is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
    });
    let site = headers.get("sec-fetch-site");
    is_loopback && (path == "/" || site.is_none_or(|site| site == "same-origin" || site == "none"))
}
