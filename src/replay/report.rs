//! The figures of a replay. They come from the runs alone, and take no word of the planner's for it.

use serde::Serialize;

use super::{
    log::{Job, JobId, LeftOut, Log, Machine},
    occupancy::Occupancy,
    outcome::Outcome,
};
use crate::engine::{Seconds, Span, Time};

/// A shorter run counts as this long in a slowdown, or jobs that fail at once would be all of it.
const SHORTEST_RUN: Seconds = 10;

#[derive(Serialize)]
pub(crate) struct Report {
    pub jobs: Vec<JobReport>,
    pub summary: Summary,
}

#[derive(Serialize)]
pub(crate) struct JobReport {
    id: JobId,
    size: u32,
    submit: Time,
    promised: Time,
    start: Time,
    end: Time,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    pub jobs: usize,
    #[serde(flatten)]
    pub machine: Machine,
    pub restartable: bool,
    #[serde(flatten)]
    pub replayed: Figures,
    /// Of the jobs for which the log has a wait.
    pub log: Option<Figures>,
    pub promises_kept: usize,
    pub later_than_promised: usize,
    pub seconds_overcommitted: Seconds,
    pub waitlisted: usize,
    pub stops: usize,
    /// As a share of the work of the runs that finished.
    pub lost_work: f64,
    pub cut_at_time_limit: usize,
    pub without_time_limit: usize,
    /// They count in the replay's figures, but not in the log's.
    pub without_logged_wait: usize,
    pub left_out: LeftOut,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Figures {
    pub mean_wait: f64,
    pub median_wait: Seconds,
    pub p99_wait: Seconds,
    pub longest_wait: Seconds,
    pub slowdown: f64,
    /// The share of the machine that finished runs used, from the first submission to the last end.
    pub utilisation: f64,
}

/// `outcomes` are in the order of the log's jobs.
pub(super) fn report(log: &Log, outcomes: &[Outcome], restartable: bool) -> Option<Report> {
    let capacity = log.machine.capacity;
    let pairs = || log.jobs.iter().zip(outcomes);
    let finished: Vec<_> = pairs().map(|(job, outcome)| (job, outcome.run)).collect();
    let stopped: Vec<_> = pairs()
        .flat_map(|(job, outcome)| outcome.stopped.iter().map(move |run| (job, *run)))
        .collect();
    let with_waits = log.jobs.iter().filter(|job| job.logged_wait.is_some());
    let logged: Vec<_> = with_waits.map(|job| (job, job.logged_span())).collect();
    let all_runs = finished.iter().chain(&stopped).map(|(job, run)| (*run, job.size));
    let late = outcomes.iter().filter(|outcome| outcome.run.start > outcome.promised).count();

    let summary = Summary {
        jobs: finished.len(),
        machine: log.machine,
        restartable,
        replayed: figures(&finished, capacity)?,
        log: figures(&logged, capacity),
        promises_kept: finished.len() - late,
        later_than_promised: late,
        seconds_overcommitted: Occupancy::of(all_runs).seconds_above(capacity),
        waitlisted: outcomes.iter().filter(|outcome| outcome.was_waitlisted).count(),
        stops: stopped.len(),
        lost_work: work(&stopped) / work(&finished),
        cut_at_time_limit: log.jobs.iter().filter(|job| job.run() < job.logged_run).count(),
        without_time_limit: log.jobs.iter().filter(|job| !job.has_time_limit).count(),
        without_logged_wait: finished.len() - logged.len(),
        left_out: log.left_out.clone(),
    };
    let jobs = pairs().map(|(job, outcome)| JobReport {
        id: job.id.clone(),
        size: job.size,
        submit: job.submit,
        promised: outcome.promised,
        start: outcome.run.start,
        end: outcome.run.end,
    });
    Some(Report { jobs: jobs.collect(), summary })
}

/// `None` if there are no runs.
fn figures(runs: &[(&Job, Span)], capacity: u32) -> Option<Figures> {
    let first_submit = runs.iter().map(|(job, _)| job.submit).min()?;
    let last_end = runs.iter().map(|(_, run)| run.end).max()?;
    let mut waits: Vec<_> = runs.iter().map(|(job, run)| run.start - job.submit).collect();
    waits.sort_unstable();
    let percentile = |percent: usize| waits[(waits.len() * percent).div_ceil(100) - 1];
    let slowdowns = runs.iter().map(|(job, run)| {
        ((run.end - job.submit) as f64 / run.length().max(SHORTEST_RUN) as f64).max(1.0)
    });
    let count = runs.len() as f64;
    Some(Figures {
        mean_wait: waits.iter().map(|wait| *wait as f64).sum::<f64>() / count,
        median_wait: percentile(50),
        p99_wait: percentile(99),
        longest_wait: percentile(100),
        slowdown: slowdowns.sum::<f64>() / count,
        utilisation: work(runs) / (f64::from(capacity) * (last_end - first_submit) as f64),
    })
}

fn work(runs: &[(&Job, Span)]) -> f64 {
    let sum: i128 =
        runs.iter().map(|(job, run)| i128::from(job.size) * i128::from(run.length())).sum();
    sum as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replay::log::{CapacitySource, Resource};

    /// No replay should give such runs, so only this test can show that they would be reported.
    #[test]
    fn a_late_start_and_overcommitted_seconds_are_found() {
        let job = |id| Job {
            id: JobId::Swf(id),
            size: 3,
            submit: 0,
            duration: 100,
            has_time_limit: true,
            logged_run: 100,
            logged_wait: None,
        };
        let machine =
            Machine { resource: Resource::Cpu, capacity: 4, capacity_from: CapacitySource::Flag };
        let log = Log { machine, jobs: vec![job(1), job(2)], left_out: LeftOut::default() };
        let outcome =
            |promised, stopped, run| Outcome { promised, was_waitlisted: false, stopped, run };
        let outcomes = [
            outcome(0, vec![], Span::new(0, 100)),
            outcome(89, vec![Span::new(10, 30)], Span::new(90, 190)),
        ];
        let summary = report(&log, &outcomes, true).unwrap().summary;
        assert_eq!((summary.promises_kept, summary.later_than_promised), (1, 1));
        assert_eq!(summary.seconds_overcommitted, 20 + 10);
        assert_eq!((summary.stops, summary.lost_work), (1, 0.1));
        let figures = summary.replayed;
        assert_eq!((figures.mean_wait, figures.median_wait, figures.p99_wait), (45.0, 0, 90));
        assert_eq!((figures.slowdown, figures.utilisation), (1.45, 600.0 / 760.0));
        assert!(summary.log.is_none());
    }
}
