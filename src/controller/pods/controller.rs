//! The one watch on pods, and all that follows from it.
//!
//! Every replica tells its planner what other people's pods take from each node. The leader also
//! dispatches. It lists the pods afresh first, so that it sees all that its predecessor released.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use prometheus_client::registry::Registry;
use tokio::{select, sync::Notify, time::sleep};

use super::{dispatch_loop::DispatchLoop, metrics::Metrics, needs::NeedsWatch};
use crate::{
    api::Lenient,
    controller::{
        bookings::{PlannerHandle, Term},
        client::{EventQueue, Watch, WatchHealth, uid},
        clock::Clock,
        dispatcher_handle::DispatcherHandle,
        settings::Settings,
        workloads::{Seen, WorkloadController},
    },
    dispatch::Dispatcher,
    model::{CalendarRequest, PodInfo, Role, Usage},
    planner::WatchEvent,
};

/// Summing them walks every pod.
const OTHER_PODS_EVERY: Duration = Duration::from_secs(1);

pub struct PodController {
    client: Client,
    clock: Clock,
    planner: PlannerHandle,
    /// Then it keeps none but DaemonSet and static pods in mind.
    calendar_only: bool,
    watch_health: WatchHealth,
    /// Apart from that of Reservations, so that a flood of gated pods costs none of them its Event.
    events: EventQueue,
    metrics: Metrics,
    workloads: WorkloadController,
}

/// What is known of pods in one term, as the leader or as a standby.
struct TermState {
    dispatcher: DispatcherHandle,
    workloads: Seen,
    claims_listed: Notify,
    pods_listed: Notify,
    has_listed_pods: AtomicBool,
    /// At the end of the list, and at every change after it.
    wake_other_pods: Notify,
}

impl PodController {
    pub(crate) fn new(
        client: Client,
        settings: &Settings,
        clock: Clock,
        planner: PlannerHandle,
        watch_health: WatchHealth,
        registry: &mut Registry,
    ) -> Self {
        Self {
            events: EventQueue::new(client.clone(), &settings.identity),
            metrics: Metrics::register(registry),
            workloads: WorkloadController::new(
                client.clone(),
                settings,
                clock.clone(),
                watch_health.clone(),
            ),
            calendar_only: settings.calendar_only,
            client,
            clock,
            planner,
            watch_health,
        }
    }

    /// It blocks its thread while the dispatcher works.
    pub async fn run(self) -> Infallible {
        let stand_by_and_lead = async {
            loop {
                let term = self.stand_by().await;
                self.lead(&term).await;
                self.metrics.held.set(0);
            }
        };
        select! {
            biased;
            never = stand_by_and_lead => never,
            never = self.events.deliver() => never,
        }
    }

    fn new_term_state(&self) -> TermState {
        TermState {
            dispatcher: DispatcherHandle::default(),
            workloads: self.workloads.nothing_seen(),
            claims_listed: Notify::new(),
            pods_listed: Notify::new(),
            has_listed_pods: AtomicBool::new(false),
            wake_other_pods: Notify::new(),
        }
    }

    async fn stand_by(&self) -> Term {
        let state = self.new_term_state();
        select! {
            biased;
            term = self.planner.term() => term,
            never = self.report_other_pods(&state) => match never {},
            never = self.watch_pods(&state) => match never {},
        }
    }

    async fn lead(&self, term: &Term) {
        let state = self.new_term_state();
        select! {
            biased;
            () = term.validity.ended() => {}
            never = self.dispatch(term, &state) => match never {},
            never = self.report_other_pods(&state) => match never {},
            never = self.watch_pods(&state) => match never {},
        }
    }

    async fn dispatch(&self, term: &Term, state: &TermState) -> Infallible {
        if self.calendar_only {
            // Clears what was stored while pods were still dispatched.
            term.synced().await;
            term.report_usage(Usage::default());
            return std::future::pending().await;
        }
        term.request_calendar(CalendarRequest::default());
        let pods = async {
            state.pods_listed.notified().await;
            state.dispatcher.knows_workloads.notified().await;
            DispatchLoop::new(term, &state.dispatcher, &self.clock, &self.events, &self.metrics)
                .run(&self.client)
                .await
        };
        let workloads = async {
            state.claims_listed.notified().await;
            self.workloads.lead(term, &state.dispatcher, &state.workloads).await
        };
        select! {
            biased;
            never = pods => never,
            never = workloads => never,
        }
    }

    /// What a pod costs depends on its claims, so those are listed first.
    async fn watch_pods(&self, state: &TermState) -> Infallible {
        let pods = Box::pin(self.watch_only_pods(state));
        if self.calendar_only {
            return pods.await;
        }
        let listed = Notify::new();
        let on_claims = || {
            state.workloads.note_claims_changed();
            if state.has_listed_pods.load(Ordering::Relaxed) {
                state.wake_other_pods.notify_one();
            }
        };
        let (client, health, dispatcher) = (&self.client, &self.watch_health, &state.dispatcher);
        let needs =
            NeedsWatch { client, health, dispatcher, listed: &listed, on_claims: &on_claims };
        let pods = async {
            listed.notified().await;
            state.claims_listed.notify_one();
            pods.await
        };
        select! {
            biased;
            never = needs.run() => never,
            never = pods => never,
        }
    }

    async fn watch_only_pods(&self, state: &TermState) -> Infallible {
        let report = |change: WatchEvent<Pod>| {
            state
                .has_listed_pods
                .fetch_or(matches!(change, WatchEvent::Listed(_)), Ordering::Relaxed);
            if let WatchEvent::Applied(pod) = &change {
                state.workloads.observe_pod(pod);
            }
            let has_changed = self.apply(change, &mut state.dispatcher.lock());
            if has_changed && state.has_listed_pods.load(Ordering::Relaxed) {
                state.pods_listed.notify_one();
                state.dispatcher.changed.notify_one();
                state.wake_other_pods.notify_one();
            }
        };
        let pods = Api::<Lenient<Pod>>::all(self.client.clone());
        Watch::new(pods, uid).with_health(&self.watch_health).run(report).await
    }

    /// Says whether the dispatcher cares.
    fn apply(&self, change: WatchEvent<Pod>, dispatcher: &mut Dispatcher) -> bool {
        match change {
            WatchEvent::Applied(pod) => {
                let uid = uid(&pod);
                match PodInfo::of(pod) {
                    Some(pod) if !self.calendar_only || pod.role == Role::Daemon => {
                        dispatcher.observe(pod)
                    }
                    _ => dispatcher.forget(&uid),
                }
            }
            WatchEvent::Deleted(uid) => dispatcher.forget(&uid),
            WatchEvent::Listed(uids) => {
                dispatcher.retain(&uids);
                true
            }
        }
    }

    async fn report_other_pods(&self, state: &TermState) -> Infallible {
        let mut reported = None;
        loop {
            state.wake_other_pods.notified().await;
            let pods = state.dispatcher.lock().other_pods();
            if reported.as_ref() != Some(&pods) {
                self.planner.report_other_pods(pods.clone());
                reported = Some(pods);
            }
            sleep(OTHER_PODS_EVERY).await;
        }
    }
}
