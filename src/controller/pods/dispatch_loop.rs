//! The leader's loop: asking the dispatcher what to do to pods, and doing it.
//!
//! There is a cycle at the top of every second, which is when bookings start, and soon after a pod or
//! the calendar changes. Each uses the latest calendar, and none waits for the planner.

use std::{collections::VecDeque, convert::Infallible, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::Client;
use tokio::{select, time::Instant};
use tracing::info;

use super::{actions, metrics::Metrics};
use crate::{
    api::reason::PodReason,
    controller::{
        bookings::Term,
        client::{CallError, EventQueue, EventSender, Throttle, TokenBucket},
        clock::{Clock, sleep_until_some},
        dispatcher_handle::DispatcherHandle,
    },
    dispatch::{ActionKind, ActionResult, PodAction},
    engine::{Seconds, Time},
    model::{Calendar, CalendarRequest, Event, PodId, Usage, accounting::Rates},
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// `used` is a figure for people, and every change of it is a write.
const FIGURES_EVERY: Seconds = 5;

pub(super) struct DispatchLoop<'a> {
    term: &'a Term,
    dispatcher: &'a DispatcherHandle,
    clock: &'a Clock,
    metrics: &'a Metrics,
    /// The dispatcher keeps what is past this limit for a later cycle.
    cycle_events: EventSender,
    eviction_events: EventSender,
    last_cycle: Option<Cycle>,
    has_changes: bool,
    request: CalendarRequest,
    reported: Option<(Time, Usage)>,
    rates: Rates,
    /// Evictions, and the release of booked pods. Borrowers wait behind these.
    for_bookings: VecDeque<PodAction>,
    for_borrowers: VecDeque<PodAction>,
    throttle: Throttle,
}

struct Cycle {
    second: Time,
    ended: Instant,
    took: Duration,
}

struct Attempt {
    action: PodAction,
    sent: Instant,
    result: Result<(), CallError>,
}

impl<'a> DispatchLoop<'a> {
    pub fn new(
        term: &'a Term,
        dispatcher: &'a DispatcherHandle,
        clock: &'a Clock,
        events: &EventQueue,
        metrics: &'a Metrics,
    ) -> Self {
        Self {
            term,
            dispatcher,
            clock,
            metrics,
            cycle_events: events.sender(TokenBucket::new(300, 15)),
            eviction_events: events.sender(TokenBucket::new(1000, 25)),
            last_cycle: None,
            has_changes: true,
            request: CalendarRequest::default(),
            reported: None,
            rates: Rates::new(),
            for_bookings: VecDeque::new(),
            for_borrowers: VecDeque::new(),
            throttle: Throttle::new(),
        }
    }

    pub async fn run(mut self, client: &Client) -> Infallible {
        let mut calendars = self.term.calendars();
        let mut in_flight = FuturesUnordered::new();
        loop {
            let now = self.clock.now();
            let mut next_cycle = None;
            if let Some(calendar) = { calendars.borrow().clone() } {
                if self.cycle_due_at(now).is_some_and(|due| due <= Instant::now()) {
                    self.run_cycle(&calendar, now);
                }
                next_cycle = self.cycle_due_at(now);
            }
            while self.throttle.allows_another(in_flight.len())
                && let Some(action) = self.next_action()
            {
                in_flight.push(attempt(client, action, self.term, now));
            }

            let reopens_at = self.throttle.reopens_at(in_flight.len());
            let has_actions = !(self.for_bookings.is_empty() && self.for_borrowers.is_empty());
            select! {
                biased;
                Some(attempt) = in_flight.next() => self.finish(attempt),
                Ok(()) = calendars.changed() => self.has_changes = true,
                () = self.dispatcher.changed.notified(), if !self.has_changes => self.has_changes = true,
                () = sleep_until_some(next_cycle) => {}
                () = sleep_until_some(reopens_at), if has_actions => {}
                () = self.clock.sleep_until(Some(now + 1)) => {}
            }
        }
    }

    /// However slow a cycle is, most of the thread's time is left to the watch and the writes.
    fn cycle_due_at(&self, now: Time) -> Option<Instant> {
        match &self.last_cycle {
            None => Some(Instant::now()),
            Some(last) if last.second < now => Some(last.ended + last.took),
            Some(last) if self.has_changes => Some(last.ended + SHORTEST_PAUSE.max(last.took * 4)),
            Some(_) => None,
        }
    }

    fn run_cycle(&mut self, calendar: &Calendar, now: Time) {
        let began = Instant::now();
        let plan = self.dispatcher.lock().run_cycle(calendar, now, self.cycle_events.available());
        self.metrics.held.set(i64::try_from(plan.gated).unwrap_or(i64::MAX));
        if plan.request != self.request {
            self.request = plan.request;
            self.term.request_calendar(self.request.clone());
        }
        for action in plan.actions {
            match action.kind {
                ActionKind::Release { booked: false, .. } => self.for_borrowers.push_back(action),
                _ => self.for_bookings.push_back(action),
            }
        }
        for (pod, event) in plan.events {
            self.cycle_events.send(reference(&pod), event);
        }
        self.report_usage(plan.usage, now);
        if plan.rates != self.rates {
            self.rates = plan.rates;
            self.term.report_rates(self.rates.clone());
        }
        self.dispatcher.orders.send_if_modified(|orders| {
            let is_news = orders.as_ref() != Some(&plan.workloads);
            *orders = Some(plan.workloads);
            is_news
        });

        let took = began.elapsed();
        self.metrics.pass_seconds.observe(took.as_secs_f64());
        self.last_cycle = Some(Cycle { second: now, ended: Instant::now(), took });
        self.has_changes = false;
    }

    fn report_usage(&mut self, usage: Usage, now: Time) {
        let is_news = self.reported.as_ref().is_none_or(|(at, reported)| {
            reported.risks != usage.risks
                || reported.idle != usage.idle
                || !reported.lent.keys().eq(usage.lent.keys())
                || reported.with_pods != usage.with_pods
                || reported.pods != usage.pods
                || reported.unbooked != usage.unbooked
                || (now >= at + FIGURES_EVERY && *reported != usage)
        });
        if is_news {
            self.term.report_usage(usage.clone());
            self.reported = Some((now, usage));
        }
    }

    fn next_action(&mut self) -> Option<PodAction> {
        self.for_bookings.pop_front().or_else(|| self.for_borrowers.pop_front())
    }

    fn finish(&mut self, Attempt { action, sent, result }: Attempt) {
        self.throttle.note(sent, result.as_ref().err());
        let outcome = actions::outcome(&action, result);
        self.metrics.count(&action.kind, &outcome);
        if outcome != ActionResult::Done {
            self.has_changes = true;
        } else if let ActionKind::Evict { why, ignore_pdb, .. } = &action.kind {
            let (namespace, name) = (&*action.pod.namespace, &*action.pod.name);
            info!(namespace, name, past_budget = ignore_pdb, why, "evicted");
            let reason =
                if *ignore_pdb { PodReason::DeletedPastBudget } else { PodReason::Evicted };
            self.eviction_events.send(reference(&action.pod), Event::warning(reason, why));
        }
        self.dispatcher.lock().record_result(&action, outcome, self.clock.now());
    }
}

async fn attempt(client: &Client, action: PodAction, term: &Term, now: Time) -> Attempt {
    let sent = Instant::now();
    let result = actions::attempt(client, &action, term.validity.time_left(), now).await;
    Attempt { action, sent, result }
}

fn reference(pod: &PodId) -> ObjectReference {
    ObjectReference {
        api_version: Some("v1".into()),
        kind: Some("Pod".into()),
        namespace: Some(pod.namespace.to_string()),
        name: Some(pod.name.to_string()),
        uid: Some(pod.uid.to_string()),
        ..ObjectReference::default()
    }
}
