//! One Job after another on a pool. There is no kubelet, so this reports the pods' phases.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::time::sleep_until;

use super::pool::{NODES, Pool};
use crate::{
    harness::{JOB, POD, condition, eventually},
    meters::Milestones,
    subject::Subject,
};

/// The Job controller looks at a Job one second after one of its pods changes, and again a
/// second after it has written the status. A Job that ended sooner would be noticed by one of
/// those looks, and so faster than a real one is.
const RUN_TIME: Duration = Duration::from_millis(2200);

/// When watches showed each step from one Job to the next.
pub struct Handover {
    /// The last pod of the first Job has the phase `Succeeded`, and so holds nothing on its node.
    pub succeeded: Instant,
    pub complete: Instant,
    /// The next Job is no longer suspended.
    pub resumed: Instant,
    /// Its first pod.
    pub created: Instant,
    /// Its last pod.
    pub bound: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Resumed,
    Created,
    Bound,
    Succeeded,
    Complete,
}

fn reached(steps: &[(Step, bool)]) -> Vec<Step> {
    steps.iter().filter(|(_, is_reached)| *is_reached).map(|(step, _)| *step).collect()
}

pub struct Stream {
    jobs: Milestones<Step>,
    pods: Milestones<Step>,
    /// How many Jobs have been started.
    started: usize,
    running_pods: Vec<String>,
    running_since: Instant,
    pool: Pool,
}

impl Stream {
    /// One Job runs, and so many wait.
    pub async fn start(subject: &Subject, waiting: usize) -> Self {
        let mut pool = Pool::start(subject).await;
        let jobs = Milestones::watch(&pool.cluster, JOB, |job| {
            let job = &job.data;
            let is_complete = condition(job, "Complete")["status"] == "True";
            reached(&[
                (Step::Resumed, job["spec"]["suspend"] != true),
                (Step::Complete, is_complete),
            ])
        });
        let pods = Milestones::watch(&pool.cluster, POD, |pod| {
            let pod = &pod.data;
            let is_bound = pod["spec"]["nodeName"].is_string();
            let has_succeeded = pod["status"]["phase"] == "Succeeded";
            reached(&[
                (Step::Created, true),
                (Step::Bound, is_bound),
                (Step::Succeeded, has_succeeded),
            ])
        });
        pool.submit(0..waiting + 1).await;
        pool.wait_until_answered(waiting + 1).await;
        // The Job controller is held to 20 requests a second.
        eventually("the Job controller to catch up", async || {
            let jobs = pool.cluster.list(JOB).await;
            let is_seen = |job: &Value| {
                job["spec"]["suspend"] != true || condition(job, "Suspended").is_object()
            };
            jobs.iter().all(is_seen).then_some(()).ok_or("a Job with no status".to_owned())
        })
        .await;
        let mut stream = Self {
            jobs,
            pods,
            started: 0,
            running_pods: Vec::new(),
            running_since: Instant::now(),
            pool,
        };
        stream.run_next().await;
        stream
    }

    /// Gives when its last pod was bound.
    async fn run_next(&mut self) -> Instant {
        let mut bound = Vec::new();
        for pod in 1..=NODES {
            bound.push(self.pods.nth(self.started * NODES + pod, Step::Bound).await);
        }
        let last = bound[NODES - 1].1;
        self.running_pods = bound.into_iter().map(|(name, _)| name).collect();
        self.report_phase("Running").await;
        self.running_since = Instant::now();
        self.started += 1;
        last
    }

    async fn report_phase(&self, phase: &str) {
        for pod in &self.running_pods {
            self.pool.cluster.patch_status(POD, pod, json!({"phase": phase})).await;
        }
    }

    /// Ends the Job that runs, and waits until the next one does.
    pub async fn hand_over(&mut self) -> Handover {
        sleep_until((self.running_since + RUN_TIME).into()).await;
        self.report_phase("Succeeded").await;
        let (jobs, pods) = (self.started, self.started * NODES);
        let handover = Handover {
            succeeded: self.pods.nth(pods, Step::Succeeded).await.1,
            complete: self.jobs.nth(jobs, Step::Complete).await.1,
            resumed: self.jobs.nth(jobs + 1, Step::Resumed).await.1,
            created: self.pods.nth(pods + 1, Step::Created).await.1,
            bound: self.run_next().await,
        };
        assert!(handover.created > handover.succeeded, "two Jobs had the pool at once");
        handover
    }

    /// Over the whole run, by the Jobs that were started.
    pub async fn writes_each(&self) -> f64 {
        self.pool.settled_writes().await / self.started as f64
    }
}
