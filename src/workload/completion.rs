//! Telling a workload's success from its pods. The Job controller says so only a second later.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use crate::{engine::Name, model::Uid};

const INDEX_ANNOTATION: &str = "batch.kubernetes.io/job-completion-index";

/// A pod that its controller will count as a success.
#[derive(Debug, PartialEq)]
pub(crate) struct Completion {
    pub workload: Uid,
    /// Two pods of one index count once.
    pub index_or_uid: Name,
}

impl Completion {
    pub fn of(pod: &Pod) -> Option<Self> {
        let has_succeeded = pod.status.as_ref()?.phase.as_deref() == Some("Succeeded");
        // One that exits with 0 because it is told to stop may be replaced.
        if !has_succeeded || pod.metadata.deletion_timestamp.is_some() {
            return None;
        }
        let owner = pod.owner_references().iter().find(|owner| owner.controller == Some(true))?;
        let index_or_uid = pod.annotations().get(INDEX_ANNOTATION).or(pod.metadata.uid.as_ref())?;
        Some(Self {
            workload: owner.uid.as_str().into(),
            index_or_uid: index_or_uid.as_str().into(),
        })
    }
}
