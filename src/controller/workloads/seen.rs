//! What the watches have shown in one term, shared with the loop that acts on it.

use k8s_openapi::api::core::v1::Pod;
use kube::core::DynamicObject;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::cache::Cache;
use crate::{
    controller::client::uid,
    planner::WatchEvent,
    workload::{Completion, Kinds, Workload},
};

pub(in crate::controller) struct Seen {
    pub(super) cache: Mutex<Cache>,
    pub(super) changed: Notify,
}

impl Seen {
    pub(super) fn new(kinds: &Kinds) -> Self {
        Self { cache: Mutex::new(Cache::new(kinds)), changed: Notify::new() }
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut Cache)) {
        change(&mut self.cache.lock());
        self.changed.notify_one();
    }

    pub fn note_claims_changed(&self) {
        self.change(Cache::note_claims_changed);
    }

    pub fn observe_pod(&self, pod: &Pod) {
        if let Some(completion) = Completion::of(pod) {
            self.change(|cache| cache.observe_completion(completion));
        }
    }
}

/// An object that `read` does not take for a workload counts as deleted.
pub(super) fn read_event(
    event: WatchEvent<DynamicObject>,
    read: impl FnOnce(DynamicObject) -> Option<Workload>,
) -> WatchEvent<Workload> {
    match event {
        WatchEvent::Applied(object) => {
            let uid = uid(&object);
            read(object).map_or(WatchEvent::Deleted(uid), WatchEvent::Applied)
        }
        WatchEvent::Deleted(uid) => WatchEvent::Deleted(uid),
        WatchEvent::Listed(uids) => WatchEvent::Listed(uids),
    }
}
