//! The client of a cluster's ResourceManagers.
//!
//! `cluster` sends each request to the `endpoint` that `active_rm` has found. `wire` decodes the
//! answer, and `adapter` evens out the differences between Hadoop's versions.

mod active_rm;
mod adapter;
mod cluster;
mod endpoint;
mod endpoint_error;
mod list;
mod wire;

pub(super) use active_rm::ActiveRm;
pub(crate) use cluster::Cluster;
pub(super) use endpoint::{location, redirects};
pub(super) use endpoint_error::EndpointError;
