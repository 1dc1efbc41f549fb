//! The one place that turns changes into work.

use super::{by_root::RootKey, work::WorkQueue};
use crate::{
    api::limits::LONGEST_LEAD,
    engine::{NodeName, QueueName, Span},
    model::Uid,
    planner::{
        change::Change,
        cluster::{QueueDiff, RootDiff, TreeDiff},
        context::Context,
        node_check::on_overbooked_nodes,
        state::{BACKOFF_AFTER_REFUSAL, ChargedBooking},
    },
};

pub fn note(work: &mut WorkQueue, cx: &Context<'_>, change: Change) {
    restart_searches(work, &change);
    if let Change::Stored(charged, span) = &change {
        // A node may have shrunk while the write was pending, unseen by the others on it.
        work.unsorted.extend(on_overbooked_nodes(cx, &charged.booking, *span).into_iter().cloned());
    }
    match change {
        Change::Reservation(uid) => work.unsorted.extend([uid]),
        Change::ReservationDeleted(uid) => work.forget(&uid),
        Change::ReservationsListed => work.shortage_checks.set_all_by(cx.now),
        Change::PodsGone(uid) => {
            if cx.reservations.get(&uid).is_some_and(|it| it.application.is_some()) {
                work.unsorted.insert(uid);
            }
        }
        Change::ReservationUsage(uid) => work.waitlist.add_refresh(&uid),
        Change::UnbookedUse(node) => work.unsorted.extend(about_to_use(cx, &node).cloned()),
        Change::Stored(charged, span)
        | Change::Taken(charged, span)
        | Change::Moved(charged, span) => {
            refresh_queues_of(work, &charged);
            if let Some(root) = charged.root() {
                work.waitlist.note_taken(root, span);
            }
        }
        Change::Freed(charged, span) => {
            refresh_queues_of(work, &charged);
            if let Some(root) = charged.root() {
                work.waitlist.note_freed(root, span);
                if span.overlaps(Span::new(cx.now, cx.now + LONGEST_LEAD))
                    && work.waitlist.has_retries()
                {
                    work.offers.begin(root, cx.now);
                }
                work.early_starts.check(root, cx.now);
                recheck_if_short(work, cx, root);
            }
        }
        Change::BookingReplaced(root) => work.shortage_checks.set_by(&root, cx.now),
        // Who gives way in a shortage depends on whose booking has begun.
        Change::StatusStored(root) => recheck_if_short(work, cx, &root),
        Change::UnknownRoom => {
            work.unsorted.extend(work.waitlist.all());
            work.early_starts.check_all(cx.now);
        }
        Change::QueueFigures(queue) => work.queue_statuses.add_refresh(&queue),
        Change::QueueWriteRefused(queue) => {
            work.queue_statuses.refresh_at(&queue, Some(cx.now + BACKOFF_AFTER_REFUSAL));
        }
        Change::Tree(diff) => note_tree(work, cx, &diff),
        Change::NamespaceLabels(name) => work.unsorted.extend(work.waitlist.in_namespace(&name)),
        Change::FirstUsage => refresh_stored_usage(work, cx),
    }
}

/// What a paused search has found holds only for the ledger and the capacity that it saw.
fn restart_searches(work: &mut WorkQueue, change: &Change) {
    match change {
        Change::Taken(charged, _) | Change::Moved(charged, _) | Change::Freed(charged, _) => {
            charged.queues().for_each(|queue| work.paused.restart_under(queue));
        }
        Change::Tree(diff) => diff.roots.keys().for_each(|root| work.paused.restart_under(root)),
        _ => {}
    }
}

/// The bookings on `node` that are under way, or are choosing their nodes.
fn about_to_use<'a>(cx: &Context<'a>, node: &NodeName) -> impl Iterator<Item = &'a Uid> {
    let lead = cx.queues.root_with(node).map_or(0, |root| cx.choice_lead(root));
    cx.reservations
        .by_node()
        .within(node, Span::new(cx.now, cx.now + lead + 1))
        .map(|wave| &wave.uid)
}

fn refresh_queues_of(work: &mut WorkQueue, charged: &ChargedBooking) {
    for queue in charged.queues() {
        work.queue_statuses.add_refresh(queue);
    }
}

/// Going through a short root's bookings is not cheap, so it is done at most once a second.
fn recheck_if_short(work: &mut WorkQueue, cx: &Context<'_>, root: &QueueName) {
    if cx.shortages.is_short(root) {
        work.shortage_checks.set_by(root, cx.now + 1);
    }
}

fn note_tree(work: &mut WorkQueue, cx: &Context<'_>, diff: &TreeDiff) {
    for (queue, diff) in &diff.queues {
        match diff {
            QueueDiff::Resized => work.queue_statuses.add_refresh(queue),
            QueueDiff::Edited | QueueDiff::Moved => work.queue_statuses.add_urgent(queue),
        }
    }
    if diff.is_edited {
        // Their queue may have come, or been mended.
        retry_all_under(work, &None);
    }
    for (root, diff) in &diff.roots {
        note_root(work, cx, root, diff);
    }
}

fn note_root(work: &mut WorkQueue, cx: &Context<'_>, root: &QueueName, diff: &RootDiff) {
    if diff.placement_changed {
        work.unsorted
            .extend(cx.reservations.uids_where(|reservation| reservation.root() == Some(root)));
    }
    for node in &diff.changed_nodes {
        let there = cx.reservations.by_node().reservations_within(node, Span::since(cx.now));
        work.unsorted.extend(there.cloned());
    }
    if diff.is_edited {
        retry_all_under(work, &Some(root.clone()));
    } else {
        work.waitlist.note_nodes_changed(
            root,
            diff.has_gained_room,
            |shortfall| shortfall.still_holds(cx.queues.tree(), cx.ledger(), cx.now),
            cx.now,
        );
    }
    work.shortage_checks.set_by(root, cx.now);
    work.early_starts.check(root, cx.now);
}

/// Those that are queued already are sorted again, as their priority may now count for more or less.
fn retry_all_under(work: &mut WorkQueue, root: &RootKey) {
    work.unsorted.extend(work.waitlist.under(root));
    work.unsorted.extend(work.by_root.under(root));
}

fn refresh_stored_usage(work: &mut WorkQueue, cx: &Context<'_>) {
    for reservation in cx.reservations.iter() {
        if reservation.status.true_risk().is_some()
            || !reservation.status.used.is_empty()
            || !reservation.status.lent.is_empty()
        {
            work.waitlist.add_refresh(&reservation.id.uid);
        }
        // The end of a workload, or of an idle booking, counts only once its pods are known.
        if reservation.application.is_some() || reservation.status.release_at.is_some() {
            work.unsorted.insert(reservation.id.uid.clone());
        }
    }
    for (queue, _) in cx.queues.iter() {
        work.queue_statuses.add_refresh(queue);
    }
}
