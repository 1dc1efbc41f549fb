//! What the planner's owner is sent.

use tokio::sync::{mpsc, oneshot};

use crate::{
    api::UndecodedReservation,
    model::CalendarRequest,
    planner::{
        ApplicationLink, Counts, Input, Query, QueryError, QueryResult, RecordWrite, WatchEvent,
    },
};

pub(super) enum Message {
    Input(Input),
    Reservation(WatchEvent<Box<UndecodedReservation>>),
    Query(Query, oneshot::Sender<Result<QueryResult, QueryError>>),
    /// Dropped unanswered while the planner is not synced.
    Counts(oneshot::Sender<Counts>),
    Links(oneshot::Sender<Vec<ApplicationLink>>),
    RecordWrites(oneshot::Sender<Vec<RecordWrite>>),
    CalendarRequest(CalendarRequest),
}

pub(super) type Inbox = mpsc::UnboundedReceiver<Message>;

/// Never waits for the planner. The inbox stays short without a bound: the watches run in the
/// owner's task and so stop while it is busy, and all others send little or await their reply.
#[derive(Clone, Debug)]
pub(super) struct Sender(mpsc::UnboundedSender<Message>);

pub(super) fn channel() -> (Sender, Inbox) {
    let (sender, inbox) = mpsc::unbounded_channel();
    (Sender(sender), inbox)
}

impl Sender {
    /// Once the inbox is gone with its term, a message is dropped.
    pub fn send(&self, message: Message) {
        let _ = self.0.send(message);
    }

    pub fn observe(&self, input: impl Into<Input>) {
        self.send(Message::Input(input.into()));
    }

    /// `None` if the message was dropped unanswered.
    pub async fn ask<T>(&self, message: impl FnOnce(oneshot::Sender<T>) -> Message) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        self.send(message(reply));
        answer.await.ok()
    }
}
