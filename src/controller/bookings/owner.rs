//! The planner, with the messages that reach it and the snapshots that leave it.

use std::{convert::Infallible, time::Duration};

use kube::Resource;
use tokio::{
    select,
    sync::watch,
    time::{Instant, sleep_until},
};
use tracing::{error, info};

use super::{
    calendar_publisher::CalendarPublisher,
    message::{self, Inbox, Message},
    term::TermChannels,
};
use crate::{
    api::{UndecodedReservation, version_of},
    controller::{
        client::uid,
        clock::{Clock, sleep_until_some},
    },
    planner::{Input, ObjectVersion, Planner, UnreadableBooking, WatchEvent, Write},
};

/// How stale a standby's view of capacity may be, for those who ask it questions.
const STANDBY_STEP_EVERY: Duration = Duration::from_millis(100);

pub(super) struct PlannerOwner {
    planner: Planner,
    clock: Clock,
    /// For what holds whoever leads: nodes, namespaces, other pods and questions.
    inbox: Inbox,
    has_synced: watch::Sender<bool>,
    term: TermState,
}

/// All that belongs to one term, as the leader or as a standby.
struct TermState {
    inbox: Inbox,
    is_synced: watch::Sender<bool>,
    calendar: CalendarPublisher,
}

impl TermState {
    fn new() -> (Self, TermChannels) {
        let (sender, inbox) = message::channel();
        let (is_synced, is_synced_receiver) = watch::channel(false);
        let (calendar, calendar_receiver) = watch::channel(None);
        (
            Self { inbox, is_synced, calendar: CalendarPublisher::new(calendar) },
            TermChannels { sender, is_synced: is_synced_receiver, calendar: calendar_receiver },
        )
    }
}

impl PlannerOwner {
    pub fn new(clock: Clock, inbox: Inbox, has_synced: watch::Sender<bool>) -> Self {
        Self { planner: Planner::default(), clock, inbox, has_synced, term: TermState::new().0 }
    }

    /// Forgets the last term, with whatever it had still to report. Queues and Reservations must
    /// then be listed afresh.
    pub fn begin_term(&mut self) -> TermChannels {
        self.planner.begin_term();
        let (term, channels) = TermState::new();
        self.term = term;
        channels
    }

    pub fn step(&mut self, room: usize) -> Vec<Write> {
        self.planner.step(self.clock.now(), room)
    }

    pub fn is_write_pending(&self, target: &ObjectVersion) -> bool {
        self.planner.is_write_pending(target)
    }

    pub fn observe(&mut self, input: Input) {
        self.planner.observe(input, self.clock.now());
        self.term.calendar.note_input();
    }

    /// Takes in messages and answers questions, but decides nothing.
    pub async fn stand_by(&mut self) -> Infallible {
        loop {
            self.step(0);
            self.receive().await;
            let next_step = Instant::now() + STANDBY_STEP_EVERY;
            loop {
                select! {
                    biased;
                    () = sleep_until(next_step) => break,
                    () = self.receive() => {}
                }
            }
        }
    }

    /// Returns with a message to handle, or once there is a calendar to publish or, if `may_step`,
    /// a step to take. It may be dropped at any await.
    pub async fn wait_for_work(&mut self, may_step: bool) -> Option<Message> {
        let now = self.clock.now();
        let mut second = None;
        let mut instant = None;
        if self.planner.is_synced() {
            let step = if may_step { self.planner.next_wakeup() } else { None };
            second = step.into_iter().chain(self.term.calendar.next_second(now)).min();
            instant = self.term.calendar.due_at(&self.planner, now);
        }
        let clock = self.clock.clone();
        select! {
            biased;
            message = self.next_message() => Some(message),
            () = clock.sleep_until(second) => None,
            () = sleep_until_some(instant) => None,
        }
    }

    pub fn publish_calendar(&mut self) {
        if self.planner.is_synced() {
            self.term.calendar.publish(&mut self.planner, self.clock.now());
        }
    }

    pub fn has_messages(&self) -> bool {
        !(self.term.inbox.is_empty() && self.inbox.is_empty())
    }

    /// Handles the messages that have arrived, and none that arrive meanwhile.
    pub fn handle_messages(&mut self) {
        for _ in 0..self.term.inbox.len() {
            let Ok(message) = self.term.inbox.try_recv() else { break };
            self.handle(message);
        }
        for _ in 0..self.inbox.len() {
            let Ok(message) = self.inbox.try_recv() else { break };
            self.handle(message);
        }
    }

    async fn next_message(&mut self) -> Message {
        select! {
            biased;
            Some(message) = self.term.inbox.recv() => message,
            Some(message) = self.inbox.recv() => message,
            else => std::future::pending().await,
        }
    }

    async fn receive(&mut self) {
        let message = self.next_message().await;
        self.handle(message);
        self.handle_messages();
    }

    /// A reply that cannot be sent is one that its caller has stopped waiting for.
    pub fn handle(&mut self, message: Message) {
        match message {
            Message::Input(input) => {
                self.observe(input);
                self.publish_synced();
            }
            Message::Reservation(change) => {
                self.observe_reservation(change);
                self.publish_synced();
            }
            Message::Query(query, reply) => {
                let _ = reply.send(self.planner.answer(&query, self.clock.now()));
            }
            Message::Counts(reply) => {
                if self.planner.is_synced() && !reply.is_closed() {
                    let _ = reply.send(self.planner.counts(self.clock.now()));
                }
            }
            Message::Links(reply) => {
                let _ = reply.send(self.planner.links());
            }
            Message::RecordWrites(reply) => {
                let _ = reply.send(self.planner.record_writes(self.clock.now()));
            }
            Message::CalendarRequest(request) => self.term.calendar.set_request(request),
        }
    }

    fn observe_reservation(&mut self, change: WatchEvent<Box<UndecodedReservation>>) {
        let mut applied = None;
        if let WatchEvent::Applied(reservation) = &change {
            let uid = applied.insert(uid(&**reservation));
            if self.planner.has_seen(uid, version_of(reservation.meta())) {
                return;
            }
        }
        self.observe(change.map(|reservation| reservation.decode()).into());
        if let Some(booking) = applied.and_then(|uid| self.planner.unreadable_booking(&uid)) {
            log_unreadable(&booking);
        }
    }

    fn publish_synced(&self) {
        if *self.term.is_synced.borrow() || !self.planner.is_synced() {
            return;
        }
        self.term.is_synced.send_replace(true);
        if !self.has_synced.send_replace(true) {
            info!("ready");
        }
    }
}

fn log_unreadable(booking: &UnreadableBooking) {
    let UnreadableBooking { namespace, name, problem, keeps_its_room } = booking;
    let effect = if *keeps_its_room { "its room stays booked" } else { "its pool admits nothing" };
    error!(namespace = &**namespace, name = &**name, problem, "cannot read a booking; {effect}");
}
