//! The annotations of the jobs that own Kueue's Workloads.

use std::collections::{BTreeMap, HashMap};

use kube::core::{DynamicObject, PartialObjectMeta};

use crate::{
    controller::client::uid,
    model::Uid,
    planner::WatchEvent,
    workload::{Workload, kueue::JobKind},
};

pub(super) type JobEvent = WatchEvent<PartialObjectMeta<DynamicObject>>;
type Annotations = BTreeMap<String, String>;

#[derive(Default)]
pub(super) struct KueueJobs {
    jobs: HashMap<Uid, (&'static JobKind, Annotations)>,
    /// By Workload: its job. In a group of pods, that is the first of them that has been seen.
    job_of: HashMap<Uid, Uid>,
    /// By job, which may not have been seen yet.
    workloads_of: HashMap<Uid, Vec<Uid>>,
}

impl KueueJobs {
    /// Gives the Workloads for which this is news.
    pub fn observe(&mut self, kind: &'static JobKind, event: JobEvent) -> Vec<Uid> {
        match event {
            WatchEvent::Applied(job) => {
                let uid = uid(&job);
                let mut annotations = job.metadata.annotations.unwrap_or_default();
                annotations.retain(|key, _| key.starts_with("laycan.dev/"));
                let old = self.jobs.insert(uid.clone(), (kind, annotations.clone()));
                if old.is_none_or(|(_, old)| old != annotations) {
                    return self.workloads_of.get(&uid).cloned().unwrap_or_default();
                }
            }
            WatchEvent::Deleted(uid) => drop(self.jobs.remove(&uid)),
            WatchEvent::Listed(uids) => {
                self.jobs.retain(|uid, (of, _)| *of != kind || uids.contains(uid));
            }
        }
        Vec::new()
    }

    /// Notes which job a Workload follows.
    pub fn link(&mut self, workload: &Workload) {
        let owners = || workload.kueue_jobs().iter().map(|owner| Uid::from(owner.uid.as_str()));
        let job = owners().find(|job| self.jobs.contains_key(job)).or_else(|| owners().next());
        self.unlink(&workload.uid);
        if let Some(job) = job {
            self.workloads_of.entry(job.clone()).or_default().push(workload.uid.clone());
            self.job_of.insert(workload.uid.clone(), job);
        }
    }

    pub fn unlink(&mut self, workload: &Uid) {
        let Some(job) = self.job_of.remove(workload) else { return };
        if let Some(workloads) = self.workloads_of.get_mut(&job) {
            workloads.retain(|uid| uid != workload);
            if workloads.is_empty() {
                self.workloads_of.remove(&job);
            }
        }
    }

    /// `None` until its job has been seen.
    pub fn annotations_for(&self, workload: &Uid) -> Option<&Annotations> {
        Some(&self.jobs.get(self.job_of.get(workload)?)?.1)
    }
}
