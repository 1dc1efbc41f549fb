//! Watches, turned into the planner's inputs.

use std::{collections::HashSet, convert::Infallible, fmt::Debug, pin::pin, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::{Namespace, Node};
use kube::{
    Api, Client, Resource, ResourceExt,
    core::object::{HasSpec, HasStatus},
    runtime::watcher::{self, Event},
};
use serde::de::DeserializeOwned;
use tokio::{select, time::sleep};
use tracing::{error, warn};

use super::{Metrics, Shared, backoff};
use crate::{
    api::{Lenient, Queue, Reservation, Stored, Unreadable},
    engine::Name,
    planner::WatchEvent,
};

/// After this a watch is renewed, and a list that has had no reply is given up. Until then a dead
/// connection leaves a leader blind, so kube's five minutes are too long. The API server itself
/// gives a list a minute.
const CALL_SECONDS: u32 = 60;
const INSTALL_CRDS: &str = "install the CRDs with `laycan crds | kubectl apply --server-side -f -`";

/// A form of an object that no content can fail to decode. Only these can be watched.
pub(crate) trait Watchable:
    Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static
{
    type Object;

    fn read(self) -> Result<Self::Object, Unreadable>;
}

impl<K> Watchable for Lenient<K>
where
    Self: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    type Object = K;

    fn read(self) -> Result<K, Unreadable> {
        self.into_result()
    }
}

impl<K: HasSpec + HasStatus> Watchable for Stored<K>
where
    Self: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    type Object = Self;

    fn read(self) -> Result<Self, Unreadable> {
        Ok(self)
    }
}

/// Lists, watches, and lists again when it must, for ever. Objects are told apart by `key`.
pub(crate) async fn follow<K: Watchable>(
    api: Api<K>,
    key: fn(&K) -> Name,
    report: impl FnMut(WatchEvent<K::Object>),
) -> Infallible {
    watch(api, key, false, report).await
}

/// The same, for a kind whose CRD need not be installed. While it is not, there are no objects.
pub(super) async fn follow_optional<K: Watchable>(
    api: Api<K>,
    key: fn(&K) -> Name,
    report: impl FnMut(WatchEvent<K::Object>),
) -> Infallible {
    watch(api, key, true, report).await
}

async fn watch<K: Watchable>(
    api: Api<K>,
    key: fn(&K) -> Name,
    is_optional: bool,
    mut report: impl FnMut(WatchEvent<K::Object>),
) -> Infallible {
    let (mut listed, mut failures) = (HashSet::new(), 0);
    loop {
        // Streaming lists need a newer etcd than many clusters have, so these are paged.
        let config = watcher::Config::default().timeout(CALL_SECONDS);
        let (mut events, mut listing) = (pin!(watcher::watcher(api.clone(), config)), false);
        loop {
            // kube puts no limit on the wait for a page.
            let event = select! {
                biased;
                Some(event) = events.next() => event,
                () = sleep(Duration::from_secs(CALL_SECONDS.into())), if listing => {
                    warn!("cannot list {}: no reply", K::plural(&()));
                    break;
                }
                else => break,
            };
            listing = matches!(event, Ok(Event::Init | Event::InitApply(_)));
            match event {
                Ok(Event::Init) => {
                    listed.clear();
                    continue;
                }
                Ok(Event::InitApply(object)) => {
                    listed.insert(key(&object));
                    apply(object, &mut report);
                }
                Ok(Event::InitDone) => report(WatchEvent::Listed(std::mem::take(&mut listed))),
                Ok(Event::Apply(object)) => apply(object, &mut report),
                Ok(Event::Delete(object)) => report(WatchEvent::Deleted(key(&object))),
                Err(error) => {
                    let missing = matches!(&error, watcher::Error::InitialListFailed(kube::Error::Api(s)) if s.code == 404);
                    let kinds = K::plural(&());
                    match (missing, is_optional) {
                        (true, true) => report(WatchEvent::Listed(HashSet::new())),
                        (true, false) => warn!(%error, "cannot watch {kinds}; {INSTALL_CRDS}"),
                        (false, _) => warn!(%error, "cannot watch {kinds}"),
                    }
                    sleep(backoff(failures)).await;
                    failures += 1;
                    continue;
                }
            }
            failures = 0;
            // A page is ready all at once, and must not keep the Lease from being renewed.
            tokio::task::consume_budget().await;
        }
    }
}

fn apply<K: Watchable>(object: K, report: &mut impl FnMut(WatchEvent<K::Object>)) {
    match object.read() {
        Ok(object) => report(WatchEvent::Applied(object)),
        Err(error) => error!(object = error.object(), %error, "cannot read a {}", K::kind(&())),
    }
}

pub(crate) fn uid(object: &impl Resource) -> Name {
    object.meta().uid.as_deref().unwrap_or_default().into()
}

pub(crate) fn name(object: &impl Resource) -> Name {
    object.meta().name.as_deref().unwrap_or_default().into()
}

/// Queues and Reservations, beginning with a fresh list.
pub(super) async fn follow_bookings(
    client: &Client,
    shared: &Shared,
    metrics: &Metrics,
) -> Infallible {
    let queues = follow(Api::<Stored<Queue>>::all(client.clone()), uid, |change| {
        shared.observe(change.into());
    });
    let reservations = follow(Api::<Stored<Reservation>>::all(client.clone()), uid, |change| {
        if let WatchEvent::Applied(reservation @ Stored { status: Err(problem), .. }) = &change {
            let (namespace, name) = (reservation.namespace(), reservation.name_any());
            error!(
                namespace,
                name, problem, "leaving a Reservation alone until its status is mended"
            );
        }
        metrics.time_decision(&change);
        shared.observe(change.into());
    });
    select! {
        biased;
        never = queues => never,
        never = reservations => never,
    }
}

/// Nodes and namespaces.
pub(super) async fn follow_surroundings(client: &Client, shared: &Shared) -> Infallible {
    let nodes = follow(Api::<Lenient<Node>>::all(client.clone()), name, |change| {
        shared.observe(change.into())
    });
    let namespaces = follow(Api::<Lenient<Namespace>>::all(client.clone()), name, |change| {
        shared.observe(change.into())
    });
    select! {
        biased;
        never = nodes => never,
        never = namespaces => never,
    }
}
