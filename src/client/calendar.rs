//! The cluster as far as the user may read it, in a planner of the command's own.
//!
//! That planner answers questions only if it was told everything that the operator's is. Otherwise
//! they go to the operator: an answer from part of a cluster would be wrong, and look right.

use std::{
    collections::HashSet,
    hash::Hash,
    sync::atomic::{AtomicI64, AtomicU64, Ordering},
    time::Duration,
};

use anyhow::Context;

use k8s_openapi::api::{
    core::v1::{Namespace, Node, Pod},
    resource::v1::{ResourceClaim, ResourceSlice},
};
use kube::{Api, Client, Config, Resource, api::ListParams};
use parking_lot::{Mutex, MutexGuard};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    errors::{explain_api_error, is_forbidden},
    leader_check::LeaderCheck,
    list::{WarnUnreadable, list},
    operator::{OperatorAddress, OperatorClient},
};
use crate::{
    api::{Lenient, Quantities, Queue, Reservation, Stored, UsageRecord},
    controller::{Watch, Watchable, name, namespaced_name, uid},
    engine::{Seconds, Time},
    model::{OtherPods, PodInfo, claims::ClaimTable},
    planner::{Input, Planner, Query, WatchEvent},
};

/// A watch of every pod is a lot to ask of a laptop.
const LIST_PODS_EVERY: Duration = Duration::from_secs(300);
const HEARTBEAT: Duration = Duration::from_secs(5);

/// How current a [`CalendarClient`] is.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Freshness {
    /// Changes with each change to a Queue or a Reservation.
    pub revision: u64,
    /// Why it may be out of date.
    trouble: Option<String>,
    /// Seconds since it was last known to be current.
    age: Seconds,
}

pub(crate) struct CalendarClient {
    pub client: Client,
    /// Whether it holds every namespace's Reservations, or only those of the client's.
    pub all_namespaces: bool,
    planner: Mutex<Planner>,
    operator: Option<OperatorClient>,
    operator_namespace: String,
    /// It begins at random, so that two clients' are not taken for each other.
    revision: AtomicU64,
    answered_at: AtomicI64,
    /// Why what it holds may be out of date.
    connection_problem: Mutex<Option<String>>,
    /// Why the last list of pods failed.
    pods_problem: Mutex<Option<String>>,
    now: fn() -> Time,
    warn_unreadable: WarnUnreadable,
}

impl CalendarClient {
    pub async fn connect(
        config: Config,
        operator: OperatorAddress,
        now: fn() -> Time,
        warn_unreadable: WarnUnreadable,
    ) -> anyhow::Result<Self> {
        let mut calendar = Self {
            client: config.clone().try_into()?,
            all_namespaces: true,
            planner: Mutex::default(),
            operator: None,
            operator_namespace: operator.namespace.clone(),
            revision: AtomicU64::new(fastrand::u32(..).into()),
            answered_at: AtomicI64::new(now()),
            connection_problem: Mutex::default(),
            pods_problem: Mutex::default(),
            now,
            warn_unreadable,
        };
        let mut follows_nodes = false;
        let queues = calendar.list(
            calendar.all::<Stored<Queue>>(),
            uid,
            |change: WatchEvent<Stored<Queue>>| {
                if let WatchEvent::Applied(Stored { spec: Ok(spec), .. }) = &change {
                    follows_nodes |= spec.node_selector.is_some();
                }
                calendar.observe(change);
            },
        );
        queues.await.map_err(explain_api_error).context("cannot list Queues")?;
        if !permitted(calendar.list_reservations().await)? {
            calendar.all_namespaces = false;
            calendar.list_reservations().await.map_err(explain_api_error)?;
        }
        let complete = operator.url.is_none()
            && calendar.all_namespaces
            && permitted(calendar.list_the_rest(follows_nodes).await)?;
        if !complete {
            calendar.operator =
                Some(OperatorClient::new(operator, config, calendar.client.clone()));
        }
        Ok(calendar)
    }

    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub fn planner(&self) -> MutexGuard<'_, Planner> {
        self.planner.lock()
    }

    /// Whether its planner knows all that the operator's does.
    pub const fn is_complete(&self) -> bool {
        self.operator.is_none()
    }

    /// The resources that `queue` has.
    pub fn offered(&self, queue: &str) -> anyhow::Result<Quantities> {
        let maximum = self.planner().queue_status(queue).map(|s| s.maximum.clone());
        maximum.with_context(|| no_such_queue(queue))
    }

    pub async fn ask<T: DeserializeOwned>(&self, question: Query) -> anyhow::Result<T> {
        let answer = match &self.operator {
            Some(operator) => operator.ask(&question).await?,
            None => {
                let mut planner = self.planner();
                planner.step((self.now)(), 0);
                serde_json::to_value(planner.answer(&question, (self.now)())?)?
            }
        };
        T::deserialize(answer).context("cannot read the operator's answer")
    }

    pub fn freshness(&self) -> Freshness {
        let connection_problem = self.connection_problem.lock().clone();
        Freshness {
            revision: self.revision.load(Ordering::Relaxed),
            trouble: connection_problem.or_else(|| self.pods_problem.lock().clone()),
            age: (self.now)() - self.answered_at.load(Ordering::Relaxed),
        }
    }

    /// Keeps up with the cluster, for as long as the user may read it.
    pub async fn follow(&self) {
        tokio::select! {
        () = self.watch() => {}
        () = self.check_connection() => {}
        }
    }

    async fn watch(&self) {
        let nodes_and_namespaces = async {
            if self.operator.is_none() {
                tokio::join!(
                    Watch::new(self.all::<Lenient<Node>>(), name)
                        .run(|change| self.observe(change)),
                    Watch::new(self.all::<Lenient<Namespace>>(), name)
                        .run(|change| self.observe(change)),
                    Watch::new(self.all::<Lenient<UsageRecord>>(), name)
                        .optional()
                        .run(|change| self.observe(change)),
                    Watch::new(self.all::<Lenient<ResourceSlice>>(), name)
                        .optional()
                        .run(|change| self.observe(change)),
                    async {
                        loop {
                            // After a failure, the last figures stand until the next try.
                            let listed = self.list_other_pods().await.map_err(explain_api_error);
                            *self.pods_problem.lock() =
                                listed.err().map(|error| format!("cannot list pods: {error}"));
                            tokio::time::sleep(LIST_PODS_EVERY).await;
                        }
                    },
                );
            }
        };
        tokio::join!(
            Watch::new(self.all::<Stored<Queue>>(), uid).run(|change| self.observe(change)),
            Watch::new(self.reservations(), uid).run(|it| self.observe(it)),
            nodes_and_namespaces,
        );
    }

    fn observe(&self, input: impl Into<Input>) {
        let input = input.into();
        let shown = matches!(input, Input::Queue(_) | Input::Reservation(_));
        self.planner().observe(input, (self.now)());
        self.revision.fetch_add(shown.into(), Ordering::Relaxed);
    }

    fn all<K: Resource<DynamicType = ()>>(&self) -> Api<K> {
        Api::all(self.client.clone())
    }

    fn reservations(&self) -> Api<Stored<Reservation>> {
        if self.all_namespaces { self.all() } else { Api::default_namespaced(self.client.clone()) }
    }

    async fn list_reservations(&self) -> kube::Result<()> {
        self.list(self.reservations(), uid, |it| self.observe(it)).await
    }

    async fn list_the_rest(&self, follows_nodes: bool) -> kube::Result<()> {
        self.list(self.all::<Lenient<Namespace>>(), name, |change| self.observe(change)).await?;
        self.list(self.all::<Lenient<Node>>(), name, |change| self.observe(change)).await?;
        if self.planner().counts_devices() {
            let slices = self
                .list(self.all::<Lenient<ResourceSlice>>(), name, |change| self.observe(change));
            if !is_served(slices.await)? {
                self.observe(Input::Slice(WatchEvent::Listed(HashSet::new())));
            }
        }
        if self.planner().reads_past() {
            let records =
                self.list(self.all::<Lenient<UsageRecord>>(), name, |change| self.observe(change));
            if !is_served(records.await)? {
                self.observe(Input::Record(WatchEvent::Listed(HashSet::new())));
            }
        }
        if follows_nodes {
            return self.list_other_pods().await;
        }
        self.observe(Input::OtherPods(Default::default()));
        Ok(())
    }

    async fn list_other_pods(&self) -> kube::Result<()> {
        let (mut others, mut table) = (OtherPods::default(), ClaimTable::default());
        if self.planner().counts_devices() {
            let claims =
                self.list(self.all::<Lenient<ResourceClaim>>(), namespaced_name, |change| {
                    change.apply_to(&mut table.claims, namespaced_name);
                });
            is_served(claims.await)?;
        }
        let pods = self.list(self.all::<Lenient<Pod>>(), uid, |change| {
            if let WatchEvent::Applied(Some(mut pod)) = change.map(PodInfo::of) {
                pod.resolve_claims(&table);
                others.add(&pod);
            }
        });
        pods.await?;
        self.observe(Input::OtherPods(others));
        Ok(())
    }

    async fn list<K: Watchable<DynamicType = ()>, Key: Eq + Hash>(
        &self,
        api: Api<K>,
        key: fn(&K) -> Key,
        report: impl FnMut(WatchEvent<K::Object, Key>),
    ) -> kube::Result<()> {
        list(api, key, self.warn_unreadable, report).await
    }

    /// A watch that has lost its connection, or its credentials, is as quiet as a quiet cluster.
    /// Returns once the user is refused.
    async fn check_connection(&self) {
        let (reservations, first) = (self.reservations(), ListParams::default().limit(1));
        let mut leader = LeaderCheck::new(self.client.clone(), &self.operator_namespace);
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            let check = async {
                reservations.list_metadata(&first).await?;
                Ok(if self.is_complete() { leader.silent_since((self.now)()).await } else { None })
            };
            let answer = tokio::time::timeout(2 * HEARTBEAT, check).await;
            *self.connection_problem.lock() = match answer {
                Ok(Ok(silent_since)) => {
                    self.answered_at
                        .store(silent_since.unwrap_or_else(self.now), Ordering::Relaxed);
                    silent_since.map(|_| {
                        "no operator is renewing its Lease, so nothing is being decided".into()
                    })
                }
                Ok(Err(kube::Error::Api(status))) if matches!(status.code, 401 | 403) => return,
                Ok(Err(error)) => Some(explain_api_error(error).to_string()),
                Err(_) => Some("no answer from the API server".into()),
            };
        }
    }
}

pub(crate) fn no_such_queue(queue: &str) -> String {
    format!("there is no queue named {queue:?}; `laycan queues` lists them")
}

/// A cluster before 1.34 serves no devices, and an older install of laycan no records.
fn is_served(outcome: kube::Result<()>) -> kube::Result<bool> {
    match outcome {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(false),
        other => other.map(|()| true),
    }
}

fn permitted(outcome: kube::Result<()>) -> anyhow::Result<bool> {
    match outcome {
        Err(error) if is_forbidden(&error) => Ok(false),
        other => other.map(|()| true).map_err(explain_api_error),
    }
}
