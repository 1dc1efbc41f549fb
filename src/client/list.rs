//! Listing objects once.

use std::{collections::HashSet, fmt::Debug, future::ready, hash::Hash, pin::pin};

use futures::{Stream, TryStreamExt};
use kube::{Api, Resource, api::ListParams};

use serde::de::DeserializeOwned;

use crate::{
    api::{Lenient, Unreadable},
    controller::{self, Watchable},
    planner::WatchEvent,
};

/// Is given the kind of an object that is left out, and why.
pub(crate) type WarnUnreadable = fn(&str, &Unreadable);

/// In the form that a planner takes: it is reported as a watch reports its first. Unlike a watch, it fails.
pub(super) async fn list<K: Watchable<DynamicType = ()>, Key: Eq + Hash>(
    api: Api<K>,
    key: fn(&K) -> Key,
    warn_unreadable: WarnUnreadable,
    mut report: impl FnMut(WatchEvent<K::Object, Key>),
) -> kube::Result<()> {
    let mut objects = pin!(controller::list(api, ListParams::default()));
    let mut keys = HashSet::new();
    while let Some(object) = objects.try_next().await? {
        keys.insert(key(&object));
        match object.read() {
            Ok(object) => report(WatchEvent::Applied(object)),
            Err(unreadable) => warn_unreadable(&K::kind(&()), &unreadable),
        }
    }
    report(WatchEvent::Listed(keys));
    Ok(())
}

/// Those that cannot be read are left out, with a warning.
pub(crate) fn list_readable<K>(
    api: Api<Lenient<K>>,
    params: ListParams,
    warn_unreadable: WarnUnreadable,
) -> impl Stream<Item = kube::Result<K>>
where
    K: Resource<DynamicType = ()>,
    Lenient<K>: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
{
    controller::list(api, params).try_filter_map(move |object| {
        let read = object.into_result().inspect_err(|why| warn_unreadable(&K::kind(&()), why));
        ready(Ok(read.ok()))
    })
}
