//! What the tests stand on: a [`Cluster`], [`Operator`] processes, and ways to wait.
//!
//! Objects are plain JSON, so that a test sees what a user sees and shares no type with
//! the operator. Everything is cleaned up on drop; a failed test keeps its logs.

mod cluster;
mod history;
mod nodes;
mod objects;
mod odd_fields;
mod operator;
mod plane;
mod pods;
mod projects;
mod shell;
mod user;
mod wait;

use std::{
    path::{Path, PathBuf},
    process::{Command, Output},
};

pub use cluster::{Cluster, OPERATOR_ACCOUNT, OPERATOR_NAMESPACE};
pub use history::History;
pub use objects::*;
pub use odd_fields::PAST_JIFF;
pub use operator::{Operator, leader_of};
pub use plane::PATH;
pub use pods::*;
pub use projects::*;
pub use shell::Shell;
pub use user::User;
pub use wait::{PATIENCE, eventually};

/// The binary under test.
pub const LAYCAN: &str = env!("CARGO_BIN_EXE_laycan");

/// A file of this repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A `PATH` that holds `programs`, which are fetched if need be.
fn path_with(programs: &[&str]) -> String {
    let path = printed(Command::new(repo("hack/tools.sh")).args(programs).output());
    path.unwrap_or_else(|error| panic!("{error}")).trim_end().to_owned()
}

/// A program that `hack/tools.sh` knows, to be run from the top of the repository.
pub fn tool(program: &str) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(program);
    command.env("PATH", path_with(&[program])).current_dir(repo(""));
    command
}

/// It goes straight to loopback, whatever proxy the environment names.
pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// What a program printed: its standard output, or its standard error if it failed.
pub fn printed(output: std::io::Result<Output>) -> Result<String, String> {
    let output = output.map_err(|error| error.to_string())?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}
