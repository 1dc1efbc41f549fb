//! Jobs that each need the whole pool, under laycan and under Kueue, with the real Job controller
//! and scheduler. `STREAM` and `BACKLOG` in the environment set how many.

mod pool;
mod stream;

use std::{
    env,
    time::{Duration, Instant},
};

use pool::Pool;
use stream::{Handover, Stream};

use crate::{
    harness::tool,
    kueue::Kueue,
    report::{percentile_ms, row},
    subject::Subject,
};

fn count(variable: &str, default: usize) -> usize {
    let Ok(text) = env::var(variable) else { return default };
    let count = text.parse().ok().filter(|count| *count > 0);
    count.unwrap_or_else(|| panic!("{variable} must be a number above 0"))
}

pub async fn compare() {
    // Built now, if need be, and not while a control plane waits.
    drop(tool("kueue"));
    compare_streams(count("STREAM", 30)).await;
    compare_backlogs(count("BACKLOG", 1000)).await;
}

fn beside(what: &str, ours: f64, theirs: f64, digits: usize) {
    let ratio = format!("{:.2}", ours / theirs);
    row(&[what, &format!("{ours:.digits$}"), &format!("Kueue {theirs:.digits$}"), &ratio]);
}

fn percentile(handovers: &[Handover], span: fn(&Handover) -> Duration, percent: usize) -> f64 {
    percentile_ms(handovers.iter().map(span), percent)
}

/// The two take turns at each handover, so that they meet the same machine and never compete for it.
async fn compare_streams(size: usize) {
    let mut our_stream = Stream::start(&Subject::Laycan, size).await;
    let mut their_stream = Stream::start(&Subject::Kueue(Kueue::Released), size).await;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..size {
        ours.push(our_stream.hand_over().await);
        theirs.push(their_stream.hand_over().await);
    }

    let report = |what: &str, span: fn(&Handover) -> Duration, percent: usize| {
        let [our, their] = [&ours, &theirs].map(|it| percentile(it, span, percent));
        beside(&format!("Stream of {size} Jobs, {what}: p{percent} ms"), our, their, 0);
    };
    report("last pod Succeeded to next pod created", |it| it.created - it.succeeded, 50);
    report("last pod Succeeded to next pod created", |it| it.created - it.succeeded, 99);
    report("last pod Succeeded to Job Complete", |it| it.complete - it.succeeded, 50);
    report("last pod Succeeded to next Job resumed", |it| it.resumed - it.succeeded, 50);
    report("last pod Succeeded to all the next pods bound", |it| it.bound - it.succeeded, 50);
    let (our, their) = (our_stream.writes_each().await, their_stream.writes_each().await);
    beside(&format!("Stream of {size} Jobs: its own API writes for each"), our, their, 1);
}

struct Backlog {
    seconds_to_record: f64,
    seconds_to_answer: f64,
    writes_each: f64,
}

async fn compare_backlogs(size: usize) {
    let ours = measure_backlog(&Subject::Laycan, size).await;
    let theirs = measure_backlog(&Subject::Kueue(Kueue::Released), size).await;
    let report = |what: &str, figure: fn(&Backlog) -> f64| {
        beside(&format!("Backlog of {size} Jobs: {what}"), figure(&ours), figure(&theirs), 1);
    };
    report("seconds until each has a Reservation, or a Workload", |it| it.seconds_to_record);
    report("seconds until each has a promise, or a status", |it| it.seconds_to_answer);
    report("its own API writes for each", |it| it.writes_each);
}

/// From the creation of the first Job, with the subject running and its pool full.
async fn measure_backlog(subject: &Subject, size: usize) -> Backlog {
    let mut pool = Pool::start(subject).await;
    pool.submit(0..1).await;
    pool.wait_until_answered(1).await;
    let writes_before = pool.settled_writes().await;
    let started = Instant::now();
    pool.submit(1..size + 1).await;
    Backlog {
        seconds_to_record: (pool.wait_until_recorded(size + 1).await - started).as_secs_f64(),
        seconds_to_answer: (pool.wait_until_answered(size + 1).await - started).as_secs_f64(),
        writes_each: (pool.settled_writes().await - writes_before) / size as f64,
    }
}
