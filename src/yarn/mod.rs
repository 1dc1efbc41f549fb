//! Finding an application's master, on any Hadoop version or as a Spark driver on Kubernetes.
//!
//! A [`Cluster`] is one YARN cluster. It finds and remembers the active ResourceManager, reads
//! its answers through the adapter for its version, and returns an [`Application`], whose shape is
//! the same everywhere. [`Clusters`] holds those that the YarnCluster objects describe: the
//! controller fills it and the server reads it.
//!
//! Whoever submits a job controls its tracking URL, address and web pages. So only configured
//! endpoints are dialled, no redirect is followed, and every address found is returned as data.

mod adapter;
mod answer;
mod cluster;
mod config;
mod configuration;
mod election;
mod endpoint;
mod error;
pub(crate) mod kerberos;
mod names;
mod proxy;
mod proxy_path;
mod registry;
mod resolve;
pub(crate) mod spark;
#[cfg(test)]
mod stand_in;
#[cfg(test)]
mod tests;
mod wire;
pub(crate) mod yarn_site;

pub(crate) use answer::{Application, Phase, Source};
pub(crate) use cluster::Cluster;
pub(crate) use config::{Config, Credentials, parse_endpoint};
pub(crate) use configuration::{Configuration, Property};
pub(crate) use error::{Error, Failure};
pub(crate) use names::{AppId, check_name};
pub(crate) use proxy_path::{AllowedPaths, ProxyPath};
pub(crate) use registry::{Clusters, Registered, first_found};
pub(crate) use resolve::{Resolver, Unresolved};
