//! Kubernetes Events, sent on the side and at a limited rate, so that they never slow a backlog down.
//!
//! kube's `Recorder` is not used: it folds Events with one reason into the first, whatever their
//! messages, and gives those of an object with a long name a name that is too long.

use std::{convert::Infallible, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use kube::{Api, Client, api::PostParams};
use tokio::sync::{Mutex, mpsc};
use tracing::debug;

use super::{call::call, token_bucket::TokenBucket};
use crate::{
    api::text::printable,
    model::{Event, EventType},
};

/// The API server's limits.
const MAX_NOTE_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 253;
const QUEUE_LENGTH: usize = 2048;
const TIMEOUT: Duration = Duration::from_secs(5);

struct QueuedEvent {
    regarding: ObjectReference,
    event: Event,
}

/// Events on their way to the API server, in order.
pub(crate) struct EventQueue {
    client: Client,
    identity: String,
    sender: mpsc::Sender<QueuedEvent>,
    receiver: Mutex<mpsc::Receiver<QueuedEvent>>,
}

/// A way into an [`EventQueue`], with a rate limit of its own.
pub(crate) struct EventSender {
    queue: mpsc::Sender<QueuedEvent>,
    limit: TokenBucket,
}

impl EventSender {
    /// How many Events the limit allows now.
    pub fn available(&self) -> usize {
        self.limit.available()
    }

    /// An Event past the limit is dropped. The status has the same facts.
    pub fn send(&mut self, regarding: ObjectReference, event: Event) {
        if self.limit.try_take() && self.queue.try_send(QueuedEvent { regarding, event }).is_err() {
            debug!("dropping an Event, for too many are waiting");
        }
    }
}

impl EventQueue {
    pub fn new(client: Client, identity: &str) -> Self {
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        Self { client, identity: identity.to_owned(), sender, receiver: Mutex::new(receiver) }
    }

    pub fn sender(&self, limit: TokenBucket) -> EventSender {
        EventSender { queue: self.sender.clone(), limit }
    }

    pub async fn deliver(&self) -> Infallible {
        let mut receiver = self.receiver.lock().await;
        while let Some(queued) = receiver.recv().await {
            let namespace = queued.regarding.namespace.as_deref().unwrap_or("default");
            let api = Api::namespaced(self.client.clone(), namespace);
            let event = self.to_object(queued);
            if let Err(error) = call(TIMEOUT, api.create(&PostParams::default(), &event)).await {
                debug!(%error, "cannot send an Event");
            }
        }
        std::future::pending().await
    }

    fn to_object(&self, QueuedEvent { regarding, event }: QueuedEvent) -> v1::Event {
        let now = Timestamp::now();
        let type_ = match event.type_ {
            EventType::Normal => "Normal",
            EventType::Warning => "Warning",
        };
        let name = event_name(regarding.name.as_deref().unwrap_or_default(), now);
        v1::Event {
            metadata: ObjectMeta { name: Some(name), ..ObjectMeta::default() },
            event_time: Some(MicroTime(now)),
            type_: Some(type_.to_owned()),
            reason: Some(event.reason.to_string()),
            note: Some(truncated(&printable(&event.message), MAX_NOTE_BYTES).to_owned()),
            action: Some("Reconcile".to_owned()),
            regarding: Some(regarding),
            reporting_controller: Some("laycan".to_owned()),
            reporting_instance: Some(self.identity.clone()),
            ..v1::Event::default()
        }
    }
}

fn event_name(object: &str, now: Timestamp) -> String {
    let suffix = format!(".{:x}", now.as_nanosecond());
    // Each part of a name must end in a letter or a digit.
    let prefix = truncated(object, MAX_NAME_BYTES - suffix.len()).trim_end_matches(['-', '.']);
    format!("{prefix}{suffix}")
}

fn truncated(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::reason::PodReason;

    #[tokio::test]
    async fn a_note_is_printable_and_within_the_limit() {
        let unused = tower::service_fn(|_: http::Request<kube::client::Body>| {
            std::future::pending::<Result<http::Response<String>, Infallible>>()
        });
        let queue = EventQueue::new(Client::new(unused, "ml"), "replica");
        let event = Event::warning(PodReason::Evicted, "\u{1b}[2J".repeat(MAX_NOTE_BYTES));
        let sent = queue.to_object(QueuedEvent { regarding: ObjectReference::default(), event });
        let note = sent.note.unwrap();
        assert!(note.starts_with(r"\u{1b}[2J") && note.len() == MAX_NOTE_BYTES, "{note:?}");
    }
}
