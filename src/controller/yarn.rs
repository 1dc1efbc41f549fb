//! Keeps the registry of YARN clusters in step with the YarnCluster objects, on every replica, and
//! writes their status on the leader.
//!
//! Each object has a loop of its own, so a cluster that does not answer delays no other. The loop
//! reads the object's ConfigMaps and Secrets again each time, which is how rotation is noticed.

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use futures::{
    StreamExt,
    future::{AbortHandle, abortable},
    stream::FuturesUnordered,
};
use kube::{Api, Client, ResourceExt, api::PostParams};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until, timeout},
};
use tracing::{info, warn};

use super::client::{self, CallError, Watch, WatchHealth, call};
use crate::{
    api::{
        FieldError, Lenient, Stored, YarnCluster, YarnClusterSpec, YarnClusterStatus,
        condition::{ConditionBuilder, READY, STALLED},
        reason::YarnClusterReason,
        yarn_cluster::Access,
    },
    planner::WatchEvent,
    yarn::{ActiveRmError, Cluster, Clusters, Error, Registered, ResolveError, Resolver, Source},
};

const INTERVAL: Duration = Duration::from_secs(5);
/// Credentials that were refused are tried less often, lest the account be locked.
const REFUSED_INTERVAL: Duration = Duration::from_secs(60);
const API_TIMEOUT: Duration = Duration::from_secs(10);

type Object = Stored<YarnCluster>;

/// Runs until it is dropped. `namespace` is the operator's.
pub(crate) async fn follow_yarn_clusters(
    client: Client,
    namespace: String,
    clusters: Clusters,
    leader: watch::Receiver<bool>,
    watch_health: WatchHealth,
) {
    let context = Context {
        api: Api::all(client.clone()),
        resolver: Resolver::new(client.clone(), namespace),
        clusters,
        leader,
    };
    let (sender, mut changes) = mpsc::unbounded_channel();
    // An update marks the registry as read, so the first list arrives whole.
    let (mut held, mut is_listed) = (Vec::new(), false);
    let report = move |change: WatchEvent<Object, String>| {
        is_listed |= matches!(change, WatchEvent::Listed(_));
        held.push(change);
        if is_listed {
            let _ = sender.send(std::mem::take(&mut held));
        }
    };
    let watch = Watch::new(Api::<Object>::all(client), client::name).optional();
    let mut watching = pin!(watch.with_health(&watch_health).run(report));
    // The loops run in this task, so one that has been replaced cannot touch the registry again.
    let mut loops = FuturesUnordered::new();
    let mut tracked = HashMap::<String, Tracked>::new();
    loop {
        let batch = tokio::select! {
            Some(batch) = changes.recv() => batch,
            Some(_) = loops.next() => continue,
            never = &mut watching => match never {},
        };
        context.clusters.update(|registry| {
            for change in batch {
                match change {
                    WatchEvent::Listed(names) => {
                        tracked.retain(|name, _| names.contains(name.as_str()))
                    }
                    WatchEvent::Deleted(name) => {
                        tracked.remove(&*name);
                    }
                    WatchEvent::Applied(object) => {
                        let name = object.name_any();
                        if tracked
                            .get(&name)
                            .is_some_and(|known| known.update_if_same_generation(&object))
                        {
                            continue;
                        }
                        let interim = interim(registry.remove(&name), &object);
                        registry.insert(name.clone(), interim);
                        let (latest, updates) = watch::channel(object);
                        let (work, stop) = abortable(context.follow(updates));
                        loops.push(work);
                        tracked.insert(name, Tracked { latest, stop });
                    }
                }
            }
            registry.retain(|name, _| tracked.contains_key(name));
        });
    }
}

/// One generation of one object. Dropping it ends its loop.
struct Tracked {
    latest: watch::Sender<Object>,
    stop: AbortHandle,
}

impl Tracked {
    /// False if `object` is another generation, which needs a new loop.
    fn update_if_same_generation(&self, object: &Object) -> bool {
        let identity = |object: &Object| (object.uid(), object.metadata.generation);
        let same = identity(&self.latest.borrow()) == identity(object);
        if same {
            self.latest.send_replace(object.clone());
        }
        same
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.stop.abort();
    }
}

/// What serves while an edit is being read: the old connections, under the stricter of the old and
/// the new access, since they may carry credentials that the new spec has dropped.
fn interim(old: Option<Registered>, object: &Object) -> Registered {
    let mut interim = registered(object.spec.as_ref().ok(), Err(Error::ClusterBeingRead));
    if let Some(old) = old {
        interim.anonymous &= old.anonymous;
        interim.cluster = old.cluster;
    }
    interim
}

fn registered(spec: Option<&YarnClusterSpec>, cluster: Result<Arc<Cluster>, Error>) -> Registered {
    Registered {
        anonymous: spec.is_some_and(|spec| spec.access == Some(Access::Anonymous)),
        namespace_selector: spec.and_then(|spec| spec.namespace_selector.clone()),
        cluster,
    }
}

/// Why a cluster is not ready.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
struct NotReady {
    reason: YarnClusterReason,
    message: String,
}

impl NotReady {
    fn invalid_spec(cause: impl ToString) -> Self {
        Self { reason: YarnClusterReason::InvalidSpec, message: cause.to_string() }
    }
}

impl From<ResolveError> for NotReady {
    fn from(error: ResolveError) -> Self {
        let reason = match error {
            ResolveError::Invalid(_) => YarnClusterReason::InvalidSpec,
            ResolveError::NoObject { .. }
            | ResolveError::NoKey { .. }
            | ResolveError::ApiServer { .. }
            | ResolveError::Timeout => YarnClusterReason::ReferenceUnavailable,
        };
        Self { reason, message: error.to_string() }
    }
}

impl From<ActiveRmError> for NotReady {
    fn from(error: ActiveRmError) -> Self {
        let reason = match error {
            ActiveRmError::NoneActive(_) => YarnClusterReason::NoActiveResourceManager,
            ActiveRmError::Refused(_) => YarnClusterReason::AuthenticationRequired,
        };
        Self { reason, message: error.to_string() }
    }
}

struct Context {
    api: Api<Lenient<YarnCluster>>,
    resolver: Resolver,
    clusters: Clusters,
    leader: watch::Receiver<bool>,
}

impl Context {
    async fn follow(&self, mut latest: watch::Receiver<Object>) {
        let object = latest.borrow().clone();
        let (name, mut leader) = (object.name_any(), self.leader.clone());
        let mut current: Option<Arc<Cluster>> = None;
        let mut refused: Option<(Instant, NotReady)> = None;
        loop {
            let connected = self.connect(&object.spec, current.as_ref()).await;
            let previous = std::mem::replace(&mut current, connected.as_ref().ok().cloned());
            let unchanged = previous.zip(current.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(&a, b));
            refused.take_if(|(at, _)| !unchanged || at.elapsed() > REFUSED_INTERVAL);

            let usable = connected.clone().map_err(|why| Error::ClusterUnusable(Arc::new(why)));
            let entry = registered(object.spec.as_ref().ok(), usable);
            self.clusters.update(|registry| {
                registry.insert(name.clone(), entry);
            });

            let seen = match (connected, &refused) {
                (Err(not_ready), _) => Err(not_ready),
                (Ok(_), Some((_, not_ready))) => Err(not_ready.clone()),
                (Ok(cluster), None) => cluster.refresh().await.map_err(NotReady::from),
            };
            if let Err(not_ready) = &seen
                && not_ready.reason == YarnClusterReason::AuthenticationRequired
            {
                refused.get_or_insert_with(|| (Instant::now(), not_ready.clone()));
            }

            let next_round = Instant::now() + INTERVAL;
            while Instant::now() < next_round {
                if *leader.borrow_and_update() {
                    let object = latest.borrow_and_update().clone();
                    self.publish(object, current.as_deref(), &seen).await;
                }
                tokio::select! {
                    () = sleep_until(next_round) => {}
                    Ok(()) = latest.changed() => {}
                    Ok(()) = leader.changed() => {}
                }
            }
        }
    }

    /// Keeps `current`, and so its sessions, unless the settings are known to have changed.
    async fn connect(
        &self,
        spec: &Result<YarnClusterSpec, FieldError>,
        current: Option<&Arc<Cluster>>,
    ) -> Result<Arc<Cluster>, NotReady> {
        let spec = spec.as_ref().map_err(NotReady::invalid_spec)?;
        let config = timeout(API_TIMEOUT, self.resolver.config(spec)).await;
        match (config.unwrap_or(Err(ResolveError::Timeout)), current) {
            (Ok(config), Some(current)) if config == *current.config() => Ok(Arc::clone(current)),
            (Ok(config), _) => {
                Cluster::new(config, self.clusters.requests.clone()).map_err(NotReady::invalid_spec)
            }
            (Err(ResolveError::ApiServer { .. } | ResolveError::Timeout), Some(current)) => {
                Ok(Arc::clone(current))
            }
            (Err(error), _) => Err(error.into()),
        }
    }

    async fn publish(
        &self,
        object: Object,
        cluster: Option<&Cluster>,
        seen: &Result<Source, NotReady>,
    ) {
        let name = object.name_any();
        let stored = object.status.unwrap_or_default();
        let status = status(&stored, object.metadata.generation, cluster, seen);
        if status == stored {
            return;
        }
        let updated = Lenient::Readable(YarnCluster {
            metadata: object.metadata,
            spec: object.spec.unwrap_or_default(),
            status: Some(status),
        });
        let params = PostParams::default();
        match call(API_TIMEOUT, self.api.replace_status(&name, &params, &updated)).await {
            Ok(_) => match seen {
                Ok(source) => {
                    info!(cluster = name, active = source.endpoint, "YarnCluster is ready")
                }
                Err(not_ready) => {
                    warn!(cluster = name, why = not_ready.message, "YarnCluster is not ready")
                }
            },
            // The watch is about to bring the newer version, or the deletion.
            Err(CallError::NotFound | CallError::Conflict) => {}
            Err(error) => warn!(cluster = name, %error, "cannot write a YarnCluster's status"),
        }
    }
}

fn status(
    stored: &YarnClusterStatus,
    generation: Option<i64>,
    cluster: Option<&Cluster>,
    seen: &Result<Source, NotReady>,
) -> YarnClusterStatus {
    let next = ConditionBuilder {
        previous: &stored.conditions,
        generation: generation.unwrap_or_default(),
        now: jiff::Timestamp::now().as_second(),
    };
    let (reason, message) = match seen {
        Ok(source) => (YarnClusterReason::Active, format!("{} is active", source.endpoint)),
        Err(not_ready) => (not_ready.reason, not_ready.message.clone()),
    };
    let mut conditions = vec![next.condition(READY, seen.is_ok(), &reason.to_string(), &message)];
    if reason == YarnClusterReason::InvalidSpec {
        conditions.push(next.condition(STALLED, true, &reason.to_string(), &message));
    }
    let urls = cluster.into_iter().flat_map(|cluster| &cluster.config().resource_managers);
    let source = seen.as_ref().ok();
    YarnClusterStatus {
        observed_generation: generation,
        resource_managers: urls.map(|url| url.as_str().trim_end_matches('/').to_owned()).collect(),
        active: source.map(|source| source.endpoint.clone()),
        version: source.and_then(|source| source.version.clone()),
        adapter: source.map(|source| source.adapter.to_owned()),
        conditions,
    }
}
