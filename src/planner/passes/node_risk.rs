//! What is still wrong with a booking's nodes once it has the best that there are.

use super::draft::Draft;
use crate::{
    engine::{Allocation, NodePool, Span},
    planner::{
        cluster::Pool,
        context::Context,
        held::Held,
        state::{Booking, ReservationState, Risk, RiskCause, have_same_nodes},
    },
};

/// Also has the booking looked at again when its next wave is to choose its nodes.
pub fn note_node_risks(
    cx: &Context<'_>,
    reservation: &ReservationState,
    mut draft: Draft,
) -> Draft {
    let Some(booking) = draft.booking.clone() else { return draft };
    let Some((nodes, pool)) = cx.nodes_for(&booking.spec).zip(cx.queues.pool_of(&booking.spec))
    else {
        return draft;
    };
    if let Some(next) = booking.waves.iter().find(|wave| wave.span.start >= nodes.crowding.until) {
        draft.requeue_by(cx.now + next.span.start - nodes.crowding.until + 1);
    }
    if draft.risk.is_some() || !(nodes.has_tainted || nodes.colocation.is_some()) {
        return draft;
    }
    let held = Held::of(cx, reservation, &booking);
    let (mut risks, mut last) = (Vec::new(), (&[][..], None));
    for (period, waves) in booking.occurrences(Span::since(cx.now)) {
        // Those of a series are mostly on the same nodes, and only the nearest has pods.
        if last.0.first().is_none_or(|wave: &Allocation| wave.span.start < nodes.crowding.until)
            || !have_same_nodes(last.0, waves)
        {
            let first = booking.waves.partition_point(|wave| *wave < waves[0]);
            let live = (first..).zip(waves).filter(|(_, wave)| wave.span.end > cx.now);
            let tainted = live
                .clone()
                .find_map(|(index, wave)| taint(pool, &nodes, &held.split(index, wave)[1]));
            last = (
                waves,
                tainted.or_else(|| mixture(pool, &nodes, &booking, live.map(|(_, wave)| wave))),
            );
        }
        risks.extend(last.1.clone().map(|cause| (cause, period)));
    }
    let periods = risks.iter().map(|(_, period)| *period).collect();
    draft.risk = risks.into_iter().next().map(|(cause, _)| Risk::new(cause, periods));
    if let (Some(_), Some(start)) = (&draft.risk, booking.next_start(cx.now)) {
        draft.requeue_by(cx.next_chance_on_nodes(&booking.spec.queue_name, start.max(cx.now)));
    }
    draft
}

fn taint(pool: &Pool, nodes: &NodePool, places: &Allocation) -> Option<RiskCause> {
    let mut named = places.nodes.iter().filter_map(|(name, _)| nodes.node(name));
    let node = named.find(|node| nodes.avoids(&places.request, node))?.name.clone();
    let keys: Vec<_> =
        pool.nodes().get(&node)?.own_taints.iter().map(|taint| &*taint.key).collect();
    Some(RiskCause::Tainted { taint: keys.join(" or "), node })
}

fn mixture<'a>(
    pool: &Pool,
    nodes: &NodePool,
    booking: &Booking,
    occurrence: impl Iterator<Item = &'a Allocation>,
) -> Option<RiskCause> {
    let domains = nodes.domains_of(occurrence);
    let is_mixed = domains.len() > 1 || domains.contains(&None);
    is_mixed.then(|| RiskCause::NotColocated(pool.colocation(&booking.spec).join(" and ")))
}
