//! The operator's HTTP side. Each feature builds an [`axum::Router`]; `operator` merges them and hands
//! the result to `serve`.

mod api_error;
mod auth;
mod listener;

mod routes;
mod tls;

pub(crate) use api_error::{ApiError, HttpReason};
use auth::Permission;
pub(crate) use auth::{Callers, bearer_token};
pub(crate) use listener::serve;

pub(crate) use routes::{
    Health, PROXIED_AUTHORIZATION, Readiness, applications, health, path_of, queries, webhook,
};
pub(crate) use tls::{tls_from_channel, tls_from_files};
