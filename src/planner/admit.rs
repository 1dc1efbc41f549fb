//! The admit pass: a yes or a no for one spec.

use std::sync::Arc;

use super::{
    Planner,
    entry::{Booking, Holding, claim},
    refusal::Refusal,
    spec::Spec,
};
use crate::{
    api::{ParsedReservation, ReservationSpec, Timestamp, Timing, limits, reason::RefusalReason},
    engine::{
        Allocation, Arrangement, Demand, NEVER, Name, NodePool, PodSet, QueueError, QueuePath,
        Search, SearchError, Seconds, Span, Time, Window, extent, format_duration,
    },
    model::access::{Applicant, Denial},
};

/// Of a status, for all but its booking.
const RESERVED_BYTES: usize = 8 << 10;
const TOO_LARGE: &str = "its booking would be past the limit of 128 KiB on a status; ask for fewer waves or occurrences";

/// Where a spec is to be booked, and by whom.
#[derive(Clone)]
pub(super) struct Venue {
    pub path: Arc<QueuePath>,
    pub namespace: Name,
    pub horizon: Seconds,
    /// If its root names nodes.
    pub floor: Option<NodePool>,
}

impl Planner {
    /// Judges `spec` as if `old`, its earlier version, were not there.
    pub(super) fn judge(
        &mut self,
        namespace: &Name,
        spec: &Arc<Spec>,
        old: Option<&Holding>,
    ) -> Result<Booking, Refusal> {
        self.judge_at(namespace, spec, old, |venue| venue)
    }

    /// The same, in the venue that `adapt` makes of the real one.
    pub(super) fn judge_at(
        &mut self,
        namespace: &Name,
        spec: &Arc<Spec>,
        old: Option<&Holding>,
        adapt: fn(Venue) -> Venue,
    ) -> Result<Booking, Refusal> {
        let whole = spec.whole();
        let ask = ParsedReservation::parse(&whole).map_err(Refusal::invalid)?;
        let begun = old.map(|old| &*old.booking).filter(|earlier| earlier.has_begun(self.now));
        begun.map_or(Ok(()), |begun| check_continues(begun, &whole, &ask))?;
        let expiry = if begun.is_some() { NEVER } else { self.expiry(&ask) };
        if self.now >= expiry {
            return Err(Refusal::new(
                RefusalReason::Expired,
                "it can no longer be booked inside its window",
            ));
        }
        let booked = self.venue(spec, namespace).and_then(|venue| {
            check_selectors(&venue, &whole)?;
            let resides = old.is_some_and(|old| old.booking.spec.queue_name == spec.queue_name);
            self.check_open(&venue, resides)?;
            let demand = self.runnable(&venue, &ask.demand)?;
            self.book(&adapt(venue), spec, &demand, &ask.timing, old)
        });
        booked.map_err(|mut refusal| {
            refusal.retry_by(expiry);
            refusal
        })
    }

    fn book(
        &mut self,
        venue: &Venue,
        spec: &Arc<Spec>,
        demand: &Demand,
        timing: &Timing,
        old: Option<&Holding>,
    ) -> Result<Booking, Refusal> {
        let earlier = old.map(|old| &*old.booking);
        let (waves, series) = self.without(old, |planner| match timing {
            Timing::Once(window) => {
                planner.book_once(venue, demand, *window, earlier).map(|waves| (waves, None))
            }
            Timing::Series { recurrence, skip_conflicts } => planner
                .book_series(venue, demand, recurrence, *skip_conflicts, earlier)
                .map(|(waves, progress)| (waves, Some(Box::new(progress)))),
        })?;
        let booking = Booking { spec: spec.clone(), queues: venue.path.names(), waves, series };
        Some(booking).filter(fits_a_status).ok_or_else(|| Refusal::invalid(TOO_LARGE))
    }

    /// The first instant at which nothing of `ask` can be booked any more.
    fn expiry(&self, ask: &ParsedReservation) -> Time {
        match &ask.timing {
            Timing::Once(window) if window.pinned => window.from + ask.demand.longest(),
            Timing::Once(window) => window.until - ask.demand.shortest() + 1,
            Timing::Series { recurrence, .. } => match recurrence.since(self.now).next() {
                Some(_) => recurrence.end(),
                None => self.now,
            },
        }
    }

    pub(super) fn venue(&self, spec: &Spec, namespace: &Name) -> Result<Venue, Refusal> {
        let queue = &spec.queue_name;
        match self.catalog.tree.get(queue) {
            Some(Ok(path)) => Ok(Venue {
                horizon: self.catalog.horizon(path),
                floor: self.floor(spec),
                path: path.clone(),
                namespace: namespace.clone(),
            }),
            Some(Err(fault)) => {
                let (_, cause) = self.describe(queue, fault);
                Err(Refusal::new(
                    RefusalReason::QueueNotReady,
                    format!("queue {queue} is not ready: {cause}"),
                ))
            }
            None => Err(Refusal::new(
                RefusalReason::QueueNotFound,
                format!(
                    "there is no queue named {queue:?}; `kubectl get queues.laycan.dev` lists them"
                ),
            )),
        }
    }

    /// The reason and the message of a queue that is not `Ready`.
    pub(super) fn describe(&self, queue: &str, fault: &QueueError) -> (&'static str, String) {
        match fault {
            QueueError::ParentNotFound(name) => {
                ("ParentNotFound", format!("there is no queue named {name:?} above it"))
            }
            QueueError::Cycle => {
                ("Cycle", "its parents lead round in a circle, and to no root".into())
            }
            QueueError::TooDeep => {
                ("InvalidCapacity", "it is past the limit of 10 levels in a tree".into())
            }
            QueueError::Invalid(name) => {
                let cause =
                    self.catalog.queues.get(name).and_then(|queue| queue.rules.as_ref().err());
                let cause = cause.cloned().unwrap_or_default();
                (
                    "InvalidCapacity",
                    if **name == *queue {
                        cause
                    } else {
                        format!("in queue {name} above it, {cause}")
                    },
                )
            }
        }
    }

    /// Whether the namespace may book here now. One that `resides` may stay if the queue has since
    /// gained children.
    pub(super) fn check_open(&self, venue: &Venue, resides: bool) -> Result<(), Refusal> {
        let Venue { path, namespace, .. } = venue;
        let labels = self.catalog.namespaces.labels(namespace);
        let applicant = if resides { Applicant::AlreadyBooked } else { Applicant::New };
        self.catalog.access.check(path, labels, applicant).map_err(|denial| match denial {
            Denial::NamespaceNotAllowed(queue) => Refusal::new(
                RefusalReason::NamespaceNotAllowed,
                format!(
                    "namespace {namespace} does not match the namespaceSelector of queue {queue}"
                ),
            ),
            Denial::NotALeaf(queue) => Refusal::new(
                RefusalReason::NotALeaf,
                format!("queue {queue} has children; book in one of those"),
            ),
            Denial::Closed(queue) => Refusal::new(
                RefusalReason::QueueClosed,
                format!("queue {queue} is closed to new bookings"),
            ),
        })
    }

    /// `demand`, less any alternatives whose pods no node can hold.
    pub(super) fn runnable(&self, venue: &Venue, demand: &Demand) -> Result<Demand, Refusal> {
        let root = venue.path.root();
        let pool = self.catalog.pools.get(&root.name);
        // A pod that outgrows the whole pool is left to the search, which says by how much.
        let total = &root.allotment.first().maximum;
        let homeless = |pod_set: &PodSet| match (pool, &venue.floor) {
            (Some(pool), Some(floor)) if floor.selectors.contains_key(&pod_set.name) => {
                let mut rooms =
                    floor.eligible(&pod_set.name).filter_map(|node| pool.nodes.get(&node.name));
                !rooms.any(|room| pod_set.pod.fits_in(room))
            }
            _ => pool.is_some_and(|pool| !pool.holds(&pod_set.pod)),
        };
        let stray =
            demand.pod_sets.iter().find(|pod_set| homeless(pod_set) && pod_set.pod.fits_in(total));
        let mut runnable = demand.clone();
        if demand.arrangement == Arrangement::Any && !demand.pod_sets.iter().all(homeless) {
            runnable.pod_sets.retain(|pod_set| !homeless(pod_set));
        } else if let Some(PodSet { name, pod, .. }) = stray {
            let is_choosy =
                venue.floor.as_ref().is_some_and(|floor| floor.selectors.contains_key(name));
            let which = if is_choosy { " that matches its nodeSelector" } else { "" };
            let message = format!(
                "a pod of request {name:?} needs {pod}, and no node of pool {}{which} can hold that",
                root.name
            );
            return Err(Refusal::new(RefusalReason::NoNodeFits, message));
        }
        Ok(runnable)
    }

    /// Runs `judge` with `holding` off the ledger.
    pub(super) fn without<T>(
        &mut self,
        holding: Option<&Holding>,
        judge: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.ledger.release(claim(holding));
        let verdict = judge(self);
        self.ledger.charge(claim(holding));
        verdict
    }

    /// Runs `place` against the ledger, which is left as it was.
    pub(super) fn search<T>(
        &mut self,
        venue: &Venue,
        place: impl FnOnce(&mut Search<'_>) -> T,
    ) -> (T, Vec<Allocation>) {
        let mut search = Search::new(&mut self.ledger, &venue.path, &venue.namespace, self.now);
        if let Some(floor) = &venue.floor {
            search.use_nodes_of(floor);
        }
        let outcome = place(&mut search);
        self.work += search.steps();
        (outcome, search.finish())
    }

    /// When `place` would run if nothing else were booked, and only the sums counted.
    pub(super) fn search_alone(
        &mut self,
        venue: &Venue,
        place: impl FnOnce(&mut Search<'_>) -> Result<(), SearchError>,
    ) -> Result<Option<Span>, SearchError> {
        let ledger = std::mem::take(&mut self.ledger);
        let span = self.span_of(
            &Venue { path: Arc::new(venue.path.unshared()), floor: None, ..venue.clone() },
            place,
        );
        self.ledger = ledger;
        span
    }

    pub(super) fn span_of(
        &mut self,
        venue: &Venue,
        place: impl FnOnce(&mut Search<'_>) -> Result<(), SearchError>,
    ) -> Result<Option<Span>, SearchError> {
        let (outcome, waves) = self.search(venue, place);
        outcome.map(|()| extent(&waves))
    }
}

pub(super) fn beyond_horizon(venue: &Venue) -> Refusal {
    let (root, horizon) = (&venue.path.root().name, format_duration(venue.horizon));
    let message = format!(
        "it would not end within the {horizon} horizon of pool {root}; it is judged again once it would"
    );
    Refusal::new(RefusalReason::BeyondHorizon, message)
}

fn check_selectors(venue: &Venue, spec: &ReservationSpec) -> Result<(), Refusal> {
    match spec.requests.iter().position(|request| !request.node_selector.is_empty()) {
        Some(index) if venue.floor.is_none() => Err(Refusal::invalid(format!(
            "spec.requests[{index}].nodeSelector cannot be promised: pool {} does not have `placement: Nodes`",
            venue.path.root().name
        ))),
        _ => Ok(()),
    }
}

/// An edit may not move time that has been used, in time or to another queue.
fn check_continues(
    begun: &Booking,
    spec: &ReservationSpec,
    ask: &ParsedReservation,
) -> Result<(), Refusal> {
    let began = begun.waves.iter().map(|wave| wave.origin).min().unwrap_or(0);
    let field = match ask.timing {
        _ if *spec.queue_name != *begun.spec.queue_name => "spec.queueName",
        Timing::Series { .. } => return Ok(()),
        Timing::Once(_) if begun.series.is_some() => "spec.recurrence",
        Timing::Once(Window { pinned: true, from, .. })
            if from != began && spec.start != begun.spec.whole().start =>
        {
            "spec.start"
        }
        Timing::Once(Window { pinned: false, from, .. }) if from > began => "spec.earliestStart",
        Timing::Once(_) => return Ok(()),
    };
    let began = Timestamp(began);
    Err(Refusal::invalid(format!(
        "{field} cannot change so: the booking began at {began}; create another Reservation"
    )))
}

pub(super) fn fits_a_status(booking: &Booking) -> bool {
    serde_json::to_vec(&booking.encode())
        .is_ok_and(|json| json.len() + RESERVED_BYTES <= limits::STATUS_BYTES)
}
