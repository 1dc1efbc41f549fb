//! A term as leader: asking the planner what to write, and writing it.
//!
//! Writes that take capacity wait until the Lease records them, one batch at a time. A write whose
//! fate is unknown is repeated, unchanged, until the planner has seen the object move on.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::{
    select,
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::{debug, info, warn};

use super::{
    Controller, backoff,
    lease::Record,
    throttle::Throttle,
    writer::{self, Reply},
};
use crate::planner::{Input, ObjectVersion, Outcome, Write};

/// Large enough that the Lease costs a few percent of the writes, and small enough that a new
/// request waits for a fraction of a second behind a backlog.
const BATCH: usize = 48;
/// With the API server failing, no more is decided than this. It bounds the Lease's record.
const MAX_RETRYING: usize = 256;
/// Time enough for the watch to show what a write conflicted with.
const CONFLICT_PAUSE: Duration = Duration::from_secs(2);
const DRAIN_TIMEOUT: Duration = Duration::from_millis(400);

struct Job {
    write: Write,
    failures: u32,
    /// An attempt had no answer, so no later refusal proves that the write was not stored.
    in_doubt: bool,
}

/// Whether to ask the planner for another batch.
fn has_room(unrecorded: &[Job], ready: &VecDeque<Job>, retrying: usize) -> bool {
    unrecorded.is_empty() && ready.len() < BATCH / 2 && retrying < MAX_RETRYING
}

pub(super) async fn serve(
    controller: &Controller,
    record: &watch::Sender<Record>,
    mut recorded: watch::Receiver<u64>,
    shutdown: &CancellationToken,
) {
    let Controller { client, shared, .. } = controller;
    let mut unsettled = BTreeSet::<ObjectVersion>::new();
    let (mut unrecorded, mut ready) = (Vec::<Job>::new(), VecDeque::<Job>::new());
    let (mut in_flight, mut resting) = (FuturesUnordered::new(), FuturesUnordered::new());
    let mut throttle = Throttle::new();
    loop {
        let decides = has_room(&unrecorded, &ready, resting.len());
        if decides {
            for write in shared.step(BATCH) {
                let job = Job { write, failures: 0, in_doubt: false };
                if job.write.takes_capacity { unrecorded.push(job) } else { ready.push_back(job) }
            }
            let (before, planner) = (unsettled.len(), shared.planner());
            unsettled.retain(|target| planner.is_write_pending(target));
            if !unrecorded.is_empty() || unsettled.len() < before {
                unsettled.extend(unrecorded.iter().map(|job| job.write.target.clone()));
                // A record that only shrinks can wait for the next renewal.
                record.send_if_modified(|record| {
                    record.replace(&unsettled);
                    !unrecorded.is_empty()
                });
            }
        }
        while throttle.allows_another(in_flight.len()) {
            let Some(job) = ready.pop_front() else { break };
            if shared.planner().is_write_pending(&job.write.target) {
                in_flight.push(async move {
                    (Instant::now(), writer::attempt(client, &job.write).await, job)
                });
            }
        }

        let (may_decide, writing) = (has_room(&unrecorded, &ready, resting.len()), in_flight.len());
        let (wake, serial) =
            (may_decide.then(|| shared.planner().next_wakeup()).flatten(), record.borrow().serial);
        // With work to do at once, the watches and the Lease still get their turn.
        if decides {
            tokio::task::yield_now().await;
        }
        select! {
            biased;
            () = shutdown.cancelled() => break,
            true = async { recorded.wait_for(|stored| *stored >= serial).await.is_ok() }, if !unrecorded.is_empty() => {
                ready.extend(unrecorded.drain(..));
            }
            Some((sent, reply, job)) = in_flight.next() => {
                throttle.note(sent, reply.retry_after());
                let in_backlog = ready.len() + unrecorded.len() >= BATCH / 2;
                if let Some((job, pause)) = controller.conclude(job, reply, in_backlog) {
                    resting.push(async move { (sleep(pause).await, job).1 });
                }
            }
            Some(job) = resting.next() => ready.push_back(job),
            () = throttle.reopens(writing), if !ready.is_empty() => {}
            () = shared.observed(), if may_decide => {}
            () = shared.clock().sleep_until(wake) => {}
        }
    }
    // What settles now, a successor need not void.
    let drain = async {
        while let Some((_, reply, job)) = in_flight.next().await {
            controller.conclude(job, reply, true);
        }
    };
    let _ = timeout(DRAIN_TIMEOUT, drain).await;
    let unsent: BTreeSet<_> = unrecorded
        .iter()
        .chain(&ready)
        .filter(|job| !job.in_doubt)
        .map(|job| &job.write.target)
        .collect();
    let planner = shared.planner();
    let in_doubt = unsettled
        .iter()
        .filter(|target| planner.is_write_pending(target) && !unsent.contains(target));
    record.send_modify(|record| record.replace(in_doubt));
}

impl Controller {
    /// Gives the job back, with how long to pause, if it is to be tried again.
    fn conclude(&self, mut job: Job, reply: Reply, in_backlog: bool) -> Option<(Job, Duration)> {
        let Write { target, decision, .. } = &job.write;
        let (namespace, name) = (target.namespace.as_deref(), &*target.name);
        self.metrics.count_write(&reply);
        let pause = match reply {
            Reply::Stored { version } => {
                self.shared.observe(Input::Written(target.clone(), Outcome::Stored { version }));
                if let Some(decision) = decision {
                    info!(namespace, name, outcome = %decision.outcome, reason = decision.reason, "decided");
                    self.metrics.count_decision(decision);
                }
                self.outbox.events().announce(job.write, in_backlog);
                return None;
            }
            Reply::Deleted => return None,
            Reply::Refused(cause) if !job.in_doubt => {
                warn!(namespace, name, cause, "the API server refused a write");
                self.shared.observe(Input::Written(target.clone(), Outcome::Refused));
                return None;
            }
            Reply::Conflict => {
                debug!(namespace, name, "the object changed before the write");
                CONFLICT_PAUSE
            }
            Reply::Throttled { .. } => backoff(job.failures),
            Reply::Refused(cause) | Reply::Lost(cause) => {
                warn!(namespace, name, cause, "a write may or may not have been stored");
                job.in_doubt = true;
                backoff(job.failures)
            }
        };
        job.failures = job.failures.saturating_add(1);
        Some((job, pause))
    }
}
