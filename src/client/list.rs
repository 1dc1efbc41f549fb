//! One list of objects, in the form that a planner takes.

use std::{collections::HashSet, hash::Hash, pin::pin};

use futures::TryStreamExt;
use kube::{Api, api::ListParams};

use crate::{
    api::Unreadable,
    controller::{self, Watchable},
    planner::WatchEvent,
};

/// Is given the kind of an object that is left out, and why.
pub(crate) type WarnUnreadable = fn(&str, &Unreadable);

/// It is reported as a watch reports its first. Unlike a watch, it fails.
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
