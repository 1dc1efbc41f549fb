//! Where each Reservation stands in the order of work, and which is next.

use std::{cmp::Reverse, sync::Arc};

use super::{
    item::{Owner, Precedence, WorkItem, WorkKind},
    work::WorkQueue,
};
use crate::{
    api::{Timing, reason::RefusalReason},
    engine::{ALWAYS, NEVER, Rounding, Seconds, Span, Time, Unit, extent},
    model::Uid,
    planner::{
        admission::is_due_for_extension,
        context::Context,
        messages::Decision,
        node_check::NodeCheck,
        passes::shortage::MOVE_WITHIN,
        state::{KnownShortfall, PackedSpec, ReservationState, RetryTriggers},
        store::Reservations,
    },
};

/// For how long a pending write may keep the Reservations behind it waiting.
const LONGEST_WAIT: Seconds = 10;

/// Gives its place to each Reservation that a change, a timer or freed capacity has made due.
pub fn sort_new_work(work: &mut WorkQueue, cx: &Context<'_>) {
    work.queue_statuses.expire_timers(cx.now);
    let mut due = std::mem::take(&mut work.unsorted);
    due.extend(std::iter::from_fn(|| work.timers.pop_due(cx.now)));
    due.extend(work.waitlist.take_retries());

    let (mut background, mut steps) = (Vec::new(), 0);
    for uid in due {
        let Some(reservation) = cx.reservations.get(&uid) else { continue };
        if work.early_starts.is_chosen(&uid) {
            // It has its place already.
            continue;
        }
        let Some((kind, spec)) = work_kind(cx, reservation, &mut steps) else {
            background.push(uid);
            continue;
        };
        let root = cx.queues.root_of(&spec.queue_name).cloned();
        if let Some(shortfall) = known_shortfall(cx, reservation, spec) {
            // Nobody need wait behind it. Should the shortfall end first, it is retried.
            let triggers = RetryTriggers {
                may_fit_in: Some(ALWAYS),
                figures_depend_on: None,
                shortfall: Some(Arc::new(shortfall)),
            };
            work.waitlist.insert(&reservation.id, root, triggers);
            background.push(uid);
            continue;
        }
        let mut item = work_item(cx, reservation, kind, spec);
        if item.owner == Owner::Repairs {
            match urgent_from(cx, reservation).filter(|time| *time > cx.now) {
                Some(time) => work.timers.set_by(&uid, time),
                None => item.owner = Owner::UrgentRepairs,
            }
        }
        work.background.remove(&uid);
        work.by_root.insert(root, item);
    }
    for uid in &background {
        work.by_root.remove(uid);
    }
    work.background.extend(background);
}

fn work_item(
    cx: &Context<'_>,
    reservation: &ReservationState,
    kind: WorkKind,
    spec: &PackedSpec,
) -> WorkItem {
    let (id, booking) = (reservation.id.clone(), reservation.booking());
    let request = WorkItem::request(id, cx.queues.priority(spec), Precedence::Other);
    match kind {
        WorkKind::Admit => request,
        WorkKind::Extend => {
            let series = booking.and_then(|booking| booking.series.as_ref());
            let claim = Span::since(series.map_or(NEVER, |series| series.through));
            // Series are extended by age alone.
            let (priority, owner) = (Reverse(0), Owner::Extensions);
            WorkItem { kind, priority, owner, claim, is_request: false, ..request }
        }
        WorkKind::NameNodesInUse => {
            WorkItem { kind, owner: Owner::UrgentRepairs, is_request: false, ..request }
        }
        WorkKind::Repair => {
            let claim = booking.and_then(|booking| extent(&booking.waves)).unwrap_or(ALWAYS);
            if reservation.spec.as_deref().is_ok_and(|wanted| wanted == spec) {
                WorkItem { kind, claim, owner: Owner::Repairs, is_request: false, ..request }
            } else {
                // Its edit is answered in the same reconcile, and so in its namespace's turn.
                WorkItem { kind, claim, ..request }
            }
        }
    }
}

/// From when a repair can wait no longer: the booking must choose its nodes, or may have to move in time.
fn urgent_from(cx: &Context<'_>, reservation: &ReservationState) -> Option<Time> {
    let start = reservation.booking()?.next_start(cx.now)?;
    if reservation.status.last_revocable_start().is_some() {
        Some(start - MOVE_WITHIN)
    } else {
        Some(start - cx.choice_lead(reservation.root()?))
    }
}

/// A Reservation to reconcile.
pub struct Turn {
    pub uid: Uid,
    pub may_start_early: bool,
}

/// Takes the next Reservation to reconcile off the queue.
pub fn next_in_order(work: &mut WorkQueue, cx: &mut Context<'_>) -> Option<Turn> {
    sort_early_starts(work, cx);
    work.is_background_next = !work.is_background_next;
    let next = if work.is_background_next && !work.background.is_empty() {
        None
    } else {
        work.by_root.peek(|uid| must_wait(cx.reservations, uid, cx.now))
    };
    let Some(uid) = next else {
        return work.background.pop().map(|uid| Turn { uid, may_start_early: false });
    };
    let root = work.by_root.serve(&uid);
    let may_start_early = work.early_starts.take_chosen(&uid);
    if may_start_early && let Some(root) = root {
        // Another may fit beside it.
        work.early_starts.check(root, cx.now);
    }
    Some(Turn { uid, may_start_early })
}

fn sort_early_starts(work: &mut WorkQueue, cx: &mut Context<'_>) {
    for uid in work.early_starts.choose(cx) {
        let Some(reservation) = cx.reservations.get(&uid) else { continue };
        let Some(booking) = reservation.booking() else { continue };
        let precedence = Precedence::EarlyStart { length: booking.length() };
        let priority = cx.queues.priority(&booking.spec);
        let item = WorkItem::request(reservation.id.clone(), priority, precedence);
        work.background.remove(&uid);
        work.by_root.insert(reservation.root().cloned(), item);
    }
}

/// Whether it cannot be reconciled until its write, or those that make room for it, have ended.
/// Those behind it must not overtake it meanwhile.
pub fn must_wait(reservations: &Reservations, uid: &Uid, now: Time) -> bool {
    let is_being_written = |uid: &Uid| {
        let pending = reservations.get(uid).and_then(|reservation| reservation.pending.as_ref());
        pending.is_some_and(|pending| now < pending.proposed_at + LONGEST_WAIT)
    };
    let defrag = reservations.get(uid).and_then(|reservation| reservation.defrag.as_ref());
    is_being_written(uid) || defrag.is_some_and(|plan| plan.moving.iter().any(is_being_written))
}

/// What `reservation` may take capacity for, and under which spec.
fn work_kind<'a>(
    cx: &Context<'_>,
    reservation: &'a ReservationState,
    steps: &mut u64,
) -> Option<(WorkKind, &'a PackedSpec)> {
    if reservation.unreadable.is_some() {
        return None;
    }
    let spec = reservation.spec.as_deref().ok();
    let Some(booking) = reservation.booking() else { return Some((WorkKind::Admit, spec?)) };
    let is_at_risk = cx.shortages.risk_to(&reservation.id.uid).is_some();
    let may_lack_nodes = |nodes| {
        NodeCheck::new(reservation, &nodes).lacks_nodes(cx, &booking.waves, steps).unwrap_or(true)
    };
    if is_due_for_extension(cx, booking) {
        Some((WorkKind::Extend, &booking.spec))
    } else if is_at_risk || cx.nodes_for(&booking.spec).is_some_and(may_lack_nodes) {
        let has_pods = cx.other_pods.of_reservation(&reservation.id.uid).is_some();
        let kind = if has_pods && !booking.names_nodes() && cx.nodes_for(&booking.spec).is_some() {
            WorkKind::NameNodesInUse
        } else {
            WorkKind::Repair
        };
        Some((kind, &booking.spec))
    } else if let Some(edited) = spec.filter(|spec| **spec != *booking.spec) {
        Some((WorkKind::Admit, edited))
    } else if booking.has_skipped() {
        Some((WorkKind::Admit, &booking.spec))
    } else {
        None
    }
}

/// The shortfall that a waiter's status shows, if it is still there and there is no way round it.
fn known_shortfall(
    cx: &Context<'_>,
    reservation: &ReservationState,
    spec: &PackedSpec,
) -> Option<KnownShortfall> {
    let stored = reservation.status.shortfall.as_deref()?;
    let decision = reservation.status.decision(reservation.generation)?;
    if decision != Decision::Refused(RefusalReason::Overcommit)
        || reservation.charged.is_some()
        || reservation.pending.is_some()
    {
        return None;
    }
    let shortfall = KnownShortfall {
        path: cx.queues.tree().path(&spec.queue_name)?.clone(),
        queue: stored.queue.as_str().into(),
        resource: stored.resource.as_str().into(),
        at: stored.at.0,
        wanted: Unit::of(&stored.resource).parse(&stored.wanted.0, Rounding::Down).ok()?,
    };
    if !shortfall.still_holds(cx.queues.tree(), cx.ledger(), cx.now) {
        return None;
    }
    let parsed = spec.parse().ok()?;
    matches!(parsed.timing, Timing::Once(window) if parsed.demand.has_one_place_in(window))
        .then_some(shortfall)
}
