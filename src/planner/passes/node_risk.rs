//! What is still wrong with a booking's nodes once it has the best that there are.

use super::draft::Draft;
use crate::{
    engine::{Allocation, NodePool, Span},
    planner::{
        cluster::Pool,
        context::Context,
        held::Held,
        state::{Booking, ReservationState, Risk, RiskCause},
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
    let live = booking.waves.iter().enumerate().filter(|(_, wave)| wave.span.end > cx.now);
    let risks = live.filter_map(|(index, wave)| {
        let [_, free] = held.split(index, wave);
        let cause =
            taint(pool, &nodes, &free).or_else(|| mixture(cx, pool, &nodes, &booking, wave))?;
        Some(Risk::new(cause, vec![booking.period_containing(wave.origin)]))
    });
    draft.risk = risks.reduce(Risk::join);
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

fn mixture(
    cx: &Context<'_>,
    pool: &Pool,
    nodes: &NodePool,
    booking: &Booking,
    wave: &Allocation,
) -> Option<RiskCause> {
    nodes.colocation.as_ref()?;
    // The waves are in order of time, and so those of one occurrence stand together.
    let period = booking.period_containing(wave.origin);
    let first = booking.waves.partition_point(|other| other.span.start < period.start);
    let occurrence =
        booking.waves[first..].iter().take_while(|other| other.span.start < period.end);
    let domains =
        nodes.domains_of(occurrence.filter(|other| other.span.overlaps(Span::since(cx.now))));
    let is_mixed = domains.len() > 1 || domains.contains(&None);
    is_mixed.then(|| RiskCause::NotColocated(pool.colocation(&booking.spec).join(" and ")))
}
