//! The one watch on pods, and all that follows from it.
//!
//! Every replica tells its planner what other people's pods take from each node. The leader also
//! dispatches. It lists the pods afresh first, so that it sees all that its predecessor released.

mod act;
mod metrics;
mod term;

use std::{convert::Infallible, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use metrics::Metrics;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio::{
    select,
    sync::{Notify, watch},
    time::sleep,
};

use super::{
    Controller, Shared,
    events::Outbox,
    watches::{follow, uid},
};
use crate::{
    api::Lenient,
    dispatch::Dispatcher,
    model::{PodInfo, Role, Usage},
    planner::{Input, WatchEvent},
};

pub struct Pods {
    client: Client,
    shared: Shared,
    leading: watch::Receiver<bool>,
    /// Otherwise laycan is only a calendar, and keeps none but DaemonSet and static pods in mind.
    dispatches: bool,
    dispatcher: Mutex<Dispatcher>,
    /// Each has one listener.
    for_dispatch: Notify,
    for_planner: Notify,
    /// Apart from the controller's, so that a flood of held pods costs no Reservation its Event.
    outbox: Outbox,
    metrics: Metrics,
}

impl Pods {
    pub fn new(
        client: Client,
        controller: &Controller,
        dispatches: bool,
        registry: &mut Registry,
    ) -> Self {
        Self {
            shared: controller.shared(),
            leading: controller.leading(),
            dispatcher: Mutex::default(),
            for_dispatch: Notify::new(),
            for_planner: Notify::new(),
            outbox: Outbox::new(client.clone(), &controller.settings.identity),
            metrics: Metrics::register(registry),
            client,
            dispatches,
        }
    }

    /// To be run on a thread of its own, so that pod churn never delays an admission.
    pub async fn run(self) -> Infallible {
        select! {
            biased;
            never = self.take_turns() => never,
            never = self.inform_planner() => never,
            never = self.outbox.deliver() => never,
        }
    }

    async fn take_turns(&self) -> Infallible {
        let mut leading = self.leading.clone();
        loop {
            let leads = *leading.borrow_and_update();
            let pods_listed = watch::Sender::new(false);
            let lead = async {
                let _ = pods_listed.subscribe().wait_for(|listed| *listed).await;
                if !self.dispatches {
                    return self.withdraw_usage().await;
                }
                self.dispatcher.lock().begin_term();
                term::serve(self).await
            };
            select! {
                biased;
                Ok(()) = leading.changed() => self.metrics.held.set(0),
                never = lead, if leads => match never {},
                never = self.follow_pods(&pods_listed) => match never {},
            };
        }
    }

    /// Clears what was stored while pods were still dispatched.
    async fn withdraw_usage(&self) -> Infallible {
        while !self.shared.planner().is_synced() {
            sleep(Duration::from_secs(1)).await;
        }
        self.shared.observe(Input::Usage(Box::<Usage>::default()));
        std::future::pending().await
    }

    async fn follow_pods(&self, listed: &watch::Sender<bool>) -> Infallible {
        follow(Api::<Lenient<Pod>>::all(self.client.clone()), uid, |change| {
            let changed = match change {
                WatchEvent::Applied(pod) => {
                    let uid = uid(&pod);
                    match PodInfo::of(pod).filter(|pod| self.dispatches || pod.role == Role::Daemon)
                    {
                        Some(facts) => self.dispatcher.lock().observe(facts),
                        None => self.dispatcher.lock().forget(&uid),
                    }
                }
                WatchEvent::Deleted(uid) => self.dispatcher.lock().forget(&uid),
                WatchEvent::Listed(uids) => {
                    self.dispatcher.lock().retain(&uids);
                    listed.send_replace(true);
                    true
                }
            };
            if changed && *listed.borrow() {
                self.for_dispatch.notify_one();
                self.for_planner.notify_one();
            }
        })
        .await
    }

    async fn inform_planner(&self) -> Infallible {
        let mut told = None;
        loop {
            self.for_planner.notified().await;
            let others = self.dispatcher.lock().other_pods();
            if told.as_ref() != Some(&others) {
                self.shared.observe(Input::OtherPods(others.clone()));
                told = Some(others);
            }
            sleep(Duration::from_secs(1)).await;
        }
    }
}
