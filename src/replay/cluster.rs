//! The clock, and the life of each job: what users, the workload's controller and a kubelet do in a
//! cluster. None of it takes any time, and the clock jumps to the next second in which there is work.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, bail, ensure};

use super::{
    limits,
    log::{Job, Log},
    objects::Workload,
    operator::{Answer, Cycle, Operator},
    outcome::Outcome,
};
use crate::{
    engine::{DAY, Span, Time},
    model::{
        PodInfo, Role,
        workload::{Activity, BorrowRequest, WorkloadOrder},
    },
};

/// Far more cycles than one second takes. It turns a fault into an error, where it would be a hang.
const MAX_CYCLES_A_SECOND: usize = 10 * limits::UNFINISHED_JOBS;
const OVERLOADED: &str = "the machine is too small for this log, so give a larger --capacity";

#[derive(Clone, Copy)]
pub(crate) struct JobCounts {
    pub finished: usize,
    pub waiting: usize,
}

/// Gives the outcomes in the order of the log's jobs.
pub(super) fn run(
    log: &Log,
    restartable: bool,
    mut progress: impl FnMut(JobCounts),
) -> anyhow::Result<Vec<Outcome>> {
    let Some((first, last)) = log.jobs.first().zip(log.jobs.last()) else { return Ok(Vec::new()) };
    let mut cluster = Cluster::new(log, restartable, first.submit);
    loop {
        cluster.run_second()?;
        progress(cluster.counts());
        if cluster.outcomes.len() == log.jobs.len() {
            return Ok(cluster.outcomes.into_values().collect());
        }
        cluster.now = cluster.next_event().context("jobs wait, and nothing will start them")?;
        ensure!(
            cluster.now <= last.submit + limits::TIME_TO_FINISH,
            "jobs still wait {} days after the last was submitted; {OVERLOADED}",
            limits::TIME_TO_FINISH / DAY
        );
    }
}

/// Jobs are known by their place in the log.
struct Cluster<'a> {
    log: &'a Log,
    restartable: bool,
    now: Time,
    operator: Operator,
    submitted: usize,
    unfinished: HashMap<usize, Unfinished<'a>>,
    /// The bookings that have not begun.
    starts: BTreeSet<(Time, usize)>,
    /// Of the pods that run, unless they are stopped.
    ends: BTreeSet<(Time, usize)>,
    outcomes: BTreeMap<usize, Outcome>,
}

struct Unfinished<'a> {
    job: &'a Job,
    workload: Workload,
    promised: Option<Time>,
    booked_start: Option<Time>,
    was_waitlisted: bool,
    /// `None` while it is suspended.
    pod: Option<PodInfo>,
    stopped: Vec<Span>,
}

impl Unfinished<'_> {
    fn activity(&self, is_restartable: bool, now: Time) -> Activity {
        match (&self.pod, self.booked_start) {
            (Some(pod), _) => Activity::Running { since: pod.created, is_restartable },
            (None, Some(start)) if is_restartable && now < start => {
                let longest_run = self.stopped.iter().map(|run| run.length()).max().unwrap_or(0);
                Activity::MayBorrow(BorrowRequest {
                    duration: self.job.duration,
                    longest_run,
                    start,
                })
            }
            (None, _) => Activity::Suspended,
        }
    }
}

impl<'a> Cluster<'a> {
    fn new(log: &'a Log, restartable: bool, now: Time) -> Self {
        Self {
            log,
            restartable,
            now,
            operator: Operator::new(log.machine, now),
            submitted: 0,
            unfinished: HashMap::new(),
            starts: BTreeSet::new(),
            ends: BTreeSet::new(),
            outcomes: BTreeMap::new(),
        }
    }

    fn counts(&self) -> JobCounts {
        JobCounts {
            finished: self.outcomes.len(),
            waiting: self.unfinished.len() - self.ends.len(),
        }
    }

    fn next_event(&self) -> Option<Time> {
        let submit = self.log.jobs.get(self.submitted).map(|job| job.submit);
        let end = self.ends.first().map(|(time, _)| *time);
        let start = self.starts.first().map(|(time, _)| *time);
        let times = [submit, end, start, self.operator.next_wakeup()];
        times.into_iter().flatten().min().map(|time| time.max(self.now + 1))
    }

    /// Room that comes free in this second goes to the jobs that wait before any that is submitted.
    fn run_second(&mut self) -> anyhow::Result<()> {
        if self.finish_due()? {
            let cycle = self.operator.run_cycle(self.now)?;
            self.start_pods(&cycle)?;
            self.take_answers()?;
        }
        self.submit_due()?;
        for _ in 0..MAX_CYCLES_A_SECOND {
            self.take_answers()?;
            self.resume_due()?;
            let cycle = self.operator.run_cycle(self.now)?;
            self.start_pods(&cycle)?;
            if !cycle.is_provisional && !self.obey(&cycle)? {
                return Ok(());
            }
        }
        bail!("the dispatcher comes to no end of its orders at {}", self.now)
    }

    /// Says whether any finished.
    fn finish_due(&mut self) -> anyhow::Result<bool> {
        let finished_before = self.outcomes.len();
        while let Some(index) = pop_due(&mut self.ends, self.now) {
            let job = self.unfinished.remove(&index).context("a job ended twice")?;
            self.operator.forget_pod(&job.workload);
            self.operator.report_end(&job.workload, self.now);
            if let Some(start) = job.booked_start {
                self.starts.remove(&(start, index));
            }
            let outcome = Outcome {
                promised: job.promised.context("a job ran that was never booked")?,
                was_waitlisted: job.was_waitlisted,
                stopped: job.stopped,
                run: Span::new(self.now - job.job.run(), self.now),
            };
            self.outcomes.insert(index, outcome);
        }
        Ok(self.outcomes.len() > finished_before)
    }

    fn submit_due(&mut self) -> anyhow::Result<()> {
        while let Some(job) = self.log.jobs.get(self.submitted)
            && job.submit <= self.now
        {
            let most = limits::UNFINISHED_JOBS;
            ensure!(
                self.unfinished.len() < most,
                "more than {most} jobs wait or run at once; {OVERLOADED}"
            );
            let workload = Workload::new(self.submitted, job, self.log.machine.resource);
            self.operator.create_reservation(&workload, self.now)?;
            let job = Unfinished {
                job,
                workload,
                promised: None,
                booked_start: None,
                was_waitlisted: false,
                pod: None,
                stopped: Vec::new(),
            };
            self.unfinished.insert(self.submitted, job);
            self.submitted += 1;
        }
        Ok(())
    }

    fn take_answers(&mut self) -> anyhow::Result<()> {
        for (index, answer) in self.operator.decide(self.now)? {
            // A status may be written between a job's end and the release of its booking.
            let Some(job) = self.unfinished.get_mut(&index) else { continue };
            match answer {
                Answer::Waitlisted => job.was_waitlisted = true,
                Answer::Booked { start, .. } if job.booked_start == Some(start) => {}
                Answer::Booked { promised, start } => {
                    job.promised.get_or_insert(promised);
                    if let Some(old) = job.booked_start.replace(start) {
                        self.starts.remove(&(old, index));
                    }
                    self.starts.insert((start, index));
                    self.operator
                        .report_activity(&job.workload, job.activity(self.restartable, self.now));
                }
            }
        }
        Ok(())
    }

    fn resume_due(&mut self) -> anyhow::Result<()> {
        while let Some(index) = pop_due(&mut self.starts, self.now) {
            self.resume(index)?;
        }
        Ok(())
    }

    /// Says whether that changed anything.
    fn obey(&mut self, cycle: &Cycle) -> anyhow::Result<bool> {
        let mut has_changed = false;
        for &(index, order) in &cycle.orders {
            has_changed |= match order {
                WorkloadOrder::Borrow => self.resume(index)?,
                WorkloadOrder::Stop => self.suspend(index)?,
            };
        }
        Ok(has_changed)
    }

    /// Says whether it was suspended.
    fn resume(&mut self, index: usize) -> anyhow::Result<bool> {
        let job = self.unfinished.get_mut(&index).context("a job was resumed after its end")?;
        if job.pod.is_some() {
            return Ok(false);
        }
        self.operator.observe_pod(job.pod.insert(job.workload.gated_pod(self.now)).clone());
        self.operator.report_activity(&job.workload, job.activity(self.restartable, self.now));
        Ok(true)
    }

    /// Says whether it was resumed.
    fn suspend(&mut self, index: usize) -> anyhow::Result<bool> {
        let job = self.unfinished.get_mut(&index).context("a job was stopped after its end")?;
        let Some(pod) = job.pod.take() else { return Ok(false) };
        ensure!(job.booked_start > Some(self.now), "a job was stopped inside its booking");
        if let Some(start) = pod.started {
            self.ends.remove(&(start + job.job.run(), index));
            job.stopped.push(Span::new(start, self.now));
        }
        self.operator.forget_pod(&job.workload);
        self.operator.report_activity(&job.workload, job.activity(self.restartable, self.now));
        Ok(true)
    }

    fn start_pods(&mut self, cycle: &Cycle) -> anyhow::Result<()> {
        for (index, role) in &cycle.released {
            let job = self.unfinished.get_mut(index).context("a pod was released after its end")?;
            let pod = job.pod.as_mut().context("a pod was released that does not exist")?;
            pod.version += 1;
            pod.role = Role::clone(role);
            pod.started = Some(self.now);
            self.operator.observe_pod(pod.clone());
            self.ends.insert((self.now + job.job.run(), *index));
        }
        Ok(())
    }
}

fn pop_due(timers: &mut BTreeSet<(Time, usize)>, now: Time) -> Option<usize> {
    if timers.first()?.0 > now {
        return None;
    }
    timers.pop_first().map(|(_, index)| index)
}
