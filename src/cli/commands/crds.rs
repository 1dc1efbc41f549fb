//! `laycan crds`.

use std::process::ExitCode;

use crate::cli::support::output;

pub(crate) fn print() -> anyhow::Result<ExitCode> {
    output::print(&output::yaml_documents(&crate::api::crds())?)?;
    Ok(ExitCode::SUCCESS)
}
