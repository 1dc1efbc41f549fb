//! Replays of generated logs, against a small model of the policy that shares no code with it.

use std::collections::BTreeMap;

use super::{
    cluster,
    log::{CapacitySource, Job, JobId, LeftOut, Log, Machine, Resource},
    report::report,
};

const CAPACITY: u32 = 16;
const TIME_TO_SHUT_DOWN: i64 = 120;

/// It asks for more than the machine has. In half of the seeds all times are whole minutes, so that
/// much happens in the same second.
fn generated_log(seed: u64) -> Log {
    let mut random = fastrand::Rng::with_seed(seed);
    let unit = if seed.is_multiple_of(2) { 60 } else { 1 };
    let (mut jobs, mut submit) = (Vec::new(), 0);
    for id in 0..60 {
        submit += random.i64(0..600 / unit) * unit;
        let duration = [60, 600, 1800, 3600, 14_400][random.usize(..5)];
        let longest_run = if random.bool() { duration.min(300) } else { duration * 2 };
        jobs.push(Job {
            id: JobId::Swf(id),
            size: random.u32(1..=CAPACITY).min(random.u32(1..=2 * CAPACITY)),
            submit,
            duration,
            has_time_limit: true,
            logged_run: random.i64(1..=longest_run / unit) * unit,
            logged_wait: None,
        });
    }
    let machine = Machine {
        resource: Resource::Gpu,
        capacity: CAPACITY,
        capacity_from: CapacitySource::Flag,
    };
    Log { machine, jobs, left_out: LeftOut::default() }
}

/// Each job is booked at its earliest fit. Whenever one ends, the shortest that fits now moves there,
/// until none does.
struct Model<'a> {
    jobs: &'a [Job],
    /// Of the jobs that have not ended.
    starts: BTreeMap<usize, i64>,
}

impl Model<'_> {
    /// Each job's promised and actual start.
    fn run(jobs: &[Job]) -> Vec<(i64, i64)> {
        let mut model = Model { jobs, starts: BTreeMap::new() };
        let mut results = Vec::<(i64, i64)>::new();
        loop {
            let ends = model.starts.iter().map(|(job, start)| start + jobs[*job].run());
            let Some(now) = ends.chain(jobs.get(results.len()).map(|job| job.submit)).min() else {
                return results;
            };
            model.starts.retain(|job, start| *start + jobs[*job].run() > now);
            while let Some(job) = model.shortest_that_fits(now) {
                model.starts.insert(job, now);
                results[job].1 = now;
            }
            while jobs.get(results.len()).is_some_and(|job| job.submit == now) {
                let start = model.earliest_fit(results.len(), now);
                model.starts.insert(results.len(), start);
                results.push((start, start));
            }
        }
    }

    fn length(&self, job: usize) -> i64 {
        self.jobs[job].duration + TIME_TO_SHUT_DOWN
    }

    fn shortest_that_fits(&self, now: i64) -> Option<usize> {
        let waiting = self.starts.iter().filter(|(_, start)| **start > now).map(|(job, _)| *job);
        waiting.filter(|job| self.fits(*job, now)).min_by_key(|job| self.length(*job))
    }

    fn earliest_fit(&self, job: usize, now: i64) -> i64 {
        let ends = self.starts.iter().map(|(other, start)| start + self.length(*other));
        ends.chain([now]).filter(|start| self.fits(job, *start)).min().unwrap()
    }

    fn fits(&self, job: usize, from: i64) -> bool {
        let booked_by_others = |time: i64| -> u32 {
            let others = self.starts.iter().filter(|(other, start)| {
                **other != job && (**start..**start + self.length(**other)).contains(&time)
            });
            others.map(|(other, _)| self.jobs[*other].size).sum()
        };
        let rises =
            self.starts.values().filter(|start| (from..from + self.length(job)).contains(start));
        rises.chain([&from]).all(|time| booked_by_others(*time) + self.jobs[job].size <= CAPACITY)
    }
}

#[test]
fn every_promise_and_start_is_the_models() {
    let mut early_starts = 0;
    for seed in 0..8 {
        let log = generated_log(seed);
        let outcomes = cluster::run(&log, false, |_| {}).unwrap();
        let replayed: Vec<_> = outcomes.iter().map(|job| (job.promised, job.run.start)).collect();
        assert_eq!(replayed, Model::run(&log.jobs), "seed {seed}");
        early_starts += replayed.iter().filter(|(promised, start)| start < promised).count();
    }
    assert!(early_starts > 100, "{early_starts}");
}

#[test]
fn borrowing_breaks_no_promise_and_shortens_the_slowdown() {
    let (mut stops, mut slowdown, mut slowdown_without) = (0, 0.0, 0.0);
    for seed in 0..6 {
        let log = generated_log(seed);
        let summary = |restartable| {
            let outcomes = cluster::run(&log, restartable, |_| {}).unwrap();
            report(&log, &outcomes, restartable).unwrap().summary
        };
        let with = summary(true);
        assert_eq!((with.promises_kept, with.seconds_overcommitted), (60, 0), "seed {seed}");
        stops += with.stops;
        slowdown += with.replayed.slowdown;
        slowdown_without += summary(false).replayed.slowdown;
    }
    assert!(stops > 0 && slowdown < slowdown_without, "{stops}, {slowdown}, {slowdown_without}");
}
