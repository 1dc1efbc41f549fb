//! The cluster as far as the user may read it, in a planner of the command's own.
//!
//! That planner answers questions only if it was told everything that the operator's is. Otherwise
//! they go to the operator: an answer from part of a cluster would be wrong, and look right.

mod operator;

use std::{
    collections::HashSet,
    pin::pin,
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use anyhow::Context;
use futures::TryStreamExt;
use k8s_openapi::api::core::v1::{Namespace, Node, Pod};
use kube::{Api, Client, Resource, api::ListParams};
use operator::{Operator, OperatorArgs};
use parking_lot::{Mutex, MutexGuard};
use serde::de::DeserializeOwned;

use super::{
    connect::{KubeArgs, explain_api_error, is_forbidden, warn_unreadable},
    time::now,
};
use crate::{
    api::{Lenient, Quantities, Queue, Reservation, Stored},
    controller::{self, Watch, Watchable, name, uid},
    engine::Name,
    model::{OtherPods, PodInfo},
    planner::{Input, Planner, Query, WatchEvent},
};

/// A watch of every pod is a lot to ask of a laptop.
const OVERHEAD_EVERY: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub(crate) struct CalendarArgs {
    #[command(flatten)]
    pub kube: KubeArgs,

    #[command(flatten)]
    operator: OperatorArgs,
}

pub(crate) struct CalendarClient {
    pub client: Client,
    /// Whether it holds every namespace's Reservations, or only those of the client's.
    pub all_namespaces: bool,
    planner: Mutex<Planner>,
    operator: Option<Operator>,
    revision: AtomicU64,
}

impl CalendarClient {
    pub async fn connect(CalendarArgs { kube, operator }: &CalendarArgs) -> anyhow::Result<Self> {
        let config = kube.config().await?;
        let mut survey = Self {
            client: config.clone().try_into()?,
            all_namespaces: true,
            planner: Mutex::default(),
            operator: None,
            revision: AtomicU64::new(0),
        };
        let mut follows_nodes = false;
        let queues =
            list(survey.all::<Stored<Queue>>(), uid, |change: WatchEvent<Stored<Queue>>| {
                if let WatchEvent::Applied(Stored { spec: Ok(spec), .. }) = &change {
                    follows_nodes |= spec.node_selector.is_some();
                }
                survey.observe(change);
            });
        queues.await.map_err(explain_api_error).context("cannot list Queues")?;
        if !permitted(survey.list_reservations().await)? {
            survey.all_namespaces = false;
            survey.list_reservations().await.map_err(explain_api_error)?;
        }
        let complete = operator.server.is_none()
            && survey.all_namespaces
            && permitted(survey.list_surroundings(follows_nodes).await)?;
        if !complete {
            survey.operator = Some(Operator::new(operator, config, survey.client.clone()));
        }
        Ok(survey)
    }

    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub fn planner(&self) -> MutexGuard<'_, Planner> {
        self.planner.lock()
    }

    /// Whether answers can change while [`Self::revision`] does not.
    pub const fn asks_the_operator(&self) -> bool {
        self.operator.is_some()
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Relaxed)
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
                planner.step(now(), 0);
                serde_json::to_value(planner.answer(&question, now())?)?
            }
        };
        T::deserialize(answer).context("cannot read the operator's answer")
    }

    /// Keeps up with the cluster for ever.
    pub async fn follow(&self) {
        let surroundings = async {
            if self.operator.is_none() {
                tokio::join!(
                    Watch::new(self.all::<Lenient<Node>>(), name)
                        .run(|change| self.observe(change)),
                    Watch::new(self.all::<Lenient<Namespace>>(), name)
                        .run(|change| self.observe(change)),
                    async {
                        loop {
                            // After a failure, the last figures stand until the next try.
                            let _ = self.list_other_pods().await;
                            tokio::time::sleep(OVERHEAD_EVERY).await;
                        }
                    },
                );
            }
        };
        tokio::join!(
            Watch::new(self.all::<Stored<Queue>>(), uid).run(|change| self.observe(change)),
            Watch::new(self.reservations(), uid).run(|it| self.observe(it)),
            surroundings,
        );
    }

    fn observe(&self, input: impl Into<Input>) {
        let input = input.into();
        let shown = matches!(input, Input::Queue(_) | Input::Reservation(_));
        self.planner().observe(input, now());
        self.revision.fetch_add(shown.into(), Ordering::Relaxed);
    }

    fn all<K: Resource<DynamicType = ()>>(&self) -> Api<K> {
        Api::all(self.client.clone())
    }

    fn reservations(&self) -> Api<Stored<Reservation>> {
        match self.all_namespaces {
            true => self.all(),
            false => Api::default_namespaced(self.client.clone()),
        }
    }

    async fn list_reservations(&self) -> kube::Result<()> {
        list(self.reservations(), uid, |it| self.observe(it)).await
    }

    async fn list_surroundings(&self, follows_nodes: bool) -> kube::Result<()> {
        list(self.all::<Lenient<Namespace>>(), name, |change| self.observe(change)).await?;
        list(self.all::<Lenient<Node>>(), name, |change| self.observe(change)).await?;
        if follows_nodes {
            return self.list_other_pods().await;
        }
        self.observe(Input::OtherPods(Default::default()));
        Ok(())
    }

    async fn list_other_pods(&self) -> kube::Result<()> {
        let mut others = OtherPods::default();
        let pods = list(self.all::<Lenient<Pod>>(), uid, |change| {
            if let WatchEvent::Applied(Some(pod)) = change.map(PodInfo::of) {
                others.add(&pod);
            }
        });
        pods.await?;
        self.observe(Input::OtherPods(others));
        Ok(())
    }
}

pub(crate) fn no_such_queue(queue: &str) -> String {
    format!("there is no queue named {queue:?}; `laycan queues` lists them")
}

fn permitted(outcome: kube::Result<()>) -> anyhow::Result<bool> {
    match outcome {
        Err(error) if is_forbidden(&error) => Ok(false),
        other => other.map(|()| true).map_err(explain_api_error),
    }
}

/// One list, reported as a watch reports its first. Unlike a watch, it fails.
async fn list<K: Watchable>(
    api: Api<K>,
    key: fn(&K) -> Name,
    mut report: impl FnMut(WatchEvent<K::Object>),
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
