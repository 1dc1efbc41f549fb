//! The kinds of job for which Kueue makes Workloads.

use std::sync::LazyLock;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde::Deserialize;

#[derive(Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct JobKind {
    pub api_version: String,
    pub kind: String,
    pub resource: String,
    /// A label that all of those which Kueue manages have.
    pub label: Option<String>,
}

fn job_kinds() -> &'static [JobKind] {
    #[expect(clippy::expect_used, reason = "the rows are a constant, which the tests use")]
    static ALL: LazyLock<Vec<JobKind>> = LazyLock::new(|| {
        serde_saphyr::from_str(include_str!("job-kinds.yaml")).expect("the rows are valid")
    });
    &ALL
}

impl JobKind {
    pub fn of(owner: &OwnerReference) -> Option<&'static Self> {
        job_kinds().iter().find(|it| it.kind == owner.kind && it.api_version == owner.api_version)
    }
}
