//! Lending to whole workloads: those that are running outside their bookings, and those that wait
//! for a try.

use std::{cell::LazyCell, cmp::Reverse, collections::BTreeMap};

use super::{
    borrow::Lender,
    borrower::{Borrower, Kind, Part, PreferredRoom},
    new_loans::check_new_loan,
};
use crate::{
    dispatch::{
        context::Context,
        decisions::Decisions,
        group::check_may_borrow,
        ids::{BookingIx, PodIx, QueueIx},
        snapshot::{RootSnapshot, Standing, Termination, Waiter, Workload},
        term::{StopCause, TrackedWorkload},
    },
    engine::{MINUTE, NEVER, Seconds, Span, Time},
    model::workload::{BorrowRequest, PodGroup},
};

/// The shortest gap that is worth a try, unless the whole run is shorter.
const SHORTEST_TRY: Seconds = 5 * MINUTE;
/// For how long room is kept for pods that do not come. They may have finished.
const KEEP_ROOM_FOR_MISSING_PODS: Seconds = 5 * MINUTE;
/// For how long a workload's pods may find no room before it is stopped. It may have been resumed
/// for a booking that the calendar does not show yet.
const STOP_UNFIT_AFTER: Seconds = 5;
/// Waiting workloads that one cycle looks at closely, times what each look walks. Each namespace
/// has an equal share, and at least one look, so that none can use up another's.
const WORK_ON_TRIES: usize = 1_000_000;
/// A look walks at least so much of the ledger.
const LEAST_WORK_ON_A_TRY: usize = 1000;

/// What a workload that runs outside its booking still needs room for: its `gated` pods, and
/// stand-ins for those that it has yet to create.
pub(super) fn running_borrower<'a>(
    cx: Context<'a>,
    workload: &'a Workload<'a>,
    gated: &[PodIx],
    decisions: &mut Decisions,
) -> Option<Borrower<'a>> {
    let (root, tracked) = (cx.root, workload.tracked);
    let queue = gated.first().map(|pod| root.pods[*pod].queue).or(workload.queue)?;
    let released = workload.pods.iter().filter(|pod| root.pods[**pod].is_live());
    let existing: Vec<_> = released.chain(gated).copied().collect();
    let mut stand_ins = stand_ins(root, &tracked.info.pod_groups, &existing);
    if !stand_ins.is_empty() {
        decisions.workload(workload.reservation()).is_short_of_pods = true;
        let created = existing.iter().map(|pod| root.pods[*pod].info.created);
        let last_news = created.fold(tracked.short_since.unwrap_or(root.now), Time::max);
        if root.now < last_news + KEEP_ROOM_FOR_MISSING_PODS {
            decisions.look_again_at(last_news + KEEP_ROOM_FOR_MISSING_PODS);
        } else {
            stand_ins.clear();
        }
    }
    if gated.is_empty() && stand_ins.is_empty() {
        return None;
    }
    let kind = Kind::Workload(workload.reservation());
    let mut borrower = Borrower::new(cx, kind, queue, gated, stand_ins);
    if let Standing::Early(Some(start)) = workload.standing {
        borrower.covered = Some(Span::new(start, NEVER));
    }
    add_own_nodes(root, tracked, workload.booking, &mut borrower);
    Some(borrower)
}

/// Stops a workload that runs outside its booking, if it has pods that stay gated.
pub(super) fn stop_if_unfit(
    root: &RootSnapshot<'_>,
    workload: &Workload<'_>,
    is_released: impl Fn(PodIx) -> bool,
    decisions: &mut Decisions,
) {
    let held =
        workload.pods.iter().filter(|pod| root.pods[**pod].is_gated() && !is_released(**pod));
    let Some(oldest) = held.map(|pod| root.pods[*pod].info.created).min() else { return };
    let due_at = oldest.max(workload.tracked.running_since().unwrap_or(oldest)) + STOP_UNFIT_AFTER;
    if root.now < due_at {
        decisions.look_again_at(due_at);
    } else if !is_replacing_pods(root, workload) {
        decisions.stop(workload.reservation(), StopCause::CannotStart);
    }
}

/// Whether some of its room is held by pods that are about to give it up.
pub(super) fn is_replacing_pods(root: &RootSnapshot<'_>, workload: &Workload<'_>) -> bool {
    let mut pods = workload.pods.iter().map(|pod| &root.pods[*pod]);
    pods.any(|pod| pod.info.deleted_by.is_some() && pod.termination != Termination::Stuck)
}

/// Until when a try that began now would need its room: for its gap, and then to shut down in.
pub(super) fn end_of_gap(root: &RootSnapshot<'_>, request: BorrowRequest) -> Time {
    let gap = request.duration.min(SHORTEST_TRY.max(request.longest_run.saturating_mul(2)));
    root.end_of_lead_time() + gap.clamp(0, NEVER)
}

/// Keeps the room of the workloads that have been told to borrow, and are not seen running yet.
pub(super) fn keep_room_for_resuming<'a>(cx: Context<'a>, lender: &mut Lender<'a>) {
    let root = cx.root;
    for waiter in root.waiters.iter().filter(|waiter| waiter.tracked.is_resuming(root.now)) {
        if may_borrow(root, waiter) {
            let mut bookings = root.bookings.iter();
            let uid = &waiter.tracked.info.reservation_uid;
            let booking =
                bookings.position(|booking| booking.info.uid == *uid).map(BookingIx::from);
            lender.keep_room_for(waiting_borrower(cx, waiter, booking));
        }
    }
}

/// Those that have run least go first, and then the shortest.
pub(super) fn offer_tries<'a>(cx: Context<'a>, lender: &mut Lender<'a>) {
    let root = cx.root;
    let is_ready = |waiter: &&Waiter<'_>| {
        waiter.tracked.may_be_given_a_try(root.now)
            && waiter.request.start > root.now
            && fits_sums_now(root, waiter, lender)
    };
    let mut ready: Vec<_> = root.waiters.iter().filter(is_ready).collect();
    ready.sort_by_key(|Waiter { request, tracked, .. }| {
        (request.longest_run, request.duration, tracked.info.created)
    });
    let bookings = LazyCell::new(|| -> BTreeMap<_, _> {
        root.bookings.iter_enumerated().map(|(index, one)| (&one.info.uid, index)).collect()
    });
    let mut work_by_namespace: BTreeMap<_, usize> =
        ready.iter().map(|waiter| (&waiter.tracked.info.namespace, 0)).collect();
    let share = WORK_ON_TRIES.div_ceil(work_by_namespace.len().max(1));
    for waiter in ready {
        if lender.is_done() {
            break;
        }
        let work = work_by_namespace.entry(&waiter.tracked.info.namespace).or_default();
        if *work >= share || !fits_sums_now(root, waiter, lender) || !may_borrow(root, waiter) {
            continue;
        }
        let booking = (*bookings).get(&waiter.tracked.info.reservation_uid).copied();
        let mut borrower = waiting_borrower(cx, waiter, booking);
        borrower.needs_room_until = Some(end_of_gap(root, waiter.request));
        let on_nodes = borrower.parts.len() * root.nodes.len() * lender.room().free.len();
        *work += on_nodes.max(LEAST_WORK_ON_A_TRY);
        if !borrower.parts.is_empty() && check_new_loan(root, waiter.queue, &borrower.total).is_ok()
        {
            lender.offer_try(borrower);
        }
    }
}

/// A quick test, which most fail when the pool is busy.
fn fits_sums_now(root: &RootSnapshot<'_>, waiter: &Waiter<'_>, lender: &Lender<'_>) -> bool {
    let free = lender.room().free_now();
    root.resources.iter().all(|(resource, name)| {
        let groups = waiter.tracked.info.pod_groups.iter();
        let need: i128 =
            groups.map(|group| i128::from(group.cost.get(name)) * i128::from(group.count)).sum();
        let has_room = |queue: &QueueIx| need <= free.queues[*queue][resource];
        need == 0 || root.queues[waiter.queue].path.iter().all(has_room)
    })
}

fn may_borrow(root: &RootSnapshot<'_>, waiter: &Waiter<'_>) -> bool {
    let info = &waiter.tracked.info;
    !root.spec.has_unknown_room
        && check_may_borrow(&info.namespace, &info.queue, root.calendar).is_ok()
}

fn waiting_borrower<'a>(
    cx: Context<'a>,
    waiter: &Waiter<'a>,
    booking: Option<BookingIx>,
) -> Borrower<'a> {
    let info = &waiter.tracked.info;
    let stand_ins = stand_ins(cx.root, &info.pod_groups, &[]);
    let kind = Kind::Workload(&info.reservation_uid);
    let mut borrower = Borrower::new(cx, kind, waiter.queue, &[], stand_ins);
    borrower.covered = Some(Span::new(waiter.request.start, NEVER));
    add_own_nodes(cx.root, waiter.tracked, booking, &mut borrower);
    borrower
}

/// For the pods of `groups` that are not among `existing`.
fn stand_ins<'a>(
    root: &RootSnapshot<'_>,
    groups: &'a [PodGroup],
    existing: &[PodIx],
) -> Vec<Part<'a>> {
    let count: u64 = groups.iter().map(|group| u64::from(group.count)).sum();
    if count <= existing.len() as u64 {
        return Vec::new();
    }
    let mut parts: Vec<_> =
        groups.iter().map(|group| Part::stand_ins(root, group, group.count)).collect();
    for &pod in existing {
        // A pod does not say which template it is of, and a webhook may have added to its cost.
        let cost = &root.pods[pod].cost;
        let difference = |part: &Part<'_>| root.size(&cost.zip(&part.cost, |a, b| (a - b).abs()));
        let missing = parts.iter_mut().filter(|part| part.count > 0);
        if let Some(nearest) = missing.min_by_key(|part| difference(part)) {
            nearest.count -= 1;
        }
    }
    parts.retain(|part| part.count > 0);
    parts
}

/// It prefers the nodes on which room was kept for it, and then those that its booking names.
fn add_own_nodes(
    root: &RootSnapshot<'_>,
    workload: &TrackedWorkload,
    booking: Option<BookingIx>,
    borrower: &mut Borrower<'_>,
) {
    let room = |name, pod, count| {
        Some(PreferredRoom { node: root.node(name)?, shape: root.resources.amounts(pod), count })
    };
    let kept = workload.kept.iter();
    borrower.preferred = kept.filter_map(|kept| room(&kept.node, &kept.pod, kept.count)).collect();
    let Some(booking) = booking.filter(|_| root.spec.names_nodes) else { return };
    let mut booked = Vec::new();
    for wave in &root.bookings[booking].info.waves {
        booked.extend(wave.nodes.iter().filter_map(|(name, count)| room(name, &wave.pod, *count)));
    }
    let mut nodes: Vec<_> = booked.iter().map(|room| room.node).collect();
    nodes.sort_unstable();
    borrower.booked_nodes = Some(nodes);
    booked.sort_by_cached_key(|room| Reverse(root.size(&room.shape)));
    borrower.preferred.extend(booked);
}
