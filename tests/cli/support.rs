//! Running `laycan`, and reading what it prints.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

/// A Monday.
pub const NOW: &str = "2027-01-04T00:00:00Z";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_laycan"));
    // So that no test reaches a cluster of the developer's.
    command
        .args(args)
        .current_dir(repository(""))
        .env("KUBECONFIG", "/dev/null")
        .env_remove("KUBERNETES_SERVICE_HOST");
    command
}

pub fn laycan(args: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
    let mut command = command(args);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may exit without reading, and its output says why.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    Ran {
        code: output.status.code().expect("no signal ends it"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// The `List` that `laycan simulate` prints for `manifests` at `now`.
pub fn simulate(manifests: impl AsRef<[u8]>, now: &str) -> Simulated {
    let ran = laycan(&["simulate", "-f", "-", "--now", now, "-o", "json"], manifests);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    Simulated(serde_json::from_str(&ran.stdout).unwrap())
}

#[derive(Debug, PartialEq)]
pub struct Simulated(pub Value);

impl Simulated {
    pub fn status(&self, name: &str) -> &Value {
        let mut items = self.0["items"].as_array().unwrap().iter();
        &items.find(|item| item["metadata"]["name"] == name).expect(name)["status"]
    }

    pub fn condition(&self, name: &str, type_: &str) -> &Value {
        let mut conditions = self.status(name)["conditions"].as_array().unwrap().iter();
        conditions.find(|condition| condition["type"] == type_).expect(type_)
    }
}
