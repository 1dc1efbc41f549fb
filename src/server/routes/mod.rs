//! The operator's routes.

mod applications;
mod health;
mod queries;
mod webhook;

pub(crate) use applications::applications;
pub(crate) use health::{Health, Readiness, health};
pub(crate) use queries::{PROXIED_AUTHORIZATION, path_of, queries};
pub(crate) use webhook::webhook;
