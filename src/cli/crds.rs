//! `laycan crds`.

use std::process::ExitCode;

use super::output;

pub(super) fn print() -> anyhow::Result<ExitCode> {
    for crd in crate::api::crds() {
        output::print(&format!("---\n{}", output::yaml(&crd)?))?;
    }
    Ok(ExitCode::SUCCESS)
}
