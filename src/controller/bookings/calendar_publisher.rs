//! When the dispatcher gets a new calendar.
//!
//! It gets one every second, and sooner if it asks for more, or if a queue or an upcoming booking
//! changes. A booking is in the calendar long before it starts, so its pods wait for none of these.

use std::{sync::Arc, time::Duration};

use tokio::{sync::watch, time::Instant};

use crate::{
    engine::Time,
    model::{Calendar, CalendarRequest},
    planner::{Planner, UpcomingUpdate},
};

/// In a backlog, how often to look whether an upcoming booking has changed.
const CHECK_EVERY: Duration = Duration::from_millis(100);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);

pub(super) struct CalendarPublisher {
    sender: watch::Sender<Option<Arc<Calendar>>>,
    request: Option<CalendarRequest>,
    /// The second that the last calendar was made in.
    published: Option<Time>,
    /// Of the queue tree in the last calendar.
    tree_revision: u64,
    /// The last calendar lacks what was requested, or a change to an upcoming booking.
    is_outdated: bool,
    has_input_since_check: bool,
    has_input_since_calendar: bool,
    checked_at: Instant,
    /// However slow a calendar is to make, most of the planner's time is left to admissions.
    not_before: Instant,
}

impl CalendarPublisher {
    pub fn new(sender: watch::Sender<Option<Arc<Calendar>>>) -> Self {
        Self {
            sender,
            request: None,
            published: None,
            tree_revision: 0,
            is_outdated: true,
            has_input_since_check: false,
            has_input_since_calendar: false,
            checked_at: Instant::now(),
            not_before: Instant::now(),
        }
    }

    pub fn set_request(&mut self, request: CalendarRequest) {
        self.request = Some(request);
        self.is_outdated = true;
    }

    pub const fn note_input(&mut self) {
        self.has_input_since_check = true;
        self.has_input_since_calendar = true;
    }

    /// When [`Self::publish`] next has something to do, if `now` stays the same second.
    pub fn due_at(&self, planner: &Planner, now: Time) -> Option<Instant> {
        self.request.as_ref()?;
        if self.is_outdated || self.published < Some(now) {
            Some(self.not_before)
        } else if self.has_input_since_check {
            let has_backlog = planner.next_wakeup().is_some_and(|wakeup| wakeup <= now);
            let pause = if has_backlog { CHECK_EVERY } else { SHORTEST_PAUSE };
            Some(self.not_before.max(self.checked_at + pause))
        } else {
            None
        }
    }

    /// The second in which a new calendar is due in any case.
    pub fn next_second(&self, now: Time) -> Option<Time> {
        self.request.as_ref().map(|_| now + 1)
    }

    /// `planner` must be synced.
    pub fn publish(&mut self, planner: &mut Planner, now: Time) {
        let began = Instant::now();
        // So that no borrower starts in a queue whose status already says that it may not.
        self.is_outdated |= planner.tree_revision() != self.tree_revision;
        let Some(request) = &self.request else { return };
        if self.due_at(planner, now).is_none_or(|due| began < due) {
            return;
        }
        self.checked_at = began;
        self.has_input_since_check = false;
        let has_changed = match planner.update_upcoming(now) {
            UpcomingUpdate::Changed => true,
            UpcomingUpdate::Unchanged => false,
            UpcomingUpdate::Unfinished => {
                self.is_outdated = true;
                self.not_before = Instant::now() + SHORTEST_PAUSE;
                return;
            }
        };
        if !(has_changed || self.is_outdated || self.published < Some(now)) {
            return;
        }

        let calendar = Arc::new(planner.calendar(request, now));
        // One in which only time has passed is not worth a pass of its own.
        let is_news = has_changed || self.is_outdated || self.has_input_since_calendar;
        self.sender.send_if_modified(|latest| {
            *latest = Some(calendar);
            is_news
        });
        self.published = Some(now);
        self.tree_revision = planner.tree_revision();
        self.is_outdated = false;
        self.has_input_since_calendar = false;
        self.not_before = Instant::now() + SHORTEST_PAUSE.max(began.elapsed() * 4);
    }
}
