//! The part of `laycan run` that finds applications' masters.

use std::sync::Arc;

use axum::Router;
use kube::Client;
use prometheus_client::registry::Registry;
use tokio::task::JoinSet;

use crate::{
    controller::{Controller, follow_applications, follow_yarn_clusters},
    server::{self, Callers},
    yarn::Clusters,
};

/// Starts following YarnClusters and linked applications, and gives the routes that use them.
pub(super) fn start(
    client: &Client,
    controller: &Controller,
    callers: Arc<Callers>,
    registry: &mut Registry,
    background: &mut JoinSet<()>,
) -> Router {
    let clusters = Clusters::default();
    background.spawn(follow_yarn_clusters(
        client.clone(),
        client.default_namespace().to_owned(),
        clusters.clone(),
        controller.leading(),
    ));
    background.spawn(follow_applications(
        client.clone(),
        clusters.clone(),
        controller.shared(),
        controller.leading(),
    ));
    server::masters(clusters, callers, client.clone(), registry)
}
