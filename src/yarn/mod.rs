//! Everything that speaks to Hadoop: finding an application's master, on any version or as a Spark
//! driver on Kubernetes, fetching its pages ([`proxy`]), and importing queues ([`import`]).
//!
//! A [`Cluster`] is one YARN cluster. It finds and remembers the active ResourceManager, reads
//! its answers through the adapter for its version, and returns an [`Application`], whose shape is
//! the same everywhere. [`Clusters`] holds those that the YarnCluster objects describe: the
//! controller fills it and the server reads it.
//!
//! Whoever submits a job controls its tracking URL, address and web pages. So only configured
//! endpoints are dialled, no redirect is followed, and every address found is returned as data.

mod application;
mod connection;
mod dial;
mod error;
pub(crate) mod hadoop_xml;
pub(crate) mod import;
pub(crate) mod kerberos;
mod limits;
mod names;
pub(crate) mod proxy;
mod registry;
mod resolve;
mod rm;
mod search;
mod single_flight;
pub(crate) mod spark;
#[cfg(test)]
mod tests;
mod text;
mod tls;
mod trust;
pub(crate) mod yarn_site;

pub(crate) use application::{Application, Phase, Source};
pub(crate) use connection::{Config, Credentials, parse_endpoint};
pub(crate) use error::{ActiveRmError, Ending, Error, ErrorReason, Failure};
pub(crate) use names::{AppId, check_name};
pub(crate) use registry::{Clusters, Registered, first_found};
pub(crate) use resolve::{ResolveError, Resolver};
pub(crate) use rm::Cluster;
pub(crate) use search::{Found, Search};
pub(crate) use single_flight::SingleFlight;
pub(crate) use tls::{crypto_provider, install_crypto_provider};
