//! `laycan run` as a child process.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use serde_json::Value;

use super::{LAYCAN, eventually, printed};

/// Killed when dropped.
pub struct Operator {
    child: Child,
    log: PathBuf,
    /// Where it serves HTTP, as `127.0.0.1:PORT`.
    pub address: String,
}

impl Operator {
    /// Returns once it listens, which may be before it is ready. Logs beside `kubeconfig`.
    pub async fn spawn(kubeconfig: &Path, args: &[&str]) -> Self {
        let mut names = tempfile::Builder::new();
        names.prefix("operator-").suffix(".log");
        let log = names.tempfile_in(kubeconfig.parent().unwrap()).unwrap();
        let (file, log): (File, PathBuf) = log.keep().unwrap();
        let child = Command::new(LAYCAN)
            .args(["run", "--listen=127.0.0.1:0", "--log-format=json", "--kubeconfig"])
            .arg(kubeconfig)
            .args(args)
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .unwrap();
        let mut operator = Self { child, log, address: String::new() };
        operator.address = eventually("the operator to listen", async || {
            assert!(operator.is_running(), "the operator exited");
            let log = operator.log();
            log.lines().find_map(listening_address).ok_or(log)
        })
        .await;
        operator
    }

    pub async fn wait_until_ready(&self) {
        eventually("the operator to be ready", async || match self.try_get("/readyz").await? {
            (200, _) => Ok(()),
            other => Err(format!("{other:?}")),
        })
        .await;
    }

    /// The status and body of a GET.
    pub async fn get(&self, path: &str) -> (u16, String) {
        self.try_get(path).await.unwrap()
    }

    async fn try_get(&self, path: &str) -> Result<(u16, String), String> {
        let client = super::http_client();
        let exchange = async {
            let response = client.get(format!("http://{}{path}", self.address)).send().await?;
            Ok((response.status().as_u16(), response.text().await?))
        };
        exchange.await.map_err(|error: reqwest::Error| error.to_string())
    }

    /// The sum of a metric's series that have all of `labels`, or `None` if there are none.
    pub async fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let (_, page) = self.get("/metrics").await;
        page.lines()
            .filter_map(|line| line.strip_prefix(name)?.rsplit_once(' '))
            .filter(|(series, _)| series.is_empty() || series.starts_with('{'))
            .filter(|(series, _)| {
                labels.iter().all(|(key, value)| series.contains(&format!("{key}=\"{value}\"")))
            })
            .map(|(_, value)| value.parse::<f64>().unwrap())
            .reduce(|sum, value| sum + value)
    }

    pub async fn is_leader(&self) -> bool {
        self.metric("laycan_leader", &[]).await == Some(1.0)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Sends a signal by its short name, such as `STOP`.
    pub fn signal(&mut self, name: &str) {
        assert!(self.is_running(), "the operator has exited");
        let pid = self.child.id().to_string();
        printed(Command::new("kill").args(["-s", name, &pid]).output()).unwrap();
    }

    /// SIGKILL: a crash.
    pub fn kill(self) {}

    /// SIGTERM, and waits for the exit.
    pub async fn terminate(mut self) -> ExitStatus {
        self.signal("TERM");
        self.wait_for_exit().await
    }

    /// The same, for a destructor, which cannot await.
    pub(super) fn terminate_blocking(mut self) {
        if self.is_running() {
            self.signal("TERM");
            let _ = self.child.wait();
        }
    }

    pub async fn wait_for_exit(&mut self) -> ExitStatus {
        eventually("the operator to exit", async || {
            self.child.try_wait().unwrap().ok_or("it running".to_owned())
        })
        .await
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(25)..].join("\n");
            eprintln!("--- {} ends:\n{tail}", self.log.display());
        }
    }
}

/// Waits for exactly one of `replicas` to lead, and gives its index.
pub async fn leader_of(replicas: &[Operator]) -> usize {
    eventually("one leader", async || {
        let mut leaders = Vec::new();
        for (index, replica) in replicas.iter().enumerate() {
            if replica.is_leader().await {
                leaders.push(index);
            }
        }
        match leaders[..] {
            [leader] => Ok(leader),
            _ => Err(format!("leaders {leaders:?}")),
        }
    })
    .await
}

fn listening_address(line: &str) -> Option<String> {
    let record: Value = serde_json::from_str(line).ok()?;
    let address = record["address"].as_str()?;
    (record["message"] == "listening").then(|| address.to_owned())
}
