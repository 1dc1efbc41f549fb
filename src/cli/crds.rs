//! `laycan crds`.

use std::process::ExitCode;

use super::output;

pub(super) fn print() -> anyhow::Result<ExitCode> {
    output::print(&output::yaml_documents(&crate::api::crds())?)?;
    Ok(ExitCode::SUCCESS)
}
