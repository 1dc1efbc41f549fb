//! The calendar page: its files, the routes that it calls, and who may call them.

mod actions;
mod data;
mod form;
mod guard;
mod sessions;
mod viewer;

use std::sync::Arc;

use axum::{
    Router,
    http::header,
    middleware::from_fn_with_state,
    routing::{get, post},
};
pub(crate) use guard::Login;
pub(crate) use sessions::Sessions;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("files/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("files/page.css")),
    ("/icon.svg", "image/svg+xml", include_str!("files/icon.svg")),
    ("/actions.js", SCRIPT, include_str!("files/actions.js")),
    ("/address.js", SCRIPT, include_str!("files/address.js")),
    ("/axis.js", SCRIPT, include_str!("files/axis.js")),
    ("/bookings.js", SCRIPT, include_str!("files/bookings.js")),
    ("/charts.js", SCRIPT, include_str!("files/charts.js")),
    ("/common.js", SCRIPT, include_str!("files/common.js")),
    ("/cursor.js", SCRIPT, include_str!("files/cursor.js")),
    ("/details.js", SCRIPT, include_str!("files/details.js")),
    ("/fields.js", SCRIPT, include_str!("files/fields.js")),
    ("/form.js", SCRIPT, include_str!("files/form.js")),
    ("/levels.js", SCRIPT, include_str!("files/levels.js")),
    ("/list.js", SCRIPT, include_str!("files/list.js")),
    ("/main.js", SCRIPT, include_str!("files/main.js")),
    ("/nodes.js", SCRIPT, include_str!("files/nodes.js")),
    ("/overview.js", SCRIPT, include_str!("files/overview.js")),
    ("/queues.js", SCRIPT, include_str!("files/queues.js")),
    ("/server.js", SCRIPT, include_str!("files/server.js")),
    ("/status.js", SCRIPT, include_str!("files/status.js")),
    ("/usage.js", SCRIPT, include_str!("files/usage.js")),
    ("/view.js", SCRIPT, include_str!("files/view.js")),
];

pub(crate) fn routes(sessions: Arc<Sessions>, login: Login) -> Router {
    let api = Router::new()
        .route("/state", get(data::state))
        .route("/load", get(data::load))
        .route("/usage", get(data::usage))
        .route("/fit", get(form::fit))
        .route("/book", post(form::book))
        .route("/change", post(actions::change));
    let login = Arc::new(login);
    let api = api.layer(from_fn_with_state(login.clone(), guard::log_in)).with_state(sessions);
    let mut router = Router::new().nest("/api", api);
    for &(path, kind, text) in FILES {
        router = router.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)));
    }
    router.layer(from_fn_with_state(login, guard::refuse_other_sites))
}
