//! The flag that adds kinds of workload.

use std::path::PathBuf;

use anyhow::Context;

use crate::workload::Kinds;

#[derive(clap::Args)]
pub(crate) struct KindsArgs {
    /// A YAML list of more kinds of workload that may book themselves
    #[arg(long, value_name = "FILE", env = "LAYCAN_WORKLOAD_KINDS")]
    workload_kinds: Option<PathBuf>,
}

impl KindsArgs {
    pub fn load(&self) -> anyhow::Result<Kinds> {
        let Some(path) = &self.workload_kinds else { return Ok(Kinds::default()) };
        let read = || anyhow::Ok(Kinds::default().with_rows(&std::fs::read_to_string(path)?)?);
        read().with_context(|| format!("cannot read the kinds in {}", path.display()))
    }
}
