//! Every revision of a kind, so that a test misses no state, however brief.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use futures::StreamExt;
use jiff::Timestamp;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{Cluster, Kind, PATIENCE, name_of};

pub struct History {
    /// Each with the time at which it was seen.
    revisions: Arc<Mutex<Vec<(Value, Timestamp)>>>,
    recorder: JoinHandle<()>,
}

impl History {
    /// Records what is written from now on.
    pub async fn of(cluster: &Cluster, kind: Kind) -> Self {
        let mut events = watcher(cluster.api(kind), Default::default()).default_backoff().boxed();
        let listed =
            async { while !matches!(events.next().await, Some(Ok(watcher::Event::InitDone))) {} };
        tokio::time::timeout(PATIENCE, listed).await.expect("the first list");
        let revisions = Arc::<Mutex<Vec<_>>>::default();
        let record = revisions.clone();
        let recorder = tokio::spawn(events.applied_objects().for_each(move |object| {
            if let Ok(object) = object {
                record.lock().unwrap().push((json!(object), Timestamp::now()));
            }
            async {}
        }));
        Self { revisions, recorder }
    }

    /// The phases that an object has passed through, and when each was first seen.
    pub fn phases(&self, name: &str) -> Vec<(String, Timestamp)> {
        let revisions = self.revisions.lock().unwrap();
        let mut phases: Vec<_> = revisions
            .iter()
            .filter(|(object, _)| name_of(object) == name)
            .filter_map(|(object, seen)| {
                Some((object["status"]["phase"].as_str()?.to_owned(), *seen))
            })
            .collect();
        phases.dedup_by(|later, earlier| later.0 == earlier.0);
        phases
    }

    /// The names of the objects that have ever been in `phase`.
    pub fn ever_in(&self, phase: &str) -> BTreeSet<String> {
        let revisions = self.revisions.lock().unwrap();
        let in_phase = revisions.iter().filter(|(object, _)| object["status"]["phase"] == phase);
        in_phase.map(|(object, _)| name_of(object).to_owned()).collect()
    }
}

impl Drop for History {
    fn drop(&mut self) {
        self.recorder.abort();
    }
}
