//! The clusters that the YarnCluster objects describe.

use std::{collections::BTreeMap, sync::Arc};

use futures::{StreamExt, stream::FuturesUnordered};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use parking_lot::RwLock;
use prometheus_client::metrics::counter::Counter;

use super::{AppId, Application, Cluster, Error, ErrorReason, text::excerpt};

#[derive(Clone)]
pub(crate) struct Registered {
    /// Callers need no token.
    pub anonymous: bool,
    /// The namespaces whose Reservations may link to its applications; `None` for all.
    pub namespace_selector: Option<LabelSelector>,
    /// The connection to it, or why there is none.
    pub cluster: Result<Arc<Cluster>, Error>,
}

#[derive(Clone, Default)]
pub(crate) struct Clusters {
    /// `None` until the objects have been listed, so that "not yet" is never taken for "none".
    by_name: Arc<RwLock<Option<BTreeMap<String, Registered>>>>,
    /// Requests sent to Hadoop, by all clusters.
    pub requests: Counter,
}

impl Clusters {
    pub fn all(&self) -> Result<BTreeMap<String, Registered>, Error> {
        self.by_name.read().clone().ok_or(Error::ClustersUnread)
    }

    pub fn get(&self, name: &str) -> Result<Registered, Error> {
        let by_name = self.by_name.read();
        let found = by_name.as_ref().ok_or(Error::ClustersUnread)?.get(name).cloned();
        found.ok_or_else(|| Error::NoSuchCluster(excerpt(name)))
    }

    /// Edits the set, which from then on counts as read.
    pub fn update(&self, edit: impl FnOnce(&mut BTreeMap<String, Registered>)) {
        edit(self.by_name.write().get_or_insert_default());
    }
}

/// Asks all `clusters` at once, and takes the first that knows the application. An id holds the
/// millisecond at which its ResourceManager started, so two clusters do not share one.
pub(crate) async fn first_found(
    clusters: impl IntoIterator<Item = Result<Arc<Cluster>, Error>>,
    id: &AppId,
) -> Result<(Arc<Cluster>, Application), Error> {
    let mut lookups = FuturesUnordered::new();
    for cluster in clusters {
        lookups.push(async move {
            let cluster = cluster?;
            let application = cluster.lookup(id).await?;
            Ok::<_, Error>((cluster, application))
        });
    }
    let mut failure = Error::NoSuchApplication(id.to_string());
    while let Some(outcome) = lookups.next().await {
        match outcome {
            Ok(found) => return Ok(found),
            Err(error) if error.reason() == ErrorReason::NotFound => {}
            // It may be on the cluster that could not answer.
            Err(error) => failure = error,
        }
    }
    Err(failure)
}
