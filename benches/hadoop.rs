//! Admission against 10,000 bookings: laycan's engine beside Hadoop 3.4.1's `InMemoryPlan` with
//! `NoOverCommitPolicy`, and its greedy agent. `make bench-hadoop` runs it, and it prints Markdown.
//!
//! Both sides get the same plan and the same requests. What is timed is the decision and, on a yes,
//! the booking, which is then taken out again. Each side runs alone, after a warm-up. A row has
//! the means for the requests on which they agree. Filling Hadoop's plan takes some minutes.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[allow(dead_code)]
#[path = "../tests/hadoop/parity/plans.rs"]
mod plans;
mod report;

use std::time::{Duration, Instant};

use fastrand::Rng;
use laycan::engine::{Arrangement, DAY, Demand, HOUR, PodSet, Preference, Span, Window};
use plans::{Hadoop, Laycan, fixed, resources};

const BOOKINGS: usize = 10_000;
const WARM_UP: usize = 200;
const MEASURED: usize = 400;
const CORES: i64 = 1024;
const MEBIBYTES_PER_CORE: i64 = 4096;
const HORIZON: i64 = 90 * DAY;

type Request = (Demand, Window);
type Kind = fn(&mut Rng) -> Request;

fn fixed_request(rng: &mut Rng, most_cores: i64) -> Request {
    let (cores, start) = (rng.i64(1..=most_cores), rng.i64(1..HORIZON));
    let span = Span::new(start, start + rng.i64(HOUR..8 * HOUR));
    fixed(resources(cores * MEBIBYTES_PER_CORE, cores), span)
}

fn flexible_request(rng: &mut Rng, stages: usize, gangs: u32) -> Request {
    let stage = |index: usize| PodSet {
        name: index.to_string().into(),
        pod: resources(8 * MEBIBYTES_PER_CORE, 8),
        gang_size: rng.u32(1..=64 / gangs.isqrt()),
        gangs,
        duration: rng.i64(HOUR..8 * HOUR),
    };
    let demand = Demand {
        pod_sets: (0..stages).map(stage).collect(),
        arrangement: Arrangement::Ordered,
        preference: Preference::Earliest,
    };
    let from = rng.i64(1..HORIZON - 7 * DAY);
    (demand, Window::free(from, from + 7 * DAY))
}

/// For each request after the warm-up, how long it took and whether it was admitted.
fn measure(
    requests: &[Request],
    admit: impl FnMut(&Request) -> (Duration, bool),
) -> Vec<(Duration, bool)> {
    let mut outcomes: Vec<_> = requests.iter().map(admit).collect();
    outcomes.split_off(WARM_UP)
}

fn mean_microseconds(times: Vec<Duration>) -> Option<f64> {
    Some(times.iter().sum::<Duration>().checked_div(times.len() as u32)?.as_secs_f64() * 1e6)
}

fn main() {
    let rng = &mut Rng::with_seed(9);
    let mut laycan = Laycan::new(CORES * MEBIBYTES_PER_CORE, CORES);
    let mut hadoop = Hadoop::start();
    hadoop.plan(CORES * MEBIBYTES_PER_CORE, CORES);
    let mut booked = 0;
    while booked < BOOKINGS {
        let (demand, window) = fixed_request(rng, 64);
        if let Some(allocations) = laycan.place(&demand, window) {
            laycan.charge(&allocations);
            hadoop.book(booked, &demand, window).booked.unwrap();
            booked += 1;
        }
    }

    let kinds: [(_, Kind); 4] = [
        ("Fixed", |rng| fixed_request(rng, 256)),
        ("One gang within a week", |rng| flexible_request(rng, 1, 1)),
        ("16 gangs in waves", |rng| flexible_request(rng, 1, 16)),
        ("Three ordered stages", |rng| flexible_request(rng, 3, 1)),
    ];
    report::header(&["Request", "Answers", &format!("Of {MEASURED}"), "laycan", "Hadoop", "Ratio"]);
    for (kind, request) in kinds {
        let requests: Vec<_> = (0..WARM_UP + MEASURED).map(|_| request(rng)).collect();
        let theirs = measure(&requests, |(demand, window)| {
            let answer = hadoop.book(BOOKINGS, demand, *window);
            if answer.booked.is_ok() {
                hadoop.delete(BOOKINGS);
            }
            (answer.took, answer.booked.is_ok())
        });
        let ours = measure(&requests, |(demand, window)| {
            let began = Instant::now();
            let allocations = laycan.place(demand, *window).unwrap_or_default();
            laycan.charge(&allocations);
            let took = began.elapsed();
            laycan.release(&allocations);
            (took, !allocations.is_empty())
        });
        for (verdict, ours_admits) in [("only laycan admits", true), ("only Hadoop admits", false)]
        {
            let differ = |(a, b): &(&(_, bool), &(_, bool))| a.1 == ours_admits && b.1 != a.1;
            let count = ours.iter().zip(&theirs).filter(differ).count();
            if count > 0 {
                report::row(&[kind, verdict, &count.to_string(), "", "", ""]);
            }
        }
        for (verdict, wanted) in [("agree", None), ("admit", Some(true)), ("refuse", Some(false))] {
            let agreed = ours
                .iter()
                .zip(&theirs)
                .filter(|(a, b)| a.1 == b.1 && wanted.is_none_or(|it| it == a.1));
            let (ours, theirs): (Vec<_>, Vec<_>) = agreed.map(|(a, b)| (a.0, b.0)).unzip();
            let count = ours.len();
            if let [Some(ours), Some(theirs)] = [ours, theirs].map(mean_microseconds) {
                let ratio = theirs / ours;
                report::row(&[
                    kind,
                    verdict,
                    &count.to_string(),
                    &format!("{ours:.1} µs"),
                    &format!("{theirs:.0} µs"),
                    &format!("{ratio:.0}"),
                ]);
            }
        }
    }
}
