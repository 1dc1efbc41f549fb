//! The leader's loop: asking the planner what to write, and writing it.
//!
//! In a backlog it sends writes, and tells the planner of replies, in batches. That takes less CPU
//! than one by one.

use std::time::Duration;

use futures::{StreamExt, stream::FuturesUnordered};
use k8s_openapi::api::core::v1::ObjectReference;
use kube::{Client, Resource};
use tokio::{
    select,
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::{debug, info, warn};

use super::{
    metrics::Metrics,
    owner::PlannerOwner,
    write_queue::{AfterFailure, BATCH, QueuedWrite, RecordChange, WriteQueue},
    writer::Written,
};
use crate::{
    api::{
        Queue, Reservation,
        reason::{RefusalReason, ReservationReason},
    },
    controller::{
        client::{Backlog, CallError, EventQueue, EventSender, Throttle, TokenBucket},
        clock::sleep_until_some,
        leader::WritePermit,
    },
    planner::{Decision, Input, Kind, ObjectVersion, Outcome},
};

/// At shutdown, how long to wait for replies. What settles then, a successor need not void.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(400);
/// A step this long is followed by a rest of half its length. A watch event or a write needs many turns
/// of this loop, and must not wait for such a step at each of them.
const LONG_STEP: Duration = Duration::from_millis(20);

pub(super) struct WriteLoop<'a> {
    client: &'a Client,
    metrics: &'a Metrics,
    planner: &'a mut PlannerOwner,
    permit: WritePermit,
    queue: WriteQueue,
    throttle: Throttle,
    backlog: Backlog,
    /// Stored during a backlog, at these versions. The planner has not been told yet.
    stored: Vec<(QueuedWrite, u64)>,
    /// Whoever applied a spec is watching for the answer anyway, so these are limited more.
    answer_events: EventSender,
    other_events: EventSender,
}

struct Attempt {
    queued: QueuedWrite,
    sent: Instant,
    result: Result<Written, CallError>,
}

impl<'a> WriteLoop<'a> {
    pub fn new(
        client: &'a Client,
        metrics: &'a Metrics,
        events: &EventQueue,
        planner: &'a mut PlannerOwner,
        permit: WritePermit,
        backlog: Backlog,
    ) -> Self {
        Self {
            client,
            metrics,
            planner,
            permit,
            queue: WriteQueue::default(),
            throttle: Throttle::new(),
            backlog,
            stored: Vec::new(),
            answer_events: events.sender(TokenBucket::new(50, 5)),
            other_events: events.sender(TokenBucket::new(1000, 25)),
        }
    }

    pub async fn run(mut self, shutdown: &CancellationToken) {
        let mut in_flight = FuturesUnordered::new();
        let mut rests_until = None;
        loop {
            if !self.queue.is_backlog() || self.planner.has_messages() {
                self.take_in_stored();
            }
            self.planner.handle_messages();
            let began = Instant::now();
            rests_until = rests_until.filter(|time| *time > began);
            let decides = self.queue.has_room() && rests_until.is_none();
            if decides {
                self.decide();
            }
            self.planner.publish_calendar();
            if began.elapsed() >= LONG_STEP {
                rests_until = Some(Instant::now() + began.elapsed() / 2);
            }
            self.queue.mark_due(Instant::now());
            self.backlog.set(self.queue.is_backlog());
            let sends = !self.queue.is_backlog() || self.throttle.is_half_free(in_flight.len());
            while sends
                && self.throttle.allows_another(in_flight.len())
                && let Some(queued) =
                    self.queue.next_to_send(|it| self.planner.is_write_pending(it))
            {
                in_flight.push(attempt(self.client, queued));
            }
            // With more to decide at once, the watches still get their turn.
            if decides {
                tokio::task::yield_now().await;
            }

            let reopens_at = self.throttle.reopens_at(in_flight.len());
            select! {
                biased;
                () = shutdown.cancelled() => break,
                () = self.permit.recorded(), if self.queue.waits_for_record() => {
                    self.queue.mark_recorded();
                }
                Some(attempt) = in_flight.next() => self.finish(attempt, self.queue.is_backlog()),
                () = sleep_until_some(self.queue.next_retry()) => {}
                () = sleep_until_some(reopens_at), if sends && self.queue.has_ready() => {}
                () = sleep_until_some(rests_until) => {}
                message = self.planner.wait_for_work(self.queue.has_room() && rests_until.is_none()) => {
                    // First, so that the planner knows its own writes when the watch shows them.
                    self.take_in_stored();
                    message.into_iter().for_each(|message| self.planner.handle(message));
                }
            }
        }

        let drain = async {
            while let Some(attempt) = in_flight.next().await {
                self.finish(attempt, true);
            }
        };
        let _ = timeout(DRAIN_TIMEOUT, drain).await;
        self.take_in_stored();
        let unsettled = self.queue.into_unsettled(|it| self.planner.is_write_pending(it));
        self.permit.record_at_next_renewal(unsettled);
    }

    fn decide(&mut self) {
        let batch = self.planner.step(BATCH);
        match self.queue.add(batch, |target| self.planner.is_write_pending(target)) {
            RecordChange::Unchanged => {}
            RecordChange::Shrunk(writes) => self.permit.record_at_next_renewal(writes),
            RecordChange::Grown(writes) => self.permit.record_now(writes),
        }
    }

    fn finish(&mut self, Attempt { queued, sent, result }: Attempt, is_backlog: bool) {
        self.throttle.note(sent, result.as_ref().err());
        self.metrics.count_write(&result);
        match result {
            Ok(Written::Stored { version }) if is_backlog => self.stored.push((queued, version)),
            Ok(Written::Stored { version }) => self.take_in(queued, version, false),
            // The watch tells the planner.
            Ok(Written::Deleted) => {}
            Err(error) => {
                self.take_in_stored();
                self.handle_failure(queued, &error);
            }
        }
    }

    fn take_in_stored(&mut self) {
        for (queued, version) in std::mem::take(&mut self.stored) {
            self.take_in(queued, version, true);
        }
    }

    fn take_in(&mut self, queued: QueuedWrite, version: u64, is_backlog: bool) {
        self.planner.observe(Input::Written(queued.target.clone(), Outcome::Stored { version }));
        self.announce(queued, is_backlog);
    }

    fn handle_failure(&mut self, queued: QueuedWrite, error: &CallError) {
        let target = queued.target.clone();
        let (namespace, name) = (target.namespace.as_deref(), &*target.name);
        match (self.queue.handle_failure(queued, error, Instant::now()), error) {
            (AfterFailure::Refused, _) => {
                warn!(namespace, name, cause = %error, "the API server refused a write");
                self.planner.observe(Input::Written(target, Outcome::Refused));
            }
            (AfterFailure::Retrying, CallError::Refused(_) | CallError::Unanswered(_)) => {
                warn!(namespace, name, cause = %error, "a write may or may not have been stored");
            }
            (AfterFailure::Retrying, _) => {
                debug!(namespace, name, cause = %error, "a write must wait")
            }
        }
    }

    /// Tells of a write that has been stored.
    fn announce(&mut self, write: QueuedWrite, is_backlog: bool) {
        let mut is_answer = false;
        if let Some(decision) = write.decision {
            let (namespace, name) = (write.target.namespace.as_deref(), &*write.target.name);
            info!(namespace, name, outcome = %decision.phase(), reason = decision.reason().to_string(), "decided");
            self.metrics.count_decision(decision);
            is_answer = decision != Decision::Refused(RefusalReason::Revoked);
        }
        // In a backlog, an answer's Event would only delay the next answer.
        if is_answer && is_backlog {
            return;
        }
        for event in write.events {
            // Nodes change often, and must not use up the Events that warn.
            let is_routine =
                is_answer || event.reason == ReservationReason::MovedToOtherNodes.into();
            let sender = if is_routine { &mut self.answer_events } else { &mut self.other_events };
            sender.send(reference(&write.target), event);
        }
    }
}

async fn attempt(client: &Client, queued: QueuedWrite) -> Attempt {
    let sent = Instant::now();
    let result = queued.encoded.attempt(client).await;
    Attempt { queued, sent, result }
}

fn reference(target: &ObjectVersion) -> ObjectReference {
    let kind = match target.kind {
        Kind::Queue => Queue::kind(&()),
        Kind::Reservation => Reservation::kind(&()),
    };
    ObjectReference {
        api_version: Some(Queue::api_version(&()).into()),
        kind: Some(kind.into()),
        namespace: target.namespace.as_deref().map(Into::into),
        name: Some(target.name.to_string()),
        uid: Some(target.uid.to_string()),
        ..ObjectReference::default()
    }
}
