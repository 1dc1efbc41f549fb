//! What the planner tells the dispatcher: an immutable snapshot, and all that it reads of the planner.
//!
//! Two things are too large to copy every second: all Reservations by name, and the ledger. The
//! dispatcher says in a [`CalendarRequest`] which parts of them its gated pods need, and a later
//! [`Calendar`] includes those. The pods of an upcoming booking need neither.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use k8s_openapi::api::core::v1::NodeSelectorRequirement;

use super::{access::AccessRules, namespaces::Namespaces, node::NodeInfo, uid::Uid};
use crate::{
    api::{Phase, limits::LONGEST_LEAD},
    engine::{
        Account, Allocation, Ledger, MINUTE, Name, NodeName, QueueName, QueueTree, Resources,
        Seconds, Span, Time,
    },
};

/// How soon a booking starts to be upcoming: far enough to warn a pod well before any lead time begins.
pub const LOOKAHEAD: Seconds = LONGEST_LEAD + 15 * MINUTE;

#[derive(Clone, Debug, Default)]
pub struct Calendar {
    pub tree: QueueTree,
    /// A root whose spec is invalid is here, but not in the tree. Its bookings are still honoured,
    /// but nothing is lent.
    pub roots: BTreeMap<QueueName, Root>,
    pub access: AccessRules,
    pub namespaces: Namespaces,
    /// The stored bookings that are under way, or start within [`LOOKAHEAD`].
    pub bookings: Vec<UpcomingBooking>,
    /// Answers [`CalendarRequest::reservations`].
    pub reservations: BTreeMap<ReservationName, ReservationLookup>,
    /// Answers [`CalendarRequest::run_times`], by root.
    pub booked_load: BTreeMap<QueueName, BookedLoad>,
}

/// What the dispatcher wants the next [`Calendar`] to include.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CalendarRequest {
    /// Those that gated pods name, and that are not upcoming.
    pub reservations: BTreeSet<ReservationName>,
    /// By root: for how long from now its gated pods would run, of those that state a run time.
    pub run_times: BTreeMap<QueueName, Seconds>,
}

#[derive(Clone, Debug, Default)]
pub struct Root {
    pub lead_time: Seconds,
    /// `disruptionBudgets: Override`.
    pub overrides_pdbs: bool,
    /// `placement: Nodes`.
    pub names_nodes: bool,
    /// `None` if its capacity is declared, and so it has no nodes.
    pub selector: Option<Vec<NodeSelectorRequirement>>,
    pub nodes: Arc<BTreeMap<NodeName, PoolNode>>,
}

/// A usable node of a root.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolNode {
    pub info: Arc<NodeInfo>,
    /// What is allocatable, less what its node agents take.
    pub room: Resources,
}

#[derive(Clone, Debug, Default)]
pub struct UpcomingBooking {
    pub uid: Uid,
    pub namespace: Name,
    pub name: Name,
    pub created: Time,
    /// From the root down. Some may have been deleted.
    pub queues: Vec<QueueName>,
    /// The resources that any of its requests names.
    pub named: Arc<[Name]>,
    /// Those within the lookahead.
    pub waves: Vec<Allocation>,
    pub idle_timeout: Option<Seconds>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReservationName {
    pub namespace: Name,
    pub name: Name,
}

/// How a Reservation stands, for a pod that names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReservationLookup {
    NotFound,
    /// It has no phase until it is decided.
    NotBooked(Option<Phase>),
    /// With the start of its first wave that is not over.
    StartsAt(Time),
    /// All of its booking is over.
    Ended {
        uid: Uid,
        /// From the root down.
        queues: Vec<QueueName>,
    },
}

/// A copy of one span of the ledger, for the queues of one root and the nodes that it names.
#[derive(Clone, Debug)]
pub struct BookedLoad {
    span: Span,
    /// For each account and resource, the level at the start of the span and each later one.
    steps: HashMap<Account, BTreeMap<Name, Vec<(Time, i128)>>>,
}

impl BookedLoad {
    pub fn new(span: Span) -> Self {
        Self { span, steps: HashMap::new() }
    }

    /// Copies what `account` holds within the span.
    pub fn insert(&mut self, account: Account, ledger: &Ledger) {
        let timelines = ledger.timelines(&account).into_iter();
        let steps = timelines.map(|(name, timeline)| (name.clone(), timeline.steps(self.span)));
        self.steps.insert(account, steps.collect());
    }

    /// Nothing is known of what is booked from then on.
    pub const fn end(&self) -> Time {
        self.span.end
    }

    /// The first instant in `span` at which more than `limit`, and more than nothing, is booked.
    pub fn first_above(
        &self,
        account: &Account,
        resource: &str,
        span: Span,
        limit: i128,
    ) -> Option<Time> {
        let steps = self.steps.get(account)?.get(resource)?;
        let current = steps.partition_point(|(time, _)| *time <= span.start).saturating_sub(1);
        steps[current..]
            .iter()
            .map(|&(time, level)| (time.max(span.start), level))
            .take_while(|(time, _)| *time < span.end)
            .find(|(_, level)| *level > limit.max(0))
            .map(|(time, _)| time)
    }
}
