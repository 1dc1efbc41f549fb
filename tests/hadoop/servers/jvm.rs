//! One JVM of daemons, driven through `java/Daemons.java`.

use std::{fs::File, path::Path, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout, Command},
};

const PATIENCE: Duration = Duration::from_secs(240);

/// Killed when dropped. Its masters notice, and end.
pub struct Jvm {
    /// The ResourceManager's web address.
    pub url: String,
    child: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Jvm {
    pub(super) fn spawn(java: std::process::Command, dir: &Path, url: String) -> Self {
        let mut child = Command::from(java)
            .arg("Daemons")
            .current_dir(dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(dir.join("log")).unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { url, child, replies }
    }

    /// Such as `active`, `standby` or `submit NAME managed|unmanaged`, which gives the id.
    pub async fn command(&mut self, line: &str) -> String {
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{line}\n").as_bytes()).await.unwrap();
        loop {
            let reply = tokio::time::timeout(PATIENCE, self.replies.next_line()).await;
            let Ok(Ok(Some(reply))) = reply else {
                panic!("Hadoop failed at `{line}`");
            };
            if let Some(result) = reply.strip_prefix("ok ") {
                return result.to_owned();
            }
        }
    }

    /// Sends a signal by its short name, such as `STOP`.
    pub fn signal(&self, name: &str) {
        let pid = self.child.id().unwrap().to_string();
        super::run(std::process::Command::new("kill").args(["-s", name, &pid]));
    }

    /// Returns once its ports are closed.
    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }
}
