//! Who holds what when. No I/O and no clock: the caller reports what it sees with
//! [`Planner::observe`], asks what to write with [`Planner::step`], and reports each outcome back.
//!
//! The planner owns the ledger and keeps it at or above anything that the API server holds or could
//! still come to hold. Capacity is charged when a write is proposed, and freed only once a newer
//! version of the object, or its disappearance, shows that it is no longer needed. Each object has
//! at most one write outstanding.

mod admit;
mod agenda;
mod books;
mod calendar;
mod catalog;
mod clearing;
mod entry;
mod inquiry;
mod io;
mod nodes;
mod notices;
mod once;
mod outlook;
mod queue_status;
mod refusal;
mod render;
mod repair;
mod residents;
mod review;
mod rota;
mod seating;
mod series;
mod spec;
mod status;
#[cfg(test)]
mod tests;
mod timers;
mod turns;
mod usage;
mod view;
mod waitlist;

use std::collections::{BTreeSet, HashMap};

use agenda::Agenda;
pub(crate) use calendar::{Levels, QueueLoad, ReservationSummary, ResourceLoad};
use catalog::Catalog;
use entry::Entry;
pub(crate) use inquiry::{Fit, MaxExtension, Query, QueryError, QueryResult, extended};
pub use io::{Decision, Input, Kind, Notice, ObjectVersion, Outcome, WatchEvent, Write, WriteBody};
use queue_status::QueueAgenda;
use repair::Risks;
use residents::Residents;
use review::Pace;
pub use view::{ApplicationLink, Counts, could_take_capacity};

use crate::{
    engine::{Ledger, Name, Time},
    model::Usage,
};

/// The search steps, about a few milliseconds' worth, after which [`Planner::step`] returns so that
/// its caller can see to other things.
const STEP_WORK: u64 = 50_000;
/// What a review costs besides its searches, in search steps.
const REVIEW_WORK: u64 = 25;
/// Writes a second that only bring figures up to date, when nothing else waits and when it does.
const TIDY_WRITES_IDLE: usize = 20;
const TIDY_WRITES_BUSY: usize = 2;

#[derive(Default)]
pub struct Planner {
    catalog: Catalog,
    /// By UID.
    entries: HashMap<Name, Box<Entry>>,
    ledger: Ledger,
    agenda: Agenda,
    queue_agenda: QueueAgenda,
    risks: Risks,
    index: outlook::Index,
    /// As last reported in this term.
    usage: Option<Usage>,
    residents: Residents,
    /// Proposed during one review for the sake of another Reservation.
    moves: Vec<Write>,
    listed: BTreeSet<Source>,
    now: Time,
    /// The second in which figures were last brought up to date.
    tidied: Option<Time>,
    work: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Queues,
    Reservations,
    Nodes,
    Namespaces,
    OtherPods,
}

impl Planner {
    pub fn observe(&mut self, input: Input, now: Time) {
        self.now = self.now.max(now);
        let listed = match &input {
            Input::Queue(WatchEvent::Listed(_)) => Some(Source::Queues),
            Input::Reservation(WatchEvent::Listed(_)) => Some(Source::Reservations),
            Input::Node(WatchEvent::Listed(_)) => Some(Source::Nodes),
            Input::Namespace(WatchEvent::Listed(_)) => Some(Source::Namespaces),
            Input::OtherPods(_) => Some(Source::OtherPods),
            _ => None,
        };
        self.listed.extend(listed);
        match input {
            Input::Queue(change) => self.observe_queue(change),
            Input::Reservation(change) => self.observe_reservation(change),
            Input::Node(change) => self.catalog.nodes.observe(change, self.now),
            Input::OtherPods(pods) => self.catalog.nodes.set_other_pods(pods),
            Input::Usage(usage) => self.observe_usage(*usage),
            Input::Namespace(change) => {
                if let Some(namespace) = self.catalog.observe_namespace(change) {
                    self.agenda.wake_namespace(&namespace);
                }
            }
            Input::Application { uid, of, status } => {
                if let Some(entry) = self.entries.get_mut(&uid) {
                    entry.application = Some(Box::new((of, *status)));
                    self.agenda.wake(&uid);
                }
            }
            Input::Written(target, outcome) => match target.kind {
                Kind::Queue => self.queue_written(&target, outcome),
                Kind::Reservation => self.reservation_written(&target, outcome),
            },
        }

        if listed == Some(Source::Queues) {
            // Bookings that are listed from now on are charged along their routes at once.
            self.update_capacity();
            self.catalog.hurry();
        }
    }

    /// Whether every kind has been listed. Until then nothing is decided: a cache that is half
    /// loaded looks like a cluster that is half empty.
    pub fn is_synced(&self) -> bool {
        self.listed.len() > Source::OtherPods as usize
    }

    /// Forgets every outstanding write, and decides nothing until Queues and Reservations have been
    /// listed again. For a new leader, once no earlier write can land any more.
    pub fn begin_term(&mut self) {
        self.listed.retain(|source| !matches!(source, Source::Queues | Source::Reservations));
        self.usage = None;
        self.forget_reservation_writes();
        self.forget_queue_writes();
    }

    /// Makes decisions until it has `room` writes, has run out of things to decide, or has worked
    /// for a few milliseconds. With no room, it only brings its view of capacity up to date.
    pub fn step(&mut self, now: Time, room: usize) -> Vec<Write> {
        self.now = self.now.max(now);
        let mut writes = Vec::new();
        if !self.is_synced() {
            return writes;
        }
        self.update_capacity();
        self.assess_shortages();
        if room == 0 {
            return writes;
        }
        self.schedule();
        self.work = 0;
        // Not last, or a long backlog would keep a new Queue from ever turning Ready.
        self.render_urgent_queues(&mut writes, room.div_ceil(4));
        while writes.len() < room && self.work < STEP_WORK {
            let Some(uid) = self.next_in_turn() else {
                break;
            };
            writes.extend(self.review(&uid, Pace::Prompt));
        }
        if self.tidied < Some(self.now) {
            self.tidy(&mut writes);
        }
        writes.append(&mut self.moves);
        writes
    }

    /// When [`Planner::step`] next has something to do, if nothing is observed before then.
    pub fn next_wakeup(&self) -> Option<Time> {
        if !self.is_synced() {
            return None;
        }
        let next_second = self.tidied.map_or(self.now, |second| second + 1);
        let times = [
            self.agenda.wake_time(self.now, |uid| self.holds_up_its_lane(uid)),
            self.queue_agenda.wake_time(self.now),
            self.catalog.wake_time(),
            self.agenda.waitlist.wake_time().map(|time| time.max(next_second)),
            self.risks.wake_time(),
            self.queue_agenda.is_untidy().then_some(next_second),
        ];
        times.into_iter().flatten().min()
    }

    /// Decides all that there is to decide at `now`, as if every status were stored at once and
    /// nothing were deleted. For use without a cluster.
    pub fn run_to_completion(&mut self, now: Time) {
        while self.is_synced() {
            self.tidied = None;
            self.risks.hurry();
            for write in self.step(now, usize::MAX) {
                if !matches!(write.body, WriteBody::Delete) {
                    let version = write.target.version + 1;
                    self.observe(Input::Written(write.target, Outcome::Stored { version }), now);
                }
            }
            self.tidied = None;
            self.risks.hurry();
            if self.next_wakeup().is_none_or(|time| time > self.now) {
                break;
            }
        }
    }

    /// Brings a few figures up to date: what queues have booked, and when waiters would fit.
    fn tidy(&mut self, writes: &mut Vec<Write>) {
        self.tidied = Some(self.now);
        let idle = self.agenda.is_idle();
        let limit = writes.len() + if idle { TIDY_WRITES_IDLE } else { TIDY_WRITES_BUSY };
        self.render_untidy_queues(writes, limit);
        if idle {
            self.agenda.waitlist.mark_overtaken_waiters(&self.catalog.tree, self.now);
            while writes.len() < limit && self.work < 2 * STEP_WORK {
                let Some(uid) = self.agenda.waitlist.next_stale() else {
                    break;
                };
                writes.extend(self.review(&uid, Pace::Leisurely));
            }
        }
    }
}
