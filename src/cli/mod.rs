//! The commands and their output. This is also where the operator's parts are wired together.

use std::process::ExitCode;

pub fn main() -> ExitCode {
    ExitCode::SUCCESS
}
