//! A term as leader: asking the dispatcher what to do to pods, and doing it.
//!
//! There is a pass at the top of every second, which is when bookings start, and soon after a pod or
//! a near booking changes.

use std::{collections::VecDeque, convert::Infallible, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use k8s_openapi::api::core::v1::ObjectReference;
use tokio::{
    select,
    time::{Instant, sleep, sleep_until},
};
use tracing::info;

use super::{Pods, act};
use crate::{
    api::reason::PodReason,
    controller::throttle::Throttle,
    dispatch::{ActionKind, Outcome, PodAction},
    engine::{Seconds, Time},
    model::{Calendar, CalendarRequest, Event, EventType, PodId, Usage},
    planner::{Input, Notice},
};

const POLL: Duration = Duration::from_millis(100);
const SHORTEST_REST: Duration = Duration::from_millis(10);
/// `used` is a figure for people, and every change of it is a write.
const FIGURES_EVERY: Seconds = 5;
/// Inside the outbox's ration, with room left for evictions, so that no note is dropped there.
const NOTES_PER_SECOND: usize = 15;
const NOTES_AT_ONCE: usize = 300;

struct Term<'a> {
    pods: &'a Pods,
    /// With the second that it is for.
    calendar: Option<(Time, Calendar)>,
    request: CalendarRequest,
    reported: Option<(Time, Usage)>,
    /// As of the last pass, how many notes may still be sent.
    notes: (Time, usize),
    /// Loans wait behind all that a booking needs.
    pressing: VecDeque<PodAction>,
    loans: VecDeque<PodAction>,
}

pub(super) async fn serve(pods: &Pods) -> Infallible {
    let clock = pods.shared.clock();
    let mut term = Term {
        calendar: None,
        request: CalendarRequest::default(),
        reported: None,
        notes: (clock.now(), NOTES_AT_ONCE),
        pressing: VecDeque::new(),
        loans: VecDeque::new(),
        pods,
    };
    let (mut in_flight, mut throttle) = (FuturesUnordered::new(), Throttle::new());
    let (mut stale, mut passed_at, mut took) = (true, Instant::now(), Duration::ZERO);
    loop {
        let now = clock.now();
        let stirred = pods.shared.planner().file_bookings(now);
        if stirred != Some(false) {
            term.calendar = None;
        }
        let is_new_second = term.notes.0 < now;
        stale |= is_new_second || term.calendar.is_none();
        // However slow a pass is, most of the thread's time is left to the watch and the writes.
        let rested_at = passed_at + if is_new_second { took } else { SHORTEST_REST.max(took * 4) };
        if stirred.is_some() && stale && Instant::now() >= rested_at {
            let began = Instant::now();
            term.pass(now);
            (stale, passed_at, took) = (false, Instant::now(), began.elapsed());
            pods.metrics.pass_seconds.observe(took.as_secs_f64());
        }
        while throttle.allows_another(in_flight.len()) {
            let Some(action) = term.pressing.pop_front().or_else(|| term.loans.pop_front()) else {
                break;
            };
            in_flight.push(async move {
                (Instant::now(), act::attempt(&pods.client, &action).await, action)
            });
        }
        select! {
            biased;
            Some((sent, reply, action)) = in_flight.next() => {
                throttle.note(sent, reply.as_ref().err().copied());
                let outcome = reply.unwrap_or(Outcome::Unsettled);
                stale |= outcome != Outcome::Done;
                term.record_outcome(&action, outcome);
            }
            () = pods.for_dispatch.notified(), if !stale => stale = true,
            () = sleep_until(rested_at), if stale && stirred.is_some() => {}
            () = sleep(if stirred.is_some() { POLL } else { SHORTEST_REST }) => {}
            () = clock.sleep_until(Some(now + 1)) => {}
        }
    }
}

impl Term<'_> {
    fn pass(&mut self, now: Time) {
        let Pods { shared, dispatcher, metrics, .. } = self.pods;
        self.calendar.take_if(|(second, _)| *second < now);
        let (_, calendar) = self
            .calendar
            .get_or_insert_with(|| (now, shared.planner().calendar(&self.request, now)));
        let earned =
            usize::try_from(now - self.notes.0).unwrap_or(0).saturating_mul(NOTES_PER_SECOND);
        let allowed = self.notes.1.saturating_add(earned).min(NOTES_AT_ONCE);
        let plan = dispatcher.lock().pass(calendar, now, allowed);
        if self.request != plan.request {
            self.request = plan.request;
            self.calendar = None;
        }
        self.notes = (now, allowed - plan.events.len());
        metrics.held.set(i64::try_from(plan.gated).unwrap_or(i64::MAX));
        for action in plan.actions {
            match action.kind {
                ActionKind::Release { booked: false, .. } => self.loans.push_back(action),
                _ => self.pressing.push_back(action),
            }
        }
        for (pod, note) in plan.events {
            self.tell(&pod, note);
        }
        let usage = plan.usage;
        let is_news = self.reported.as_ref().is_none_or(|(at, told)| {
            (&told.risks, &told.idle) != (&usage.risks, &usage.idle)
                || (now >= at + FIGURES_EVERY && *told != usage)
        });
        if is_news {
            shared.observe(Input::Usage(Box::new(usage.clone())));
            self.reported = Some((now, usage));
        }
    }

    fn record_outcome(&self, action: &PodAction, outcome: Outcome) {
        self.pods.metrics.count(&action.kind, &outcome);
        if let (ActionKind::Evict { why, ignore_pdb, .. }, Outcome::Done) = (&action.kind, &outcome)
        {
            let (namespace, name) = (&*action.pod.namespace, &*action.pod.name);
            info!(namespace, name, ignore_pdb, why, "evicted");
            let reason =
                if *ignore_pdb { PodReason::DeletedPastBudget } else { PodReason::Evicted };
            self.tell(&action.pod, Event::warning(reason, why));
        }
        let now = self.pods.shared.clock().now();
        self.pods.dispatcher.lock().record_outcome(action, outcome, now);
    }

    fn tell(&self, pod: &PodId, note: Event) {
        let about = ObjectReference {
            api_version: Some("v1".into()),
            kind: Some("Pod".into()),
            namespace: Some(pod.namespace.to_string()),
            name: Some(pod.name.to_string()),
            uid: Some(pod.uid.to_string()),
            ..ObjectReference::default()
        };
        let notice = Notice {
            warning: note.type_ == EventType::Warning,
            reason: note.reason.to_string(),
            message: note.message,
        };
        self.pods.outbox.events().tell(about, notice);
    }
}
