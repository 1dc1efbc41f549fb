//! The watches on workloads and on their Reservations.

use std::{convert::Infallible, sync::Arc, time::Duration};

use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, core::DynamicObject};
use parking_lot::Mutex;
use tokio::{select, sync::Notify, time::timeout};

use super::{cache::Cache, reconcile_loop::ReconcileLoop};
use crate::{
    api::{Lenient, Reservation, Stored, workload_keys::WORKLOAD_LABEL},
    controller::{
        bookings::Term,
        client::{EventQueue, Watch, WatchHealth, uid},
        clock::Clock,
        dispatcher_handle::DispatcherHandle,
        settings::Settings,
    },
    workload::{BOOK_LABEL, Completion, Kind, Kinds},
};

/// For how long a kind that cannot be listed keeps all pods waiting, at the start of a term.
const LONGEST_WAIT_FOR_LISTS: Duration = Duration::from_secs(3);

pub(in crate::controller) struct WorkloadController {
    client: Client,
    kinds: Kinds,
    clock: Clock,
    watch_health: WatchHealth,
    events: EventQueue,
}

/// What the watches have shown in one term.
pub(in crate::controller) struct Seen {
    cache: Mutex<Cache>,
    changed: Notify,
}

impl Seen {
    pub fn note_claims_changed(&self) {
        self.cache.lock().note_claims_changed();
        self.changed.notify_one();
    }

    pub fn observe_pod(&self, pod: &Pod) {
        if let Some(completion) = Completion::of(pod) {
            self.cache.lock().observe_completion(completion);
            self.changed.notify_one();
        }
    }
}

impl WorkloadController {
    pub fn new(client: Client, settings: &Settings, clock: Clock, health: WatchHealth) -> Self {
        Self {
            events: EventQueue::new(client.clone(), &settings.identity),
            kinds: settings.workload_kinds.clone(),
            watch_health: health,
            client,
            clock,
        }
    }

    pub fn nothing_seen(&self) -> Seen {
        Seen { cache: Mutex::new(Cache::new(&self.kinds)), changed: Notify::new() }
    }

    /// For one term. It begins with fresh lists.
    pub async fn lead(
        &self,
        term: &Term,
        dispatcher: &DispatcherHandle,
        seen: &Seen,
    ) -> Infallible {
        let reconcile = async {
            let listed = async {
                while !seen.cache.lock().is_listed() {
                    seen.changed.notified().await;
                }
            };
            let _ = timeout(LONGEST_WAIT_FOR_LISTS, listed).await;
            ReconcileLoop::new(term, dispatcher, &seen.cache, &self.clock, &self.events)
                .run(&self.client, &seen.changed)
                .await
        };
        let kinds = join_all(self.kinds.iter().map(|kind| self.watch_kind(kind, seen)));
        select! {
            biased;
            never = reconcile => never,
            never = self.watch_reservations(seen) => never,
            never = self.events.deliver() => never,
            _ = kinds => std::future::pending().await,
        }
    }

    async fn watch_kind(&self, kind: &Arc<Kind>, seen: &Seen) -> Infallible {
        let resource = kind.api_resource();
        let api = Api::<Lenient<DynamicObject>>::all_with(self.client.clone(), &resource);
        let watch = Watch::of_type(api, &resource, uid).with_label(BOOK_LABEL).optional();
        let report = |event| {
            seen.cache.lock().observe_workload(kind, event);
            seen.changed.notify_one();
        };
        watch.with_health(&self.watch_health).run(report).await
    }

    async fn watch_reservations(&self, seen: &Seen) -> Infallible {
        let api = Api::<Stored<Reservation>>::all(self.client.clone());
        let report = |event| {
            seen.cache.lock().observe_reservation(event);
            seen.changed.notify_one();
        };
        Watch::new(api, uid).with_label(WORKLOAD_LABEL).run(report).await
    }
}
