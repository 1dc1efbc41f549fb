//! When the passing of time alone next changes what a root's snapshot shows.

use super::snapshot::{RootSnapshot, STOP_PATIENCE, STUCK_AFTER, TIME_TO_MOVE, longest_grace};
use crate::{engine::Time, model::calendar::LOOKAHEAD};

/// It may be too soon, but is never too late. `None` if there is nothing to release, evict or order.
pub(super) fn next_change(root: &RootSnapshot<'_>) -> Option<Time> {
    if root.pods.is_empty() && root.waiters.is_empty() && root.workloads.is_empty() {
        return None;
    }
    let (now, lead) = (root.now, root.spec.lead_time);
    // By then a booking that is not upcoming yet may come within the lead time.
    let mut next = now + LOOKAHEAD - lead;
    let mut note = |time: Time| {
        if time > now {
            next = next.min(time);
        }
    };
    for wave in root.bookings.iter().flat_map(|booking| &booking.waves) {
        note(wave.span.start - lead);
        note(wave.span.start);
        note(wave.span.end);
    }
    if root.spec.is_offering_room
        || root.bookings.iter().any(|it| it.info.idle.lend_after.is_some())
    {
        note(now + 1);
    }
    for allotment in root.queues.iter().filter_map(|queue| queue.allotment) {
        note(allotment.next_change(now));
    }
    for span in root.spec.nodes.values().flat_map(|node| &node.maintenance) {
        note(span.start - lead);
        note(span.start);
        note(span.end);
    }
    for pod in &root.pods {
        if pod.is_gated() && pod.claim.is_some() && root.spec.names_nodes {
            note(pod.info.created + TIME_TO_MOVE);
        }
        if pod.history.awaits_retry(now) {
            note(now + 1);
        }
        if let Some(since) = pod.leaving_since {
            note(since + STOP_PATIENCE);
        }
        if let Some(end) = pod.ends_by.filter(|_| !pod.is_gated()) {
            note(end);
            note(end + STUCK_AFTER);
        }
        if let Some(end) = pod.info.deleted_by {
            note(end - lead - STUCK_AFTER + 1);
            note(end - longest_grace(lead));
            note(end + STUCK_AFTER + 1);
        }
    }
    Some(next)
}
