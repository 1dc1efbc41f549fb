//! The operator's HTTP side. Each feature builds an [`axum::Router`]; `operator` merges them and hands
//! the result to `serve`.

mod callers;
mod health;
mod listener;
mod masters;
mod page;
mod planning;
mod refusal;
mod tls;
mod webhook;

pub(crate) use callers::Callers;
use callers::Permission;
pub(crate) use health::{Health, Readiness, health};
pub(crate) use listener::serve;
pub(crate) use masters::masters;
pub(crate) use page::{PageCalendar, PageStatus, page};
pub(crate) use planning::{PROXIED_AUTHORIZATION, path_of, planning};
pub(crate) use refusal::{HttpReason, Refusal};
pub(crate) use tls::{tls_from_channel, tls_from_files};
pub(crate) use webhook::webhook;
