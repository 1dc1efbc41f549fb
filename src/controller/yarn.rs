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

use super::watches::{self, follow_optional};
use crate::{
    api::{
        Lenient, Stored, YarnCluster, YarnClusterSpec, YarnClusterStatus,
        condition::{ConditionBuilder, READY, STALLED},
        yarn_cluster::Access,
    },
    planner::WatchEvent,
    yarn::{Cluster, Clusters, Error, Registered, Resolver, Source, Unresolved},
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
    let report = move |change| {
        is_listed |= matches!(change, WatchEvent::Listed(_));
        held.push(change);
        if is_listed {
            let _ = sender.send(std::mem::take(&mut held));
        }
    };
    let mut watching = pin!(follow_optional(Api::<Object>::all(client), watches::name, report));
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
                    WatchEvent::Deleted(name) => drop(tracked.remove(&*name)),
                    WatchEvent::Applied(object) => {
                        let name = object.name_any();
                        if tracked.get(&name).is_some_and(|known| known.take_in(&object)) {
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
    fn take_in(&self, object: &Object) -> bool {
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
    let unread = Error::NotReady("the YarnCluster is being read".to_owned());
    let mut interim = registered(object.spec.as_ref().ok(), Err(unread));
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
#[derive(Clone, PartialEq)]
struct Trouble {
    reason: &'static str,
    message: String,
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
        let mut refused: Option<(Instant, Trouble)> = None;
        loop {
            let connected = self.connect(&object.spec, current.as_ref()).await;
            let previous = std::mem::replace(&mut current, connected.as_ref().ok().cloned());
            let unchanged = previous.zip(current.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(&a, b));
            refused.take_if(|(at, _)| !unchanged || at.elapsed() > REFUSED_INTERVAL);

            let usable = connected.clone().map_err(|trouble| Error::NotReady(trouble.message));
            let entry = registered(object.spec.as_ref().ok(), usable);
            self.clusters.update(|registry| drop(registry.insert(name.clone(), entry)));

            let seen = match (connected, refused.clone()) {
                (Err(trouble), _) | (_, Some((_, trouble))) => Err(trouble),
                (Ok(cluster), None) => cluster.refresh().await.map_err(|error| {
                    let (reason, message) = (error.reason(), error.to_string());
                    let trouble = Trouble { reason, message };
                    if matches!(error, Error::Authentication(_)) {
                        refused = Some((Instant::now(), trouble.clone()));
                    }
                    trouble
                }),
            };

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
        spec: &Result<YarnClusterSpec, String>,
        current: Option<&Arc<Cluster>>,
    ) -> Result<Arc<Cluster>, Trouble> {
        let trouble = |reason, message| Trouble { reason, message };
        let spec = spec.as_ref().map_err(|why| trouble("InvalidSpec", why.clone()))?;
        let late = || Unresolved::Unreadable("the API server did not answer in time".to_owned());
        let config = timeout(API_TIMEOUT, self.resolver.config(spec)).await;
        match (config.unwrap_or_else(|_| Err(late())), current) {
            (Ok(config), Some(current)) if config == *current.config() => Ok(Arc::clone(current)),
            (Ok(config), _) => Cluster::new(config, self.clusters.requests.clone())
                .map_err(|why| trouble("InvalidSpec", why)),
            (Err(Unresolved::Unreadable(_)), Some(current)) => Ok(Arc::clone(current)),
            (Err(Unresolved::Unreadable(why) | Unresolved::Missing(why)), _) => {
                Err(trouble("ReferenceUnavailable", why))
            }
            (Err(Unresolved::Invalid(why)), _) => Err(trouble("InvalidSpec", why)),
        }
    }

    async fn publish(
        &self,
        object: Object,
        cluster: Option<&Cluster>,
        seen: &Result<Source, Trouble>,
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
        match timeout(API_TIMEOUT, self.api.replace_status(&name, &params, &updated)).await {
            Ok(Ok(_)) => match seen {
                Ok(source) => {
                    info!(cluster = name, active = source.endpoint, "YarnCluster is ready")
                }
                Err(trouble) => {
                    warn!(cluster = name, why = trouble.message, "YarnCluster is not ready")
                }
            },
            // The watch is about to bring the newer version, or the deletion.
            Ok(Err(kube::Error::Api(status))) if matches!(status.code, 404 | 409) => {}
            Ok(Err(error)) => warn!(cluster = name, %error, "cannot write a YarnCluster's status"),
            Err(error) => warn!(cluster = name, %error, "cannot write a YarnCluster's status"),
        }
    }
}

fn status(
    stored: &YarnClusterStatus,
    generation: Option<i64>,
    cluster: Option<&Cluster>,
    seen: &Result<Source, Trouble>,
) -> YarnClusterStatus {
    let next = ConditionBuilder {
        previous: &stored.conditions,
        generation: generation.unwrap_or_default(),
        now: jiff::Timestamp::now().as_second(),
    };
    let (reason, message) = match seen {
        Ok(source) => ("Active", format!("{} is active", source.endpoint)),
        Err(trouble) => (trouble.reason, trouble.message.clone()),
    };
    let mut conditions = vec![next.condition(READY, seen.is_ok(), reason, &message)];
    if reason == "InvalidSpec" {
        conditions.push(next.condition(STALLED, true, reason, &message));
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
