//! Kubernetes Events, sent on the side and rationed, so that they never slow a backlog down.

use std::{convert::Infallible, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Client, Resource,
    runtime::events::{Event, EventType, Recorder, Reporter},
};
use parking_lot::Mutex;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout},
};
use tracing::debug;

use crate::{
    api::{Queue, Reservation},
    planner::{Kind, Notice, Write},
};

/// The API server's limit on a note.
const MAX_NOTE_BYTES: usize = 1024;
const TIMEOUT: Duration = Duration::from_secs(5);

type Letter = (ObjectReference, Notice);

/// Where to leave an Event. One that is over its ration is dropped; the status has the same facts.
#[derive(Clone)]
pub(super) struct Events {
    letters: mpsc::Sender<Letter>,
    /// Whoever applied a spec is watching for the answer anyway. Later news is rationed less.
    answers: Arc<Mutex<Ration>>,
    news: Arc<Mutex<Ration>>,
}

impl Events {
    pub fn tell(&self, about: ObjectReference, notice: Notice) {
        self.post(&self.news, about, notice);
    }

    /// Tells of a write that has been stored. In a backlog, an answer's Event would only delay the next.
    pub(super) fn announce(&self, write: Write, in_backlog: bool) {
        let is_answer = write.decision.is_some_and(|decision| decision.reason != "Revoked");
        if is_answer && in_backlog {
            return;
        }
        let target = write.target;
        for notice in write.notices {
            let kind = match target.kind {
                Kind::Queue => Queue::kind(&()),
                Kind::Reservation => Reservation::kind(&()),
            };
            let about = ObjectReference {
                api_version: Some(Queue::api_version(&()).into()),
                kind: Some(kind.into()),
                namespace: target.namespace.as_deref().map(Into::into),
                name: Some(target.name.to_string()),
                uid: Some(target.uid.to_string()),
                ..ObjectReference::default()
            };
            self.post(if is_answer { &self.answers } else { &self.news }, about, notice);
        }
    }

    fn post(&self, ration: &Mutex<Ration>, about: ObjectReference, notice: Notice) {
        if ration.lock().take() {
            let _ = self.letters.try_send((about, notice));
        }
    }
}

/// A token bucket, kept as the instant at which it would be full again.
struct Ration {
    burst: u32,
    interval: Duration,
    full_at: Instant,
}

impl Ration {
    fn new(burst: u32, per_second: u32) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self {
            burst,
            interval: Duration::from_secs(1) / per_second,
            full_at: Instant::now(),
        }))
    }

    fn take(&mut self) -> bool {
        let now = Instant::now();
        let granted = self.full_at < now + self.interval * self.burst;
        if granted {
            self.full_at = self.full_at.max(now) + self.interval;
        }
        granted
    }
}

pub(super) struct Outbox {
    events: Events,
    letters: tokio::sync::Mutex<mpsc::Receiver<Letter>>,
    client: Client,
    reporter: Reporter,
}

impl Outbox {
    pub fn new(client: Client, identity: &str) -> Self {
        let (sender, receiver) = mpsc::channel(2048);
        Self {
            events: Events {
                letters: sender,
                answers: Ration::new(50, 5),
                news: Ration::new(1000, 25),
            },
            letters: receiver.into(),
            reporter: Reporter { controller: "laycan".into(), instance: Some(identity.into()) },
            client,
        }
    }

    pub fn events(&self) -> Events {
        self.events.clone()
    }

    pub async fn deliver(&self) -> Infallible {
        let mut letters = self.letters.lock().await;
        while let Some((about, Notice { warning, reason, mut message })) = letters.recv().await {
            message.truncate(message.floor_char_boundary(MAX_NOTE_BYTES));
            let type_ = if warning { EventType::Warning } else { EventType::Normal };
            let event = Event {
                type_,
                reason,
                note: Some(message),
                action: "Reconcile".into(),
                secondary: None,
            };
            // A recorder folds Events with the same reason into the first, whatever their messages.
            let recorder = Recorder::new(self.client.clone(), self.reporter.clone());
            if let Ok(Err(error)) = timeout(TIMEOUT, recorder.publish(&event, &about)).await {
                debug!(%error, "cannot send an Event");
            }
        }
        std::future::pending().await
    }
}
