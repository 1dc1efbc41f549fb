//! Feeds the checker every revision, straight from the test's own etcd.
//!
//! A watch on the API server has a gap after each restart. etcd keeps its history, and counts the
//! writes to each key, which shows that none was missed.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::now;
use crate::{harness::Cluster, promises::Checker};

/// How long after it was stored a revision may get here, as when etcd restarts.
const LAG: i64 = 60;

#[derive(Default)]
pub struct Findings {
    pub checker: Checker,
    pub violation: Option<String>,
    /// The last that was checked.
    pub revision: u64,
    writes: BTreeMap<String, u64>,
}

pub struct Audit {
    pub findings: Arc<Mutex<Findings>>,
    follower: JoinHandle<()>,
}

impl Audit {
    /// etcd has Nodes as protobuf, so they are given here, and must not change.
    pub fn start(cluster: &Cluster, nodes: &[Value]) -> Self {
        let ports = std::fs::read_to_string(cluster.kubeconfig.with_file_name("ports")).unwrap();
        let port: u16 = ports.split(' ').next().unwrap().parse().unwrap();
        let mut findings = Findings::default();
        for node in nodes {
            findings.checker.observe(node, false, 0..=0).unwrap();
        }
        let findings = Arc::new(Mutex::new(findings));
        let shared = findings.clone();
        let follower = tokio::spawn(async move {
            let client = crate::harness::http_client();
            loop {
                let _ = follow(&client, port, &shared).await;
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        });
        Self { findings, follower }
    }

    pub fn violation(&self) -> Option<String> {
        assert!(!self.follower.is_finished(), "the audit has failed");
        self.findings.lock().unwrap().violation.clone()
    }
}

impl Drop for Audit {
    fn drop(&mut self) {
        self.follower.abort();
    }
}

async fn follow(
    client: &reqwest::Client,
    port: u16,
    findings: &Mutex<Findings>,
) -> reqwest::Result<()> {
    let watch = json!({"create_request": {
        "key": BASE64.encode("/registry/laycan.dev/"),
        "range_end": BASE64.encode("/registry/laycan.dev0"),
        "start_revision": findings.lock().unwrap().revision + 1,
        "prev_kv": true,
    }});
    let request = client.post(format!("http://127.0.0.1:{port}/v3/watch")).json(&watch);
    let (mut response, mut unread) = (request.send().await?, Vec::new());
    while let Some(chunk) = response.chunk().await? {
        unread.extend(chunk);
        while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
            let line: Vec<_> = unread.drain(..=end).collect();
            let message: Value = serde_json::from_slice(&line).unwrap();
            assert!(
                message["result"]["compact_revision"].is_null(),
                "etcd dropped revisions that were not checked"
            );
            for event in message["result"]["events"].as_array().into_iter().flatten() {
                findings.lock().unwrap().check(event);
            }
        }
    }
    Ok(())
}

impl Findings {
    fn check(&mut self, event: &Value) {
        let number = |field: &Value| field.as_str().unwrap().parse::<u64>().unwrap();
        let deleted = event["type"] == "DELETE";
        let stored = &event[if deleted { "prev_kv" } else { "kv" }];
        let key = stored["key"].as_str().unwrap().to_owned();
        let writes = self.writes.remove(&key).unwrap_or(0) + u64::from(!deleted);
        assert_eq!(writes, number(&stored["version"]), "a revision was missed");
        if !deleted {
            self.writes.insert(key, writes);
        }
        self.revision = number(&event["kv"]["mod_revision"]);
        let object = BASE64.decode(stored["value"].as_str().unwrap()).unwrap();
        let mut object: Value = serde_json::from_slice(&object).unwrap();
        object["metadata"].as_object_mut().unwrap().remove("managedFields");
        if let Err(problem) = self.checker.observe(&object, deleted, now() - LAG..=now()) {
            self.violation.get_or_insert(format!("at revision {}, {problem}", self.revision));
        }
    }
}
