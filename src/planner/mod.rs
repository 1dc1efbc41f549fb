//! Who holds what when. No I/O and no clock: the caller reports what it sees with
//! [`Planner::observe`], asks what to write with [`Planner::step`], and reports each outcome back.
//!
//! ```text
//! Input -> cluster, store -> Change -> workqueue -> reconcile (passes, status) -> Write
//!                    ^                                                              |
//!                    +------------------ charged when proposed ---------------------+
//! ```
//!
//! | Folder | Its job |
//! |---|---|
//! | `state` | the data kept of each Reservation |
//! | `cluster` | queues and nodes, and the capacity that they make |
//! | `store` | the Reservations and the ledger, which nothing else changes |
//! | `accounting` | the records of usage, and the past that they charge |
//! | `workqueue` | what to reconcile next |
//! | `admission` | a yes or a no for one spec |
//! | `passes` | the steps of reconciling one Reservation |
//! | `status` | statuses and Events |
//! | `query` | answers and snapshots for others |

mod accounting;
mod admission;
mod allowance;
mod budget;
mod change;
mod cluster;
mod context;
mod defrag;
mod early_start;
mod held;
mod messages;
mod node_check;
mod passes;
mod query;
mod reconcile;
mod relocate;
mod shortage_check;
mod state;
mod status;
mod store;
mod term;
#[cfg(test)]
mod tests;
mod workqueue;
mod writes;

use std::{collections::BTreeMap, sync::Arc};

use change::{Change, usage_changes};
use cluster::Nodes;
use context::Context;
pub use messages::{ApplicationReport, Input, Kind, Outcome, WatchEvent, WriteBody};
pub(crate) use messages::{ConditionsPatch, Decision, ObjectVersion, RecordWrite, Write};
pub(crate) use query::{
    ApplicationLink, Counts, Fit, Levels, MaxExtension, Query, QueryError, QueryResult,
    QueueCounts, QueueLoad, QueueSummary, ReservationSummary, ResourceLoad, UnreadableBooking,
    Wave, extended,
};
use reconcile::{Mode, Reconciled};
pub(crate) use store::UpcomingUpdate;
use term::Term;
use workqueue::{Requeue, Turn, WorkQueue};
pub(crate) use writes::could_take_capacity;

use crate::{
    api::{Queue, QueueStatus, Reservation, ReservationStatus, Stored},
    engine::{Name, NodeName, QueueName, Span, Time},
    model::{Calendar, CalendarRequest, Labels, Namespaces, Uid},
};

/// The search steps, about a few milliseconds' worth, after which [`Planner::step`] returns so that
/// its caller can see to other things.
const STEPS_PER_CALL: u64 = 50_000;
/// What reconciling one Reservation costs besides its searches.
const STEPS_PER_RECONCILE: u64 = 25;
/// What a write counts for in taking turns: the API server needs as long for it as these steps take.
const STEPS_PER_WRITE: u64 = 20_000;
/// Writes a second that only bring figures up to date, when nothing else waits and when it does.
const REFRESHES_WHEN_IDLE: usize = 20;
const REFRESHES_WHEN_BUSY: usize = 2;

#[derive(Default)]
pub struct Planner {
    now: Time,
    nodes: Nodes,
    namespaces: Namespaces,
    has_listed_nodes: bool,
    has_listed_slices: bool,
    has_listed_namespaces: bool,
    has_other_pods: bool,
    term: Term,
    /// The work done in this call of [`Self::step`].
    steps: u64,
}

/// Taking in what the caller sees.
impl Planner {
    pub fn observe(&mut self, input: Input, now: Time) {
        self.advance_to(now);
        match input {
            Input::Queue(event) => self.observe_queue(event),
            Input::Reservation(event) => self.observe_reservation(event),
            Input::Node(event) => {
                self.has_listed_nodes |= matches!(event, WatchEvent::Listed(_));
                self.nodes.observe(event, self.now);
            }
            Input::Slice(event) => {
                self.has_listed_slices |= matches!(event, WatchEvent::Listed(_));
                self.nodes.observe_slice(event);
            }
            Input::Namespace(event) => self.observe_namespace(event),
            Input::OtherPods(pods) => {
                self.has_other_pods = true;
                self.nodes.set_other_pods(pods);
            }
            Input::Usage(usage) => {
                let changes = usage_changes(self.term.usage.as_ref(), &usage);
                self.term.usage = Some(*usage);
                self.note(changes);
            }
            Input::Rates(rates) => self.term.books.set_rates(rates, self.now),
            Input::Record(event) => self.term.books.observe(event),
            Input::Application(uid, report) => self.term.store.report_application(&uid, report),
            Input::Written(target, outcome) => self.observe_outcome(&target, outcome),
        }
        self.note_store_changes();
    }

    /// Forgets all about Queues and Reservations, and decides nothing until they have been listed
    /// again. A new leader calls it once no earlier write can land any more.
    pub fn begin_term(&mut self) {
        self.term = Term { is_takeover: true, ..Term::default() };
    }

    /// Whether every kind has been listed. Until then nothing is decided: a cache that is half
    /// loaded looks like a cluster that is half empty.
    pub fn is_synced(&self) -> bool {
        self.term.has_listed_queues
            && self.term.reservations_listed_at.is_some()
            && self.has_listed_nodes
            && self.has_listed_namespaces
            && self.has_other_pods
            && (self.has_listed_slices || !self.term.queues.counts_devices())
            && (self.term.books.is_listed() || !self.term.queues.reads_past())
    }

    fn advance_to(&mut self, now: Time) {
        self.now = self.now.max(now);
        let Term { books, store, queues, .. } = &mut self.term;
        books.advance_to(self.now, store, queues);
    }

    /// It must be synced.
    fn charge_past(&mut self) {
        let Term { books, store, queues, .. } = &mut self.term;
        books.charge_past(store, queues, self.now);
    }

    fn observe_queue(&mut self, event: WatchEvent<Box<Stored<Queue>>>) {
        match event {
            WatchEvent::Applied(queue) => {
                let changed = self.term.queues.observe(*queue);
                self.note(changed.map(Change::QueueFigures));
            }
            WatchEvent::Deleted(gone) => self.term.queues.retain(|uid| *uid != gone),
            WatchEvent::Listed(uids) => {
                self.term.queues.retain(|uid| uids.contains(uid));
                self.term.has_listed_queues = true;
                // Bookings that are listed from now on are then charged to the right queues at once.
                self.rebuild_tree();
                self.term.queues.reset_rebuild_interval();
            }
        }
    }

    fn observe_reservation(&mut self, event: WatchEvent<Box<Stored<Reservation>>>) {
        let Term { store, queues, .. } = &mut self.term;
        match event {
            WatchEvent::Applied(reservation) => store.observe(&reservation, queues, self.now),
            WatchEvent::Deleted(uid) => store.remove(&uid),
            WatchEvent::Listed(uids) => {
                store.retain(&uids);
                self.term.reservations_listed_at.get_or_insert(self.now);
            }
        }
    }

    fn observe_namespace(&mut self, event: WatchEvent<(Name, Labels), Name>) {
        match event {
            WatchEvent::Applied((name, labels))
                if self.namespaces.labels(&name) != Some(&labels) =>
            {
                let ran_node_agents = self.namespaces.runs_node_agents(&name);
                self.namespaces.insert(name.clone(), labels);
                if self.namespaces.runs_node_agents(&name) != ran_node_agents {
                    self.nodes.mark_changed();
                }
                self.note([Change::NamespaceLabels(name)]);
            }
            WatchEvent::Applied(_) => {}
            WatchEvent::Deleted(name) => self.namespaces.remove(&name),
            WatchEvent::Listed(names) => {
                self.namespaces.retain(|name| names.contains(name));
                self.has_listed_namespaces = true;
            }
        }
    }

    fn observe_outcome(&mut self, target: &ObjectVersion, outcome: Outcome) {
        if !self.is_write_pending(target) {
            return;
        }
        let Term { store, queues, .. } = &mut self.term;
        match target.kind {
            Kind::Reservation => store.written(&target.uid, outcome, queues, self.now),
            Kind::Queue => {
                let name = QueueName::from(&*target.name);
                queues.written(&name, outcome);
                self.note([match outcome {
                    Outcome::Stored { .. } => Change::QueueFigures(name),
                    Outcome::Refused => Change::QueueWriteRefused(name),
                }]);
            }
        }
    }

    fn note(&mut self, changes: impl IntoIterator<Item = Change>) {
        let (cx, work) = self.context_and_work();
        for change in changes {
            workqueue::note(work, &cx, change);
        }
    }

    fn note_store_changes(&mut self) {
        for replacement in self.term.store.take_replacements() {
            self.term.books.note_replacement(&replacement, &self.term.queues, self.now);
        }
        let changes = self.term.store.take_changes();
        self.note(changes);
    }

    fn context(&mut self) -> Context<'_> {
        self.context_and_work().0
    }

    fn context_and_work(&mut self) -> (Context<'_>, &mut WorkQueue) {
        let taken_over_at = self.term.taken_over_at();
        let Term { queues, store, shortages, usage, books, work, .. } = &mut self.term;
        let (reservations, trial) = store.trial(&mut self.steps);
        let (now, namespaces, usage) = (self.now, &self.namespaces, usage.as_ref());
        let other_pods = self.nodes.other_pods();
        (
            Context {
                now,
                taken_over_at,
                queues,
                namespaces,
                other_pods,
                reservations,
                shortages,
                usage,
                books,
                trial,
                searches: None,
            },
            work,
        )
    }
}

/// Deciding.
impl Planner {
    /// Makes decisions until it has `room` writes, has run out of things to decide, or has worked
    /// for a few milliseconds. With no room, it only brings its view of capacity up to date.
    pub fn step(&mut self, now: Time, room: usize) -> Vec<Write> {
        self.advance_to(now);
        let mut writes = Vec::new();
        if !self.is_synced() {
            return writes;
        }
        self.rebuild_tree();
        self.charge_past();
        self.check_shortages();
        if room == 0 {
            return writes;
        }
        self.sort_new_work();
        self.steps = 0;
        // Before the Reservations, or a long backlog would keep a new Queue from ever turning Ready.
        while writes.len() < room.div_ceil(4)
            && let Some(queue) = self.term.work.queue_statuses.pop_urgent()
        {
            writes.extend(self.reconcile_queue(&queue));
        }
        while writes.len() < room
            && self.steps < STEPS_PER_CALL
            && let Some(Turn { uid, may_start_early }) = self.next_in_order()
        {
            let mode = if may_start_early { Mode::StartEarly } else { Mode::Decide };
            let (steps, written) = (self.steps, writes.len());
            writes.extend(self.reconcile(&uid, mode));
            let written = (writes.len() - written) as u64;
            self.term.work.charge_last_turn(self.steps - steps + written * STEPS_PER_WRITE);
        }
        writes.extend(self.refresh_figures());
        writes
    }

    /// When [`Self::step`] next has something to do, if nothing is observed before then.
    pub fn next_wakeup(&self) -> Option<Time> {
        if !self.is_synced() {
            return None;
        }
        let Term { queues, store, work, .. } = &self.term;
        let must_wait = |uid: &Uid| workqueue::must_wait(store.reservations(), uid, self.now);
        work.next_wakeup(self.now, must_wait)
            .into_iter()
            .chain(queues.rebuild_at(&self.nodes))
            .min()
    }

    /// Decides all that there is to decide at `now`, as if every status were stored at once and
    /// nothing were deleted. For use without a cluster: `store` is given each of those writes.
    pub fn run_to_completion(&mut self, now: Time, mut store: impl FnMut(&Write)) {
        self.advance_to(now);
        loop {
            self.term.work.skip_delays();
            if self.next_wakeup().is_none_or(|time| time > self.now) {
                return;
            }
            for write in self.step(now, usize::MAX) {
                if !matches!(write.body, WriteBody::Delete) {
                    store(&write);
                    let version = write.target.version + 1;
                    self.observe(Input::Written(write.target, Outcome::Stored { version }), now);
                }
            }
        }
    }

    /// Builds the queue tree again, if a queue or a node has changed.
    fn rebuild_tree(&mut self) {
        let Term { queues, store, .. } = &mut self.term;
        if queues.rebuild_at(&self.nodes).is_none_or(|time| time > self.now) {
            return;
        }
        store.retain_nodes(|name| self.nodes.is_usable(name));
        let register =
            &mut |name: &_, index, room, closed: &_| store.register_node(name, index, room, closed);
        let diff = queues.rebuild(&mut self.nodes, &self.namespaces, register, self.now);
        store.follow_moved_queues(&diff.moved_queues(), queues, self.now);
        self.note_store_changes();
        if diff.is_edited {
            self.term.books.note_queues_edited();
        }
        self.note([Change::Tree(diff)]);
    }

    fn check_shortages(&mut self) {
        while let Some(root) = self.term.work.pop_shortage_check(self.now) {
            let risks = shortage_check::who_gives_way(&self.context(), &root);
            let changed = self.term.shortages.replace(root, risks);
            self.note(changed.into_iter().map(Change::Reservation));
        }
    }

    fn sort_new_work(&mut self) {
        let (cx, work) = self.context_and_work();
        workqueue::sort_new_work(work, &cx);
    }

    fn next_in_order(&mut self) -> Option<Turn> {
        let (mut cx, work) = self.context_and_work();
        workqueue::next_in_order(work, &mut cx)
    }

    fn reconcile(&mut self, uid: &Uid, mode: Mode) -> Vec<Write> {
        self.steps += STEPS_PER_RECONCILE;
        let (mut cx, work) = self.context_and_work();
        let Some(reservation) = cx.reservations.get(uid) else { return Vec::new() };
        if let Some(booking) = reservation.booking() {
            cx.trial.count_work_on(&booking.waves);
        }
        let reconciled =
            reconcile::reconcile_or_pause(&mut cx, reservation, mode, &mut work.paused);
        let wait = workqueue::wait_for_passed_work(work, &mut cx, reconciled.wanted(reservation));
        let Reconciled { action, requeue, defrag } = wait.map_or(reconciled, Reconciled::skip);
        let waits_for_write = matches!(requeue, Requeue::AfterWrite);
        let keeps_its_place = matches!(requeue, Requeue::InPlace);
        work.requeue(&reservation.id, requeue, cx.now);
        drop(cx);

        if waits_for_write {
            self.term.store.reconcile_after_write(uid);
        }
        if let Some(plan) = defrag {
            self.term.store.set_defrag_plan(uid, plan);
        }
        let writes = writes::propose(&mut self.term, uid, action, self.now);
        let pending = self.term.store.reservations().get(uid).and_then(|it| it.pending.as_ref());
        self.steps += pending.map_or(0, |pending| pending.delta.size() as u64);
        self.note_store_changes();
        if keeps_its_place {
            // It takes its place again at once, so that nobody behind it takes the room meanwhile.
            self.sort_new_work();
        }
        writes
    }

    fn reconcile_queue(&mut self, name: &QueueName) -> Option<Write> {
        let (cx, work) = self.context_and_work();
        let queue = cx.queues.get(name).filter(|queue| queue.pending.is_none())?;
        let new = status::queue::build(&cx, name, queue)?;
        work.queue_statuses.refresh_at(name, new.changes_at);
        if new.status == queue.status {
            return None;
        }
        let target = queue.id.at_version(Kind::Queue, queue.version);
        drop(cx);
        self.term.queues.propose_status(name, new.status.clone());
        let body = WriteBody::QueueStatus(Box::new(new.status));
        Some(Write { events: new.events, ..Write::new(target, body) })
    }

    /// Brings a few figures up to date each second: what queues have booked, and when waiters would fit.
    fn refresh_figures(&mut self) -> Vec<Write> {
        let mut writes = Vec::new();
        if !self.term.work.begin_refresh(self.term.queues.tree(), self.now) {
            return writes;
        }
        let is_idle = self.term.work.is_idle();
        let most = if is_idle { REFRESHES_WHEN_IDLE } else { REFRESHES_WHEN_BUSY };
        while writes.len() < most
            && let Some(queue) = self.term.work.queue_statuses.pop_refresh()
        {
            writes.extend(self.reconcile_queue(&queue));
        }
        while is_idle
            && writes.len() < most
            && self.steps < 2 * STEPS_PER_CALL
            && let Some(uid) = self.term.work.pop_refresh()
        {
            writes.extend(self.reconcile(&uid, Mode::Refresh));
        }
        writes
    }
}

/// Answering.
impl Planner {
    /// Whether it knows this version of a Reservation, or a later one.
    pub(crate) fn has_seen(&self, uid: &Uid, version: u64) -> bool {
        self.term.store.reservations().has_seen(uid, version)
    }

    /// Whether the write that was proposed for `target` may still have to be sent.
    pub fn is_write_pending(&self, target: &ObjectVersion) -> bool {
        match target.kind {
            Kind::Queue => self.term.queues.is_write_pending(target),
            Kind::Reservation => self.term.store.is_write_pending(target),
        }
    }

    pub(crate) fn answer(&mut self, query: &Query, now: Time) -> Result<QueryResult, QueryError> {
        if !self.is_synced() {
            return Err(QueryError::NotSynced);
        }
        self.advance_to(now);
        self.steps = 0;
        self.charge_past();
        query::answer(&mut self.context(), query)
    }

    /// What to store of the usage that has been counted, and which old records to merge.
    pub fn record_writes(&mut self, now: Time) -> Vec<RecordWrite> {
        if !self.is_synced() {
            return Vec::new();
        }
        self.advance_to(now);
        self.charge_past();
        self.term.books.writes(&self.term.queues, self.now)
    }

    /// Grows whenever the queue tree is built again. A calendar from before then is out of date.
    pub const fn tree_revision(&self) -> u64 {
        self.term.queues.tree_revision()
    }

    /// Brings up to date what the next [`Self::calendar`] shows.
    pub fn update_upcoming(&mut self, now: Time) -> UpcomingUpdate {
        if !self.is_synced() {
            return UpcomingUpdate::Unfinished;
        }
        self.advance_to(now);
        self.rebuild_tree();
        self.charge_past();
        self.term.store.update_upcoming(self.now)
    }

    pub fn calendar(&mut self, request: &CalendarRequest, now: Time) -> Calendar {
        self.advance_to(now);
        let (cx, work) = self.context_and_work();
        query::calendar(&cx, work, request)
    }

    /// Whether it needs to be told of ResourceSlices, and of what pods claim.
    pub(crate) fn counts_devices(&self) -> bool {
        self.term.queues.counts_devices()
    }

    /// Whether it needs to be told of UsageRecords.
    pub(crate) fn reads_past(&self) -> bool {
        self.term.queues.reads_past()
    }

    /// Every node that `root` has, with its labels, whether it is away or not.
    pub(crate) fn nodes_of(&self, root: &QueueName) -> BTreeMap<NodeName, Arc<Labels>> {
        let pool = self.term.queues.pool(root).into_iter();
        let nodes = pool.flat_map(|pool| pool.nodes().iter().chain(pool.away()));
        nodes.map(|(name, node)| (name.clone(), node.info.labels.clone())).collect()
    }

    /// The work that the last step or answer took, in steps of about a tenth of a microsecond.
    #[doc(hidden)]
    pub const fn last_work(&self) -> u64 {
        self.steps
    }

    pub fn counts(&self, now: Time) -> Counts {
        query::counts(&self.term.queues, &self.term.store, self.term.usage.as_ref(), now)
    }

    pub fn unreadable_booking(&self, uid: &Uid) -> Option<UnreadableBooking> {
        UnreadableBooking::of(self.term.store.reservations().get(uid)?)
    }

    /// The bookings that link to an application and are not over.
    pub fn links(&self) -> Vec<ApplicationLink> {
        query::links(self.term.store.reservations())
    }

    /// As stored.
    pub fn queue_status(&self, name: &str) -> Option<&QueueStatus> {
        self.term.queues.get(name).map(|queue| &queue.status)
    }

    /// As stored.
    pub fn reservation_status(&self, uid: &str) -> Option<ReservationStatus> {
        let reservation = self.term.store.reservations().get(&uid.into())?;
        Some(reservation.status.encode(reservation.booking().map(|booking| booking.encode())))
    }

    pub(crate) fn queue_summaries(&self) -> Vec<QueueSummary> {
        query::queue_summaries(&self.term.queues)
    }

    pub(crate) fn usable_queues(&self, labels: Option<&Labels>) -> Vec<QueueName> {
        query::usable_queues(&self.term.queues, labels)
    }

    pub(crate) fn all_reservation_summaries(&self) -> Vec<ReservationSummary> {
        query::all_reservation_summaries(self.term.store.reservations())
    }

    pub(crate) fn reservation_summaries(
        &self,
        span: Span,
        node: Option<&str>,
    ) -> Vec<ReservationSummary> {
        query::reservation_summaries(self.term.store.reservations(), span, node)
    }
}
