//! The operator's HTTP side. Each feature builds an [`axum::Router`]; `operator` merges them and hands
//! the result to `serve`.

mod api_error;
mod auth;
mod listener;
mod page;
mod routes;
mod tls;

pub(crate) use api_error::{ApiError, HttpReason};
pub(crate) use auth::Callers;
use auth::Permission;
pub(crate) use listener::serve;
pub(crate) use page::{PageCalendar, PageStatus, page};
pub(crate) use routes::{
    Health, PROXIED_AUTHORIZATION, Readiness, applications, health, path_of, queries, webhook,
};
pub(crate) use tls::{tls_from_channel, tls_from_files};
